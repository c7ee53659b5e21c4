//! Checks that run inside the module, each in an empty world. One that fails is a fault.

use std::sync::atomic::{AtomicU32, Ordering};

use wardian_sdk::prelude::*;
use wardian_sdk::reflect::Value;

use crate::{Bag, King, Link, Probe, Rank, Scroll, Weather};

#[derive(Clone, Copy)]
pub struct Queries {
    ranked: Query<Entity, With<Rank>>,
    unranked: Query<Entity, Without<Rank>>,
    disabled: Query<Entity, Disabled<Rank>>,
    defaults: Query<(OrDefault<Rank>, Option<&'static Rank>)>,
    bits: Query<(&'static Rank, IsEnabled<Rank>)>,
}

type Check = fn(&mut Cx, Queries) -> Result<()>;

pub const ALL: [Check; 9] =
    [disabled, indexes, many, resources, sectors, ownership, ranges, tokens, reflection];

pub fn run(
    cx: &mut Cx,
    probe: On<Probe>,
    ranked: Query<Entity, With<Rank>>,
    unranked: Query<Entity, Without<Rank>>,
    disabled: Query<Entity, Disabled<Rank>>,
    defaults: Query<(OrDefault<Rank>, Option<&'static Rank>)>,
    bits: Query<(&'static Rank, IsEnabled<Rank>)>,
) -> Result<()> {
    ALL[probe.number as usize](cx, Queries { ranked, unranked, disabled, defaults, bits })
}

fn rank(level: i32) -> Rank {
    Rank { level }
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

fn disabled(cx: &mut Cx, all: Queries) -> Result<()> {
    let page = cx.spawn(King::default())?;
    cx.set_enabled::<Rank>(page, false)?;
    cx.add(page, rank(7))?;
    assert_eq!((cx.get(page), cx.is_enabled::<Rank>(page)), (Some(rank(7)), false));
    assert_eq!([all.ranked.count(cx), all.unranked.count(cx), all.disabled.count(cx)], [0, 1, 1]);
    assert_eq!(
        (all.defaults.to_vec(cx), all.bits.to_vec(cx)),
        (vec![(rank(1), None)], vec![(rank(7), false)])
    );
    assert_eq!((cx.get_many(&[page]), cx.find(field!(Rank.level), 7)?), (vec![Some(rank(7))], vec![page]));
    assert_eq!(kind(cx.add(page, rank(8))), Some(ErrorKind::AlreadyPresent));

    cx.set_enabled::<Rank>(page, true)?;
    assert_eq!([all.ranked.count(cx), all.unranked.count(cx), all.disabled.count(cx)], [1, 0, 0]);
    assert_eq!(all.bits.to_vec(cx), [(rank(7), true)]);
    Ok(())
}

fn indexes(cx: &mut Cx, _: Queries) -> Result<()> {
    let [high, low, middle] = [9, -4, 2].map(|level| cx.spawn(rank(level)).unwrap());
    assert_eq!(cx.find_range(field!(Rank.level), ..)?, [low, middle, high]);
    assert_eq!(cx.find_range(field!(Rank.level), -4..9)?, [low, middle]);
    cx.get_mut::<Rank>(high)?.level = 2;
    cx.despawn(low)?;
    assert_eq!(cx.find_range(field!(Rank.level), ..=2)?, [high, middle]);

    let knight = cx.prefab("knight")?;
    let root = cx.spawn_prefab(knight)?;
    let sword = cx.get::<Bag>(root).unwrap().items[0].0;
    assert_eq!((cx.named("sword"), cx.named("Sword")), (vec![sword], vec![]));
    assert_eq!(cx.find(field!(PersistenceInfo.prefab), knight)?, [root, sword]);
    assert_eq!(kind(cx.find(field!(Link.to), root)), Some(ErrorKind::WrongType));
    Ok(())
}

fn many(cx: &mut Cx, _: Queries) -> Result<()> {
    let scroll = |n: usize| Scroll { lines: vec![n.to_string()], ..Scroll::default() };
    let spawn = |n: usize| match n % 3 {
        0 => cx.spawn(King::default()),
        _ => cx.spawn((rank(n as i32), scroll(n))),
    };
    let mut entities = (0..5000).map(spawn).collect::<Result<Vec<_>>>()?;
    entities.extend([Entity::NONE, Entity::from_bits(u64::MAX), Entity::from_bits(77)]);
    let expected = (0..entities.len()).map(|n| (n < 5000 && n % 3 != 0).then_some(n));
    assert!(cx.get_many(&entities).into_iter().eq(expected.clone().map(|n| n.map(|n| rank(n as i32)))));
    assert!(cx.get_many(&entities).into_iter().eq(expected.map(|n| n.map(scroll))));
    assert_eq!(cx.get_many::<Rank>(&[]), []);
    Ok(())
}

fn resources(cx: &mut Cx, _: Queries) -> Result<()> {
    assert_eq!(cx.resource::<Weather>().rain, 0.5);
    cx.resource_mut::<Weather>().rain += 0.25;
    let vane = cx.spawn(King::default())?;
    cx.resource_mut::<Weather>().vane = Owned(vane);
    assert_eq!((cx.resource::<Weather>().rain, cx.owner_of(vane)), (0.75, Some(Target::WORLD)));

    let weather = cx.find_type("COURT:weather").unwrap();
    assert!(cx.components_of(Target::WORLD).contains(&weather));
    assert_eq!(kind(cx.copy(Target::WORLD, vane, weather)), Some(ErrorKind::WrongType));
    assert_eq!(kind(cx.set(Target::WORLD, rank(1))), Some(ErrorKind::NoEntity));
    Ok(())
}

fn sectors(cx: &mut Cx, all: Queries) -> Result<()> {
    let [home, cave, tower] = [0, 5, u64::MAX].map(Sector);
    let knight = cx.prefab("knight")?;
    let (page, hermit) = (cx.spawn(rank(1))?, cx.spawn_in(cave, rank(2))?);
    let guard = cx.spawn_prefab_in(tower, knight)?;
    let sword = cx.named("sword")[0];
    assert_eq!(
        [page, hermit, guard, sword].map(|one| cx.sector_of(one)),
        [home, cave, tower, tower].map(Some)
    );
    assert_eq!(all.ranked.in_sectors(&[tower, cave]).to_vec(cx), [hermit, guard]);
    assert_eq!(all.ranked.in_sectors(&[]).count(cx), 0);

    cx.move_to(page, cave)?;
    assert_eq!(all.ranked.in_sectors(&[cave]).to_vec(cx), [page, hermit]);
    assert_eq!(kind(cx.move_to(sword, cave)), Some(ErrorKind::Ownership));
    cx.merge_sectors(cave, tower)?;
    assert_eq!([cave, tower].map(|sector| all.ranked.in_sectors(&[sector]).count(cx)), [0, 3]);
    Ok(())
}

fn ownership(cx: &mut Cx, _: Queries) -> Result<()> {
    let knight = cx.prefab("knight")?;
    let original = cx.spawn_prefab(knight)?;
    let copy = cx.clone_entity(original)?;
    let [sword, other] = [original, copy].map(|owner| cx.get::<Bag>(owner).unwrap().items[0]);
    assert_eq!([sword, other].map(|item| cx.owner_of(item)), [Some(original.into()), Some(copy.into())]);
    assert_eq!([sword, other].map(|item| cx.get::<Link>(item).unwrap().to), [original, copy]);

    cx.get_mut::<Bag>(copy)?.items.clear();
    assert_eq!((cx.owner_of(other), cx.owner_of(original)), (None, None));
    assert_eq!(kind(cx.clone_entity(knight)), Some(ErrorKind::ReadOnly));
    Ok(())
}

fn ranges(cx: &mut Cx, _: Queries) -> Result<()> {
    let (ink, lines) = (field!(Scroll.ink), field!(Scroll.lines));
    let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
    let scroll = cx.spawn(Scroll { ink: Bytes(vec![7; 1_000_000]), lines: words("a bb ccc dddd") })?;
    cx.write_range(scroll, ink, 999_998..999_999, &Bytes(vec![1, 2]))?;
    assert_eq!(cx.read_range(scroll, ink, 999_997..usize::MAX)?, (1_000_001, Bytes(vec![7, 1, 2, 7])));
    cx.write_range(scroll, lines, 1..3, &words("é"))?;
    assert_eq!(cx.read_range(scroll, lines, 1..9)?, (3, words("é dddd")));

    assert_eq!(kind(cx.write_range(scroll, lines, 3..4, &words("x"))), Some(ErrorKind::OutOfRange));
    assert_eq!(kind(cx.write_range(scroll, ink, 0..0, &Bytes(vec![0; 60_000]))), Some(ErrorKind::Limit));
    let huge = Scroll { ink: Bytes(vec![0; 2 << 20]), lines: Vec::new() };
    assert_eq!(kind(cx.set(scroll, huge)), Some(ErrorKind::Limit));
    assert_eq!(kind(cx.read_range(scroll, field!(Bag.items), 0..1)), Some(ErrorKind::NoComponent));
    assert_eq!(kind(cx.read_range(Target::WORLD, ink, 0..1)), Some(ErrorKind::NoEntity));
    assert_eq!(cx.get::<Scroll>(scroll).unwrap().lines, words("a é dddd"));
    Ok(())
}

fn tokens(cx: &mut Cx, _: Queries) -> Result<()> {
    let (cache, builds) = (Cache::new(), AtomicU32::new(0));
    let builds_so_far =
        |cx: &mut Cx| *cache.get(&[cx.token::<Rank>()], || builds.fetch_add(1, Ordering::Relaxed) + 1);
    assert_eq!([builds_so_far(cx), builds_so_far(cx)], [1, 1]);
    let king = cx.spawn(King::default())?;
    assert_eq!(builds_so_far(cx), 1);
    cx.add(king, rank(2))?;
    assert_eq!(builds_so_far(cx), 2);

    assert_ne!(cx.token::<Link>(), cx.token::<Bag>());
    assert_eq!((cx.token_of::<Link>(king), cx.token_of::<Weather>(king)), (None, None));
    let before = cx.token_of::<Weather>(Target::WORLD).unwrap();
    assert_eq!(cx.token_of::<Weather>(Target::WORLD), Some(before));
    cx.resource_mut::<Weather>().rain = 0.0;
    assert_ne!(cx.token_of::<Weather>(Target::WORLD), Some(before));
    Ok(())
}

fn reflection(cx: &mut Cx, _: Queries) -> Result<()> {
    let (knight, page) = (cx.prefab("knight")?, cx.spawn((rank(1), King { realm: 4 }))?);
    let [king, rank] = cx.components_of(page)[..] else { panic!("expected two components") };
    let schema = cx.schema(rank);
    let fields: Vec<_> =
        schema.fields().map(|one| (one.name(), one.type_name(), one.attribute("unit"))).collect();
    assert_eq!((schema.name(), schema.attribute("item-differentiating")), ("court:Rank", Some("")));
    assert_eq!(fields, [("level", "i32", Some("stars"))]);
    assert_eq!(cx.value(page, king).unwrap().field("realm"), Some(&Value::Uint(4)));
    assert_eq!((cx.value(knight, king), cx.components_of(knight).len()), (None, 2));

    assert!(!cx.have_equal(page, knight, rank) && !cx.have_equal(page, knight, king));
    cx.copy(knight, page, rank)?;
    assert!(cx.have_equal(page, knight, rank) && cx.get(page) == Some(Rank { level: 3 }));
    assert_eq!(kind(cx.copy(knight, page, king)), Some(ErrorKind::NoComponent));
    assert!(cx.types().contains(&king) && cx.find_type("King").is_none());
    Ok(())
}
