//! A row where it lies, so that a part of it can be read without copying the rest.

use wardian_abi::take_chunk;

use crate::block::Block;
use crate::schema::Layout;

#[derive(Clone, Copy)]
pub(crate) enum Stored<'a> {
    /// In a log, as a valid row.
    Row(&'a [u8]),
    /// In a block, at a row that is present.
    Columns(&'a Block, usize),
}

impl<'a> Stored<'a> {
    #[inline]
    pub fn append(self, layout: &Layout, out: &mut Vec<u8>) {
        match self {
            Self::Row(row) => out.extend_from_slice(row),
            Self::Columns(block, row) => _ = block.read(layout, row, out),
        }
    }

    pub fn size(self, layout: &Layout) -> usize {
        match self {
            Self::Row(row) => row.len(),
            Self::Columns(block, row) => block.row_size(layout, row),
        }
    }

    pub fn to_vec(self, layout: &Layout) -> Vec<u8> {
        let mut row = Vec::new();
        self.append(layout, &mut row);
        row
    }

    #[inline]
    pub fn leaf(self, offset: usize, width: usize) -> &'a [u8] {
        match self {
            Self::Row(row) => &row[offset..][..width],
            Self::Columns(block, row) => &block.column(offset, width)[row * width..][..width],
        }
    }

    /// The 8-byte leaf at `offset`.
    #[inline]
    pub fn number(self, offset: usize) -> u64 {
        u64::from_le_bytes(self.leaf(offset, 8).as_chunks().0[0])
    }

    pub fn equals(self, other: Stored, layout: &Layout) -> bool {
        layout
            .leaves
            .iter()
            .all(|leaf| self.leaf(leaf.offset, leaf.width).iter().eq(other.leaf(leaf.offset, leaf.width)))
            && (0..layout.chunks).all(|index| self.chunk(layout, index) == other.chunk(layout, index))
    }

    pub fn chunk(self, layout: &Layout, index: usize) -> &'a [u8] {
        let chunk = match self {
            Self::Row(row) => {
                let mut rest = &row[layout.fixed_size..];
                std::iter::from_fn(|| take_chunk(&mut rest)).nth(index)
            }
            Self::Columns(block, row) => block.chunks_of(layout, row)[index].as_deref(),
        };
        chunk.unwrap_or_default()
    }
}
