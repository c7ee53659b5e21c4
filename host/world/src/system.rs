//! A system or a group of them: what it declared, whether it is on, and how its runs have gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::module::Function;
use crate::placement::Wish;

pub(crate) struct System {
    /// A group's is never called.
    pub function: Function,
    pub options: Options,
    /// If it runs per row, a stream for each part.
    pub part_ids: Vec<wardian_store::IdStream>,
    pub is_on: AtomicBool,
    /// Whether it has a turn to make up, because it was postponed or is an `init` system yet to run.
    pub is_overdue: AtomicBool,
    pub record: Mutex<Record>,
    /// Its declaration, if the game added it to a running world.
    pub added: Option<wardian_abi::System>,
    /// By index, the components that its queries name, and those that they write.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Options {
    /// A stage, or the full name of a group.
    pub parent: String,
    pub wishes: Vec<Wish>,
    pub every: Option<u64>,
    pub replaces: Option<String>,
    pub is_group: bool,
    pub starts_off: bool,
    pub if_any: bool,
    pub per_row: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Record {
    /// The seconds of the ticks that have passed since its last turn.
    pub owed: f64,
    pub runs: u64,
    pub early_runs: u64,
    pub last_time: Duration,
    pub time: Duration,
    /// The tick until which it waits for its turn, because starting early did not pay.
    pub patient_until: u64,
}

/// A system, and how its runs have gone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SystemReport {
    /// `module:name`.
    pub name: String,
    /// Its stage, then the groups that it is in from the outermost on.
    pub path: Vec<String>,
    /// The system whose place it has taken.
    pub replaces: Option<String>,
    /// Whether it and all of those groups are switched on.
    pub is_on: bool,
    /// The turns in which it ran.
    pub runs: u64,
    /// Those in which it ran beside an earlier system, and its result stood.
    pub early_runs: u64,
    /// How long its last turn took, with its commit and the handlers that it sent to.
    pub last_time: Duration,
    /// The same for all of its turns.
    pub time: Duration,
}

impl System {
    pub fn name(&self) -> &str {
        &self.function.name
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed) && !self.function.is_disabled
    }

    pub fn is_due(&self, tick: u64) -> bool {
        self.options.every.is_none_or(|every| tick.is_multiple_of(every))
    }
}
