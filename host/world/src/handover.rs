//! Passing a running world from one set of modules to the next.
//!
//! All that can fail is done on the side first, with other threads' commits held back. Then one
//! commit switches the types, and what waits in the post follows it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use wardian_abi::Change;
use wardian_store::{Binding, Converted, Retry, Schema, Snapshot, TickGuard, Upgrade};

use crate::content::Problem;
use crate::journal::tame;
use crate::migration::Route;
use crate::module::Module;
use crate::queue::{Letter, Parcel};
use crate::types::are_equal;
use crate::usage::Record;
use crate::{Runtime, cost};

/// What a reload changes, in words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The modules that come, go or are replaced, and what becomes of their types.
    pub changes: Vec<String>,
    /// The fields whose values would be lost.
    pub losses: Vec<String>,
    /// What a module asks for that its running version did not.
    pub new_access: Vec<String>,
    /// The warnings that the running modules did not have.
    pub warnings: Vec<Problem>,
}

/// A switch that is ready. Until it is made or dropped, no other thread commits.
pub struct Handover<'a> {
    /// What it will do.
    pub plan: Plan,
    old: &'a Runtime,
    new: &'a Runtime,
    converted: Vec<Converted>,
    /// By event, the new rows of those that wait: first in the queue, and then in timers.
    letters: HashMap<usize, VecDeque<Vec<u8>>>,
    releases: u64,
    /// By module, the fuel and the bytes that its upgrades may still take.
    budgets: HashMap<usize, (u64, usize)>,
    _turn: (Retry<'a>, TickGuard<'a>),
}

impl<'a> Handover<'a> {
    /// Upgrades copies of the values. No tick may be running.
    pub fn new(old: &'a Runtime, new: &'a Runtime) -> Result<Self, Vec<Problem>> {
        let mut turn = (old.store.retry(), old.store.tick());
        turn.0.insist().map_err(|why| vec![Problem::error("reload", why.to_string())])?;
        new.take_over_schedule(old).map_err(|why| {
            vec![Problem::error("reload", format!("the game's systems no longer fit: {why}"))]
        })?;
        let (snapshot, releases) = (old.store.snapshot(), old.post.lock().releases);
        let (plan, converted, letters, budgets) = Default::default();
        let mut handover = Self { plan, old, new, converted, letters, releases, budgets, _turn: turn };
        handover.describe_modules();

        let mut problems = Vec::new();
        for (stored, loaded) in old.types.components.iter().zip(&new.types.components) {
            if !stored.is_same(loaded) {
                problems.extend(handover.upgrade_component(&snapshot, stored, loaded).err());
            } else if old.types.handle_of(stored.index()).is_some()
                && new.types.handle_of(stored.index()).is_none()
            {
                let (name, count) = (&stored.schema().name, snapshot.count(stored));
                let kept = format!("`{name}` is no longer declared; its {} stay", counted(count));
                handover.plan.changes.extend((count > 0).then_some(kept));
            }
        }
        for (event, (stored, loaded)) in old.types.events.iter().zip(&new.types.events).enumerate() {
            if !Arc::ptr_eq(stored, loaded) {
                problems.extend(handover.upgrade_event(event, stored, loaded).err());
            }
        }
        if problems.is_empty() {
            Ok(handover)
        } else {
            Err(problems.into_iter().map(|problem| *problem).collect())
        }
    }

    fn describe_modules(&mut self) {
        let Self { old, new, plan, .. } = self;
        for module in &new.modules {
            let (name, version) = (module.name(), &module.manifest.version);
            plan.changes.extend(match old.module(module.id()) {
                None => Some(format!("loads `{name}` {version}")),
                Some(former) if is_kept(former, module) => None,
                Some(former) => Some(format!("replaces `{name}` {} with {version}", former.manifest.version)),
            });
            let known = module.standing.record.lock().manifest.clone();
            let beyond = known.iter().flat_map(|known| module.rights.asks_beyond(known));
            plan.new_access.extend(beyond.map(|access| tame(&format!("`{name}` asks to {access}"))));
        }
        let gone = old.modules.iter().filter(|module| new.module(module.id()).is_none());
        plan.changes
            .extend(gone.map(|module| format!("unloads `{}` {}", module.name(), module.manifest.version)));
    }

    fn owner(&self, schema: &Schema) -> &'a Module {
        &self.new.modules[self.new.working_modules[schema.module()]]
    }

    /// Notes what becomes of a type that has so many values. With none, anything goes.
    fn route(
        &mut self,
        stored: &Arc<Schema>,
        loaded: &Arc<Schema>,
        count: usize,
    ) -> Result<Option<Route<'a>>, String> {
        let (name, values) = (&loaded.name, counted(count));
        let route = match self.new.migrations.route(stored, loaded) {
            Err(why) if count == 0 => {
                self.plan
                    .changes
                    .push(tame(&format!("`{name}` can be replaced only while it has no values: {why}")));
                return Ok(None);
            }
            route => route?,
        };
        let tally = if count == 0 { String::new() } else { format!(" ({values})") };
        let (mut changes, dropped) = (Vec::from_iter(route.changes()), route.dropped());
        match count {
            0 => {
                changes.extend(dropped.map(|field| format!("drops `{field}`, which loses any values of it")))
            }
            _ => {
                self.plan.losses.extend(dropped.map(|field| format!("`{name}` loses `{field}`, in {values}")))
            }
        }
        self.plan
            .changes
            .extend((!changes.is_empty()).then(|| tame(&format!("`{name}` {}{tally}", changes.join(", ")))));
        Ok(Some(route).filter(|route| !route.is_identity()))
    }

    /// The budget of a module, which so many more values add to as the rows of a system do.
    fn budget(&mut self, module: &Module, count: usize) -> &mut (u64, usize) {
        let (limits, account) = (&module.limits, module.account().0 as usize);
        let held = self.new.store.holdings(|all| all.get(account).map_or(0, |held| held.bytes));
        let first = if module.is_trusted {
            (u64::MAX, usize::MAX)
        } else {
            (limits.fuel, limits.store_bytes.saturating_sub(held))
        };
        let budget = self.budgets.entry(module.id()).or_insert(first);
        let earned = (count as u64).saturating_mul(limits.fuel_per_row + cost::CONVERSION);
        budget.0 = budget.0.saturating_add(earned).min(budget.0.max(limits.fuel_per_tick));
        budget
    }

    fn upgrade_component(
        &mut self,
        snapshot: &Snapshot,
        stored: &Binding,
        loaded: &Binding,
    ) -> Result<(), Box<Problem>> {
        let (module, count) = (self.owner(loaded.schema()), snapshot.count(stored));
        let refuse = |why| refusal(module, loaded.schema(), why);
        let route = self.route(stored.schema(), loaded.schema(), count).map_err(refuse)?;
        let (fuel, room) = self.budget(module, count);
        let mut rewrite = route.map(|route| move |rows: &mut [Vec<u8>]| route.rewrite(rows, fuel));
        let rewrite = rewrite.as_mut().map(|rewrite| rewrite as _);
        let converted =
            snapshot.convert([stored, loaded], (module.account(), *room), rewrite).map_err(refuse)?;
        *room = room.saturating_sub(converted.growth);
        self.converted.push(converted);
        Ok(())
    }

    fn upgrade_event(
        &mut self,
        event: usize,
        stored: &Arc<Schema>,
        loaded: &Arc<Schema>,
    ) -> Result<(), Box<Problem>> {
        let post = self.old.post.lock();
        let queued = post
            .queue
            .parcels()
            .filter_map(|parcel| if let Parcel::Event(letter) = parcel { Some(letter) } else { None });
        let letters = queued.chain(post.timers.by_id.values().map(|(_, timer)| &timer.letter));
        let mut rows: Vec<_> =
            letters.filter(|letter| letter.event == event).map(|letter| letter.row.clone()).collect();
        drop(post);

        let module = self.owner(loaded);
        let refuse = |why| refusal(module, loaded, why);
        let Some(route) = self.route(stored, loaded, rows.len()).map_err(refuse)? else { return Ok(()) };
        let (fuel, _) = self.budget(module, rows.len());
        let size = |rows: &[Vec<u8>]| rows.iter().map(Vec::len).sum::<usize>();
        let (mut room, batch) = (size(&rows).saturating_add(module.limits.queued_bytes), 16);
        for rows in rows.chunks_mut(batch) {
            route.rewrite(rows, fuel).map_err(refuse)?;
            let full = || refuse("the waiting events would pass its module's limit (`queued_bytes`)".into());
            room = room.checked_sub(size(rows)).ok_or_else(full)?;
        }
        self.letters.insert(event, rows.into());
        Ok(())
    }

    /// Makes the switch. From here on only the new runtime may be used, and its `init` is due.
    pub fn complete(self) -> Result<Plan, Vec<Problem>> {
        let Self { plan, old, new, converted, mut letters, releases, _turn, .. } = self;
        let switched =
            new.store.switch(converted, &new.types.components, || old.post.lock().releases == releases);
        switched.map_err(|_| {
            vec![Problem::error(
                "reload",
                "the upgrade took so long that other threads went on; try it again",
            )]
        })?;

        let mut upgrade = |letter: &mut Letter| {
            if let Some(row) = letters.get_mut(&letter.event).and_then(VecDeque::pop_front) {
                letter.row = row;
            }
        };
        let mut post = new.post.lock();
        post.queue.rewrite(|mut parcel| match &mut parcel {
            Parcel::Event(letter) => {
                upgrade(letter);
                vec![parcel]
            }
            Parcel::Timer(_) => vec![parcel],
            Parcel::Diff { listener, .. } | Parcel::Changes { listener, .. } => {
                for_new_listener(old, new, *listener, parcel)
            }
        });
        post.timers.rewrite(upgrade);
        drop(post);

        for (was, is) in old.subscribed.iter().zip(&new.subscribed) {
            is.store(was.load(Ordering::Relaxed), Ordering::Relaxed);
        }
        new.take_up_store(Some(old));
        new.declare_untyped(old);
        Ok(plan)
    }
}

/// A module that is loaded again has a new manifest, even from the same file.
fn is_kept(old: &Module, new: &Module) -> bool {
    Arc::ptr_eq(&old.manifest, &new.manifest)
}

fn counted(values: usize) -> String {
    format!("{values} value{}", if values == 1 { "" } else { "s" })
}

fn refusal(module: &Module, schema: &Schema, why: String) -> Box<Problem> {
    let message = tame(&format!("module `{}`: `{}` cannot be upgraded: {why}", module.name(), schema.name));
    Problem::error(&module.origin, message).in_module(module.name()).into()
}

/// The changes that a listener had yet to hear, for the one that has its name now.
fn for_new_listener(old: &Runtime, new: &Runtime, listener: usize, mut parcel: Parcel) -> Vec<Parcel> {
    let former = &old.listeners[listener];
    let was = former.component.binding();
    let first = new.listeners.partition_point(|one| one.component.binding().index() < was.index());
    let mut heirs = (first..)
        .zip(&new.listeners[first..])
        .take_while(|(_, one)| one.component.binding().index() == was.index());
    let Some((place, heir)) = heirs.find(|(_, one)| one.function.key == former.function.key) else {
        return Vec::new();
    };
    let is = heir.component.binding();
    if let Parcel::Diff { listener, .. } | Parcel::Changes { listener, .. } = &mut parcel {
        *listener = place;
    }
    if was.is_same(is) && are_equal(was.view().seen(), is.view().seen()) && former.kinds == heir.kinds {
        return vec![parcel];
    }
    // Values that cannot be brought over by name are left out, and their changes are still told.
    let upgrade = Upgrade::new(was.view().seen(), is.view().seen()).ok();
    let (mut batches, _) = former.unpack(&parcel);
    for batch in &mut batches {
        let Parcel::Changes { bytes, .. } = batch else { continue };
        let told = std::mem::take(bytes);
        let mut rest = &told[..];
        while let Some(change) = Change::take(&mut rest) {
            let rows =
                change.rows.map(|row| upgrade.as_ref()?.row(row?).ok().filter(|_| bytes.len() < 16 << 20));
            if heir.kinds & change.kind.bit() != 0 {
                Change { rows: rows.each_ref().map(Option::as_deref), ..change }.put(bytes);
            }
        }
    }
    batches
}

impl Runtime {
    /// Makes this the runtime that the store serves, in place of `old`.
    pub(crate) fn take_up_store(&self, old: Option<&Self>) {
        self.store.report_changes(self.listeners.iter().map(|listener| listener.component.binding()));
        let is_new = |module: &Module| {
            old.and_then(|old| old.module(module.id())).is_none_or(|former| !is_kept(former, module))
        };
        for module in self.modules.iter().filter(|module| is_new(module)) {
            let record = &mut *module.standing.record.lock();
            *record =
                Record { usage: record.usage, manifest: Some(module.manifest.clone()), ..Record::default() };
            module.standing.is_quarantined.store(false, Ordering::Relaxed);
        }
        self.conduct.unmute(|id, _| self.module(id).is_none_or(is_new));

        let known = old.map_or(0, |old| old.types.components.len());
        let mut attempt = self.begin();
        for (index, row) in self.first_resources.iter().filter(|(index, _)| *index >= known) {
            // The row is valid, and one that is too large for a transaction leaves the default.
            let _ = attempt.store.set_resource(&self.types.components[*index], row);
        }
        // It has read nothing, so it cannot lose a conflict.
        let _ = self.commit(attempt);
    }
}
