use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use test_stage::{Purse, Score};
use wardian::{Host, Transaction, World};
use wardian_sdk::prelude::*;

use crate::cast::cast;
use crate::{DT, manifest};

#[derive(Component, Debug, PartialEq)]
struct Guard {
    on_duty: bool,
}

#[derive(Component)]
struct King;

#[derive(Component, Debug, PartialEq)]
struct Rank {
    #[wardian(index)]
    level: u32,
}

fn castle() -> Host {
    let castle = Module::new(&manifest("castle", &[]), |m| {
        _ = m.declare::<Guard>().declare::<King>().declare::<Rank>()
    });
    Host::builder().native(castle).build().unwrap()
}

/// Runs `work` on two threads, neither of which commits before both have run once. Gives the runs.
fn race(world: &World, work: impl Fn(usize, &mut Transaction) -> Result<()> + Sync) -> u32 {
    let (both_ran, runs) = (Barrier::new(2), AtomicU32::new(0));
    let side = |index| {
        let mut waited = false;
        _ = world.transact(|tx| {
            let result = work(index, tx);
            runs.fetch_add(1, Ordering::SeqCst);
            if !std::mem::replace(&mut waited, true) {
                both_ran.wait();
            }
            result
        });
    };
    thread::scope(|scope| {
        scope.spawn(|| side(0));
        side(1);
    });
    runs.into_inner()
}

#[test]
fn transfers_from_many_threads_and_a_wasm_system_never_change_the_total() {
    let mut host = cast(&[]).build().unwrap();
    let world = &host.world().clone();
    let purses: Vec<_> = (0..50).map(|_| world.spawn(Purse { coins: 100 }).unwrap()).collect();
    let (purses, done) = (&purses, &AtomicBool::new(false));
    let total = || world.snapshot().query::<&Purse>().to_vec().unwrap().iter().map(|p| p.coins).sum::<u32>();
    let total_by_id =
        || world.transact(|tx| purses.iter().map(|p| Ok(tx.get::<Purse>(*p)?.unwrap().coins)).sum());
    let transfers = move |thread| {
        for step in 0..12_500 {
            let bits = wardian_abi::split_mix(thread, step) as usize;
            let (from, to, wanted) = (purses[bits % 50], purses[bits / 50 % 50], (bits >> 20) as u32 % 20);
            let transfer = |tx: &mut Transaction| {
                let amount = tx.get::<Purse>(from)?.unwrap().coins.min(wanted);
                tx.get_mut::<Purse>(from)?.coins -= amount;
                tx.get_mut::<Purse>(to)?.coins += amount;
                Ok(())
            };
            // On a busy machine a tick may take a thread's priority away.
            while let Err(error) = world.transact(transfer) {
                assert_eq!(error.kind(), ErrorKind::Contention);
            }
        }
    };

    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::SeqCst) {
                assert_eq!((total(), total_by_id()), (5000, Ok(5000)));
            }
        });
        let writers: Vec<_> = (0..8).map(|thread| scope.spawn(move || transfers(thread))).collect();
        let mut faults = Vec::new();
        while !writers.iter().all(|writer| writer.is_finished()) {
            faults.extend(host.tick(DT).faults);
        }
        done.store(true, Ordering::SeqCst);
        assert_eq!(faults, []);
    });
    assert_eq!(total(), 5000);
    assert!(host.modules()[0].usage.runs > 0);
}

#[test]
fn of_two_guards_that_each_check_the_other_one_stays_on_duty() {
    let world = castle().world().clone();
    let guards = [(); 2].map(|()| world.spawn(Guard { on_duty: true }).unwrap());
    let runs = race(&world, |me, tx| {
        if tx.get::<Guard>(guards[1 - me])?.unwrap().on_duty {
            tx.set(guards[me], Guard { on_duty: false })?;
        }
        Ok(())
    });
    let on_duty = guards.iter().filter(|guard| world.get::<Guard>(**guard).unwrap().unwrap().on_duty);
    assert_eq!((on_duty.count(), runs), (1, 3));
}

#[test]
fn two_that_find_no_king_crown_only_one() {
    let world = castle().world().clone();
    let runs = race(&world, |_, tx| {
        if tx.query::<Entity>().filter::<With<King>>().to_vec()?.is_empty() {
            tx.spawn(King)?;
        }
        Ok(())
    });
    assert_eq!((world.entity_count(), runs), (1, 3));
}

#[test]
fn two_that_find_no_king_in_an_index_crown_only_one_and_another_range_is_no_conflict() {
    let world = castle().world().clone();
    let crown =
        |tx: &mut Transaction, level: u32| match tx.find_range(field!(Rank.level), level..level + 10)?[..] {
            [] => tx.spawn(Rank { level: level + 5 }).map(drop),
            _ => Ok(()),
        };
    assert_eq!((race(&world, |_, tx| crown(tx, 0)), world.entity_count()), (3, 1));
    assert_eq!((race(&world, |me, tx| crown(tx, 10 + 10 * me as u32)), world.entity_count()), (2, 3));
    assert_eq!(world.conflicts(), [("castle:Rank".into(), 1)]);
}

#[test]
fn a_despawn_and_an_add_leave_no_half_alive_entity_in_either_order() {
    let world = castle().world().clone();
    for despawn_commits_first in [true, false] {
        let knight = world.spawn(King).unwrap();
        let add = |tx: &mut Transaction| tx.add(knight, Rank { level: 1 });
        let despawn = |tx: &mut Transaction| tx.despawn(knight);
        let mut slow = world.begin().unwrap();
        if despawn_commits_first { add(&mut slow) } else { despawn(&mut slow) }.unwrap();
        let quick = || if despawn_commits_first { world.transact(despawn) } else { world.transact(add) };
        thread::scope(|scope| scope.spawn(quick).join().unwrap().unwrap());

        let conflict = despawn_commits_first.then_some(ErrorKind::Conflict);
        assert_eq!(slow.commit().err().map(|error| error.kind()), conflict);
        assert_eq!((world.entity_count(), world.find(field!(Rank.level), 1)), (0, Ok(vec![])));
        assert_eq!(world.snapshot().query::<&Rank>().count(), Ok(0));
    }
}

#[test]
fn a_slow_transaction_commits_among_a_stream_of_quick_ones() {
    let world = castle().world().clone();
    let (knight, done) = (world.spawn(Rank { level: 0 }).unwrap(), AtomicBool::new(false));
    let promote =
        |tx: &mut Transaction, levels| tx.get_mut::<Rank>(knight).map(|mut rank| rank.level += levels);
    let quick = thread::scope(|scope| {
        let stream = scope.spawn(|| {
            let step = |_: &u32| !done.load(Ordering::SeqCst) && world.transact(|tx| promote(tx, 1)).is_ok();
            (0..).take_while(step).count() as u32
        });
        let slow =
            world.transact(|tx| promote(tx, 1 << 30).map(|()| thread::sleep(Duration::from_millis(5))));
        done.store(true, Ordering::SeqCst);
        slow.map(|()| stream.join().unwrap())
    });
    assert_eq!(world.get(knight), Ok(Some(Rank { level: (1 << 30) + quick.unwrap() })));
}

#[test]
fn a_snapshot_reads_the_same_through_1000_ticks() {
    let mut host = cast(&[]).build().unwrap();
    let world = host.world().clone();
    let purses: Vec<_> = (0..2001).map(|n| world.spawn(Purse { coins: n % 2 }).unwrap()).collect();
    let snapshot = world.snapshot();
    let seen = || (snapshot.query::<(Entity, &Purse)>().to_vec(), snapshot.get::<Purse>(purses[0]));
    let first = seen();
    for (tick, purse) in purses.iter().take(1000).enumerate() {
        world.despawn(*purse).unwrap();
        host.tick(DT);
        assert!(tick % 100 != 99 || seen() == first);
    }
    assert_eq!((first.0.unwrap().len(), world.entity_count()), (2001, 1001));
}

#[test]
fn writes_to_different_components_or_to_neighbours_do_not_conflict() {
    let world = castle().world().clone();
    let pair = [(); 2].map(|()| world.spawn((Guard { on_duty: false }, Rank { level: 0 })).unwrap());
    let different_components = race(&world, |me, tx| match me {
        0 => tx.get_mut::<Guard>(pair[0]).map(|mut guard| guard.on_duty = true),
        _ => tx.get_mut::<Rank>(pair[0]).map(|mut rank| rank.level += 1),
    });
    let neighbours = race(&world, |me, tx| tx.get_mut::<Rank>(pair[me]).map(|mut rank| rank.level += 10));
    assert_eq!((different_components, neighbours), (2, 2));
    assert_eq!(pair.map(|guard| world.get::<Rank>(guard).unwrap().unwrap().level), [11, 10]);
}

#[test]
fn nested_transactions_are_one_and_show_nothing_until_the_last_commit() {
    let world = castle().world().clone();
    let knight = world.spawn(Rank { level: 0 }).unwrap();
    let mut open: Vec<_> = (0..3).map(|_| world.begin().unwrap()).collect();
    open.iter_mut().for_each(|tx| tx.get_mut::<Rank>(knight).unwrap().level += 1);
    for level in [0, 0, 3] {
        open.pop().unwrap().commit().unwrap();
        assert_eq!(world.snapshot().get(knight), Ok(Some(Rank { level })));
    }
}

#[test]
fn an_inner_rollback_a_drop_or_a_panic_undoes_everything() {
    let world = castle().world().clone();
    let doomed = world.transact(|tx| {
        tx.spawn(King)?;
        _ = world.transact(|_| Err::<(), _>(Error::new("no")));
        Ok(())
    });
    assert_eq!(doomed.unwrap_err().kind(), ErrorKind::RolledBack);
    world.begin().unwrap().spawn(King).unwrap();
    let panics = || world.transact(|tx| tx.spawn(King).map(|_| panic!("no")));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panics)).is_err());
    assert_eq!(world.entity_count(), 0);

    world.spawn(King).unwrap();
    assert_eq!(world.entity_count(), 1);
}

#[test]
fn a_working_copy_cannot_go_stale_behind_a_nested_transaction() {
    let world = castle().world().clone();
    let knight = world.spawn((Rank { level: 0 }, King)).unwrap();
    let promote = |tx: &mut Transaction| {
        let mut rank = tx.get_mut::<Rank>(knight)?;
        assert_eq!(world.set(knight, Rank { level: 9 }).unwrap_err().kind(), ErrorKind::InUse);
        assert_eq!(world.despawn(knight).unwrap_err().kind(), ErrorKind::InUse);
        assert!(world.get::<King>(knight)?.is_some());
        rank.level += 1;
        drop(rank);
        world.get::<Rank>(knight)
    };
    assert_eq!(world.transact(promote), Ok(Some(Rank { level: 1 })));
    assert_eq!(world.get(knight), Ok(Some(Rank { level: 1 })));
}

#[test]
fn misuse_is_a_typed_error_that_changes_nothing() {
    #[derive(Component)]
    #[wardian(of = "castle", name = "Rank")]
    struct RankAsText {
        level: String,
    }

    let world = castle().world().clone();
    let (knight, gone) = (world.spawn(Rank { level: 1 }).unwrap(), world.spawn(King).unwrap());
    world.despawn(gone).unwrap();
    let hash = world.hash();
    let refusals = [
        (world.add(knight, Rank { level: 2 }), ErrorKind::AlreadyPresent),
        (world.spawn((King, King)).map(drop), ErrorKind::AlreadyPresent),
        (world.remove::<King>(knight), ErrorKind::NoComponent),
        (world.set(gone, King), ErrorKind::NoEntity),
        (world.set(Entity::from_bits(u64::MAX), King), ErrorKind::NoEntity),
        (world.despawn(Entity::NONE), ErrorKind::NoEntity),
        (world.set(knight, PersistenceInfo::default()), ErrorKind::ReadOnly),
        (world.snapshot().query::<&mut Rank>().for_each(|rank| rank.level = 2), ErrorKind::ReadOnly),
        (world.set(knight, Score { value: 1 }), ErrorKind::WrongType),
        (world.set(knight, RankAsText::default()), ErrorKind::WrongType),
        (world.set(knight, Name { value: "x".repeat(1 << 20) }), ErrorKind::Limit),
        (world.set(knight, Name { value: "x".repeat(1 << 16) }), ErrorKind::Limit),
        (world.set_enabled::<King>(gone, false), ErrorKind::NoEntity),
        (world.move_to(gone, Sector(1)), ErrorKind::NoEntity),
        (world.find(field!(Guard.on_duty), true).map(drop), ErrorKind::WrongType),
        (world.spawn_prefab("castle:dragon").map(drop), ErrorKind::NoPrefab),
    ];
    for (result, kind) in refusals {
        assert_eq!(result.map_err(|error| error.kind()), Err(kind));
    }
    assert_eq!((world.hash(), world.get::<Rank>(gone)), (hash, Ok(None)));
}

#[test]
fn an_entity_that_ends_a_transaction_with_no_component_is_despawned() {
    let world = castle().world().clone();
    let [stripped, changed] = [(); 2].map(|()| world.spawn(King).unwrap());
    world.remove::<King>(stripped).unwrap();
    world.transact(|tx| tx.remove::<King>(changed).and_then(|()| tx.add(changed, Rank::default()))).unwrap();
    assert_eq!([stripped, changed].map(|entity| world.exists(entity).unwrap()), [false, true]);
}
