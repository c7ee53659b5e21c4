//! Hit points, damage and death.
//!
//! To hurt something, send it [`Damage`]. To add a kind of damage, write a prefab with a
//! [`DamageKind`]. To soften or stop a blow, handle `Damage` before `health:take_damage`.

use wardian_sdk::prelude::*;

/// Hit points. At zero the creature dies.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Health {
    #[wardian(default = 100.0, replicate, state)]
    pub current: f32,
    #[wardian(default = 100.0)]
    pub max: f32,
    /// The points that come back each second.
    pub healing: f32,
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

/// Hurts its target.
#[derive(Event, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct Damage {
    pub amount: f32,
    /// A prefab with a `DamageKind`, or none for a plain blow.
    pub kind: Prefab,
    /// Who dealt it, if anyone did.
    pub source: Entity,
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
pub struct Died {
    /// The source of the last blow.
    pub killer: Entity,
}

fn heal(cx: &mut Cx, creatures: Query<&mut Health>) {
    let dt = cx.dt();
    creatures.for_each(cx, |health| {
        if health.current > 0.0 {
            health.current = health.max.min(health.current + health.healing * dt);
        }
    });
}

fn describe(cx: &mut Cx, mut question: On<DescribeDamage, With<DamageKind>>) {
    let kind = cx.get::<DamageKind>(question.target()).unwrap_or_default();
    question.multiplier *= kind.multiplier;
    question.piercing += kind.piercing;
}

fn take_damage(cx: &mut Cx, hit: On<Damage, With<Health>>) -> Result<()> {
    let mut effect = DescribeDamage::default();
    if !hit.kind.is_none() {
        effect = cx.send_now(hit.kind, effect)?.event;
    }
    // Any module may send a blow, and `max` also turns one that is not a number into nothing.
    let amount = (hit.amount * effect.multiplier).max(0.0);

    let health = cx.get_mut::<Health>(hit.target())?;
    let was_alive = health.current > 0.0;
    health.current = (health.current - amount).max(0.0);
    // Further blows may land before the body is gone, and only one of them kills.
    if was_alive && health.current == 0.0 {
        cx.send(hit.target(), Died { killer: hit.source });
    }
    Ok(())
}

fn bury(cx: &mut Cx, death: On<Died>) -> Result<()> {
    cx.despawn(death.target())
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, heal);
    m.handler(describe);
    m.handler(take_damage);
    // Last, so that other modules get to see the body without having to ask.
    m.handler(bury).priority(-1000);
});
