//! Eating plants.

use wardian_sdk::prelude::*;

use crate::Energy;
use crate::deps::motion::{Position, Walls};
use crate::grid::Grid;

/// The side of the square of ground that a grazer eats from, in metres.
const PATCH: f32 = 1.0;

/// Its energy is food for grazers. It dies when they have eaten all of it.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Plant;

/// Eats the plants that it walks over.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Grazer {
    /// The most energy that it eats in a second.
    #[wardian(default = 10.0)]
    pub appetite: f32,
}

#[derive(Clone, Default)]
struct Patch {
    grown: f32,
    eaten: f32,
}

/// Grazers and plants meet only in the grid, so three walks do what would otherwise take a call to
/// the host for each mouthful.
pub fn graze(
    cx: &mut Cx,
    grazers: Query<(&Grazer, &Position, &mut Energy)>,
    plants: Query<(Entity, &Position, &mut Energy), With<Plant>>,
    walls: Query<&Walls>,
) {
    let Some(walls) = walls.to_vec(cx).pop() else { return };
    let (dt, mut ground) = (cx.dt(), Grid::<Patch>::new(&walls, PATCH));

    plants.for_each(cx, |(_, at, energy)| ground.at(at).grown += energy.current);
    grazers.for_each(cx, |(grazer, at, energy)| {
        let patch = ground.at(at);
        let wanted = (grazer.appetite * dt).min(energy.max - energy.current).max(0.0);
        energy.gain(wanted.min(patch.grown - patch.eaten));
        patch.eaten = patch.grown.min(patch.eaten + wanted);
    });
    plants.for_each_with(cx, |(plant, at, energy), commands| {
        let Patch { grown, eaten } = *ground.at(at);
        if eaten < grown {
            energy.current *= 1.0 - eaten / grown;
        } else {
            commands.despawn(plant);
        }
    });
}
