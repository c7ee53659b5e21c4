//! One system adds a component to every entity, and the next reads it and removes it.

use bevy_ecs::prelude::*;

use crate::bodies::{Colour, Force, Position, Scale, Spin, Velocity, declare_extras, in_bevy, scattered};
use crate::total::{InBevy, InWardian, Total};
use crate::{Contender, Gauge, Result, Row, Side, module};

const BODIES: usize = 10_000;
/// The sides sum in different orders.
const TOLERANCE: f64 = 1e-9;

pub fn ours(count: usize) -> Contender {
    Contender::new("wardian", move || in_wardian(count))
}

pub fn add_remove() -> Row {
    let ours = ours(BODIES);
    let peers = [
        Contender::new("bevy_ecs", || Ok(in_bevy::<SparseMark>())).targets(3.0, 1.0),
        Contender::new("bevy_ecs-table", || Ok(in_bevy::<TableMark>())),
        Contender::new("hecs", || Ok(InHecs::new())),
    ];
    let peers = peers.map(|peer| peer.tolerance(TOLERANCE)).into();
    Row { name: "add-remove", item: "entity", items: BODIES, gauge: Gauge::Time { steps: 2 }, ours, peers }
}

fn bodies(count: usize) -> impl Iterator<Item = (Position, Velocity, Spin, Scale, Colour, Force)> {
    scattered(count).map(|(position, velocity)| {
        (position, velocity, Spin::default(), Scale::default(), Colour::default(), Force::default())
    })
}

fn in_wardian(count: usize) -> Result<InWardian> {
    let host = module::load("marker", |game| declare_extras(game.declare::<Velocity>()))?;
    host.world().transact(|tx| bodies(count).try_for_each(|body| tx.spawn(body).map(drop)))?;
    Ok(InWardian(host))
}

trait Mark: Component {
    fn at(height: f32) -> Self;
    fn height(&self) -> f32;
}

/// The storage that bevy's docs advise for a component that comes and goes.
#[derive(Component)]
#[component(storage = "SparseSet")]
struct SparseMark(f32);

/// bevy's default, which moves the entity's other components too.
#[derive(Component)]
struct TableMark(f32);

macro_rules! marks {
    ($($name:ident)*) => {$(
        impl Mark for $name {
            fn at(height: f32) -> Self {
                Self(height)
            }

            fn height(&self) -> f32 {
                self.0
            }
        }
    )*};
}

marks!(SparseMark TableMark);

fn in_bevy<M: Mark>() -> InBevy {
    let mut side = in_bevy::Bodies::new(0, (add::<M>, remove::<M>).chain());
    side.world.init_resource::<Total>();
    side.world.spawn_batch(bodies(BODIES));
    InBevy(side)
}

fn add<M: Mark>(mut commands: Commands, bodies: Query<(Entity, &Position), Without<M>>) {
    let marks = bodies.iter().map(|(entity, position)| (entity, M::at(position.value[1])));
    commands.insert_batch(marks.collect::<Vec<_>>());
}

fn remove<M: Mark>(mut commands: Commands, mut total: ResMut<Total>, marked: Query<(Entity, &M)>) {
    let mut height = 0.0;
    for (entity, mark) in marked {
        height += f64::from(mark.height());
        commands.entity(entity).remove::<M>();
    }
    total.height += height;
}

struct InHecs {
    world: hecs::World,
    total: f64,
    /// The world cannot change while a query borrows it.
    found: Vec<(hecs::Entity, f32)>,
}

impl InHecs {
    fn new() -> Self {
        let mut world = hecs::World::new();
        world.spawn_batch(bodies(BODIES)).for_each(drop);
        Self { world, total: 0.0, found: Vec::new() }
    }
}

impl Side for InHecs {
    fn step(&mut self) -> Result {
        let unmarked = self.world.query_mut::<(hecs::Entity, &Position)>().without::<&TableMark>();
        self.found.extend(unmarked.into_iter().map(|(entity, position)| (entity, position.value[1])));
        for (entity, height) in self.found.drain(..) {
            self.world.insert_one(entity, TableMark(height))?;
        }

        let marked = self.world.query_mut::<(hecs::Entity, &TableMark)>();
        self.found.extend(marked.into_iter().map(|(entity, mark)| (entity, mark.0)));
        for (entity, height) in self.found.drain(..) {
            self.total += f64::from(height);
            self.world.remove_one::<TableMark>(entity)?;
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(vec![self.total])
    }
}
