//! Healing by itself. A timer runs for each creature that is hurt, so the others cost nothing.

use wardian_sdk::prelude::*;

use crate::{Heal, Health};

/// Heals its entity at a steady beat, for as long as it is hurt. Disable it to stop that for a while.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Regeneration {
    /// The hit points of each beat.
    #[wardian(default = 1.0)]
    pub amount: f32,
    /// The seconds from the wound to the first beat, and between beats.
    #[wardian(default = 1.0)]
    pub interval: f32,
}

/// A creature's running timer.
#[derive(Component, Clone, Copy)]
#[wardian(public = "none")]
struct Recovering {
    timer: Timer,
    interval: f32,
    /// Whose timer it is. A clone has to see that it has none yet, and an entity field would be
    /// changed to lead to the clone.
    patient: u64,
}

/// One beat of a creature's timer.
#[derive(Event)]
#[wardian(public = "none")]
pub struct Beat;

pub fn regenerate(cx: &mut Cx, beat: On<Beat, With<Regeneration>>) {
    let Regeneration { amount, .. } = cx.get(beat.target()).unwrap_or_default();
    cx.send(beat.target(), Heal { amount, source: beat.target().entity().unwrap_or_default() });
}

/// Listening to the components, and not to `Damage`, also catches those who write `Health` directly.
pub fn keep_timers<T: Component>(cx: &mut Cx, changes: &[Change<T>]) -> Result<()> {
    let mut creatures: Vec<_> = changes.iter().map(|change| change.entity).collect();
    creatures.sort_unstable();
    creatures.dedup();
    // Later commits may have overtaken the changes, so only the present state counts.
    let healths = cx.get_many::<Health>(&creatures);
    let regenerations = cx.get_many::<Regeneration>(&creatures);
    let recoveries = cx.get_many::<Recovering>(&creatures);

    for (index, &creature) in creatures.iter().enumerate() {
        let wanted = regenerations[index].map(|regeneration| regeneration.interval).filter(|interval| {
            // The host would refuse such a timer, and undo this run for all the other creatures too.
            (0.0..f32::INFINITY).contains(interval)
                && healths[index].is_some_and(|health| health.is_hurt())
                && cx.is_enabled::<Health>(creature)
                && cx.is_enabled::<Regeneration>(creature)
        });
        keep_timer(cx, creature, recoveries[index], wanted)?;
    }
    Ok(())
}

fn keep_timer(cx: &mut Cx, creature: Entity, old: Option<Recovering>, wanted: Option<f32>) -> Result<()> {
    let patient = creature.to_bits();
    if let Some(running) = old.filter(|old| old.patient == patient) {
        if wanted == Some(running.interval) {
            return Ok(());
        }
        cx.cancel(running.timer);
    }
    match wanted {
        Some(interval) => {
            let timer = cx.send_every(interval, creature, Beat);
            cx.set(creature, Recovering { timer, interval, patient })
        }
        None if old.is_some() => cx.remove::<Recovering>(creature),
        None => Ok(()),
    }
}
