//! Lifecycle events: what a commit did to a component.

use wardian_abi::{self as abi, ChangeKind};

use crate::data::from_row;
use crate::{Component, Entity};

/// The net effect of one commit on one entity's `T`. A listener gets a slice of these.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change<T> {
    /// Whose component it is. Later commits may have changed or despawned it by now.
    pub entity: Entity,
    /// What happened.
    pub kind: ChangeKind,
    /// The value before the commit, if there was one.
    pub before: Option<T>,
    /// The value after it. For `Enabled` and `Disabled`, both are this one.
    pub after: Option<T>,
    /// Whether the entity was loaded or unloaded with its sector, and not spawned or despawned.
    pub with_sector: bool,
}

pub(crate) fn read<T: Component>(mut bytes: &[u8]) -> Vec<Change<T>> {
    let changes = std::iter::from_fn(|| abi::Change::take(&mut bytes)).map(
        |abi::Change { entity, kind, rows, with_sector }| {
            let [before, after] = rows.map(|row| row.map(from_row));
            Change { entity: Entity::from_bits(entity), kind, before, after, with_sector }
        },
    );
    changes.collect()
}
