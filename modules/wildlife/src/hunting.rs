//! Chasing, biting and eating other animals.

use wardian_sdk::prelude::*;

use crate::deps::health::{Damage, Died};
use crate::deps::motion::{Position, Velocity, Walls};
use crate::grid::Grid;
use crate::{Energy, Roamer};

/// A predator notices prey in its own square of this many metres, and in those next to it.
const SIGHT: f32 = 1.0;
/// How close it must get to bite, in metres.
const REACH: f32 = 0.4;

/// Chases the nearest prey, and bites it.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Predator {
    #[wardian(default = 10.0)]
    pub damage: f32,
    /// The kind of damage that it deals.
    pub attack: Prefab,
    /// The seconds between two bites.
    #[wardian(default = 1.0)]
    pub pause: f32,
    /// The seconds until it can bite again.
    #[wardian(state)]
    pub ready_in: f32,
}

/// Is hunted.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Prey {
    /// The energy that its killer gains.
    pub meat: f32,
}

pub fn hunt(
    cx: &mut Cx,
    predators: Query<(Entity, &mut Predator, &Roamer, &Position, &mut Velocity)>,
    prey: Query<(Entity, &Position), With<Prey>>,
    walls: Query<&Walls>,
) {
    let Some(walls) = walls.to_vec(cx).pop() else { return };
    // One animal stands for all in its cell, so that a crowd makes a look around no slower.
    let mut visible = Grid::new(&walls, SIGHT);
    prey.for_each(cx, |(animal, at)| *visible.at(at) = Some((animal, at.clone())));

    let dt = cx.dt();
    predators.for_each_with(cx, |(hunter, predator, roamer, at, velocity), commands| {
        predator.ready_in = (predator.ready_in - dt).max(0.0);
        let others = visible.around(at).flatten().filter(|(animal, _)| *animal != hunter);
        let nearest = others.min_by(|(_, a), (_, b)| distance(at, a).total_cmp(&distance(at, b)));
        let Some((victim, there)) = nearest else { return };

        *velocity = roamer.heading(there.x - at.x, there.y - at.y);
        if predator.ready_in == 0.0 && distance(at, there) < REACH {
            predator.ready_in = predator.pause;
            commands.send(*victim, Damage { amount: predator.damage, kind: predator.attack, source: hunter });
        }
    });
}

/// The hunter cannot tell which bite kills, since other modules have a say in that. So it is fed
/// when `health` reports the death.
pub fn devour(cx: &mut Cx, death: On<Died, With<Prey>>) {
    let prey = cx.get::<Prey>(death.target()).unwrap_or_default();
    // The prey may have starved, or its killer died first.
    if let Ok(energy) = cx.get_mut::<Energy>(death.killer) {
        energy.gain(prey.meat);
    }
}

fn distance(a: &Position, b: &Position) -> f32 {
    let (x, y) = (a.x - b.x, a.y - b.y);
    (x * x + y * y).sqrt()
}
