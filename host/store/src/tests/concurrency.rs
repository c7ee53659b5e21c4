use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::*;

/// Runs `work` while another thread repeats `noise`.
fn beside<T>(noise: impl Fn() + Sync, work: impl FnOnce() -> T) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = Stop(&done);
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                noise();
            }
        });
        work()
    })
}

#[test]
fn every_sum_is_the_starting_total_while_eight_threads_transfer() {
    let w = World::new();
    let (purses, query) = (w.purses(50, 1 << 20), w.query(&[(TermOp::Write, &w.coins)]));
    let sum = || {
        let batch = w.store.snapshot().batch(&query, 0).unwrap();
        assert_eq!(numbers(&chunks(&batch)[1]).iter().sum::<u32>(), 50 << 20);
    };
    let rotate_in_bulk = |tx: &mut Transaction| {
        let batch = tx.batch(&query, 0).unwrap();
        let mut coins = chunks(&batch).remove(1);
        coins.rotate_left(4);
        tx.write_batch(batch.rows(), 1, &coins).unwrap();
    };
    let transfer = |seed: usize| {
        for step in 0..12_500 {
            w.transact(|tx| {
                for (index, change) in [(step * 7 + seed, -3), (step * seed, 3)] {
                    let coins = get(tx, purses[index % 50], &w.coins).unwrap();
                    set(tx, purses[index % 50], &w.coins, coins.wrapping_add_signed(change));
                }
            });
            if step % 100 == 0 {
                w.transact(rotate_in_bulk);
            }
        }
    };
    beside(sum, || thread::scope(|scope| (0..8).for_each(|seed| drop(scope.spawn(move || transfer(seed))))));
    sum();
    assert_eq!(w.store.old_versions(), 0);
}

fn increment(w: &World, purse: Entity, pause: Duration) {
    w.transact(|tx| {
        let coins = get(tx, purse, &w.coins).unwrap();
        thread::sleep(pause);
        set(tx, purse, &w.coins, coins + 1);
        set(tx, purse, &w.health, pause.as_millis() as u32);
    });
}

#[test]
fn a_slow_transaction_commits_among_quick_ones_in_a_tick_or_outside() {
    for in_tick in [false, true] {
        let w = World::new();
        let purse = w.purses(1, 0)[0];
        let quick = || w.transact(|tx| w.raise(tx, &w.coins, 1));
        beside(quick, || {
            let _tick = in_tick.then(|| w.store.tick());
            increment(&w, purse, Duration::from_millis(10));
        });
        assert_eq!(w.committed(purse, &w.health), Some(10));
    }
}

#[test]
fn a_tick_takes_priority_away_from_a_thread_that_keeps_it() {
    let w = World::new();
    let purse = w.purses(1, 0)[0];
    let mut retry = w.store.retry();
    (0..3).for_each(|_| retry.again().unwrap());
    thread::scope(|scope| {
        scope.spawn(|| {
            let _tick = w.store.tick();
            increment(&w, purse, Duration::ZERO);
        });
    });
    assert_eq!(w.committed(purse, &w.coins), Some(1));
    assert_eq!([(); 3].map(|()| retry.again()), [Ok(()), Ok(()), Err(Error::Contention)]);
}
