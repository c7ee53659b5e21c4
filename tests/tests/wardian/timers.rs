//! Events that come later, the budget for delivering them, and the game's subscriptions.

use std::time::Duration;

use test_bells::{Bell, Ring, Step};
use wardian::Host;
use wardian_sdk::prelude::*;

use crate::assert_has;
use crate::bells::{bell, bells, logs, order};
use crate::cast::{Play, cast, hit, limits, totals};

/// How often a bell has rung after each of so many more ticks.
fn rings(host: &mut Host, bell: Entity, ticks: usize) -> Vec<u32> {
    (0..ticks).map(|_| (logs(host), host.world().get::<Bell>(bell).unwrap().unwrap().rings).1).collect()
}

#[test]
fn a_timer_fires_once_or_repeats_until_it_is_cancelled() {
    bells(|host| {
        let bell = bell(host, 1);
        assert!(order(host, bell, &[Step::After(0.6)]));
        assert_eq!(rings(host, bell, 5), [0, 0, 1, 1, 1]);
        assert!(order(host, bell, &[Step::Every(0.375)]));
        assert_eq!(rings(host, bell, 6), [1, 2, 3, 3, 4, 5]);
        assert!(order(host, bell, &[Step::Cancel, Step::Cancel, Step::After(0.0), Step::Cancel]));
        assert_eq!(rings(host, bell, 3), [5, 5, 5]);
        assert!(order(host, bell, &[Step::Every(0.0)]));
        assert_eq!(rings(host, bell, 3), [6, 7, 8]);
    });
}

#[test]
fn starting_and_cancelling_are_undone_with_their_run() {
    bells(|host| {
        let bell = bell(host, 1);
        assert!(!order(host, bell, &[Step::After(0.0), Step::Fail]));
        assert_eq!(rings(host, bell, 2), [0, 0]);
        assert!(order(host, bell, &[Step::After(0.25)]) && !order(host, bell, &[Step::Cancel, Step::Fail]));
        assert_eq!(rings(host, bell, 1), [1]);
        for odd in [-2.0, f32::NAN, f32::INFINITY] {
            assert!(!order(host, bell, &[Step::After(odd)]) && !order(host, bell, &[Step::Every(odd)]));
        }
        assert_has(&host.take_report().logs[0].message, "expected 0 or more seconds");
    });
}

#[test]
fn rounding_makes_no_timer_late() {
    for ticks_per_second in [10_u32, 30, 50, 60, 144] {
        let mut host = Host::builder().native(test_bells::module()).build().unwrap();
        host.world().transact(|tx| tx.send_every(1.0, Target::WORLD, Ring::default())).unwrap();
        let fired =
            (1..=10 * ticks_per_second).filter(|_| host.tick(1.0 / ticks_per_second as f32).delivered > 0);
        assert!(fired.eq((1..=10).map(|second| second * ticks_per_second)), "{ticks_per_second}");
    }
}

#[test]
fn a_timer_ends_with_its_target_is_part_of_the_hash_and_counts_against_a_limit() {
    let limits = limits(|limits| limits.timers = 1);
    let mut host = Host::builder().native(test_bells::module()).limits(limits).build().unwrap();
    let (bell, world) = (bell(&mut host, 1), host.world().clone());
    let (hash, start) = (world.hash(), || world.transact(|tx| tx.send_every(0.0, bell, Ring::default())));
    let timer = start().unwrap();
    assert_eq!((world.hash() == hash, start().unwrap_err().kind()), (false, ErrorKind::Limit));

    // The module finds the game's timer in the bell, and cannot cancel it.
    world.set(bell, Bell { timer, ..Bell::default() }).unwrap();
    assert!(order(&host, bell, &[Step::Cancel]));
    assert_eq!(rings(&mut host, bell, 1), [1]);
    world.despawn(bell).unwrap();
    assert_eq!([(); 2].map(|()| host.tick(0.25).dropped), [1, 0]);
    assert!(start().is_ok());
}

#[test]
fn an_endless_exchange_in_one_stage_leaves_room_for_other_modules_in_the_next() {
    for fuel_is_scarce in [false, true] {
        let roles = [
            ("flood:exposed", "{Queue: 0}, {Queue: 0}"),
            ("quiet:update", "{Queue: 7}"),
            ("quiet:on_hit", "{Add: 0}"),
        ];
        let budget = totals(|totals| match fuel_is_scarce {
            true => totals.fuel = 40_000_000,
            false => totals.deliveries = 100,
        });
        let mut play = Play::of(cast(&roles).totals(budget));
        let mut hits = play.host.world().subscribe::<test_stage::Hit>().unwrap();
        play.host.world().send(play.hero, hit(0.0)).unwrap();
        for _ in 0..5 {
            let report = play.tick();
            assert!(
                report.waiting > 0 && (fuel_is_scarce || report.delivered == 100) && report.delivered < 2000
            );
            assert_eq!(hits.drain().iter().filter(|hit| hit.event.amount == 7.0).count(), 1);
        }
    }
}

#[test]
fn a_budget_of_time_postpones_events_and_loses_none() {
    let totals = totals(|totals| totals.delivery_time = Some(Duration::from_nanos(1)));
    let mut play = Play::of(cast(&[("a:on_hit", "ScoreDigit")]).totals(totals));
    (1..=3).for_each(|digit| play.host.world().send(play.hero, hit(digit as f32)).unwrap());
    assert_eq!([(); 3].map(|()| (play.tick().waiting, play.score())), [(2, 1), (1, 12), (0, 123)]);
}

#[test]
fn a_subscription_sees_each_committed_event_once_as_its_handlers_left_it() {
    bells(|host| {
        let (bell, world) = (bell(host, 1), host.world().clone());
        let mut rings = world.subscribe::<Ring>().unwrap();
        world.send(bell, Ring { loudness: 10 }).unwrap();
        world.send_now(bell, Ring { loudness: 20 }).unwrap();
        world.send_now(Target::WORLD, Ring { loudness: 30 }).unwrap();
        assert_eq!(world.send_now(bell, Ring { loudness: 100 }).unwrap().outcome, Outcome::Cancelled);
        world.begin().unwrap().send_now(bell, Ring { loudness: 40 }).unwrap();
        logs(host);

        let seen: Vec<_> =
            rings.drain().into_iter().map(|ring| (ring.target, ring.event.loudness, ring.outcome)).collect();
        let expected = [
            (bell.into(), 21, Outcome::Handled),
            (Target::WORLD, 30, Outcome::Unhandled),
            (bell.into(), 11, Outcome::Handled),
        ];
        assert_eq!((seen, rings.drain(), rings.missed()), (expected.into(), vec![], 0));
    });
}

#[test]
fn a_subscription_that_is_never_drained_keeps_only_the_newest() {
    let limits = limits(|limits| limits.queued_events = 2);
    let host = Host::builder().native(test_bells::module()).limits(limits).build().unwrap();
    let mut rings = host.world().subscribe::<Ring>().unwrap();
    (1..=5).for_each(|loudness| _ = host.world().send_now(Target::WORLD, Ring { loudness }).unwrap());
    assert_eq!(
        (rings.drain().iter().map(|ring| ring.event.loudness).collect(), rings.missed()),
        (vec![4, 5], 3)
    );
}

#[test]
fn a_full_queue_stops_neither_a_cancel_nor_an_event_that_is_subscribed_to() {
    let limits = limits(|limits| limits.queued_events = 1);
    let host = Host::builder().native(test_bells::module()).limits(limits).build().unwrap();
    let (world, mut rings) = (host.world(), host.world().subscribe::<Ring>().unwrap());
    world.send(Target::WORLD, Ring::default()).unwrap();
    assert_eq!(world.send(Target::WORLD, Ring::default()).unwrap_err().kind(), ErrorKind::Limit);
    world.transact(|tx| tx.cancel(Timer::NONE)).unwrap();
    world.send_now(Target::WORLD, Ring::default()).unwrap();
    assert_eq!(rings.drain().len(), 1);
}

#[test]
fn what_a_commit_does_for_ownership_counts_against_the_deliveries() {
    let relocate = |cx: &mut Cx, ring: On<Ring>| cx.move_to(ring.target(), Sector(ring.loudness.into()));
    let movers = Module::new(&crate::manifest("movers", &[]), |m| {
        _ = m.declare::<test_court::Bag>().handler(relocate)
    });
    let totals = totals(|totals| totals.fuel = 5_000_000);
    let mut host = Host::builder().native(movers).totals(totals).build().unwrap();
    let fill = |tx: &mut wardian::Transaction| {
        let items = (0..1000).map(|_| tx.spawn(Name::default()).map(Owned)).collect::<Result<_>>()?;
        let bag = tx.spawn(test_court::Bag { items })?;
        (1..=10).try_for_each(|loudness| tx.send(bag, Ring { loudness }))
    };
    host.world().transact(fill).unwrap();
    assert_eq!([(); 4].map(|()| host.tick(0.25).delivered), [3, 3, 3, 1]);
}
