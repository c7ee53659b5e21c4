//! Wardian's side of the `move` rows.

use wardian_sdk::prelude::*;

#[derive(Component, Clone, Copy)]
pub struct Position {
    pub value: [f32; 3],
}

#[derive(Component, Clone, Copy)]
pub struct Velocity {
    pub value: [f32; 3],
}

fn advance(cx: &mut Cx, movers: Query<(&mut Position, &Velocity)>) {
    let dt = cx.dt();
    movers.for_each(cx, |(position, velocity)| {
        for axis in 0..3 {
            position.value[axis] += velocity.value[axis] * dt;
        }
    });
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, advance);
});
