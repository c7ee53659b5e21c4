//! Queued events that cross together. A native module takes each alone, so it is the oracle.

use test_range::{Butt, Shot, Trick};
use wardian::{Entity, Host, Rules, Totals};
use wardian_abi::split_mix;

use crate::{DT, cast, licensed};

const TRICKS: [Trick; 20] = {
    use Trick::*;
    [
        Plain, Lucky, Tallied, Echo, Timed, Look, Ricochet, Cover, Destroy, Splinter, Stick, Flag, Ask, Copy,
        Alter, Cancel, Fail, Refused, Panic, Shout,
    ]
};

pub fn butts(host: &Host, count: usize) -> Vec<Entity> {
    host.world().transact(|tx| (0..count).map(|_| tx.spawn(Butt::default())).collect()).unwrap()
}

pub fn shoot(host: &Host, shots: impl Iterator<Item = (Entity, Trick, Entity)> + Clone) {
    let send = |tx: &mut wardian::Transaction| {
        shots.clone().try_for_each(|(target, trick, other)| tx.send(target, Shot { trick, other }))
    };
    host.world().transact(send).unwrap();
}

/// Mostly plain shots, each aimed also at a butt that the same burst may hold. Returns all that the game can see.
fn play(host: &mut Host, seed: u64, tricks: &[Trick]) -> Vec<String> {
    let (butts, mut heard, mut seen) =
        (butts(host, 150), host.world().subscribe::<Shot>().unwrap(), Vec::new());
    for tick in 0..3 {
        let shot = |number: usize| {
            let draw = split_mix(seed, (1000 * tick + number) as u64) as usize;
            let trick =
                if draw.is_multiple_of(9) { tricks[(draw >> 8) % tricks.len()] } else { Trick::Plain };
            let target = if (draw >> 16).is_multiple_of(40) { number + 149 } else { number };
            (butts[target % 150], trick, butts[(number + 148 + (draw >> 24) % 5) % 150])
        };
        shoot(host, (0..200).map(shot));
        let report = host.tick(DT);
        let counts = (report.delivered, report.dropped, report.waiting, report.faults.len());
        seen.push(format!("{counts:?} {:x}", host.world().hash()));
        seen.extend(report.logs.into_iter().map(|line| line.message));
        seen.extend(
            heard
                .drain()
                .into_iter()
                .map(|it| format!("{:?} {:?} {:?}", it.target, it.outcome, it.event.trick)),
        );
    }
    let usage = host.modules()[0].usage;
    seen.push(format!("{:?}", (usage.runs, usage.errors, usage.faults)));
    seen
}

fn builds() -> [wardian::Builder; 2] {
    [licensed("range"), Host::builder().native(test_range::module())]
}

#[test]
fn whatever_a_handler_does_it_comes_to_the_same_as_one_by_one() {
    let _compiled = licensed("range").build().unwrap();
    let each_alone = TRICKS.chunks(1).map(|trick| (1, trick));
    for (seed, tricks) in each_alone.chain((2..8).map(|seed| (seed, &TRICKS[..]))) {
        let [wasm, native] = builds().map(|builder| play(&mut builder.build().unwrap(), seed, tricks));
        assert_eq!(wasm, native, "seed {seed}, {tricks:?}");
    }
}

#[test]
fn a_burst_stops_at_the_ticks_budget_for_deliveries() {
    let mut totals = Totals::default();
    totals.deliveries = 77;
    let [wasm, native] = builds()
        .map(|builder| play(&mut builder.totals(totals.clone()).build().unwrap(), 1, &[Trick::Plain]));
    assert_eq!(wasm, native);
    assert!(wasm[0].starts_with("(77, 0, 123, 0)"), "{}", wasm[0]);
}

#[test]
fn a_fault_among_many_events_undoes_its_own_alone() {
    let mut host = licensed("range").build().unwrap();
    let butts = butts(&host, 1000);
    let trick = |number| if number == 700 { Trick::Panic } else { Trick::Plain };
    shoot(&host, butts.iter().zip(0..).map(|(butt, number)| (*butt, trick(number), *butt)));
    assert_eq!(host.tick(DT).faults.len(), 1);

    let scores = host.world().get_many::<Butt>(&butts).unwrap().into_iter().map(|butt| butt.unwrap().score);
    assert_eq!(Vec::from_iter(scores), Vec::from_iter((0..1000).map(|number| u64::from(number != 700))));
    let usage = host.modules()[0].usage;
    assert!(usage.runs == 1000 && usage.crossings < 500, "{usage:?}");
}

#[test]
fn bursts_replay() {
    let (file, mut host) = (tempfile::NamedTempFile::new().unwrap(), licensed("range").build().unwrap());
    host.record(file.reopen().unwrap()).unwrap();
    play(&mut host, 3, &TRICKS);
    play(&mut host, 4, &[Trick::Echo, Trick::Timed]);
    host.stop_recording().unwrap();

    for checks_purity in [false, true] {
        let mut replay = licensed("range").check_purity(checks_purity).replay(file.path()).unwrap();
        while replay.step().unwrap().is_some() {}
        assert_eq!(replay.host().world().hash(), host.world().hash());
    }
}

#[test]
fn a_listener_hears_of_a_despawn_after_the_events_that_were_sent_before_it() {
    let [wasm, native] = builds().map(|builder| {
        let mut host = builder.build().unwrap();
        let butts = butts(&host, 40);
        host.world().set(butts[39], test_range::Flag { score: 1 }).unwrap();
        host.tick(DT);
        let shot = |number: usize| match number {
            20 => (butts[number], Trick::Echo, butts[0]),
            21 => (butts[number], Trick::Destroy, butts[39]),
            _ => (butts[number], Trick::Plain, butts[0]),
        };
        shoot(&host, (0..30).map(shot));
        host.tick(DT);
        host.world().hash()
    });
    assert_eq!(wasm, native);
}

#[test]
fn failed_guesses_use_up_nothing_of_a_ticks_fuel() {
    let delivered = |one_by_one: bool| {
        let rules = Rules::default().limits(|limits| limits.fuel_per_tick = 6_000_000);
        let mut totals = Totals::default();
        // A budget by time turns bursts off.
        totals.delivery_time = one_by_one.then_some(std::time::Duration::from_secs(3600));
        let builder = licensed("range").policy(cast::policy().module("range", rules).unwrap());
        let mut host = builder.totals(totals).build().unwrap();
        let butts = butts(&host, 5000);
        shoot(&host, butts.iter().map(|butt| (*butt, Trick::Cancel, *butt)));
        host.tick(DT).delivered
    };
    assert!((100..5000).contains(&delivered(true)));
    assert_eq!(delivered(false), delivered(true));
}
