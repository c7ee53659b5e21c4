//! The loaded modules and their world.

use std::sync::Arc;

use parking_lot::Mutex;
use wardian_abi::{self as abi, Clock, PREFAB_BIT, WORLD};
use wardian_store::{Binding, Entity, Schema, Store};

use crate::built_in::Origins;
use crate::content::{Prefab, Prefabs};
use crate::journal::Journal;
use crate::module::Module;
use crate::queue::Queue;
use crate::schedule::Schedule;
use crate::types::Types;
use crate::{Attempt, Bound, Error, Limits, ModuleReport};

/// A world with its modules. Any thread may run transactions on it, while one runs its ticks.
pub struct Runtime {
    /// The entities.
    pub store: Store,
    /// Every prefab, resolved.
    pub prefabs: Prefabs,
    pub(crate) limits: Limits,
    pub(crate) seed: u64,
    /// In load order.
    pub(crate) modules: Vec<Module>,
    pub(crate) types: Types,
    pub(crate) origins: Origins,
    pub(crate) schedule: Schedule,
    pub(crate) clock: Mutex<Clock>,
    pub(crate) queue: Mutex<Queue>,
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

    /// Binds the game's picture of a type. A bare name must be that of exactly one loaded type.
    pub fn bind(&self, declared: abi::Schema) -> Result<Bound, String> {
        let name = &declared.name;
        let mut named = self.types.schemas().filter(|schema| schema.short_name().eq_ignore_ascii_case(name));
        let owner = match (named.next(), named.next()) {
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

    /// Whether a target is the world, a living entity or a loaded prefab.
    pub fn exists(&self, attempt: &mut Attempt, target: u64) -> bool {
        match target & PREFAB_BIT {
            0 => target == WORLD || attempt.store.exists(Entity(target)),
            _ => self.prefabs.get(target).is_some(),
        }
    }

    /// Puts a target's component in `row`, if it has one.
    #[inline]
    pub fn get(
        &self,
        attempt: &mut Attempt,
        target: u64,
        component: &Binding,
        row: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        match target & PREFAB_BIT {
            0 => Ok(attempt.store.get(Entity(target), component, row)?),
            _ => self.get_of_prefab(target, component, row),
        }
    }

    /// Puts a component of a prefab's root in `row`, if it has one.
    pub fn get_of_prefab(&self, prefab: u64, component: &Binding, row: &mut Vec<u8>) -> Result<bool, Error> {
        row.clear();
        let Some(stored) = self.prefabs.get(prefab).and_then(|prefab| root_row(prefab, component)) else {
            return Ok(false);
        };
        row.extend_from_slice(&component.view().read(stored)?);
        Ok(true)
    }

    pub(crate) fn has(&self, attempt: &mut Attempt, target: u64, component: &Binding) -> bool {
        match target & PREFAB_BIT {
            0 => attempt.store.has(Entity(target), component),
            _ => self.prefabs.get(target).is_some_and(|prefab| root_row(prefab, component).is_some()),
        }
    }

    /// The prefabs whose root has a component, ordered by name.
    pub fn prefabs_with(&self, component: &Binding) -> Vec<u64> {
        self.prefabs.iter().filter(|prefab| root_row(prefab, component).is_some()).map(|p| p.id).collect()
    }

    /// The entity that a write to `target` goes to.
    #[inline]
    pub fn writable(&self, target: u64) -> Result<Entity, Error> {
        if target & PREFAB_BIT == 0 {
            return Ok(Entity(target));
        }
        let name = &self.prefabs.get(target).ok_or_else(|| Error::no_prefab(target))?.name;
        Err(Error::ReadOnly(format!("`{name}` is a prefab, and prefabs never change")))
    }
}

fn root_row<'a>(prefab: &'a Prefab, component: &Binding) -> Option<&'a [u8]> {
    Some(&prefab.entities[prefab.root].component(component.index())?.row)
}
