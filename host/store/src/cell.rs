//! A block, and as much of its past as open snapshots need.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::block::Block;
use crate::entity::Revision;
use crate::mask::Mask;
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
    rows: FxHashMap<u16, Option<Box<[u8]>>>,
    /// The block as it was before the first bulk write. `rows` are older, and win.
    block: Option<Arc<Block>>,
}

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
    #[inline]
    pub fn row(&self, at: Revision, row: usize) -> Option<Stored<'_>> {
        let (block, undos) = self.since(at);
        match undos.iter().find_map(|undo| undo.rows.get(&(row as u16))) {
            Some(old) => old.as_deref().map(Stored::Row),
            None => block.row(row),
        }
    }

    pub fn is_unused(&self) -> bool {
        self.history.is_empty() && self.block.present.is_empty()
    }

    pub fn present_at(&self, at: Revision) -> Mask {
        let (block, undos) = self.since(at);
        let mut present = block.present;
        for (row, old) in undos.iter().rev().flat_map(|undo| &undo.rows) {
            present.set(usize::from(*row), old.is_some());
        }
        present
    }

    pub fn block_at(&self, layout: &Layout, at: Revision) -> Arc<Block> {
        let (block, undos) = self.since(at);
        let mut block = block.clone();
        for (row, old) in undos.iter().rev().flat_map(|undo| &undo.rows) {
            Arc::make_mut(&mut block).write(layout, usize::from(*row), old.as_deref());
        }
        block
    }

    /// Saves what a write would take from open snapshots. Returns the snapshot whose closing
    /// must now lead to [`Cell::prune`], if that is news.
    #[inline]
    pub fn preserve(&mut self, layout: &Layout, stamp: Stamp, extent: Extent) -> Option<Revision> {
        self.revision = stamp.revision;
        let keeper = stamp.newest_open?;
        let is_new = self.history.last().is_none_or(|last| last.first <= keeper);
        if is_new {
            self.history.push(Undo {
                first: stamp.revision,
                keeper,
                rows: FxHashMap::default(),
                block: None,
            });
        }
        if let Some(undo @ Undo { block: None, .. }) = self.history.last_mut() {
            let mut save = |row: usize| {
                undo.rows.entry(row as u16).or_insert_with(|| {
                    let mut old = Vec::new();
                    self.block.read(layout, row, &mut old).then(|| old.into())
                });
            };
            match extent {
                Extent::Row(row) => save(row),
                Extent::Rows(rows) if rows.count() <= 16 => rows.rows().for_each(save),
                _ => undo.block = Some(self.block.clone()),
            }
        }
        is_new.then_some(keeper)
    }

    /// Drops or folds what none of the `open` snapshots, in rising order, needs any more.
    /// Reports each record that passes to another keeper.
    pub fn prune(&mut self, open: &[Revision], mut passed_to: impl FnMut(Revision)) {
        for mut undo in std::mem::take(&mut self.history) {
            let Some(&keeper) = open[..open.partition_point(|at| *at < undo.first)].last() else { continue };
            match self.history.last_mut() {
                Some(older) if older.keeper == keeper => older.absorb(undo),
                _ => {
                    if std::mem::replace(&mut undo.keeper, keeper) != keeper {
                        passed_to(keeper);
                    }
                    self.history.push(undo);
                }
            }
        }
    }

    /// The old rows and blocks that are kept.
    pub fn versions(&self) -> usize {
        self.history.iter().map(|undo| undo.rows.len() + usize::from(undo.block.is_some())).sum()
    }
}

impl Undo {
    fn absorb(&mut self, newer: Self) {
        if self.block.is_none() {
            self.block = newer.block;
            for (row, old) in newer.rows {
                self.rows.entry(row).or_insert(old);
            }
        }
    }
}
