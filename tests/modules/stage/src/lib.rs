//! A module whose systems and handlers do what its prefabs tell them, so that a test is data.
//!
//! Tests pack this code under several names. The one called `stage` owns the types, and the others
//! depend on it. Each function follows the [`Script`] in the prefab that has its name.

use std::hint::black_box;

use wardian_sdk::prelude::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(of = "stage", public = "write")]
pub struct Score {
    pub value: i32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(of = "stage", public = "write")]
pub struct Purse {
    pub coins: u32,
}

#[derive(Component)]
#[wardian(of = "stage", public = "write")]
pub struct Shielded;

#[derive(Event, Clone, Debug)]
#[wardian(of = "stage", public = "intercept")]
pub struct Hit {
    pub amount: f32,
    /// How many handlers passed it on. The prefab `NAME2` takes the place of `NAME` at hop 2.
    pub hop: u32,
    pub trace: String,
}

#[derive(Component)]
#[wardian(of = "stage", public = "write")]
pub struct Script {
    pub steps: Vec<Step>,
}

#[derive(Field)]
pub enum Step {
    Add(f32),
    Multiply(f32),
    Trace(String),
    /// Adds to the target's score.
    Score(i32),
    /// Appends the event's amount to the target's score, as a decimal digit.
    ScoreDigit,
    TraceScore,
    /// Sets the target's score to a random number.
    Roll,
    Spawn(Prefab),
    Despawn,
    Log(String),
    Queue(f32),
    SendNow,
    /// Sends now, and carries on whatever comes of it.
    TrySendNow,
    Complete,
    Cancel,
    Fail,
    Panic(String),
    Spin,
    /// Counts to so many millions.
    Toil(u32),
    Recurse,
    /// Takes so many MiB.
    Allocate(u32),
}

fn perform(cx: &mut Cx, name: &str, target: Target, hit: &mut Hit) -> Result<Flow> {
    let Ok(prefab) = cx.prefab(&format!("{name}{}", hit.hop)).or_else(|_| cx.prefab(name)) else {
        return Ok(Flow::Continue);
    };
    for step in cx.get::<Script>(prefab).unwrap_or_default().steps {
        let next = Hit { hop: hit.hop + 1, ..hit.clone() };
        match step {
            Step::Add(amount) => hit.amount += amount,
            Step::Multiply(factor) => hit.amount *= factor,
            Step::Trace(text) => hit.trace += &text,
            Step::Score(points) => cx.get_mut::<Score>(target)?.value += points,
            Step::ScoreDigit => {
                let score = cx.get_mut::<Score>(target)?;
                score.value = score.value * 10 + hit.amount as i32;
            }
            Step::TraceScore => hit.trace += &cx.get::<Score>(target).unwrap_or_default().value.to_string(),
            Step::Roll => cx.get_mut::<Score>(target)?.value = cx.rng().bits() as i32,
            Step::Spawn(prefab) => _ = cx.spawn_prefab(prefab)?,
            Step::Despawn => cx.despawn(target)?,
            Step::Log(text) => cx.log(Level::Info, text),
            Step::Queue(amount) => cx.send(target, Hit { amount, ..next }),
            Step::SendNow => hit.trace = cx.send_now(target, next)?.event.trace,
            Step::TrySendNow => _ = cx.send_now(target, next),
            Step::Complete => return Ok(Flow::Complete),
            Step::Cancel => return Ok(Flow::Cancel),
            Step::Fail => return Err(Error::new("it was told to fail")),
            Step::Panic(message) => {
                // Reading hands the earlier steps' writes to the host, which then has to undo them.
                cx.exists(target);
                panic!("{message}")
            }
            Step::Spin => while black_box(true) {},
            Step::Toil(millions) => (0..millions * 1_000_000).for_each(|count| _ = black_box(count)),
            Step::Recurse => _ = recurse(0),
            Step::Allocate(size) => _ = black_box(vec![0_u8; (size as usize) << 20]),
        }
    }
    Ok(Flow::Continue)
}

fn recurse(depth: u32) -> u32 {
    if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
}

/// Passes a coin from each purse that has one to the next, and from the last to the first.
fn circulate(cx: &mut Cx, purses: Query<&mut Purse>) {
    let mut carried = 0;
    purses.for_each(cx, |purse| {
        let taken = purse.coins.min(1);
        purse.coins = purse.coins - taken + std::mem::replace(&mut carried, taken);
    });
    purses.for_each(cx, |purse| purse.coins += std::mem::take(&mut carried));
}

/// The systems and handlers, for a native module under any name.
pub fn define(m: &mut Module) {
    m.declare::<Score>().declare::<Script>();
    m.system(Stage::Update, circulate);
    let stages =
        [(Stage::Late, "late"), (Stage::Update, "update"), (Stage::Early, "early"), (Stage::Init, "init")];
    for (stage, name) in stages {
        let system = move |cx: &mut Cx, scored: Query<Entity, With<Score>>| {
            let target = scored.to_vec(cx).first().map_or(Target::WORLD, |entity| (*entity).into());
            perform(cx, name, target, &mut Hit::default()).map(drop)
        };
        m.system(stage, system).name(name);
    }

    let handler = |name| move |cx: &mut Cx, mut hit: On<Hit>| perform(cx, name, hit.target(), &mut hit);
    m.handler(handler("on_hit")).name("on_hit");
    m.handler(handler("first")).name("first").priority(10);
    m.handler(handler("after_multipliers")).name("after_multipliers").priority(20).after("doubler:on_hit");
    m.handler(handler("guard")).name("guard").priority(-10).required();
    m.handler(|cx: &mut Cx, mut hit: On<Hit, (With<Score>, Without<Shielded>)>| {
        perform(cx, "exposed", hit.target(), &mut hit)
    })
    .name("exposed");
}

wardian_sdk::module!(define);
