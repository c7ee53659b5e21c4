//! Prefabs: from the modules' files to rows that are ready to spawn.
//!
//! The `catalog` says which files make up each prefab, and each is parsed into a `layer`. The `lineage`
//! puts parents before children. A `draft` starts as its parent and takes its layers one by one.
//! Then `inclusion` follows the entity fields that spawn other prefabs. Last comes each `scene`, whose
//! instances `edit` their prefabs' entities as a layer does.
//!
//! Files need `grants` as code does. An `edit` checks the components that a file names, `reshaping` and
//! `claims` what a patch changes beyond those, and `spawning` the prefabs that others are made of.

mod budget;
mod catalog;
mod claims;
mod components;
mod custody;
mod draft;
mod edit;
mod grants;
mod inclusion;
mod json;
mod layer;
mod lineage;
mod names;
mod ownership;
mod references;
mod reshaping;
mod resolver;
mod scene;
mod spawning;
mod undeclared;

use std::sync::Arc;

pub(crate) use components::VACANT;
pub(crate) use json::{row_to_json, row_to_json_with};
use names::{Names, Viewpoint};
use resolver::Resolver;
use rustc_hash::FxHashMap;
#[cfg(test)]
pub(super) use scene::Placement;
pub use scene::{Scene, Scenes};
pub(crate) use undeclared::{Spellings, undeclared_key};
use wardian_store::{Schema, Value};

use super::reporter::Reporter;
use super::text::Span;
use super::{Digest, Modules, Problem, needs};

/// Components as JSON, by name.
pub(crate) type Undeclared = serde_json::Map<String, serde_json::Value>;

/// Every prefab of the loaded modules.
#[derive(Debug, Default)]
pub struct Prefabs {
    /// The scenes that are made of them.
    pub scenes: Scenes,
    names: Names,
    /// One for each of `names`, and `None` for those that were left out.
    slots: Vec<Option<Prefab>>,
    by_id: FxHashMap<u64, usize>,
}

/// A prefab with its parents, override and deltas applied.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prefab {
    /// A hash of its name, so the same whatever else is loaded. Prefab fields hold it.
    pub id: u64,
    /// `module:name`, in the letter case of its file.
    pub name: String,
    /// The index of the entity that stands for an instance as a whole.
    pub root: usize,
    /// Whether its instances are saved.
    pub persisted: bool,
    /// At least one. A parent's come first.
    pub entities: Vec<PrefabEntity>,
    /// The file that defines it, or the override that replaced that.
    pub file: String,
    /// The entities of one instance, with those of the prefabs that it includes.
    pub(crate) instance_size: usize,
    /// Whether another of its entities owns the root, which nothing else can then.
    root_is_owned: bool,
    custody: Arc<custody::Custody>,
}

/// One entity of a prefab.
#[derive(Clone, Debug)]
pub struct PrefabEntity {
    /// Unique in its prefab, letter case aside.
    pub name: String,
    /// Sorted by id.
    pub components: Vec<PrefabComponent>,
    /// The components that no loaded module declares, spelt as in their files.
    pub(crate) undeclared: Arc<Undeclared>,
    provenance: Arc<undeclared::Provenance>,
    /// [`undeclared_key`] of `undeclared`.
    pub(crate) undeclared_key: u64,
    /// The id of the scene that has changed `undeclared`, if one has.
    kept_in_scene: Option<u64>,
}

/// One component of a prefab's entity. Prefabs that inherit it unchanged share its data.
#[derive(Clone, Debug)]
pub struct PrefabComponent {
    /// The component's id.
    pub component: usize,
    /// Its values, with no entity in any field, and without the map entries that an entity keys.
    pub row: Arc<[u8]>,
    /// Present if a field names an entity, and then the row to spawn must be made from these.
    pub links: Option<Arc<Links>>,
    /// For each field, the file that set it.
    files: Arc<[Option<Arc<str>>]>,
    /// The module whose delta or override added it, unless an author has named it since.
    patcher: Option<usize>,
}

/// The values of a component that refers to entities that exist only once it is spawned.
#[derive(Clone, Debug)]
pub struct Links {
    /// One for each field. `Value::Entity(k)` stands for `targets[k - 1]`, or for none if `k` is 0.
    pub values: Vec<Value>,
    /// One for each mention in `values`.
    pub targets: Vec<Link>,
    /// One for each target.
    mentions: Vec<Mention>,
}

/// What an entity field of a prefab stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// The entity with this index, in the same instance.
    Sibling(usize),
    /// The root of a fresh instance of the prefab with this id. That prefab is loaded, and such
    /// instances nest at most 64 deep.
    Instance(u64),
    /// Another instance of a scene: the number of its root among the scene's, which
    /// `Placement::apply` turns into its id.
    Entity(u64),
}

/// Where and how a file names an entity.
#[derive(Clone, Copy, Debug)]
struct Mention {
    layer: usize,
    span: Span,
    owned: bool,
}

pub(super) fn prefab_id(name: &str) -> u64 {
    wardian_abi::PREFAB_BIT | Digest::of(name.to_lowercase().as_bytes()).prefix()
}

impl Prefabs {
    /// Resolves the prefabs of `modules`, and checks the grants that their files and manifests need.
    /// A component's id is its index in `components`.
    ///
    /// With `ignore_missing`, a prefab that needs an absent one is left out with a warning. After an
    /// error the result is consistent, but lacks whatever was wrong.
    pub(crate) fn resolve(
        modules: &Modules,
        components: &[Arc<Schema>],
        events: &[Arc<Schema>],
        ignore_missing: bool,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let reporter = &Reporter::new(problems);
        let (names, slots, scenes) = Resolver::run(modules, components, ignore_missing, reporter);
        let ids = slots.iter().enumerate().filter_map(|(index, slot)| Some((slot.as_ref()?.id, index)));
        let prefabs = Self { by_id: ids.collect(), names, slots, scenes };
        needs::check(modules, components.iter().chain(events), &prefabs, reporter);
        prefabs
    }

    /// The number of prefabs. A redirect is none.
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    /// Whether there is no prefab.
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// The prefabs by name, letter case aside.
    pub fn iter(&self) -> impl Iterator<Item = &Prefab> {
        self.slots.iter().flatten()
    }

    /// The prefab with this id.
    pub fn get(&self, id: u64) -> Option<&Prefab> {
        self.slots[*self.by_id.get(&id)?].as_ref()
    }

    /// The prefab called `name`, in any letter case. A bare name is looked for in `from_module` and
    /// then in its dependencies, or without one in all modules; it must have a single match.
    pub(crate) fn lookup(&self, name: &str, from_module: Option<&str>) -> Option<&Prefab> {
        self.slots[self.names.find(name, self.names.viewpoint(from_module)).ok()?].as_ref()
    }

    /// The prefab called `name`, as `lookup` finds it. A miss costs a search for what was meant.
    pub fn find(&self, name: &str, from_module: Option<&str>) -> Result<&Prefab, String> {
        self.names.pick(&self.slots, name, self.names.viewpoint(from_module))
    }

    /// The prefab with this full name unless it was left out, or else a message and help.
    pub(super) fn explained(
        &self,
        name: &str,
        reporter: &Reporter,
    ) -> Result<Option<&Prefab>, (String, Option<String>)> {
        let found = self.names.find(name, Viewpoint::All).map(|index| self.slots[index].as_ref());
        found.map_err(|miss| self.names.explain(name, &miss, reporter.may_compare(self.names.len())))
    }

    /// The undeclared components at each place that [`Prefab::place_of_undeclared`] gives.
    pub(crate) fn all_undeclared(&self) -> impl Iterator<Item = ((u64, u64), Arc<Undeclared>)> {
        let of_prefabs = self
            .iter()
            .flat_map(|it| it.entities.iter().map(|one| ((one.undeclared_key, it.id), &one.undeclared)));
        let all = of_prefabs.chain(self.scenes.undeclared()).filter(|(_, data)| !data.is_empty());
        all.map(|(place, data)| (place, data.clone()))
    }
}

impl Prefab {
    /// Where an entity's undeclared components are kept: their key, and a prefab's or scene's id.
    pub(crate) fn place_of_undeclared(&self, entity: usize) -> (u64, u64) {
        let entity = &self.entities[entity];
        (entity.undeclared_key, entity.kept_in_scene.unwrap_or(self.id))
    }
}

impl PrefabEntity {
    fn empty(name: &str) -> Self {
        Self {
            name: name.into(),
            components: Vec::new(),
            undeclared: Arc::default(),
            provenance: Arc::default(),
            undeclared_key: 0,
            kept_in_scene: None,
        }
    }

    /// What an heir is charged for it. Links are shared, but each heir's are walked again.
    fn cost_of_copy(&self) -> usize {
        let links: usize =
            self.components.iter().flat_map(|c| &c.links).map(|links| links.targets.len()).sum();
        2 * (size_of::<Self>() + self.name.len()) + size_of_val(self.components.as_slice()) + 16 * links
    }

    /// Its component with this id.
    pub fn component(&self, component: usize) -> Option<&PrefabComponent> {
        self.components.binary_search_by_key(&component, |c| c.component).ok().map(|at| &self.components[at])
    }
}
