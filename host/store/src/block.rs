//! One component's values for one page: a column per leaf, and which rows are present.

use std::ops::Range;
use std::sync::Arc;

use wardian_abi::{put_chunk, take_chunk};

use crate::entity::Entity;
use crate::mask::Mask;
use crate::schema::{Layout, Leaf};
use crate::stored::Stored;

/// The bytes of an absent row are whatever was there before, and must never be read out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub present: Mask,
    /// The rows that there is room for. A page with few entities keeps short columns.
    capacity: usize,
    columns: Box<[u8]>,
    /// The postcard fields, row by row. Copies of a block share the values.
    chunks: Box<[Option<Arc<[u8]>>]>,
    /// The bytes of those values.
    held: usize,
}

fn bytes_of(chunks: &[Option<Arc<[u8]>>]) -> usize {
    chunks.iter().flatten().map(|chunk| chunk.len()).sum()
}

impl Block {
    pub fn column_bytes(&self) -> usize {
        self.columns.len()
    }

    /// The memory that a copy takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.columns.len() + size_of_val(&*self.chunks)
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// What it is billed at. Shared values count for each row, since any write may unshare them.
    #[inline]
    pub fn weight(&self, layout: &Layout) -> usize {
        if self.present.is_empty() {
            return 0;
        }
        let rows = if layout.keyings.is_empty() { 0 } else { self.present.count() };
        self.size() + layout.weight_beside_columns(rows, self.held)
    }

    /// The memory that the postcard values of some rows take.
    pub fn chunk_bytes(&self, layout: &Layout, rows: Mask) -> usize {
        if layout.chunks == 0 {
            return 0;
        }
        (rows & self.present).rows().map(|row| self.row_size(layout, row) - layout.fixed_size).sum()
    }

    #[inline]
    pub fn column(&self, offset: usize, width: usize) -> &[u8] {
        &self.columns[self.capacity * offset..][..self.capacity * width]
    }

    pub fn column_mut(&mut self, offset: usize, width: usize) -> &mut [u8] {
        &mut self.columns[self.capacity * offset..][..self.capacity * width]
    }

    /// The values of some rows of a column, one after the other.
    pub fn packed<'a>(
        &'a self,
        offset: usize,
        width: usize,
        rows: Mask,
        buffer: &'a mut Vec<u8>,
    ) -> &'a [u8] {
        let column = self.column(offset, width);
        let mut runs = rows.runs().map(|run| &column[run.start * width..run.end * width]);
        let first = runs.next().unwrap_or_default();
        let Some(second) = runs.next() else { return first };
        buffer.clear();
        [first, second].into_iter().chain(runs).for_each(|values| buffer.extend_from_slice(values));
        buffer
    }

    /// Gives a present row a chunk that it lacks.
    pub fn set_chunk(&mut self, layout: &Layout, row: usize, index: usize, chunk: Arc<[u8]>) {
        self.held += chunk.len();
        self.chunks[row * layout.chunks + index] = Some(chunk);
    }

    #[inline]
    fn place(&self, leaf: &Leaf, rows: Range<usize>) -> Range<usize> {
        let start = self.capacity * leaf.offset;
        start + rows.start * leaf.width..start + rows.end * leaf.width
    }

    pub fn chunks_of(&self, layout: &Layout, row: usize) -> &[Option<Arc<[u8]>>] {
        &self.chunks[row * layout.chunks..][..layout.chunks]
    }

    #[inline]
    pub fn row(&self, row: usize) -> Option<Stored<'_>> {
        self.present.has(row).then_some(Stored::Columns(self, row))
    }

    /// A present row of a block of ids.
    #[inline]
    pub fn entity(&self, row: usize) -> Entity {
        Entity(u64::from_le_bytes(self.columns.as_chunks().0[row]))
    }

    /// A block of marks has no columns, and keeps a second mask in their place.
    pub fn second_mask(&self) -> Mask {
        let mut mask = Mask::EMPTY;
        mask.0
            .iter_mut()
            .zip(self.columns.as_chunks().0)
            .for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
        mask
    }

    pub fn set_second_mask(&mut self, mask: Mask) {
        let bytes = mask.0.map(u64::to_le_bytes);
        let bytes = if mask.is_empty() { &[] } else { bytes.as_flattened() };
        if self.columns.len() == bytes.len() {
            self.columns.copy_from_slice(bytes);
        } else {
            self.columns = bytes.into();
        }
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
        for leaf in &layout.leaves {
            match &self.columns[self.place(leaf, row..row + 1)] {
                &[a, b, c, d] => out.extend_from_slice(&[a, b, c, d]),
                other => out.extend_from_slice(other),
            }
        }
        if layout.chunks > 0 {
            let chunks = self.chunks_of(layout, row).iter().flatten();
            chunks.for_each(|chunk| put_chunk(out, |out| out.extend_from_slice(chunk)));
        }
        true
    }

    /// Sets a row to a valid value, or makes it absent.
    #[inline(always)]
    pub fn write(&mut self, layout: &Layout, row: usize, value: Option<&[u8]>) {
        let Some(value) = value else {
            if layout.chunks > 0 && self.present.has(row) {
                let chunks = &mut self.chunks[row * layout.chunks..][..layout.chunks];
                self.held -= bytes_of(chunks);
                chunks.fill(None);
            }
            self.present.set(row, false);
            return;
        };
        self.reserve(layout, row + 1);
        self.present.set(row, true);
        for leaf in &layout.leaves {
            let place = self.place(leaf, row..row + 1);
            copy_leaf(&mut self.columns[place], &value[leaf.offset..][..leaf.width]);
        }
        if layout.chunks > 0 {
            self.write_chunks(layout, row, &value[layout.fixed_size..]);
        }
    }

    fn write_chunks(&mut self, layout: &Layout, row: usize, mut rest: &[u8]) {
        for kept in &mut self.chunks[row * layout.chunks..][..layout.chunks] {
            let chunk = take_chunk(&mut rest);
            if kept.as_deref() != chunk {
                self.held = self.held + chunk.map_or(0, <[u8]>::len) - kept.as_deref().map_or(0, <[u8]>::len);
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
        let copies = (rows.start + 1) * layout.chunks..rows.end * layout.chunks;
        self.held -= bytes_of(&self.chunks[copies.clone()]);
        for index in copies.clone() {
            self.chunks[index] = self.chunks[index - layout.chunks].clone();
        }
        self.held += bytes_of(&self.chunks[copies]);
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
        let (old, new) = (&mut self.chunks[chunks(&to)], &source.chunks[chunks(&from)]);
        self.held = self.held + bytes_of(new) - bytes_of(old);
        old.clone_from_slice(new);
        match to.len() {
            1 => self.present.set(to.start, true),
            _ => self.present = self.present | Mask::of_range(to),
        }
    }

    /// Which of `rows` differ from `other`'s, in presence or in any bit.
    pub fn differences(&self, layout: &Layout, other: &Self, rows: Mask) -> Mask {
        let mut same = self.present & other.present & rows;
        for leaf in &layout.leaves {
            let columns = [self, other].map(|block| block.column(leaf.offset, leaf.width));
            match leaf.width {
                1 => keep_equal::<1>(columns, &mut same),
                2 => keep_equal::<2>(columns, &mut same),
                4 => keep_equal::<4>(columns, &mut same),
                8 => keep_equal::<8>(columns, &mut same),
                _ => keep_equal::<16>(columns, &mut same),
            }
        }
        if layout.chunks > 0 {
            same.rows()
                .for_each(|row| same.set(row, self.chunks_of(layout, row) == other.chunks_of(layout, row)));
        }
        ((self.present | other.present) & rows) - same
    }

    /// Takes all of `source`, except that the columns hold garbage unless `with_columns`.
    pub fn assign(&mut self, source: &Self, with_columns: bool) {
        self.present = source.present;
        (self.capacity, self.held) = (source.capacity, source.held);
        self.chunks.clone_from(&source.chunks);
        if with_columns {
            self.columns.clone_from(&source.columns);
        } else if self.columns.len() != source.columns.len() {
            self.columns = vec![0; source.columns.len()].into();
        }
    }

    /// Lets go of shared values, while keeping the buffers for reuse.
    pub fn release_chunks(&mut self) {
        self.chunks.fill(None);
        self.held = 0;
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
        let mut chunks = std::mem::take(&mut self.chunks).into_vec();
        chunks.resize(capacity * layout.chunks, None);
        self.chunks = chunks.into();
        (self.columns, self.capacity) = (columns.into(), capacity);
    }
}

/// Takes the rows in which two columns differ out of `rows`.
fn keep_equal<const WIDTH: usize>(columns: [&[u8]; 2], rows: &mut Mask) {
    let [ours, theirs] = columns.map(|column| column.as_chunks::<WIDTH>().0.chunks(64));
    for (word, (ours, theirs)) in rows.0.iter_mut().zip(ours.zip(theirs)) {
        if *word != 0 && ours.as_flattened() != theirs.as_flattened() {
            // Bytes first, since that loop vectorises; the product gathers eight of them into bits.
            let mut equal = [0; 64];
            equal.iter_mut().zip(ours.iter().zip(theirs)).for_each(|(flag, (a, b))| *flag = u8::from(a == b));
            let bits = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            *word &= equal.as_chunks().0.iter().rev().fold(0, |word, flags| word << 8 | bits(flags));
        }
    }
}

/// A copy of a length known only at run time is a call to `memcpy`, which costs more than the copy.
#[inline]
pub(crate) fn copy_leaf(to: &mut [u8], from: &[u8]) {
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
