//! The store through its public API, and what those tests share.

mod accounts;
mod batches;
mod compaction;
mod concurrency;
mod edits;
mod enabled;
mod indexes;
mod many;
mod memory;
mod misuse;
mod ownership;
mod ranges;
mod reflection;
mod resources;
mod savepoints;
mod sectors;
mod simulation;
mod snapshots;
mod tokens;
mod tracking;
mod transactions;

use std::sync::Arc;

use wardian_abi::{self as abi, BatchHeader, TermOp, put_chunk, take_chunk};

use crate::*;

pub(crate) fn schema(name: &str, fields: &[(&str, &str)]) -> Arc<Schema> {
    Arc::new(Schema::new("test", abi::Schema::plain(name, abi::SchemaKind::Component, fields)).unwrap())
}

/// As [`schema`], with an index on every field.
fn indexed(name: &str, fields: &[(&str, &str)]) -> Arc<Schema> {
    let mut declared = abi::Schema::plain(name, abi::SchemaKind::Component, fields);
    declared.fields.iter_mut().for_each(|field| field.attributes.push(("index".into(), String::new())));
    Arc::new(Schema::new("test", declared).unwrap())
}

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// A store with two components of one `u32` each, a tag, and a string.
struct World {
    store: Store,
    coins: Binding,
    health: Binding,
    king: Binding,
    name: Binding,
}

impl World {
    fn new() -> Self {
        Self::with_limit(512 << 20)
    }

    fn with_limit(limit: usize) -> Self {
        let store = Store::new(limit);
        Self {
            coins: store.register(schema("Coins", &[("count", "u32")])),
            health: store.register(schema("Health", &[("current", "u32")])),
            king: store.register(schema("King", &[])),
            name: store.register(schema("Name", &[("value", "string")])),
            store,
        }
    }

    /// Runs a transaction until it commits.
    fn transact<T>(&self, mut work: impl FnMut(&mut Transaction) -> T) -> T {
        let mut retry = self.store.retry();
        loop {
            let mut tx = self.store.begin();
            let result = work(&mut tx);
            match tx.commit() {
                Err(Error::Conflict(_)) => retry.again().unwrap(),
                outcome => return outcome.map(|()| result).unwrap(),
            }
        }
    }

    fn purses(&self, count: u32, coins: u32) -> Vec<Entity> {
        self.transact(|tx| spawn(tx, count, &[(&self.coins, &coins.to_le_bytes())]))
    }

    fn committed(&self, entity: Entity, component: &Binding) -> Option<u32> {
        seen(&self.store.snapshot(), entity, component)
    }

    fn hash(&self) -> u128 {
        hash(&self.store)
    }

    /// Ordered by id.
    fn in_sector(&self, sector: u64) -> Vec<Entity> {
        let mut all = found(&mut self.store.begin(), &self.query(&[]).in_sectors([Sector(sector)]));
        all.sort();
        all
    }

    /// A query whose first term is the id.
    fn query(&self, terms: &[(TermOp, &Binding)]) -> Query {
        let terms = terms.iter().map(|(op, binding)| Term::new(*op, (*binding).clone()));
        Query::new([Term::entity(&self.store)].into_iter().chain(terms))
    }

    /// Adds to every value of a component, in bulk.
    fn raise(&self, tx: &mut Transaction, component: &Binding, by: u32) {
        let (query, mut position) = (self.query(&[(TermOp::Write, component)]), 0);
        loop {
            let batch = tx.batch(&query, position).unwrap();
            tx.write_batch(batch.rows(), 1, &column(numbers(&chunks(&batch)[1]).iter().map(|n| n + by)))
                .unwrap();
            position = batch.header().next;
            if position == 0 {
                return;
            }
        }
    }
}

fn spawn(tx: &mut Transaction, count: u32, components: &[(&Binding, &[u8])]) -> Vec<Entity> {
    spawn_in(tx, Sector::default(), count, components)
}

fn spawn_in(
    tx: &mut Transaction,
    sector: Sector,
    count: u32,
    components: &[(&Binding, &[u8])],
) -> Vec<Entity> {
    let first = tx.reserve(IdStream::HOST, count).unwrap();
    tx.spawn_in(sector, first, count, components).unwrap();
    (0..count as usize).map(|index| first.offset(index)).collect()
}

fn get(tx: &mut Transaction, entity: Entity, component: &Binding) -> Option<u32> {
    let mut row = Vec::new();
    tx.get(entity, component, &mut row).unwrap().then(|| numbers(&row)[0])
}

fn row_of(tx: &mut Transaction, entity: Entity, component: &Binding) -> Vec<u8> {
    let mut row = Vec::new();
    assert!(tx.get(entity, component, &mut row).unwrap());
    row
}

fn seen(snapshot: &Snapshot, entity: Entity, component: &Binding) -> Option<u32> {
    let mut row = Vec::new();
    snapshot.get(entity, component, &mut row).unwrap().then(|| numbers(&row)[0])
}

fn set(tx: &mut Transaction, entity: Entity, component: &Binding, value: u32) {
    tx.set(entity, component, &value.to_le_bytes()).unwrap();
}

/// The row of a component whose one field is postcard.
fn chunk(value: &impl serde::Serialize) -> Vec<u8> {
    let mut row = Vec::new();
    put_chunk(&mut row, |out| *out = postcard::to_extend(value, std::mem::take(out)).unwrap());
    row
}

fn text(value: &str) -> Vec<u8> {
    chunk(&value)
}

fn numbers(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect()
}

fn column(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn entities(bytes: &[u8]) -> Vec<Entity> {
    bytes.as_chunks().0.iter().map(|bytes| Entity(u64::from_le_bytes(*bytes))).collect()
}

/// A batch's bytes, term by term.
fn chunks(batch: &Batch) -> Vec<Vec<u8>> {
    let mut bytes = Vec::new();
    batch.write_to_vec(&mut bytes);
    let mut rest = &bytes[BatchHeader::SIZE..];
    std::iter::from_fn(|| take_chunk(&mut rest).map(<[u8]>::to_vec)).collect()
}

/// Every batch of a walk.
fn walk(mut next: impl FnMut(u64) -> Result<Batch, Error>) -> Vec<Batch> {
    let mut batches = vec![next(0).unwrap()];
    while let position @ 1.. = batches[batches.len() - 1].header().next {
        batches.push(next(position).unwrap());
    }
    batches
}

/// The ids that a query yields, if its first term is the id.
fn found(tx: &mut Transaction, query: &Query) -> Vec<Entity> {
    walk(|position| tx.batch(query, position)).iter().flat_map(|batch| entities(&chunks(batch)[0])).collect()
}

#[track_caller]
fn assert_invalid<T>(result: Result<T, Error>, words: &str) {
    let error = result.err();
    assert!(matches!(&error, Some(Error::Invalid(why)) if why.why.contains(words)), "{error:?}");
}

#[track_caller]
fn assert_limit<T>(result: Result<T, Error>, words: &str) {
    let error = result.err();
    assert!(matches!(&error, Some(Error::Limit(why)) if why.contains(words)), "{error:?}");
}

fn conflict(component: &str) -> Result<(), Error> {
    Err(Error::Conflict(component.into()))
}

fn types_of(store: &Store) -> Vec<Binding> {
    let state = store.shared.state.read();
    let binding = |(id, table): (u32, &crate::table::Table)| match &table.role {
        crate::table::Role::Data { number, view, .. } => Some(Binding {
            id: crate::entity::ComponentId(id),
            number: *number,
            view: view.clone(),
            ..store.shared.ids
        }),
        _ => None,
    };
    (0..).zip(&state.tables).filter_map(binding).collect()
}

fn hash(store: &Store) -> u128 {
    store
        .image(&types_of(store), &[], || ())
        .0
        .digests()
        .into_values()
        .fold(0, |all, one| all.rotate_left(1) ^ one)
}
