//! A veto on damage. Cancelling also undoes what the modifiers did, so no armor wears in a sanctuary.

mod deps;

use deps::health::Damage;
use deps::motion::Position;
use wardian_sdk::prelude::*;

/// Nothing can be hurt within a circle around its position.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Sanctuary {
    /// In metres.
    #[wardian(default = 5.0)]
    pub radius: f32,
}

fn shelter(
    cx: &mut Cx,
    hit: On<Damage, With<Position>>,
    sanctuaries: Query<(&Sanctuary, &Position)>,
) -> Flow {
    // A prefab's position is no place in the world.
    let Some(victim) = hit.target().entity().and_then(|victim| cx.get::<Position>(victim)) else {
        return Flow::Continue;
    };
    let mut is_sheltered = false;
    sanctuaries.for_each(cx, |(sanctuary, centre)| {
        let (x, y) = (victim.x - centre.x, victim.y - centre.y);
        is_sheltered |= (x * x + y * y).sqrt() <= sanctuary.radius;
    });
    if is_sheltered { Flow::Cancel } else { Flow::Continue }
}

wardian_sdk::module!(|m| {
    // If this ever fails, the blow must not land on someone who was promised safety.
    m.handler(shelter).before("health:take_damage").required();
});
