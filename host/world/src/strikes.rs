//! Keeps a handler that faults from using up its senders' budgets.
//!
//! A sender pays for the handlers that run to their end. A fault is counted against the handler
//! instead, which after too many is passed over for that sender until the next tick.

use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;

use crate::module::Function;
use crate::queue::Sender;
use crate::{Attempt, Runtime};

/// So many quick faults, or one that takes all of a run's fuel.
const ALLOWANCE: u64 = 128;
/// For all of one module's handlers together.
const MODULE_ALLOWANCE: u64 = 4 * ALLOWANCE;

/// By the origin of the transaction, the handler's module, and its index or none for that module's sum.
pub(crate) type Strikes = FxHashMap<(Sender, usize, Option<u32>), u64>;

impl Runtime {
    pub(crate) fn strike(&self, attempt: &mut Attempt, handler: &Function, fuel: u64) {
        let by_fuel = fuel.min(self.limits.fuel) / self.limits.fuel.div_ceil(ALLOWANCE).max(1);
        for index in [Some(handler.index), None] {
            *attempt.strikes.entry((attempt.origin, handler.module, index)).or_default() += 1 + by_fuel;
        }
    }

    #[inline]
    pub(crate) fn is_struck_out(&self, attempt: &Attempt, handler: &Function) -> bool {
        let count = |index| {
            let of = |strikes: &Strikes| {
                strikes.get(&(attempt.origin, handler.module, index)).copied().unwrap_or(0)
            };
            attempt.strikes.get().map_or(0, of)
                + if self.has_strikes.load(Ordering::Relaxed) { of(&self.strikes.lock()) } else { 0 }
        };
        count(Some(handler.index)) >= ALLOWANCE || count(None) >= MODULE_ALLOWANCE
    }

    pub(crate) fn count_strikes(&self, strikes: Strikes) {
        for (pair, count) in strikes {
            *self.strikes.lock().entry(pair).or_default() += count;
            self.has_strikes.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn forgive_strikes(&self) {
        self.has_strikes.store(false, Ordering::Relaxed);
        self.strikes.lock().clear();
    }
}
