//! A transaction's writes: two logs that only grow, so that a savepoint is a pair of lengths.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::block::Block;
use crate::entity::{CellKey, ComponentId, Entity, Slot};
use crate::mask::Mask;
use crate::page_set::PageSet;
use crate::schema::Layout;
use crate::stored::Stored;

/// So many point writes are quicker to search than to hash.
const FEW_ROWS: usize = 8;

/// A point write. It costs its own bytes, whatever the size of the page.
pub(crate) struct RowWrite {
    pub entity: Entity,
    pub slot: Slot,
    pub component: ComponentId,
    /// In `Writes::bytes`; none for a removal.
    value: Option<Range<usize>>,
    replaces: Option<usize>,
}

impl RowWrite {
    #[inline]
    pub fn cell(&self) -> CellKey {
        (self.slot.page(), self.component)
    }
}

/// A bulk write: a whole new block, which the commit swaps in.
pub(crate) struct BlockWrite {
    pub key: CellKey,
    pub block: Arc<Block>,
    /// The rows that the transaction wrote. The others are as the snapshot has them.
    pub written: Mask,
    /// The point writes before this position are part of the block.
    includes: usize,
    size: usize,
    replaces: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct WritesMark {
    rows: usize,
    blocks: usize,
    bytes: usize,
    block_bytes: usize,
    has_despawns: bool,
}

impl WritesMark {
    pub fn is_within(self, other: Self) -> bool {
        self.rows <= other.rows && self.blocks <= other.blocks
    }
}

#[derive(Default)]
pub(crate) struct Writes {
    pub rows: Vec<RowWrite>,
    bytes: Vec<u8>,
    blocks: Vec<BlockWrite>,
    block_bytes: usize,
    /// Empty while the point writes are few, or in the order of their slots, as those of a walk are.
    latest_row: FxHashMap<(Slot, ComponentId), usize>,
    /// Whether some point write may have replaced another.
    has_repeats: bool,
    /// Whether some point write may be a removal or a despawn.
    pub has_removals: bool,
    latest_block: FxHashMap<CellKey, usize>,
    /// The first `rows_sorted` point writes by cell. Only queries need it, so only they fill it.
    rows_by_cell: FxHashMap<CellKey, Vec<usize>>,
    rows_sorted: usize,
    /// The committed pages of those writes, and perhaps of some that were rolled back.
    pub pages: PageSet,
    /// Likewise their components, with those of the bulk writes.
    pub components: FxHashSet<ComponentId>,
    pub has_despawns: bool,
    /// No savepoint can return to the entries from here on, so they may be overwritten.
    newest_mark: WritesMark,
}

impl Writes {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.blocks.is_empty()
    }

    #[inline]
    pub fn has_blocks(&self) -> bool {
        !self.blocks.is_empty()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len() + self.block_bytes + self.rows.len() * 2 * size_of::<RowWrite>()
    }

    #[inline]
    pub fn value(&self, write: &RowWrite) -> Option<&[u8]> {
        write.value.clone().map(|range| &self.bytes[range])
    }

    #[inline]
    fn block(&self, key: CellKey) -> Option<&BlockWrite> {
        if self.blocks.is_empty() {
            None
        } else {
            self.latest_block.get(&key).map(|index| &self.blocks[*index])
        }
    }

    #[inline(always)]
    fn latest(&self, slot: Slot, component: ComponentId) -> Option<usize> {
        let is_past_all = match self.rows.last() {
            Some(last) => {
                self.rows.len() > FEW_ROWS && self.latest_row.is_empty() && rank(last.slot) < rank(slot)
            }
            None => true,
        };
        if is_past_all { None } else { self.search(slot, component) }
    }

    fn search(&self, slot: Slot, component: ComponentId) -> Option<usize> {
        if !self.latest_row.is_empty() {
            return self.latest_row.get(&(slot, component)).copied();
        }
        let end = match self.rows.last() {
            Some(last) if self.rows.len() > FEW_ROWS && last.slot != slot => {
                self.rows.partition_point(|write| rank(write.slot) <= rank(slot))
            }
            _ => self.rows.len(),
        };
        let start = end.saturating_sub(FEW_ROWS);
        let is_it = |write: &RowWrite| write.slot == slot && write.component == component;
        self.rows[start..end].iter().rposition(is_it).map(|index| start + index)
    }

    /// Whether a log of more than a few point writes can still be searched after its newest.
    #[inline]
    fn stays_in_order(&self) -> bool {
        let len = self.rows.len();
        let [earlier, .., before, newest] = &self.rows[len - 1 - FEW_ROWS..] else { return false };
        rank(before.slot) <= rank(newest.slot)
            && earlier.slot != newest.slot
            && (len > FEW_ROWS + 1 || self.rows.is_sorted_by_key(|write| rank(write.slot)))
    }

    /// The point write that decides a row, unless a bulk write came after it.
    #[inline(always)]
    fn deciding_row(&self, slot: Slot, component: ComponentId) -> Option<usize> {
        let index = self.latest(slot, component)?;
        self.block((slot.page(), component)).is_none_or(|bulk| bulk.includes <= index).then_some(index)
    }

    #[inline(never)]
    fn decides(&self, index: usize, write: &RowWrite) -> bool {
        self.deciding_row(write.slot, write.component) == Some(index)
    }

    /// Whether there is nothing but a few point writes, of which none replaced another.
    #[inline]
    pub fn are_few_and_final(&self) -> bool {
        self.rows.len() <= FEW_ROWS && self.blocks.is_empty() && !self.has_repeats
    }

    /// The point writes that no later write replaced, in runs that each go to one cell.
    #[inline]
    pub fn final_runs(&self) -> impl Iterator<Item = (CellKey, impl Iterator<Item = &RowWrite> + Clone)> {
        let (all_final, mut end) = (self.blocks.is_empty() && !self.has_repeats, 0);
        self.rows.chunk_by(|a, b| a.cell() == b.cell()).map(move |run| {
            end += run.len();
            let is_final =
                move |(index, write): &(usize, &RowWrite)| all_final || self.decides(*index, write);
            (run[0].cell(), (end - run.len()..end).zip(run).filter(is_final).map(|(_, write)| write))
        })
    }

    /// Puts into each bulk write the point writes that came after it, so that a commit never takes
    /// a passing value for a change.
    pub fn fold_rows_into_blocks<'a>(&mut self, layout: impl Fn(ComponentId) -> &'a Layout) {
        let rows = if self.blocks.is_empty() { &[] } else { self.rows.as_slice() };
        for (index, write) in rows.iter().enumerate() {
            let bulk = self.latest_block.get(&write.cell());
            if let Some(bulk) = bulk.map(|bulk| &mut self.blocks[*bulk]).filter(|bulk| bulk.includes <= index)
            {
                let value = write.value.clone().map(|range| &self.bytes[range]);
                Arc::make_mut(&mut bulk.block).write(layout(write.component), write.slot.row(), value);
                bulk.written.set(write.slot.row(), true);
            }
        }
    }

    /// The bulk writes that no later one replaced, for the commit to take their blocks.
    pub fn final_blocks(&mut self) -> impl Iterator<Item = &mut BlockWrite> {
        let latest = &self.latest_block;
        self.blocks
            .iter_mut()
            .enumerate()
            .filter(|(index, write)| latest[&write.key] == *index)
            .map(|(_, write)| write)
    }

    #[inline]
    pub fn despawns(&self, slot: Slot) -> bool {
        self.has_despawns && self.latest(slot, ComponentId::IDS).is_some()
    }

    /// A row as these writes left it, present or not, if they decide that.
    #[inline(always)]
    pub fn row(&self, slot: Slot, component: ComponentId) -> Option<Option<Stored<'_>>> {
        match self.deciding_row(slot, component) {
            Some(index) => Some(self.value(&self.rows[index]).map(Stored::Row)),
            None => self.block((slot.page(), component)).map(|bulk| bulk.block.row(slot.row())),
        }
    }

    pub fn rows_since(&self, mark: WritesMark) -> &[RowWrite] {
        &self.rows[mark.rows..]
    }

    pub fn blocks_since(&self, mark: WritesMark) -> &[BlockWrite] {
        &self.blocks[mark.blocks..]
    }

    #[inline(always)]
    pub fn write_row(&mut self, entity: Entity, slot: Slot, component: ComponentId, value: Option<&[u8]>) {
        let replaces = self.latest(slot, component);
        if let Some((index, new)) = replaces.filter(|index| *index >= self.newest_mark.rows).zip(value)
            && let Some(old) = self.rows[index].value.clone().filter(|old| old.len() == new.len())
            && self.deciding_row(slot, component).is_some()
        {
            return self.bytes[old].copy_from_slice(new);
        }
        let value = value.map(|value| {
            match value {
                &[a, b, c, d] => self.bytes.extend_from_slice(&[a, b, c, d]),
                _ => self.bytes.extend_from_slice(value),
            }
            self.bytes.len() - value.len()..self.bytes.len()
        });
        self.has_despawns |= component == ComponentId::IDS;
        self.has_removals |= value.is_none();
        self.has_repeats |= replaces.is_some();
        self.rows.push(RowWrite { entity, slot, component, value, replaces });
        if !self.latest_row.is_empty() {
            self.latest_row.insert((slot, component), self.rows.len() - 1);
        } else if self.rows.len() > FEW_ROWS && !self.stays_in_order() {
            self.index_rows();
        }
    }

    #[cold]
    fn index_rows(&mut self) {
        self.latest_row.extend(self.rows.iter().map(|write| (write.slot, write.component)).zip(0..));
    }

    /// `block` must have been made from [`Writes::overlay`], with `rows` then changed.
    pub fn write_block(
        &mut self,
        key: CellKey,
        layout: &Layout,
        block: Arc<Block>,
        rows: Mask,
    ) -> Option<Arc<Block>> {
        let replaces = self.latest_block.get(&key).copied();
        let written = replaces.map_or(rows, |index| rows | self.blocks[index].written) | self.pointed(key);
        let size = block.size() + block.chunk_bytes(layout, written);
        self.block_bytes += size;
        self.components.insert(key.1);
        let mut write = BlockWrite { key, block, written, includes: self.rows.len(), size, replaces };
        if let Some(index) = replaces.filter(|index| *index >= self.newest_mark.blocks) {
            write.replaces = self.blocks[index].replaces;
            let old = std::mem::replace(&mut self.blocks[index], write);
            self.block_bytes -= old.size;
            return Some(old.block);
        }
        self.latest_block.insert(key, self.blocks.len());
        self.blocks.push(write);
        None
    }

    /// Must come before [`Writes::pointed`], [`Writes::present`] and [`Writes::overlay`].
    pub fn sort_by_cell(&mut self) {
        for (index, write) in self.rows.iter().enumerate().skip(self.rows_sorted) {
            self.rows_by_cell.entry(write.cell()).or_default().push(index);
            self.components.insert(write.component);
            if write.slot.page().unborn().is_none() {
                self.pages.insert(write.slot.page());
            }
        }
        self.rows_sorted = self.rows.len();
    }

    fn rows_in(&self, key: CellKey, from: usize) -> impl Iterator<Item = &RowWrite> {
        let indices = self.rows_by_cell.get(&key).map_or(&[][..], Vec::as_slice);
        indices[indices.partition_point(|index| *index < from)..].iter().map(|index| &self.rows[*index])
    }

    /// The number of point writes to a cell.
    #[inline]
    pub fn count_in(&self, key: CellKey) -> usize {
        self.rows_by_cell.get(&key).map_or(0, Vec::len)
    }

    /// The rows of a cell that have had a point write.
    pub fn pointed(&self, key: CellKey) -> Mask {
        let mut rows = Mask::EMPTY;
        self.rows_in(key, 0).for_each(|write| rows.set(write.slot.row(), true));
        rows
    }

    /// Which rows of a cell are present, given which were before these writes.
    pub fn present(&self, key: CellKey, before: impl FnOnce() -> Mask) -> Mask {
        let bulk = self.block(key);
        let mut present = bulk.map_or_else(before, |bulk| bulk.block.present);
        for write in self.rows_in(key, bulk.map_or(0, |bulk| bulk.includes)) {
            present.set(write.slot.row(), write.value.is_some());
        }
        present
    }

    /// A cell's block, given what it was before these writes.
    pub fn overlay(
        &self,
        key: CellKey,
        layout: &Layout,
        before: impl FnOnce() -> Option<Arc<Block>>,
    ) -> Option<Arc<Block>> {
        let bulk = self.block(key);
        let mut block = bulk.map_or_else(before, |bulk| Some(bulk.block.clone()));
        for write in self.rows_in(key, bulk.map_or(0, |bulk| bulk.includes)) {
            Arc::make_mut(block.get_or_insert_default()).write(layout, write.slot.row(), self.value(write));
        }
        block
    }

    pub fn mark(&mut self) -> WritesMark {
        let (rows, blocks, bytes) = (self.rows.len(), self.blocks.len(), self.bytes.len());
        self.newest_mark = WritesMark {
            rows,
            blocks,
            bytes,
            block_bytes: self.block_bytes,
            has_despawns: self.has_despawns,
        };
        self.newest_mark
    }

    pub fn roll_back(&mut self, mark: WritesMark) {
        for (index, write) in self.rows.drain(mark.rows..).enumerate().rev() {
            if !self.latest_row.is_empty() {
                restore(&mut self.latest_row, (write.slot, write.component), write.replaces);
            }
            if mark.rows + index < self.rows_sorted {
                self.rows_by_cell.get_mut(&write.cell()).and_then(Vec::pop);
            }
        }
        for write in self.blocks.drain(mark.blocks..).rev() {
            restore(&mut self.latest_block, write.key, write.replaces);
        }
        self.rows_sorted = self.rows_sorted.min(mark.rows);
        self.bytes.truncate(mark.bytes);
        (self.block_bytes, self.has_despawns) = (mark.block_bytes, mark.has_despawns);
        self.newest_mark = mark;
    }

    /// Empties the logs, and hands over the blocks that they held.
    pub fn clear(&mut self, recycle: impl FnMut(Arc<Block>)) {
        if !self.blocks.is_empty() {
            self.blocks.drain(..).map(|write| write.block).for_each(recycle);
            self.latest_block.clear();
        }
        self.rows.clear();
        self.bytes.clear();
        if !self.latest_row.is_empty() {
            // Clearing a table costs its capacity, which one large transaction would leave to all.
            let len = self.latest_row.len();
            self.latest_row.clear();
            self.latest_row.shrink_to((2 * len).min(1 << 14));
        }
        (self.has_repeats, self.has_removals) = (false, false);
        if !self.components.is_empty() {
            self.components.clear();
            self.pages.clear();
            self.rows_by_cell.clear();
            self.rows_by_cell.shrink_to(64);
        }
        self.rows.shrink_to(1 << 14);
        self.bytes.shrink_to(1 << 20);
        (self.block_bytes, self.rows_sorted, self.newest_mark, self.has_despawns) = Default::default();
    }
}

/// The world's slot comes last, since a walk often ends by writing its result to a resource.
#[inline]
fn rank(slot: Slot) -> u32 {
    slot.0.wrapping_sub(1)
}

fn restore<K: std::hash::Hash + Eq>(latest: &mut FxHashMap<K, usize>, key: K, replaced: Option<usize>) {
    match replaced {
        Some(index) => latest.insert(key, index),
        None => latest.remove(&key),
    };
}
