//! All that a transaction holds until it commits, and the store as it sees it through that.

use std::cell::Cell;
use std::sync::Arc;

use crate::Error;
use crate::block::Block;
use crate::counters::Counters;
use crate::entity::{CellKey, Revision};
use crate::mask::Mask;
use crate::nursery::Nursery;
use crate::pool::Pool;
use crate::reads::Reads;
use crate::state::State;
use crate::timeline::Timeline;
use crate::writes::Writes;

#[derive(Default)]
pub(crate) struct Workspace {
    pub reads: Reads,
    pub writes: Writes,
    pub nursery: Nursery,
    pub counters: Counters,
    pub timeline: Timeline,
    /// The failure of an operation that could not report it. The commit does.
    pub doom: Option<Error>,
    /// Room for one row.
    pub row: Vec<u8>,
    /// Room for the commit's copy of the open snapshots.
    pub open: Vec<Revision>,
}

thread_local! {
    /// The buffers of this thread's last transaction, so that a small one allocates nothing.
    static SPARE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Workspace {
    #[inline]
    pub fn take() -> Box<Self> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    pub fn put_back(mut self: Box<Self>, pool: &Pool) {
        self.reads.clear();
        self.timeline.clear();
        self.doom = None;
        self.writes.clear(|block| pool.recycle(block));
        if !self.nursery.pages.is_empty() {
            self.nursery = Nursery::default();
        }
        if !self.counters.drawn.is_empty() {
            self.counters = Counters::default();
        }
        // A thread that is ending has no use for it.
        let _ = SPARE.try_with(|spare| spare.set(Some(self)));
    }

    pub fn size(&self) -> usize {
        self.reads.size()
            + self.writes.size()
            + self.nursery.size()
            + self.counters.size()
            + self.timeline.size()
    }

    /// Fails if buffering `more` bytes would pass the limit.
    #[inline]
    pub fn make_room(&self, more: usize, limit: usize) -> Result<(), Error> {
        if self.size().saturating_add(more) > limit {
            return Err(Error::Limit(format!(
                "the transaction would buffer more than the limit of {limit} bytes; split the work"
            )));
        }
        Ok(())
    }

    pub fn is_read_only(&self) -> bool {
        self.writes.is_empty() && self.nursery.pages.is_empty() && self.counters.is_untouched()
    }

    pub fn present(&self, state: &State, at: Revision, key: CellKey) -> Mask {
        self.writes.present(key, || match key.0.unborn() {
            Some(_) => self.nursery.block(key).map_or(Mask::EMPTY, |block| block.present),
            None => state.present_at(key, at),
        })
    }

    pub fn block(&self, state: &State, at: Revision, key: CellKey) -> Option<Arc<Block>> {
        self.writes.overlay(key, state.layout(key.1), || match key.0.unborn() {
            Some(_) => self.nursery.block(key).cloned(),
            None => state.block_at(key, at),
        })
    }
}
