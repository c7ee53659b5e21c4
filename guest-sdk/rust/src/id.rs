//! Entities, prefabs, the targets that stand for either, sectors and timers.

use std::fmt;

use wardian_abi::{PREFAB_BIT, WORLD};

/// An entity's id. It is never given to another entity, so a stale one simply reads as absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Entity(u64);

/// A field's entity that is part of the one that holds it, at any depth. It has no other owner, and is
/// despawned, cloned and moved with this one. Clearing the field releases it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owned(pub Entity);

/// A prefab. Its number depends on its name alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Prefab(u64);

/// An event that is waiting for its time. Keep it in a field, to cancel it later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Timer(u64);

/// What an event is sent to, or a component is read from: an entity, a prefab or the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target(u64);

/// A part of the world, such as a level or a chunk of a map. Any number names one. An entity is in
/// sector 0 unless it is put elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sector(pub u64);

macro_rules! id {
    ($($name:ident)*) => {$(
        impl $name {
            /// What a field holds until it is set.
            pub const NONE: Self = Self(0);

            /// Whether this is [`Self::NONE`].
            pub const fn is_none(self) -> bool {
                self.0 == 0
            }

            /// The id as a number.
            pub const fn to_bits(self) -> u64 {
                self.0
            }

            /// The id with this number.
            pub const fn from_bits(bits: u64) -> Self {
                Self(bits)
            }
        }
    )*};
}

id!(Entity Prefab Timer);

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Target {
    /// The world as a whole.
    pub const WORLD: Self = Self(WORLD);

    /// The entity, if the target is one.
    pub fn entity(self) -> Option<Entity> {
        (self != Self::WORLD && self.0 & PREFAB_BIT == 0).then_some(Entity(self.0))
    }

    /// The prefab, if the target is one.
    pub fn prefab(self) -> Option<Prefab> {
        (self.0 & PREFAB_BIT != 0).then_some(Prefab(self.0))
    }

    #[doc(hidden)]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    #[doc(hidden)]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

// A field can hold none, or any number that another module put there. Neither may turn an entity
// into the world or a prefab, nor the other way round.

impl From<Entity> for Target {
    #[inline]
    fn from(Entity(id): Entity) -> Self {
        Self(if (1..PREFAB_BIT).contains(&id) { id } else { wardian_abi::NO_ENTITY })
    }
}

impl From<Owned> for Target {
    fn from(Owned(entity): Owned) -> Self {
        entity.into()
    }
}

impl From<Prefab> for Target {
    fn from(Prefab(id): Prefab) -> Self {
        Self(id.max(PREFAB_BIT))
    }
}
