//! The components that the host owns.

use crate::{Component, Entity, Prefab};

/// What an entity is called. Any module may read and write it, and it need not be unique.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[wardian(of = "wardian")]
pub struct Name {
    /// The name.
    #[wardian(index)]
    pub value: String,
}

/// Where an instance of a prefab came from. Only the host writes it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[wardian(of = "wardian")]
#[non_exhaustive]
pub struct PersistenceInfo {
    /// The prefab that the entity is part of.
    #[wardian(index)]
    pub prefab: Prefab,
    /// The root of the instance that it came with, or none if it was spawned in its own right.
    pub parent: Entity,
    /// Whether its prefab asks for it to be saved.
    pub persisted: bool,
    /// Whether it is the entity that stands for its instance.
    pub root: bool,
}

impl PersistenceInfo {
    #[doc(hidden)]
    pub fn roots(entities: Vec<Entity>, origins: Vec<Option<Self>>) -> Vec<Entity> {
        entities
            .into_iter()
            .zip(origins)
            .filter_map(|(entity, origin)| origin?.root.then_some(entity))
            .collect()
    }
}
