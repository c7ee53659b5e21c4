//! A loaded module, and its systems and handlers.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use wardian_store::{Account, IdStream, Query, Watcher};

use crate::content::{Denial, Digest, Grant, Manifest, Rights};
use crate::placement::Wish;
use crate::roster::Standing;
use crate::{Bound, Code, ComponentType, EventType, Limits};

#[derive(Clone)]
pub(crate) struct Module {
    pub manifest: Arc<Manifest>,
    /// Its `.wasm` file or folder.
    pub origin: String,
    pub sha256: Digest,
    /// Its place in the load order.
    pub rank: usize,
    /// Whether it is the game's own, and so has every grant and no budget.
    pub is_trusted: bool,
    /// Whether it has sandboxed code, and so a share of the world's totals.
    pub is_stranger: bool,
    pub rights: Rights,
    pub limits: Limits,
    pub standing: Arc<Standing>,
}

impl Module {
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub fn id(&self) -> usize {
        self.standing.id
    }

    pub fn account(&self) -> Account {
        if self.is_trusted { Account::HOST } else { Account(self.id() as u32 + 1) }
    }

    /// A trusted copy, for the systems that the game adds under its name.
    pub fn as_the_games(&self) -> Self {
        Self { is_trusted: true, ..self.clone() }
    }

    /// Puts a question to its rights.
    pub fn allows(&self, ask: impl FnOnce(&Rights) -> Result<(), Denial>) -> Result<(), Denial> {
        if self.is_trusted { Ok(()) } else { ask(&self.rights) }
    }

    pub fn is_quarantined(&self) -> bool {
        !self.is_trusted && self.standing.is_quarantined.load(Ordering::Relaxed)
    }
}

/// A type that a module's code names, with the most that the module may do with it.
pub(crate) struct Granted {
    pub bound: Bound,
    pub most: Option<Grant>,
}

/// What systems, handlers and listeners have in common.
pub(crate) struct Function {
    /// `module:name`.
    pub name: String,
    pub module: Arc<Module>,
    pub code: Arc<dyn Code>,
    /// One for each schema of its code's declaration.
    pub types: Arc<[Granted]>,
    /// Its place among the declaration's systems, handlers or listeners.
    pub index: u32,
    pub queries: Vec<Query>,
    /// What its tracking terms are relative to, if it has any.
    pub watcher: Option<Watcher>,
    /// A hash of its name, which keys its random numbers.
    pub key: u64,
    pub ids: IdStream,
    /// Whether the policy switches it off, or it runs only on the other side of replication.
    /// It then keeps only its place in the order.
    pub is_disabled: bool,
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
    /// Whether it may change, complete or cancel the event.
    pub intercepts: bool,
}

/// `module:name`, where a bare name is that of `module`.
pub(crate) fn full_name(module: &str, name: &str) -> String {
    let (module, name) = name.split_once(':').unwrap_or((module, name));
    format!("{}:{name}", module.to_ascii_lowercase())
}
