//! How much a module may use.

/// The budgets of every sandboxed module. Fuel counts wasm instructions, and the host's work for
/// the module at about the same rate; a modern core burns a few units a nanosecond.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The fuel that each run of a system or handler starts with.
    pub fuel: u64,
    /// The fuel that a run gains for each row of its queries, however often it walks them.
    pub fuel_per_row: u64,
    /// The most fuel of one run, of all the handlers that one run sends to now, and of the queued
    /// events of one tick. Events past it wait for the next tick.
    pub fuel_ceiling: u64,
    /// The bytes of one instance's memories and tables together.
    pub memory: usize,
    /// The bytes that one transaction may buffer. This binds the game too.
    pub transaction: usize,
    /// How deep events that are sent now may nest.
    pub depth: usize,
    /// The events that one module may have waiting.
    pub queued_events: usize,
    /// The timers that one module may have running.
    pub timers: usize,
    /// The bytes of those events and timers, and of the changes that its listeners have yet to hear.
    pub queued_bytes: usize,
    /// The queued events that one tick delivers, shared fairly among their senders. The rest wait, in order.
    pub deliveries: usize,
    /// The time that those may take. With this set, a run is no longer repeatable.
    pub delivery_time: Option<std::time::Duration>,
    /// The bytes that one module may log in a tick.
    pub log: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 150_000_000,
            fuel_per_row: 500,
            fuel_ceiling: 2_000_000_000,
            memory: 256 << 20,
            transaction: 512 << 20,
            depth: 16,
            queued_events: 1_000_000,
            queued_bytes: 256 << 20,
            timers: 1_000_000,
            deliveries: 200_000,
            delivery_time: None,
            log: 64 << 10,
        }
    }
}

/// What the host's work costs a module, in fuel.
pub(crate) mod cost {
    /// Any call to the host.
    pub const CALL: u64 = 300;
    /// One command of `apply`.
    pub const COMMAND: u64 = 200;
    /// One spawn, of however many alike entities.
    pub const ENTITY: u64 = 200;
    /// One page that a query looks at, or one prefab that a search does.
    pub const VISIT: u64 = 50;
    /// One row that has to be converted between two versions of its type.
    pub const CONVERSION: u64 = 200;
    /// One byte that is decoded to values and encoded again.
    pub const DECODED_BYTE: u64 = 50;
    /// One of the steps in which the store counts the work that no size shows.
    pub const STEP: u64 = 20;
    /// One entity that a commit moves, or looks at, because of who owns it.
    pub const FOLLOW: u64 = 1000;
    /// One descent of an index.
    pub const SEARCH: u64 = 500;
    /// One handler that an event is offered to. The sender pays this, and the handler the rest.
    pub const DELIVERY: u64 = 500;
    /// Replacing an instance that has trapped.
    pub const FAULT: u64 = 1_000_000;

    /// What reading one row through a binding costs beside its bytes.
    pub fn conversion(binding: &wardian_store::Binding) -> u64 {
        if binding.view().decodes() { CONVERSION } else { 0 }
    }

    /// Spawning alike entities, each of which is so large.
    pub fn spawn(count: u32, size: usize) -> u64 {
        ENTITY + u64::from(count) * (VISIT + bytes(size))
    }

    /// Copying and checking so many bytes.
    pub fn bytes(len: usize) -> u64 {
        len as u64 / 4
    }
}
