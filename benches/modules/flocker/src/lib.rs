//! Wardian's side of the `flock` row.

mod grid;

pub use grid::{Boid, Grid};
use wardian_sdk::prelude::*;

#[derive(Component)]
pub struct Position {
    pub value: [f32; 3],
}

#[derive(Component)]
pub struct Velocity {
    pub value: [f32; 3],
}

fn flock(cx: &mut Cx, all: Query<(&Position, &Velocity)>, each: Query<(&mut Velocity, &Position)>) {
    let mut boids = Vec::new();
    all.for_each(cx, |(position, velocity)| {
        boids.push(Boid { position: position.value, velocity: velocity.value });
    });
    let (grid, dt) = (Grid::of(&boids), cx.dt());
    each.for_each(cx, |(velocity, position)| grid.steer(&mut velocity.value, &position.value, dt));
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, flock);
});
