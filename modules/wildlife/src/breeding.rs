//! Seeds and young.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use wardian_sdk::prelude::*;

use crate::Energy;
use crate::deps::motion::{Position, Walls};
use crate::grid::Grid;

/// Makes new instances of its own prefab, when it is well fed and there is room.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Breeder {
    /// How often it tries in a second, on average.
    #[wardian(default = 1.0)]
    pub rate: f32,
    /// The energy that one offspring costs. It breeds only while it has twice as much.
    #[wardian(default = 1.0)]
    pub cost: f32,
    /// How far away the offspring may appear, in metres.
    #[wardian(default = 1.0)]
    pub range: f32,
    /// The side of the squares in which its species is counted, in metres.
    #[wardian(default = 1.0)]
    pub territory: f32,
    /// Nothing is born into a square that has this many.
    #[wardian(default = 1)]
    pub crowd: u32,
}

pub fn breed(
    cx: &mut Cx,
    breeders: Query<(&Breeder, &PersistenceInfo, &Position, &mut Energy)>,
    walls: Query<&Walls>,
) {
    let Some(walls) = walls.to_vec(cx).pop() else { return };
    let mut census = BTreeMap::<Prefab, Grid<u32>>::new();
    breeders.for_each(cx, |(breeder, origin, at, _)| {
        *census.entry(origin.prefab).or_insert_with(|| Grid::new(&walls, breeder.territory)).at(at) += 1;
    });

    let (dt, mut rng) = (cx.dt(), cx.rng());
    breeders.for_each_with(cx, |(breeder, origin, at, energy), commands| {
        if energy.current < 2.0 * breeder.cost || !rng.chance(breeder.rate * dt) {
            return;
        }
        let nest = somewhere_near(at, breeder.range, &mut rng);
        let is_inside = (0.0..walls.width).contains(&nest.x) && (0.0..walls.height).contains(&nest.y);
        let neighbours = census.get_mut(&origin.prefab).expect("the parent was counted").at(&nest);
        if is_inside && *neighbours < breeder.crowd {
            *neighbours += 1;
            energy.current -= breeder.cost;
            let offspring = commands.spawn_prefab(origin.prefab);
            commands.set(offspring, nest);
        }
    });
}

fn somewhere_near(at: &Position, range: f32, rng: &mut Rng) -> Position {
    // `f32::sin_cos` differs between platforms, and a native build would drift from the wasm one.
    let (sin, cos) = math::sincosf(rng.range(0.0..TAU));
    let distance = rng.range(0.0..range);
    Position { x: at.x + cos * distance, y: at.y + sin * distance }
}
