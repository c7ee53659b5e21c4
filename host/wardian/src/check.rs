//! Modules that were loaded only to be looked at.

use serde_json::Value as Json;

use crate::{ModuleReport, Problem, Result, World};

/// What [`Builder::check`](crate::Builder::check) found. After an error it lacks whatever was wrong.
pub struct Check {
    pub(crate) world: World,
    pub(crate) problems: Vec<Problem>,
}

impl Check {
    /// All errors and warnings.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The modules in load order.
    pub fn modules(&self) -> Vec<ModuleReport> {
        self.world.runtime().modules()
    }

    /// The prefabs' names, sorted.
    pub fn prefabs(&self) -> impl Iterator<Item = &str> {
        self.world.runtime().prefabs.iter().map(|prefab| prefab.name.as_str())
    }

    /// The scenes' names, in the load order of their modules.
    pub fn scenes(&self) -> impl Iterator<Item = &str> {
        self.world.scenes()
    }

    /// A resolved prefab, as `{ name, root, persisted, entities }`.
    pub fn prefab(&self, name: &str) -> Result<Json> {
        let runtime = self.world.runtime();
        Ok(runtime.prefabs.to_json(self.world.find_prefab(name)?, &runtime.component_schemas()))
    }

    /// The file that set each value of a prefab, by entity, component and field.
    pub fn prefab_sources(&self, name: &str) -> Result<Json> {
        Ok(self.world.find_prefab(name)?.sources(&self.world.runtime().component_schemas()))
    }
}
