//! What one frame needs of the world, read from one snapshot.

use std::collections::BTreeMap;

use wardian::{Entity, PersistenceInfo, Prefab, Result, World};
use wardian_sdk::Component;

use crate::engine::{Grid, Look};

/// The sample game's species, which know nothing of [`Look`].
const LOOKS: [(&str, u32, f32); 4] = [
    ("terrarium:clover", 0x4f9d5b, 0.26),
    ("terrarium:rabbit", 0xf1e9d8, 0.36),
    ("terrarium:fox", 0xef7d32, 0.5),
    ("armor:tortoise", 0x58b0c4, 0.46),
];

#[derive(Component)]
#[wardian(of = "motion")]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Component)]
#[wardian(of = "motion")]
struct Walls {
    width: f32,
    height: f32,
}

pub struct Species {
    pub prefab: Prefab,
    pub look: Look,
    pub count: usize,
}

#[derive(Default)]
pub struct Census {
    /// In metres.
    pub size: [f32; 2],
    pub bodies: Vec<([f32; 2], Look)>,
    /// By the prefab's name.
    pub species: BTreeMap<String, Species>,
    pub grid: Grid,
}

impl Census {
    pub fn take(world: &World) -> Result<Self> {
        let (now, mut census) = (world.snapshot(), Self { size: [60.0, 40.0], ..Self::default() });
        now.query::<&Walls>()
            .for_each(|walls| census.size = [walls.width, walls.height].map(|it| it.max(1.0)))?;
        // One that has died out can be brought back.
        for (name, colour, radius) in LOOKS {
            let species =
                world.prefab(name).map(|prefab| Species { prefab, look: Look { colour, radius }, count: 0 });
            census.species.extend(species.map(|species| (name.into(), species)));
        }
        let bodies = now.query::<(Entity, &Position, Option<&Look>, Option<&PersistenceInfo>)>();
        bodies.for_each(|(entity, at, own, origin)| {
            let mut look = own.copied();
            if let Some((prefab, name)) =
                origin.and_then(|it| Some((it.prefab, world.prefab_name(it.prefab)?)))
            {
                let species = census.species.entry(name).or_insert(Species {
                    prefab,
                    look: look.unwrap_or_default(),
                    count: 0,
                });
                species.count += 1;
                look.get_or_insert(species.look);
            }
            census.bodies.push(([at.x, at.y], look.unwrap_or_default()));
            census.grid.insert(entity, [at.x, at.y]);
        })?;
        census.bodies.sort_by(|(_, a), (_, b)| a.radius.total_cmp(&b.radius));
        Ok(census)
    }
}
