//! The world, as one run of a system or handler sees it.

use std::any::Any;
use std::fmt::Display;

use wardian_abi::{Clock, CommandOp, Imports, WORLD, take_chunk};

use crate::data::{Data, TypeMap, from_row, put_row};
use crate::{
    Bundle, Commands, Component, Entity, Error, ErrorKind, Event, Field, FieldOf, Level, Prefab, Reply,
    Resource, Result, Rng, Sector, Target, Timer,
};

/// The transaction of one run. It reads one consistent state of the world, plus its own writes.
///
/// Most methods cross to the host, which takes some hundreds of nanoseconds. To touch many
/// entities, walk a [`Query`](crate::Query).
///
/// A method that returns no `Result` finds nothing where the module lacks a grant, and the run is
/// then undone with that error.
pub struct Cx<'a> {
    commands: Commands<'a>,
    clock: Clock,
    context: Option<(&'a dyn Any, &'a std::cell::Cell<bool>)>,
    pub(crate) is_per_row: bool,
    working: Option<WorkingCopy>,
    /// The last working copy's box, for the next of its type.
    spare: Option<Box<dyn Any>>,
    delivered: Option<Delivered<'a>>,
}

/// What each run of a module's function is given.
pub struct Run<'a> {
    /// Its way to the world.
    pub host: &'a mut dyn Imports,
    /// The game's time.
    pub clock: Clock,
    /// What the game has lent to its native code, with a flag to raise when it is asked for.
    pub context: Option<(&'a dyn Any, &'a std::cell::Cell<bool>)>,
}

/// What `get_mut` lent. The loan ends before the next use of the `Cx`, so there is only ever one.
struct WorkingCopy {
    target: Target,
    value: Box<dyn Any>,
    put_back: fn(&mut Commands, Target, &dyn Any),
}

/// The components that came with an event. They are good until anything is written.
#[derive(Clone, Copy)]
pub(crate) struct Delivered<'a> {
    pub target: Target,
    pub schemas: &'a [u32],
    pub chunks: &'a [u8],
}

impl<'a> Cx<'a> {
    pub(crate) fn run<'r: 'a, T>(
        Run { host, clock, context }: Run<'r>,
        schemas: &'a TypeMap<u32>,
        delivered: Option<Delivered<'a>>,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T, String> {
        let mut cx = Self {
            commands: Commands::new(host, schemas),
            clock,
            context,
            is_per_row: false,
            working: None,
            spare: None,
            delivered,
        };
        let returned = body(&mut cx);
        if returned.is_ok() {
            cx.settle();
        }
        cx.commands.failure.map_or(returned, Err).map_err(|error| error.to_string())
    }

    /// Goes on to the next event of a burst.
    #[inline]
    pub(crate) fn turn_to(&mut self, delivered: Delivered<'a>) {
        self.commands.turn_to(delivered.target);
        self.delivered = Some(delivered);
    }

    /// Whether an event of a burst has led to a write beyond its own target.
    #[inline]
    pub(crate) fn has_strayed(&mut self) -> bool {
        self.put_back();
        self.commands.has_strayed
    }

    /// The seconds that this tick covers or, in a system that runs every n ticks, that the ticks
    /// since its last turn did.
    pub fn dt(&self) -> f32 {
        self.clock.dt
    }

    /// The number of this tick, from 1. The `init` stage runs in tick 0.
    pub fn tick(&self) -> u64 {
        self.clock.tick
    }

    /// The seconds that the earlier ticks covered.
    pub fn elapsed(&self) -> f64 {
        self.clock.elapsed
    }

    /// What the game has lent through `Host::tick_with`, if it is a `T`. Wasm never gets it.
    pub fn context<T: Any>(&self) -> Option<&'a T> {
        let (context, is_asked) = self.context?;
        is_asked.set(true);
        context.downcast_ref()
    }

    /// Switches a system or group, called `module:name` or by a bare name in this module, on or off
    /// from the next tick on.
    pub fn switch(&mut self, system: &str, on: bool) -> Result<()> {
        let data = |out: &mut Vec<u8>| out.extend([on.into()].into_iter().chain(system.bytes()));
        self.at_once(|commands| commands.put(CommandOp::Switch, Target::WORLD, 0, data))
    }

    /// Asks the game to end after this tick.
    pub fn shutdown(&mut self) {
        self.commands.put(CommandOp::Shutdown, Target::WORLD, 0, |_| ());
    }

    /// Random numbers, drawn from this function's own stream under the world's seed.
    pub fn rng(&mut self) -> Rng {
        Rng::new(self.commands.host.random())
    }

    /// Adds a line to the module's log.
    pub fn log(&mut self, level: Level, message: impl Display) {
        self.commands.host.log(level as u32, &message.to_string());
    }

    /// The prefab called `module:name`. A bare name is looked for in this module, and then in its
    /// dependencies.
    pub fn prefab(&mut self, name: &str) -> Result<Prefab> {
        let missing = || {
            Error::of_kind(
                ErrorKind::NoPrefab,
                format!("no prefab is called `{name}`, or several dependencies have one"),
            )
        };
        self.commands.host.find_prefab(name).map(Prefab::from_bits).ok_or_else(missing)
    }

    /// The prefabs whose root has the component `T`, ordered by name.
    pub fn prefabs_with<T: Component>(&mut self) -> Vec<Prefab> {
        let schema = self.commands.schema::<T>();
        self.commands.ask(|host| host.prefabs_with(schema)).into_iter().map(Prefab::from_bits).collect()
    }

    /// Whether an entity lives, or a prefab is loaded.
    pub fn exists(&mut self, target: impl Into<Target>) -> bool {
        self.settle().host.exists(target.into().to_bits())
    }

    /// The module that sent the event which is being handled, or none if the game did.
    pub fn sender(&mut self) -> Option<String> {
        self.commands.host.sender()
    }

    /// A copy of a component of an entity or a prefab.
    pub fn get<T: Component>(&mut self, target: impl Into<Target>) -> Option<T> {
        self.try_get(target).unwrap_or_else(|refusal| {
            self.commands.failure.get_or_insert(refusal);
            None
        })
    }

    /// As [`get`](Self::get), for a module that can go on if it may not read the component.
    pub fn try_get<T: Component>(&mut self, target: impl Into<Target>) -> Result<Option<T>> {
        let (target, schema) = (target.into(), self.commands.schema::<T>());
        if let Some(row) = self.delivered.and_then(|delivered| delivered.row(target, schema)) {
            return Ok(Some(from_row(row)));
        }
        Ok(self.settle().host.get(target.to_bits(), schema)?.map(|row| from_row(&row)))
    }

    /// Whether an entity or a prefab has a component.
    pub fn has<T: Component>(&mut self, target: impl Into<Target>) -> bool {
        self.get::<T>(target).is_some()
    }

    /// A component of an entity, to be changed.
    #[track_caller]
    pub fn get_mut<T: Component>(&mut self, target: impl Into<Target>) -> Result<&mut T> {
        let target = target.into();
        if target.prefab().is_some() {
            return Err(Error::of_kind(
                ErrorKind::ReadOnly,
                "the target is a prefab, and prefabs never change",
            ));
        }
        let value = self.try_get::<T>(target)?.ok_or_else(|| self.absence(target, T::NAME))?;
        Ok(self.lend(target, value))
    }

    /// A copy of the world's value of a resource.
    pub fn resource<T: Resource>(&mut self) -> T {
        let schema = self.commands.schema::<T>();
        self.settle().ask(|host| host.get(WORLD, schema)).map_or_else(T::default, |row| from_row(&row))
    }

    /// The world's value of a resource, to be changed.
    #[track_caller]
    pub fn resource_mut<T: Resource>(&mut self) -> &mut T {
        let value = self.resource();
        self.lend(Target::WORLD, value)
    }

    #[track_caller]
    fn lend<T: Data>(&mut self, target: Target, value: T) -> &mut T {
        // Each part would start from the same value, and all but the last one's change would be lost.
        assert!(
            !self.is_per_row,
            "a system that runs per row cannot change a value in place; queue an event for it"
        );
        self.delivered = None;
        let put_back = |commands: &mut Commands, target, value: &dyn Any| {
            commands.put_value(
                CommandOp::Set,
                target,
                value.downcast_ref::<T>().expect("it was made as a `T`"),
            );
        };
        let value = match self.spare.take().and_then(|spare| spare.downcast::<T>().ok()) {
            Some(mut spare) => {
                *spare = value;
                spare
            }
            None => Box::new(value),
        };
        let working = self.working.insert(WorkingCopy { target, value, put_back });
        working.value.downcast_mut().expect("it was made as a `T`")
    }

    fn absence(&mut self, target: Target, component: &str) -> Error {
        match (self.exists(target), target.to_bits()) {
            (true, id) => Error::of_kind(ErrorKind::NoComponent, format!("entity {id} has no `{component}`")),
            (false, id) => Error::of_kind(ErrorKind::NoEntity, wardian_abi::no_entity(id)),
        }
    }

    /// Adds or replaces a component.
    pub fn set<T: Component>(&mut self, target: impl Into<Target>, component: T) -> Result<()> {
        self.at_once(|commands| commands.set(target, component))
    }

    /// Adds a component that the entity lacks.
    pub fn add<T: Component>(&mut self, target: impl Into<Target>, component: T) -> Result<()> {
        self.at_once(|commands| commands.add(target, component))
    }

    /// Removes a component that the entity has. One that ends the run with none is despawned.
    pub fn remove<T: Component>(&mut self, target: impl Into<Target>) -> Result<()> {
        self.at_once(|commands| commands.remove::<T>(target))
    }

    /// Sets a component's enabled bit. The entity need not have the component yet. Queries and
    /// handlers take a disabled component for absent, but [`get`](Self::get) finds it.
    pub fn set_enabled<T: Component>(&mut self, target: impl Into<Target>, enabled: bool) -> Result<()> {
        self.at_once(|commands| commands.set_enabled::<T>(target, enabled))
    }

    /// Moves an entity that has no owner, with all that it owns.
    pub fn move_to(&mut self, target: impl Into<Target>, sector: Sector) -> Result<()> {
        self.at_once(|commands| commands.move_to(target, sector))
    }

    /// Moves all of one sector into another.
    pub fn merge_sectors(&mut self, from: Sector, into: Sector) -> Result<()> {
        let into = |out: &mut Vec<u8>| out.extend_from_slice(&into.0.to_le_bytes());
        self.at_once(|commands| commands.put(CommandOp::Merge, Target::from_bits(from.0), 0, into))
    }

    /// Copies an entity and all that it owns. References among them lead to the copies.
    pub fn clone_entity(&mut self, target: impl Into<Target>) -> Result<Entity> {
        Ok(Entity::from_bits(self.before_writing().host.clone_entity(target.into().to_bits())?))
    }

    /// Removes an entity, and at commit what it still owns.
    pub fn despawn(&mut self, target: impl Into<Target>) -> Result<()> {
        self.at_once(|commands| commands.despawn(target))
    }

    /// Makes an entity of a component, or of a tuple of them.
    pub fn spawn(&mut self, components: impl Bundle) -> Result<Entity> {
        self.at_once(|commands| commands.spawn(components))
    }

    /// As [`spawn`](Self::spawn), in a given sector.
    pub fn spawn_in(&mut self, sector: Sector, components: impl Bundle) -> Result<Entity> {
        self.at_once(|commands| commands.spawn_in(sector, components))
    }

    /// Makes an instance of a prefab, and returns its root.
    pub fn spawn_prefab(&mut self, prefab: Prefab) -> Result<Entity> {
        self.at_once(|commands| commands.spawn_prefab(prefab))
    }

    /// As [`spawn_prefab`](Self::spawn_prefab), in a given sector.
    pub fn spawn_prefab_in(&mut self, sector: Sector, prefab: Prefab) -> Result<Entity> {
        self.at_once(|commands| commands.spawn_prefab_in(sector, prefab))
    }

    /// See [`Commands::spawn_prefab_with`].
    pub fn spawn_prefab_with(&mut self, prefab: Prefab, overrides: impl Bundle) -> Result<Entity> {
        self.at_once(|commands| commands.spawn_prefab_with(prefab, overrides))
    }

    /// See [`Commands::spawn_prefabs`].
    pub fn spawn_prefabs(&mut self, sector: Sector, prefab: Prefab, count: u32) -> Result<Vec<Entity>> {
        self.at_once(|commands| commands.spawn_prefabs(sector, prefab, count))
    }

    /// See [`Commands::set_field`].
    pub fn set_field<T: Data, V: Field>(
        &mut self,
        target: impl Into<Target>,
        field: FieldOf<T, V>,
        value: V,
    ) -> Result<()> {
        self.at_once(|commands| commands.set_field(target, field, value))
    }

    /// See [`Commands::send_after`].
    pub fn send_after<E: Event>(&mut self, seconds: f32, target: impl Into<Target>, event: E) -> Timer {
        self.commands.send_after(seconds, target, event)
    }

    /// See [`Commands::send_every`].
    pub fn send_every<E: Event>(&mut self, seconds: f32, target: impl Into<Target>, event: E) -> Timer {
        self.commands.send_every(seconds, target, event)
    }

    /// See [`Commands::cancel`].
    pub fn cancel(&mut self, timer: Timer) {
        self.commands.cancel(timer);
    }

    /// Queues an event. It is delivered at the end of this stage, as a transaction of its own, and
    /// only if this run commits.
    pub fn send<E: Event>(&mut self, target: impl Into<Target>, event: E) {
        self.commands.send(target, event);
    }

    /// Runs an event's handlers inside this transaction, and returns the event as they left it.
    pub fn send_now<E: Event>(&mut self, target: impl Into<Target>, event: E) -> Result<Reply<E>> {
        let (schema, mut row) = (self.commands.schema::<E>(), Vec::new());
        put_row(&event, &mut row);
        Ok(self.before_writing().host.send_now(target.into().to_bits(), schema, &row)?.into())
    }

    pub(crate) fn at_once<T>(&mut self, command: impl FnOnce(&mut Commands) -> T) -> Result<T> {
        let commands = self.before_writing();
        let value = command(commands);
        commands.apply().map(|()| value)
    }

    pub(crate) fn before_writing(&mut self) -> &mut Commands<'a> {
        self.delivered = None;
        self.settle()
    }

    #[inline]
    fn put_back(&mut self) {
        if let Some(WorkingCopy { target, value, put_back }) = self.working.take() {
            put_back(&mut self.commands, target, &*value);
            self.spare = Some(value);
        }
    }

    /// Brings the host up to date with all that was put off.
    pub(crate) fn settle(&mut self) -> &mut Commands<'a> {
        self.put_back();
        if let Err(refusal) = self.commands.apply() {
            self.commands.failure.get_or_insert(refusal);
        }
        &mut self.commands
    }
}

impl<'a> Delivered<'a> {
    fn row(mut self, target: Target, schema: u32) -> Option<&'a [u8]> {
        let index =
            self.schemas.iter().position(|other| *other == schema).filter(|_| target == self.target)?;
        std::iter::from_fn(|| take_chunk(&mut self.chunks)).nth(index)
    }
}
