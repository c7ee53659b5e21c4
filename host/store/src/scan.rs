//! Chooses the rows of a query's next batch.

use std::sync::Arc;

use crate::block::Block;
use crate::entity::{CellKey, PAGE_SLOTS, PageId, Slot};
use crate::mask::Mask;
use crate::nursery::Nursery;
use crate::selection::Selection;
use crate::state::State;
use crate::workspace::Workspace;
use crate::{Query, Snapshot};

/// Enough rows that crossing into a module is a small part of their cost.
const BATCH_ROWS: usize = 4096;
/// Wide rows end a batch sooner, so that it fits the cache and the module's memory.
const BATCH_BYTES: usize = 512 << 10;

pub(crate) struct Scan<'a> {
    pub snapshot: &'a Snapshot,
    pub query: &'a Query,
    pub workspace: Option<&'a mut Workspace>,
}

/// A batch's rows, and the blocks that hold them. No lock is needed to copy from it.
#[derive(Default)]
pub(crate) struct Plan {
    pub selection: Selection,
    /// For each piece of the selection, one for each term that has data.
    pub blocks: Vec<Option<Arc<Block>>>,
    /// The position after the batch, or 0 at the end.
    pub next: u64,
    /// The pages that were looked at.
    pub visited: usize,
}

impl Scan<'_> {
    pub fn plan(mut self, position: u64) -> Plan {
        let mut plan = Plan::default();
        if let Some(workspace) = &mut self.workspace {
            workspace.writes.sort_by_cell();
            workspace.reads.query(self.query);
        }
        // A walk leaves out what is spawned during it, or spawning for each row might never end.
        // So a position is a slot, below the number of spawns when the walk began.
        let spawns = match &self.workspace {
            Some(workspace) if position == 0 => workspace.nursery.mark() as u64,
            _ => position >> 32,
        };
        let (start, position_of) = (Slot(position as u32), |slot: Slot| spawns << 32 | u64::from(slot.0));
        let state = self.snapshot.shared.state.read();
        let real = (start.page().0..state.pages.all.len() as u32).map(PageId);
        let unborn = self.workspace.as_ref().map_or(0, |workspace| workspace.nursery.pages.len());
        let unborn = (start.page().unborn().unwrap_or(0)..unborn).map(Nursery::page_id);

        let mut room = BATCH_BYTES;
        for page in real.chain(unborn) {
            plan.visited += 1;
            self.note_own_writes(page);
            let mut rows = self.query.matching(|component| self.present(&state, (page, component)));
            if page == start.page() && start.row() > 0 {
                rows = rows & Mask::of_range(start.row()..PAGE_SLOTS);
            }
            if let Some((index, workspace)) = page.unborn().zip(self.workspace.as_ref()) {
                rows = rows & Mask::of_range(0..workspace.nursery.rows_before(index, spawns as usize));
            }
            let count = rows.count();
            if count == 0 {
                continue;
            }
            if plan.selection.rows + count > BATCH_ROWS || room == 0 {
                plan.next = position_of(page.slot(0));
                break;
            }
            let first_block = plan.blocks.len();
            plan.blocks
                .extend(self.query.data_terms().map(|term| self.block(&state, (page, term.binding.id))));
            if let Some(cut) = self.first_row_past(&mut room, rows, count, &plan.blocks[first_block..]) {
                plan.selection.push(page, rows & Mask::of_range(0..cut));
                plan.next = position_of(page.slot(cut));
                break;
            }
            plan.selection.push(page, rows);
        }
        plan
    }

    /// Spends `room` on rows, and returns the first that finds none left.
    fn first_row_past(
        &self,
        room: &mut usize,
        rows: Mask,
        count: usize,
        blocks: &[Option<Arc<Block>>],
    ) -> Option<usize> {
        let terms = || self.query.data_terms().map(|term| &term.binding);
        let fixed: usize = terms().map(|binding| binding.layout().fixed_size).sum();
        if terms().all(|binding| binding.layout().chunks == 0) && count * fixed <= *room {
            *room -= count * fixed;
            return None;
        }
        rows.rows().find(|row| {
            let size = terms().zip(blocks).map(|(binding, block)| match block {
                Some(block) if block.present.has(*row) => block.row_size(binding.layout(), *row),
                _ => binding.schema().default_row().len(),
            });
            std::mem::replace(room, room.saturating_sub(size.sum())) == 0
        })
    }

    fn note_own_writes(&mut self, page: PageId) {
        let Some(workspace) = self.workspace.as_mut().filter(|workspace| !workspace.writes.rows.is_empty())
        else {
            return;
        };
        let own =
            self.query.components().fold(Mask::EMPTY, |own, id| own | workspace.writes.pointed((page, id)));
        if !own.is_empty() && page.unborn().is_none() {
            workspace.reads.own_rows(self.query, page, own);
        }
    }

    fn present(&self, state: &State, key: CellKey) -> Mask {
        match &self.workspace {
            Some(workspace) => workspace.present(state, self.snapshot.at, key),
            None => state.present_at(key, self.snapshot.at),
        }
    }

    fn block(&self, state: &State, key: CellKey) -> Option<Arc<Block>> {
        match &self.workspace {
            Some(workspace) => workspace.block(state, self.snapshot.at, key),
            None => state.block_at(key, self.snapshot.at),
        }
    }
}
