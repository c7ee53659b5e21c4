//! The committed state at one moment, as plain data that shares its blocks with the store.
//!
//! Taking one costs a pointer for each block. It holds no snapshot open: whoever next writes to a
//! shared block copies it. Checkpoints, saves, hashes, unloaded sectors and deltas all start from one.

mod capture;
mod codec;
mod comparison;
mod conversion;
mod digest;
mod pruning;
mod restore;
mod transfer;

use std::sync::Arc;

pub use codec::Room;
pub use comparison::Difference;
pub use pruning::Pruning;
use serde::{Deserialize, Serialize};

use crate::block::Block;
use crate::mask::Mask;
use crate::{Entity, Schema, Sector};

/// Some pages, and the types of what is on them.
#[derive(Clone, Default)]
pub struct Image {
    /// Everything else names a type by its place here.
    pub types: Vec<Arc<Schema>>,
    /// In row order. That of the resources has the number 0.
    pub pages: Vec<Page>,
    /// Empty in an image of only some of a store.
    pub books: Books,
}

/// Up to 1,024 entities of one sector, in their slots.
#[derive(Clone)]
pub struct Page {
    /// Its place in the store.
    pub number: u32,
    /// Where its entities are.
    pub sector: Sector,
    /// Equal in two images of one store only if the page is.
    pub stamp: u64,
    is_mixed: bool,
    /// Whether it has free slots that the store no longer fills.
    is_closed: bool,
    shape: Vec<u32>,
    /// The rows that count. The blocks of a pruned image hold others too.
    living: Mask,
    ids: Arc<Block>,
    /// In rising order.
    cells: Vec<(Column, Arc<Block>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
enum Column {
    /// Of the type at this place.
    Values(u32),
    Disabled(u32),
    /// Of the watch at this place in the books.
    Marks(u32),
}

/// What a store keeps beside its pages. It is saved as it is laid out here.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Books {
    /// In rising order of their keys.
    counters: Vec<(u64, u64)>,
    host_ids: u64,
    id_floor: u64,
    /// By type, each account's bytes.
    shares: Vec<Vec<(u32, u64)>>,
    openers: Vec<(u64, u32)>,
    watches: Vec<Watch>,
    /// Oldest first, each with the watches that have yet to hear of it.
    despawns: Vec<(u64, Vec<u32>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Watch {
    watcher: String,
    of: u32,
    is_pending: bool,
}

/// One entity of an image.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    image: &'a Image,
    page: &'a Page,
    row: usize,
}

impl Page {
    /// The number of its entities.
    pub fn entity_count(&self) -> usize {
        if self.is_world() { 0 } else { self.living.count() }
    }

    /// Whether it holds the resources.
    pub fn is_world(&self) -> bool {
        self.number == 0
    }

    fn cell(&self, column: Column) -> Option<&Arc<Block>> {
        self.cells.binary_search_by_key(&column, |(column, _)| *column).ok().map(|at| &self.cells[at].1)
    }

    fn present(&self, column: Column) -> Mask {
        self.cell(column).map_or(Mask::EMPTY, |block| block.present & self.living)
    }

    fn entity(&self, row: usize) -> Entity {
        if self.is_world() { Entity::WORLD } else { self.ids.entity(row) }
    }
}

impl<'a> Row<'a> {
    /// Its id, which is [`Entity::WORLD`] for the resources.
    pub fn entity(&self) -> Entity {
        self.page.entity(self.row)
    }

    /// Where it is.
    pub fn sector(&self) -> Sector {
        self.page.sector
    }

    /// Its value of the type at a place.
    pub fn value(&self, place: usize) -> Option<Vec<u8>> {
        let stored = self.page.cell(Column::Values(place as u32))?.row(self.row)?;
        Some(stored.to_vec(&self.image.types[place].layout))
    }

    /// Whether it has a value of the type at a place.
    pub fn has(&self, place: usize) -> bool {
        self.page.cell(Column::Values(place as u32)).is_some_and(|block| block.present.has(self.row))
    }

    /// The places of the types that it has.
    pub fn types(self) -> impl Iterator<Item = usize> + 'a {
        self.columns()
            .filter_map(|column| if let Column::Values(ty) = column { Some(ty as usize) } else { None })
    }

    /// The places of those that it has disabled.
    pub fn disabled(self) -> impl Iterator<Item = usize> + 'a {
        self.columns()
            .filter_map(|column| if let Column::Disabled(ty) = column { Some(ty as usize) } else { None })
    }

    fn columns(self) -> impl Iterator<Item = Column> + 'a {
        self.page
            .cells
            .iter()
            .filter(move |(_, block)| block.present.has(self.row))
            .map(|(column, _)| *column)
    }
}

impl Image {
    /// The entities in row order, after the world if it has a resource.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.pages.iter().flat_map(|page| page.living.rows().map(|row| Row { image: self, page, row }))
    }

    /// The number of its entities.
    pub fn entity_count(&self) -> usize {
        self.pages.iter().map(Page::entity_count).sum()
    }

    /// By type, how many values there are.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.types.len()];
        for page in &self.pages {
            for (column, block) in &page.cells {
                if let Column::Values(ty) = column {
                    counts[*ty as usize] += (block.present & page.living).count();
                }
            }
        }
        counts
    }

    /// The names of the watchers whose places it holds, each with the types that it watches.
    pub fn watchers(&self) -> impl Iterator<Item = (&str, Vec<usize>)> {
        let by_watcher = self.books.watches.chunk_by(|a, b| a.watcher == b.watcher);
        by_watcher.map(|all| (&*all[0].watcher, all.iter().map(|watch| watch.of as usize).collect()))
    }

    /// Calls `visit` with the first field, of eight bytes, of a type's values. It may leave out repeats.
    pub fn for_each_first_field(&self, place: usize, mut visit: impl FnMut(u64)) {
        for page in &self.pages {
            let Some(block) = page.cell(Column::Values(place as u32)) else { continue };
            for run in (block.present & page.living).runs() {
                let values = &block.column(0, 8).as_chunks::<8>().0[run];
                let is_uniform = values[1..].as_flattened() == values[..values.len() - 1].as_flattened();
                let distinct = if is_uniform { &values[..1] } else { values };
                distinct.iter().for_each(|bytes| visit(u64::from_le_bytes(*bytes)));
            }
        }
    }
}
