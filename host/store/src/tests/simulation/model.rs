//! The store's rules with none of its machinery: one map, copied whole for each transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeBounds;

use wardian_abi::{RowState, TermOp};

use super::op::*;
use crate::{Entity, IdStream, Sector};

#[derive(Clone, Copy, Debug, Default)]
struct Thing {
    values: [Option<Val>; COMPONENTS],
    disabled: [bool; COMPONENTS],
    sector: Sector,
    /// For each watcher: the components that it knows of, and those altered since.
    known: [[bool; COMPONENTS]; WATCHED.len()],
    altered: [[bool; COMPONENTS]; WATCHED.len()],
}

impl Thing {
    fn holdings(&self) -> impl Iterator<Item = Entity> + use<> {
        [self.values[BAG], self.values[HAND]].into_iter().flatten().flat_map(owned_in)
    }
}

fn owned_in(value: Val) -> impl Iterator<Item = Entity> {
    value.into_iter().filter(|id| *id != 0).map(Entity)
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    things: BTreeMap<Entity, Thing>,
    /// Despawned, and still known to some watcher.
    departed: BTreeMap<Entity, Thing>,
    resources: [Val; COMPONENTS],
    stream_ids: u64,
    draws: u64,
}

/// A transaction on a copy of the model.
#[derive(Clone, Default)]
pub struct Run {
    now: Model,
    maybe_naked: BTreeSet<Entity>,
    /// Owners, and what their removed components held.
    let_go: Vec<(Entity, Entity)>,
    orphans: Vec<Entity>,
    advanced: Vec<usize>,
    held: Vec<(Entity, usize, u64)>,
    savepoint: Option<Box<Run>>,
}

pub fn stream() -> IdStream {
    IdStream::from_key(0)
}

impl Model {
    pub fn begin(&self) -> Run {
        Run { now: self.clone(), ..Run::default() }
    }

    fn value(&self, entity: Entity, component: usize) -> Option<Val> {
        self.things.get(&entity)?.values[component]
    }

    /// Pairs of a living entity and an owner of it.
    fn claims(&self) -> BTreeSet<(Entity, Entity)> {
        self.holdings().filter(|(owned, _)| self.things.contains_key(owned)).collect()
    }

    fn holdings(&self) -> impl Iterator<Item = (Entity, Entity)> {
        let of_things =
            self.things.iter().flat_map(|(owner, thing)| thing.holdings().map(|owned| (owned, *owner)));
        owned_in(self.resources[HAND]).map(|owned| (owned, Entity::WORLD)).chain(of_things)
    }

    fn owner_of(&self, entity: Entity) -> Option<Entity> {
        self.things.get(&entity)?;
        self.holdings().find(|(owned, _)| *owned == entity).map(|(_, owner)| owner)
    }

    fn search(&self, search: &Search) -> Rows {
        let in_sector = |thing: &Thing| search.sectors.as_ref().is_none_or(|all| all.contains(&thing.sector));
        let living = self.things.iter().filter(|(_, thing)| in_sector(thing));
        let departed = self.departed.iter().filter(|_| search.terms.iter().any(|(op, _)| op.tracks()));
        let row = |(entity, thing): (&Entity, &Thing)| {
            let cells =
                search.terms.iter().map(|(op, component)| answer_term(search, thing, *op, *component));
            Some((*entity, cells.collect::<Option<Vec<_>>>()?))
        };
        let mut rows: Rows = living.chain(departed).filter_map(row).collect();
        rows.sort();
        rows
    }
}

/// A term's bytes for one entity, if that matches.
fn answer_term(search: &Search, thing: &Thing, op: TermOp, component: usize) -> Option<Vec<u8>> {
    let shown = search.terms.iter().any(|(op, other)| op.shows_disabled() && *other == component);
    let value = thing.values[component].filter(|_| shown || !thing.disabled[component]);
    let (known, altered) = (thing.known[search.watcher][component], thing.altered[search.watcher][component]);
    let state = match value {
        Some(_) if !known => Some(RowState::Added),
        Some(_) if altered => Some(RowState::Changed),
        Some(_) => Some(RowState::Existed),
        None => (known && thing.values[component].is_none()).then_some(RowState::Removed),
    };
    let only_if = |condition: bool| condition.then(Vec::new);
    match op {
        TermOp::Read | TermOp::Write => Some(encode(component, value?)),
        TermOp::MaybeRead | TermOp::MaybeWrite => {
            Some([vec![u8::from(value.is_some())], encode(component, value.unwrap_or_default())].concat())
        }
        TermOp::With => only_if(value.is_some()),
        TermOp::Without => only_if(value.is_none()),
        TermOp::Added => only_if(state == Some(RowState::Added)),
        TermOp::Changed => only_if(matches!(state, Some(RowState::Added | RowState::Changed))),
        TermOp::Removed => only_if(state == Some(RowState::Removed)),
        TermOp::State => Some(vec![state? as u8]),
        TermOp::Disabled => only_if(thing.disabled[component]),
        TermOp::Enabled => Some(vec![u8::from(!thing.disabled[component])]),
        TermOp::EvenDisabled | TermOp::Entity => only_if(true),
    }
}

impl Run {
    /// What a token for the component, or for one entity's, has to stand for.
    pub fn contents(&self, entity: Option<Entity>, component: usize) -> String {
        if let Some(entity) = entity {
            return format!("{:?}", self.now.value(entity, component));
        }
        let all = self
            .now
            .things
            .iter()
            .map(|(id, thing)| (id, thing.values[component], thing.disabled[component]));
        let used: Vec<_> = all.filter(|(_, value, disabled)| value.is_some() || *disabled).collect();
        format!("{:?} {used:?}", self.now.resources[component])
    }

    /// The model's answer. The store's is `given`, and is used only for what the model cannot know: the
    /// host's ids, tokens, and, unless this run `commits`, how far streams had got.
    pub fn answer(&mut self, op: &Op, given: &Answer, commits: bool) -> Answer {
        let given = if let Answer::Number(Some(number)) = given { *number } else { 0 };
        let now = &self.now;
        let row =
            |entity: &Entity, component| now.value(*entity, component).map(|value| encode(component, value));
        match op {
            Op::Exists(entity) => Answer::Number(now.things.get(entity).map(|_| 1)),
            Op::Get(entity, component) => Answer::Bytes(vec![row(entity, *component)]),
            Op::GetMany(entities, component) => {
                Answer::Bytes(entities.iter().map(|e| row(e, *component)).collect())
            }
            Op::IsEnabled(entity, component) => {
                Answer::Number(now.things.get(entity).filter(|thing| !thing.disabled[*component]).map(|_| 1))
            }
            Op::List(entity) => Answer::Number(Some(
                (0..COMPONENTS).filter_map(|id| now.value(*entity, id).map(|_| 1 << id)).sum(),
            )),
            Op::Resource(component) => {
                Answer::Bytes(vec![Some(encode(*component, now.resources[*component]))])
            }
            Op::Find(component, range) => {
                let all =
                    now.things.iter().filter_map(|(id, thing)| Some((thing.values[*component]?[0], *id)));
                let found: BTreeSet<_> = all.filter(|(number, _)| range.contains(number)).collect();
                Answer::Entities(found.into_iter().map(|(_, entity)| entity).collect())
            }
            Op::OwnerOf(entity) => Answer::Number(now.owner_of(*entity).map(|owner| owner.0)),
            Op::SectorOf(entity) => Answer::Number(now.things.get(entity).map(|thing| thing.sector.0)),
            Op::Query(search) => Answer::Rows(now.search(search)),
            Op::Hold(search) => {
                let (rows, component) = (now.search(search), search.terms[0].1);
                let had =
                    rows.iter().filter(|(_, cells)| search.terms[0].0 == TermOp::Write || cells[0][0] == 1);
                self.held =
                    had.map(|(id, _)| (*id, component, now.value(*id, component).unwrap()[0])).collect();
                Answer::Rows(rows)
            }
            Op::ValueToken(entity, component) if row(entity, *component).is_none() => Answer::Refused,
            Op::Token(_) | Op::ValueToken(..) => Answer::Number(Some(given)),
            Op::HaveEqual(a, b, component) => {
                Answer::Number((row(a, *component) == row(b, *component)).then_some(1))
            }
            Op::Peek(entity) => now.value(*entity, BAG).map_or(Answer::Refused, |bag| {
                Answer::Entities(
                    owned_in(bag).take(1).chain([Entity(owned_in(bag).count() as u64)]).collect(),
                )
            }),
            Op::Draw => {
                self.now.draws += 1;
                Answer::Number(Some(if commits { self.now.draws - 1 } else { given }))
            }
            Op::Spawn { from_host, count, sector, components } => {
                let next = (stream().number() << IdStream::COUNT_BITS) + now.stream_ids + 1;
                let first = Entity(if *from_host || !commits { given } else { next });
                self.now.stream_ids += if *from_host { 0 } else { u64::from(*count) };
                let mut thing = Thing { sector: *sector, ..Thing::default() };
                components.iter().for_each(|(component, value)| thing.values[*component] = Some(*value));
                (0..*count as usize).for_each(|index| self.spawn(first.offset(index), thing));
                Answer::Number(Some(first.0))
            }
            Op::Clone(entity) => self.copy(*entity, Entity(given)),
            _ => self.change(op).map_or(Answer::Refused, |()| Answer::Done),
        }
    }

    fn spawn(&mut self, entity: Entity, Thing { values, disabled, sector, .. }: Thing) {
        self.now.things.insert(entity, Thing { values, disabled, sector, ..Thing::default() });
        if values.iter().all(Option::is_none) {
            self.maybe_naked.insert(entity);
        }
    }

    fn copy(&mut self, root: Entity, first: Entity) -> Answer {
        let (mut family, mut waiting, mut met) = (Vec::new(), vec![root], BTreeSet::from([root]));
        while let Some(entity) = waiting.pop() {
            if let Some(thing) = self.now.things.get(&entity) {
                waiting.extend(thing.holdings().filter(|owned| met.insert(*owned)));
                family.push((entity, *thing));
            }
        }
        for (index, (_, mut thing)) in family.iter().copied().enumerate() {
            for id in thing.values[BAG..=HAND].iter_mut().flatten().flatten() {
                *id =
                    family.iter().position(|(member, _)| member.0 == *id).map_or(*id, |i| first.offset(i).0);
            }
            self.spawn(first.offset(index), thing);
        }
        if family.is_empty() { Answer::Refused } else { Answer::Number(Some(first.0)) }
    }

    fn change(&mut self, op: &Op) -> Option<()> {
        let things = &mut self.now.things;
        match op {
            Op::Add(entity, component, _) if things.get(entity)?.values[*component].is_some() => return None,
            Op::Set(entity, component, value) | Op::Add(entity, component, value) => {
                things.get_mut(entity)?.values[*component] = Some(*value);
            }
            Op::SetMany(entities, component, value) => {
                entities.iter().all(|entity| things.contains_key(entity)).then_some(())?;
                entities.iter().try_for_each(|entity| self.change(&Op::Set(*entity, *component, *value)))?;
            }
            Op::Remove(entity, component) => {
                let old = things.get_mut(entity)?.values[*component].take()?;
                let owned = owned_in(old).filter(|_| matches!(*component, BAG | HAND));
                self.let_go.extend(owned.map(|owned| (*entity, owned)));
                self.maybe_naked.insert(*entity);
            }
            Op::Pop(entity) => {
                let bag = things.get_mut(entity)?.values[BAG].as_mut().filter(|bag| bag[0] != 0)?;
                *bag = [bag[1], 0];
            }
            Op::Despawn(entity) => self.orphans.extend(things.remove(entity)?.holdings()),
            Op::SetEnabled(entity, component, on) => things.get_mut(entity)?.disabled[*component] = !on,
            Op::SetResource(component, value) => self.now.resources[*component] = *value,
            Op::Move(entity, sector) => {
                self.now.owner_of(*entity).is_none_or(|owner| owner == Entity::WORLD).then_some(())?;
                self.now.things.get_mut(entity)?.sector = *sector;
            }
            Op::Merge(from, into) => {
                things
                    .values_mut()
                    .filter(|thing| thing.sector == *from)
                    .for_each(|thing| thing.sector = *into);
            }
            Op::WriteHeld(by) => {
                for (entity, component, number) in &self.held {
                    if let Some(Some(value)) =
                        things.get_mut(entity).map(|thing| &mut thing.values[*component])
                    {
                        value[0] = (number + by) % NUMBERS;
                    }
                }
            }
            Op::Advance(watcher) => self.advanced.push(*watcher),
            Op::Savepoint => self.savepoint = Some(Box::new(self.clone())),
            Op::RollBack => *self = Self { held: Vec::new(), ..*self.savepoint.take()? },
            other => unreachable!("{other:?} changes nothing"),
        }
        Some(())
    }

    /// The model after this transaction on `before`, unless that breaks a rule of ownership.
    pub fn commit(self, before: &Model) -> Option<Model> {
        let Self { mut now, maybe_naked, let_go, mut orphans, advanced, .. } = self;
        let last_id = (stream().number() << IdStream::COUNT_BITS) + now.stream_ids;
        let claims = now.claims();
        let owners: BTreeMap<_, _> = claims.iter().copied().collect();
        let climb =
            |start: &Entity| std::iter::successors(Some(*start), |entity| owners.get(entity).copied());
        if owners.len() < claims.len()
            || owners.keys().any(|owned| climb(owned).nth(owners.len() + 1).is_some())
            || now.holdings().any(|(owned, _)| owned.0 > last_id)
        {
            return None;
        }

        for entity in maybe_naked {
            if now
                .things
                .get(&entity)
                .is_some_and(|thing| thing.values[..BOOKKEEPING].iter().all(Option::is_none))
            {
                now.things.remove(&entity);
                orphans.extend(let_go.iter().filter(|(owner, _)| *owner == entity).map(|(_, owned)| *owned));
            }
        }
        while let Some(orphan) = orphans.pop() {
            if now.owner_of(orphan).is_none() {
                orphans.extend(now.things.remove(&orphan).iter().flat_map(Thing::holdings));
            }
        }
        for owned in owners.keys() {
            let root = climb(owned).map_while(|entity| now.things.get(&entity)).last().copied();
            root.into_iter().for_each(|root| now.things.get_mut(owned).unwrap().sector = root.sector);
        }

        for (entity, old) in &before.things {
            let Some(thing) = now.things.get_mut(entity) else {
                now.departed.insert(*entity, Thing { known: old.known, ..Thing::default() });
                continue;
            };
            for component in (0..COMPONENTS).filter(|id| thing.values[*id] != old.values[*id]) {
                thing.altered.iter_mut().for_each(|altered| altered[component] = true);
            }
        }
        for watcher in advanced {
            for thing in now.things.values_mut().chain(now.departed.values_mut()) {
                thing.known[watcher] = thing.values.map(|value| value.is_some());
                thing.altered[watcher] = [false; COMPONENTS];
            }
        }
        now.departed.retain(|_, thing| thing.known.as_flattened().contains(&true));
        Some(now)
    }
}
