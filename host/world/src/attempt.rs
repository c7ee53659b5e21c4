//! One try at a transaction, with all that it does outside the store.

use std::sync::atomic::Ordering;
use std::time::Duration;

use wardian_store as store;

use crate::cost;
use crate::journal::Journal;
use crate::lazy::Lazy;
use crate::module::Function;
use crate::outbox::Outbox;
use crate::queue::Sender;
use crate::strikes::Strikes;
use crate::{Error, Fault, Runtime, Trap};

/// A transaction of the store, and the events that it releases if it commits.
pub struct Attempt {
    /// Its reads and writes.
    pub store: store::Transaction,
    pub(crate) outbox: Lazy<Outbox>,
    pub(crate) journal: Lazy<Journal>,
    pub(crate) chain: Chain,
    /// The time that the runs which have ended took, so that a sender is not billed for its handlers.
    pub(crate) billed: Duration,
    /// Whether it loads or unloads a sector, which listeners tell from spawning and despawning.
    pub(crate) with_sector: bool,
    /// Whether its course has depended on something that the commit does not validate.
    pub(crate) is_fragile: bool,
    /// Whose system or queued event it is.
    pub(crate) origin: Sender,
    /// Against the handlers that have faulted in it.
    pub(crate) strikes: Lazy<Strikes>,
}

/// The events that are being sent now, one within another.
#[derive(Default)]
pub(crate) struct Chain {
    pub depth: usize,
    /// What all the handlers have burnt.
    pub fuel: u64,
    /// Why the chain has to fail as a whole.
    pub exhausted: Option<Box<Error>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Savepoint {
    pub store: store::Savepoint,
    outbox: usize,
}

impl Attempt {
    #[inline]
    pub(crate) fn new(store: store::Transaction) -> Self {
        let (outbox, journal, chain, billed, with_sector, is_fragile, origin, strikes) = Default::default();
        Self { store, outbox, journal, chain, billed, with_sector, is_fragile, origin, strikes }
    }

    #[inline]
    fn effects(&self) -> usize {
        self.outbox.get().map_or(0, |outbox| outbox.effects.len())
    }

    pub(crate) fn savepoint(&mut self) -> Savepoint {
        Savepoint { store: self.store.savepoint(), outbox: self.effects() }
    }

    /// The journal stays: a log line is wanted most when its run was undone.
    pub(crate) fn roll_back(&mut self, to: Savepoint) {
        self.store.roll_back(to.store);
        self.outbox.truncate(to.outbox);
    }

    /// Does all of `work` or, if it fails, none.
    pub fn atomically<T, E>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let before = self.savepoint();
        work(self).inspect_err(|_| self.roll_back(before))
    }
}

impl Runtime {
    /// Starts a transaction.
    #[inline]
    pub fn begin(&self) -> Attempt {
        Attempt::new(self.store.begin())
    }

    /// Makes an attempt's writes visible and releases its events, unless it has lost a conflict.
    #[inline]
    pub fn commit(&self, attempt: Attempt) -> Result<(), store::Error> {
        let has_effects = attempt.effects() > 0;
        self.finish(attempt, has_effects, |error| matches!(error, store::Error::Conflict(_))).map(drop)
    }

    /// Commits an attempt that started before its turn. Even if it only read, that must still hold.
    /// If it does not commit, it has left no trace.
    pub(crate) fn commit_in_turn(&self, attempt: Attempt) -> bool {
        let has_room =
            |(sender, held): (&Sender, &_)| self.post.lock().make_room(*sender, *held, &self.limits).is_ok();
        !attempt.is_fragile
            && !self.has_strikes.load(Ordering::Relaxed)
            && attempt.outbox.backlogs.iter().all(has_room)
            && self.finish(attempt, true, |_| true).is_ok()
    }

    /// `runs_again` says after which errors nobody is to hear of the attempt.
    #[inline]
    fn finish(
        &self,
        attempt: Attempt,
        must_hold: bool,
        runs_again: impl Fn(&store::Error) -> bool,
    ) -> Result<usize, store::Error> {
        let Attempt { store, outbox, journal, with_sector, strikes, .. } = attempt;
        let outbox = outbox.into_made();
        let committed = store.commit_and(must_hold, |diffs| {
            if !diffs.is_empty() || outbox.is_some() {
                self.publish(diffs, with_sector, outbox);
            }
        });
        if !committed.as_ref().is_err_and(runs_again) {
            strikes.into_made().into_iter().for_each(|strikes| self.count_strikes(*strikes));
            journal.into_made().into_iter().for_each(|journal| self.record(*journal));
        }
        committed
    }

    fn publish(&self, diffs: Vec<store::Diff>, with_sector: bool, outbox: Option<Box<Outbox>>) {
        let post = &mut *self.post.lock();
        diffs.into_iter().for_each(|diff| self.announce(post, diff, with_sector));
        outbox.into_iter().for_each(|outbox| post.release(*outbox, &self.limits));
    }

    /// Runs `work` in a transaction of its own, again after each conflict. Also gives the fuel that the
    /// runs in it burnt, with what its commit was worth.
    pub(crate) fn until_committed<T>(
        &self,
        mut work: impl FnMut(&mut Attempt) -> T,
    ) -> Result<(T, u64), store::Error> {
        let mut retry = self.store.retry();
        loop {
            let mut attempt = self.begin();
            let result = attempt.store.span().clone().in_scope(|| work(&mut attempt));
            // Each run has checked its own claims, so one that fails now has met another thread's.
            let runs_again = |error: &_| {
                matches!(
                    error,
                    store::Error::Conflict(_) | store::Error::TwoOwners(..) | store::Error::OwnsItself(_)
                )
            };
            let (has_effects, fuel) = (attempt.effects() > 0, attempt.chain.fuel);
            match self.finish(attempt, has_effects, runs_again) {
                Err(error) if runs_again(&error) => retry.again()?,
                committed => {
                    return committed.map(|followed| (result, fuel + followed as u64 * cost::FOLLOW));
                }
            }
        }
    }

    pub(crate) fn report_lost_commit(&self, function: &Function, why: &store::Error) {
        let (mut journal, trap) = (Journal::default(), Trap::new(format!("it could not commit: {why}")));
        journal.fault(function.module, Fault::new(&function.name, self.clock().tick, &trap));
        self.record(journal);
    }

    /// Rolls an attempt back for good. The faults and log lines of its handlers are still reported.
    pub fn abandon(&self, attempt: Attempt) {
        attempt.journal.into_made().into_iter().for_each(|journal| self.record(*journal));
    }

    fn record(&self, journal: Journal) {
        for (module, tally) in &journal.tallies {
            let mut usage = self.modules[*module].usage.lock();
            usage.faults += tally.faults;
            usage.errors += tally.errors;
        }
        self.journal.lock().absorb(journal, self.limits.log);
    }
}
