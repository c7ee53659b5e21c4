//! Which of a transaction's savepoints and batches a rollback has spoiled.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

/// When a savepoint or a batch was made. The default belongs to no transaction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moment {
    transaction: u64,
    step: u64,
}

#[derive(Default)]
pub(crate) struct Timeline {
    now: Moment,
    /// In rising order.
    undone: Vec<RangeInclusive<u64>>,
}

impl Timeline {
    pub fn step(&mut self) -> Moment {
        static TRANSACTIONS: AtomicU64 = AtomicU64::new(1);
        // Numbered only on demand, so that small transactions share no counter.
        if self.now.transaction == 0 {
            self.now.transaction = TRANSACTIONS.fetch_add(1, Ordering::Relaxed);
        }
        self.now.step += 1;
        self.now
    }

    pub fn holds(&self, moment: Moment) -> bool {
        let next = self.undone.get(self.undone.partition_point(|steps| *steps.end() < moment.step));
        moment.transaction != 0
            && moment.transaction == self.now.transaction
            && next.is_none_or(|steps| !steps.contains(&moment.step))
    }

    pub fn roll_back(&mut self, to: Moment) {
        self.undone.truncate(self.undone.partition_point(|steps| *steps.start() <= to.step));
        if to.step < self.now.step {
            self.undone.push(to.step + 1..=self.now.step);
        }
    }

    pub fn size(&self) -> usize {
        size_of_val(self.undone.as_slice())
    }

    pub fn clear(&mut self) {
        if self.now.transaction != 0 {
            *self = Self::default();
        }
    }
}
