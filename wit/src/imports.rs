//! The `host` interface as a trait, so that a native module can call it directly.

use crate::{Error, Reply};

/// What a running system or handler may ask of the host. Each method is the
/// function of the same name in `wardian.wit`.
#[allow(missing_docs)]
pub trait Imports {
    fn get(&mut self, target: u64, schema: u32) -> Option<Vec<u8>>;
    fn exists(&mut self, target: u64) -> bool;
    fn apply(&mut self, commands: &[u8]) -> Result<(), Error>;
    fn reserve_ids(&mut self, count: u32) -> Result<u64, Error>;
    fn send_now(&mut self, target: u64, schema: u32, event: &[u8]) -> Result<Reply, Error>;
    /// Replaces what `batch` holds, so that a direct caller can reuse one buffer.
    fn next_batch(&mut self, query: u32, position: u64, batch: &mut Vec<u8>);
    fn write_batch(&mut self, query: u32, term: u32, data: &[u8]) -> Result<(), Error>;
    fn find_prefab(&mut self, name: &str) -> Option<u64>;
    fn prefabs_with(&mut self, schema: u32) -> Vec<u64>;
    fn random(&mut self) -> u64;
    fn log(&mut self, level: u32, message: &str);
}
