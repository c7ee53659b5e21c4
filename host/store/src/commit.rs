//! Validates a transaction and applies it. Once it is valid, nothing can fail.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::block::Block;
use crate::cell::{Extent, Stamp};
use crate::entity::{ComponentId, Entity, PAGE_SLOTS, PageId, Revision};
use crate::mask::Mask;
use crate::nursery::Nursery;
use crate::page::Shape;
use crate::state::State;
use crate::workspace::Workspace;
use crate::writes::Writes;
use crate::{Error, Snapshot};

pub(crate) fn commit(
    snapshot: &mut Snapshot,
    workspace: &mut Workspace,
    publish: impl FnOnce(),
) -> Result<(), Error> {
    let shared = &*snapshot.shared;
    let mut state = shared.state.write();
    while shared.priority.blocks_this_thread() {
        drop(state);
        shared.priority.wait_for_release();
        state = shared.state.write();
    }
    if let Some(component) = first_conflict(&state, workspace, snapshot.at) {
        let table = &mut state.tables[component.index()];
        table.conflicts += 1;
        return Err(Error::Conflict(table.schema.name.clone()));
    }

    if state.revision != snapshot.at
        && let Some(entity) = workspace.nursery.first_clash(&state.directory)
    {
        return Err(Error::id_in_use(entity));
    }

    // A snapshot that opens from here on includes this commit, and waits for the lock to read it.
    let mut clock = shared.clock.lock();
    clock.close(snapshot.at);
    snapshot.closed = true;
    clock.now += 1;
    state.revision = clock.now;
    workspace.open.clone_from(&clock.open);
    drop(clock);

    let Workspace { writes, nursery, counters, open, .. } = workspace;
    state.collect(open);
    state
        .counters
        .extend(counters.drawn.iter().filter(|(_, c)| c.value != c.read).map(|(key, c)| (*key, c.value)));
    let stamp = Stamp { revision: state.revision, newest_open: open.last().copied() };
    Commit { state: &mut state, stamp, open }.apply(writes, nursery, snapshot.at);
    publish();
    Ok(())
}

#[inline]
fn first_conflict(state: &State, workspace: &Workspace, at: Revision) -> Option<ComponentId> {
    if state.revision == at {
        return None;
    }
    let moved = |(key, counter): (&u64, &crate::counters::Counter)| {
        state.counters.get(key).unwrap_or(&0) != &counter.read
    };
    if workspace.counters.drawn.iter().any(moved) {
        return Some(ComponentId::IDS);
    }
    workspace.reads.first_conflict(state, at)
}

struct Commit<'a> {
    state: &'a mut State,
    stamp: Stamp,
    open: &'a [Revision],
}

impl Commit<'_> {
    fn apply(&mut self, writes: &mut Writes, nursery: &mut Nursery, at: Revision) {
        let newborn = finish_unborn(self.state, writes, nursery);
        for write in writes.final_blocks().filter(|write| write.key.0.unborn().is_none()) {
            if self.state.changed_since(write.key, at) {
                self.merge(write.key.0, write.key.1, &write.block, write.written);
            } else {
                // The log gets the old block, and recycles it.
                std::mem::swap(self.state.edit(write.key, self.stamp, Extent::Block).0, &mut write.block);
            }
        }
        let on_real_pages = || writes.final_rows().filter(|write| write.slot.page().unborn().is_none());
        for write in on_real_pages().filter(|write| write.component != ComponentId::IDS) {
            self.state.write(write.slot, write.component, self.stamp, writes.value(write));
        }
        for write in on_real_pages().filter(|write| write.component == ComponentId::IDS) {
            self.state.despawn(write.entity, self.stamp, self.open);
        }
        for (shape, blocks) in newborn {
            self.place(&shape, blocks);
        }
        for write in writes.rows.iter().filter(|write| writes.value(write).is_none()) {
            self.despawn_if_naked(write.entity);
        }
    }

    /// Another commit wrote to other rows of this cell, so the block cannot just be swapped in.
    fn merge(&mut self, page: PageId, component: ComponentId, source: &Block, rows: Mask) {
        let (block, layout) = self.state.edit((page, component), self.stamp, Extent::Rows(rows));
        let block = Arc::make_mut(block);
        (rows & source.present)
            .runs()
            .for_each(|run| block.copy_rows(layout, source, run.clone(), run.start));
        (rows - source.present).rows().for_each(|row| block.write(layout, row, None));
    }

    /// Moves the living rows of an unborn page to free slots.
    fn place(&mut self, shape: &Shape, blocks: Blocks) {
        let ids = &blocks[&ComponentId::IDS];
        let mut living = ids.present;
        if shape.len() == 1 {
            // These were made with no component, and live only if they have been given one.
            let substantial = blocks.iter().filter(|(id, _)| self.state.tables[id.index()].substantial);
            living = living & substantial.fold(Mask::EMPTY, |any, (_, block)| any | block.present);
        }
        self.state.entities += living.count();
        for mut from in living.runs() {
            while !from.is_empty() {
                let (page, to) = self.state.pages.take(shape, from.len());
                let moved = from.start..from.start + to.len();
                let entities = ids.column(0, 8).as_chunks().0[moved.clone()].iter();
                self.state
                    .directory
                    .insert(entities.map(|id| Entity(u64::from_le_bytes(*id))), page.slot(to.start));
                for (component, source) in &blocks {
                    self.copy(source, moved.clone(), page, *component, to.start);
                }
                from.start = moved.end;
            }
        }
    }

    fn copy(
        &mut self,
        source: &Arc<Block>,
        from: Range<usize>,
        page: PageId,
        component: ComponentId,
        to: usize,
    ) {
        let present = source.present & Mask::of_range(from.clone());
        if present.is_empty() {
            return;
        }
        let extent = Extent::Rows(Mask::of_range(to..to + from.len()));
        let (block, layout) = self.state.edit((page, component), self.stamp, extent);
        if from.len() == PAGE_SLOTS {
            *block = source.clone();
        } else {
            let block = Arc::make_mut(block);
            present
                .runs()
                .for_each(|run| block.copy_rows(layout, source, run.clone(), run.start - from.start + to));
        }
    }

    fn despawn_if_naked(&mut self, entity: Entity) {
        let state = &*self.state;
        let is_naked = |slot| !state.components_in(slot).any(|id| state.tables[id.index()].substantial);
        if state.directory.get(entity).is_some_and(is_naked) {
            self.state.despawn(entity, self.stamp, self.open);
        }
    }
}

type Blocks = BTreeMap<ComponentId, Arc<Block>>;

/// The unborn pages with the transaction's later writes applied.
fn finish_unborn(state: &State, writes: &mut Writes, nursery: &mut Nursery) -> Vec<(Shape, Blocks)> {
    if nursery.pages.is_empty() {
        return Vec::new();
    }
    let unborn = std::mem::take(nursery).pages.into_iter();
    let mut pages: Vec<(Shape, Blocks)> = unborn
        .map(|page| (page.shape.clone(), page.shape.iter().copied().zip(page.blocks).collect()))
        .collect();
    for write in writes.final_blocks() {
        if let Some(index) = write.key.0.unborn() {
            pages[index].1.insert(write.key.1, write.block.clone());
        }
    }
    for write in writes.final_rows() {
        if let Some(index) = write.slot.page().unborn() {
            let block = Arc::make_mut(pages[index].1.entry(write.component).or_default());
            block.write(state.layout(write.component), write.slot.row(), writes.value(write));
        }
    }
    pages
}
