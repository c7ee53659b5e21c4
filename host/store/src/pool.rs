//! Blocks that commits have replaced, kept for the next bulk write.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::block::Block;
use crate::warming::{PAGES_AHEAD, warm};

/// Without it the allocator gives every tick's old pages back to the system, and the next tick
/// faults them in again. Only a bulk write's commit adds to it, one block for each that the write
/// took, so it holds no more than the largest such write needed.
#[derive(Default)]
pub(crate) struct Pool {
    by_size: Mutex<FxHashMap<usize, Vec<Arc<Block>>>>,
}

impl Pool {
    /// An unshared copy of `source`, as [`Block::assign`] makes it.
    pub fn copy(&self, source: &Block, with_columns: bool) -> Arc<Block> {
        let spare = self.by_size.lock().get_mut(&source.column_bytes()).and_then(Vec::pop);
        let mut block = spare.unwrap_or_default();
        Arc::make_mut(&mut block).assign(source, with_columns);
        block
    }

    /// Readies the blocks that the next copies of one like `source` will take.
    pub fn warm(&self, source: &Block) {
        if let Some(spares) = self.by_size.lock().get(&source.column_bytes()) {
            warm(spares.iter().rev().take(PAGES_AHEAD));
        }
    }

    /// Keeps a block, unless someone still reads it.
    pub fn recycle(&self, mut block: Arc<Block>) {
        if let Some(unshared) = Arc::get_mut(&mut block) {
            unshared.release_chunks();
            self.by_size.lock().entry(block.column_bytes()).or_default().push(block);
        }
    }
}
