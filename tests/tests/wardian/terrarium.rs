//! The sample game.

use std::collections::BTreeMap;

use armor::Armor;
use health::{Damage, Health};
use wardian::{Builder, Host, PersistenceInfo};

use crate::samples::{built, samples};
use crate::{DT, assert_has};

const HONEST: [&str; 5] = ["motion", "health", "wildlife", "terrarium", "armor"];

fn honest() -> Builder {
    samples(&HONEST)
}

/// The game after 300 ticks, and the faults on the way.
fn play(builder: Builder) -> (Host, Vec<String>) {
    let mut host = builder.seed(7).build().unwrap();
    let faults = (0..300).flat_map(|_| host.tick(DT).faults).map(|fault| fault.to_string()).collect();
    assert!(host.modules().iter().all(|module| module.usage.errors == 0));
    (host, faults)
}

fn census(host: &Host) -> BTreeMap<String, usize> {
    let (world, mut counts) = (host.world(), BTreeMap::new());
    let count = |origin: &PersistenceInfo| {
        *counts.entry(world.prefab_name(origin.prefab).unwrap().to_string()).or_default() += 1;
    };
    world.snapshot().query::<&PersistenceInfo>().for_each(count).unwrap();
    counts
}

#[test]
fn it_ends_alike_native_or_wasm_and_with_or_without_its_faulty_module() {
    let native = [motion::module(), health::module(), wildlife::module(), armor::module()];
    let native = native.into_iter().fold(Host::builder(), Builder::native).load(built("terrarium"));
    let (native, native_faults) = play(native.load(built("gremlin")));
    let (wasm, faults) = play(honest().load(built("gremlin")));
    let (undisturbed, no_faults) = play(honest());

    assert_eq!(wasm.world().hash(), native.world().hash());
    assert_eq!(wasm.world().dump(), undisturbed.world().dump());
    assert_eq!((faults.len(), &native_faults, no_faults.len()), (2, &faults, 0));
    assert_has(&faults[0], "`gremlin:crash` faulted in tick 100 and was undone: ruined");
    assert_has(&faults[1], "`gremlin:hang` faulted in tick 250 and was undone: it used up its budget");

    let (before, after) = (census(&honest().seed(7).build().unwrap()), census(&wasm));
    for species in ["terrarium:clover", "terrarium:rabbit", "terrarium:fox", "armor:tortoise"] {
        assert_ne!(before[species], after[species], "{species}");
    }
}

#[test]
fn another_seed_plays_another_game() {
    let hash = |seed| honest().seed(seed).build().unwrap().world().hash();
    assert_eq!(hash(1), hash(1));
    assert_ne!(hash(1), hash(2));
}

#[test]
fn a_third_partys_armor_softens_a_bite_by_what_the_bites_prefab_says() {
    let host = honest().build().unwrap();
    let world = host.world();
    let tortoise = world.spawn_prefab("tortoise").unwrap();
    let bite = Damage { amount: 10.0, kind: world.prefab("bite").unwrap(), ..Damage::default() };
    world.send_now(tortoise, bite).unwrap();

    // A quarter pierces, and the shell takes four fifths of the rest.
    assert_eq!(world.get::<Armor>(tortoise).unwrap().unwrap().wear, 6.0);
    assert_eq!(world.get::<Health>(tortoise).unwrap().unwrap().current, 36.0);
}
