//! A tick on several threads.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use test_bells::{Rotten, Seed, Sprout};
use wardian::Host;
use wardian_sdk::prelude::*;

use crate::{DT, assert_has, manifest, test_module};

const SEEDS: usize = 50_000;

fn field(threads: usize) -> (Host, Vec<Entity>) {
    let host = Host::builder().load(test_module("bells")).threads(threads).build().unwrap();
    let seeds = host.world().transact(|tx| (0..SEEDS).map(|_| tx.spawn(Seed::default())).collect()).unwrap();
    (host, seeds)
}

#[test]
fn a_system_that_runs_per_row_ends_alike_on_any_number_of_threads_even_if_it_lied() {
    let hashes = [1, 2, 8].map(|threads| {
        let (mut host, _) = field(threads);
        let delivered: usize = (0..3).map(|_| host.tick(DT).delivered).sum();
        let snapshot = host.world().snapshot();
        let seeds = snapshot.query::<&Seed>().to_vec().unwrap();
        assert_eq!(seeds.iter().filter(|seed| seed.place == 0).count(), 4);
        assert_eq!(seeds.iter().map(|seed| seed.roll).collect::<HashSet<_>>().len(), SEEDS);
        assert!((1200..1800).contains(&delivered) && snapshot.query::<&Sprout>().count() == Ok(delivered));
        host.world().hash()
    });
    assert_eq!(hashes, [hashes[0]; 3]);
}

#[test]
fn one_part_that_fails_undoes_them_all_and_the_first_failure_is_told() {
    for threads in [1, 8] {
        let (mut host, seeds) = field(threads);
        host.world().set_many([seeds[20_000], seeds[49_000]].map(|seed| (seed, Rotten::default()))).unwrap();
        let before = host.world().dump();
        let [fault] = &host.tick(DT).faults[..] else { panic!("expected one fault") };
        assert_has(fault, &format!("seed {} is rotten", seeds[20_000]));

        host.world()
            .set_many([seeds[20_000], seeds[49_000]].map(|seed| (seed, Rotten { sends_now: true })))
            .unwrap();
        assert_has(&host.tick(DT).logs[0].message, "cannot use `send_now`");
        host.world().set_many([seeds[20_000], seeds[49_000]].map(|seed| (seed, Rotten::default()))).unwrap();
        assert!(host.world().dump() == before);
    }
}

#[derive(Resource)]
struct Tally {
    digits: u64,
}

#[derive(Component)]
struct Mark {
    by: u64,
}

/// Systems that are slow enough to be started early. Some of them clash, which none declares.
fn crowd(threads: usize, seen_on: &'static Mutex<Vec<thread::ThreadId>>) -> Host {
    let module = Module::new(&manifest("crowd", &[]), |m| {
        m.declare::<Tally>().declare::<Mark>();
        for number in 1..=8 {
            let system = move |cx: &mut Cx| {
                seen_on.lock().unwrap().push(thread::current().id());
                thread::sleep(Duration::from_micros(300));
                let by = cx.rng().bits();
                match (number + 3) % 4 {
                    0 => {
                        cx.resource_mut::<Tally>().digits =
                            cx.resource::<Tally>().digits % 1_000_000 * 10 + number
                    }
                    1 => {
                        let digits = cx.resource::<Tally>().digits;
                        cx.log(Level::Info, digits);
                    }
                    _ => _ = cx.spawn(Mark { by }),
                }
            };
            m.system(Stage::Update, system).name(&format!("s{number}"));
        }
    });
    Host::builder().native(module).threads(threads).build().unwrap()
}

#[test]
fn systems_that_overlap_give_the_results_and_logs_of_running_one_by_one() {
    let plays = [1, 2, 8].map(|threads| {
        let seen_on = &*Box::leak(Box::default());
        let mut host = crowd(threads, seen_on);
        let ticks: Vec<_> = (0..70).map(|_| (host.tick(DT).logs, host.world().hash())).collect();
        let early: u64 = host.systems().iter().map(|system| system.early_runs).sum();
        let used = seen_on.lock().unwrap().iter().collect::<HashSet<_>>().len();
        assert_eq!((early > 0, used > 1), (threads > 1, threads > 1));
        // More runs than turns shows that some early ones were in vain.
        assert_eq!(host.modules()[0].usage.runs > 8 * 70, threads > 1);
        ticks
    });
    assert!(plays[0] == plays[1] && plays[0] == plays[2]);
}

#[test]
fn a_module_with_nothing_to_do_is_not_entered() {
    let mut host = Host::builder().load(test_module("bells")).build().unwrap();
    host.switch("bells:Candle", false).unwrap();
    (0..200).for_each(|_| _ = host.tick(DT));
    assert_eq!(host.modules()[0].usage.fuel, 0);
}

#[derive(Component)]
struct Hand {
    item: Owned,
}

#[test]
fn a_system_that_started_early_sees_the_owners_of_its_turn() {
    let hashes = [1, 2].map(|threads| {
        let module = Module::new(&manifest("relay", &[]), |m| {
            m.declare::<Hand>().declare::<Mark>();
            // In each tick the first system lets go of the item, and the second takes it with the other hand.
            for (name, takes) in [("drop", false), ("take", true)] {
                let system = move |cx: &mut Cx| {
                    thread::sleep(Duration::from_micros(300));
                    let hand = Entity::from_bits(2 + (cx.tick() + u64::from(takes)) % 2);
                    cx.set(hand, Hand { item: Owned(Entity::from_bits(takes.into())) })
                };
                m.system(Stage::Update, system).name(name);
            }
        });
        let mut host = Host::builder().native(module).threads(threads).build().unwrap();
        (0..3).for_each(|by| _ = host.world().spawn(Mark { by }).unwrap());
        assert!((0..40).all(|_| host.tick(DT).logs.is_empty()));
        host.world().hash()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_per_row_system_that_would_lose_an_update_is_stopped() {
    let system = |cx: &mut Cx, _: Query<&Mark>| cx.resource_mut::<Tally>().digits += 1;
    let module = Module::new(&manifest("tally", &[]), |m| {
        _ = m.declare::<Tally>().system(Stage::Update, system).per_row()
    });
    let mut host = Host::builder().native(module).build().unwrap();
    host.world().spawn(Mark { by: 0 }).unwrap();
    assert_has(&host.tick(DT).faults[0], "cannot change a value in place");
}

#[test]
fn a_system_that_is_skipped_keeps_what_its_other_queries_track() {
    let system = |cx: &mut Cx, _: Query<&Hand>, added: Query<Entity, Added<Mark>>| {
        let added = added.count(cx);
        cx.log(Level::Info, added);
    };
    let module = Module::new(&manifest("camera", &[]), |m| _ = m.system(Stage::Update, system).if_any());
    let mut host = Host::builder().native(module).build().unwrap();
    let marked = host.world().spawn(Mark { by: 0 }).unwrap();
    assert_eq!(host.tick(DT).logs, []);
    host.world().add(marked, Hand::default()).unwrap();
    assert_eq!(host.tick(DT).logs[0].message, "1");
}
