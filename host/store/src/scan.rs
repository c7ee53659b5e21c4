//! Chooses the rows of a query's next batch.

use std::sync::Arc;

use wardian_abi::{RowState, TermOp};

use crate::block::Block;
use crate::entity::{ComponentId, PAGE_SLOTS, PageId, Slot};
use crate::mask::Mask;
use crate::nursery::Nursery;
use crate::page_set::pages_of;
use crate::reads::Reads;
use crate::selection::Selection;
use crate::sight::Sight;
use crate::warming::PAGES_AHEAD;
use crate::workspace::{BYTES_PER_STEP, Workspace};
use crate::writes::Writes;
use crate::{Query, Snapshot};

/// Enough rows that crossing into a module is a small part of their cost.
const BATCH_ROWS: usize = 4096;
/// Wide rows end a batch sooner, so that it fits the cache and the module's memory.
const BATCH_BYTES: usize = 512 << 10;
/// What each different query is charged for the pages that its commit may have to compare.
const STEPS_TO_VALIDATE: usize = 256;
/// How many pages of other sectors can be passed in one step.
const PAGES_PER_STEP: usize = 16;
/// Set in a position that is a despawn's serial number. Those come last in a walk.
const AMONG_DESPAWNS: u64 = 1 << 63;

pub(crate) struct Scan<'a> {
    sight: Sight<'a>,
    query: &'a Query,
    plan: Plan,
    /// The bytes that the batch may still take.
    room: usize,
    steps: usize,
}

/// A batch's rows, and the blocks that hold them. No lock is needed to copy from it.
#[derive(Default)]
pub(crate) struct Plan {
    pub selection: Selection,
    /// For each piece of the selection, one for each term that has data.
    pub sources: Vec<Source>,
    /// For each term that has data: its byte for each row, if that is what it gives.
    pub states: Vec<Vec<u8>>,
    /// The position after the batch, or 0 at the end.
    pub next: u64,
    /// The pages that were looked at.
    pub visited: usize,
}

#[derive(Default)]
pub(crate) struct Source {
    pub block: Option<Arc<Block>>,
    /// The rows that take their value from the block, and not from the defaults.
    pub visible: Mask,
}

impl Scan<'_> {
    pub fn plan(snapshot: &Snapshot, workspace: &mut Workspace, query: &Query, position: u64) -> Plan {
        let (pages, terms) = (BATCH_ROWS / PAGE_SLOTS, query.data_terms().count());
        let (selection, sources) = (Selection::with_room_for(pages), Vec::with_capacity(pages * terms));
        let plan = Plan { selection, sources, states: vec![Vec::new(); terms], ..Plan::default() };
        Self::fill(plan, snapshot, workspace, query, position)
    }

    /// A plan that only chooses rows.
    pub fn survey(snapshot: &Snapshot, workspace: &mut Workspace, query: &Query, position: u64) -> Plan {
        Self::fill(Plan::default(), snapshot, workspace, query, position)
    }

    fn fill(
        plan: Plan,
        snapshot: &Snapshot,
        workspace: &mut Workspace,
        query: &Query,
        position: u64,
    ) -> Plan {
        workspace.writes.sort_by_cell();
        let known = workspace.reads.query_count();
        workspace.reads.query(query);
        workspace.spend((workspace.reads.query_count() - known) * STEPS_TO_VALIDATE);
        let state = snapshot.shared.state.read();
        let Workspace { writes, nursery, reads, .. } = workspace;
        let sight = Sight { state: &state, at: snapshot.at, own: Some((writes, nursery)) };
        let mut scan = Scan { sight, query, plan, room: BATCH_BYTES, steps: 0 };
        scan.plan.next = match position & AMONG_DESPAWNS {
            0 => scan.take_pages((writes, nursery), reads, position).or_else(|| scan.take_despawns(reads, 0)),
            _ => scan.take_despawns(reads, position - AMONG_DESPAWNS),
        }
        .unwrap_or(0);
        let Scan { plan, steps, .. } = scan;
        workspace.spend(steps);
        plan
    }

    /// Returns where to go on, if the batch fills up.
    fn take_pages(
        &mut self,
        (writes, nursery): (&Writes, &Nursery),
        reads: &mut Reads,
        position: u64,
    ) -> Option<u64> {
        // A walk leaves out what is spawned during it, or spawning for each row might never end.
        // So a position is a slot, below the number of spawns when the walk began.
        let spawns = if position == 0 { nursery.mark() as u64 } else { position >> 32 };
        let (start, position_of) = (Slot(position as u32), |slot: Slot| spawns << 32 | u64::from(slot.0));
        let (Sight { state, at, .. }, query) = (self.sight, self.query);
        let may_match = |word| {
            writes.pages.word(word)
                | query.needs().fold(u64::MAX, |all, id| all & state.table(id).pages.word(word))
        };
        let first = start.page().index().max(query.pages.start).max(1);
        // A page's own record of its sector is the snapshot's too, unless one has been relabelled since.
        let (sectors, is_current) =
            (query.sectors.as_deref(), state.table(ComponentId::SECTOR).revision <= at);
        let is_wanted = |page: &PageId| {
            sectors.is_none_or(|sectors| {
                let sector = match is_current {
                    true => state.pages.all[page.index()].group.sector,
                    false => Sight::committed(state, at).sector_of_page(*page),
                };
                writes.pages.contains(*page) || sectors.binary_search(&sector).is_ok()
            })
        };
        let end = state.pages.all.len().min(query.pages.end);
        self.steps += sectors.map_or(0, |_| end.saturating_sub(first) / PAGES_PER_STEP);
        let real = || pages_of(first, end, may_match).filter(is_wanted);
        let unborn = (start.page().unborn().unwrap_or(0)..nursery.pages.len()).map(Nursery::page_id);

        let mut ahead = real().fuse();
        for (number, page) in real().chain(unborn).enumerate() {
            if number % PAGES_AHEAD == 0 {
                let pages: [_; PAGES_AHEAD] = std::array::from_fn(|_| ahead.next());
                for id in query.components().chain([ComponentId::IDS]) {
                    state.warm(pages.iter().flatten().map(|page| (*page, id)));
                }
            }
            let is_own = page.unborn().is_some() || writes.pages.contains(page);
            if is_own {
                self.note_own_writes(writes, reads, page);
            }
            let mut rows = query.matching(self.sight, page);
            // A cell that only another snapshot keeps must not count, since budgets depend on this.
            let has_all = || query.needs().all(|id| !state.present_at((page, id), at).is_empty());
            self.plan.visited += usize::from(is_own || !rows.is_empty() || has_all());
            if page == start.page() && start.row() > 0 {
                rows = rows & Mask::of_range(start.row()..PAGE_SLOTS);
            }
            if let Some(index) = page.unborn() {
                rows = rows & Mask::of_range(0..nursery.rows_before(index, spawns as usize));
            }
            if rows.is_empty() {
                continue;
            }
            if self.plan.selection.rows + rows.count() > BATCH_ROWS || self.room == 0 {
                // The next batch counts it.
                self.plan.visited -= 1;
                return Some(position_of(page.slot(0)));
            }
            if let Some(cut) = self.take_rows(page, rows) {
                return Some(position_of(page.slot(cut)));
            }
        }
        None
    }

    /// Returns the first row that there was no room for.
    fn take_rows(&mut self, page: PageId, rows: Mask) -> Option<usize> {
        if self.plan.states.is_empty() {
            self.plan.selection.push(page, rows);
            return None;
        }
        let sight = self.sight;
        self.plan.sources.extend(self.query.data_terms().map(|term| match term.op {
            op if !op.has_values() => Source::default(),
            op => Source {
                block: sight.block((page, term.binding.id)),
                visible: if op.is_optional() || op == TermOp::Entity {
                    term.visible(sight, page)
                } else {
                    rows
                },
            },
        }));
        let cut = self.first_row_past_room(rows);
        let rows = cut.map_or(rows, |cut| rows & Mask::of_range(0..cut));
        for (term, states) in self.query.data_terms().zip(&mut self.plan.states) {
            if !term.op.has_values() {
                term.write_states(sight, page, rows, states);
            }
        }
        self.plan.selection.push(page, rows);
        cut
    }

    /// Despawned entities have no page, so their ids go in blocks made for the purpose.
    fn take_despawns(&mut self, reads: &mut Reads, from: u64) -> Option<u64> {
        let (Sight { state, at, .. }, query) = (self.sight, self.query);
        // Of a query that is cut into parts, the last has them.
        (query.pages.end == PageId::FIRST_UNBORN.index()).then_some(())?;
        let all = reads.despawns(query, state, at);
        let mut despawns =
            all[all.partition_point(|(serial, _)| *serial < from)..].iter().copied().peekable();
        let size =
            1 + query.data_terms().map(|term| term.binding.schema().default_row().len()).sum::<usize>();
        loop {
            let (serial, _) = despawns.peek()?;
            let most = PAGE_SLOTS.min(BATCH_ROWS - self.plan.selection.rows).min(self.room.div_ceil(size));
            if most == 0 {
                return Some(AMONG_DESPAWNS | serial);
            }
            let mut ids = Block::default();
            for (row, (_, entity)) in despawns.by_ref().take(most).enumerate() {
                ids.write(state.layout(ComponentId::IDS), row, Some(&entity.0.to_le_bytes()));
            }
            let (rows, ids) = (ids.present, Arc::new(ids));
            self.room = self.room.saturating_sub(rows.count() * size);
            for (term, states) in query.data_terms().zip(&mut self.plan.states) {
                self.plan.sources.push(match term.binding.id {
                    ComponentId::IDS => Source { block: Some(ids.clone()), visible: rows },
                    _ => Source::default(),
                });
                if !term.op.has_values() {
                    let state = if term.op == TermOp::State { RowState::Removed as u8 } else { 1 };
                    states.resize(states.len() + rows.count(), state);
                }
            }
            self.plan.selection.push(Slot::WORLD.page(), rows);
        }
    }

    /// Spends room on rows of the last sources, and returns the first that finds none left.
    fn first_row_past_room(&mut self, rows: Mask) -> Option<usize> {
        let sources = &self.plan.sources[self.plan.sources.len() - self.plan.states.len()..];
        let with_values = || self.query.data_terms().zip(sources).filter(|(term, _)| term.op.has_values());
        let fixed =
            rows.count() * with_values().map(|(term, _)| term.binding.layout().fixed_size).sum::<usize>();
        if with_values().all(|(term, _)| term.binding.layout().chunks == 0) && fixed <= self.room {
            self.room -= fixed;
            return None;
        }
        rows.rows().find(|row| {
            let size = with_values().map(|(term, source)| match &source.block {
                Some(block) if source.visible.has(*row) => block.row_size(term.binding.layout(), *row),
                _ => term.binding.schema().default_row().len(),
            });
            let left = self.room.saturating_sub(size.sum());
            std::mem::replace(&mut self.room, left) == 0
        })
    }

    fn note_own_writes(&mut self, writes: &Writes, reads: &mut Reads, page: PageId) {
        let mut own = Mask::EMPTY;
        for id in self.query.components() {
            let count @ 1.. = writes.count_in((page, id)) else { continue };
            // They are replayed on a copy of the block.
            self.steps += count + self.sight.state.layout(id).fixed_size * PAGE_SLOTS / BYTES_PER_STEP;
            own = own | if id == ComponentId::SECTOR { Mask::FULL } else { writes.pointed((page, id)) };
        }
        if !own.is_empty() && page.unborn().is_none() {
            reads.own_rows(self.query, page, own);
        }
    }
}
