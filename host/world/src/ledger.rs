//! Shares a tick's fuel and time among the modules.
//!
//! A module has a *purse* for its systems, and one for its handlers on behalf of each [`Trail`], so
//! that nobody can empty what another relies on. Beyond that, half of the world's total is a pool.
//! The other half is set aside in equal *shares*, on which a run can still go when the pool is dry.
//! Those who emptied the pool stand back until the others have had their turn.

use std::ops::{Add, AddAssign};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::Limits;
use crate::trail::Trail;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spend {
    pub fuel: u64,
    pub nanos: u64,
}

impl Spend {
    pub const ENDLESS: Self = Self { fuel: u64::MAX, nanos: u64::MAX };

    pub fn new(fuel: u64, time: Duration) -> Self {
        Self { fuel, nanos: time.as_nanos().try_into().unwrap_or(u64::MAX) }
    }

    pub fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self { fuel: join(self.fuel, other.fuel), nanos: join(self.nanos, other.nanos) }
    }

    fn less(self, other: Self) -> Self {
        self.zip(other, u64::saturating_sub)
    }

    fn is_used_up(self) -> bool {
        self.fuel == 0 || self.nanos == 0
    }
}

impl Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Purse {
    pub module: usize,
    /// Who brought a handler's run about. A system has none.
    pub cause: Option<Trail>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Share {
    Systems(usize),
    Handlers(usize),
    Caused(Option<usize>),
}

impl Purse {
    /// A handler goes on its own share or its sender's, so it takes two hostile parties to stop it.
    fn shares(self) -> impl Iterator<Item = Share> {
        match self.cause {
            None => [Some(Share::Systems(self.module)), None],
            Some(trail) => [Some(Share::Handlers(self.module)), Some(Share::Caused(trail.modules().last()))],
        }
        .into_iter()
        .flatten()
    }
}

/// What one attempt has spent. It counts only once the attempt has had its outcome.
#[derive(Default)]
pub(crate) struct Tab {
    entries: Vec<Entry>,
}

struct Entry {
    purse: Purse,
    spend: Spend,
    /// If its runs have moved entities or changed their owners, the fuel of its module's tick.
    mover: Option<u64>,
    /// Its part of what that has cost the commit, which no budget can stop.
    debt: u64,
}

impl Tab {
    /// Leaves only the time to be paid for.
    pub fn waive_fuel(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.spend.fuel = 0);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn add(&mut self, purse: Purse, spend: Spend, mover: Option<u64>) {
        match self.entries.iter_mut().rfind(|entry| entry.purse == purse) {
            Some(entry) => (entry.spend, entry.mover) = (entry.spend + spend, entry.mover.or(mover)),
            None => self.entries.push(Entry { purse, spend, mover, debt: 0 }),
        }
    }

    /// Returns the fuel that is left over, for want of a sandboxed mover.
    #[inline]
    pub fn charge_movers(&mut self, fuel: u64) -> u64 {
        let movers = self.entries.iter().filter(|entry| entry.mover.is_some()).count() as u64;
        let Some(each) = fuel.checked_div(movers) else { return fuel };
        self.entries.iter_mut().filter(|entry| entry.mover.is_some()).for_each(|entry| entry.debt = each);
        0
    }

    pub fn purses(&self) -> impl Iterator<Item = Purse> {
        self.entries.iter().map(|entry| entry.purse)
    }

    fn sum(&self, counts: impl Fn(Purse) -> bool) -> Spend {
        self.entries
            .iter()
            .filter(|entry| counts(entry.purse))
            .fold(Spend::default(), |sum, entry| sum + entry.spend)
    }

    /// Whether this attempt alone has emptied a purse, so that waiting for another tick would not help.
    pub fn empties(&self, purse: Purse, limits: &Limits) -> bool {
        Spend::new(limits.fuel_per_tick, limits.time).less(self.sum(|other| other == purse)).is_used_up()
    }
}

/// What a run may have, beside its module's limits on each run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Allowance {
    /// So much at most. Running out of it postpones the run, and is no fault.
    Upto(Spend),
    PurseIsEmpty,
    WorldIsBusy,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    share: Spend,
    /// What is left of it.
    pool: Spend,
    pub purses: FxHashMap<Purse, Spend>,
    /// Those that carry what they overdraw into the next tick, with what a tick pays off.
    debtors: FxHashMap<Purse, u64>,
    shares: FxHashMap<Share, Spend>,
    /// Those that have drawn on the pool in this tick, and those that must not.
    drawers: FxHashSet<Purse>,
    standing_back: FxHashSet<Purse>,
    /// Whether one that has not had its turn went short.
    is_contested: bool,
    /// Whether the pool's time has run out since they began to take turns.
    was_slow: bool,
}

impl Ledger {
    /// Starts a tick, in which so many sandboxed modules have `total` among them.
    pub fn open(&mut self, total: Spend, modules: usize) {
        self.was_slow = self.is_contested && (self.was_slow || self.pool.nanos == 0);
        if !std::mem::take(&mut self.is_contested) {
            self.standing_back.clear();
            self.drawers.clear();
        }
        self.standing_back.extend(self.drawers.drain());
        let debtors = std::mem::take(&mut self.debtors).into_iter();
        let owed =
            |(purse, per_tick)| Some((purse, per_tick, self.purses.get(&purse)?.fuel.checked_sub(per_tick)?));
        let debts: Vec<_> = debtors.filter_map(owed).collect();
        self.purses.clear();
        for (purse, per_tick, fuel) in debts {
            self.purses.insert(purse, Spend { fuel, nanos: 0 });
            self.debtors.insert(purse, per_tick);
        }
        self.shares.clear();
        self.pool = total.zip(total, |total, _| total / 2);
        self.share = self.pool.zip(total, |half, _| half / (3 * modules as u64 + 1));
    }

    pub fn allowance(&self, purse: Purse, limits: &Limits, tab: &Tab) -> Allowance {
        let spent = self.purses.get(&purse).copied().unwrap_or_default() + tab.sum(|other| other == purse);
        if Spend::new(limits.fuel_per_tick, limits.time).less(spent).is_used_up() {
            return Allowance::PurseIsEmpty;
        }
        let mut pool = self.pool.less(tab.sum(|_| true));
        if !self.standing_back.is_empty() && self.standing_back.contains(&purse) {
            pool = Spend { fuel: 0, nanos: if self.was_slow { 0 } else { pool.nanos } };
        }
        if !pool.is_used_up() {
            return Allowance::Upto(Spend::ENDLESS);
        }
        // Time limits a run only when time is short, so that running out of fuel is repeatable.
        match pool.zip(self.left_of_shares(purse, tab), |pool, share| if pool > 0 { u64::MAX } else { share })
        {
            left if left.is_used_up() => Allowance::WorldIsBusy,
            left => Allowance::Upto(left),
        }
    }

    /// Whether runs that burn this much between them would all have a full allowance.
    pub fn can_spare(&self, purse: Purse, limits: &Limits, fuel: u64) -> bool {
        let spent = self.purses.get(&purse).map_or(0, |spent| spent.fuel);
        limits.fuel_per_tick.saturating_sub(spent).min(self.pool.fuel) > fuel
            && self.allowance(purse, limits, &Tab::default()) == Allowance::Upto(Spend::ENDLESS)
    }

    fn left_of_shares(&self, purse: Purse, tab: &Tab) -> Spend {
        let left = |share| {
            let pending = tab.sum(|other| other.shares().any(|its| its == share));
            self.share.less(self.shares.get(&share).copied().unwrap_or_default() + pending)
        };
        purse.shares().map(left).fold(Spend::default(), |most, one| most.zip(one, u64::max))
    }

    pub fn settle(&mut self, tab: &Tab, went_short: &[Purse]) {
        for &Entry { purse, mut spend, mover, debt } in &tab.entries {
            spend.fuel = spend.fuel.saturating_add(debt);
            if let Some(per_tick) = mover.filter(|_| debt > 0) {
                self.debtors.insert(purse, per_tick);
            }
            let drawn = spend.less(self.left_of_shares(purse, &Tab::default()));
            if drawn != Spend::default() {
                self.pool = self.pool.less(drawn);
                self.drawers.insert(purse);
            }
            purse.shares().for_each(|share| *self.shares.entry(share).or_default() += spend);
            *self.purses.entry(purse).or_default() += spend;
        }
        self.is_contested |= went_short.iter().any(|purse| !self.standing_back.contains(purse));
    }
}
