//! Getting hit points back.

use wardian_sdk::prelude::*;

use crate::Health;

/// Gives a living target hit points, up to its most. A modifier or a veto goes before `health:heal`.
#[derive(Event, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct Heal {
    pub amount: f32,
    /// Who gave it, if anyone did. A creature that regenerates is its own source.
    pub source: Entity,
}

pub fn heal(cx: &mut Cx, cure: On<Heal, With<Health>>) -> Result<()> {
    let Some(patient) = cure.target().entity() else { return Ok(()) };
    let health = cx.get_mut::<Health>(patient)?;
    if health.is_hurt() {
        health.current = health.max.min(health.current + cure.amount.max(0.0));
    }
    Ok(())
}
