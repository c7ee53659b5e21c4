//! The sample game is the same game on any number of threads, and with its files in any order.

use std::ops::Range;
use std::path::PathBuf;

use motion::Velocity;
use wardian::{Builder, Host};
use wardian_abi::split_mix;

use crate::samples::with_module;
use crate::{DT, manifest, root};

/// The rows after which a system that runs per row is cut into another part.
const PART_ROWS: usize = 16_384;

/// Every sample module, in an order that depends on `shuffle` alone.
fn sample_game(shuffle: u64) -> Builder {
    let entries = std::fs::read_dir(root().join("target/modules")).unwrap();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    files.sort();
    for last in 1..files.len() {
        files.swap(last, split_mix(shuffle, last as u64) as usize % (last + 1));
    }
    files.into_iter().fold(Host::builder(), Builder::load)
}

fn with_a_plague_of_rabbits(game: Builder) -> Builder {
    let manifest =
        manifest("plague", &["terrarium", "wildlife"]) + "[access]\nwrite = ['wildlife:Population']";
    let delta = "{ entities: { rabbits: { Population: { density: 15 } } } }";
    with_module(
        game,
        "plague",
        &[("module.toml", &manifest), ("deltas/terrarium/prefabs/case.prefab", delta)],
        None,
    )
}

/// Plays a seed on 1, 2 and 8 threads, each with another order of files, and gives the last host.
fn play_alike(seed: u64, ticks: u32, extend: fn(Builder) -> Builder) -> Host {
    let mut hosts = [1, 2, 8].map(|threads| {
        extend(sample_game(seed * 10 + threads as u64)).seed(seed).threads(threads).build().unwrap()
    });
    for tick in 0..=ticks {
        let hashes = hosts.each_ref().map(|host| host.world().hash());
        assert_eq!(hashes, [hashes[0]; 3], "seed {seed}, after tick {tick}");
        if tick < ticks {
            let faults = hosts.each_mut().map(|host| host.tick(DT).faults.len());
            assert_eq!(faults, [faults[0]; 3], "seed {seed}, in tick {}", tick + 1);
        }
    }
    let has_overlapped = |host: &Host| host.systems().iter().any(|system| system.early_runs > 0);
    assert_eq!(hosts.each_ref().map(has_overlapped), [false, true, true], "seed {seed}");
    let [.., last] = hosts;
    last
}

fn play_seeds_alike(seeds: Range<u64>, ticks: u32) {
    // While a host lives, the others need not compile its modules again.
    let _compiled = sample_game(0).build().unwrap();
    for seed in seeds {
        play_alike(seed, ticks, |game| game);
    }
}

#[test]
fn the_hash_of_every_tick_is_the_same_on_any_threads_and_in_any_order_of_files() {
    // The gremlin's first fault is in tick 100.
    play_seeds_alike(0..2, 105);
}

#[test]
fn so_it_is_in_a_world_whose_systems_are_cut_into_parts() {
    let host = play_alike(0, 5, with_a_plague_of_rabbits);
    assert!(host.world().snapshot().query::<&Velocity>().count().unwrap() > 2 * PART_ROWS);
}

#[test]
#[ignore = "takes minutes"]
fn so_it_is_for_100_seeds() {
    play_seeds_alike(0..100, 60);
}
