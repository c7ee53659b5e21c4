//! Composition: at each commit an entity has at most one owner, and goes where that owner goes.

use std::ops::Bound;
use std::sync::atomic::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::editor::Editor;
use crate::entity::{ComponentId, Revision};
use crate::entries::KeyRange;
use crate::own_entries::{IndexId, OwnIndexes};
use crate::page::Group;
use crate::reads::Read;
use crate::schema::Key;
use crate::sight::Sight;
use crate::state::State;
use crate::workspace::Workspace;
use crate::{Account, Entity, Error, IdStream, Savepoint, Sector, Snapshot, Transaction};

/// How many indexes of owners one step pays for searching. Most of them are empty.
const INDEXES_PER_STEP: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub owner: Entity,
    pub owned: Entity,
}

fn only(entity: Entity) -> KeyRange {
    (Bound::Included(Key::of_entity(entity)), Bound::Included(Key::of_entity(entity)))
}

/// The living entities that hold `entity`, in rising order. Only a transaction can see several.
fn owners(sight: Sight, own: &OwnIndexes, entity: Entity) -> Vec<Entity> {
    let range = only(entity);
    let mut owners: Vec<_> =
        sight.state.owning.iter().flat_map(|index| own.find(sight, *index, &range)).collect();
    owners.sort_unstable();
    owners.dedup();
    owners
}

impl State {
    /// The owner in the snapshot `at`, once for each component that says so.
    pub fn holders_of(&self, entity: Entity, at: Revision) -> impl Iterator<Item = (Entity, ComponentId)> {
        let range = only(entity);
        self.owning.iter().filter_map(move |(component, number)| {
            let (_, owner) = self.table(*component).indexes[*number].find(&range, at).next()?;
            Some((owner, *component))
        })
    }
}

/// A bound on the entities that a commit will relocate: `starts`, and all that they own now. It
/// stops counting at `most`.
pub(crate) fn count_families(state: &State, starts: impl Iterator<Item = Entity>, most: usize) -> usize {
    let (mut waiting, mut met) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(entity) = waiting.pop().filter(|_| met.len() < most) {
        if let Some(slot) = met.insert(entity).then(|| state.directory.get(entity)).flatten() {
            state.for_each_owned(slot, |owned| waiting.push(owned));
        }
    }
    met.len()
}

impl Transaction {
    /// The entity that holds a living one in an `owned-entity` field, or [`Entity::WORLD`] for a resource.
    pub fn owner_of(&mut self, entity: Entity) -> Result<Option<Entity>, Error> {
        self.make_room(0)?;
        if !self.exists(entity) {
            return Ok(None);
        }
        let (snapshot, workspace) = self.parts();
        let state = snapshot.shared.state.read();
        workspace.index_own_writes(&state, snapshot, &state.owning)?;
        workspace.reads.note(Read::Owner(entity));
        let owners = owners(workspace.sight(&state, snapshot.at), &workspace.indexes, entity);
        workspace.spend(state.owning.len().div_ceil(INDEXES_PER_STEP));
        Ok(owners.first().copied())
    }

    /// The index of the component through which an id is owned, living or not.
    pub fn holder_of(&mut self, entity: Entity) -> Result<Option<usize>, Error> {
        let (snapshot, workspace) = self.parts();
        let state = snapshot.shared.state.read();
        workspace.index_own_writes(&state, snapshot, &state.owning)?;
        workspace.reads.note(Read::Owner(entity));
        workspace.spend(state.owning.len().div_ceil(INDEXES_PER_STEP));
        let sight = workspace.sight(&state, snapshot.at);
        let holds = |index: &&IndexId| !workspace.indexes.find(sight, **index, &only(entity)).is_empty();
        Ok(state.owning.iter().find(holds).and_then(|(component, _)| state.table(*component).index()))
    }

    /// The same, as it was when the transaction began.
    pub fn former_holder_of(&mut self, entity: Entity) -> Option<usize> {
        let (snapshot, workspace) = self.parts();
        let state = snapshot.shared.state.read();
        workspace.reads.note(Read::Owner(entity));
        workspace.spend(state.owning.len().div_ceil(INDEXES_PER_STEP));
        state.table(state.holders_of(entity, snapshot.at).next()?.1).index()
    }

    /// How many committed entities a move of this one would take along, itself included, up to `most`.
    pub fn family_size(&self, entity: Entity, most: usize) -> usize {
        count_families(&self.snapshot.shared.state.read(), [entity].into_iter(), most)
    }

    /// Whose stream an id is from.
    pub fn spawner_of(&self, entity: Entity) -> Account {
        self.snapshot.shared.state.read().accounts.spawner(entity)
    }

    /// The ids in the `owned-entity` fields of the rows that were written since a savepoint, unless
    /// a row holds just what it did when the transaction began; and in those that were removed, since
    /// they go with an entity that this leaves naked.
    #[inline]
    pub fn claimed_since(&mut self, since: Savepoint) -> Vec<Entity> {
        let (snapshot, workspace) = self.parts();
        let state = &*snapshot.shared.state.read();
        if state.owning.is_empty() {
            return Vec::new();
        }
        let claims = claims_since(workspace.sight(state, snapshot.at), workspace, since, false);
        let removed = workspace.let_go.iter().skip(since.let_go).map(|(_, claim)| claim);
        claims.iter().chain(removed).map(|claim| claim.owned).collect()
    }

    /// Refuses what was written since a savepoint if, as things stand, the commit would. Returns
    /// whether there was a claim to check. The owners that it looks at do not count as read.
    #[inline]
    pub fn check_ownership(&mut self, since: Savepoint) -> Result<bool, Error> {
        let (snapshot, workspace) = self.parts();
        if !workspace.timeline.holds(since.moment) {
            return Err(Error::spoiled_savepoint());
        }
        let state = &*snapshot.shared.state.read();
        if state.owning.is_empty() {
            return Ok(false);
        }
        // What a row held at first may have found another owner before the savepoint.
        let is_nested = since.spawns > 0 || !since.writes.is_within(Default::default());
        let claims = claims_since(workspace.sight(state, snapshot.at), workspace, since, is_nested);
        if claims.is_empty() {
            return Ok(false);
        }
        workspace.index_own_writes(state, snapshot, &state.owning)?;
        check_claims(&claims, workspace.sight(state, snapshot.at), snapshot, workspace).map(|()| true)
    }
}

/// The claims in the rows written since a savepoint. Rows that claim what they did count only with `all`.
fn claims_since(sight: Sight, workspace: &Workspace, since: Savepoint, all: bool) -> Vec<Claim> {
    let (Workspace { writes, nursery, .. }, state) = (workspace, sight.state);
    let owns = |component: ComponentId| state.layout(component).owned_keying().is_some();
    let pointed = writes.rows_since(since.writes).iter().filter(|write| owns(write.component));
    let in_bulk = writes.blocks_since(since.writes).iter().filter(|write| owns(write.key.1));
    let in_bulk =
        in_bulk.flat_map(|write| write.written.rows().map(|row| (write.key.0.slot(row), write.key.1)));
    let owning = if nursery.mark() > since.spawns { &state.owning[..] } else { &[] };
    let spawned =
        owning.iter().filter(|(id, _)| nursery.components.contains(id)).flat_map(|(component, _)| {
            nursery.spawned_since(since.spawns, *component).map(|(entity, slot)| (entity, slot, *component))
        });
    let rows = pointed
        .map(|write| (write.entity, write.slot, write.component))
        .chain(in_bulk.filter_map(|(slot, component)| Some((sight.entity_in(slot)?, slot, component))))
        .chain(spawned);

    let (mut claims, mut seen) = (Vec::new(), FxHashSet::default());
    for (owner, slot, component) in rows.filter(|(_, slot, component)| seen.insert((*slot, *component))) {
        let owned_in = |row: Option<_>| {
            let mut held = Vec::new();
            row.into_iter()
                .for_each(|row| state.table(component).schema.for_each_owned(row, |owned| held.push(owned)));
            held
        };
        let [before, now] = [state.row(slot, component, sight.at), sight.row(slot, component)].map(owned_in);
        workspace.indexes.step(before.len() + now.len());
        if all || now != before {
            claims.extend(now.into_iter().map(|owned| Claim { owner, owned }));
        }
    }
    claims
}

/// Checks a valid transaction against the state that it is about to change, and returns its new claims.
#[inline]
pub(crate) fn check(
    state: &State,
    snapshot: &Snapshot,
    workspace: &mut Workspace,
) -> Result<Vec<Claim>, Error> {
    if state.owning.is_empty() {
        return Ok(Vec::new());
    }
    let written =
        workspace.written_components().filter_map(|id| Some((id, state.layout(id).owned_keying()?)));
    let mut written: Vec<IndexId> = written.collect();
    written.sort_unstable();
    written.dedup();
    workspace.index_own_writes(state, snapshot, &written)?;

    let mut claims = claims_on_unborn(state, workspace);
    for index in written {
        let committed = &state.table(index.0).indexes[index.1];
        let all =
            workspace.indexes.written(index).map(|(key, owner)| Claim { owner: *owner, owned: key.entity() });
        claims.extend(
            all.filter(|c| !committed.find(&only(c.owned), state.revision).any(|(_, e)| e == c.owner)),
        );
    }
    check_claims(&claims, workspace.sight(state, state.revision), snapshot, workspace)?;
    Ok(claims)
}

fn check_claims(
    claims: &[Claim],
    sight: Sight,
    snapshot: &Snapshot,
    workspace: &Workspace,
) -> Result<(), Error> {
    let claims_of_living = || claims.iter().filter(|claim| sight.spares(claim.owner));
    for Claim { owned, .. } in claims_of_living() {
        if sight.last_slot(*owned).is_none() {
            // A stale id may dangle, but a future one would capture whoever gets it.
            if !was_handed_out(*owned, sight.state, snapshot, workspace) {
                return Err(Error::NoEntity(*owned));
            }
        } else if sight.spares(*owned)
            && let [first, second, ..] = owners(sight, &workspace.indexes, *owned)[..]
        {
            return Err(Error::TwoOwners(*owned, first, second));
        }
    }
    check_for_cycles(sight, &workspace.indexes, claims_of_living().map(|claim| claim.owner))
}

/// An id can be claimed between being reserved and being spawned. Such a claim takes effect now.
fn claims_on_unborn(state: &State, workspace: &Workspace) -> Vec<Claim> {
    let mut claims = Vec::new();
    for run in workspace.nursery.runs() {
        let range = run.map(|id| Bound::Included(Key::of_entity(id))).into();
        for index in &state.owning {
            let held = state.table(index.0).indexes[index.1].find(&range, state.revision);
            let held = held.filter(|(_, owner)| !workspace.indexes.replaces(*index, *owner));
            claims.extend(held.map(|(key, owner)| Claim { owner, owned: key.entity() }));
        }
    }
    claims
}

fn was_handed_out(entity: Entity, state: &State, snapshot: &Snapshot, workspace: &Workspace) -> bool {
    let (stream, count) = IdStream::split(entity);
    let drawn = workspace.counters.drawn.get(&stream).map(|counter| counter.value);
    count
        <= match stream {
            0 => snapshot.shared.host_ids.load(Ordering::Relaxed),
            _ => drawn.unwrap_or_else(|| state.counter(stream)),
        }
}

fn check_for_cycles(
    sight: Sight,
    own: &OwnIndexes,
    starts: impl Iterator<Item = Entity>,
) -> Result<(), Error> {
    // Each entity is climbed through once: meeting an earlier climb is as good as reaching the top.
    let mut climbed_by = FxHashMap::default();
    for (climb, start) in starts.enumerate() {
        let mut next = Some(start);
        while let Some(entity) = next {
            match climbed_by.insert(entity, climb) {
                Some(earlier) if earlier == climb => return Err(Error::OwnsItself(entity)),
                Some(_) => break,
                None => next = owners(sight, own, entity).first().copied(),
            }
        }
    }
    Ok(())
}

impl Editor<'_> {
    fn living_owner(&self, entity: Entity) -> Option<Entity> {
        self.state.holders_of(entity, self.stamp.revision).next().map(|(owner, _)| owner)
    }

    /// Despawns `orphans`, and what the owners among `claims` that are gone held, unless it has a new owner.
    #[inline]
    pub fn cascade<'a>(&mut self, claims: impl Iterator<Item = &'a Claim>, mut orphans: Vec<Entity>) {
        let is_gone = |owner| owner != Entity::WORLD && self.state.directory.get(owner).is_none();
        orphans.extend(claims.filter(|claim| is_gone(claim.owner)).map(|claim| claim.owned));
        while let Some(orphan) = orphans.pop() {
            if self.living_owner(orphan).is_none() {
                self.despawn(orphan, &mut orphans);
            }
        }
    }

    /// Carries out `moves`, and puts each entity whose owner is new or has moved in that owner's sector.
    #[inline]
    pub fn settle(&mut self, moves: &[(Entity, Sector)], claims: &[Claim]) {
        let sector_of = |entity| {
            self.state
                .directory
                .get(entity)
                .map(|slot| self.state.pages.all[slot.page().index()].group.sector)
        };
        if moves.is_empty() && claims.iter().all(|claim| sector_of(claim.owner) == sector_of(claim.owned)) {
            return;
        }
        let wanted: FxHashMap<_, _> = moves.iter().copied().collect();
        let mut climbed = FxHashSet::default();
        for start in moves.iter().map(|(entity, _)| *entity).chain(claims.iter().map(|claim| claim.owned)) {
            let mut next = Some(start).filter(|start| self.state.directory.get(*start).is_some());
            while let Some(entity) = next.filter(|entity| climbed.insert(*entity)) {
                next = self.living_owner(entity).filter(|owner| *owner != Entity::WORLD);
                if next.is_none() {
                    self.gather(entity, wanted.get(&entity).copied());
                }
            }
        }
        self.state.followed += climbed.len();
    }

    /// Brings an entity and all that it owns into one sector: `sector`, or else its own.
    fn gather(&mut self, root: Entity, mut sector: Option<Sector>) {
        let (mut waiting, mut met) = (vec![root], FxHashSet::default());
        while let Some(entity) = waiting.pop() {
            let Some(slot) = self.state.directory.get(entity) else { continue };
            self.state.for_each_owned(slot, |owned| waiting.extend(met.insert(owned).then_some(owned)));
            let here = &self.state.pages.all[slot.page().index()].group;
            let there = *sector.get_or_insert(here.sector);
            if here.sector != there {
                self.relocate(slot, &Group { sector: there, ..here.clone() });
            }
        }
        self.state.followed += met.len();
    }
}
