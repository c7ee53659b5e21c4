//! Spawning. How prefab files resolve is tested beside the code that reads them.

use serde_json::json;
use wardian::{Host, World};
use wardian_sdk::prelude::*;

use crate::manifest;

#[derive(Component, Debug, PartialEq)]
struct Pet {
    collar: Owned,
    friends: Vec<Entity>,
}

fn pets() -> World {
    let module = Module::new(&manifest("pets", &[]), |m| {
        m.declare::<Pet>()
            .file("prefabs/flea.prefab", "{ entity: { Name: { value: flea }, Itch: { level: 3 } } }")
            .file("prefabs/nothing.prefab", "{}")
            .file(
                "prefabs/cat.prefab",
                "{ entities: {
                    collar: { Name: { value: collar } },
                    root: { Pet: { collar: 'this:collar', friends: ['this:root', 'pets:flea', 'pets:flea'] } },
                } }",
            );
    });
    Host::builder().native(module).build().unwrap().world().clone()
}

#[test]
fn each_instance_gets_its_own_entities_and_records_its_origin() {
    let world = pets();
    let (cat, flea) = (world.prefab("cat").unwrap(), world.prefab("flea").unwrap());
    let cats: Vec<_> = world.transact(|tx| tx.spawn_prefabs(wardian::Sector(0), cat, 2)).unwrap().collect();
    assert_eq!(world.entity_count(), 8);

    let origin =
        |entity: Entity| world.get::<PersistenceInfo>(entity).unwrap().map(|info| (info.prefab, info.parent));
    for root in cats {
        let Pet { collar, friends } = world.get(root).unwrap().unwrap();
        assert_eq!(world.get(collar), Ok(Some(Name { value: "collar".into() })));
        assert!(friends[0] == root && friends[1] != friends[2]);
        let origins = [root, collar.0, friends[1], friends[2]].map(|entity| origin(entity).unwrap());
        assert_eq!(origins, [(cat, Entity::NONE), (cat, root), (flea, root), (flea, root)]);
    }
}

#[test]
fn changing_one_instance_leaves_the_other_and_the_prefab() {
    let world = pets();
    let flea = world.prefab("flea").unwrap();
    let fleas: Vec<_> = world.transact(|tx| tx.spawn_prefabs(wardian::Sector(0), flea, 2)).unwrap().collect();
    world.transact(|tx| tx.get_mut::<Name>(fleas[0]).map(|mut name| name.value.push('!'))).unwrap();
    let names = [fleas[0].into(), fleas[1].into(), Target::from(flea)]
        .map(|t| world.get::<Name>(t).unwrap().unwrap().value);
    assert_eq!(names, ["flea!", "flea", "flea"]);
}

#[test]
fn pushing_to_one_instances_list_leaves_the_other_and_the_prefab() {
    let world = pets();
    let cat = world.prefab("cat").unwrap();
    let [first, second] = [(); 2].map(|()| world.spawn_prefab("cat").unwrap());
    world.transact(|tx| tx.get_mut::<Pet>(first).map(|mut pet| pet.friends.push(second))).unwrap();
    let friends = |target: Target| world.get::<Pet>(target).unwrap().unwrap().friends.len();
    assert_eq!([first.into(), second.into(), cat.into()].map(friends), [4, 3, 3]);
}

#[test]
fn an_instance_keeps_its_undeclared_components_and_an_empty_one_lives() {
    let world = pets();
    let flea = world.spawn_prefab("flea").unwrap();
    world.remove::<Name>(flea).unwrap();
    world.spawn_prefab("nothing").unwrap();
    let dump = world.dump();
    assert_eq!((dump.len(), &dump[0]["components"]["Itch"]), (2, &json!({ "level": 3 })));
}

#[test]
fn a_spawn_past_the_limit_is_refused_whole() {
    let world = pets();
    let flea = world.prefab("flea").unwrap();
    let refused =
        world.transact(|tx| Ok(tx.spawn_prefabs(wardian::Sector(0), flea, u32::MAX).map(drop))).unwrap();
    assert_eq!((refused.unwrap_err().kind(), world.entity_count()), (ErrorKind::Limit, 0));
}
