//! The game's handle on the entities.

use std::sync::Arc;

use wardian_sdk::internal::TypeInfo;
use wardian_sdk::{Bundle, Component, Event};
use wardian_world::{Bound, ComponentType, EventType, Runtime, content};

use crate::error::refusal;
use crate::types::Types;
use crate::{Entity, Error, ErrorKind, Prefab, Reply, Result, Snapshot, Target, Transaction};

/// The entities and prefabs. Clones share them, and any thread may use one while ticks run.
///
/// Each operation here joins the thread's open transaction, or else is a transaction of its own.
/// The game's Rust types are bound to the modules' by name, so a type may list only the fields
/// that the game needs.
#[derive(Clone)]
pub struct World(Arc<Shared>);

struct Shared {
    runtime: Runtime,
    types: Types,
}

impl World {
    pub(crate) fn new(runtime: Runtime, types: Types) -> Self {
        Self(Arc::new(Shared { runtime, types }))
    }

    /// Runs `work` as one serializable transaction. An error or a panic undoes it.
    ///
    /// If it loses a conflict it runs again, after a few tries with priority, so it must have no
    /// effect outside the world. Within another transaction it joins that one.
    #[inline]
    pub fn transact<T>(&self, mut work: impl FnMut(&mut Transaction) -> Result<T>) -> Result<T> {
        let mut retry = self.runtime().store.retry();
        loop {
            let mut transaction = self.begin()?;
            let value = work(&mut transaction)?;
            match transaction.commit() {
                Err(error) if error.kind() == ErrorKind::Conflict => retry.again().map_err(refusal)?,
                committed => return committed.map(|()| value),
            }
        }
    }

    /// Starts a transaction that you commit, and run again after a conflict, yourself.
    ///
    /// If this thread has one open, the new one joins it: nothing is visible until all have
    /// committed, and dropping any of them rolls back the whole. It fails only within a system or
    /// handler, which has its `Cx` for that.
    #[inline]
    pub fn begin(&self) -> Result<Transaction> {
        Transaction::begin(self)
    }

    /// The world as it is now, for as long as the snapshot is kept.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::open(self)
    }

    /// See [`Transaction::get`].
    pub fn get<T: Component>(&self, target: impl Into<Target> + Copy) -> Result<Option<T>> {
        self.transact(|tx| tx.get(target))
    }

    /// See [`Transaction::set`].
    pub fn set<T: Component>(&self, target: impl Into<Target> + Copy, component: T) -> Result<()> {
        self.single(|tx| tx.set_from(target.into(), &component))
    }

    /// See [`Transaction::add`].
    pub fn add<T: Component>(&self, target: impl Into<Target> + Copy, component: T) -> Result<()> {
        self.single(|tx| tx.add_from(target.into(), &component))
    }

    /// See [`Transaction::remove`].
    pub fn remove<T: Component>(&self, target: impl Into<Target> + Copy) -> Result<()> {
        self.single(|tx| tx.remove::<T>(target))
    }

    /// See [`Transaction::spawn`].
    pub fn spawn(&self, components: impl Bundle) -> Result<Entity> {
        self.single(|tx| tx.spawn_from(&components))
    }

    /// Spawns an instance of the prefab with this name, and returns its root.
    pub fn spawn_prefab(&self, name: &str) -> Result<Entity> {
        let prefab = self.prefab(name)?;
        self.single(|tx| tx.spawn_prefab(prefab))
    }

    /// See [`Transaction::despawn`].
    pub fn despawn(&self, target: impl Into<Target> + Copy) -> Result<()> {
        self.single(|tx| tx.despawn(target))
    }

    /// See [`Transaction::send`].
    pub fn send<E: Event>(&self, target: impl Into<Target> + Copy, event: E) -> Result<()> {
        self.single(|tx| tx.send_from(target.into(), &event))
    }

    /// See [`Transaction::send_now`].
    pub fn send_now<E: Event>(&self, target: impl Into<Target> + Copy, event: E) -> Result<Reply<E>> {
        self.single(|tx| tx.send_now_from(target.into(), &event))
    }

    /// A refused operation has changed nothing, so it need not doom a transaction that it joined.
    fn single<T>(&self, mut operation: impl FnMut(&mut Transaction) -> Result<T>) -> Result<T> {
        self.transact(|tx| Ok(operation(tx)))?
    }

    /// The prefab called `module:name`, or by a bare name that only one has.
    pub fn prefab(&self, name: &str) -> Result<Prefab> {
        self.find_prefab(name).map(|prefab| Prefab::from_bits(prefab.id))
    }

    /// A loaded prefab's name.
    pub fn prefab_name(&self, prefab: Prefab) -> Option<&str> {
        Some(&self.runtime().prefabs.get(prefab.to_bits())?.name)
    }

    /// The number of living entities.
    pub fn entity_count(&self) -> usize {
        self.runtime().store.entity_count()
    }

    /// A hash of all that decides the world's future. It reads every row.
    pub fn hash(&self) -> u128 {
        self.runtime().hash()
    }

    /// Each entity as `{ "id": …, "components": … }`, in the order in which queries give them.
    pub fn dump(&self) -> Vec<serde_json::Value> {
        self.runtime().dump()
    }

    pub(crate) fn find_prefab(&self, name: &str) -> Result<&content::Prefab> {
        self.runtime().prefabs.find(name, None).map_err(|why| Error::of_kind(ErrorKind::NoPrefab, why))
    }

    #[inline]
    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    #[inline]
    pub(crate) fn component(&self, ty: TypeInfo) -> Result<ComponentType> {
        match self.0.types.bind(self.runtime(), ty)? {
            Bound::Component(component) => Ok(component),
            Bound::Event(_) => unreachable!("a type binds only to one of its own kind"),
        }
    }

    pub(crate) fn event<E: Event>(&self) -> Result<EventType> {
        match self.0.types.bind(self.runtime(), TypeInfo::of::<E>())? {
            Bound::Event(event) => Ok(event),
            Bound::Component(_) => unreachable!("a type binds only to one of its own kind"),
        }
    }
}
