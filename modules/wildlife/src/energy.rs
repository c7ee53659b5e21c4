//! What plants gather, and animals burn.

use wardian_sdk::prelude::*;

use crate::deps::health::Damage;

/// The hit points that a starving animal gives up for one more second.
const PANG: f32 = 10.0;

/// A living thing's reserves. An animal that has none left starves.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Energy {
    #[wardian(default = 1.0, state)]
    pub current: f32,
    #[wardian(default = 10.0)]
    pub max: f32,
    /// Above zero for what lives on light, and below for what has to eat.
    pub per_second: f32,
}

impl Energy {
    pub(crate) fn gain(&mut self, amount: f32) {
        self.current = self.max.min(self.current + amount);
    }
}

pub fn metabolize(cx: &mut Cx, living: Query<(Entity, &mut Energy)>) -> Result<()> {
    let (dt, starvation) = (cx.dt(), cx.prefab("starvation")?);
    living.for_each_with(cx, |(entity, energy), commands| {
        energy.gain(energy.per_second * dt);
        // An event costs far more than a row, so hunger hurts once a second and not in every tick.
        if energy.current < 0.0 {
            energy.current = energy.per_second.abs();
            commands.send(entity, Damage { amount: PANG, kind: starvation, ..Damage::default() });
        }
    });
    Ok(())
}
