//! One index as it has been committed, with as much of its past as open snapshots need.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use crate::cell::Stamp;
use crate::entity::{Entity, Revision};
use crate::mask::bits_of;
use crate::schema::Key;

pub(crate) type KeyRange = (Bound<Key>, Bound<Key>);

/// A key, a run of 64 ids, and the commit that replaced this version.
pub(crate) type EntryKey = (Key, u64, Revision);

const CURRENT: Revision = Revision::MAX;

/// Entities that were spawned together often share a key, so one entry holds a run of ids as bits.
#[derive(Default)]
pub(crate) struct Entries(BTreeMap<EntryKey, Version>);

#[derive(Clone, Copy)]
struct Version {
    since: Revision,
    bits: u64,
}

/// Entities of one run that gain or lose one key.
pub(crate) struct Toggle {
    key: Key,
    run: u64,
    bits: u64,
}

impl Toggle {
    /// Adds an entity to the last of `toggles` if it can.
    pub fn push(toggles: &mut Vec<Self>, key: &Key, entity: Entity) {
        let (run, bits) = (entity.0 / 64, 1 << (entity.0 % 64));
        match toggles.iter_mut().rev().take(2).find(|last| last.run == run && last.key == *key) {
            Some(last) => last.bits ^= bits,
            None => toggles.push(Self { key: key.clone(), run, bits }),
        }
    }
}

/// Where a search of a sorted collection starts. It stops at the first key that [`is_below_end`] refuses,
/// because a B-tree's own ranges panic when they run backward.
pub(crate) fn start_of<T>(
    range: &KeyRange,
    lowest: impl Fn(Key) -> T,
    highest: impl Fn(Key) -> T,
) -> Bound<T> {
    match range.0.clone() {
        Bound::Included(key) => Bound::Included(lowest(key)),
        Bound::Excluded(key) => Bound::Excluded(highest(key)),
        Bound::Unbounded => Bound::Unbounded,
    }
}

pub(crate) fn is_below_end(range: &KeyRange, key: &Key) -> bool {
    (Bound::Unbounded, range.1.as_ref()).contains(key)
}

impl Entries {
    /// Returns the old version's name, if the newest open snapshot needs it.
    pub fn toggle(&mut self, Toggle { key, run, bits }: Toggle, stamp: Stamp) -> Option<EntryKey> {
        let name = (key, run, CURRENT);
        let version = self.0.entry(name.clone()).or_insert(Version { since: stamp.revision, bits: 0 });
        let old = std::mem::replace(version, Version { since: stamp.revision, bits: version.bits ^ bits });
        if version.bits == 0 {
            self.0.remove(&name);
        }
        stamp.newest_open.filter(|at| old.since <= *at)?;
        let name = (name.0, run, stamp.revision);
        self.0.insert(name.clone(), old);
        Some(name)
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Drops an old version, or returns the newest of the `open` snapshots that needs it.
    pub fn prune(&mut self, name: &EntryKey, open: &[Revision]) -> Option<Revision> {
        let since = self.0.get(name)?.since;
        let keeper = open.iter().rev().copied().find(|at| (since..name.2).contains(at));
        if keeper.is_none() {
            self.0.remove(name);
        }
        keeper
    }

    /// What the snapshot `at` has in a range, ordered by key and then by id.
    pub fn find(&self, range: &KeyRange, at: Revision) -> impl Iterator<Item = (&Key, Entity)> {
        let start = start_of(range, |key| (key, 0, 0), |key| (key, u64::MAX, CURRENT));
        let entries =
            self.0.range((start, Bound::Unbounded)).take_while(|((key, ..), _)| is_below_end(range, key));
        entries.filter(move |((.., until), version)| (version.since..*until).contains(&at)).flat_map(
            |((key, run, _), version)| {
                bits_of(version.bits).map(move |bit| (key, Entity(run * 64 + bit as u64)))
            },
        )
    }
}
