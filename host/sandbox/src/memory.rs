//! The budget for an instance's memory.

use wardian_world::Trap;
use wasmtime::{ResourceLimiter, Result};

/// Componentized Python takes 38.
pub(crate) const MAX_CORE_INSTANCES: usize = 128;

/// Counts all of an instance's memories and tables together, where wasmtime's own limits count each.
pub(crate) struct MemoryBudget {
    used: usize,
    limit: usize,
}

impl MemoryBudget {
    pub fn new(limit: usize) -> Self {
        Self { used: 0, limit }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Traps where wasm would return -1, since a module's own report of that would not name the limit.
    fn grow(&mut self, bytes: usize) -> Result<bool> {
        let (wanted, limit) = (self.used.saturating_add(bytes), self.limit);
        if wanted > limit {
            return Err(
                Trap::new(format!("it needs {wanted} bytes of memory, and the limit is {limit}")).into()
            );
        }
        self.used = wanted;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        if maximum.is_some_and(|own| desired > own) { Ok(false) } else { self.grow(desired - current) }
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        let bytes = (desired - current).saturating_mul(size_of::<usize>());
        if maximum.is_some_and(|own| desired > own) { Ok(false) } else { self.grow(bytes) }
    }

    // Each memory takes gigabytes of address space.
    fn memories(&self) -> usize {
        4
    }

    fn tables(&self) -> usize {
        16
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES
    }
}
