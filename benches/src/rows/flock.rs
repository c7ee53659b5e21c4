//! A system sorts all entities into a grid, and then steers each by those near it.

use bench_flocker::{Boid, Grid};
use bevy_ecs::prelude::*;

use crate::bodies::in_bevy::Dt;
use crate::bodies::{Position, Velocity, in_bevy, in_hecs, in_wardian};
use crate::{Contender, Gauge, Row};

const BOIDS: usize = 10_000;

pub fn flock_10k() -> Row {
    let ours = Contender::new("wardian", || in_wardian::Bodies::new(BOIDS, "flocker"));
    let peers = vec![
        Contender::new("bevy_ecs", || Ok(in_bevy::Bodies::new(BOIDS, flock_in_bevy))).targets(4.5, 1.5),
        Contender::new("hecs", || Ok(in_hecs::Bodies::new(BOIDS, flock_in_hecs))),
    ];
    Row { name: "flock-10k", item: "entity", items: BOIDS, gauge: Gauge::Time { steps: 1 }, ours, peers }
}

fn grid<'a>(bodies: impl Iterator<Item = (&'a Velocity, &'a Position)>) -> Grid {
    let boids =
        bodies.map(|(velocity, position)| Boid { position: position.value, velocity: velocity.value });
    Grid::of(&boids.collect::<Vec<_>>())
}

fn flock_in_bevy(dt: Res<Dt>, mut bodies: Query<(&mut Velocity, &Position)>) {
    let (grid, dt) = (grid(bodies.iter()), dt.0);
    bodies
        .iter_mut()
        .for_each(|(mut velocity, position)| grid.steer(&mut velocity.value, &position.value, dt));
}

fn flock_in_hecs(world: &mut hecs::World, dt: f32) {
    let grid = grid(world.query_mut::<(&Velocity, &Position)>().into_iter());
    for (velocity, position) in world.query_mut::<(&mut Velocity, &Position)>() {
        grid.steer(&mut velocity.value, &position.value, dt);
    }
}
