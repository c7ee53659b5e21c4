//! Changes that are gathered in the module, and cross to the host together.

use std::any::TypeId;
use std::ops::Range;

use wardian_abi::{Command, CommandOp, Imports, MAX_IDS, Refusable};

use crate::bundle::Visitor;
use crate::data::{Data, TypeMap, put_row};
use crate::{Bundle, Component, Entity, Error, Event, Field, FieldOf, Prefab, Result, Sector, Target, Timer};

/// The bytes after which the next command starts another crossing.
const CROSSING: usize = 1 << 20;
/// Blocks of ids double up to this, so that a run wastes few and asks seldom.
const MOST_IDS: u32 = 4096;

/// Changes that take effect when a query's walk ends. If the host refuses one, such as a second
/// despawn of one entity, the whole run is undone with that error.
pub struct Commands<'a> {
    pub(crate) host: &'a mut dyn Imports,
    schemas: &'a TypeMap<u32>,
    bytes: Vec<u8>,
    /// Where in `bytes` each crossing but the first starts.
    splits: Vec<usize>,
    ids: Range<u64>,
    ids_wanted: u32,
    /// The first refusal that nobody could be told of.
    pub(crate) failure: Option<Error>,
    /// In a burst: the target of the event at hand, and whether a command has reached beyond it.
    home: Target,
    pub(crate) has_strayed: bool,
}

impl<'a> Commands<'a> {
    pub(crate) fn new(host: &'a mut dyn Imports, schemas: &'a TypeMap<u32>) -> Self {
        let (bytes, splits, failure, has_strayed) = Default::default();
        Self {
            host,
            schemas,
            bytes,
            splits,
            ids: 0..0,
            ids_wanted: 1,
            failure,
            home: Target::WORLD,
            has_strayed,
        }
    }

    /// Starts on an event of a burst, which gets the ids that it would in a run of its own.
    #[inline]
    pub(crate) fn turn_to(&mut self, home: Target) {
        (self.home, self.ids, self.ids_wanted) = (home, 0..0, 1);
    }

    /// Queues an event. It is delivered at the end of this stage, and only if this run commits.
    pub fn send<E: Event>(&mut self, target: impl Into<Target>, event: E) {
        self.put_value(CommandOp::Send, target.into(), &event);
    }

    /// Queues an event once so many seconds of the game's time have passed.
    pub fn send_after<E: Event>(&mut self, seconds: f32, target: impl Into<Target>, event: E) -> Timer {
        self.put_timer([seconds, -1.0], target.into(), &event)
    }

    /// Queues an event each time that so many seconds have passed, and at most once in a tick, until
    /// it is cancelled or its target is gone.
    pub fn send_every<E: Event>(&mut self, seconds: f32, target: impl Into<Target>, event: E) -> Timer {
        self.put_timer([seconds; 2], target.into(), &event)
    }

    fn put_timer<E: Event>(&mut self, timing: [f32; 2], target: Target, event: &E) -> Timer {
        let id = self.reserve(1);
        self.put(CommandOp::StartTimer, target, self.schema::<E>(), |out| {
            out.extend_from_slice(&id.to_le_bytes());
            out.extend_from_slice(timing.map(|seconds| f64::from(seconds).to_le_bytes()).as_flattened());
            put_row(event, out);
        });
        Timer::from_bits(id)
    }

    /// Stops a timer of this module's. One that has ended, or [`Timer::NONE`], is left alone.
    pub fn cancel(&mut self, timer: Timer) {
        self.put(CommandOp::CancelTimer, Target::from_bits(timer.to_bits()), 0, |_| ());
    }

    /// Replaces one field of a component that the entity has, or of a resource.
    pub fn set_field<T: Data, V: Field>(
        &mut self,
        target: impl Into<Target>,
        field: FieldOf<T, V>,
        value: V,
    ) {
        self.put(CommandOp::SetField, target.into(), self.schema::<T>(), |out| {
            out.extend_from_slice(&field.index().to_le_bytes());
            value.encode(out);
        });
    }

    /// Adds or replaces a component.
    pub fn set<T: Component>(&mut self, target: impl Into<Target>, component: T) {
        self.put_value(CommandOp::Set, target.into(), &component);
    }

    /// Adds a component that the entity lacks.
    pub fn add<T: Component>(&mut self, target: impl Into<Target>, component: T) {
        self.put_value(CommandOp::Add, target.into(), &component);
    }

    /// Removes a component that the entity has. One that is left with none is despawned.
    pub fn remove<T: Component>(&mut self, target: impl Into<Target>) {
        self.put(CommandOp::Remove, target.into(), self.schema::<T>(), |_| ());
    }

    /// Sets a component's enabled bit. The entity need not have the component yet.
    pub fn set_enabled<T: Component>(&mut self, target: impl Into<Target>, enabled: bool) {
        self.put(CommandOp::Enable, target.into(), self.schema::<T>(), |out| out.push(enabled.into()));
    }

    /// Moves an entity that has no owner, with all that it owns.
    pub fn move_to(&mut self, target: impl Into<Target>, sector: Sector) {
        self.put(CommandOp::Move, target.into(), 0, |out| out.extend_from_slice(&sector.0.to_le_bytes()));
    }

    /// Removes an entity, and at commit what it still owns.
    pub fn despawn(&mut self, target: impl Into<Target>) {
        self.put(CommandOp::Despawn, target.into(), 0, |_| ());
    }

    /// Makes an entity of a component, or of a tuple of them.
    pub fn spawn(&mut self, components: impl Bundle) -> Entity {
        self.spawn_in(Sector::default(), components)
    }

    /// As [`spawn`](Self::spawn), in a given sector.
    pub fn spawn_in(&mut self, sector: Sector, components: impl Bundle) -> Entity {
        let entity = self.put_spawn(0, sector, 1);
        components.each(&mut Adder { commands: self, op: CommandOp::Add, entity });
        entity
    }

    /// Makes an instance of a prefab, and returns its root.
    pub fn spawn_prefab(&mut self, prefab: Prefab) -> Entity {
        self.spawn_prefab_in(Sector::default(), prefab)
    }

    /// As [`spawn_prefab`](Self::spawn_prefab), in a given sector.
    pub fn spawn_prefab_in(&mut self, sector: Sector, prefab: Prefab) -> Entity {
        self.put_spawn(Target::from(prefab).to_bits(), sector, 1)
    }

    /// Makes an instance of a prefab whose root has these components, in place of the prefab's or
    /// beside them. Fields that their types do not list keep the prefab's values.
    pub fn spawn_prefab_with(&mut self, prefab: Prefab, overrides: impl Bundle) -> Entity {
        let entity = self.spawn_prefab(prefab);
        overrides.each(&mut Adder { commands: self, op: CommandOp::Set, entity });
        entity
    }

    /// Makes many instances of a prefab, far faster than one by one, and returns their roots.
    pub fn spawn_prefabs(&mut self, sector: Sector, prefab: Prefab, count: u32) -> Vec<Entity> {
        let mut roots = Vec::new();
        for done in (0..count).step_by(MAX_IDS as usize) {
            let count = MAX_IDS.min(count - done);
            let first = self.put_spawn(Target::from(prefab).to_bits(), sector, count).to_bits();
            roots.extend((first..first + u64::from(count)).map(Entity::from_bits));
        }
        roots
    }

    fn put_spawn(&mut self, prefab: u64, sector: Sector, count: u32) -> Entity {
        let (first, data) = (self.reserve(count), [prefab, sector.0, count.into()].map(u64::to_le_bytes));
        self.put(CommandOp::Spawn, Target::from_bits(first), 0, |out| {
            out.extend_from_slice(data.as_flattened())
        });
        Entity::from_bits(first)
    }

    fn reserve(&mut self, count: u32) -> u64 {
        if self.ids.end - self.ids.start < count.into() {
            let wanted = self.ids_wanted.max(count);
            let reserved = self.host.reserve_ids(wanted);
            let first = reserved.unwrap_or_else(|refusal| panic!("no id is left: {}", refusal.message));
            self.ids = first..first + u64::from(wanted);
            self.ids_wanted = MOST_IDS.min(2 * self.ids_wanted);
        }
        self.ids.start += u64::from(count);
        self.ids.start - u64::from(count)
    }

    /// The index of `T` in the module's declaration.
    #[inline]
    pub(crate) fn schema<T: Data>(&self) -> u32 {
        *self.schemas.get(&TypeId::of::<T>()).unwrap_or_else(|| undeclared(T::NAME))
    }

    #[inline]
    pub(crate) fn put_value<T: Data>(&mut self, op: CommandOp, target: Target, value: &T) {
        self.put(op, target, self.schema::<T>(), |out| put_row(value, out));
    }

    #[inline]
    pub(crate) fn put(
        &mut self,
        op: CommandOp,
        target: Target,
        schema: u32,
        data: impl FnOnce(&mut Vec<u8>),
    ) {
        if self.bytes.len() > self.splits.last().unwrap_or(&0) + CROSSING {
            self.splits.push(self.bytes.len());
        }
        let is_write =
            matches!(op, CommandOp::Set | CommandOp::SetField | CommandOp::Add | CommandOp::Enable);
        self.has_strayed |= is_write && target != self.home && target != Target::WORLD;
        Command::put(&mut self.bytes, op, target.to_bits(), schema, data);
    }

    pub(crate) fn write_batch(&mut self, query: u32, term: u32, data: &[u8]) {
        self.ask(|host| host.write_batch(query, term, data));
    }

    /// For a call whose caller cannot be told of a refusal. It gets nothing, and the run fails.
    #[inline]
    pub(crate) fn ask<T: Default>(&mut self, call: impl FnOnce(&mut dyn Imports) -> Refusable<T>) -> T {
        call(self.host).unwrap_or_else(|refusal| {
            self.failure.get_or_insert(refusal.into());
            T::default()
        })
    }

    /// Hands over what has been gathered.
    #[inline]
    pub(crate) fn apply(&mut self) -> Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let mut start = 0;
        let applied = self
            .splits
            .drain(..)
            .chain([self.bytes.len()])
            .try_for_each(|end| self.host.apply(&self.bytes[std::mem::replace(&mut start, end)..end]));
        self.bytes.clear();
        Ok(applied?)
    }
}

#[cold]
fn undeclared(name: &str) -> ! {
    panic!(
        "`{name}` is not among this module's types; add `m.declare::<{name}>()` where the module is defined"
    )
}

struct Adder<'a, 'b> {
    commands: &'a mut Commands<'b>,
    op: CommandOp,
    entity: Entity,
}

impl Visitor for Adder<'_, '_> {
    /// These must cross together with their spawn, so they never start a crossing.
    fn visit<T: Component>(&mut self, component: &T) {
        let (schema, entity) = (self.commands.schema::<T>(), self.entity.to_bits());
        Command::put(&mut self.commands.bytes, self.op, entity, schema, |out| put_row(component, out));
    }
}
