//! Passing a running world from one set of modules to the next.
//!
//! All that can fail is done on the side first, with other threads' commits held back. Then one
//! commit switches the types, and what waits in the post follows it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use wardian_store::{Retry, TickGuard};

use crate::Runtime;
use crate::content::Problem;
use crate::image::Release;
use crate::journal::tame;
use crate::module::Module;
use crate::queue::{Letter, Parcel};
use crate::tape::Entry;
use crate::upgrading::{Upgraded, upgrade};
use crate::usage::Record;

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
    upgraded: Upgraded,
    releases: u64,
    _turn: (Retry<'a>, TickGuard<'a>),
}

impl Runtime {
    /// The part of the plan that concerns whole modules, which takes no look at any value.
    pub fn plan_for(&self, new: &Self) -> Plan {
        let (old, mut plan) = (self, Plan::default());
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
        plan
    }
}

fn refused(why: impl AsRef<str>) -> Vec<Problem> {
    vec![Problem::error("reload", why)]
}

impl<'a> Handover<'a> {
    /// Upgrades copies of the values. No tick may be running.
    pub fn new(old: &'a Runtime, new: &'a Runtime) -> Result<Self, Vec<Problem>> {
        let (mut turn, mut plan) = ((old.store.retry(), old.store.tick()), old.plan_for(new));
        turn.0.insist().map_err(|why| refused(why.to_string()))?;
        new.take_over_schedule(old)
            .map_err(|why| refused(format!("the game's systems no longer fit: {why}")))?;
        let releases = old.post.lock().releases;
        Ok(Self { upgraded: upgrade(old, new, &mut plan)?, plan, old, new, releases, _turn: turn })
    }

    /// Makes the switch. From here on only the new runtime may be used, and its `init` is due.
    /// A recording gets `entry` for it.
    pub fn complete(self, entry: impl FnOnce() -> Entry) -> Result<Plan, Vec<Problem>> {
        let Self { plan, old, new, upgraded: Upgraded { components, mut letters }, releases, _turn } = self;
        let switched =
            new.store.switch(components, &new.types.components, || old.post.lock().releases == releases);
        switched.map_err(|_| refused("the upgrade took so long that other threads went on; try it again"))?;

        let mut upgrade = |letter: &mut Letter| {
            if let Some(row) = letters.get_mut(&letter.event).and_then(VecDeque::pop_front) {
                letter.row = row.into();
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
                new.pass_on_changes(old, *listener, parcel)
            }
        });
        post.timers.rewrite(upgrade);
        post.queue.unpark();
        post.approved.extend(plan.losses.iter().cloned());
        drop(post);

        for (was, is) in old.subscribed.iter().zip(&new.subscribed) {
            is.store(was.load(Ordering::Relaxed), Ordering::Relaxed);
        }
        new.wake_systems();
        new.inherit(old.baselines());
        new.tape.deriving(|| {
            new.take_up_store(Some(old));
            new.declare_untyped(old);
        });
        new.tape.add(entry);
        Ok(plan)
    }
}

/// A module that is loaded again has a new manifest, even from the same file.
fn is_kept(old: &Module, new: &Module) -> bool {
    Arc::ptr_eq(&old.manifest, &new.manifest)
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
            let (version, sha256) = (module.manifest.version.to_string(), module.sha256.0);
            *module.standing.release.lock() = Release { version, sha256, is_native: module.is_trusted };
        }
        self.conduct.unmute(|id, _| self.module(id).is_none_or(is_new));

        let known = old.map_or(0, |old| old.types.components.len());
        self.set_first_resources(|index| index >= known);
    }

    /// Gives the resources that are new to the world the values that the policy has for them.
    pub(crate) fn set_first_resources(&self, is_new: impl Fn(usize) -> bool) {
        let mut attempt = self.begin();
        for (index, row) in self.first_resources.iter().filter(|(index, _)| is_new(*index)) {
            // The row is valid, and one that is too large for a transaction leaves the default.
            let _ = attempt.store.set_resource(&self.types.components[*index], row);
        }
        // It has read nothing, so it cannot lose a conflict.
        let _ = self.commit(attempt);
    }
}
