//! The loaded modules and their world.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use wardian_abi::{self as abi, Clock};
use wardian_store::{Schema, Store};

use crate::built_in::Origins;
use crate::content::Prefabs;
use crate::crew::Crew;
use crate::journal::Journal;
use crate::lifecycle::Listener;
use crate::module::{Handler, Module};
use crate::post::Post;
use crate::schedule::Schedule;
use crate::types::Types;
use crate::{Bound, Limits, ModuleReport};

/// A world with its modules. Any thread may run transactions on it, while one runs its ticks.
pub struct Runtime {
    /// The entities.
    pub store: Store,
    /// Every prefab, resolved.
    pub prefabs: Prefabs,
    pub(crate) limits: Limits,
    pub(crate) totals: crate::Totals,
    pub(crate) seed: u64,
    /// Unique in this process, so that a native module that serves two worlds can tell their tokens apart.
    pub(crate) number: u64,
    /// In load order.
    pub(crate) modules: Vec<Module>,
    pub(crate) types: Types,
    pub(crate) origins: Origins,
    pub(crate) sector_changes: crate::scene::Requests,
    /// The places in `modules` of those whose code could be linked, by name.
    pub(crate) working_modules: HashMap<String, usize>,
    /// Replaced between ticks, when the game adds or removes a system.
    pub(crate) schedule: Mutex<Arc<Schedule>>,
    /// By event, in order.
    pub(crate) handlers: Vec<Vec<Handler>>,
    /// By event, whether the game has ever subscribed to it.
    pub(crate) subscribed: Vec<AtomicBool>,
    /// Ordered by component, and then as they were loaded.
    pub(crate) listeners: Vec<Listener>,
    pub(crate) crew: Crew,
    /// Those of this tick, and whether there are any.
    pub(crate) strikes: Mutex<crate::strikes::Strikes>,
    pub(crate) has_strikes: AtomicBool,
    pub(crate) clock: Mutex<Clock>,
    pub(crate) post: Mutex<Post>,
    pub(crate) journal: Mutex<Journal>,
}

impl Runtime {
    /// The modules in load order, with what they have used.
    pub fn modules(&self) -> Vec<ModuleReport> {
        self.modules.iter().map(Module::report).collect()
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
