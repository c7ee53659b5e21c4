//! Serializable transactions.

use std::sync::atomic::Ordering;

use tracing::span::EnteredSpan;
use wardian_abi::PREFAB_BIT;

use crate::entity::{ComponentId, Slot};
use crate::nursery::{Nursery, Seed};
use crate::reads::PointRead;
use crate::scan::Scan;
use crate::timeline::Moment;
use crate::workspace::Workspace;
use crate::writes::WritesMark;
use crate::{Batch, BatchRows, Binding, Entity, Error, IdStream, Query, Snapshot};

/// Reads one snapshot plus its own writes. Dropping it rolls it back.
pub struct Transaction {
    snapshot: Snapshot,
    /// Absent only while the transaction is dropped.
    workspace: Option<Box<Workspace>>,
    _span: EnteredSpan,
}

/// A point that its transaction can return to. Returning to one spoils those made after it.
#[derive(Clone, Copy)]
pub struct Savepoint {
    moment: Moment,
    writes: WritesMark,
    spawns: usize,
    draws: usize,
}

impl Transaction {
    #[inline]
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        let _span = tracing::trace_span!("transaction", snapshot = snapshot.at).entered();
        Self { snapshot, workspace: Some(Workspace::take()), _span }
    }

    #[inline]
    fn parts(&mut self) -> (&mut Snapshot, &mut Workspace) {
        (&mut self.snapshot, self.workspace.as_mut().expect("a live transaction has a workspace"))
    }

    /// Fails if buffering `more` bytes would pass the limit.
    #[inline]
    fn make_room(&mut self, more: usize) -> Result<(), Error> {
        let (snapshot, workspace) = self.parts();
        workspace.make_room(more, snapshot.shared.transaction_limit)
    }

    /// For operations that cannot fail: past the limit they find nothing, and the commit says why.
    #[inline]
    fn has_room(&mut self) -> bool {
        self.make_room(0).map_err(|error| self.parts().1.doom = Some(error)).is_ok()
    }

    /// Finds an entity, and appends its component to `row` if one is asked for.
    #[inline]
    fn look_up(&mut self, entity: Entity, wanted: Option<(&Binding, &mut Vec<u8>)>) -> Option<(Slot, bool)> {
        let (snapshot, workspace) = self.parts();
        let Workspace { reads, writes, nursery, .. } = workspace;
        let alive = |slot: &Slot| !writes.removed(*slot, ComponentId::IDS);
        if let Some(slot) = nursery.locate(entity) {
            let present = wanted.is_some_and(|(binding, row)| {
                let spawned = nursery.block((slot.page(), binding.id));
                writes.read(slot, binding.id, binding.layout(), row).unwrap_or_else(|| {
                    spawned.is_some_and(|block| block.read(binding.layout(), slot.row(), row))
                })
            });
            return alive(&slot).then_some((slot, present));
        }
        let recent = reads.recent_slot(entity);
        if let (Some(slot), None) = (recent, &wanted) {
            return alive(&slot).then_some((slot, false));
        }
        let state = snapshot.shared.state.read();
        let slot = recent.or_else(|| state.locate(entity, snapshot.at));
        let component = wanted.as_ref().map_or(ComponentId::IDS, |(binding, _)| binding.id);
        reads.point(PointRead { entity, slot, component });
        let slot = slot.filter(alive)?;
        let present = wanted.is_some_and(|(binding, row)| {
            let own = writes.read(slot, component, binding.layout(), row);
            own.unwrap_or_else(|| state.read(slot, component, snapshot.at, row))
        });
        Some((slot, present))
    }

    #[inline]
    fn slot_of(&mut self, entity: Entity) -> Result<Slot, Error> {
        self.make_room(0)?;
        self.look_up(entity, None).map(|(slot, _)| slot).ok_or(Error::NoEntity(entity))
    }

    /// Whether the entity lives.
    pub fn exists(&mut self, entity: Entity) -> bool {
        self.has_room() && self.look_up(entity, None).is_some()
    }

    /// Puts the entity's component in `row`, if it has one.
    #[inline]
    pub fn get(&mut self, entity: Entity, component: &Binding, row: &mut Vec<u8>) -> Result<bool, Error> {
        self.snapshot.shared.check(component)?;
        self.make_room(0)?;
        row.clear();
        let found = self.look_up(entity, Some((component, row))).is_some_and(|(_, present)| present);
        if found {
            component.narrow(row)?;
        }
        Ok(found)
    }

    /// Calls `then` with the entity's slot, and its row as the owner has it.
    fn with_row<T>(
        &mut self,
        entity: Entity,
        component: &Binding,
        then: impl FnOnce(Slot, Option<&[u8]>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.snapshot.shared.check(component)?;
        self.make_room(0)?;
        let mut row = std::mem::take(&mut self.parts().1.row);
        row.clear();
        let found = self.look_up(entity, Some((component, &mut row))).ok_or(Error::NoEntity(entity));
        let result = found.and_then(|(slot, present)| then(slot, present.then_some(&row)));
        self.parts().1.row = row;
        result
    }

    /// Whether the entity lives and has the component.
    pub fn has(&mut self, entity: Entity, component: &Binding) -> bool {
        self.has_room() && self.with_row(entity, component, |_, row| Ok(row.is_some())).unwrap_or(false)
    }

    /// Adds or replaces a component. Fields that the binding does not know keep their values.
    #[inline]
    pub fn set(&mut self, entity: Entity, component: &Binding, row: &[u8]) -> Result<(), Error> {
        let (slot, row) = if component.view.is_whole() {
            self.snapshot.shared.check(component)?;
            let row = component.view.write(None, row)?;
            (self.slot_of(entity)?, row)
        } else {
            self.with_row(entity, component, |slot, old| Ok((slot, component.view.write(old, row)?)))?
        };
        self.write(entity, slot, component.id, Some(&row))
    }

    /// Adds a component that the entity lacks.
    pub fn add(&mut self, entity: Entity, component: &Binding, row: &[u8]) -> Result<(), Error> {
        let row = component.view.write(None, row)?;
        let slot = self.with_row(entity, component, |slot, old| match old {
            Some(_) => Err(Error::AlreadyPresent(entity, component.schema().name.clone())),
            None => Ok(slot),
        })?;
        self.write(entity, slot, component.id, Some(&row))
    }

    /// Removes a component that the entity has.
    pub fn remove(&mut self, entity: Entity, component: &Binding) -> Result<(), Error> {
        let slot = self.with_row(entity, component, |slot, old| {
            old.map(|_| slot).ok_or_else(|| Error::NoComponent(entity, component.schema().name.clone()))
        })?;
        self.write(entity, slot, component.id, None)
    }

    /// Removes an entity with all its components.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), Error> {
        let slot = self.slot_of(entity)?;
        self.write(entity, slot, ComponentId::IDS, None)
    }

    #[inline]
    fn write(
        &mut self,
        entity: Entity,
        slot: Slot,
        component: ComponentId,
        value: Option<&[u8]>,
    ) -> Result<(), Error> {
        self.make_room(value.map_or(0, <[u8]>::len))?;
        self.parts().1.writes.write_row(entity, slot, component, value);
        Ok(())
    }

    /// The first of `count` consecutive unused ids.
    pub fn reserve(&mut self, stream: IdStream, count: u32) -> Result<Entity, Error> {
        let count = u64::from(count);
        let before = match stream {
            IdStream::HOST => self.snapshot.shared.host_ids.fetch_add(count, Ordering::Relaxed),
            _ => self.count(stream.number(), count),
        };
        if before.saturating_add(count) >> IdStream::COUNT_BITS != 0 {
            return Err(Error::Limit(format!(
                "its stream has handed out all 2^{} ids",
                IdStream::COUNT_BITS
            )));
        }
        Ok(Entity((stream.number() << IdStream::COUNT_BITS) + before + 1))
    }

    /// How many draws the stream of random numbers `key` has had before this one.
    pub fn draw(&mut self, key: u64) -> u64 {
        // The top bit keeps these apart from the streams of ids.
        self.count(key | 1 << 63, 1)
    }

    fn count(&mut self, key: u64, count: u64) -> u64 {
        let (snapshot, workspace) = self.parts();
        let committed = || snapshot.shared.state.read().counters.get(&key).copied().unwrap_or(0);
        workspace.counters.draw(key, count, committed)
    }

    /// Makes `count` alike entities, with the reserved and unused ids from `first` on.
    pub fn spawn(
        &mut self,
        first: Entity,
        count: u32,
        components: &[(&Binding, &[u8])],
    ) -> Result<(), Error> {
        let shared = self.snapshot.shared.clone();
        let mut seeds = Vec::with_capacity(components.len() + 1);
        for (binding, row) in [(&shared.ids, &[0; 8][..])].iter().chain(components) {
            shared.check(binding)?;
            if let Err(place) = seeds.binary_search_by_key(&binding.id, |seed: &Seed| seed.component) {
                let row = binding.view.write(None, row)?;
                seeds.insert(place, Seed { component: binding.id, layout: binding.layout(), row });
            } else {
                return Err(Error::AlreadyPresent(first, binding.schema().name.clone()));
            }
        }
        self.make_room(Nursery::cost(&seeds, count as usize))?;
        self.check_unused(first, count as usize)?;
        self.parts().1.nursery.spawn(first, count as usize, &seeds);
        Ok(())
    }

    fn check_unused(&mut self, first: Entity, count: usize) -> Result<(), Error> {
        if first.0 == 0 || first.0.saturating_add(count as u64) > PREFAB_BIT {
            return Err(Error::invalid(format!("{count} ids from {first} on cannot have been reserved")));
        }
        let (snapshot, Workspace { nursery, .. }) = self.parts();
        if !nursery.has_slots_for(count) {
            return Err(Error::Limit(
                "the transaction spawns more than it can number; split the work".into(),
            ));
        }
        let state = snapshot.shared.state.read();
        // After later commits a clash may be a mere conflict over a stream. The commit tells which.
        let committed =
            || state.directory.first_taken(first, count).filter(|_| state.revision == snapshot.at);
        nursery
            .first_taken(first, count)
            .or_else(committed)
            .map_or(Ok(()), |entity| Err(Error::id_in_use(entity)))
    }

    /// The rows of a query from `position` on, which is 0 to start. A walk leaves out the
    /// entities that are spawned during it.
    pub fn batch(&mut self, query: &Query, position: u64) -> Result<Batch, Error> {
        self.snapshot.shared.check_query(query)?;
        self.make_room(0)?;
        let (snapshot, workspace) = self.parts();
        let read = workspace.timeline.step();
        let plan = Scan { snapshot, query, workspace: Some(workspace) }.plan(position);
        Batch::new(query, plan, read)
    }

    /// Writes back one term of a batch that this transaction read, laid out as the batch had it.
    pub fn write_batch(&mut self, rows: &BatchRows, term: usize, data: &[u8]) -> Result<(), Error> {
        let (snapshot, workspace) = self.parts();
        rows.write_back(snapshot, workspace, term, data)
    }

    /// Marks the present state.
    pub fn savepoint(&mut self) -> Savepoint {
        let workspace = self.parts().1;
        Savepoint {
            moment: workspace.timeline.step(),
            writes: workspace.writes.mark(),
            spawns: workspace.nursery.mark(),
            draws: workspace.counters.mark(),
        }
    }

    /// Undoes everything since the savepoint, which stays good. A spoiled one makes the commit fail.
    pub fn roll_back(&mut self, to: Savepoint) {
        let workspace = self.parts().1;
        if !workspace.timeline.holds(to.moment) {
            workspace.doom =
                Some(Error::invalid("the savepoint is another transaction's, or has been rolled back"));
            return;
        }
        workspace.timeline.roll_back(to.moment);
        workspace.writes.roll_back(to.writes);
        workspace.nursery.roll_back(to.spawns);
        workspace.counters.roll_back(to.draws);
    }

    /// Makes the writes visible, unless something that was read has changed.
    #[inline]
    pub fn commit(mut self) -> Result<(), Error> {
        let (snapshot, workspace) = self.parts();
        workspace.doom.take().map_or(Ok(()), Err)?;
        if workspace.is_read_only() { Ok(()) } else { crate::commit::commit(snapshot, workspace, || ()) }
    }

    /// Commits a transaction that has effects outside the store. `publish` runs if it succeeds,
    /// before any other commit, and must not use the store.
    pub fn commit_and(mut self, publish: impl FnOnce()) -> Result<(), Error> {
        let (snapshot, workspace) = self.parts();
        workspace.doom.take().map_or(Ok(()), Err)?;
        crate::commit::commit(snapshot, workspace, publish)
    }
}

impl Drop for Transaction {
    #[inline]
    fn drop(&mut self) {
        if let Some(workspace) = self.workspace.take() {
            workspace.put_back(&self.snapshot.shared.pool);
        }
    }
}
