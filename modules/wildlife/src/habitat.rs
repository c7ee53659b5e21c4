//! Filling a new world with life.

use wardian_sdk::prelude::*;

use crate::Energy;
use crate::deps::motion::{Position, Walls};

/// Has a prefab spawned once, when the world begins. It brings the walls, or populations, or both.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Habitat;

/// A species that is strewn between the walls when the world begins.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Population {
    pub species: Prefab,
    /// Individuals per square metre, so that a larger world holds more.
    pub density: f32,
}

pub fn stock(
    cx: &mut Cx,
    walls: Query<&Walls>,
    populations: Query<&Population>,
    founders: Query<&mut Energy>,
) -> Result<()> {
    for habitat in cx.prefabs_with::<Habitat>() {
        cx.spawn_prefab(habitat)?;
    }
    let Some(walls) = walls.to_vec(cx).pop() else { return Ok(()) };
    let mut rng = cx.rng();
    populations.for_each_with(cx, |population, commands| {
        let count = (population.density * walls.width * walls.height).round() as u32;
        for founder in commands.spawn_prefabs(Sector::default(), population.species, count) {
            let at = Position { x: rng.range(0.0..walls.width), y: rng.range(0.0..walls.height) };
            commands.set(founder, at);
        }
    });
    // Founders that were all alike would breed, and starve, in the same tick.
    founders.for_each(cx, |energy| energy.current = energy.max * rng.range(0.2..0.8));
    Ok(())
}
