//! The probe in Rust. Each language has the same module, and `../scenarios` says what it must do.
#![allow(missing_docs)]

mod deps;

use std::ops::Bound;

use deps::anchor::{Baton, Bump, Counter, Echo, Kit, Secret, Trace};
use wardian_sdk::prelude::*;
use wardian_sdk::reflect::Value;

#[derive(Field, Clone, PartialEq)]
pub struct Vec2 {
    pub x: f32,
    pub y: f32,
}

#[derive(Field, Clone, PartialEq)]
pub enum Mood {
    Calm,
    Angry,
}

#[derive(Field, Clone, PartialEq)]
pub enum Shape {
    Dot,
    Circle(f32),
}

#[derive(Field, Clone, PartialEq)]
pub struct Tree {
    pub leaf: i16,
    pub children: Vec<Tree>,
}

#[derive(Component)]
pub struct Every {
    pub flag: bool,
    #[wardian(default = 7)]
    pub byte: u8,
    pub small: i8,
    pub short: u16,
    pub signed_short: i16,
    pub word: u32,
    pub signed_word: i32,
    pub long: u64,
    pub signed_long: i64,
    pub huge: u128,
    pub signed_huge: i128,
    pub single: f32,
    #[wardian(default = 0.25)]
    pub wide: f64,
    #[wardian(default = "hello")]
    pub text: String,
    pub raw: Bytes,
    pub friend: Entity,
    pub part: Owned,
    pub kind: Prefab,
    #[wardian(default = Mood::Angry)]
    pub mood: Mood,
    pub shape: Shape,
    pub maybe: Option<i64>,
    pub triple: [u16; 3],
    pub moods: Vec<Mood>,
    pub scores: Map<String, i32>,
    pub at: Vec2,
    pub tree: Tree,
}

#[derive(Component)]
pub struct Body {
    pub is_seen: bool,
    pub at: Vec2,
    pub speed: [f64; 2],
}

#[derive(Component)]
pub struct Tag;

#[derive(Component)]
pub struct Rank {
    #[wardian(index)]
    pub value: i32,
}

#[derive(Component)]
#[wardian(version = 2)]
pub struct Purse {
    #[wardian(default = 5)]
    pub cents: u32,
}

#[derive(Component)]
#[wardian(former = "Purse")]
pub struct OldPurse {
    pub coins: f32,
}

#[derive(Resource)]
pub struct Tally {
    pub beats: u32,
    pub timer: Timer,
    pub states: Vec<u8>,
    pub heard: Vec<i32>,
    pub counts: Vec<u8>,
}

#[derive(Event)]
pub struct Beat {
    pub count: u32,
}

/// Has the probe do one thing to its target, and say what it found.
#[derive(Event)]
pub struct Act {
    pub what: String,
    pub other: Entity,
    pub numbers: Vec<i64>,
    pub words: Vec<String>,
}

fn fly(cx: &mut Cx, bodies: Query<&mut Body, Without<Tag>>) {
    let dt = f64::from(cx.dt());
    bodies.for_each(cx, |body| {
        body.is_seen = true;
        body.at.x += (body.speed[0] * dt) as f32;
        body.at.y += (body.speed[1] * dt) as f32;
    });
}

fn churn(cx: &mut Cx, all: Query<(&mut Every, Option<&mut Kit>)>) {
    all.for_each(cx, |(every, kit)| {
        every.text.push('!');
        every.signed_huge -= 1;
        kit.into_iter().for_each(|kit| kit.corners[1].y += 1.0);
    });
}

fn watch(cx: &mut Cx, ranks: Query<StateOf<Rank>>) {
    let states = ranks.to_vec(cx);
    cx.resource_mut::<Tally>().states = states.into_iter().map(|state| state as u8).collect();
}

fn track(
    cx: &mut Cx,
    added: Query<Entity, Added<Rank>>,
    changed: Query<Entity, Changed<Rank>>,
    removed: Query<Entity, Removed<Rank>>,
    disabled: Query<Entity, Disabled<Rank>>,
    present: Query<Entity, (With<Rank>, EvenDisabled<Rank>)>,
) {
    let counts =
        [added.count(cx), changed.count(cx), removed.count(cx), disabled.count(cx), present.count(cx)];
    cx.resource_mut::<Tally>().counts = counts.map(|count| count as u8).into();
}

fn hear(cx: &mut Cx, changes: &[Change<Rank>]) {
    for change in changes {
        let [before, after] =
            [&change.before, &change.after].map(|rank| rank.as_ref().map_or(-1, |rank| rank.value));
        cx.resource_mut::<Tally>().heard.extend([change.kind as i32, before, after]);
    }
}

fn stand_in(_: &mut Cx) -> Result<()> {
    Err(Error::new("a system that is replaced has run"))
}

fn pulse(cx: &mut Cx) {
    let count = (cx.tick() as f64 + 4.0 * cx.elapsed() + 400.0 * f64::from(cx.dt())) as u32;
    cx.send(Target::WORLD, Beat { count });
}

fn beat(cx: &mut Cx, beat: On<Beat>) {
    cx.resource_mut::<Tally>().beats += beat.count;
}

fn echo(cx: &mut Cx, echo: On<Echo, (With<Counter>, Without<Tag>)>) -> Result<()> {
    cx.get_mut::<Counter>(echo.target())?.n += 100;
    Ok(())
}

fn relay(cx: &mut Cx, baton: On<Baton, With<Trace>>) -> Result<Flow> {
    let Some(("rust", rest)) = baton.route.split_first().map(|(first, rest)| (&**first, rest.to_vec()))
    else {
        return Ok(Flow::Continue);
    };
    cx.log(Level::Info, "baton in rust");
    cx.get_mut::<Trace>(baton.target())?.steps.push("rust".into());
    let is_dropped = match rest.is_empty() {
        true => baton.drops,
        false => {
            cx.send_now(baton.target(), Baton { route: rest, drops: baton.drops })?.outcome
                == Outcome::Cancelled
        }
    };
    Ok(if is_dropped { Flow::Cancel } else { Flow::Complete })
}

fn judge(_: &mut Cx, act: On<Act>) -> Flow {
    if act.what == "vetoed" { Flow::Cancel } else { Flow::Continue }
}

fn guard(_: &mut Cx, act: On<Act>) -> Result<()> {
    if act.what == "doubted" { Err(Error::new("the guard has doubts")) } else { Ok(()) }
}

fn filled(friend: Entity, kind: Prefab) -> Every {
    Every {
        flag: true,
        byte: 255,
        small: -128,
        short: 65535,
        signed_short: -32768,
        word: u32::MAX,
        signed_word: i32::MIN,
        long: u64::MAX,
        signed_long: i64::MIN,
        huge: u128::MAX,
        signed_huge: -(1 << 100),
        single: -1.5,
        wide: 1e300,
        text: "é\0🌱".into(),
        raw: Bytes(vec![0, 128, 255]),
        friend,
        part: Owned::default(),
        kind,
        mood: Mood::Calm,
        shape: Shape::Circle(2.5),
        maybe: Some(-300),
        triple: [1, 2, 300],
        moods: vec![Mood::Angry, Mood::Calm],
        scores: Map::from_iter([("b".into(), -70000), ("a".into(), 1)]),
        at: Vec2 { x: 1.0, y: -2.0 },
        tree: Tree { leaf: 1, children: vec![Tree { leaf: -2, children: Vec::new() }] },
    }
}

type Ranked = (Option<&'static mut Rank>, OrDefault<Purse>, IsEnabled<Tag>);

fn act(
    cx: &mut Cx,
    mut act: On<Act>,
    counters: Query<(Entity, &Counter)>,
    ranked: Query<Ranked, With<Body>>,
) -> Result<()> {
    let (target, other, seven) = (act.target(), act.other, cx.prefab("seven")?);
    let (mut numbers, mut words) = (Vec::<i64>::new(), Vec::<String>::new());
    match &*act.what.clone() {
        "fill" => {
            cx.set(target, filled(other, seven))?;
            cx.add(other, Every::default())?;
            cx.add(other, Kit::default())?;
        }
        "copy" => {
            let (every, kit) =
                (cx.get::<Every>(target).unwrap_or_default(), cx.get::<Kit>(target).unwrap_or_default());
            numbers.extend([
                every.small.into(),
                every.signed_long,
                every.maybe.unwrap_or(0),
                kit.gruf6udfe.into(),
            ]);
            words.push(every.text.clone());
            cx.set(other, every)?;
            cx.set(other, kit)?;
        }
        "optional" => ranked.for_each(cx, |(rank, purse, is_enabled)| {
            numbers.extend([
                rank.as_ref().map_or(-1, |rank| rank.value.into()),
                purse.cents.into(),
                is_enabled.into(),
            ]);
            rank.into_iter().for_each(|rank| rank.value += 1);
        }),
        "bump" => {
            cx.get_mut::<Counter>(target)?.n += 1;
            let Bump { total, sender } = cx.send_now(target, Bump::default())?.event;
            let counter = cx.get_mut::<Counter>(target)?;
            numbers.extend([total, counter.n].map(i64::from));
            counter.n += 1000;
            words.push(sender);
        }
        "bump rows" | "bump columns" => {
            for (entity, _) in counters.to_vec(cx) {
                cx.get_mut::<Counter>(entity)?.n += 1;
                cx.send_now(other, Bump::default())?;
                let counter = cx.get_mut::<Counter>(entity)?;
                numbers.push(counter.n.into());
                counter.n += 1000;
            }
        }
        "steal" => {
            for (entity, _) in counters.to_vec(cx) {
                cx.get_mut::<Counter>(other)?.n -= 1;
                numbers.push(counters.count(cx) as i64);
                cx.get_mut::<Counter>(entity)?.n += 10;
            }
        }
        "gather" => {
            counters.for_each_with(cx, |(entity, counter), commands| match counter.n {
                0 => commands.despawn(entity),
                n => commands.add(entity, Rank { value: n as i32 }),
            });
            let [abroad, nowhere] = [&[Sector(3)][..], &[]].map(|some| counters.in_sectors(some).count(cx));
            numbers.extend([counters.count(cx), abroad, nowhere].map(|n| n as i64));
        }
        "ask" => {
            let reply = cx.send_now(seven, Bump::default())?;
            numbers.extend([
                reply.event.total.into(),
                reply.outcome as i64,
                cx.prefabs_with::<Counter>().len() as i64,
            ]);
        }
        "spawn" => {
            let first = cx.spawn((Rank { value: -4 }, Name { value: "first".into() }))?;
            cx.spawn_in(Sector(3), (Rank { value: 6 }, Tag))?;
            let part = cx.spawn_prefab_with(seven, Rank { value: 9 })?;
            let many = cx.spawn_prefabs(Sector(3), seven, 3)?;
            cx.add(first, Every { part: Owned(part), ..Every::default() })?;
            let twin = cx.clone_entity(first)?;
            cx.set_field(twin, field!(Rank.value), 0)?;
            cx.despawn(many[1])?;
            cx.move_to(many[2], Sector(0))?;
            cx.remove::<Name>(first)?;
            cx.set_enabled::<Rank>(first, false)?;
            let counts = [
                cx.find(field!(Rank.value), 9)?.len(),
                cx.find_range(field!(Rank.value), -4..6)?.len(),
                cx.instances_of(seven).len(),
                cx.get_many::<Counter>(&many).iter().flatten().map(|counter| counter.n as usize).sum(),
                cx.sector_of(many[0]).map_or(0, |sector| sector.0 as usize),
            ];
            let facts = [
                cx.named("first") == [twin],
                cx.owner_of(part) == Some(first.into()),
                cx.exists(many[1]),
                cx.is_enabled::<Rank>(first),
                cx.has::<Rank>(first),
            ];
            numbers.extend(counts.map(|n| n as i64).into_iter().chain(facts.map(i64::from)));
        }
        "bounds" => {
            let ranges = [
                (Bound::Excluded(0), Bound::Included(9)),
                (Bound::Included(0), Bound::Excluded(9)),
                (Bound::Excluded(6), Bound::Unbounded),
                (Bound::Unbounded, Bound::Included(-4)),
            ];
            for range in ranges {
                numbers.push(cx.find_range(field!(Rank.value), range)?.len() as i64);
            }
        }
        "merge" => {
            let abroad = cx.spawn_prefab_in(Sector(4), seven)?;
            cx.merge_sectors(Sector(4), Sector(3))?;
            let walks = [&[Sector(4)][..], &[Sector(3)], &[Sector(0), Sector(3)]];
            numbers.extend(walks.map(|some| counters.in_sectors(some).count(cx) as i64));
            numbers.push(cx.sector_of(abroad).map_or(0, |sector| sector.0 as i64));
        }
        "shutdown" => cx.shutdown(),
        "timers" => {
            cx.send_after(0.5, Target::WORLD, Beat { count: 100 });
            cx.resource_mut::<Tally>().timer = cx.send_every(0.25, Target::WORLD, Beat { count: 1 });
        }
        "cancel" => {
            let timer = cx.resource::<Tally>().timer;
            cx.cancel(timer);
        }
        "switch" => cx.switch("slow", true)?,
        "ranges" => {
            let token = cx.token_of::<Trace>(target);
            let (len, items) = cx.read_range(target, field!(Trace.steps), 1..9)?;
            let is_same = token == cx.token_of::<Trace>(target);
            cx.write_range(target, field!(Trace.steps), 0..2, &vec!["new".into()])?;
            numbers.extend([len as i64, is_same.into(), (token == cx.token_of::<Trace>(target)).into()]);
            words = items;
        }
        "reflect" => {
            for ty in cx.components_of(target) {
                let schema = cx.schema(ty);
                words.push(schema.name().into());
                if schema.attribute("counted").is_some() {
                    words.extend(
                        schema.fields().map(|field| format!("{}: {}", field.name(), field.type_name())),
                    );
                    numbers.push(cx.have_equal(target, other, ty).into());
                    numbers.extend([cx.has_enabled(target, ty), cx.has_enabled(other, ty)].map(i64::from));
                    cx.copy(target, other, ty)?;
                    numbers.push(cx.have_equal(target, other, ty).into());
                }
            }
            let kit = cx.find_type("anchor:Kit").and_then(|ty| cx.value(target, ty)).unwrap_or_default();
            if let (Some(Value::Case(colour)), Some(Value::List(long))) =
                (kit.field("colour"), kit.field("long"))
            {
                words.push(colour.name.clone());
                numbers.extend([
                    long.len() as i64,
                    (long[0] == Value::Uint(3)).into(),
                    cx.types().len() as i64,
                ]);
            }
        }
        "random" => {
            let mut rng = cx.rng();
            let (bits, below, unit) = (rng.bits() >> 1, rng.below(1000), rng.range(0.1..7.3) * 268_435_456.0);
            numbers.extend([
                bits as i64,
                below.into(),
                unit as i64,
                rng.for_entity(other).below(1000).into(),
            ]);
        }
        "refused" => {
            let refusals =
                [cx.add(other, Tag).err(), cx.try_get::<Secret>(target).err(), cx.prefab("nothing").err()];
            words.extend(refusals.into_iter().flatten().map(|error| match error.kind() {
                ErrorKind::NoEntity => "no entity".into(),
                ErrorKind::Denied => "denied".into(),
                _ => "other".into(),
            }));
            cx.add(target, Tag)?;
        }
        "fail" | "crash" | "vetoed" => {
            cx.add(target, Tag)?;
            cx.log(Level::Info, format_args!("about to {}", act.what));
            assert!(act.what != "crash", "the probe has crashed");
            if act.what == "fail" {
                cx.add(target, Tag)?;
            }
        }
        other => return Err(Error::new(format!("there is no act `{other}`"))),
    }
    (act.numbers, act.words) = (numbers, words);
    Ok(())
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, fly).per_row();
    m.system(Stage::Early, churn).if_any();
    m.system(Stage::Late, watch);
    m.system(Stage::Late, track);
    m.group(Stage::Update, "slow").every(2).off();
    m.system("slow", stand_in);
    m.system(Stage::Update, pulse).replaces("stand_in");
    m.handler(beat);
    m.handler(echo);
    m.handler(relay);
    m.handler(judge).after("act");
    m.handler(act);
    m.handler(guard).priority(1).required();
    m.listener(hear).only(&[ChangeKind::Added, ChangeKind::Changed, ChangeKind::Removed]);
    m.migration(|old: OldPurse| Ok(Purse { cents: (old.coins * 100.0) as u32 }));
});
