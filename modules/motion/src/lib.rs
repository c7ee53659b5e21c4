//! Things that have a place, and move.

use wardian_sdk::prelude::*;

/// Where something is, in metres.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write", replicate)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

/// How far it moves in a second.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Velocity {
    pub x: f32,
    pub y: f32,
}

/// Walls around all that moves, with one corner at the origin. A world has one set, or none.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write", replicate)]
pub struct Walls {
    #[wardian(default = 100.0)]
    pub width: f32,
    #[wardian(default = 100.0)]
    pub height: f32,
}

fn advance(cx: &mut Cx, movers: Query<(&mut Position, &Velocity)>) {
    let dt = cx.dt();
    movers.for_each(cx, |(at, velocity)| {
        at.x += velocity.x * dt;
        at.y += velocity.y * dt;
    });
}

fn bounce(cx: &mut Cx, movers: Query<(&mut Position, &mut Velocity)>, walls: Query<&Walls>) {
    let Some(walls) = walls.to_vec(cx).pop() else { return };
    movers.for_each(cx, |(at, velocity)| {
        turn_back(&mut at.x, &mut velocity.x, walls.width);
        turn_back(&mut at.y, &mut velocity.y, walls.height);
    });
}

fn turn_back(at: &mut f32, speed: &mut f32, far_wall: f32) {
    if *at < 0.0 {
        (*at, *speed) = (0.0, speed.abs());
    } else if *at > far_wall {
        (*at, *speed) = (far_wall, -speed.abs());
    }
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, advance).per_row();
    m.system(Stage::Update, bounce).after("advance").per_row();
});
