//! Blows, their kinds, and death.

use wardian_sdk::prelude::*;

use crate::Health;

/// Hurts its target. Sent now to a prefab it hurts nothing, and comes back with what the modifiers
/// would make of it.
///
/// A modifier goes before `health:end_of_additions`, `health:end_of_multipliers` or
/// `health:end_of_subtractions`, and a veto before `health:take_damage`.
#[derive(Event, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct Damage {
    pub amount: f32,
    /// A prefab with a `DamageKind`, or none for a plain blow.
    pub kind: Prefab,
    /// Who dealt it, if anyone did.
    pub source: Entity,
}

/// Makes a prefab a kind of damage. It is never spawned, only asked with `DescribeDamage`.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct DamageKind {
    #[wardian(default = 1.0)]
    pub multiplier: f32,
    /// The share that no protection stops, from 0 to 1.
    pub piercing: f32,
}

/// Asks a kind of damage what it does. Send it now to the prefab, and read the answer from it.
#[derive(Event, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct DescribeDamage {
    #[wardian(default = 1.0)]
    pub multiplier: f32,
    /// The share that no protection stops, from 0 to 1.
    pub piercing: f32,
}

/// Its target has run out of health. Handlers before `health:bury` can still read its components.
#[derive(Event, Clone, Copy, Debug, PartialEq)]
#[wardian(replicate)]
pub struct Died {
    /// The source of the last blow.
    pub killer: Entity,
}

pub fn describe(cx: &mut Cx, mut question: On<DescribeDamage, With<DamageKind>>) {
    let kind = cx.get::<DamageKind>(question.target()).unwrap_or_default();
    question.multiplier *= kind.multiplier;
    question.piercing += kind.piercing;
}

pub fn multiply_by_kind(cx: &mut Cx, mut hit: On<Damage, With<Health>>) -> Result<()> {
    if !hit.kind.is_none() {
        hit.amount *= cx.send_now(hit.kind, DescribeDamage::default())?.multiplier;
    }
    Ok(())
}

pub fn take_damage(cx: &mut Cx, hit: On<Damage, With<Health>>) -> Result<()> {
    let Some(victim) = hit.target().entity() else { return Ok(()) };
    let health = cx.get_mut::<Health>(victim)?;
    let was_alive = health.current > 0.0;
    // Any module may send a blow, and `max` also turns one that is not a number into nothing.
    health.current = (health.current - hit.amount.max(0.0)).max(0.0);
    // Further blows may land before the body is gone, and only one of them kills.
    if was_alive && health.current == 0.0 {
        cx.send(victim, Died { killer: hit.source });
    }
    Ok(())
}

pub fn bury(cx: &mut Cx, death: On<Died>) -> Result<()> {
    cx.despawn(death.target())
}
