//! The game's handle on the entities.

use std::sync::Arc;

use wardian_sdk::internal::TypeInfo;
use wardian_sdk::reflect::{Schema, Type};
use wardian_sdk::{Bundle, Component, Event, Resource};
use wardian_world::{Bound, ComponentType, EventType, Runtime, content};

use crate::assets::Assets;
use crate::error::refusal;
use crate::open::Reach;
use crate::reads::Inner;
use crate::types::Types;
use crate::{Cursor, Entity, Error, ErrorKind, Prefab, Reply, Result, Sector, Snapshot, Target, Transaction};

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
    assets: Assets,
}

impl World {
    pub(crate) fn new(runtime: Runtime, types: Types, assets: Assets) -> Self {
        Self(Arc::new(Shared { runtime, types, assets }))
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

    /// Starts tracking a component, or a tuple of them, to mirror them elsewhere.
    pub fn cursor<B: Bundle>(&self) -> Result<Cursor> {
        Cursor::open::<B>(self)
    }

    /// How many commits have lost a conflict over each component, the most contested first.
    pub fn conflicts(&self) -> Vec<(String, u64)> {
        let mut conflicts = self.runtime().store.conflicts();
        conflicts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        conflicts
    }

    /// Every loaded type, in load order.
    pub fn types(&self) -> Vec<Type> {
        self.runtime().types().into_iter().map(Type).collect()
    }

    /// The type called `module:Name`.
    pub fn find_type(&self, name: &str) -> Option<Type> {
        self.runtime().find_type(name).map(Type)
    }

    /// A type's name, fields and attributes.
    pub fn schema(&self, ty: Type) -> Result<Schema> {
        Ok(Schema(wardian_world::declaration_of(self.by_handle(ty)?.owner())))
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

    /// Only for reading, which never conflicts and so runs once.
    pub(crate) fn with_store<T>(
        &self,
        reach: Reach,
        operation: impl FnOnce(&mut wardian_store::Transaction, &mut Vec<u8>) -> Inner<T>,
    ) -> Result<T> {
        let transaction = self.begin()?;
        let result = transaction.with_store(reach, operation);
        transaction.commit().and(result)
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
    /// One outside sector 0 also has `sector`, and one that has disabled components has `disabled`.
    pub fn dump(&self) -> Vec<serde_json::Value> {
        self.runtime().dump()
    }

    /// The resources that differ from their defaults, as an object by name.
    pub fn dump_resources(&self) -> serde_json::Value {
        self.runtime().dump_resources().into()
    }

    pub(crate) fn find_prefab(&self, name: &str) -> Result<&content::Prefab> {
        self.runtime().prefabs.find(name, None).map_err(|why| Error::of_kind(ErrorKind::NoPrefab, why))
    }

    #[inline]
    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(crate) fn asset_store(&self) -> &Assets {
        &self.0.assets
    }

    pub(crate) fn world(&self) -> &Self {
        self
    }

    #[inline]
    pub(crate) fn bind(&self, ty: TypeInfo) -> Result<&Bound> {
        self.0.types.bind(self.runtime(), ty)
    }

    fn by_handle(&self, ty: Type) -> Result<&Bound> {
        let foreign = || Error::of_kind(ErrorKind::WrongType, "the type is another world's");
        self.runtime().by_handle(ty.0).ok_or_else(foreign)
    }

    pub(crate) fn reflected(&self, ty: Type) -> Result<&ComponentType> {
        match self.by_handle(ty)? {
            Bound::Component(component) => Ok(component),
            event => {
                let message = format!("`{}` is an event, which no target has", event.owner().name);
                Err(Error::of_kind(ErrorKind::WrongType, message))
            }
        }
    }

    #[inline]
    pub(crate) fn component(&self, ty: TypeInfo) -> Result<&ComponentType> {
        match self.bind(ty)? {
            Bound::Component(component) => Ok(component),
            Bound::Event(_) => unreachable!("a type binds only to one of its own kind"),
        }
    }

    pub(crate) fn event<E: Event>(&self) -> Result<&EventType> {
        match self.bind(TypeInfo::of::<E>())? {
            Bound::Event(event) => Ok(event),
            Bound::Component(_) => unreachable!("a type binds only to one of its own kind"),
        }
    }
}
