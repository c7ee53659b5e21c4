//! The one seam between the world and whatever runs a module's code.

use std::any::Any;

use wardian_abi::{Declaration, Handled};

use crate::Call;

/// A module's code: the `guest` interface of `wardian.wit`.
pub trait Code: Send + Sync {
    /// What the module brings and uses. Nothing in the answer has been checked.
    fn describe(&self) -> Result<Declaration, Trap>;

    /// Runs the system with this index in the declaration.
    fn run_system(&self, call: &mut Call, system: u32) -> Returned<()>;

    /// Runs the handler with this index in the declaration.
    fn run_handler(&self, call: &mut Call, handler: u32, delivery: Delivery) -> Returned<Handled>;

    /// Whether it has the `bursts` interface.
    fn takes_bursts(&self) -> bool {
        false
    }

    /// Runs a handler on each event of a burst, and says whether that came to the same as one by one.
    fn run_burst(&self, _call: &mut Call, _handler: u32, _burst: &Burst) -> Result<bool, Trap> {
        Ok(false)
    }

    /// Runs the listener with this index in the declaration.
    fn run_listener(&self, call: &mut Call, listener: u32, changes: &[u8]) -> Returned<()>;

    /// Runs the migration with this index in the declaration, and takes what that burns from `fuel`.
    fn migrate(&self, migration: u32, rows: &[u8], fuel: &mut u64) -> Returned<Vec<u8>>;
}

/// The game's own state, which it lends to its native code for one tick.
pub type Context<'a> = Option<&'a (dyn Any + Sync)>;

/// How a run ended: with a trap, with an error of the module's own, or with a value.
pub type Returned<T> = Result<Result<T, String>, Trap>;

/// The arguments of `run-handler`.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    /// An entity, a prefab or the world.
    pub target: u64,
    /// The event's row, as the module declared it.
    pub event: &'a [u8],
    /// A chunk for each `with` term of the filter.
    pub components: &'a [u8],
}

/// The arguments of `run-burst`.
#[derive(Default)]
pub struct Burst {
    /// Different entities, at least one.
    pub targets: Vec<u64>,
    /// A chunk for each.
    pub events: Vec<u8>,
    /// Likewise.
    pub components: Vec<u8>,
}

/// Why a run could not go on. Its texts may be a stranger's, and are not yet escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Trap {
    /// What went wrong.
    pub message: String,
    /// The module's functions that were running, innermost first.
    pub backtrace: Vec<String>,
}

impl Trap {
    /// A trap with no backtrace.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), backtrace: Vec::new() }
    }

    /// The module has spent all of `granted`.
    pub fn out_of_fuel(granted: u64) -> Self {
        Self::new(format!("it used up its budget of {granted} fuel; is it in an endless loop?"))
    }

    /// The module's run has reached [`Call::deadline`].
    pub fn out_of_time(limit: std::time::Duration) -> Self {
        Self::new(format!("it ran for longer than the limit of {limit:?} (`time`)"))
    }

    /// The module gave the host something that the contract does not allow.
    pub(crate) fn breach(what: impl std::fmt::Display) -> Self {
        Self::new(format!("it broke the contract: {what}"))
    }
}
