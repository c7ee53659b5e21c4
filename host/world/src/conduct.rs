//! What comes of faults: quarantine, or silence toward the sender that provoked one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wardian_abi::Level;

use crate::module::{Function, Module};
use crate::trail::Trail;
use crate::{Attempt, Runtime};

/// A fault, and the other modules that had a hand in it.
pub(crate) struct Strike {
    pub module: Arc<Module>,
    pub function: (u64, String),
    pub cause: Trail,
}

#[derive(Default)]
pub(crate) struct Conduct {
    /// By module, function's key and cause: the tick in which it may run again.
    mutes: Mutex<FxHashMap<(usize, u64, Trail), u64>>,
    has_mutes: AtomicBool,
    /// Counts mutes and quarantines, which a system that has started early cannot have seen.
    pub verdicts: AtomicU64,
}

impl Conduct {
    /// In rising order.
    pub fn mutes(&self) -> Vec<(usize, u64, Trail, u64)> {
        let mut all: Vec<_> =
            self.mutes.lock().iter().map(|((id, key, cause), until)| (*id, *key, *cause, *until)).collect();
        all.sort_unstable();
        all
    }

    pub fn set_mutes(&self, all: &[(usize, u64, Trail, u64)]) {
        *self.mutes.lock() =
            all.iter().map(|(id, key, cause, until)| ((*id, *key, *cause), *until)).collect();
        self.has_mutes.store(!all.is_empty(), Ordering::Relaxed);
    }

    /// Ends the mutes for which `ends` holds, given the modules that it is between and its last tick.
    pub fn unmute(&self, ends: impl Fn(usize, u64) -> bool) {
        if self.has_mutes.load(Ordering::Relaxed) {
            let mut mutes = self.mutes.lock();
            mutes.retain(|(module, _, cause), until| {
                !cause.modules().chain([*module]).any(|id| ends(id, *until))
            });
            self.has_mutes.store(!mutes.is_empty(), Ordering::Relaxed);
        }
    }
}

impl Attempt {
    pub(crate) fn strike(&mut self, function: &Function, cause: Trail) {
        let Function { module, key, name, .. } = function;
        if !module.is_trusted
            && module.limits.fault_window > 0
            && (module.limits.faults > 0 || !cause.is_empty())
        {
            self.extras.strikes.push(Strike {
                module: module.clone(),
                function: (*key, name.clone()),
                cause,
            });
        }
    }
}

impl Runtime {
    /// Whether a function must not run for these others.
    #[inline]
    pub(crate) fn is_silenced(&self, attempt: &Attempt, function: &Function, cause: Trail) -> bool {
        let Function { module, key, .. } = function;
        let in_attempt = |strikes: &[Strike]| {
            let its = || strikes.iter().filter(|strike| strike.module.id() == module.id());
            (1..=its().filter(|strike| strike.cause.is_empty()).count()).contains(&module.limits.faults)
                || !cause.is_empty() && its().any(|strike| (strike.function.0, strike.cause) == (*key, cause))
        };
        module.is_quarantined()
            || attempt.extras.get().is_some_and(|extras| in_attempt(&extras.strikes))
            || self.conduct.has_mutes.load(Ordering::Relaxed)
                && self.conduct.mutes.lock().contains_key(&(module.id(), *key, cause))
    }

    pub(crate) fn judge(&self, Strike { module, function: (key, name), cause }: Strike) {
        let (tick, window) = (self.clock().tick, module.limits.fault_window);
        if cause.is_empty() {
            let strikes = &mut module.standing.record.lock().strikes;
            strikes.retain(|at| tick.saturating_sub(*at) < window);
            strikes.push_back(tick);
            if strikes.len() < module.limits.faults
                || module.standing.is_quarantined.swap(true, Ordering::Relaxed)
            {
                return;
            }
        } else {
            self.conduct.mutes.lock().insert((module.id(), key, cause), tick.saturating_add(window));
            self.conduct.has_mutes.store(true, Ordering::Relaxed);
        }
        self.conduct.verdicts.fetch_add(1, Ordering::Relaxed);

        let mut journal = self.journal.lock();
        if cause.is_empty() {
            return journal.quarantined.push(module.name().into());
        }
        let others: Vec<_> = cause.modules().filter_map(|id| Some(self.module(id)?.name())).collect();
        journal.log(&module, Level::Warning, || {
            format!(
                "`{name}` faulted on what came from `{}`, and is muted toward that for {window} ticks",
                others.join("` through `")
            )
        });
    }
}
