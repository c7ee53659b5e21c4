//! A transaction: reading and writing components, staying within its limit, and committing.

use crate::entity::{ComponentId, Slot};
use crate::ownership::Claim;
use crate::reads::Reads;
use crate::scan::Scan;
use crate::sight::Sight;
use crate::stored::Stored;
use crate::workspace::{BYTES_PER_STEP, Workspace};
use crate::{Batch, BatchRows, Binding, Diff, Entity, Error, Query, Snapshot, Watcher};

/// The bytes of recorded reads that no limit needs to hear of.
const FEW_READS: usize = 256;

/// Reads one snapshot plus its own writes. Dropping it rolls it back.
pub struct Transaction {
    pub(crate) snapshot: Snapshot,
    /// Absent only while the transaction is dropped.
    workspace: Option<Box<Workspace>>,
    span: tracing::Span,
}

impl Transaction {
    #[inline]
    pub(crate) fn new(snapshot: Snapshot, span: tracing::Span) -> Self {
        Self { workspace: Some(Workspace::take(snapshot.shared.transaction_limit)), snapshot, span }
    }

    #[inline]
    pub(crate) fn parts(&mut self) -> (&mut Snapshot, &mut Workspace) {
        (&mut self.snapshot, self.workspace.as_mut().expect("a live transaction has a workspace"))
    }

    /// The bytes that it holds, which count against its limit.
    pub fn buffered(&mut self) -> usize {
        self.parts().1.size()
    }

    /// Fails if buffering `more` bytes would pass the limit.
    #[inline]
    pub(crate) fn make_room(&mut self, more: usize) -> Result<(), Error> {
        self.parts().1.make_room(more)
    }

    /// Gives it another limit than the store's, and returns the former.
    pub fn set_limit(&mut self, limit: usize) -> usize {
        std::mem::replace(&mut self.parts().1.limit, limit)
    }

    /// Swaps the failure of an operation that could not report one, which would fail the commit.
    /// Whoever takes one out must roll back all that depended on that operation.
    pub fn replace_doom(&mut self, doom: Option<Error>) -> Option<Error> {
        std::mem::replace(&mut self.parts().1.doom, doom)
    }

    /// For operations that cannot fail: past the limit they find nothing, and the commit says why.
    #[inline]
    fn has_room(&mut self) -> bool {
        self.make_room(0).map_err(|error| self.parts().1.doom = Some(error)).is_ok()
    }

    /// What every operation on a component starts with.
    #[inline]
    pub(crate) fn admit(&mut self, component: &Binding) -> Result<(), Error> {
        self.snapshot.shared.check(component)?;
        // Whatever adds to the other buffers makes room itself, so adding them all up can wait.
        let workspace = self.parts().1;
        if workspace.reads.size() < FEW_READS && workspace.steps() == 0 { Ok(()) } else { self.make_room(0) }
    }

    /// Calls `then` under the store's lock. It must note what it reads.
    #[inline]
    pub(crate) fn look<T>(&mut self, then: impl FnOnce(Sight, &mut Reads) -> T) -> T {
        let (snapshot, Workspace { reads, writes, nursery, .. }) = self.parts();
        then(
            Sight { state: &snapshot.shared.state.read(), at: snapshot.at, own: Some((writes, nursery)) },
            reads,
        )
    }

    #[inline]
    pub(crate) fn slot_of(&mut self, entity: Entity) -> Result<Slot, Error> {
        let Workspace { reads, writes, nursery, .. } = self.parts().1;
        let slot = match nursery.locate(entity).or_else(|| reads.recent_slot(entity)) {
            Some(slot) => Some(slot).filter(|slot| !writes.despawns(*slot)),
            None => {
                self.make_room(0)?;
                self.look(|sight, reads| sight.locate(reads, entity, ComponentId::IDS))
            }
        };
        slot.ok_or(Error::NoEntity(entity))
    }

    /// Calls `then` with the entity's slot, and its row as the owner has it.
    #[inline]
    pub(crate) fn with_row<T>(
        &mut self,
        entity: Entity,
        component: &Binding,
        then: impl FnOnce(Slot, Option<Stored>) -> T,
    ) -> Result<T, Error> {
        self.admit(component)?;
        self.look(|sight, reads| {
            let slot = sight.locate(reads, entity, component.id).ok_or(Error::NoEntity(entity))?;
            Ok(then(slot, sight.row(slot, component.id)))
        })
    }

    /// The work so far that the size of no argument or answer shows, in steps of some nanoseconds:
    /// index entries and pages searched, and large values copied. It counts toward the limit.
    pub fn steps(&mut self) -> u64 {
        self.parts().1.steps() as u64
    }

    /// Takes those steps off its count, for a caller that bounds them in another way.
    #[inline]
    pub fn take_steps(&mut self) -> u64 {
        self.parts().1.take_steps() as u64
    }

    /// Whether the entity lives.
    pub fn exists(&mut self, entity: Entity) -> bool {
        self.has_room() && self.slot_of(entity).is_ok()
    }

    /// Puts the entity's component in `row`, if it has one, enabled or not.
    #[inline]
    pub fn get(&mut self, entity: Entity, component: &Binding, row: &mut Vec<u8>) -> Result<bool, Error> {
        self.admit(component)?;
        row.clear();
        let found = self.look(|sight, reads| {
            let value = sight.row(sight.locate(reads, entity, component.id)?, component.id)?;
            value.append(component.layout(), row);
            Some(())
        });
        if found.is_some() {
            component.narrow(row)?;
        }
        Ok(found.is_some())
    }

    /// Whether the entity lives and has the component, enabled or not.
    pub fn has(&mut self, entity: Entity, component: &Binding) -> bool {
        self.has_room() && self.with_row(entity, component, |_, row| row.is_some()).unwrap_or(false)
    }

    /// Adds or replaces a component. Fields that the binding does not know keep their values.
    #[inline]
    pub fn set(&mut self, entity: Entity, component: &Binding, row: &[u8]) -> Result<(), Error> {
        self.snapshot.shared.check(component)?;
        if component.view.is_whole() {
            component.view.seen().validate_row(row)?;
            let slot = self.slot_of(entity)?;
            return self.write(entity, slot, component.id, Some(row));
        }
        let (slot, old) = self
            .with_row(entity, component, |slot, old| (slot, old.map(|old| old.to_vec(component.layout()))))?;
        self.write(entity, slot, component.id, Some(&component.view.write(old.as_deref(), row)?))
    }

    /// Adds a component that the entity lacks.
    pub fn add(&mut self, entity: Entity, component: &Binding, row: &[u8]) -> Result<(), Error> {
        let row = component.view.write(None, row)?;
        let vacant = self.with_row(entity, component, |slot, old| old.is_none().then_some(slot))?;
        let slot = vacant.ok_or_else(|| Error::AlreadyPresent(entity, component.schema().name.clone()))?;
        self.write(entity, slot, component.id, Some(&row))
    }

    /// Removes a component that the entity has. What it owned is released, unless the entity is left naked.
    pub fn remove(&mut self, entity: Entity, component: &Binding) -> Result<(), Error> {
        let mut claims = Vec::new();
        let slot = self.with_row(entity, component, |slot, old| {
            if let Some(old) = old.filter(|_| component.layout().owned_keying().is_some()) {
                component
                    .schema()
                    .for_each_owned(old, |owned| claims.push((slot, Claim { owner: entity, owned })));
            }
            old.map(|_| slot)
        })?;
        let slot = slot.ok_or_else(|| Error::NoComponent(entity, component.schema().name.clone()))?;
        if !claims.is_empty() {
            self.parts().1.spend(claims.len());
            self.make_room(size_of_val(claims.as_slice()))?;
        }
        self.write(entity, slot, component.id, None)?;
        self.parts().1.let_go.append(&mut claims);
        Ok(())
    }

    /// Removes an entity with all its components. What it owns follows at commit, unless it has been
    /// given another owner by then.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), Error> {
        let slot = self.slot_of(entity)?;
        self.write(entity, slot, ComponentId::IDS, None)
    }

    /// Whether the entity lives and has not disabled the component, which it need not have.
    pub fn is_enabled(&mut self, entity: Entity, component: &Binding) -> Result<bool, Error> {
        self.admit(component)?;
        let tag = component.id.disabled();
        Ok(self.look(|sight, reads| {
            sight.locate(reads, entity, tag).is_some_and(|at| sight.row(at, tag).is_none())
        }))
    }

    /// Sets a component's enabled bit, which is independent of whether the entity has it.
    pub fn set_enabled(&mut self, entity: Entity, component: &Binding, enabled: bool) -> Result<(), Error> {
        self.snapshot.shared.check(component)?;
        let slot = self.slot_of(entity)?;
        self.write(entity, slot, component.id.disabled(), (!enabled).then_some(&[]))
    }

    #[inline]
    pub(crate) fn write(
        &mut self,
        entity: Entity,
        slot: Slot,
        component: ComponentId,
        value: Option<&[u8]>,
    ) -> Result<(), Error> {
        let (len, workspace) = (value.map_or(0, <[u8]>::len), self.parts().1);
        workspace.make_room(len)?;
        workspace.spend(len / BYTES_PER_STEP);
        workspace.writes.write_row(entity, slot, component, value);
        Ok(())
    }

    /// The rows of a query from `position` on, which is 0 to start. A walk leaves out the
    /// entities that are spawned during it.
    pub fn batch(&mut self, query: &Query, position: u64) -> Result<Batch, Error> {
        self.snapshot.shared.check_query(query)?;
        self.make_room(0)?;
        let (snapshot, workspace) = self.parts();
        let read = workspace.timeline.step();
        let plan = Scan::plan(snapshot, workspace, query, position);
        Batch::new(query, plan, read)
    }

    /// Writes back one term of a batch that this transaction read, laid out as the batch had it.
    pub fn write_batch(&mut self, rows: &BatchRows, term: usize, data: &[u8]) -> Result<(), Error> {
        let (snapshot, workspace) = self.parts();
        rows.write_back(snapshot, workspace, term, data)
    }

    /// Makes the writes visible, unless something that was read has changed.
    #[inline]
    pub fn commit(self) -> Result<(), Error> {
        self.commit_and(false, drop).map(drop)
    }

    /// Commits, and on success calls `publish` before any other commit. That must not use the store.
    /// With `must_hold`, as when there are effects outside the store, the reads are checked even if
    /// nothing was written. Returns how many entities it had to follow through ownership.
    #[inline]
    pub fn commit_and(mut self, must_hold: bool, publish: impl FnOnce(Vec<Diff>)) -> Result<usize, Error> {
        let (snapshot, workspace) = self.parts();
        workspace.doom.take().map_or(Ok(()), Err)?;
        let is_idle = |watcher: &Watcher| watcher.is_idle_since(&snapshot.shared.state.read(), snapshot.at);
        if must_hold || workspace.has_changes() || !workspace.advanced.iter().all(is_idle) {
            return crate::commit::commit(snapshot, workspace, publish);
        }
        publish(Vec::new());
        Ok(0)
    }

    /// Whether it has written, spawned or drawn anything.
    pub fn has_changes(&mut self) -> bool {
        self.parts().1.has_changes()
    }

    /// Whether its commit may publish a diff.
    pub fn is_reported(&mut self) -> bool {
        let (snapshot, workspace) = self.parts();
        let state = snapshot.shared.state.read();
        workspace.written_components().any(|component| state.table(component).is_reported)
    }

    /// The span that lasts as long as it does. It may change threads, so entering that is up to its user.
    pub fn span(&self) -> &tracing::Span {
        &self.span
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
