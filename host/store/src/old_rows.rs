//! Rows of one block as they were before they were written.

use std::ops::Range;

use crate::block::Block;
use crate::schema::Layout;

/// Two flat buffers, so that they can be reused and a small commit allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct OldRows {
    /// By row: where its value is in `bytes`, or none if it was absent.
    places: Vec<(usize, Option<Range<usize>>)>,
    bytes: Vec<u8>,
}

impl OldRows {
    #[inline]
    fn search(&self, row: usize) -> Result<usize, usize> {
        self.places.binary_search_by_key(&row, |(row, _)| *row)
    }

    fn value(&self, index: usize) -> Option<&[u8]> {
        self.places[index].1.clone().map(|place| &self.bytes[place])
    }

    /// What a row was, present or not, if it has been saved.
    #[inline]
    pub fn get(&self, row: usize) -> Option<Option<&[u8]>> {
        self.search(row).ok().map(|index| self.value(index))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, Option<&[u8]>)> {
        self.places.iter().enumerate().map(|(index, (row, _))| (*row, self.value(index)))
    }

    /// Saves a row of a block, unless an older value of it is here.
    #[inline]
    pub fn save(&mut self, layout: &Layout, block: &Block, row: usize) {
        self.insert(row, |bytes| block.read(layout, row, bytes));
    }

    pub fn absorb(&mut self, newer: &Self) {
        for (row, old) in newer.iter() {
            self.insert(row, |bytes| old.map(|old| bytes.extend_from_slice(old)).is_some());
        }
    }

    #[inline]
    fn insert(&mut self, row: usize, append: impl FnOnce(&mut Vec<u8>) -> bool) {
        if let Err(index) = self.search(row) {
            let start = self.bytes.len();
            let is_present = append(&mut self.bytes);
            self.places.insert(index, (row, is_present.then_some(start..self.bytes.len())));
        }
    }

    /// Empties the buffers, and returns whether they are small enough to keep.
    pub fn clear(&mut self) -> bool {
        self.places.clear();
        self.bytes.clear();
        self.places.capacity() <= 32 && self.bytes.capacity() <= 1024
    }
}
