//! The game's handle on the entities.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::RwLock;
use wardian_sdk::reflect::{Schema, Type};
use wardian_sdk::{Bundle, Component, Event, Resource};
use wardian_store::Store;

use crate::error::refusal;
use crate::lineup::Lineup;
use crate::{Cursor, Entity, ErrorKind, Prefab, Reply, Result, Sector, Snapshot, Target, Transaction};

/// The entities and prefabs. Clones share them, and any thread may use one while ticks run.
///
/// Each operation here joins the thread's open transaction, or else is a transaction of its own.
/// The game's Rust types are bound to the modules' by name, so a type may list only the fields
/// that the game needs.
#[derive(Clone)]
pub struct World(Arc<Shared>);

struct Shared {
    store: Store,
    /// The address of its lineups' setup.
    identity: usize,
    /// Write-locked while a reload switches the store's types.
    current: RwLock<Arc<Lineup>>,
}

/// A transaction for reading once, which never conflicts.
pub(crate) struct Reader(Transaction);

impl Deref for Reader {
    type Target = Transaction;

    fn deref(&self) -> &Transaction {
        &self.0
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // A transaction that it has joined reports its own failure.
        let _ = self.0.leave();
    }
}

impl World {
    pub(crate) fn new(lineup: Lineup) -> Self {
        let (store, identity) = (lineup.runtime.store.clone(), Arc::as_ptr(&lineup.setup).addr());
        Self(Arc::new(Shared { store, identity, current: RwLock::new(Arc::new(lineup)) }))
    }

    /// Runs `work` as one serializable transaction. An error or a panic undoes it.
    ///
    /// If it loses a conflict it runs again, after a few tries with priority, so it must have no
    /// effect outside the world. Within another transaction it joins that one.
    #[inline]
    pub fn transact<T>(&self, mut work: impl FnMut(&mut Transaction) -> Result<T>) -> Result<T> {
        let mut retry = self.0.store.retry();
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

    /// Starts tracking a component, or a tuple of them, to mirror them elsewhere.
    pub fn cursor<B: Bundle>(&self) -> Result<Cursor> {
        Cursor::open::<B>(self)
    }

    /// How many commits have lost a conflict over each component, the most contested first.
    pub fn conflicts(&self) -> Vec<(String, u64)> {
        let mut conflicts = self.0.store.conflicts();
        conflicts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        conflicts
    }

    /// Every loaded type, in load order.
    pub fn types(&self) -> Vec<Type> {
        self.lineup().runtime.types().into_iter().map(Type).collect()
    }

    /// The type called `module:Name`.
    pub fn find_type(&self, name: &str) -> Option<Type> {
        self.lineup().runtime.find_type(name).map(Type)
    }

    /// A type's name, fields and attributes.
    pub fn schema(&self, ty: Type) -> Result<Schema> {
        Ok(Schema(wardian_world::declaration_of(self.lineup().by_handle(ty)?.owner())))
    }

    /// See [`Transaction::set`].
    pub fn set<T: Component>(&self, target: impl Into<Target> + Copy, component: T) -> Result<()> {
        self.single(|tx| tx.set_from(target.into(), &component))
    }

    /// See [`Transaction::set_resource`].
    pub fn set_resource<T: Resource>(&self, resource: T) -> Result<()> {
        self.single(|tx| tx.set_from(Target::WORLD, &resource))
    }

    /// See [`Transaction::set_many`].
    pub fn set_many<T: Component>(&self, values: impl IntoIterator<Item = (Entity, T)>) -> Result<()> {
        let values = Vec::from_iter(values);
        self.single(|tx| tx.set_many_from(&values))
    }

    /// See [`Transaction::set_enabled`].
    pub fn set_enabled<T: Component>(&self, target: impl Into<Target> + Copy, enabled: bool) -> Result<()> {
        self.single(|tx| tx.set_enabled::<T>(target, enabled))
    }

    /// See [`Transaction::move_to`].
    pub fn move_to(&self, target: impl Into<Target> + Copy, sector: Sector) -> Result<()> {
        self.single(|tx| tx.move_to(target, sector))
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
        self.single(|tx| tx.spawn_from(Sector::default(), &components))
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

    pub(crate) fn reader(&self) -> Result<Reader> {
        self.begin().map(Reader)
    }

    /// The prefab called `module:name`, or by a bare name that only one has.
    pub fn prefab(&self, name: &str) -> Result<Prefab> {
        self.lineup().find_prefab(name).map(|prefab| Prefab::from_bits(prefab.id))
    }

    /// A loaded prefab's name.
    pub fn prefab_name(&self, prefab: Prefab) -> Option<String> {
        Some(self.lineup().runtime.prefabs.get(prefab.to_bits())?.name.clone())
    }

    /// The number of living entities.
    pub fn entity_count(&self) -> usize {
        self.0.store.entity_count()
    }

    /// A hash of all that a save would hold of the world's state. It reads every row.
    pub fn hash(&self) -> u128 {
        self.image().saved().hash()
    }

    /// Each entity as `{ "id": …, "components": … }`, in the order in which queries give them.
    /// One outside sector 0 also has `sector`, and one that has disabled components has `disabled`.
    pub fn dump(&self) -> Vec<serde_json::Value> {
        let image = self.image();
        image.entities().map(|row| image.entity_to_json(row)).collect()
    }

    /// The resources that differ from their defaults, as an object by name.
    pub fn dump_resources(&self) -> serde_json::Value {
        self.image().resources_to_json().into()
    }

    fn image(&self) -> wardian_world::image::Image {
        self.0.current.read().runtime.image()
    }

    pub(crate) fn lineup(&self) -> Arc<Lineup> {
        self.0.current.read().clone()
    }

    #[inline]
    pub(crate) fn identity(&self) -> usize {
        self.0.identity
    }

    /// The lineup, and what `open` makes of the store while it has that one's types.
    pub(crate) fn with_lineup<T>(&self, open: impl FnOnce(&Lineup) -> T) -> (Arc<Lineup>, T) {
        let current = self.0.current.read();
        (current.clone(), open(&current))
    }

    /// Makes `next` the lineup if `switch` succeeds. Meanwhile no transaction or snapshot begins.
    pub(crate) fn supersede<T, E>(
        &self,
        next: &Arc<Lineup>,
        switch: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let mut current = self.0.current.write();
        current.is_superseded.store(true, Ordering::SeqCst);
        let switched = switch().inspect_err(|_| current.is_superseded.store(false, Ordering::SeqCst))?;
        *current = next.clone();
        Ok(switched)
    }
}
