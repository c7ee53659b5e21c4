//! The identities of entities and component types, and where an entity's data lies.

use std::fmt;

/// The entities that one page holds.
pub(crate) const PAGE_SLOTS: usize = 1024;

/// A point in the store's history: the number of commits so far.
pub(crate) type Revision = u64;

/// An entity's id. Once committed, it is never given to another entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Entity(pub u64);

impl Entity {
    /// No entity: the target that stands for the world, and the owner of what resources own.
    pub const WORLD: Self = Self(wardian_abi::WORLD);

    /// The id `count` places later in the same reservation.
    #[must_use]
    pub fn offset(self, count: usize) -> Self {
        Self(self.0 + count as u64)
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A part of the world that is queried and moved as a unit. Any number names one; the default is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sector(pub u64);

/// A source of ids. Each system and handler has its own, so that the ids which it gets do not
/// depend on what else runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IdStream(u32);

impl IdStream {
    /// The game's own stream, which is shared by its threads and never causes a conflict.
    pub const HOST: Self = Self(0);
    /// An id is a stream's number above a count of this many bits; the top bit marks prefabs.
    pub(crate) const COUNT_BITS: u32 = 40;
    const STREAMS: u64 = 1 << (63 - Self::COUNT_BITS);

    /// The stream, other than the host's, that `key` falls on.
    pub fn from_key(key: u64) -> Self {
        Self((key % (Self::STREAMS - 1) + 1) as u32)
    }

    /// The number of an id's stream, and how many ids that had handed out with this one.
    pub(crate) fn split(entity: Entity) -> (u64, u64) {
        (entity.0 >> Self::COUNT_BITS, entity.0 % (1 << Self::COUNT_BITS))
    }

    /// One more than a key that falls on it.
    pub fn number(self) -> u64 {
        u64::from(self.0)
    }
}

/// A component type's index in its store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ComponentId(pub u32);

impl ComponentId {
    /// Ids are kept as a component that every live entity has. Being alive is then versioned,
    /// written and validated just as any value is.
    pub const IDS: Self = Self(0);
    /// The first row of a page holds the whole page's sector, unless that has always been the default.
    pub const SECTOR: Self = Self(1);
    /// The sector that an entity will be moved to. Only transactions hold it.
    pub const MOVED: Self = Self(2);
    /// Holds nothing but the schema that hidden tags share.
    pub const TAG: Self = Self(3);

    /// The hidden tag that is registered right after each component.
    pub fn disabled(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A page's index. Those from [`PageId::FIRST_UNBORN`] on belong to one transaction's spawns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct PageId(pub u32);

impl PageId {
    pub const FIRST_UNBORN: Self = Self((1 << 31) / PAGE_SLOTS as u32);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Which of its transaction's unborn pages this is.
    pub fn unborn(self) -> Option<usize> {
        self.index().checked_sub(Self::FIRST_UNBORN.index())
    }

    pub fn slot(self, row: usize) -> Slot {
        Slot(self.0 * PAGE_SLOTS as u32 + row as u32)
    }
}

/// A row of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot(pub u32);

impl Slot {
    /// Where the resources are.
    pub const WORLD: Self = Self(0);

    pub fn page(self) -> PageId {
        PageId(self.0 / PAGE_SLOTS as u32)
    }

    pub fn row(self) -> usize {
        self.0 as usize % PAGE_SLOTS
    }
}

/// One component's part of one page.
pub(crate) type CellKey = (PageId, ComponentId);
