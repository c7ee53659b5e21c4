//! Scenes: instances of prefabs that enter the world together.
//!
//! A scene's `file` is read into items. Each item's `placing` edits its prefab's entities, and
//! keeps only those. Last, `owners` checks what the instances own of each other.

mod file;
mod owners;
mod placing;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub(super) use placing::resolve;

use super::names::{Names, Viewpoint};
use super::{Link, Prefab, PrefabEntity, Undeclared};

/// The most entities of one scene.
const MAX_ENTITIES: usize = 1_000_000;

/// Every scene of the loaded modules.
#[derive(Debug, Default)]
pub struct Scenes {
    names: Names,
    /// One for each of `names`, and `None` for those that were left out.
    slots: Vec<Option<Arc<Scene>>>,
}

/// A scene whose names have all been looked up.
#[derive(Debug)]
#[non_exhaustive]
pub struct Scene {
    /// `module:name`, in the letter case of its file.
    pub name: String,
    /// In the order of its file.
    pub(crate) placements: Vec<Placement>,
    /// The number of its instances. Their roots are numbered from 0, in the order of `placements`.
    pub instances: u32,
    /// The number of its entities, with those of included prefabs.
    pub entities: usize,
    id: u64,
    cast: Cast,
    /// The undeclared components of each entity where it has changed them, with their key.
    undeclared: Vec<(u64, Arc<Undeclared>)>,
}

/// Some alike instances of one prefab.
#[derive(Debug)]
pub(crate) struct Placement {
    /// The prefab's id. That prefab is loaded.
    pub prefab: u64,
    /// The numbers of their roots. There is at least one.
    pub roots: Range<u32>,
    /// The entities of each, with those of included prefabs.
    pub instance_size: usize,
    /// The entities that differ from the prefab's, by index.
    changed: Vec<(usize, PrefabEntity)>,
}

/// A scene's named instances, by their names in lower case: each name as it is spelt, and its roots.
#[derive(Debug, Default)]
pub(super) struct Cast(indexmap::IndexMap<String, (String, Range<u32>)>);

impl Cast {
    pub fn find(&self, name: &str) -> Option<Range<u32>> {
        Some(self.0.get(&name.to_lowercase())?.1.clone())
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.values().map(|(name, _)| name.as_str())
    }
}

impl Scenes {
    pub(super) fn new(names: Names, slots: Vec<Option<Arc<Scene>>>) -> Self {
        Self { names, slots }
    }

    /// The scenes in the load order of their modules, and then by name.
    pub fn iter(&self) -> impl Iterator<Item = &Scene> {
        self.slots.iter().flatten().map(|scene| &**scene)
    }

    /// The scene called `module:name`, or by a bare name that only one has, in any letter case.
    pub fn find(&self, name: &str) -> Result<&Arc<Scene>, String> {
        self.names.pick(&self.slots, name, Viewpoint::All)
    }

    pub(super) fn undeclared(&self) -> impl Iterator<Item = ((u64, u64), &Arc<Undeclared>)> {
        self.iter().flat_map(|scene| scene.undeclared.iter().map(|(key, data)| ((*key, scene.id), data)))
    }
}

impl Scene {
    /// The numbers of the roots of the instances called `name`, in any letter case.
    pub fn named(&self, name: &str) -> Option<Range<u32>> {
        self.cast.find(name)
    }
}

impl Placement {
    /// Its `prefab` as the scene wants it, given the id of the scene's first root.
    pub fn apply<'a>(&self, prefab: &'a Prefab, first_root: u64) -> Cow<'a, Prefab> {
        let mut prefab = Cow::Borrowed(prefab);
        for (index, entity) in &self.changed {
            let mut entity = entity.clone();
            let links = entity.components.iter_mut().flat_map(|component| &mut component.links);
            for links in links.filter(|links| links.targets.iter().any(|to| matches!(to, Link::Entity(_)))) {
                for target in &mut Arc::make_mut(links).targets {
                    if let Link::Entity(number) = target {
                        *number += first_root;
                    }
                }
            }
            prefab.to_mut().entities[*index] = entity;
        }
        prefab
    }
}
