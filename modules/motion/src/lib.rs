//! Things that have a place, and move.

use wardian_sdk::prelude::*;

/// Where something is.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

/// How far it moves in a second.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Velocity {
    pub x: f32,
    pub y: f32,
}

fn advance(cx: &mut Cx, movers: Query<(&mut Position, &Velocity)>) {
    let dt = cx.dt();
    movers.for_each(cx, |(at, velocity)| {
        at.x += velocity.x * dt;
        at.y += velocity.y * dt;
    });
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, advance);
});
