//! The game's transactions.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use wardian_sdk::internal::{Data, TypeInfo, Visitor, from_row, put_row};
use wardian_sdk::{Bundle, Component, Event, Terms};
use wardian_store::{self as store, Binding, IdStream};
use wardian_world::{Attempt, ComponentType};

use crate::error::refusal;
use crate::open::{Open, Reach, Work};
use crate::query::Source;
use crate::{Entity, Error, ErrorKind, Prefab, Reply, Result, Rows, Target, World};

/// Reads one consistent state of the world, plus its own writes. It belongs to its thread, and
/// dropping it rolls it back.
pub struct Transaction {
    open: Rc<Open>,
    has_left: bool,
}

/// A component from [`Transaction::get_mut`]. The transaction has its changes once it is dropped.
pub struct Mut<'a, T: Component> {
    open: &'a Open,
    target: Target,
    component: ComponentType,
    value: T,
}

impl Transaction {
    #[inline]
    pub(crate) fn begin(world: &World) -> Result<Self> {
        Ok(Self { open: Open::join(world)?, has_left: false })
    }

    /// Makes the writes visible and releases the queued events, or fails with
    /// [`ErrorKind::Conflict`] if another commit has changed something that this one read.
    #[inline]
    pub fn commit(mut self) -> Result<()> {
        self.has_left = true;
        self.open.leave()
    }

    /// Whether an entity lives, or a prefab is loaded.
    pub fn exists(&mut self, target: impl Into<Target>) -> Result<bool> {
        Ok(self
            .open
            .world
            .runtime()
            .exists(&mut self.open.work(Reach::Nothing)?.attempt, target.into().to_bits()))
    }

    /// A copy of a component of an entity or a prefab, if it has one.
    #[inline]
    pub fn get<T: Component>(&mut self, target: impl Into<Target>) -> Result<Option<T>> {
        self.read(target.into(), &self.component::<T>()?)
    }

    /// A component of an entity, to be changed.
    #[inline]
    pub fn get_mut<T: Component>(&mut self, target: impl Into<Target>) -> Result<Mut<'_, T>> {
        let (target, component) = (target.into(), self.component::<T>()?);
        let (entity, binding) = self.open.writable(target, &component)?;
        let Some(value) = self.read(target, &component)? else {
            return Err(refusal(match self.exists(target)? {
                true => store::Error::NoComponent(entity, binding.schema().name.clone()),
                false => store::Error::NoEntity(entity),
            }));
        };
        self.open.work(Reach::Nothing)?.lent.push((target, binding.index()));
        Ok(Mut { open: &self.open, target, component, value })
    }

    /// Adds or replaces a component. Fields that `T` does not list keep their values.
    pub fn set<T: Component>(&mut self, target: impl Into<Target>, component: T) -> Result<()> {
        self.set_from(target.into(), &component)
    }

    /// Adds a component that the entity lacks.
    pub fn add<T: Component>(&mut self, target: impl Into<Target>, component: T) -> Result<()> {
        self.add_from(target.into(), &component)
    }

    /// Removes a component that the entity has. One that is left with none is despawned at commit.
    pub fn remove<T: Component>(&mut self, target: impl Into<Target>) -> Result<()> {
        let (target, component) = (target.into(), self.component::<T>()?);
        let (entity, binding) = self.open.writable(target, &component)?;
        self.open
            .work(Reach::Component(target, &component))?
            .attempt
            .store
            .remove(entity, binding)
            .map_err(refusal)
    }

    /// Makes an entity of a component, or of a tuple of them.
    pub fn spawn(&mut self, components: impl Bundle) -> Result<Entity> {
        self.spawn_from(&components)
    }

    /// Makes an instance of a prefab, and returns its root.
    pub fn spawn_prefab(&mut self, prefab: Prefab) -> Result<Entity> {
        Ok(self.spawn_prefabs(prefab, 1)?.next().unwrap_or_default())
    }

    /// Makes many instances of a prefab at once, and returns their roots.
    pub fn spawn_prefabs(
        &mut self,
        prefab: Prefab,
        count: u32,
    ) -> Result<impl Iterator<Item = Entity> + use<>> {
        let attempt = &mut self.open.work(Reach::Nothing)?.attempt;
        let first = self.open.world.runtime().spawn(attempt, prefab.to_bits(), count).map_err(refusal)?.0;
        Ok((first..first + u64::from(count)).map(Entity::from_bits))
    }

    /// Removes an entity.
    pub fn despawn(&mut self, target: impl Into<Target>) -> Result<()> {
        let target = target.into();
        let entity = self.open.world.runtime().writable(target.to_bits()).map_err(refusal)?;
        self.open.work(Reach::Entity(target))?.attempt.store.despawn(entity).map_err(refusal)
    }

    /// The entities that have the components `T`, such as `(&mut Position, &Velocity)`.
    pub fn query<T: Terms>(&mut self) -> Rows<'_, T> {
        Rows::new(&self.open.world, Source::Transaction(&self.open))
    }

    /// Queues an event. If this transaction commits, a tick delivers it when its next stage ends.
    pub fn send<E: Event>(&mut self, target: impl Into<Target>, event: E) -> Result<()> {
        self.send_from(target.into(), &event)
    }

    /// Runs an event's handlers inside this transaction, and returns the event as they left it.
    pub fn send_now<E: Event>(&mut self, target: impl Into<Target>, event: E) -> Result<Reply<E>> {
        self.send_now_from(target.into(), &event)
    }

    #[inline]
    fn component<T: Component>(&self) -> Result<ComponentType> {
        self.open.world.component(TypeInfo::of::<T>())
    }

    #[inline]
    fn read<T: Component>(&self, target: Target, component: &ComponentType) -> Result<Option<T>> {
        let Work { attempt, row, .. } = &mut *self.open.work(Reach::Component(target, component))?;
        let found = self.open.world.runtime().get(attempt, target.to_bits(), component.binding(), row);
        Ok(found.map_err(refusal)?.then(|| from_row(row)))
    }

    pub(crate) fn set_from<T: Component>(&mut self, target: Target, value: &T) -> Result<()> {
        self.open.set(target, &self.component::<T>()?, value)
    }

    pub(crate) fn add_from<T: Component>(&mut self, target: Target, value: &T) -> Result<()> {
        let component = self.component::<T>()?;
        let (entity, binding) = self.open.writable(target, &component)?;
        let reach = Reach::Component(target, &component);
        self.open.with_row(reach, value, |attempt, row| attempt.store.add(entity, binding, row))
    }

    pub(crate) fn spawn_from(&mut self, components: &impl Bundle) -> Result<Entity> {
        let mut encoder = Encoder { world: &self.open.world, rows: Vec::new() };
        components.each(&mut encoder);
        let encoded = encoder.rows.into_iter().collect::<Result<Vec<_>>>()?;
        let rows =
            encoded.iter().map(|(component, row)| Ok((component.writable().map_err(refusal)?, &row[..])));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let store = &mut self.open.work(Reach::Nothing)?.attempt.store;
        let entity = store.reserve(IdStream::HOST, 1).map_err(refusal)?;
        store.spawn(entity, 1, &rows).map_err(refusal)?;
        Ok(Entity::from_bits(entity.0))
    }

    pub(crate) fn send_from<E: Event>(&mut self, target: Target, value: &E) -> Result<()> {
        let (runtime, event) = (self.open.world.runtime(), self.open.world.event::<E>()?);
        self.open.with_row(Reach::Nothing, value, |attempt, row| {
            runtime.send(attempt, target.to_bits(), &event, row)
        })
    }

    pub(crate) fn send_now_from<E: Event>(&mut self, target: Target, value: &E) -> Result<Reply<E>> {
        let (runtime, event) = (self.open.world.runtime(), self.open.world.event::<E>()?);
        let send = |attempt: &mut _, row: &_| runtime.send_now(attempt, target.to_bits(), &event, row);
        self.open.with_row(Reach::Anything, value, send).map(Into::into)
    }
}

impl Drop for Transaction {
    #[inline]
    fn drop(&mut self) {
        if !self.has_left {
            let why = "a transaction that had joined this one was rolled back, so all of it was";
            self.open.doom(Error::of_kind(ErrorKind::RolledBack, why));
            let _ = self.open.leave();
        }
    }
}

impl Open {
    #[inline]
    fn writable<'a>(
        &self,
        target: Target,
        component: &'a ComponentType,
    ) -> Result<(store::Entity, &'a Binding)> {
        let entity = self.world.runtime().writable(target.to_bits()).map_err(refusal)?;
        Ok((entity, component.writable().map_err(refusal)?))
    }

    #[inline]
    fn set<T: Component>(&self, target: Target, component: &ComponentType, value: &T) -> Result<()> {
        let (entity, binding) = self.writable(target, component)?;
        self.with_row(Reach::Component(target, component), value, |attempt, row| {
            attempt.store.set(entity, binding, row)
        })
    }

    #[inline]
    fn with_row<T, E: Into<wardian_world::Error>>(
        &self,
        reach: Reach,
        value: &impl Data,
        operation: impl FnOnce(&mut Attempt, &[u8]) -> Result<T, E>,
    ) -> Result<T> {
        let Work { attempt, row, .. } = &mut *self.work(reach)?;
        row.clear();
        put_row(value, row);
        operation(attempt, row).map_err(refusal)
    }
}

struct Encoder<'a> {
    world: &'a World,
    rows: Vec<Result<(ComponentType, Vec<u8>)>>,
}

impl Visitor for Encoder<'_> {
    fn visit<T: Component>(&mut self, value: &T) {
        let mut row = Vec::new();
        put_row(value, &mut row);
        self.rows.push(self.world.component(TypeInfo::of::<T>()).map(|component| (component, row)));
    }
}

impl<T: Component> Deref for Mut<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Component> DerefMut for Mut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Component> Drop for Mut<'_, T> {
    /// A value that cannot be stored, such as one that has grown too large, fails the commit.
    #[inline]
    fn drop(&mut self) {
        let loan = (self.target, self.component.binding().index());
        let returned =
            self.open.work(Reach::Nothing).map(|mut work| work.lent.retain(|other| *other != loan));
        if let Err(why) = returned.and_then(|()| self.open.set(self.target, &self.component, &self.value)) {
            self.open.doom(why);
        }
    }
}
