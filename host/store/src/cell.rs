//! A block, and as much of its past as open snapshots need.

use std::sync::Arc;

use crate::block::Block;
use crate::entity::Revision;
use crate::mask::Mask;
use crate::old_rows::OldRows;
use crate::schema::Layout;
use crate::stored::Stored;

/// The committed values of one component on one page.
#[derive(Debug, Default)]
pub(crate) struct Cell {
    pub block: Arc<Block>,
    /// The last commit that wrote here.
    pub revision: Revision,
    /// Oldest first. An open snapshot lies before each, and between each two, so their number
    /// is bounded by the snapshots and not by the commits.
    history: Vec<Undo>,
}

/// Undoes all the commits that came between two open snapshots.
#[derive(Debug)]
struct Undo {
    /// The first of those commits.
    first: Revision,
    /// The newest snapshot before it, whose closing is the time to look at this again.
    keeper: Revision,
    /// Rows as they were before their first write.
    rows: OldRows,
    /// The block as it was before the first bulk write. `rows` are older, and win.
    block: Option<Arc<Block>>,
}

/// Empty buffers. Two threads that overlap make and drop a record in every commit, under the lock.
#[derive(Default)]
pub(crate) struct Spares {
    histories: Vec<Vec<Undo>>,
    rows: Vec<OldRows>,
}

/// The most buffers of each kind that are kept.
const SPARES: usize = 64;

/// The commit that is writing, and the newest snapshot that must not see it.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    pub revision: Revision,
    pub newest_open: Option<Revision>,
}

/// What a write is about to change.
#[derive(Clone, Copy)]
pub(crate) enum Extent<'a> {
    Rows(&'a Mask),
    Row(usize),
    Block,
}

impl Cell {
    /// What lies between the snapshot `at` and now: the block to start from, and the undo
    /// records to apply to it, oldest first.
    #[inline]
    fn since(&self, at: Revision) -> (&Arc<Block>, &[Undo]) {
        if self.revision <= at {
            return (&self.block, &[]);
        }
        let later = &self.history[self.history.partition_point(|undo| undo.first <= at)..];
        let whole = later.iter().enumerate().find_map(|(i, undo)| Some((undo.block.as_ref()?, &later[..=i])));
        whole.unwrap_or((&self.block, later))
    }

    /// A row as the open snapshot `at` sees it, if it is present there.
    #[inline(always)]
    pub fn row(&self, at: Revision, row: usize) -> Option<Stored<'_>> {
        if self.revision <= at { self.block.row(row) } else { self.earlier_row(at, row) }
    }

    fn earlier_row(&self, at: Revision, row: usize) -> Option<Stored<'_>> {
        let (block, undos) = self.since(at);
        match undos.iter().find_map(|undo| undo.rows.get(row)) {
            Some(old) => old.map(Stored::Row),
            None => block.row(row),
        }
    }

    pub fn is_unused(&self) -> bool {
        self.history.is_empty() && self.block.present.is_empty()
    }

    #[inline]
    pub fn present_at(&self, at: Revision) -> Mask {
        if self.revision <= at { self.block.present } else { self.earlier_present(at) }
    }

    fn earlier_present(&self, at: Revision) -> Mask {
        let (block, undos) = self.since(at);
        let mut present = block.present;
        for (row, old) in undos.iter().rev().flat_map(|undo| undo.rows.iter()) {
            present.set(row, old.is_some());
        }
        present
    }

    pub fn block_at(&self, layout: &Layout, at: Revision) -> Arc<Block> {
        let (block, undos) = self.since(at);
        let mut block = block.clone();
        for (row, old) in undos.iter().rev().flat_map(|undo| undo.rows.iter()) {
            Arc::make_mut(&mut block).write(layout, row, old);
        }
        block
    }

    /// Saves what a write would take from open snapshots. Returns the snapshot whose closing
    /// must now lead to [`Cell::prune`], if that is news.
    #[inline]
    pub fn preserve(
        &mut self,
        layout: &Layout,
        stamp: Stamp,
        extent: Extent,
        spares: &mut Spares,
    ) -> Option<Revision> {
        self.revision = stamp.revision;
        let keeper = stamp.newest_open?;
        self.save(layout, keeper, extent, spares).then_some(keeper)
    }

    /// Returns whether it started a new record.
    fn save(&mut self, layout: &Layout, keeper: Revision, extent: Extent, spares: &mut Spares) -> bool {
        let is_new = self.history.last().is_none_or(|last| last.first <= keeper);
        if is_new {
            if self.history.is_empty() {
                self.history = spares.histories.pop().unwrap_or_default();
            }
            let rows = spares.rows.pop().unwrap_or_default();
            self.history.push(Undo { first: self.revision, keeper, rows, block: None });
        }
        if let Some(undo @ Undo { block: None, .. }) = self.history.last_mut() {
            let mut save = |row| undo.rows.save(layout, &self.block, row);
            match extent {
                Extent::Row(row) => save(row),
                Extent::Rows(rows) if rows.count() <= 16 => rows.rows().for_each(save),
                _ => undo.block = Some(self.block.clone()),
            }
        }
        is_new
    }

    /// Drops or folds what none of the `open` snapshots, in rising order, needs any more.
    /// Reports each record that passes to another keeper.
    pub fn prune(&mut self, open: &[Revision], spares: &mut Spares, mut passed_to: impl FnMut(Revision)) {
        let mut kept = 0;
        for index in 0..self.history.len() {
            let (older, [undo, ..]) = self.history.split_at_mut(index) else { break };
            let Some(&keeper) = open[..open.partition_point(|at| *at < undo.first)].last() else { continue };
            match older[..kept].last_mut() {
                Some(older) if older.keeper == keeper => older.absorb(undo),
                _ => {
                    if std::mem::replace(&mut undo.keeper, keeper) != keeper {
                        passed_to(keeper);
                    }
                    self.history.swap(kept, index);
                    kept += 1;
                }
            }
        }
        for Undo { mut rows, .. } in self.history.drain(kept..) {
            if spares.rows.len() < SPARES && rows.clear() {
                spares.rows.push(rows);
            }
        }
        if kept == 0 {
            let history = std::mem::take(&mut self.history);
            if spares.histories.len() < SPARES && history.capacity() > 0 {
                spares.histories.push(history);
            }
        }
    }

    /// The old rows and blocks that are kept.
    #[cfg(test)]
    pub fn versions(&self) -> usize {
        self.history.iter().map(|undo| undo.rows.iter().len() + usize::from(undo.block.is_some())).sum()
    }
}

impl Undo {
    fn absorb(&mut self, newer: &mut Self) {
        if self.block.is_none() {
            self.block = newer.block.take();
            self.rows.absorb(&newer.rows);
        }
    }
}
