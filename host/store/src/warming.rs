//! Brings the cells and block headers of several pages into the cache at once.
//!
//! A large walk's columns push them out, and finding each again is two misses, one after the other.
//! In a short loop the processor overlaps the misses of many pages. Safe Rust cannot prefetch, so
//! this reads.

use std::hint::black_box;
use std::sync::Arc;

use crate::block::Block;
use crate::entity::CellKey;
use crate::state::State;

/// Twice the full pages of a batch, and few enough to still be there when they are used.
pub(crate) const PAGES_AHEAD: usize = 8;

impl State {
    pub fn warm(&self, keys: impl Iterator<Item = CellKey>) {
        warm(keys.filter_map(|key| Some(&self.cell(key)?.block)));
    }
}

/// Reads from each cache line of the blocks' headers.
pub(crate) fn warm<'a>(blocks: impl Iterator<Item = &'a Arc<Block>>) {
    let touch = |block: &Arc<Block>| {
        let [first, .., last] = block.present.0;
        let middle = block.present.0[block.present.0.len() / 2];
        first ^ middle ^ last ^ (Arc::strong_count(block) ^ block.column_bytes()) as u64
    };
    black_box(blocks.fold(0, |all, block| all ^ touch(block)));
}
