//! The loaded modules and their world.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use wardian_abi::{self as abi, Clock};
use wardian_store::{Binding, Schema, Store};

use crate::conduct::Conduct;
use crate::content::{Manifest, Prefabs};
use crate::crew::Crew;
use crate::image::{Baselines, Dormant};
use crate::journal::{self, Journal};
use crate::ledger::Ledger;
use crate::lifecycle::Listener;
use crate::migration::Migrations;
use crate::module::{Handler, Module};
use crate::post::Post;
use crate::queue::Sender;
use crate::roster::Roster;
use crate::schedule::Schedule;
use crate::tape::Tape;
use crate::types::Types;
use crate::{Bound, Limits, Totals};

/// A world with one set of modules. Any thread may run transactions on it, while one runs its ticks.
/// A reload makes another, on the same [`Core`].
pub struct Runtime {
    pub(crate) core: Arc<Core>,
    /// Every prefab, resolved.
    pub prefabs: Prefabs,
    /// Unique in this process, so that a module can tell the tokens of two worlds, or two loads, apart.
    pub number: u64,
    /// In load order.
    pub(crate) modules: Vec<Arc<Module>>,
    /// By id, each loaded module's place there.
    pub(crate) ranks: Vec<Option<usize>>,
    /// How many of them are sandboxed and have code.
    pub(crate) strangers: usize,
    /// The places of those whose code could be linked, by name.
    pub(crate) working_modules: HashMap<String, usize>,
    pub(crate) types: Types,
    pub(crate) migrations: Migrations,
    /// The first values that the policy gives to resources, by index.
    pub(crate) first_resources: Vec<(usize, Vec<u8>)>,
    /// As the modules declare it.
    pub(crate) planned: Arc<Schedule>,
    /// Replaced between ticks, when the game adds or removes a system.
    pub(crate) schedule: Mutex<Arc<Schedule>>,
    pub(crate) removed_systems: Mutex<HashSet<String>>,
    /// Made when they are first needed.
    pub(crate) baselines: Mutex<Option<Arc<Baselines>>>,
    /// By prefab and `wardian:Part`, the index of the entity. Filled in as prefabs are asked for.
    pub(crate) prefab_parts: Mutex<HashMap<u64, HashMap<u64, usize>>>,
    /// By event, in order.
    pub(crate) handlers: Vec<Vec<Handler>>,
    /// By event, whether the game has ever subscribed to it.
    pub(crate) subscribed: Vec<AtomicBool>,
    /// Ordered by component, and then as they were loaded.
    pub(crate) listeners: Vec<Listener>,
}

/// All of a world that outlasts a reload.
pub struct Core {
    /// The entities.
    pub store: Store,
    /// The game's own, and a module's unless the policy says otherwise.
    pub(crate) limits: Limits,
    /// The limits of all modules together.
    pub totals: Totals,
    /// Keys every stream of random numbers.
    pub seed: u64,
    pub(crate) checks_purity: bool,
    /// Whether it mirrors another world.
    pub is_replica: bool,
    /// Whether `init` systems run here. Of the processes that share a world, only one runs them.
    pub runs_init: AtomicBool,
    /// How often it has been replaced with an image.
    pub restores: AtomicU64,
    pub(crate) dormant: Mutex<BTreeMap<String, Dormant>>,
    /// What is being recorded or replayed.
    pub tape: Tape,
    pub(crate) probe: crate::inspection::Probe,
    pub(crate) crew: Crew,
    pub(crate) roster: Mutex<Roster>,
    pub(crate) sector_changes: crate::scene::Requests,
    pub(crate) conduct: Conduct,
    pub(crate) ledger: Mutex<Ledger>,
    pub(crate) clock: Mutex<Clock>,
    pub(crate) post: Mutex<Post>,
    pub(crate) journal: Mutex<Journal>,
}

impl Deref for Runtime {
    type Target = Core;

    #[inline]
    fn deref(&self) -> &Core {
        &self.core
    }
}

impl Runtime {
    #[inline]
    pub(crate) fn module(&self, id: usize) -> Option<&Module> {
        Some(&self.modules[(*self.ranks.get(id)?)?])
    }

    pub(crate) fn sandboxed(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().map(|module| &**module).filter(|module| module.is_stranger)
    }

    pub(crate) fn limits_of(&self, sender: Sender) -> &Limits {
        sender.and_then(|id| self.module(id)).map_or(&self.limits, |module| &module.limits)
    }

    /// The modules' manifests, in load order.
    pub fn manifests(&self) -> impl Iterator<Item = &Arc<Manifest>> {
        self.modules.iter().map(|module| &module.manifest)
    }

    /// Adds a line of the host's own to the next report.
    pub fn log_as_host(&self, level: abi::Level, message: String) {
        let line = || crate::LogLine {
            module: abi::BUILT_IN_MODULE.into(),
            level,
            message: journal::tame(&message),
        };
        self.journal.lock().keep_line(journal::HOST, self.limits.log, line);
    }

    /// `PersistenceInfo`, and the hidden type that says which entity of its prefab an instance's is.
    pub fn origin_types(&self) -> [&Binding; 2] {
        [&self.types.origins.persistence_info, &self.types.origins.part]
    }

    /// The component type that a prefab gives this number.
    pub fn component_at(&self, index: usize) -> &Binding {
        &self.types.components[index]
    }

    /// The component types, in the order by which prefabs number them.
    pub fn component_schemas(&self) -> Vec<Arc<Schema>> {
        self.types.component_schemas()
    }

    /// Binds the game's picture of a type. A bare name must be that of exactly one loaded type of its kind.
    pub fn bind(&self, declared: abi::Schema) -> Result<Bound, String> {
        let name = &declared.name;
        let named = || self.types.schemas().filter(|schema| schema.short_name().eq_ignore_ascii_case(name));
        // One module's event may share its name with another's component. A type of the wrong kind is
        // still taken where it is all there is, since binding to it tells the game what is wrong.
        let mut alike = named().filter(|schema| schema.kind as u32 == declared.kind);
        let owner = match (alike.next().or_else(|| named().next()), alike.next()) {
            _ if name.contains(':') => "",
            (Some(only), None) => only.module(),
            (Some(a), Some(b)) => {
                let (a, b) = (&a.name, &b.name);
                return Err(format!(
                    "`{name}` may be `{a}` or `{b}`; say which with `#[wardian(of = \"…\")]`"
                ));
            }
            (None, _) => return Err(format!("no loaded module declares `{name}`")),
        };
        self.types.bind(Arc::new(Schema::new(owner, declared).map_err(|why| why.to_string())?))
    }
}
