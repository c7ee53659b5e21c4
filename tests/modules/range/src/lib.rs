//! A shooting range: one handler that does whatever its event says, and systems of known cost.

use wardian_sdk::prelude::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Butt {
    pub score: u64,
    pub timer: Timer,
    pub arrow: Owned,
}

#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Covered;

/// The listener hears of this one.
#[derive(Component, Clone, Copy)]
#[wardian(public = "write")]
pub struct Flag {
    pub score: u64,
}

#[derive(Component, Clone, Copy)]
pub struct Flight {
    pub place: f32,
    pub speed: f32,
}

/// Depends on the order of all that has happened.
#[derive(Resource)]
pub struct Card {
    pub digest: u64,
}

#[derive(Field, Clone, Copy, Debug, PartialEq)]
pub enum Trick {
    Plain,
    Lucky,
    Tallied,
    Echo,
    Timed,
    Look,
    Ricochet,
    Cover,
    Destroy,
    Splinter,
    Stick,
    Flag,
    Ask,
    Copy,
    Alter,
    Cancel,
    Fail,
    Refused,
    Panic,
    Shout,
}

#[derive(Event, Clone, Copy)]
pub struct Shot {
    pub trick: Trick,
    pub other: Entity,
}

#[derive(Event, Clone, Copy)]
pub struct Thud {
    pub score: u64,
}

fn note(cx: &mut Cx, number: u64) {
    let card = cx.resource_mut::<Card>();
    card.digest = card.digest.wrapping_mul(31).wrapping_add(number);
}

fn hit(cx: &mut Cx, mut shot: On<Shot, (With<Butt>, Without<Covered>)>) -> Result<Flow> {
    let (target, other) = (shot.target(), shot.other);
    let butt = cx.get_mut::<Butt>(target)?;
    butt.score = butt.score.wrapping_mul(3).wrapping_add(1);
    let score = butt.score;
    match shot.trick {
        Trick::Plain => {}
        Trick::Lucky => cx.get_mut::<Butt>(target)?.score = cx.rng().bits(),
        Trick::Tallied => note(cx, score),
        Trick::Echo => cx.send(other, Thud { score }),
        Trick::Timed => cx.get_mut::<Butt>(target)?.timer = cx.send_after(0.01, other, Thud { score }),
        Trick::Look => {
            cx.get_mut::<Butt>(target)?.score = score ^ cx.get::<Butt>(other).map_or(5, |it| it.score)
        }
        Trick::Ricochet => cx.get_mut::<Butt>(other)?.score ^= score,
        Trick::Cover => cx.set(other, Covered)?,
        Trick::Destroy => cx.despawn(other)?,
        Trick::Splinter => _ = cx.spawn(Butt { score, ..Butt::default() })?,
        Trick::Stick => cx.get_mut::<Butt>(target)?.arrow = Owned(other),
        Trick::Flag => cx.set(target, Flag { score })?,
        Trick::Ask => _ = cx.send_now(other, Thud { score }),
        Trick::Copy => _ = cx.clone_entity(target),
        Trick::Alter => shot.trick = Trick::Plain,
        Trick::Cancel => return Ok(Flow::Cancel),
        Trick::Fail => return Err(Error::new("wide")),
        Trick::Refused => _ = cx.add(target, Butt::default()),
        Trick::Panic => panic!("snapped"),
        Trick::Shout => cx.log(Level::Info, score),
    }
    Ok(Flow::Continue)
}

fn hear(cx: &mut Cx, thud: On<Thud>) {
    note(cx, thud.score);
}

fn wave(cx: &mut Cx, changes: &[Change<Flag>]) {
    note(cx, changes.len() as u64);
}

fn fly(cx: &mut Cx, arrows: Query<&mut Flight>) {
    arrows.for_each(cx, |flight| flight.place += flight.speed);
}

fn fetch(cx: &mut Cx, arrows: Query<Entity, With<Flight>>) -> Result<()> {
    arrows.to_vec(cx).into_iter().try_for_each(|arrow| cx.get_mut::<Flight>(arrow).map(|it| it.place = 0.0))
}

fn mark(cx: &mut Cx, arrows: Query<Entity, With<Flight>>) {
    arrows.for_each_with(cx, |arrow, commands| commands.set(arrow, Covered));
}

wardian_sdk::module!(|m| {
    m.handler(hit);
    m.handler(hear);
    m.listener(wave);
    m.system(Stage::Update, fly).if_any();
    m.system(Stage::Update, fetch).off();
    m.system(Stage::Update, mark).off();
});
