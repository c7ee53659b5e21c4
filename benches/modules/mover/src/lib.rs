//! Wardian's side of the `move` rows.

use wardian_sdk::prelude::*;

#[derive(Component)]
pub struct Position {
    pub value: [f32; 3],
}

#[derive(Component)]
pub struct Velocity {
    pub value: [f32; 3],
}

/// The work on one entity. The native peers call it too.
#[inline]
pub fn advance(position: &mut [f32; 3], velocity: &[f32; 3], dt: f32) {
    for axis in 0..3 {
        position[axis] += velocity[axis] * dt;
    }
}

fn advance_all(cx: &mut Cx, bodies: Query<(&mut Position, &Velocity)>) {
    let dt = cx.dt();
    bodies.for_each(cx, |(position, velocity)| advance(&mut position.value, &velocity.value, dt));
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, advance_all);
});
