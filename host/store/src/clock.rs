//! The newest revision, and the snapshots that are open.

use crate::entity::Revision;

#[derive(Default)]
pub(crate) struct Clock {
    pub now: Revision,
    /// In rising order, once for each snapshot.
    pub open: Vec<Revision>,
}

impl Clock {
    #[inline]
    pub fn open(&mut self) -> Revision {
        self.open.push(self.now);
        self.now
    }

    /// Opens a second snapshot beside one that is open.
    pub fn reopen(&mut self, at: Revision) {
        self.open.insert(self.open.partition_point(|open| *open <= at), at);
    }

    /// Returns whether old versions may have been kept for this snapshot alone.
    #[inline]
    pub fn close(&mut self, at: Revision) -> bool {
        let index = self.open.partition_point(|open| *open <= at) - 1;
        self.open.remove(index);
        at < self.now && self.open[..index].last() != Some(&at)
    }
}
