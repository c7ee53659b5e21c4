//! Undoing the later part of a transaction.

use crate::timeline::Moment;
use crate::writes::WritesMark;
use crate::{Error, Transaction};

/// A point that its transaction can return to. Returning to one spoils those made after it.
#[derive(Clone, Copy)]
pub struct Savepoint {
    pub(crate) moment: Moment,
    pub(crate) writes: WritesMark,
    pub(crate) spawns: usize,
    draws: usize,
    pub(crate) let_go: usize,
    advanced: usize,
}

impl Transaction {
    /// Marks the present state.
    pub fn savepoint(&mut self) -> Savepoint {
        let workspace = self.parts().1;
        Savepoint {
            moment: workspace.timeline.step(),
            writes: workspace.writes.mark(),
            spawns: workspace.nursery.mark(),
            draws: workspace.counters.mark(),
            let_go: workspace.let_go.len(),
            advanced: workspace.advanced.len(),
        }
    }

    /// Undoes everything since the savepoint, which stays good. A spoiled one makes the commit fail.
    pub fn roll_back(&mut self, to: Savepoint) {
        let workspace = self.parts().1;
        if !workspace.timeline.holds(to.moment) {
            workspace.doom = Some(Error::spoiled_savepoint());
            return;
        }
        workspace.timeline.roll_back(to.moment);
        workspace.writes.roll_back(to.writes);
        workspace.nursery.roll_back(to.spawns);
        workspace.counters.roll_back(to.draws);
        workspace.indexes.roll_back(to.writes, to.spawns);
        workspace.bills.roll_back(&to);
        workspace.let_go.truncate(to.let_go);
        workspace.advanced.truncate(to.advanced);
    }

    /// Undoes `work` if it fails.
    pub(crate) fn atomically<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let savepoint = self.savepoint();
        work(self).inspect_err(|_| self.roll_back(savepoint))
    }
}
