//! One component's values for one page: a column per leaf, and which rows are present.

use std::ops::Range;
use std::sync::Arc;

use wardian_abi::{put_chunk, take_chunk};

use crate::mask::Mask;
use crate::schema::{Layout, Leaf};

/// The bytes of an absent row are whatever was there before, and must never be read out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub present: Mask,
    /// The rows that there is room for. A page with few entities keeps short columns.
    capacity: usize,
    columns: Vec<u8>,
    /// The postcard fields, row by row. Copies of a block share the values.
    chunks: Vec<Option<Arc<[u8]>>>,
}

impl Block {
    pub fn column_bytes(&self) -> usize {
        self.columns.len()
    }

    /// The memory that a copy takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.columns.len() + size_of_val(self.chunks.as_slice())
    }

    /// The memory that the postcard values of some rows take.
    pub fn chunk_bytes(&self, layout: &Layout, rows: Mask) -> usize {
        if layout.chunks == 0 {
            return 0;
        }
        (rows & self.present).rows().map(|row| self.row_size(layout, row) - layout.fixed_size).sum()
    }

    pub fn column(&self, offset: usize, width: usize) -> &[u8] {
        &self.columns[self.capacity * offset..][..self.capacity * width]
    }

    pub fn column_mut(&mut self, offset: usize, width: usize) -> &mut [u8] {
        &mut self.columns[self.capacity * offset..][..self.capacity * width]
    }

    #[inline]
    fn place(&self, leaf: &Leaf, rows: Range<usize>) -> Range<usize> {
        let start = self.capacity * leaf.offset;
        start + rows.start * leaf.width..start + rows.end * leaf.width
    }

    fn chunks_of(&self, layout: &Layout, row: usize) -> &[Option<Arc<[u8]>>] {
        &self.chunks[row * layout.chunks..][..layout.chunks]
    }

    /// The length of a present row.
    pub fn row_size(&self, layout: &Layout, row: usize) -> usize {
        layout.fixed_size + self.chunks_of(layout, row).iter().flatten().map(|c| 4 + c.len()).sum::<usize>()
    }

    /// Appends a row, if it is present.
    #[inline]
    pub fn read(&self, layout: &Layout, row: usize, out: &mut Vec<u8>) -> bool {
        if !self.present.has(row) {
            return false;
        }
        let start = out.len();
        out.resize(start + layout.fixed_size, 0);
        for leaf in &layout.leaves {
            copy_leaf(
                &mut out[start + leaf.offset..][..leaf.width],
                &self.columns[self.place(leaf, row..row + 1)],
            );
        }
        for chunk in self.chunks_of(layout, row).iter().flatten() {
            put_chunk(out, |out| out.extend_from_slice(chunk));
        }
        true
    }

    /// Sets a row to a valid value, or makes it absent.
    #[inline]
    pub fn write(&mut self, layout: &Layout, row: usize, value: Option<&[u8]>) {
        let Some(value) = value else {
            if self.present.has(row) {
                self.chunks[row * layout.chunks..][..layout.chunks].fill(None);
                self.present.set(row, false);
            }
            return;
        };
        self.reserve(layout, row + 1);
        self.present.set(row, true);
        for leaf in &layout.leaves {
            let place = self.place(leaf, row..row + 1);
            copy_leaf(&mut self.columns[place], &value[leaf.offset..][..leaf.width]);
        }
        let mut rest = &value[layout.fixed_size..];
        for kept in &mut self.chunks[row * layout.chunks..][..layout.chunks] {
            let chunk = take_chunk(&mut rest);
            if kept.as_deref() != chunk {
                *kept = chunk.map(Arc::from);
            }
        }
    }

    /// Sets each of some rows to one valid value.
    pub fn fill(&mut self, layout: &Layout, rows: Range<usize>, value: &[u8]) {
        self.reserve(layout, rows.end);
        self.write(layout, rows.start, Some(value));
        if rows.len() == 1 {
            return;
        }
        for leaf in &layout.leaves {
            let place = self.place(leaf, rows.clone());
            repeat_start(&mut self.columns[place], leaf.width);
        }
        for index in (rows.start + 1) * layout.chunks..rows.end * layout.chunks {
            self.chunks[index] = self.chunks[index - layout.chunks].clone();
        }
        self.present = self.present | Mask::of_range(rows);
    }

    /// Copies rows that are present in `source` to the rows from `to` on.
    pub fn copy_rows(&mut self, layout: &Layout, source: &Self, from: Range<usize>, to: usize) {
        let to = to..to + from.len();
        self.reserve(layout, to.end);
        for leaf in &layout.leaves {
            let place = self.place(leaf, to.clone());
            copy_leaf(&mut self.columns[place], &source.columns[source.place(leaf, from.clone())]);
        }
        let chunks = |rows: &Range<usize>| rows.start * layout.chunks..rows.end * layout.chunks;
        self.chunks[chunks(&to)].clone_from_slice(&source.chunks[chunks(&from)]);
        match to.len() {
            1 => self.present.set(to.start, true),
            _ => self.present = self.present | Mask::of_range(to),
        }
    }

    /// Which of `rows` differ from `other`'s, in presence or in any bit.
    pub fn differences(&self, layout: &Layout, other: &Self, rows: Mask) -> Mask {
        let mut different = (self.present ^ other.present) & rows;
        for run in (self.present & other.present & rows).runs() {
            for leaf in &layout.leaves {
                let ours = &self.columns[self.place(leaf, run.clone())];
                let theirs = &other.columns[other.place(leaf, run.clone())];
                if ours != theirs {
                    let pairs = ours.chunks_exact(leaf.width).zip(theirs.chunks_exact(leaf.width));
                    run.clone()
                        .zip(pairs)
                        .filter(|(_, (a, b))| a != b)
                        .for_each(|(row, _)| different.set(row, true));
                }
            }
            if layout.chunks > 0 {
                let changed = run.filter(|row| self.chunks_of(layout, *row) != other.chunks_of(layout, *row));
                changed.for_each(|row| different.set(row, true));
            }
        }
        different
    }

    /// Takes all of `source`, except that the columns hold garbage unless `with_columns`.
    pub fn assign(&mut self, source: &Self, with_columns: bool) {
        self.present = source.present;
        self.capacity = source.capacity;
        self.chunks.clone_from(&source.chunks);
        if with_columns {
            self.columns.clone_from(&source.columns);
        } else {
            self.columns.resize(source.columns.len(), 0);
        }
    }

    /// Lets go of shared values, while keeping the buffers for reuse.
    pub fn release_chunks(&mut self) {
        self.chunks.clear();
    }

    #[inline]
    pub fn reserve(&mut self, layout: &Layout, rows: usize) {
        if rows > self.capacity {
            self.grow(layout, rows.next_power_of_two());
        }
    }

    #[cold]
    fn grow(&mut self, layout: &Layout, capacity: usize) {
        let mut columns = vec![0; capacity * layout.fixed_size];
        for leaf in &layout.leaves {
            let old = self.column(leaf.offset, leaf.width);
            columns[capacity * leaf.offset..][..old.len()].copy_from_slice(old);
        }
        self.chunks.resize(capacity * layout.chunks, None);
        (self.columns, self.capacity) = (columns, capacity);
    }
}

/// A copy of a length known only at run time is a call to `memcpy`, which costs more than the copy.
#[inline]
fn copy_leaf(to: &mut [u8], from: &[u8]) {
    match from.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        _ => to.copy_from_slice(from),
    }
}

/// Fills `bytes` with copies of its first `len`.
pub(crate) fn repeat_start(bytes: &mut [u8], mut len: usize) {
    while len < bytes.len() {
        bytes.copy_within(..len.min(bytes.len() - len), len);
        len *= 2;
    }
}
