//! What the game offers to modules: clicks, a service, an effect and a look.

use std::collections::HashMap;

use wardian_sdk::prelude::*;

/// The side of a square of the [`Grid`], in metres.
const SQUARE: f32 = 4.0;
/// Bounds the work that one question can ask of the game, which has no budget.
const MAX_RADIUS: f32 = 16.0;

/// The player has clicked into the glasshouse. It is sent to the world.
#[derive(Event, Clone, Copy)]
pub struct Click {
    /// In metres, as in `motion:Position`.
    pub x: f32,
    pub y: f32,
    /// The species that the player holds, or none for the right button.
    pub species: Prefab,
}

/// Asks what was near a point when the tick began. Send it now to the world, and read `found`.
#[derive(Event, Clone)]
#[wardian(public = "send")]
pub struct Nearby {
    pub x: f32,
    pub y: f32,
    /// In metres, up to 16.
    pub radius: f32,
    pub found: Vec<Entity>,
}

/// Shows a ring that spreads and fades. Send it to the world.
#[derive(Event, Clone, Copy)]
#[wardian(public = "send")]
pub struct Ripple {
    pub x: f32,
    pub y: f32,
    pub radius: f32,
    /// 0xRRGGBB.
    pub colour: u32,
}

/// How something that has a position is drawn.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Look {
    /// 0xRRGGBB.
    #[wardian(default = 0xb48ce0)]
    pub colour: u32,
    /// In metres.
    #[wardian(default = 0.35)]
    pub radius: f32,
}

/// The game's own state, which it lends to each tick.
#[derive(Default)]
pub struct Grid(HashMap<[i32; 2], Vec<(Entity, [f32; 2])>>);

fn square(at: [f32; 2]) -> [i32; 2] {
    at.map(|metres| (metres / SQUARE).floor() as i16 as i32)
}

impl Grid {
    pub fn insert(&mut self, entity: Entity, at: [f32; 2]) {
        self.0.entry(square(at)).or_default().push((entity, at));
    }

    fn near(&self, [x, y]: [f32; 2], radius: f32) -> Vec<Entity> {
        let ([left, top], [right, bottom]) =
            (square([x - radius, y - radius]), square([x + radius, y + radius]));
        let squares = (top..=bottom).flat_map(|row| (left..=right).map(move |column| [column, row]));
        let all = squares.filter_map(|key| self.0.get(&key)).flatten();
        all.filter(|(_, at)| (at[0] - x).hypot(at[1] - y) <= radius).map(|(entity, _)| *entity).collect()
    }
}

fn find_nearby(cx: &mut Cx, mut question: On<Nearby>) {
    let (at, radius) = ([question.x, question.y], question.radius.clamp(0.0, MAX_RADIUS));
    question.found = cx.context::<Grid>().map(|grid| grid.near(at, radius)).unwrap_or_default();
}

pub fn module() -> Module {
    Module::new("module = { name = 'glasshouse', version = '1.0.0' }", |m| {
        m.declare::<Click>().declare::<Ripple>().declare::<Look>();
        m.handler(find_nearby);
    })
}
