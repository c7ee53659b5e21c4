//! Carries operations out on the real store, and records what it answered.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use wardian_abi::{TermOp, take_chunk};

use super::model::stream;
use super::op::*;
use crate::compaction::Tolerance;
use crate::entity::Revision;
use crate::tests::{chunks, entities, indexed, schema, walk};
use crate::*;

pub struct Rig {
    pub store: Store,
    components: [Binding; COMPONENTS],
    watchers: [Watcher; WATCHED.len()],
    /// Committed ids to choose from: the living, and a few that are not.
    pub ids: Mutex<Vec<Entity>>,
    pub compacted: AtomicUsize,
}

#[derive(Debug)]
pub enum Ending {
    /// Dropped, or read-only.
    NoEffect,
    Conflict,
    Committed(Revision),
    /// Refused at one of these revisions.
    Refused(Error, std::ops::RangeInclusive<Revision>),
}

#[derive(Debug)]
pub struct Record {
    pub at: Revision,
    pub steps: Vec<(Op, Answer)>,
    pub ending: Ending,
}

pub struct Actor<'a> {
    rig: &'a Rig,
    tx: Transaction,
    steps: Vec<(Op, Answer)>,
    savepoints: Vec<Savepoint>,
    held: Vec<(Batch, Search)>,
    spawned: Vec<Entity>,
}

impl Rig {
    pub fn new() -> Self {
        let store = Store::new(64 << 20);
        let components = [
            store.register(indexed("Indexed", &[("n", "u32")])),
            store.register(schema("Plain", &[("n", "u32")])),
            store.register(indexed("Text", &[("n", "string")])),
            store.register(schema("Bag", &[("items", "list<owned-entity>")])),
            store.register(schema("Hand", &[("item", "owned-entity")])),
            store.register_bookkeeping(schema("Origin", &[])),
        ];
        let watchers = WATCHED.map(|watched| store.watch(watched.iter().map(|id| &components[*id])).unwrap());
        Self {
            store,
            components,
            watchers,
            ids: Mutex::new(vec![Entity(1 << 40)]),
            compacted: AtomicUsize::new(0),
        }
    }

    pub fn revision(&self) -> Revision {
        self.store.shared.clock.lock().now
    }

    pub fn refresh_ids(&self, dice: &mut Dice) {
        let everything = Query::new([Term::entity(&self.store)]);
        let mut ids = self.store.snapshot().read(|tx| crate::tests::found(tx, &everything));
        let mut old = self.ids.lock();
        ids.push(old[dice.below(old.len())]);
        *old = ids;
    }

    /// With so little tolerance, even a world of ten entities has its rows moved about.
    pub fn compact(&self, dice: &mut Dice) {
        let tolerance = Tolerance { gaps: 1, thin_pages: 2 + dice.below(6) };
        self.compacted.fetch_add(self.store.compact_beyond(tolerance, dice.below(40)), Ordering::Relaxed);
    }

    pub fn begin(&self) -> Actor<'_> {
        let tx = self.store.begin();
        Actor {
            rig: self,
            tx,
            steps: Vec::new(),
            savepoints: Vec::new(),
            held: Vec::new(),
            spawned: Vec::new(),
        }
    }

    fn query(&self, search: &Search) -> Query {
        let terms = search.terms.iter().map(|(op, id)| Term::new(*op, self.components[*id].clone()));
        let query = Query::new([Term::entity(&self.store)].into_iter().chain(terms));
        let query = query.watched_by(&self.watchers[search.watcher]).unwrap();
        search.sectors.clone().map_or(query.clone(), |sectors| query.in_sectors(sectors))
    }
}

/// Cuts one term's chunk into each row's bytes, with the presence flag in front if there is one.
fn split(op: TermOp, component: usize, rows: usize, chunk: &[u8]) -> Vec<Vec<u8>> {
    let (flags, mut rest) = chunk.split_at(if op.is_optional() { rows } else { 0 });
    let cells = (0..rows).map(|row| {
        let size = match component {
            _ if !op.has_values() => 1,
            TEXT | BAG => 4 + take_chunk(&mut { rest }).unwrap().len(),
            _ => encode(component, [0; 2]).len(),
        };
        [flags.get(row..=row).unwrap_or_default(), rest.split_off(..size).unwrap()].concat()
    });
    let cells = cells.collect();
    assert!(rest.is_empty());
    cells
}

fn rows_of(batch: &Batch, search: &Search) -> Rows {
    let mut chunks = chunks(batch).into_iter();
    let mut rows: Rows = entities(&chunks.next().unwrap()).into_iter().map(|id| (id, Vec::new())).collect();
    for (op, component) in &search.terms {
        let cells = match op.has_data() {
            true => split(*op, *component, rows.len(), &chunks.next().unwrap()),
            false => vec![Vec::new(); rows.len()],
        };
        rows.iter_mut().zip(cells).for_each(|((_, row), cell)| row.push(cell));
    }
    rows
}

impl Actor<'_> {
    pub fn step(&mut self, dice: &mut Dice, menu: &[usize], population: usize) {
        let ids = match self.spawned.is_empty() || !dice.one_in(3) {
            true => self.rig.ids.lock().clone(),
            false => self.spawned.clone(),
        };
        self.perform(dice.op(menu, &ids, self.rig.store.entity_count() > population));
    }

    pub fn perform(&mut self, op: Op) {
        let answer = match self.answer(&op) {
            Err(
                Error::NoEntity(_) | Error::NoComponent(..) | Error::AlreadyPresent(..) | Error::Owned(..),
            ) => Answer::Refused,
            other => other.unwrap_or_else(|error| panic!("{op:?}: {error}")),
        };
        self.steps.push((op, answer));
    }

    fn answer(&mut self, op: &Op) -> Result<Answer, Error> {
        let (tx, all, mut row) = (&mut self.tx, &self.rig.components, Vec::new());
        let number = |number: u64| Answer::Number(Some(number));
        Ok(match op {
            Op::Exists(entity) => Answer::Number(tx.exists(*entity).then_some(1)),
            Op::Get(entity, id) => Answer::Bytes(vec![tx.get(*entity, &all[*id], &mut row)?.then_some(row)]),
            Op::GetMany(entities, id) => {
                tx.get_many(entities, &all[*id], &mut row)?;
                let cells = split(TermOp::MaybeRead, *id, entities.len(), &row).into_iter();
                Answer::Bytes(cells.map(|cell| (cell[0] == 1).then(|| cell[1..].to_vec())).collect())
            }
            Op::IsEnabled(entity, id) => Answer::Number(tx.is_enabled(*entity, &all[*id])?.then_some(1)),
            Op::List(entity) => {
                number(tx.components_of(*entity)?.iter().map(|found| 1 << found.index()).sum())
            }
            Op::Resource(id) => Answer::Bytes(vec![tx.resource(&all[*id], &mut row).map(|()| Some(row))?]),
            Op::Find(id, (start, end)) => {
                let value = |n: u64| if *id == TEXT { Value::String(word(n)) } else { Value::Uint(n.into()) };
                Answer::Entities(tx.find_range(
                    &all[*id].index_on(all[*id].field("n")?)?,
                    (start.map(value), end.map(value)),
                )?)
            }
            Op::OwnerOf(entity) => Answer::Number(tx.owner_of(*entity)?.map(|owner| owner.0)),
            Op::SectorOf(entity) => Answer::Number(tx.sector_of(*entity)?.map(|sector| sector.0)),
            Op::Query(search) | Op::Hold(search) => {
                let query = self.rig.query(search);
                let batches = walk(|position| tx.batch(&query, position));
                let mut rows: Rows = batches.iter().flat_map(|batch| rows_of(batch, search)).collect();
                rows.sort();
                if matches!(op, Op::Hold(_)) {
                    self.held = batches.into_iter().map(|batch| (batch, search.clone())).collect();
                }
                Answer::Rows(rows)
            }
            Op::Token(id) => number(tx.token(&all[*id])?),
            Op::ValueToken(entity, id) => number(tx.value_token(*entity, &all[*id])?),
            Op::HaveEqual(a, b, id) => Answer::Number(tx.have_equal(*a, *b, &all[*id])?.then_some(1)),
            Op::Peek(entity) => {
                let len = tx.read_range(*entity, &all[BAG], 0, 0..1, &mut row)?;
                let items: Vec<u64> = postcard::from_bytes(&row).unwrap();
                Answer::Entities(items.into_iter().chain([len as u64]).map(Entity).collect())
            }
            Op::Pop(entity) => match tx.write_range(*entity, &all[BAG], 0, 0..1, &[0]) {
                Err(Error::OutOfRange(_)) => Answer::Refused,
                other => other.map(|_| Answer::Done)?,
            },
            Op::Draw => number(tx.draw(0)),
            Op::Spawn { from_host, count, sector, components } => {
                let first = tx.reserve(if *from_host { IdStream::HOST } else { stream() }, *count)?;
                let rows: Vec<_> =
                    components.iter().map(|(id, value)| (&all[*id], encode(*id, *value))).collect();
                let rows: Vec<_> = rows.iter().map(|(binding, row)| (*binding, &row[..])).collect();
                tx.spawn_in(*sector, first, *count, &rows)?;
                self.spawned.push(first);
                number(first.0)
            }
            Op::Clone(entity) => number(tx.clone_entity(*entity, IdStream::HOST)?.0),
            Op::RollBack if self.savepoints.is_empty() => Answer::Refused,
            _ => self.change(op).map(|()| Answer::Done)?,
        })
    }

    fn change(&mut self, op: &Op) -> Result<(), Error> {
        let (tx, all) = (&mut self.tx, &self.rig.components);
        match op {
            Op::Set(entity, id, value) => tx.set(*entity, &all[*id], &encode(*id, *value))?,
            Op::SetMany(entities, id, value) => {
                tx.set_many(entities, &all[*id], &encode(*id, *value).repeat(entities.len()))?;
            }
            Op::Add(entity, id, value) => tx.add(*entity, &all[*id], &encode(*id, *value))?,
            Op::Remove(entity, id) => tx.remove(*entity, &all[*id])?,
            Op::Despawn(entity) => tx.despawn(*entity)?,
            Op::SetEnabled(entity, id, on) => tx.set_enabled(*entity, &all[*id], *on)?,
            Op::SetResource(id, value) => tx.set_resource(&all[*id], &encode(*id, *value))?,
            Op::Move(entity, sector) => tx.move_to(*entity, *sector)?,
            Op::Merge(from, into) => _ = tx.merge_sectors(*from, *into)?,
            Op::WriteHeld(by) => {
                for (batch, search) in &self.held {
                    let ((op, id), rows) = (search.terms[0], rows_of(batch, search));
                    let mut data = vec![1; if op.is_optional() { rows.len() } else { 0 }];
                    for (_, cells) in rows {
                        let old = cells[0][usize::from(op.is_optional()) + if id == TEXT { 4 } else { 0 }];
                        data.extend(encode(id, [(u64::from(old) + by) % NUMBERS, 0]));
                    }
                    tx.write_batch(batch.rows(), 1, &data)?;
                }
            }
            Op::Advance(watcher) => tx.advance(&self.rig.watchers[*watcher])?,
            Op::Savepoint => self.savepoints.push(tx.savepoint()),
            Op::RollBack => {
                self.held.clear();
                tx.roll_back(self.savepoints.pop().unwrap());
            }
            other => unreachable!("{other:?} changes nothing"),
        }
        Ok(())
    }

    pub fn abandon(self) -> Record {
        Record { at: self.tx.snapshot.at, steps: self.steps, ending: Ending::NoEffect }
    }

    pub fn commit(mut self) -> Record {
        let (at, rig) = (self.tx.snapshot.at, self.rig);
        let (workspace, earliest, mut revision) = (self.tx.parts().1, rig.revision(), None);
        let outcome = match workspace.has_changes() || !workspace.advanced.is_empty() {
            true => self.tx.commit_and(true, |_| revision = Some(rig.revision())).map(drop),
            false => self.tx.commit().inspect_err(|error| panic!("a read-only transaction got: {error}")),
        };
        let ending = match outcome {
            Ok(()) => revision.map_or(Ending::NoEffect, Ending::Committed),
            Err(Error::Conflict(_)) => {
                assert!(rig.revision() > at, "a conflict with nobody");
                Ending::Conflict
            }
            Err(error) => Ending::Refused(error, earliest..=rig.revision()),
        };
        Record { at, steps: self.steps, ending }
    }
}
