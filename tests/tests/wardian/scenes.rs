//! Loading scenes and unloading sectors. How scene files resolve is tested beside the code that reads them.

use std::time::Duration;

use serde_json::json;
use wardian::{Builder, Host, Limits, Progress};
use wardian_sdk::prelude::*;

use crate::{DT, assert_has, manifest};

const FIELD: Sector = Sector(7);
/// With no time at all, each tick builds as little as it can.
const SLOWLY: Option<Duration> = Some(Duration::ZERO);
/// The shepherd with a crook, and the flock.
const PASTURE_SIZE: usize = 2 + 300;

#[derive(Component, Debug, PartialEq)]
struct Sheep {
    wool: u32,
    follows: Entity,
}

#[derive(Component)]
struct Carries {
    item: Owned,
}

#[derive(Resource)]
struct Census {
    counts: Vec<u32>,
}

fn count_sheep(cx: &mut Cx, flock: Query<&Sheep>) {
    let mut count = 0;
    flock.for_each(cx, |_| count += 1);
    cx.resource_mut::<Census>().counts.push(count);
}

fn farm() -> Builder {
    Host::builder().native(Module::new(&manifest("farm", &[]), |m| {
        m.declare::<Carries>().declare::<Census>().system(Stage::Late, count_sheep);
        m.file("prefabs/sheep.prefab", "{ Sheep: { wool: 3 }, Bleat: { pitch: 1, volume: 2 } }")
            .file("prefabs/thing.prefab", "{}")
            .file("scenes/nothing.scene", "{ instances: [] }")
            .file(
                "scenes/pasture.scene",
                "{ instances: [
                    { prefab: sheep, name: flock, count: 299, entity: { Sheep: { follows: shepherd } } },
                    { prefab: sheep, name: ram, entity: { Sheep: { wool: 9 }, Bleat: { pitch: 0 } } },
                    { prefab: thing, name: shepherd, entity: { Carries: { item: crook } } },
                    { prefab: thing, name: crook },
                ] }",
            );
    }))
}

#[test]
fn a_scene_appears_in_its_sector_at_the_end_of_the_next_tick() {
    let mut host = farm().build().unwrap();
    let load = host.load_scene("pasture", FIELD, None).unwrap();
    assert!(matches!(load.progress(), Progress::Waiting { built: 0, total: PASTURE_SIZE, .. }));
    assert_eq!((host.world().entity_count(), load.named("ram")), (0, vec![]));

    host.tick(DT);
    assert_eq!(load.progress(), Progress::Done);
    host.tick(DT);
    let world = host.world();
    assert_eq!(world.resource::<Census>().unwrap().counts, [0, 300]);
    assert_eq!(world.snapshot().query::<Entity>().in_sectors(&[FIELD]).count(), Ok(PASTURE_SIZE));

    let [ram, shepherd, crook] = ["ram", "shepherd", "crook"].map(|name| load.named(name)[0]);
    let flock = world.get_many::<Sheep>(&load.named("flock")).unwrap();
    assert_eq!(
        flock.iter().filter(|sheep| **sheep == Some(Sheep { wool: 3, follows: shepherd })).count(),
        299
    );
    assert_eq!(world.get(ram), Ok(Some(Sheep { wool: 9, follows: Entity::NONE })));
    assert_eq!(world.owner_of(crook), Ok(Some(shepherd.into())));
    assert_eq!(world.get::<PersistenceInfo>(ram).unwrap().unwrap().prefab, world.prefab("sheep").unwrap());
}

#[test]
fn a_scene_keeps_its_changes_to_undeclared_components() {
    let mut host = farm().build().unwrap();
    host.load_scene("pasture", FIELD, None).unwrap();
    host.finish_sector_changes();
    let dump = host.world().dump();
    let count = |bleat| dump.iter().filter(|entity| entity["components"]["Bleat"] == bleat).count();
    assert_eq!([json!({ "pitch": 1, "volume": 2 }), json!({ "pitch": 0, "volume": 2 })].map(count), [299, 1]);
}

#[test]
fn under_a_budget_a_scene_takes_several_ticks_and_appears_whole() {
    let mut host = farm().build().unwrap();
    let (load, mut reported) = (host.load_scene("pasture", FIELD, SLOWLY).unwrap(), Vec::new());
    while let Progress::Waiting { built, .. } = load.progress() {
        assert_eq!(host.world().entity_count(), 0);
        reported.push(built);
        host.tick(DT);
    }
    assert!(
        reported.len() > 5 && reported.is_sorted() && reported.ends_with(&[PASTURE_SIZE]),
        "{reported:?}"
    );

    let mut at_once = farm().build().unwrap();
    at_once.load_scene("pasture", FIELD, None).unwrap();
    at_once.tick(DT);
    assert_eq!((load.progress(), host.world().dump()), (Progress::Done, at_once.world().dump()));
}

#[test]
fn a_load_goes_on_beside_other_commits_and_on_another_thread() {
    let mut host = farm().build().unwrap();
    let load = host.load_scene("pasture", FIELD, SLOWLY).unwrap();
    host.tick(DT);
    let stray = host.world().spawn_prefab("sheep").unwrap();
    let host = std::thread::spawn(move || {
        host.finish_sector_changes();
        host
    });
    assert_eq!(host.join().unwrap().world().entity_count(), PASTURE_SIZE + 1);
    assert!(!load.named("flock").contains(&stray));
}

#[test]
fn each_load_has_its_own_instances_and_an_unload_takes_only_its_sector() {
    let mut host = farm().build().unwrap();
    let [here, there] = [FIELD, Sector(8)].map(|sector| host.load_scene("pasture", sector, None).unwrap());
    host.tick(DT);
    let world = host.world().clone();
    let (leaver, comer) = (here.named("ram")[0], there.named("ram")[0]);
    world.move_to(leaver, Sector(8)).unwrap();
    world.move_to(comer, FIELD).unwrap();

    let unload = host.discard_sector(FIELD);
    assert_eq!(world.entity_count(), 2 * PASTURE_SIZE);
    host.tick(DT);
    assert_eq!((unload.progress(), world.entity_count()), (Progress::Done, PASTURE_SIZE));
    assert_eq!([leaver, comer].map(|ram| world.exists(ram).unwrap()), [true, false]);
    assert_eq!(
        world.get::<Sheep>(there.named("flock")[0]).unwrap().unwrap().follows,
        there.named("shepherd")[0]
    );
}

#[test]
fn an_unload_cancels_only_the_earlier_loads_of_its_sector() {
    let mut host = farm().build().unwrap();
    let [doomed, elsewhere] =
        [FIELD, Sector(8)].map(|sector| host.load_scene("pasture", sector, SLOWLY).unwrap());
    host.tick(DT);
    let unload = host.discard_sector(FIELD);
    let again = host.load_scene("pasture", FIELD, None).unwrap();
    host.tick(DT);
    assert_eq!(
        [doomed, unload, again].map(|change| change.progress()),
        [Progress::Cancelled, Progress::Done, Progress::Done]
    );
    assert!(matches!(elsewhere.progress(), Progress::Waiting { .. }));
    assert_eq!(host.world().entity_count(), PASTURE_SIZE);
}

#[test]
fn a_scene_past_the_transaction_limit_fails_and_leaves_nothing() {
    let mut limits = Limits::default();
    limits.transaction = 16 << 10;
    let mut host = farm().limits(limits).build().unwrap();
    let [large, empty] = ["pasture", "nothing"].map(|name| host.load_scene(name, FIELD, SLOWLY).unwrap());
    (0..20).for_each(|_| drop(host.tick(DT)));
    assert!(matches!(large.progress(), Progress::Failed(why) if why.kind() == ErrorKind::Limit), "{large:?}");
    assert_eq!((empty.progress(), host.world().entity_count()), (Progress::Done, 0));
}

#[test]
fn an_unknown_scene_is_refused_at_once() {
    let mut host = farm().build().unwrap();
    assert_eq!(Vec::from_iter(host.world().scenes()), ["farm:nothing", "farm:pasture"]);
    let refusal = host.load_scene("pastrue", FIELD, None).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::NoScene);
    assert_has(refusal, "did you mean `farm:pasture`?");
}
