//! Walking about.

use wardian_sdk::prelude::*;

use crate::deps::motion::Velocity;

/// Walks at a steady pace, on a winding path.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Roamer {
    /// In metres per second.
    #[wardian(default = 1.0)]
    pub speed: f32,
}

impl Roamer {
    /// The velocity that takes it in a direction.
    pub(crate) fn heading(&self, x: f32, y: f32) -> Velocity {
        let scale = self.speed / (x * x + y * y).sqrt().max(1e-6);
        Velocity { x: x * scale, y: y * scale }
    }
}

pub fn roam(cx: &mut Cx, roamers: Query<(Entity, &Roamer, &mut Velocity)>) {
    // Random nudges add up as the root of their number, so this winds alike at any tick rate.
    let (rng, winding) = (cx.rng(), 2.0 * cx.dt().sqrt());
    roamers.for_each(cx, |(entity, roamer, velocity)| {
        let mut rng = rng.for_entity(entity);
        let mut nudge = || roamer.speed * rng.range(-winding..winding);
        *velocity = roamer.heading(velocity.x + nudge(), velocity.y + nudge());
    });
}
