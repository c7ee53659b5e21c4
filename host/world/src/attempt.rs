//! One try at a transaction, with all that it does outside the store.

use std::sync::atomic::Ordering;

use wardian_store as store;

use crate::conduct::Strike;
use crate::cost;
use crate::inspection::Sightings;
use crate::journal::Journal;
use crate::lazy::Lazy;
use crate::ledger::{Allowance, Purse, Spend, Tab};
use crate::module::Function;
use crate::outbox::{Effect, Outbox};
use crate::queue::Lane;
use crate::trail::Trail;
use crate::{Error, Fault, Runtime, Trap};

/// A transaction of the store, and the events that it releases if it commits.
pub struct Attempt {
    /// Its reads and writes.
    pub store: store::Transaction,
    pub(crate) outbox: Lazy<Outbox>,
    pub(crate) extras: Lazy<Extras>,
    pub(crate) chain: Chain,
    pub(crate) tab: Tab,
    /// Whose doing its changes are.
    pub(crate) trail: Trail,
    /// Whether it loads or unloads a sector, which listeners tell from spawning and despawning.
    pub(crate) with_sector: bool,
    /// Whether its course has depended on something that the commit does not validate.
    pub(crate) is_fragile: bool,
    /// Whether the runs in it are only for comparison, and will be undone.
    pub(crate) is_trial: bool,
    /// Whether its course has depended on the real time or on the game's context, which a replay lacks.
    pub(crate) is_tainted: bool,
    /// Whether listeners are not to hear of it.
    pub(crate) is_silent: bool,
    /// There while the inspector watches an entity or follows an event.
    pub(crate) sightings: Option<Box<Sightings>>,
}

/// What has gone wrong in an attempt, or been said.
#[derive(Default)]
pub(crate) struct Extras {
    pub journal: Journal,
    pub strikes: Vec<Strike>,
    /// Those whose runs had to wait because of the world's totals.
    pub went_short: Vec<Purse>,
    /// How many runs have differed from their trials, for whatever reason.
    pub unlike_runs: usize,
}

/// The events that are being sent now, one within another.
#[derive(Default)]
pub(crate) struct Chain {
    pub depth: usize,
    /// The host's work of passing events along, in fuel.
    pub toll: u64,
    /// The nanoseconds of the runs that have ended, so that a sender is not billed for its handlers;
    /// and of the sandboxed ones alone, which have budgets of their own.
    pub timed: u64,
    pub metered: u64,
    /// Why the chain has to fail as a whole.
    pub exhausted: Option<Box<Error>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Savepoint {
    pub store: store::Savepoint,
    outbox: usize,
    sightings: usize,
}

impl Attempt {
    #[inline]
    pub(crate) fn new(store: store::Transaction) -> Self {
        let (outbox, extras, chain, tab, trail, with_sector, is_fragile, is_trial) = Default::default();
        let (is_tainted, is_silent, sightings) = Default::default();
        Self {
            store,
            outbox,
            extras,
            chain,
            tab,
            trail,
            with_sector,
            is_fragile,
            is_trial,
            is_tainted,
            is_silent,
            sightings,
        }
    }

    #[inline]
    pub(crate) fn effects(&self) -> &[(Lane, Effect)] {
        self.outbox.get().map_or(&[], |outbox| &outbox.effects)
    }

    pub(crate) fn savepoint(&mut self) -> Savepoint {
        let sightings = self.sightings.as_ref().map_or(0, |sightings| sightings.log.len());
        Savepoint { store: self.store.savepoint(), outbox: self.effects().len(), sightings }
    }

    /// The journal stays: a log line is wanted most when its run was undone.
    pub(crate) fn roll_back(&mut self, to: Savepoint) {
        // Whether there was room for what is taken back cannot be checked at the commit.
        self.is_fragile |= !self.store.pending().is_empty();
        self.store.roll_back(to.store);
        self.sightings.iter_mut().for_each(|sightings| sightings.log.truncate(to.sightings));
        if self.effects().len() > to.outbox {
            self.outbox.truncate(to.outbox);
            self.is_fragile = true;
        }
    }

    /// Does all of `work` or, if it fails, none.
    pub fn atomically<T, E>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let before = self.savepoint();
        work(self).inspect_err(|_| self.roll_back(before))
    }
}

fn is_conflict(error: &store::Error) -> bool {
    matches!(error, store::Error::Conflict(_))
}

impl Runtime {
    /// Starts a transaction.
    #[inline]
    pub fn begin(&self) -> Attempt {
        let mut attempt = Attempt::new(self.store.begin());
        if self.probe.is_on() {
            self.start_sightings(&mut attempt);
        }
        attempt
    }

    /// Makes an attempt's writes visible and releases its events, unless it has lost a conflict.
    #[inline]
    pub fn commit(&self, attempt: Attempt) -> Result<(), store::Error> {
        let has_effects = !attempt.effects().is_empty();
        self.finish(attempt, has_effects, is_conflict).map(drop)
    }

    /// Gives the fuel that the commit was worth. If it fails, the attempt has left no trace.
    pub(crate) fn commit_or_forget(&self, attempt: Attempt) -> Option<u64> {
        let has_effects = !attempt.effects().is_empty();
        self.finish(attempt, has_effects, |_| true).ok()
    }

    /// Commits an attempt that started before its turn. Even if it only read, that must still hold.
    /// If it does not commit, it has left no trace.
    pub(crate) fn commit_in_turn(&self, mut attempt: Attempt, verdicts: u64) -> bool {
        let has_room = |(lane, held): &(Lane, _)| self.check_lane(&self.post.lock(), *lane, *held).is_ok();
        let is_unhindered = |purse: Purse| {
            self.module(purse.module).is_some_and(|module| {
                self.ledger.lock().allowance(purse, &module.limits, &attempt.tab)
                    == Allowance::Upto(Spend::ENDLESS)
                    && self.check_growth(&mut attempt.store, module).is_ok()
            })
        };
        !attempt.is_fragile
            && self.conduct.verdicts.load(Ordering::Relaxed) == verdicts
            && attempt.outbox.get().is_none_or(|outbox| outbox.backlogs.iter().all(has_room))
            && attempt.tab.purses().all(is_unhindered)
            && self.finish(attempt, true, |_| true).is_ok()
    }

    /// `runs_again` says after which errors nobody is to hear of the attempt. Gives the fuel that the
    /// commit was worth, unless a module has been billed for it.
    #[inline]
    fn finish(
        &self,
        mut attempt: Attempt,
        must_hold: bool,
        runs_again: impl Fn(&store::Error) -> bool,
    ) -> Result<u64, store::Error> {
        let take = if self.tape.is_on() { self.take_for_tape(&mut attempt) } else { None };
        let sightings = if attempt.sightings.is_some() { self.end_sightings(&mut attempt) } else { None };
        let Attempt { store, outbox, extras, mut tab, trail, with_sector, is_silent, .. } = attempt;
        let (outbox, extras) =
            (outbox.into_made().filter(|outbox| !outbox.effects.is_empty()), extras.into_made());
        let committed = store.commit_and(must_hold, |diffs| {
            if (!diffs.is_empty() || outbox.is_some()) && !is_silent {
                self.publish(diffs, (trail, with_sector), outbox);
            }
            take.into_iter().for_each(|take| self.tape.file(take));
        });
        sightings.into_iter().filter(|_| committed.is_ok()).for_each(|sightings| self.hand_in(*sightings));
        let committed = committed.map(|followed| tab.charge_movers(followed as u64 * cost::FOLLOW));
        if (extras.is_some() || !tab.is_empty()) && !committed.as_ref().is_err_and(runs_again) {
            self.account_for(&tab, extras);
        }
        committed
    }

    fn publish(&self, diffs: Vec<store::Diff>, manner: (Trail, bool), outbox: Option<Box<Outbox>>) {
        let post = &mut *self.post.lock();
        post.releases += 1;
        diffs.into_iter().for_each(|diff| self.announce(post, diff, manner));
        outbox.into_iter().for_each(|outbox| post.release(*outbox, &self.limits));
    }

    /// Runs `work` in a transaction of its own, again after each conflict. Also gives the fuel that the
    /// host's own work in it was worth.
    pub(crate) fn until_committed<T>(
        &self,
        mut work: impl FnMut(&mut Attempt) -> T,
    ) -> Result<(T, u64), store::Error> {
        let mut retry = self.store.retry();
        loop {
            let mut attempt = self.begin();
            let result = attempt.store.span().clone().in_scope(|| work(&mut attempt));
            let (has_effects, fuel) = (!attempt.effects().is_empty(), attempt.chain.toll);
            match self.finish(attempt, has_effects, is_conflict) {
                // Each run has checked its own claims, so one that fails now has met another thread's.
                Err(
                    store::Error::Conflict(_) | store::Error::TwoOwners(..) | store::Error::OwnsItself(_),
                ) => {
                    retry.again()?;
                }
                committed => return committed.map(|unpaid| (result, fuel + unpaid)),
            }
        }
    }

    pub(crate) fn report_lost_commit(&self, function: &Function, why: &store::Error) {
        let (mut journal, trap) = (Journal::default(), Trap::new(format!("it could not commit: {why}")));
        journal.fault(function.module.id(), Fault::new(&function.name, self.clock().tick, &trap));
        self.record(journal);
    }

    /// Rolls an attempt back for good. Its handlers' faults and log lines still count, as does their fuel.
    pub fn abandon(&self, attempt: Attempt) {
        self.account_for(&attempt.tab, attempt.extras.into_made());
    }

    fn account_for(&self, tab: &Tab, extras: Option<Box<Extras>>) {
        self.ledger.lock().settle(tab, extras.as_ref().map_or(&[], |extras| &extras.went_short));
        if let Some(extras) = extras {
            self.record(extras.journal);
            match !extras.strikes.is_empty() && self.tape.keeps_deeds() {
                true => self.judge_on_tape(extras.strikes),
                false => extras.strikes.into_iter().for_each(|strike| self.judge(strike)),
            }
        }
    }

    fn record(&self, journal: Journal) {
        for (module, tally) in
            journal.tallies.iter().filter_map(|(id, tally)| Some((self.module(*id)?, tally)))
        {
            let usage = &mut module.standing.record.lock().usage;
            usage.faults += tally.faults;
            usage.errors += tally.errors;
            usage.postponed += tally.postponed;
        }
        self.journal.lock().absorb(journal);
    }
}
