//! `health`'s healing, and its regeneration on timers.

use health::{Damage, Heal, Health, Regeneration};
use wardian::{Entity, Host};

use crate::samples::{assert_no_run_failed, points, samples, with_beast};

const BEAT: Regeneration = Regeneration { amount: 4.0, interval: 2.0 };

fn health(current: f32) -> Health {
    Health { current, max: 100.0 }
}

fn troll(current: f32) -> (Host, Entity) {
    let host = with_beast().build().unwrap();
    let beast = host.world().prefab("beast").unwrap();
    let troll = host.world().transact(|tx| tx.spawn_prefab_with(beast, (health(current), BEAT))).unwrap();
    (host, troll)
}

/// A creature's hit points after each of `N` ticks of a second.
fn watch<const N: usize>(host: &mut Host, creature: Entity) -> [f32; N] {
    [(); N].map(|()| {
        host.tick(1.0);
        points(host, creature)
    })
}

/// Lets what is on its way arrive, and then expects the module to be left in peace.
#[track_caller]
fn assert_no_timer_runs(host: &mut Host) {
    host.tick(1.0);
    let runs = host.modules()[0].usage.runs;
    for _ in 0..10 {
        let report = host.tick(1.0);
        assert_eq!((report.delivered, report.dropped), (0, 0));
    }
    assert_eq!(host.modules()[0].usage.runs, runs);
    assert_no_run_failed(host);
}

#[test]
fn healing_stops_at_the_most_and_neither_hurts_nor_raises_the_dead() {
    let host = samples(&["health"]).build().unwrap();
    let cases = [
        (50.0, 20.0, 70.0),
        (50.0, f32::INFINITY, 100.0),
        (50.0, -20.0, 50.0),
        (50.0, f32::NAN, 50.0),
        (120.0, 5.0, 120.0),
        (0.0, 20.0, 0.0),
    ];
    for (before, amount, after) in cases {
        let patient = host.world().spawn(health(before)).unwrap();
        host.world().send_now(patient, Heal { amount, ..Heal::default() }).unwrap();
        assert_eq!(points(&host, patient), after, "{before} + {amount}");
    }
}

#[test]
fn a_timer_runs_only_while_a_creature_is_hurt_whoever_hurt_it() {
    let (mut host, troll) = troll(100.0);
    assert_no_timer_runs(&mut host);

    host.world().send(troll, Damage { amount: 10.0, ..Damage::default() }).unwrap();
    assert_eq!(watch(&mut host, troll), [90.0, 90.0, 94.0, 94.0, 98.0, 98.0, 100.0]);
    assert_no_timer_runs(&mut host);

    host.world().set(troll, health(97.0)).unwrap();
    assert_eq!(watch(&mut host, troll), [97.0, 97.0, 100.0]);
    assert_no_timer_runs(&mut host);
}

#[test]
fn further_wounds_neither_add_a_timer_nor_put_off_the_beat() {
    let (mut host, troll) = troll(50.0);
    let wound_and_wait = |()| {
        host.world().send_now(troll, Damage { amount: 1.0, ..Damage::default() }).unwrap();
        watch::<1>(&mut host, troll)[0]
    };
    assert_eq!([(); 5].map(wound_and_wait), [49.0, 48.0, 51.0, 50.0, 53.0]);
}

#[test]
fn the_timer_follows_changes_to_the_regeneration() {
    let (mut host, troll) = troll(50.0);
    let world = host.world().clone();
    assert_eq!(watch(&mut host, troll), [50.0, 50.0, 54.0]);
    world.set(troll, Regeneration { amount: 1.0, interval: 1.0 }).unwrap();
    assert_eq!(watch(&mut host, troll), [54.0, 55.0, 56.0]);

    world.set_enabled::<Regeneration>(troll, false).unwrap();
    assert_no_timer_runs(&mut host);
    world.set_enabled::<Regeneration>(troll, true).unwrap();
    assert_eq!(watch(&mut host, troll), [56.0, 57.0]);

    world.remove::<Regeneration>(troll).unwrap();
    assert_no_timer_runs(&mut host);
    let left = ["health:Health", "wardian:PersistenceInfo"].map(|name| world.find_type(name).unwrap());
    assert_eq!(world.components_of(troll).unwrap(), left);
}

#[test]
fn a_clone_of_a_hurt_creature_gets_a_timer_of_its_own() {
    let (mut host, troll) = troll(50.0);
    host.tick(1.0);
    let twin = host.world().transact(|tx| tx.clone_entity(troll)).unwrap();
    assert_eq!(watch(&mut host, twin), [50.0, 50.0, 54.0]);

    host.world().set(twin, health(100.0)).unwrap();
    assert_eq!(watch(&mut host, troll), [58.0, 58.0, 62.0]);
}

#[test]
fn the_timer_of_a_creature_that_dies_ends() {
    let (mut host, troll) = troll(50.0);
    host.tick(1.0);
    host.world().send(troll, Damage { amount: 50.0, ..Damage::default() }).unwrap();
    host.tick(1.0);
    assert_no_timer_runs(&mut host);
    assert_eq!(host.world().entity_count(), 0);
}

#[test]
fn an_impossible_interval_stops_no_other_creature_from_healing() {
    let mut host = samples(&["health"]).build().unwrap();
    let spawn = |tx: &mut wardian::Transaction| -> wardian::Result<Vec<_>> {
        let intervals = [-1.0, f32::NAN, f32::INFINITY, 2.0].into_iter();
        intervals.map(|interval| tx.spawn((health(50.0), Regeneration { interval, ..BEAT }))).collect()
    };
    let trolls = host.world().transact(spawn).unwrap();
    assert_eq!(watch(&mut host, trolls[3]), [50.0, 50.0, 54.0]);
    assert!(trolls[..3].iter().all(|troll| points(&host, *troll) == 50.0));
    assert_no_run_failed(&host);
}
