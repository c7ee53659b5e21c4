//! Wardian's side of the `spawn` row.

use wardian_sdk::prelude::*;

pub const BODIES: u32 = 100_000;

#[derive(Component)]
pub struct Position {
    pub value: [f32; 3],
}

#[derive(Component)]
pub struct Velocity {
    pub value: [f32; 3],
}

#[derive(Component)]
pub struct Mass {
    pub kilograms: f32,
}

#[derive(Component)]
pub struct Team {
    pub number: u32,
}

fn populate(cx: &mut Cx) -> Result<()> {
    let body = cx.prefab("body")?;
    cx.spawn_prefabs(Sector::default(), body, BODIES).map(drop)
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, populate);
});
