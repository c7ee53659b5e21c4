//! A system visits the few entities that have changed, among very many. The game changes them first.

use bench_watcher::Tally;
use bevy_ecs::prelude::*;
use wardian::Host;
use wardian_sdk::internal::abi::split_mix;

use crate::bodies::{Position, Velocity, in_bevy, scattered};
use crate::{Contender, Gauge, Result, Row, Side, module};

const BODIES: usize = 1_000_000;
const CHANGED: usize = 1000;

pub fn changed_1m() -> Row {
    let ours = Contender::new("wardian", InWardian::new);
    let peers = vec![Contender::new("bevy_ecs", InBevy::new).targets(0.15, 0.05)];
    Row { name: "changed-1m", item: "change", items: CHANGED, gauge: Gauge::Time { steps: 5 }, ours, peers }
}

/// Chooses a run of neighbours and new places for them, alike for each side.
struct Changes<Id> {
    bodies: Vec<Id>,
    steps: u64,
}

impl<Id: Copy> Changes<Id> {
    fn next_step(&mut self) -> impl Iterator<Item = (Id, Position)> {
        self.steps += 1;
        let (first, step) = (split_mix(self.steps, 0) as usize % (BODIES - CHANGED), self.steps as f32);
        let run = self.bodies[first..][..CHANGED].iter().zip(first..);
        run.map(move |(body, number)| (*body, Position { value: [step, number as f32, -step] }))
    }
}

fn numbers(tally: &Tally) -> Vec<f64> {
    [tally.count as f64].into_iter().chain(tally.sum).collect()
}

struct InWardian {
    host: Host,
    changes: Changes<wardian::Entity>,
}

impl InWardian {
    fn new() -> Result<Self> {
        let mut host = module::load("watcher", |game| _ = game.declare::<Velocity>())?;
        let bodies = host.world().transact(|tx| scattered(BODIES).map(|body| tx.spawn(body)).collect())?;
        // To its first run, every body is new.
        module::tick(&mut host)?;
        Ok(Self { host, changes: Changes { bodies, steps: 0 } })
    }
}

impl Side for InWardian {
    fn prepare(&mut self) -> Result {
        Ok(self.host.world().set_many(self.changes.next_step())?)
    }

    fn step(&mut self) -> Result {
        module::tick(&mut self.host)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(numbers(&self.host.world().resource()?))
    }
}

#[derive(Resource, Default)]
struct Visited(Tally);

struct InBevy {
    bodies: in_bevy::Bodies,
    changes: Changes<Entity>,
}

impl InBevy {
    fn new() -> Result<Self> {
        let mut bodies = in_bevy::Bodies::new(0, visit);
        bodies.world.init_resource::<Visited>();
        let changes = Changes { bodies: bodies.world.spawn_batch(scattered(BODIES)).collect(), steps: 0 };
        bodies.step()?;
        Ok(Self { bodies, changes })
    }
}

/// A summary tick would skip only a table in which nothing changed, and here there is none.
fn visit(mut visited: ResMut<Visited>, moved: Query<&Position, Changed<Position>>) {
    let tally = &mut visited.0;
    moved.iter().for_each(|position| tally.add(&position.value));
}

impl Side for InBevy {
    fn prepare(&mut self) -> Result {
        for (body, position) in self.changes.next_step() {
            *self.bodies.world.get_mut(body).ok_or("a body is missing")? = position;
        }
        Ok(())
    }

    fn step(&mut self) -> Result {
        self.bodies.step()
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(numbers(&self.bodies.world.resource::<Visited>().0))
    }
}
