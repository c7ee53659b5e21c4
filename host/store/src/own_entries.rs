//! What a transaction's own writes do to the indexes. Only look-ups need it, so only they fill it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use rustc_hash::FxHashMap;

use crate::entity::{ComponentId, Entity, Slot};
use crate::entries::{KeyRange, is_below_end, start_of};
use crate::nursery::Nursery;
use crate::schema::Key;
use crate::sight::Sight;
use crate::writes::{Writes, WritesMark};

/// A component, and one of its schema's keyings.
pub(crate) type IndexId = (ComponentId, usize);

#[derive(Default)]
pub(crate) struct OwnIndexes {
    indexes: BTreeMap<IndexId, OwnEntries>,
    pub size: usize,
    /// The entries that have been taken in or looked at since the workspace last asked.
    pub steps: Cell<usize>,
}

#[derive(Default)]
struct OwnEntries {
    /// How much of the logs is in here.
    writes: WritesMark,
    spawns: usize,
    /// The entities whose committed entries no longer count.
    keys: FxHashMap<Entity, Vec<Key>>,
    sorted: BTreeSet<(Key, Entity)>,
    size: usize,
}

impl OwnIndexes {
    /// Takes in the logs up to `mark`, their end. Fails rather than grow by more than `room` bytes.
    pub fn catch_up(&mut self, sight: Sight, index: IndexId, mark: WritesMark, room: usize) -> Option<()> {
        let Some((writes, nursery)) =
            sight.own.filter(|(writes, nursery)| !writes.is_empty() || nursery.mark() > 0)
        else {
            return Some(());
        };
        let mut entries = self.indexes.remove(&index).unwrap_or_default();
        self.size -= entries.size;
        let logged = writes.rows_since(entries.writes).len() + writes.blocks_since(entries.writes).len();
        self.step(logged + nursery.mark() - entries.spawns);
        let limit = entries.size.saturating_add(room);
        let taken = entries.take_in(sight, (writes, nursery), index, limit);
        self.step(taken.unwrap_or(room / 64));
        taken?;
        (entries.writes, entries.spawns) = (mark, nursery.mark());
        self.size += entries.size;
        self.indexes.insert(index, entries);
        Some(())
    }

    pub fn step(&self, count: usize) {
        self.steps.update(|steps| steps.saturating_add(count));
    }

    /// Whether the transaction's entries for an entity stand in for the committed ones.
    pub fn replaces(&self, index: IndexId, entity: Entity) -> bool {
        self.indexes.get(&index).is_some_and(|own| own.keys.contains_key(&entity))
    }

    /// Forgets each index that has taken in what a rollback undoes.
    pub fn roll_back(&mut self, writes: WritesMark, spawns: usize) {
        self.indexes.retain(|_, entries| entries.writes.is_within(writes) && entries.spawns <= spawns);
        self.size = self.indexes.values().map(|entries| entries.size).sum();
    }

    #[inline]
    pub fn clear(&mut self) {
        self.steps.set(0);
        if !self.indexes.is_empty() {
            *self = Self::default();
        }
    }

    /// Every entry that the transaction wrote.
    pub fn written(&self, index: IndexId) -> impl Iterator<Item = &(Key, Entity)> {
        self.indexes.get(&index).into_iter().flat_map(|entries| &entries.sorted)
    }

    /// The living entities in a range, ordered by key and then by id. The world counts as one.
    pub fn find(&self, sight: Sight, index: IndexId, range: &KeyRange) -> Vec<Entity> {
        let committed =
            sight.state.table(index.0).indexes[index.1].find(range, sight.at).inspect(|_| self.step(1));
        let Some(own) = self.indexes.get(&index) else {
            return committed.map(|(_, entity)| entity).filter(|entity| sight.spares(*entity)).collect();
        };
        let start = start_of(range, |key| (key, Entity(0)), |key| (key, Entity(u64::MAX)));
        let written =
            own.sorted.range((start, Bound::Unbounded)).take_while(|(key, _)| is_below_end(range, key));
        let mut found: Vec<_> = committed.filter(|(_, entity)| !own.keys.contains_key(entity)).collect();
        found.extend(written.inspect(|_| self.step(1)).map(|(key, entity)| (key, *entity)));
        found.sort();
        found.into_iter().map(|(_, entity)| entity).filter(|entity| sight.spares(*entity)).collect()
    }
}

impl OwnEntries {
    /// Returns the work that it took.
    fn take_in(
        &mut self,
        sight: Sight,
        (writes, nursery): (&Writes, &Nursery),
        (component, number): IndexId,
        limit: usize,
    ) -> Option<usize> {
        let schema = &sight.state.table(component).schema;
        let keying = schema.layout.keyings[number];
        let spawned =
            nursery.spawned_since(self.spawns, component).map(|(entity, slot)| (entity, slot, false));
        let pointed = writes.rows_since(self.writes).iter().filter(|write| write.component == component);
        let pointed = pointed.map(|write| (write.entity, write.slot, write.slot.page().unborn().is_none()));
        let in_bulk = writes.blocks_since(self.writes).iter().filter(|write| write.key.1 == component);
        let in_bulk = in_bulk.flat_map(|write| write.written.rows().map(|row| write.key.0.slot(row)));
        let in_bulk = in_bulk.filter_map(|slot: Slot| Some((sight.entity_in(slot)?, slot, false)));

        let (mut keys, mut before, mut steps) = (Vec::new(), Vec::new(), 0);
        for (entity, slot, is_blind) in spawned.chain(pointed).chain(in_bulk) {
            schema.keys(keying, sight.row(slot, component), &mut keys);
            steps += 1 + keys.len();
            // Most bulk writes leave the keys alone, and the commit checks that nobody else changed them.
            if !is_blind && !self.keys.contains_key(&entity) {
                schema.keys(keying, sight.state.row(slot, component, sight.at), &mut before);
                if before == keys {
                    continue;
                }
            }
            self.replace(entity, keys.clone());
            (self.size <= limit).then_some(())?;
        }
        Some(steps)
    }

    fn replace(&mut self, entity: Entity, keys: Vec<Key>) {
        let size = |keys: &[Key]| 48 + keys.iter().map(|key| key.size() + 64).sum::<usize>();
        if let Some(old) = self.keys.remove(&entity) {
            self.size -= size(&old);
            old.into_iter().for_each(|key| _ = self.sorted.remove(&(key, entity)));
        }
        self.size += size(&keys);
        self.sorted.extend(keys.iter().map(|key| (key.clone(), entity)));
        self.keys.insert(entity, keys);
    }
}
