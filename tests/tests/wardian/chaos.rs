//! Seeded random mixes of every feature, held against what has to be so whatever they do.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use wardian::{Host, Snapshot};
use wardian_sdk::prelude::*;

use crate::cast::totals;
use crate::{DT, manifest};

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Rank {
    #[wardian(index)]
    level: u32,
}

#[derive(Component, Clone, Debug, PartialEq)]
struct Bag {
    items: Vec<Owned>,
}

#[derive(Component, Clone, Debug, PartialEq)]
struct Dust {
    grains: u32,
}

#[derive(Resource)]
struct Alarm {
    timer: Timer,
}

#[derive(Event, Debug)]
struct Poke {
    hops: u32,
}

/// The game's ids count from 1, so these are the first that it spawns.
const CAST: u32 = 12;
const SYSTEMS: u32 = 8;

fn anyone(rng: &mut Rng) -> Entity {
    Entity::from_bits((1 + rng.below(CAST)).into())
}

/// Does one thing, and logs what came of it.
fn act(cx: &mut Cx, rng: &mut Rng, hops: u32) -> Result<()> {
    let (one, other, level) = (anyone(rng), anyone(rng), rng.below(4));
    let (sector, poke) = (Sector(level.into()), Poke { hops: hops + 1 });
    macro_rules! one_of {
        ($($deed:expr,)*) => {{
            let (chosen, mut numbers) = (rng.below([$(stringify!($deed)),*].len() as u32), 0..);
            let mut told = String::new();
            $(if numbers.next() == Some(chosen) {
                told = format!("{} {one} {other} {level}: {:?}", stringify!($deed), $deed);
            })*
            told
        }};
    }
    let told = one_of![
        cx.get::<Rank>(one),
        cx.get_many::<Bag>(&[one, other]),
        cx.set(one, Rank { level }),
        cx.add(one, Dust { grains: level }),
        cx.remove::<Rank>(one),
        cx.remove::<Bag>(one),
        cx.set(one, Bag { items: vec![Owned(other)] }),
        cx.set(one, Bag { items: vec![Owned(other)] }),
        cx.set(one, Bag { items: Vec::new() }),
        cx.write_range(one, field!(Bag.items), 0..0, &vec![Owned(other)]),
        cx.read_range(one, field!(Bag.items), 0..1),
        cx.set_field(one, field!(Rank.level), level),
        cx.set_enabled::<Rank>(one, level < 2),
        cx.is_enabled::<Rank>(one),
        cx.despawn(one),
        cx.exists(one),
        cx.spawn_in(sector, (Rank { level }, Bag { items: vec![Owned(other)] })),
        cx.spawn(Rank { level }),
        cx.clone_entity(one),
        cx.owner_of(one),
        cx.sector_of(one),
        cx.move_to(one, sector),
        cx.merge_sectors(sector, Sector(other.to_bits() % 4)),
        cx.find_range(field!(Rank.level), level..level + 2),
        cx.components_of(one).len(),
        (hops < 2).then(|| cx.send(one, poke)),
        (hops < 2).then(|| cx.send_now(one, Poke { hops: hops + 1 })),
        (hops < 2).then(|| reset_alarm(cx, level as f32 * DT, one)),
        cx.switch(&format!("s{}", rng.below(SYSTEMS)), level > 0),
    ];
    cx.log(Level::Info, told);
    if rng.chance(0.05) { Err(Error::new("it gave up")) } else { Ok(()) }
}

fn reset_alarm(cx: &mut Cx, seconds: f32, target: Entity) {
    let timer = cx.send_every(seconds, target, Poke { hops: 2 });
    let old = std::mem::replace(&mut cx.resource_mut::<Alarm>().timer, timer);
    cx.cancel(old);
}

/// Acts after long enough to be worth starting early.
fn dawdle(cx: &mut Cx) -> Result<()> {
    thread::sleep(Duration::from_micros(60));
    let mut rng = cx.rng();
    // An early start that is in vain is the last for a while, so the first tick only shows how slow it is.
    let deeds = if cx.tick() > 1 { 1 + rng.below(2) } else { 0 };
    (0..deeds).try_for_each(|_| act(cx, &mut rng, 0))
}

fn track(
    cx: &mut Cx,
    ranks: Query<(Entity, StateOf<Rank>)>,
    changed: Query<Entity, Changed<Bag>>,
) -> Result<()> {
    let seen = (ranks.to_vec(cx), changed.to_vec(cx));
    cx.log(Level::Info, format!("{seen:?}"));
    dawdle(cx)
}

fn promote(cx: &mut Cx, ranks: Query<(Entity, &mut Rank), Without<Dust>>) -> Result<()> {
    let mut rng = cx.rng();
    ranks.in_sectors(&[Sector(rng.below(4).into())]).for_each(cx, |(_, rank)| rank.level = rng.below(4));
    dawdle(cx)
}

fn drift(cx: &mut Cx, dust: Query<(Entity, &mut Dust)>) -> Result<()> {
    let rng = cx.rng();
    dust.for_each_with(cx, |(entity, dust), commands| match rng.for_entity(entity).below(4000) {
        0 => commands.despawn(entity),
        1 => _ = commands.spawn(Dust { grains: dust.grains }),
        2 => commands.send(entity, Poke { hops: 2 }),
        3 => commands.move_to(entity, Sector(1)),
        roll => dust.grains += roll % 2,
    });
    dawdle(cx)
}

fn answer(cx: &mut Cx, poke: On<Poke, With<Rank>>) -> Result<Flow> {
    let mut rng = cx.rng();
    act(cx, &mut rng, poke.hops)?;
    Ok([Flow::Continue, Flow::Continue, Flow::Complete, Flow::Cancel][rng.below(4) as usize])
}

fn gossip(cx: &mut Cx, changes: &[Change<Rank>]) -> Result<()> {
    let mut rng = cx.rng();
    cx.log(Level::Info, format!("{changes:?}"));
    if rng.chance(0.3) { act(cx, &mut rng, 1) } else { Ok(()) }
}

fn populate(host: &Host, dust: u32) {
    let spawned = host.world().transact(|tx| {
        for number in 0..CAST {
            let owned = (number % 3 == 1).then_some(Owned(Entity::from_bits(number.into())));
            tx.spawn((Rank { level: number % 4 }, Bag { items: owned.into_iter().collect() }))?;
        }
        (0..dust).try_for_each(|grains| tx.spawn(Dust { grains }).map(drop))
    });
    spawned.unwrap();
}

/// All that the ticks logged and sent, and the hash after each.
fn play(seed: u64, threads: usize, dust: u32) -> Vec<String> {
    let module = Module::new(&manifest("chaos", &[]), |m| {
        m.declare::<Bag>().declare::<Alarm>().declare::<Dust>();
        m.handler(answer);
        m.handler(answer).name("again");
        m.listener(gossip);
        for number in 0..SYSTEMS {
            let system = match (seed + u64::from(number)) % 11 {
                0 => m.system(Stage::Update, track),
                3 => m.system(Stage::Update, promote).if_any(),
                5 => m.system(Stage::Update, drift).per_row(),
                7 => m.system(Stage::Update, dawdle).every(2),
                _ => m.system(Stage::Update, dawdle),
            };
            system.name(&format!("s{number}"));
        }
    });
    let totals = totals(|totals| totals.deliveries = if seed.is_multiple_of(2) { 12 } else { 1000 });
    let mut host = Host::builder().native(module).seed(seed).threads(threads).totals(totals).build().unwrap();
    populate(&host, dust);
    let mut pokes = host.world().subscribe::<Poke>().unwrap();
    let tick = |_| {
        let report = host.tick(DT);
        let lines = report.logs.into_iter().map(|line| line.message);
        let faults = report.faults.into_iter().map(|fault| format!("{}: {}", fault.function, fault.message));
        lines.chain(faults).chain([format!("{:?}", pokes.drain()), host.world().hash().to_string()])
    };
    (0..5).flat_map(tick).collect()
}

fn assert_alike(seed: u64, dust: u32) {
    let alone = play(seed, 1, dust);
    for threads in [2, 8] {
        for (expected, line) in alone.iter().zip(play(seed, threads, dust)) {
            assert_eq!(&line, expected, "with seed {seed} on {threads} threads");
        }
    }
}

#[test]
fn random_systems_play_alike_on_any_number_of_threads() {
    (0..40).for_each(|seed| assert_alike(seed, 0));
}

#[test]
fn random_systems_play_alike_when_one_is_split_into_parts() {
    assert_alike(0, 20_000);
}

/// Each entity's `Rank`, and its enabled bit.
type Ranks = BTreeMap<Entity, (Option<Rank>, bool)>;

fn ranks(snapshot: &Snapshot) -> Ranks {
    let rank =
        |entity| (entity, (snapshot.get(entity).unwrap(), snapshot.is_enabled::<Rank>(entity).unwrap()));
    snapshot.query::<Entity>().to_vec().unwrap().into_iter().map(rank).collect()
}

fn difference(old: &Ranks, new: &Ranks) -> Vec<(Entity, ChangeKind, Option<Rank>, Option<Rank>)> {
    let mut changes = Vec::new();
    for &entity in old.keys().chain(new.keys().filter(|entity| !old.contains_key(entity))) {
        let [(before, was_on), (after, is_on)] =
            [old, new].map(|ranks| ranks.get(&entity).copied().unwrap_or((None, true)));
        let kind = match (before, after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        changes.extend((before != after).then_some((entity, kind, before, after)));
        let kind = if is_on { ChangeKind::Enabled } else { ChangeKind::Disabled };
        changes
            .extend((was_on != is_on && new.contains_key(&entity)).then_some((entity, kind, after, after)));
    }
    changes
}

fn churn(cx: &mut Cx, ranks: Query<&mut Rank>) -> Result<()> {
    let mut rng = cx.rng();
    let deeds = if cx.tick() > 1 { rng.below(12) } else { 0 };
    (0..deeds).try_for_each(|_| {
        if rng.chance(0.15) {
            ranks.for_each(cx, |rank| rank.level = rng.below(4).max(rank.level) % 3);
        }
        act(cx, &mut rng, 2)
    })
}

fn tell(cx: &mut Cx, changes: &[Change<Rank>]) {
    for Change { entity, kind, before, after, .. } in changes {
        cx.log(Level::Debug, format!("{:?}", (entity, kind, before, after)));
    }
}

#[test]
fn a_listener_and_a_cursor_report_the_difference_between_the_snapshots_around_a_commit() {
    for seed in 0..250 {
        let module = Module::new(&manifest("chaos", &[]), |m| {
            m.declare::<Bag>().declare::<Alarm>().declare::<Dust>().declare::<Poke>();
            m.system(Stage::Update, churn);
            m.listener(tell);
        });
        let mut host = Host::builder().native(module).seed(seed).build().unwrap();
        let (mut cursor, mut old) = (host.world().cursor::<Rank>().unwrap(), Ranks::new());
        populate(&host, 0);
        for _ in 0..8 {
            let told = host.tick(DT).logs.into_iter().filter(|line| line.level == Level::Debug);
            let snapshot = cursor.advance();
            let new = ranks(&snapshot);
            let changes = difference(&old, &new);
            let expected = changes.iter().map(|change| format!("{change:?}"));
            assert_eq!(sorted(told.map(|line| line.message)), sorted(expected), "with seed {seed}");

            let tracked = snapshot.query::<Entity>().filter::<(Changed<Rank>, EvenDisabled<Rank>)>();
            let changed = changes.iter().filter(|(.., before, after)| after.is_some() && before != after);
            assert_eq!(
                sorted(tracked.to_vec().unwrap()),
                sorted(changed.map(|one| one.0)),
                "with seed {seed}"
            );
            old = new;
        }
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}
