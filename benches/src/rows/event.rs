//! The game queues an event for each entity, and a handler changes one component of its target.

use std::rc::Rc;

use bench_striker::{Health, Strike};
use mlua::{Function, Lua};
use wardian::{Entity, Host};

use crate::{Contender, Gauge, Result, Row, Side, module, sandboxed_luau};

const TARGETS: usize = 10_000;

pub fn ours(count: usize) -> Contender {
    Contender::new("wardian", move || InWardian::new(count))
}

pub fn event() -> Row {
    let (ours, luau) = (ours(TARGETS), Contender::new("luau", InLuau::new));
    Row {
        name: "event",
        item: "event",
        items: TARGETS,
        gauge: Gauge::Time { steps: 1 },
        ours,
        peers: vec![luau.tuned(1.5)],
    }
}

fn strikes<Id: Copy>(targets: &[Id]) -> impl Iterator<Item = (Id, Strike)> {
    targets.iter().zip(0..).map(|(target, number)| (*target, Strike { amount: (number % 7) as f32 }))
}

struct InWardian {
    host: Host,
    targets: Vec<Entity>,
}

impl InWardian {
    fn new(count: usize) -> Result<Self> {
        let host = module::load("striker", |_| ())?;
        let targets =
            host.world().transact(|tx| (0..count).map(|_| tx.spawn(Health::default())).collect())?;
        Ok(Self { host, targets })
    }
}

impl Side for InWardian {
    fn step(&mut self) -> Result {
        self.host
            .world()
            .transact(|tx| strikes(&self.targets).try_for_each(|(target, strike)| tx.send(target, strike)))?;
        module::tick(&mut self.host)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(self
            .host
            .world()
            .get_many::<Health>(&self.targets)?
            .iter()
            .flatten()
            .map(|left| left.points.into())
            .collect())
    }
}

const SCRIPT: &str = "--!native
    local get: (number) -> number, set: (number, number) -> () = ...
    return function(target: number, amount: number)
        set(target, get(target) - amount)
    end";

/// A script's handler, over a world that the game keeps in hecs.
struct InLuau {
    _vm: Lua,
    world: Rc<hecs::World>,
    hurt: Function,
    targets: Vec<hecs::Entity>,
    queue: Vec<(hecs::Entity, Strike)>,
}

impl InLuau {
    fn new() -> Result<Self> {
        let mut world = hecs::World::new();
        let targets = world.spawn_batch((0..TARGETS).map(|_| (Health::default(),))).collect();
        let (vm, world) = (sandboxed_luau::vm()?, Rc::new(world));
        let (read, written, entity) =
            (world.clone(), world.clone(), |id: f64| hecs::Entity::from_bits(id as u64));
        let get = vm.create_function(move |_, id| {
            Ok(entity(id).and_then(|id| Some(read.get::<&Health>(id).ok()?.points)))
        })?;
        let set = vm.create_function(move |_, (id, points)| {
            let health = entity(id).and_then(|id| written.get::<&mut Health>(id).ok());
            health.into_iter().for_each(|mut health| health.points = points);
            Ok(())
        })?;
        let hurt = vm.load(SCRIPT).call((get, set))?;
        Ok(Self { _vm: vm, world, hurt, targets, queue: Vec::new() })
    }
}

impl Side for InLuau {
    fn step(&mut self) -> Result {
        self.queue.extend(strikes(&self.targets));
        let mut queued = self.queue.drain(..);
        Ok(queued.try_for_each(|(target, strike)| {
            self.hurt.call((target.to_bits().get() as f64, strike.amount))
        })?)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.targets.iter().map(|target| Ok(self.world.get::<&Health>(*target)?.points.into())).collect()
    }
}
