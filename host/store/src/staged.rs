//! Spawns that wait outside any transaction, so that many can be made bit by bit and committed at once.

use crate::Transaction;
use crate::nursery::Nursery;

/// Entities that no transaction has committed yet. It belongs to no thread, and keeps no snapshot open.
#[derive(Default)]
pub struct Staged(Nursery);

impl Transaction {
    /// Rolls back, but keeps the entities as they were spawned. Their ids must come from the host's
    /// stream, which alone is not rolled back.
    pub fn into_staged(mut self) -> Staged {
        Staged(std::mem::take(&mut self.parts().1.nursery))
    }

    /// Takes over what a transaction of the same store staged. It must be the first thing that this one does.
    pub fn resume(&mut self, staged: Staged) {
        self.parts().1.nursery = staged.0;
    }
}
