//! Modules that were loaded only to be looked at.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::lineup::Lineup;
use crate::{LoadError, ModuleReport, Plan, Prepared, Problem, Reload, Result};

/// What [`Builder::check`](crate::Builder::check) found. After an error it lacks whatever was wrong.
pub struct Check(pub(crate) Arc<Lineup>);

impl Check {
    /// All errors and warnings.
    pub fn problems(&self) -> &[Problem] {
        &self.0.problems
    }

    /// The modules in load order.
    pub fn modules(&self) -> Vec<ModuleReport> {
        self.0.runtime.modules()
    }

    /// The prefabs' names, sorted.
    pub fn prefabs(&self) -> impl Iterator<Item = &str> {
        self.0.runtime.prefabs.iter().map(|prefab| prefab.name.as_str())
    }

    /// The scenes' names, in the load order of their modules.
    pub fn scenes(&self) -> impl Iterator<Item = &str> {
        self.0.runtime.prefabs.scenes.iter().map(|scene| scene.name.as_str())
    }

    /// A resolved prefab, as `{ name, root, persisted, entities }`.
    pub fn prefab(&self, name: &str) -> Result<Json> {
        let runtime = &self.0.runtime;
        Ok(runtime.prefabs.to_json(self.0.find_prefab(name)?, &runtime.component_schemas()))
    }

    /// The file that set each value of a prefab, by entity, component and field.
    pub fn prefab_sources(&self, name: &str) -> Result<Json> {
        Ok(self.0.find_prefab(name)?.sources(&self.0.runtime.component_schemas()))
    }

    /// What a reload would change in a world of these modules. There are no values here to migrate or
    /// count; [`Host::dry_run`](crate::Host::dry_run) has those of a running world.
    pub fn dry_run(&self, reload: Reload) -> Result<Plan, LoadError> {
        Prepared::start(&self.0, reload).dry_run(&self.0)
    }
}
