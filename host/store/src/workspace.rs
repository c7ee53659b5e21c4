//! All that a transaction holds until it commits.

use std::cell::Cell;

use crate::counters::Counters;
use crate::entity::{ComponentId, Revision, Slot};
use crate::growth::Bills;
use crate::nursery::Nursery;
use crate::own_entries::{IndexId, OwnIndexes};
use crate::ownership::Claim;
use crate::pool::Pool;
use crate::reads::Reads;
use crate::sight::Sight;
use crate::state::State;
use crate::timeline::Timeline;
use crate::writes::Writes;
use crate::{Error, Snapshot, Watcher};

#[derive(Default)]
pub(crate) struct Workspace {
    pub reads: Reads,
    pub writes: Writes,
    pub nursery: Nursery,
    pub counters: Counters,
    pub indexes: OwnIndexes,
    pub bills: Bills,
    /// The most bytes that it may hold.
    pub limit: usize,
    /// What removed components owned, and the slots of their entities.
    pub let_go: Vec<(Slot, Claim)>,
    pub advanced: Vec<Watcher>,
    pub timeline: Timeline,
    /// The failure of an operation that could not report it. The commit does.
    pub doom: Option<Error>,
    /// Work that leaves nothing behind in the buffers. No rollback gives it back.
    steps: usize,
    /// Room for the commit's copy of the open snapshots.
    pub open: Vec<Revision>,
}

thread_local! {
    /// The buffers of this thread's last transaction, so that a small one allocates nothing.
    static SPARE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// A step is about the work of one index entry, one page, or copying this many bytes.
pub(crate) const BYTES_PER_STEP: usize = 64;
/// A transaction may take one step for so many bytes of its limit.
const LIMIT_PER_STEP: usize = 4;

#[cold]
fn too_much_work(limit: usize) -> Error {
    Error::Limit(format!("the transaction has done more than the limit of {limit} steps; split the work"))
}

#[cold]
pub(crate) fn past_limit(limit: usize) -> Error {
    Error::Limit(format!(
        "the transaction would buffer more than the limit of {limit} bytes (`transaction`); split the work"
    ))
}

impl Workspace {
    #[inline]
    pub fn take(limit: usize) -> Box<Self> {
        let mut workspace: Box<Self> = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        workspace.limit = limit;
        workspace
    }

    pub fn put_back(mut self: Box<Self>, pool: &Pool) {
        self.reads.clear();
        self.timeline.clear();
        self.indexes.clear();
        self.advanced.clear();
        self.bills.clear();
        self.let_go = Vec::new();
        self.doom = None;
        self.steps = 0;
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

    #[inline]
    pub fn size(&self) -> usize {
        let logs = self.reads.size() + self.writes.size() + self.nursery.size() + self.counters.size();
        let lists = size_of_val(self.let_go.as_slice()) + size_of_val(self.advanced.as_slice());
        logs + lists + self.indexes.size + self.timeline.size() + self.bills.size()
    }

    #[inline]
    pub fn steps(&self) -> usize {
        self.steps.saturating_add(self.indexes.steps.get())
    }

    #[inline]
    pub fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps).saturating_add(self.indexes.steps.take())
    }

    /// Counts work whose amount the caller's input does not bound. The next operation pays.
    #[inline]
    pub fn spend(&mut self, steps: usize) {
        self.steps = self.steps.saturating_add(steps);
    }

    /// Fails if buffering `more` bytes would pass the limit, or too much work has been done.
    #[inline]
    pub fn make_room(&self, more: usize) -> Result<(), Error> {
        let limit = self.limit;
        if self.steps() > limit / LIMIT_PER_STEP {
            return Err(too_much_work(limit / LIMIT_PER_STEP));
        }
        if self.size().saturating_add(more) > limit { Err(past_limit(limit)) } else { Ok(()) }
    }

    #[inline]
    pub fn has_changes(&self) -> bool {
        !(self.writes.is_empty() && self.nursery.pages.is_empty() && self.counters.is_untouched())
    }

    /// The components that it has written or spawned, with repeats.
    pub fn written_components(&self) -> impl Iterator<Item = ComponentId> {
        let spawned = self.nursery.pages.iter().flat_map(|page| page.group.shape.iter().copied());
        let in_bulk = self.writes.blocks_since(Default::default()).iter().map(|write| write.key.1);
        self.writes.rows.iter().map(|write| write.component).chain(in_bulk).chain(spawned)
    }

    #[inline]
    pub fn sight<'a>(&'a self, state: &'a State, at: Revision) -> Sight<'a> {
        Sight { state, at, own: Some((&self.writes, &self.nursery)) }
    }

    /// Must come before a look-up in any of these indexes.
    pub fn index_own_writes(
        &mut self,
        state: &State,
        snapshot: &Snapshot,
        indexes: &[IndexId],
    ) -> Result<(), Error> {
        // A mark also stops entries from being overwritten in place, which would go unnoticed.
        let (mark, limit) = (self.writes.mark(), self.limit);
        // Each index reads the whole log, and strangers choose how many can own entities.
        let are_many = indexes.len() > 2;
        if are_many {
            self.writes.sort_by_cell();
        }
        for index in indexes {
            if are_many
                && !self.writes.components.contains(&index.0)
                && !self.nursery.components.contains(&index.0)
            {
                continue;
            }
            let room = limit.saturating_sub(self.size());
            let sight = Sight { state, at: snapshot.at, own: Some((&self.writes, &self.nursery)) };
            self.indexes.catch_up(sight, *index, mark, room).ok_or_else(|| past_limit(limit))?;
        }
        Ok(())
    }
}
