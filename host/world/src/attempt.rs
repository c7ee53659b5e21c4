//! One try at a transaction, with all that it does outside the store.

use std::time::Duration;

use wardian_store as store;

use crate::journal::Journal;
use crate::queue::Queue;
use crate::{Error, Runtime};

/// A transaction of the store, and the events that it releases if it commits.
pub struct Attempt {
    /// Its reads and writes.
    pub store: store::Transaction,
    pub(crate) outbox: Queue,
    pub(crate) journal: Journal,
    pub(crate) chain: Chain,
    /// The time that the runs which have ended took, so that a sender is not billed for its handlers.
    pub(crate) billed: Duration,
}

/// The events that are being sent now, one within another.
#[derive(Default)]
pub(crate) struct Chain {
    pub depth: usize,
    /// What all the handlers have burnt.
    pub fuel: u64,
    /// Why the chain has to fail as a whole.
    pub exhausted: Option<Error>,
}

#[derive(Clone, Copy)]
pub(crate) struct Savepoint {
    pub store: store::Savepoint,
    outbox: usize,
}

impl Attempt {
    pub(crate) fn savepoint(&mut self) -> Savepoint {
        Savepoint { store: self.store.savepoint(), outbox: self.outbox.len() }
    }

    /// The journal stays: a log line is wanted most when its run was undone.
    pub(crate) fn roll_back(&mut self, to: Savepoint) {
        self.store.roll_back(to.store);
        self.outbox.truncate(to.outbox);
    }

    /// Does all of `work` or, if it fails, none.
    pub(crate) fn atomically<T, E>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let before = self.savepoint();
        work(self).inspect_err(|_| self.roll_back(before))
    }
}

impl Runtime {
    /// Starts a transaction.
    #[inline]
    pub fn begin(&self) -> Attempt {
        Attempt {
            store: self.store.begin(),
            outbox: Queue::default(),
            journal: Journal::default(),
            chain: Chain::default(),
            billed: Duration::ZERO,
        }
    }

    /// Makes an attempt's writes visible and releases its events, unless it has lost a conflict.
    #[inline]
    pub fn commit(&self, attempt: Attempt) -> Result<(), store::Error> {
        let Attempt { store, outbox, journal, .. } = attempt;
        let committed = match outbox.len() {
            0 => store.commit(),
            _ => store.commit_and(|| self.queue.lock().append(outbox)),
        };
        if !matches!(committed, Err(store::Error::Conflict(_))) {
            self.record(journal);
        }
        committed
    }

    /// Rolls an attempt back for good. The faults and log lines of its handlers are still reported.
    pub fn abandon(&self, attempt: Attempt) {
        self.record(attempt.journal);
    }

    #[inline]
    pub(crate) fn record(&self, journal: Journal) {
        if journal.is_empty() {
            return;
        }
        for (module, tally) in &journal.tallies {
            let mut usage = self.modules[*module].usage.lock();
            usage.faults += tally.faults;
            usage.errors += tally.errors;
        }
        self.journal.lock().absorb(journal, self.limits.log);
    }
}
