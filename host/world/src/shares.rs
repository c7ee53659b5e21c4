//! Shares the world's totals of what is held, and a tick's budget for deliveries.
//!
//! Half of that budget is set aside in equal parts, so that a flood in one stage cannot hold up what others
//! send in the next. The rest, and in the last stage all that is left, goes to whoever is waiting,
//! though to none more than an equal part while another waits.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::Totals;
use crate::queue::Lane;

/// Whether one of so many modules may have `mine` of a `total`, given what each would then have. Half
/// of the total is set aside for them in equal parts.
pub(crate) fn fits_total(
    mine: usize,
    (total, modules): (usize, usize),
    everyone: impl Iterator<Item = usize>,
) -> bool {
    let assured = total / 2 / modules.max(1);
    mine <= assured || everyone.map(|held| held.max(assured)).fold(0, usize::saturating_add) <= total
}

/// All in one unit: that of a delivery which takes next to no fuel or time.
pub(crate) struct Shares<'a> {
    limits: &'a Totals,
    /// What is set aside for each sender, and how much of all that is still unused.
    assured: usize,
    set_aside: usize,
    used: FxHashMap<Lane, usize>,
    total: usize,
    cheap: u64,
}

impl<'a> Shares<'a> {
    pub fn new(limits: &'a Totals, senders: usize) -> Self {
        let assured = (limits.deliveries / (2 * senders)).max(1);
        let cheap = limits.fuel / 2 / limits.deliveries.max(1) as u64;
        Self { limits, assured, set_aside: assured * senders, used: FxHashMap::default(), total: 0, cheap }
    }

    /// How many cheap deliveries a lane may still have, while so many are waiting.
    pub fn room(&self, lane: Lane, waiting: usize, is_last_stage: bool) -> usize {
        let (budget, used) = (self.limits.deliveries, self.used.get(&lane).copied().unwrap_or(0));
        let spoken_for = self.total + if is_last_stage { 0 } else { self.set_aside };
        let common = budget.saturating_sub(spoken_for).min(budget.div_ceil(waiting).saturating_sub(used));
        budget.saturating_sub(self.total).min(self.assured.saturating_sub(used).max(common))
    }

    /// Whether a delivery of so much fuel counts as one.
    #[inline]
    pub fn is_cheap(&self, fuel: u64) -> bool {
        fuel <= self.cheap
    }

    /// A delivery costs the largest of its parts of the three budgets.
    #[inline]
    pub fn spend(&mut self, lane: Lane, fuel: u64, time: Option<Duration>) {
        let Totals { deliveries, delivery_time, .. } = *self.limits;
        let part = |spent: u128, whole: u128| {
            (spent.min(whole) * deliveries as u128).div_ceil(whole.max(1)) as usize
        };
        let of_time =
            time.zip(delivery_time).map_or(0, |(time, whole)| part(time.as_nanos(), whole.as_nanos()));
        let of_fuel = if self.is_cheap(fuel) { 1 } else { part(fuel.into(), (self.limits.fuel / 2).into()) };
        let cost = of_fuel.max(of_time).max(1);

        let used = self.used.entry(lane).or_default();
        self.set_aside = self.set_aside.saturating_sub(cost.min(self.assured.saturating_sub(*used)));
        // One costly delivery overdraws its sender's account, and not the others'.
        self.total = self.total.saturating_add(cost.min(deliveries.div_ceil(2)));
        *used = used.saturating_add(cost);
    }
}
