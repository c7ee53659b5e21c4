//! Read-only views of the world.

use wardian_sdk::internal::{TypeInfo, from_row};
use wardian_sdk::{Component, Terms};
use wardian_store as store;

use crate::error::refusal;
use crate::query::Source;
use crate::{Entity, Result, Rows, Target, World};

/// The committed world at one moment. It is cheap to take, never changes, and holds up nobody.
/// While it is kept, so is the old value of whatever is written.
pub struct Snapshot {
    world: World,
    store: store::Snapshot,
}

impl Snapshot {
    pub(crate) fn open(world: &World) -> Self {
        Self { world: world.clone(), store: world.runtime().store.snapshot() }
    }

    /// Whether an entity lives.
    pub fn exists(&self, entity: Entity) -> bool {
        self.store.exists(store::Entity(Target::from(entity).to_bits()))
    }

    /// A copy of a component of an entity or a prefab, if it has one.
    pub fn get<T: Component>(&self, target: impl Into<Target>) -> Result<Option<T>> {
        let (target, component, mut row) =
            (target.into(), self.world.component(TypeInfo::of::<T>())?, Vec::new());
        let found = match target.prefab() {
            Some(prefab) => {
                self.world.runtime().get_of_prefab(prefab.to_bits(), component.binding(), &mut row)
            }
            None => self
                .store
                .get(store::Entity(target.to_bits()), component.binding(), &mut row)
                .map_err(Into::into),
        };
        Ok(found.map_err(refusal)?.then(|| from_row(&row)))
    }

    /// The entities that have the components `T`, such as `(Entity, &Position)`.
    pub fn query<T: Terms>(&self) -> Rows<'_, T> {
        Rows::new(&self.world, Source::Snapshot(&self.store))
    }
}
