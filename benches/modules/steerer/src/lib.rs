//! Wardian's side of the `steer` rows.

use wardian_sdk::prelude::*;

const ATTRACTORS: [[f32; 3]; 4] =
    [[50.0, 10.0, 5.0], [-50.0, 20.0, -15.0], [25.0, -30.0, 50.0], [-35.0, 40.0, -50.0]];
const STRENGTH: f32 = 5000.0;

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
pub fn steer(velocity: &mut [f32; 3], position: &[f32; 3], dt: f32) {
    for attractor in ATTRACTORS {
        let [x, y, z] = [attractor[0] - position[0], attractor[1] - position[1], attractor[2] - position[2]];
        // The 1 keeps the pull finite on top of an attractor.
        let squared = x * x + y * y + z * z + 1.0;
        let pull = STRENGTH * dt / (squared * squared.sqrt());
        *velocity = [velocity[0] + x * pull, velocity[1] + y * pull, velocity[2] + z * pull];
    }
}

fn steer_all(cx: &mut Cx, bodies: Query<(&mut Velocity, &Position)>) {
    let dt = cx.dt();
    bodies.for_each(cx, |(velocity, position)| steer(&mut velocity.value, &position.value, dt));
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, steer_all).per_row();
});
