//! Bringing copies of all stored and waiting values to the schemas of the next runtime.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use wardian_store::{Binding, Converted, Schema, Snapshot};

use crate::content::Problem;
use crate::journal::tame;
use crate::migration::{Means, Route};
use crate::module::Module;
use crate::queue::{Letter, Parcel};
use crate::{Plan, Runtime, cost};

/// A module's upgrades may take so many times its `time`.
const TIMES: u32 = 20;
/// The events that are upgraded at once.
const BATCH: usize = 16;

/// The values under their new schemas.
#[derive(Default)]
pub(crate) struct Upgraded {
    pub components: Vec<Converted>,
    /// By event, the new rows of those that wait: first in the queue, and then in timers.
    pub letters: HashMap<usize, VecDeque<Vec<u8>>>,
}

struct Upgrading<'a> {
    old: &'a Runtime,
    new: &'a Runtime,
    plan: &'a mut Plan,
    upgraded: Upgraded,
    /// By module.
    means: HashMap<usize, Means>,
    /// What all together may still add to the store, and to the queue.
    room: [usize; 2],
}

/// Adds what it does to the plan.
pub(crate) fn upgrade(old: &Runtime, new: &Runtime, plan: &mut Plan) -> Result<Upgraded, Vec<Problem>> {
    let held: usize = old.store.holdings(|all| all.iter().skip(1).map(|held| held.bytes).sum());
    let room = [new.totals.store_bytes.saturating_sub(held), new.totals.queued_bytes / 2];
    let mut work = Upgrading { old, new, plan, upgraded: Upgraded::default(), means: HashMap::new(), room };
    let (snapshot, mut problems) = (old.store.snapshot(), Vec::new());
    for (stored, loaded) in old.types.components.iter().zip(&new.types.components) {
        if !stored.is_same(loaded) {
            problems.extend(work.component(&snapshot, stored, loaded).err());
        } else if old.types.handle_of(stored.index()).is_some()
            && new.types.handle_of(stored.index()).is_none()
        {
            let (name, count) = (&stored.schema().name, snapshot.count(stored));
            let kept = format!("`{name}` is no longer declared, and keeps its {}", counted(count));
            work.plan.changes.extend((count > 0).then_some(kept));
        }
    }
    for (event, (stored, loaded)) in old.types.events.iter().zip(&new.types.events).enumerate() {
        if !Arc::ptr_eq(stored, loaded) {
            problems.extend(work.event(event, stored, loaded).err());
        }
    }
    if problems.is_empty() {
        Ok(work.upgraded)
    } else {
        Err(problems.into_iter().map(|problem| *problem).collect())
    }
}

impl<'a> Upgrading<'a> {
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
                let dropped: Vec<_> = dropped.collect();
                changes.extend(dropped.iter().map(|field| format!("drops `{field}`")));
                self.plan
                    .losses
                    .extend(dropped.iter().map(|field| format!("`{name}` loses the values of `{field}`")));
            }
        }
        self.plan
            .changes
            .extend((!changes.is_empty()).then(|| tame(&format!("`{name}` {}{tally}", changes.join(", ")))));
        Ok(Some(route).filter(|route| !route.is_identity()))
    }

    /// Those of a module, which so many more values add to as the rows of a system do.
    fn means(&mut self, module: &Module, count: usize) -> &mut Means {
        let (limits, account) = (&module.limits, module.account().0 as usize);
        let means = self.means.entry(module.id()).or_insert_with(|| {
            let held = self.new.store.holdings(|all| all.get(account).map_or(0, |held| held.bytes));
            match module.is_trusted {
                true => Means { fuel: u64::MAX, unearned: 0, deadline: None, room: [usize::MAX; 2] },
                false => Means {
                    fuel: limits.fuel,
                    unearned: limits.fuel_per_tick.saturating_sub(limits.fuel),
                    deadline: Instant::now().checked_add(limits.time.saturating_mul(TIMES)),
                    room: [limits.store_bytes.saturating_sub(held), limits.queued_bytes],
                },
            }
        });
        let earned =
            (count as u64).saturating_mul(limits.fuel_per_row + cost::CONVERSION).min(means.unearned);
        (means.fuel, means.unearned) = (means.fuel + earned, means.unearned - earned);
        means.room = [0, 1].map(|kind| means.room[kind].min(self.room[kind]));
        means
    }

    fn component(
        &mut self,
        snapshot: &Snapshot,
        stored: &Binding,
        loaded: &Binding,
    ) -> Result<(), Box<Problem>> {
        let (module, count) = (self.owner(loaded.schema()), snapshot.count(stored));
        let refuse = |why| refusal(module, loaded.schema(), why);
        let route = self.route(stored.schema(), loaded.schema(), count).map_err(refuse)?;
        let means = self.means(module, count);
        let (room, lent) = (means.room[0], &mut *means);
        let mut rewrite = route.map(|route| move |rows: &mut [Vec<u8>]| route.rewrite(rows, lent));
        let rewrite = rewrite.as_mut().map(|rewrite| rewrite as _);
        let converted =
            snapshot.convert([stored, loaded], (module.account(), room), rewrite).map_err(refuse)?;
        means.room[0] = room.saturating_sub(converted.growth);
        self.room[0] = self.room[0].saturating_sub(converted.growth);
        self.upgraded.components.push(converted);
        Ok(())
    }

    fn event(
        &mut self,
        event: usize,
        stored: &Arc<Schema>,
        loaded: &Arc<Schema>,
    ) -> Result<(), Box<Problem>> {
        let post = self.old.post.lock();
        let queued = post.queue.parcels().filter_map(Parcel::letter);
        let letters = queued.chain(post.timers.by_id.values().map(|(_, timer)| &timer.letter));
        let row_of = |letter: &Letter| (letter.event == event).then(|| letter.row.clone());
        let mut rows: Vec<_> = letters.filter_map(row_of).collect();
        drop(post);

        let module = self.owner(loaded);
        let refuse = |why| refusal(module, loaded, why);
        let Some(route) = self.route(stored, loaded, rows.len()).map_err(refuse)? else { return Ok(()) };
        let (means, mut growth) = (self.means(module, rows.len()), 0);
        let size = |rows: &[Vec<u8>]| rows.iter().map(Vec::len).sum::<usize>();
        for rows in rows.chunks_mut(BATCH) {
            let before = size(rows);
            route.rewrite(rows, means).map_err(refuse)?;
            growth += size(rows).saturating_sub(before);
            if growth > means.room[1] {
                return Err(refuse(
                    "the waiting events would pass its module's limit (`queued_bytes`)".into(),
                ));
            }
        }
        means.room[1] -= growth;
        self.room[1] -= growth;
        self.upgraded.letters.insert(event, rows.into());
        Ok(())
    }
}

fn counted(values: usize) -> String {
    format!("{values} value{}", if values == 1 { "" } else { "s" })
}

fn refusal(module: &Module, schema: &Schema, why: String) -> Box<Problem> {
    let message = tame(&format!("module `{}`: `{}` cannot be upgraded: {why}", module.name(), schema.name));
    Problem::error(&module.origin, message).in_module(module.name()).into()
}
