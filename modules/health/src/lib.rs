//! Hit points, damage, healing and death.
//!
//! To hurt something, send it [`Damage`], and to heal it, [`Heal`]. To add a kind of damage, write a
//! prefab with a [`DamageKind`].
//!
//! To have a say in a blow, handle `Damage` and put the handler before one of these. They come in
//! this order, so modules that never heard of each other still agree on the sum.
//!
//! | A handler that | goes `before` |
//! |---|---|
//! | adds to the amount | `health:end_of_additions` |
//! | multiplies it | `health:end_of_multipliers` |
//! | subtracts from it | `health:end_of_subtractions` |
//! | may cancel the blow | `health:take_damage` |

mod damage;
mod healing;
mod regeneration;

pub use damage::{Damage, DamageKind, DescribeDamage, Died};
pub use healing::Heal;
pub use regeneration::Regeneration;
use wardian_sdk::prelude::*;

/// Hit points. The creature dies when a blow takes the last.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Health {
    #[wardian(default = 100.0, replicate, state)]
    pub current: f32,
    #[wardian(default = 100.0)]
    pub max: f32,
}

impl Health {
    /// Whether it is alive, and has points to gain.
    fn is_hurt(&self) -> bool {
        0.0 < self.current && self.current < self.max
    }
}

/// Adds a handler that is only a name for others to go before. No target passes its filter, so it
/// never runs. With the highest priority, it is passed only by those that ask to.
fn landmark(m: &mut Module, name: &str) {
    m.handler(|_: &mut Cx, _: On<Damage, (With<Health>, Without<Health>)>| ()).name(name).priority(i32::MAX);
}

wardian_sdk::module!(|m| {
    landmark(m, "end_of_additions");
    landmark(m, "end_of_multipliers");
    landmark(m, "end_of_subtractions");
    m.handler(damage::describe);
    m.handler(damage::multiply_by_kind).before("end_of_multipliers").after("end_of_additions");
    m.handler(damage::take_damage);
    // Last, so that other modules get to see the body without having to ask.
    m.handler(damage::bury).priority(-1000);

    m.handler(healing::heal);
    m.handler(regeneration::regenerate);
    m.listener(regeneration::keep_timers::<Health>).name("watch_health");
    m.listener(regeneration::keep_timers::<Regeneration>).name("watch_regeneration");
});
