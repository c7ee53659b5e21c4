//! Guards the hot paths with what a tick counts, which no busy machine can change.

use test_range::{Flight, Trick};
use wardian::Host;

use crate::bursts::{butts, shoot};
use crate::{DT, licensed};

struct Counts {
    crossings: u64,
    bytes: u64,
    fuel: u64,
    /// On the host's heap.
    allocations: u64,
}

/// Of the third round, when buffers and pools have their size.
fn counts(host: &mut Host, round: impl Fn(&mut Host)) -> Counts {
    (0..2).for_each(|_| round(host));
    let before = host.modules()[0].usage;
    let allocations = allocation_counter::measure(|| round(host)).count_total;
    let after = host.modules()[0].usage;
    let [crossings, bytes, fuel] =
        [after.crossings - before.crossings, after.bytes - before.bytes, after.fuel - before.fuel];
    Counts { crossings, bytes, fuel, allocations }
}

fn tick(host: &mut Host) {
    assert_eq!(host.tick(DT).faults, []);
}

fn with_arrows(count: usize, system: Option<&str>) -> Host {
    let mut host = licensed("range").threads(1).build().unwrap();
    let arrow = Flight { place: 0.0, speed: 1.0 };
    host.world().transact(|tx| (0..count).try_for_each(|_| tx.spawn(arrow).map(drop))).unwrap();
    system.into_iter().for_each(|system| host.switch(system, true).unwrap());
    host
}

#[test]
fn a_module_with_nothing_to_do_is_not_entered() {
    let Counts { crossings, bytes, .. } = counts(&mut with_arrows(0, None), tick);
    assert_eq!((crossings, bytes), (0, 0));
}

#[test]
fn a_walk_crosses_twice_for_each_batch_and_copies_each_byte_once_each_way() {
    const ROWS: u64 = 100 << 10;
    let Counts { crossings, bytes, fuel, allocations } = counts(&mut with_arrows(ROWS as usize, None), tick);
    let batches = ROWS / 4096;
    assert_eq!(crossings, 1 + 2 * batches);
    assert_eq!(bytes, 2 * 8 * ROWS + 16 * batches);
    // Four of it are for the bytes. A loop that is not SIMD takes over 30.
    assert!(fuel < 14 * ROWS, "{fuel}");
    assert!(allocations < 30 + 10 * batches, "{allocations}");
}

#[test]
fn commands_cross_together() {
    let Counts { crossings, allocations, .. } = counts(&mut with_arrows(10_000, Some("range:mark")), tick);
    assert!(crossings < 15 && allocations < 200, "{crossings}, {allocations}");
}

#[test]
fn queued_events_cross_together() {
    let mut host = with_arrows(0, None);
    let butts = butts(&host, 10_000);
    let Counts { crossings, bytes, fuel, allocations } = counts(&mut host, |host| {
        shoot(host, butts.iter().map(|butt| (*butt, Trick::Plain, *butt)));
        tick(host);
    });
    assert!(crossings < 120, "{crossings}");
    assert!(bytes < 100 * 10_000 && fuel < 1600 * 10_000, "{bytes}, {fuel}");
    assert!(allocations < 2000, "{allocations}");
}

#[test]
fn a_small_transaction_allocates_nothing() {
    let mut host = with_arrows(0, None);
    let arrows = [(); 2].map(|()| host.world().spawn(Flight::default()).unwrap());
    let Counts { allocations, .. } = counts(&mut host, |host| {
        let raise = |tx: &mut wardian::Transaction| {
            arrows.iter().try_for_each(|arrow| tx.get_mut::<Flight>(*arrow).map(|mut it| it.place += 1.0))
        };
        host.world().transact(raise).unwrap();
    });
    assert_eq!(allocations, 0);
}

#[test]
fn a_system_that_crosses_for_each_entity_is_pointed_out() {
    let chatter = |system| {
        let mut host = with_arrows(1000, Some(system));
        tick(&mut host);
        host.modules().remove(0).chatter.map(|it| (it.function, it.crossings, it.rows))
    };
    assert_eq!(chatter("range:mark"), None);
    assert_eq!(chatter("range:fetch"), Some(("range:fetch".into(), 2002, 1000)));
}
