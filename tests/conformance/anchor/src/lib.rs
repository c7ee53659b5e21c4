//! What each language's probe depends on: types for its bindings, and handlers that call it back.
#![allow(missing_docs)]

use wardian_sdk::prelude::*;

#[derive(Field, Clone, PartialEq)]
pub struct Point {
    /// Along the ground.
    #[wardian(default = 1.5)]
    pub x: f32,
    pub y: f32,
}

#[derive(Field, Clone, PartialEq)]
pub enum Colour {
    Red,
    /// Not quite blue.
    DeepGreen,
}

#[derive(Field, Clone, PartialEq)]
pub enum Sum {
    Zero,
    Number(i32),
    Twice(Box<Sum>),
    Both(Box<[Sum; 2]>),
    Named(Map<String, Sum>),
}

/// Has every kind of field, and text that tries to end a comment: */ """ \
///
/// >>> import os
#[derive(Component)]
#[wardian(public = "write")]
pub struct Kit {
    /// It ends in a backslash \
    #[wardian(default = true)]
    pub flag: bool,
    #[wardian(default = i128::MIN)]
    pub least: i128,
    #[wardian(default = u64::MAX)]
    pub most: u64,
    #[wardian(default = f32::NEG_INFINITY)]
    pub endless: f32,
    #[wardian(default = "a \"quote\", \\ \n\0 é 🌱 */")]
    pub text: String,
    #[wardian(default = Bytes(vec![0, 34, 255]))]
    pub raw: Bytes,
    #[wardian(default = Colour::DeepGreen)]
    pub colour: Colour,
    pub corners: [Point; 2],
    #[wardian(default = [3; 70])]
    pub long: [u32; 70],
    #[wardian(default = Some(None))]
    pub twice: Option<Option<u8>>,
    #[wardian(default = Map::from_iter([(Point { x: 0.0, y: 2.0 }, Colour::Red)]))]
    pub painted: Map<Point, Colour>,
    #[wardian(default = Sum::Both(Box::new([Sum::Number(-1), Sum::Twice(Box::new(Sum::Zero))])))]
    pub sum: Sum,
    pub grid: Vec<[[u8; 2]; 2]>,
    pub friend: Entity,
    pub parts: Vec<Owned>,
    pub kind: Prefab,
    pub list: u8,
    pub class: u8,
    pub int: u8,
    #[wardian(name = "__proto__")]
    pub proto: u8,
    #[wardian(name = "größe")]
    pub size: u8,
}

#[derive(Component)]
#[wardian(public = "write", attribute("counted"))]
pub struct Counter {
    pub n: u32,
}

#[derive(Component)]
#[wardian(public = "none")]
pub struct Secret;

/// Adds 10 to its target's counter, sends it `Echo`, and says what the counter then is. A prefab is only read.
#[derive(Event)]
#[wardian(public = "send")]
pub struct Bump {
    pub total: u32,
    pub sender: String,
}

#[derive(Event)]
pub struct Echo;

/// Goes from language to language.
#[derive(Event)]
#[wardian(public = "intercept")]
pub struct Baton {
    /// The languages that it has yet to visit.
    pub route: Vec<String>,
    /// Whether the last one cancels it.
    pub drops: bool,
}

/// The languages that a `Baton` has visited.
#[derive(Component)]
#[wardian(public = "write")]
pub struct Trace {
    pub steps: Vec<String>,
}

fn bump(cx: &mut Cx, mut bump: On<Bump, With<Counter>>) -> Result<()> {
    if let Some(entity) = bump.target().entity() {
        cx.get_mut::<Counter>(entity)?.n += 10;
        cx.send_now(entity, Echo)?;
    }
    bump.total = cx.get::<Counter>(bump.target()).unwrap_or_default().n;
    bump.sender = cx.sender().unwrap_or_default();
    Ok(())
}

wardian_sdk::module!(|m| {
    m.handler(bump);
});
