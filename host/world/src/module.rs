//! A loaded module: its code, its systems and handlers, and what they have used.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use wardian_store::{IdStream, Query, Watcher};

use crate::content::Manifest;
use crate::placement::Wish;
use crate::{Bound, Code, ComponentType, EventType};

pub(crate) struct Module {
    pub manifest: Manifest,
    /// Its `.wasm` file or folder.
    pub origin: String,
    pub usage: Mutex<Usage>,
}

/// What systems, handlers and listeners have in common.
pub(crate) struct Function {
    /// `module:name`.
    pub name: String,
    /// Its module's place in the load order.
    pub module: usize,
    pub code: Arc<dyn Code>,
    /// One for each schema of its code's declaration.
    pub types: Arc<[Bound]>,
    /// Its place among the declaration's systems, handlers or listeners.
    pub index: u32,
    pub queries: Vec<Query>,
    /// What its tracking terms are relative to, if it has any.
    pub watcher: Option<Watcher>,
    /// A hash of its name, which keys its random numbers.
    pub key: u64,
    pub ids: IdStream,
}

pub(crate) struct Handler {
    pub function: Function,
    pub event: EventType,
    pub with: Vec<ComponentType>,
    pub without: Vec<ComponentType>,
    /// By index, the components that its filter counts even where they are disabled.
    pub even_disabled: Vec<usize>,
    pub wishes: Vec<Wish>,
    pub priority: i32,
    pub required: bool,
}

/// What a module has used since it was loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The runs of its systems and handlers, with those that lost a conflict and ran again.
    pub runs: u64,
    /// The time that they took, without that of the handlers that they sent to.
    pub time: Duration,
    /// The fuel that they burnt. A native module burns none.
    pub fuel: u64,
    /// The runs that trapped, ran out of a budget or gave an invalid result.
    pub faults: u64,
    /// The runs that returned an error.
    pub errors: u64,
}

/// A loaded module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModuleReport {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The file or folder that it came from.
    pub origin: String,
    /// What it has used.
    pub usage: Usage,
}

impl Module {
    pub fn report(&self) -> ModuleReport {
        ModuleReport {
            name: self.manifest.name.clone(),
            version: self.manifest.version.to_string(),
            origin: self.origin.clone(),
            usage: *self.usage.lock(),
        }
    }
}
