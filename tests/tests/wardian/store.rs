//! Indexes, ownership, sectors, resources and reflection, for a module and for the game.

use serde_json::json;
use test_court::{Bag, Grab, King, Link, Probe, Rank, Scroll, Weather, probes};
use wardian::reflect::{Case, Value};
use wardian::{Host, World};
use wardian_sdk::prelude::*;

use crate::{DT, assert_has, manifest, on_both_builds};

fn court() -> World {
    Host::builder().native(test_court::module()).build().unwrap().world().clone()
}

fn bag(items: &[Entity]) -> Bag {
    Bag { items: items.iter().copied().map(Owned).collect() }
}

/// A knight, the pouch that it owns, and the coin that the pouch owns.
fn family(world: &World) -> [Entity; 3] {
    let coin = world.spawn(Rank::default()).unwrap();
    let pouch = world.spawn(bag(&[coin])).unwrap();
    [world.spawn(bag(&[pouch])).unwrap(), pouch, coin]
}

#[test]
fn a_module_can_use_each_feature_of_the_store() {
    for number in 0..probes::ALL.len() as u32 {
        on_both_builds("court", test_court::module, |host| {
            let reply = host.world().send_now(Target::WORLD, Probe { number }).unwrap();
            let report = host.take_report();
            assert_eq!((report.faults, report.logs, reply.outcome), (vec![], vec![], Outcome::Handled));
        });
    }
}

#[test]
fn an_owner_takes_what_it_owns_with_it_and_a_reference_only_dangles() {
    let world = court();
    let [despawned, stripped, released] = [(); 3].map(|()| family(&world));
    let admirer = world.spawn(Link { to: despawned[2] }).unwrap();
    world.despawn(despawned[0]).unwrap();
    world.remove::<Bag>(stripped[0]).unwrap();
    world
        .transact(|tx| tx.remove::<Bag>(released[0]).and_then(|()| tx.add(released[0], King::default())))
        .unwrap();

    let alive = [despawned, stripped, released].map(|family| family.map(|one| world.exists(one).unwrap()));
    assert_eq!(alive, [[false; 3], [false; 3], [true; 3]]);
    assert_eq!(released.map(|one| world.owner_of(one).unwrap()), [None, None, Some(released[1].into())]);
    assert_eq!(world.get(admirer), Ok(Some(Link { to: despawned[2] })));
}

#[test]
fn a_cycle_of_owners_and_a_second_owner_are_errors() {
    let world = court();
    let ([knight, pouch, coin], hash) = (family(&world), world.hash());
    for result in [
        world.set(coin, bag(&[knight])),
        world.set(knight, bag(&[knight])),
        world.spawn(bag(&[coin])).map(drop),
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Ownership);
    }
    assert_eq!(world.hash(), hash);

    // Only the state at commit counts, so an item can change hands in either order.
    world.transact(|tx| tx.set(knight, bag(&[pouch, coin])).and_then(|()| tx.set(pouch, bag(&[])))).unwrap();
    assert_eq!(world.owner_of(coin), Ok(Some(knight.into())));
}

#[test]
fn a_handler_that_takes_what_another_owns_is_undone_alone() {
    on_both_builds("court", test_court::module, |host| {
        let world = host.world().clone();
        let ([_, pouch, item], thief) = (family(&world), world.spawn(bag(&[])).unwrap());
        let send = |tx: &mut wardian::Transaction| {
            tx.set(thief, King { realm: 1 })?;
            tx.send_now(thief, Grab { item, is_taken: false })
        };
        let reply = world.transact(send).unwrap();
        assert_eq!((reply.is_taken, reply.failed), (false, vec!["court:grab".into()]));
        assert_has(&host.take_report().logs[0].message, "would be owned by both");
        assert_eq!(
            (world.owner_of(item), world.get(thief)),
            (Ok(Some(pouch.into())), Ok(Some(King { realm: 1 })))
        );
    });
}

#[test]
fn entities_keep_their_ids_and_their_belongings_from_sector_to_sector() {
    let world = court();
    let ([knight, _, coin], [cave, tower]) = (family(&world), [Sector(1), Sector(2)]);
    let hermit = world.transact(|tx| tx.spawn_in(tower, Rank::default())).unwrap();
    let (before, ranked_in) = (world.snapshot(), |sectors: &[Sector]| {
        let mut found =
            world.snapshot().query::<Entity>().filter::<With<Rank>>().in_sectors(sectors).to_vec().unwrap();
        found.sort();
        found
    });
    world.move_to(knight, cave).unwrap();
    assert_eq!(
        [ranked_in(&[Sector(0)]), ranked_in(&[cave]), ranked_in(&[cave, tower])],
        [vec![], vec![coin], vec![coin, hermit]]
    );
    assert_eq!(world.move_to(coin, tower).unwrap_err().kind(), ErrorKind::Ownership);

    world.transact(|tx| tx.merge_sectors(cave, tower)).unwrap();
    assert_eq!([ranked_in(&[cave]), ranked_in(&[tower])], [vec![], vec![coin, hermit]]);
    assert!(world.dump().iter().all(|entity| entity["sector"] == "2"));
    assert_eq!(before.sector_of(coin), Ok(Some(Sector(0))));
}

#[test]
fn an_index_follows_commits_and_rollbacks_and_a_snapshot_keeps_its_own() {
    let world = court();
    let [low, high] =
        [1, 9].map(|level| world.spawn((Rank { level }, Name { value: "Ada".into() })).unwrap());
    let before = world.snapshot();
    world.transact(|tx| tx.query::<&mut Rank>().for_each(|rank| rank.level = 20 - rank.level)).unwrap();
    world.begin().unwrap().despawn(low).unwrap();

    assert_eq!(world.find_range(field!(Rank.level), 11..), Ok(vec![high, low]));
    assert_eq!(before.find_range(field!(Rank.level), ..11), Ok(vec![low, high]));
    assert_eq!(world.named("Ada"), Ok(vec![low, high]));
}

#[test]
fn a_resource_starts_as_its_default_and_is_part_of_the_world() {
    let world = court();
    let (before, hash) = (world.snapshot(), world.hash());
    world.transact(|tx| tx.resource_mut::<Weather>().map(|mut weather| weather.rain *= 4.0)).unwrap();
    assert_eq!(
        [world.resource(), before.resource()].map(|weather: Result<Weather>| weather.unwrap().rain),
        [2.0, 0.5]
    );
    assert_eq!(
        world.dump_resources(),
        json!({ "court:Weather": { "rain": 2.0, "storm": false, "vane": null } })
    );
    assert_ne!(world.hash(), hash);
    assert_eq!(world.entity_count(), 0);
}

#[test]
fn a_manifest_can_declare_a_resource_but_no_prefab_can_have_one() {
    #[derive(Resource)]
    struct Tide {
        height: f32,
    }

    let sea = |prefab: &str| {
        let declared = "[components.Tide]\nresource = true\nfields.height = { type = 'f32', default = 2 }";
        Module::new(&(manifest("sea", &[]) + declared), |m| _ = m.file("prefabs/buoy.prefab", prefab))
    };
    let host = Host::builder().native(sea("{}")).build().unwrap();
    assert_eq!(host.world().resource::<Tide>().unwrap().height, 2.0);
    assert_has(
        Host::builder().native(sea("{ Tide: {} }")).build().err().unwrap(),
        "`sea:Tide` is a resource",
    );
}

#[test]
fn bulk_writes_by_id_are_all_or_none() {
    let world = court();
    let kings = [(); 3].map(|()| world.spawn(King::default()).unwrap());
    let ranks = [1, 2, 3].map(|level| Rank { level });
    let refusal = world.set_many([kings[0], Entity::from_bits(999)].into_iter().zip(ranks)).unwrap_err();
    assert_eq!((refusal.kind(), world.get_many::<Rank>(&kings)), (ErrorKind::NoEntity, Ok(vec![None; 3])));
    world.set_many(kings.into_iter().zip(ranks)).unwrap();
    assert_eq!(world.get_many(&kings), Ok(ranks.map(Some).into()));
}

#[test]
fn the_game_reads_and_writes_by_range() {
    let world = court();
    let scroll = world.spawn(Scroll { ink: Bytes(vec![1, 2, 3]), lines: Vec::new() }).unwrap();
    let write = |range| {
        world.transact(|tx| tx.write_range(scroll, field!(Scroll.ink), Clone::clone(&range), &Bytes(vec![9])))
    };
    assert_eq!(
        (write(0..2), write(2..3).map_err(|error| error.kind())),
        (Ok(()), Err(ErrorKind::OutOfRange))
    );
    assert_eq!(world.read_range(scroll, field!(Scroll.ink), 1..5), Ok((2, Bytes(vec![3]))));
}

#[test]
fn reflection_reads_compares_and_copies_a_value_of_every_type() {
    let mut host = Host::builder().load(crate::test_module("shapes")).build().unwrap();
    let world = host.world().clone();
    let stirred = world.spawn(test_shapes::Everything::default()).unwrap();
    host.tick(DT);
    let plain = world.spawn(test_shapes::Everything::default()).unwrap();
    let [ty] = world.components_of(stirred).unwrap()[..] else { panic!("expected one component") };

    let (value, schema) = (world.value(stirred, ty).unwrap().unwrap(), world.schema(ty).unwrap());
    assert!(schema.fields().all(|field| value.field(field.name()).is_some()) && schema.is_component());
    let counts =
        [("b", u64::MAX), ("a", 1)].map(|(key, n)| (Value::String(key.into()), Value::Uint(n.into())));
    assert_eq!(value.field("counts"), Some(&Value::Map(counts.into_iter().collect())));
    assert_eq!(value.field("maybe"), Some(&Value::Option(Some(Value::Int(-300).into()))));
    assert_eq!(value.field("mood"), Some(&Value::Case(Case { name: "Wild".into(), data: None })));
    let Some(Value::List(corners)) = value.field("corners") else { panic!("expected a list") };
    assert_eq!(corners[1].field("x"), Some(&Value::Float(2.5)));
    let Some(Value::Case(Case { name, data: Some(_) })) = value.field("plan") else {
        panic!("expected a case")
    };
    assert!(schema.members_of("Plan").any(|case| case.name() == name));

    assert_eq!(world.have_equal(stirred, plain, ty), Ok(false));
    world.transact(|tx| tx.copy(stirred, plain, ty)).unwrap();
    let twin = world.transact(|tx| tx.clone_entity(plain)).unwrap();
    assert_eq!((world.have_equal(stirred, twin, ty), world.value(twin, ty)), (Ok(true), Ok(Some(value))));
}
