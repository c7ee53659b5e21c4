//! The game's transactions.

use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;
use std::sync::Arc;

use wardian_sdk::internal::{TypeInfo, Visitor, encoded, from_row, put_row};
use wardian_sdk::reflect::Type;
use wardian_sdk::{Bundle, Component, Data, Event, FieldOf, Resource, Sequence, Terms};
use wardian_store::{self as store, Binding, IdStream};
use wardian_world::{Attempt, ComponentType, Origin, Timing, absence};

use crate::error::refusal;
use crate::lineup::Lineup;
use crate::open::{Open, Reach};
use crate::query::Source;
use crate::reads::Inner;
use crate::{Entity, Error, ErrorKind, Prefab, Reply, Result, Rows, Sector, Target, Timer, World};

/// Reads one consistent state of the world, plus its own writes. It belongs to its thread, and
/// dropping it rolls it back.
pub struct Transaction {
    open: Rc<Open>,
    lineup: Arc<Lineup>,
    has_left: bool,
}

/// A value from [`Transaction::get_mut`] or [`Transaction::resource_mut`]. The transaction has its changes once it is dropped.
pub struct Mut<'a, T: Data> {
    transaction: &'a Transaction,
    target: Target,
    component: &'a ComponentType,
    value: T,
}

impl Transaction {
    #[inline]
    pub(crate) fn begin(world: &World) -> Result<Self> {
        Open::join(world).map(|(open, lineup)| Self { open, lineup, has_left: false })
    }

    /// Makes the writes visible and releases the queued events, or fails with
    /// [`ErrorKind::Conflict`] if another commit has changed something that this one read.
    #[inline]
    pub fn commit(mut self) -> Result<()> {
        self.leave()
    }

    #[inline]
    pub(crate) fn leave(&mut self) -> Result<()> {
        self.has_left = true;
        self.open.leave(&self.lineup.runtime)
    }

    /// A component of an entity, to be changed.
    #[inline]
    pub fn get_mut<T: Component>(&mut self, target: impl Into<Target>) -> Result<Mut<'_, T>> {
        self.lend(target.into())
    }

    /// The world's value of a resource, to be changed.
    pub fn resource_mut<T: Resource>(&mut self) -> Result<Mut<'_, T>> {
        self.lend(Target::WORLD)
    }

    #[inline]
    fn lend<T: Data>(&mut self, target: Target) -> Result<Mut<'_, T>> {
        let (runtime, component) = (&self.lineup.runtime, self.component::<T>()?);
        let entity = self.entity(target)?;
        let binding = component.unlocked().map_err(refusal)?;
        let mut work = self.open.work(Reach::Component(target, component))?;
        let (attempt, row, lent) = work.parts();
        if !runtime.get(&mut attempt.store, entity.0, component, row).map_err(refusal)? {
            return Err(refusal(absence(&mut attempt.store, entity, component)));
        }
        lent.push((target, binding.index()));
        Ok(Mut { transaction: self, target, component, value: from_row(row) })
    }

    /// Adds or replaces a component. Fields that `T` does not list keep their values.
    pub fn set<T: Component>(&mut self, target: impl Into<Target>, component: T) -> Result<()> {
        self.set_from(target.into(), &component)
    }

    /// Replaces the world's value of a resource.
    pub fn set_resource<T: Resource>(&mut self, resource: T) -> Result<()> {
        self.set_from(Target::WORLD, &resource)
    }

    /// Adds or replaces a component of each of these entities or, on an error, of none.
    pub fn set_many<T: Component>(&mut self, values: impl IntoIterator<Item = (Entity, T)>) -> Result<()> {
        self.set_many_from(&Vec::from_iter(values))
    }

    /// Adds a component that the entity lacks.
    pub fn add<T: Component>(&mut self, target: impl Into<Target>, component: T) -> Result<()> {
        self.add_from(target.into(), &component)
    }

    /// Removes a component that the entity has. One that is left with none is despawned at commit.
    pub fn remove<T: Component>(&mut self, target: impl Into<Target>) -> Result<()> {
        let (target, component) = (target.into(), self.component::<T>()?);
        let (entity, binding) = self.writable(target, component)?;
        self.with_store(Reach::Component(target, component), |store, _| Ok(store.remove(entity, binding)?))
    }

    /// Sets a component's enabled bit. The entity need not have the component yet. Queries and
    /// handlers take a disabled component for absent, but [`get`](Self::get) finds it.
    pub fn set_enabled<T: Component>(&mut self, target: impl Into<Target>, enabled: bool) -> Result<()> {
        let (entity, binding) = self.writable(target.into(), self.component::<T>()?)?;
        self.with_store(Reach::Nothing, |store, _| Ok(store.set_enabled(entity, binding, enabled)?))
    }

    /// Replaces `range` of a list or bytes field with any number of items, as `Vec::splice` does.
    /// For a resource, the target is [`Target::WORLD`].
    pub fn write_range<T: Data, V: Sequence>(
        &mut self,
        target: impl Into<Target>,
        field: FieldOf<T, V>,
        range: Range<usize>,
        items: &V,
    ) -> Result<()> {
        let (runtime, component, target) = (&self.lineup.runtime, self.component::<T>()?, target.into());
        self.with_store(Reach::Component(target, component), |store, _| {
            runtime
                .write_range(store, target.to_bits(), component, field.index(), range, &encoded(items))
                .map(drop)
        })
    }

    /// Gives an entity the value of a component, of any type, that another entity or a prefab has.
    pub fn copy(&mut self, from: impl Into<Target>, to: impl Into<Target>, ty: Type) -> Result<()> {
        let (runtime, component) = (&self.lineup.runtime, self.lineup.reflected(ty)?);
        let [from, to] = [from.into(), to.into()].map(Target::to_bits);
        self.with_store(Reach::Type(component), |store, row| {
            match runtime.get(store, from, component, row)? {
                true => runtime.set(store, to, component, row),
                false => Err(store::Error::NoComponent(
                    store::Entity(from),
                    component.binding().schema().name.clone(),
                ))?,
            }
        })
    }

    /// Makes an entity of a component, or of a tuple of them.
    pub fn spawn(&mut self, components: impl Bundle) -> Result<Entity> {
        self.spawn_from(Sector::default(), &components)
    }

    /// As [`spawn`](Self::spawn), in a given sector.
    pub fn spawn_in(&mut self, sector: Sector, components: impl Bundle) -> Result<Entity> {
        self.spawn_from(sector, &components)
    }

    /// Makes an instance of a prefab, and returns its root.
    pub fn spawn_prefab(&mut self, prefab: Prefab) -> Result<Entity> {
        Ok(self.spawn_prefabs(Sector::default(), prefab, 1)?.next().unwrap_or_default())
    }

    /// Makes an instance of a prefab whose root has these components, in place of the prefab's or
    /// beside them. Fields that their types do not list keep the prefab's values.
    pub fn spawn_prefab_with(&mut self, prefab: Prefab, overrides: impl Bundle) -> Result<Entity> {
        let (runtime, rows) = (&self.lineup.runtime, self.encode(&overrides)?);
        let spawn = |attempt: &mut Attempt| {
            let root = runtime.spawn(attempt, store::Sector::default(), prefab.to_bits(), 1)?;
            rows.iter()
                .try_for_each(|(component, row)| runtime.set(&mut attempt.store, root.0, component, row))?;
            Inner::Ok(Entity::from_bits(root.0))
        };
        self.open.work(Reach::Nothing)?.attempt().atomically(spawn).map_err(refusal)
    }

    /// Makes many instances of a prefab at once, and returns their roots.
    pub fn spawn_prefabs(
        &mut self,
        sector: Sector,
        prefab: Prefab,
        count: u32,
    ) -> Result<impl Iterator<Item = Entity> + use<>> {
        let mut work = self.open.work(Reach::Nothing)?;
        let (attempt, sector) = (work.attempt(), store::Sector(sector.0));
        let first = self.lineup.runtime.spawn(attempt, sector, prefab.to_bits(), count).map_err(refusal)?.0;
        Ok((first..first + u64::from(count)).map(Entity::from_bits))
    }

    /// Copies an entity and all that it owns. References among them lead to the copies.
    pub fn clone_entity(&mut self, target: impl Into<Target>) -> Result<Entity> {
        let entity = self.entity(target.into())?;
        self.with_store(Reach::Anything, |store, _| {
            Ok(Entity::from_bits(store.clone_entity(entity, IdStream::HOST)?.0))
        })
    }

    /// Removes an entity, and at commit what it still owns.
    pub fn despawn(&mut self, target: impl Into<Target>) -> Result<()> {
        let target = target.into();
        let entity = self.entity(target)?;
        self.with_store(Reach::Entity(target), |store, _| Ok(store.despawn(entity)?))
    }

    /// Moves an entity that has no owner, with all that it owns. Their ids stay.
    pub fn move_to(&mut self, target: impl Into<Target>, sector: Sector) -> Result<()> {
        let entity = self.entity(target.into())?;
        self.with_store(Reach::Anything, |store, _| Ok(store.move_to(entity, store::Sector(sector.0))?))
    }

    /// Moves all of one sector into another.
    pub fn merge_sectors(&mut self, from: Sector, into: Sector) -> Result<()> {
        let [from, into] = [from.0, into.0].map(store::Sector);
        self.with_store(Reach::Nothing, |store, _| Ok(store.merge_sectors(from, into).map(drop)?))
    }

    /// The entities that have the components `T`, such as `(&mut Position, &Velocity)`.
    pub fn query<T: Terms>(&mut self) -> Rows<'_, T> {
        Rows::new(&self.lineup, Source::Transaction(&self.open))
    }

    /// Queues an event. If this transaction commits, a tick delivers it when its next stage ends.
    pub fn send<E: Event>(&mut self, target: impl Into<Target>, event: E) -> Result<()> {
        self.send_from(target.into(), &event)
    }

    /// Queues an event once so many seconds of the game's time have passed.
    pub fn send_after<E: Event>(
        &mut self,
        seconds: f32,
        target: impl Into<Target>,
        event: E,
    ) -> Result<Timer> {
        self.start_timer(Timing { delay: seconds.into(), period: None }, target.into(), &event)
    }

    /// Queues an event each time that so many seconds have passed, and at most once in a tick, until
    /// it is cancelled or its target is gone.
    pub fn send_every<E: Event>(
        &mut self,
        seconds: f32,
        target: impl Into<Target>,
        event: E,
    ) -> Result<Timer> {
        self.start_timer(
            Timing { delay: seconds.into(), period: Some(seconds.into()) },
            target.into(),
            &event,
        )
    }

    fn start_timer<E: Event>(&mut self, timing: Timing, target: Target, value: &E) -> Result<Timer> {
        let (runtime, event) = (&self.lineup.runtime, self.lineup.event::<E>()?);
        self.with_row(Reach::Nothing, value, |attempt, row| {
            let id = attempt.store.reserve(IdStream::HOST, 1)?.0;
            runtime
                .start_timer(attempt, Origin::default(), (id, timing), target.to_bits(), event, row)
                .map(|()| Timer::from_bits(id))
        })
    }

    /// Stops a timer, the game's or a module's. One that has ended is left alone.
    pub fn cancel(&mut self, timer: Timer) -> Result<()> {
        let mut work = self.open.work(Reach::Nothing)?;
        let attempt = work.attempt();
        self.lineup.runtime.cancel_timer(attempt, Origin::default(), timer.to_bits()).map_err(refusal)
    }

    /// Runs an event's handlers inside this transaction, and returns the event as they left it.
    pub fn send_now<E: Event>(&mut self, target: impl Into<Target>, event: E) -> Result<Reply<E>> {
        self.send_now_from(target.into(), &event)
    }

    #[inline]
    pub(crate) fn lineup(&self) -> &Lineup {
        &self.lineup
    }

    #[inline]
    pub(crate) fn reader(&self) -> Result<&Self> {
        Ok(self)
    }

    #[inline]
    fn component<T: Data>(&self) -> Result<&ComponentType> {
        self.lineup.component(TypeInfo::of::<T>())
    }

    #[inline]
    fn entity(&self, target: Target) -> Result<store::Entity> {
        self.lineup.runtime.writable(target.to_bits()).map_err(refusal)
    }

    #[inline]
    pub(crate) fn with_store<T>(
        &self,
        reach: Reach,
        operation: impl FnOnce(&mut store::Transaction, &mut Vec<u8>) -> Inner<T>,
    ) -> Result<T> {
        let mut work = self.open.work(reach)?;
        let (attempt, row, _) = work.parts();
        operation(&mut attempt.store, row).map_err(refusal)
    }

    pub(crate) fn set_from<T: Data>(&mut self, target: Target, value: &T) -> Result<()> {
        self.put(target, self.component::<T>()?, value)
    }

    pub(crate) fn set_many_from<T: Component>(&mut self, values: &[(Entity, T)]) -> Result<()> {
        let component = self.component::<T>()?;
        self.with_store(Reach::Type(component), |store, row| {
            let (binding, before) = (component.writable()?, store.savepoint());
            let written = values.iter().try_for_each(|(entity, value)| {
                row.clear();
                put_row(value, row);
                store.set(store::Entity(Target::from(*entity).to_bits()), binding, row)
            });
            Ok(written.inspect_err(|_| store.roll_back(before))?)
        })
    }

    pub(crate) fn add_from<T: Component>(&mut self, target: Target, value: &T) -> Result<()> {
        let component = self.component::<T>()?;
        let (entity, binding) = self.writable(target, component)?;
        let reach = Reach::Component(target, component);
        self.with_row(reach, value, |attempt, row| attempt.store.add(entity, binding, row))
    }

    fn encode(&self, components: &impl Bundle) -> Result<Vec<(&ComponentType, Vec<u8>)>> {
        let mut encoder = Encoder { lineup: &self.lineup, rows: Vec::new() };
        components.each(&mut encoder);
        encoder.rows.into_iter().collect()
    }

    pub(crate) fn spawn_from(&mut self, sector: Sector, components: &impl Bundle) -> Result<Entity> {
        let encoded = self.encode(components)?;
        let rows =
            encoded.iter().map(|(component, row)| Ok((component.writable().map_err(refusal)?, &row[..])));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let mut work = self.open.work(Reach::Nothing)?;
        let store = &mut work.attempt().store;
        let entity = store.reserve(IdStream::HOST, 1).map_err(refusal)?;
        store.spawn_in(store::Sector(sector.0), entity, 1, &rows).map_err(refusal)?;
        Ok(Entity::from_bits(entity.0))
    }

    pub(crate) fn send_from<E: Event>(&mut self, target: Target, value: &E) -> Result<()> {
        let (runtime, event) = (&self.lineup.runtime, self.lineup.event::<E>()?);
        self.with_row(Reach::Nothing, value, |attempt, row| {
            runtime.send(attempt, Origin::default(), target.to_bits(), event, row)
        })
    }

    pub(crate) fn send_now_from<E: Event>(&mut self, target: Target, value: &E) -> Result<Reply<E>> {
        let (runtime, event) = (&self.lineup.runtime, self.lineup.event::<E>()?);
        let send = |attempt: &mut _, row: &_| runtime.send_now(attempt, target.to_bits(), event, row);
        self.with_row(Reach::Anything, value, send).map(Into::into)
    }
}

impl Drop for Transaction {
    #[inline]
    fn drop(&mut self) {
        if !self.has_left {
            let why = "a transaction that had joined this one was rolled back, so all of it was";
            self.open.doom(Error::of_kind(ErrorKind::RolledBack, why));
            let _ = self.leave();
        }
    }
}

impl Transaction {
    #[inline]
    fn writable<'a>(
        &self,
        target: Target,
        component: &'a ComponentType,
    ) -> Result<(store::Entity, &'a Binding)> {
        Ok((self.entity(target)?, component.writable().map_err(refusal)?))
    }

    #[inline]
    fn put(&self, target: Target, component: &ComponentType, value: &impl Data) -> Result<()> {
        self.with_row(Reach::Component(target, component), value, |attempt, row| {
            self.lineup.runtime.set(&mut attempt.store, target.to_bits(), component, row)
        })
    }

    #[inline]
    fn with_row<T, E: Into<wardian_world::Error>>(
        &self,
        reach: Reach,
        value: &impl Data,
        operation: impl FnOnce(&mut Attempt, &[u8]) -> Result<T, E>,
    ) -> Result<T> {
        let mut work = self.open.work(reach)?;
        let (attempt, row, _) = work.parts();
        row.clear();
        put_row(value, row);
        operation(attempt, row).map_err(refusal)
    }
}

struct Encoder<'a> {
    lineup: &'a Lineup,
    rows: Vec<Result<(&'a ComponentType, Vec<u8>)>>,
}

impl Visitor for Encoder<'_> {
    fn visit<T: Component>(&mut self, value: &T) {
        let mut row = Vec::new();
        put_row(value, &mut row);
        self.rows.push(self.lineup.component(TypeInfo::of::<T>()).map(|component| (component, row)));
    }
}

impl<T: Data> Deref for Mut<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Data> DerefMut for Mut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Data> Drop for Mut<'_, T> {
    /// A value that cannot be stored, such as one that has grown too large, fails the commit.
    #[inline]
    fn drop(&mut self) {
        let Self { transaction: Transaction { open, lineup, .. }, target, component, ref value } = *self;
        let returned = open.work(Reach::Nothing).and_then(|mut work| {
            let (attempt, row, lent) = work.parts();
            let loan = (target, component.binding().index());
            if let Some(at) = lent.iter().position(|other| *other == loan) {
                lent.swap_remove(at);
            }
            row.clear();
            put_row(value, row);
            lineup.runtime.set(&mut attempt.store, target.to_bits(), component, row).map_err(refusal)
        });
        if let Err(why) = returned {
            open.doom(why);
        }
    }
}
