use super::*;

#[test]
fn a_snapshot_reads_the_same_for_a_thousand_ticks_in_bounded_memory() {
    let w = World::new();
    let purses = w.purses(50, 0);
    let snapshot = w.store.snapshot();
    for tick in 0..1000 {
        w.transact(|tx| set(tx, purses[tick % 50], &w.coins, 7));
        w.transact(|tx| w.raise(tx, &w.coins, 1));
        let passing = w.purses(1, 9)[0];
        w.transact(|tx| tx.despawn(passing).unwrap());
        assert_eq!(
            (seen(&snapshot, purses[tick % 50], &w.coins), snapshot.exists(passing)),
            (Some(0), false)
        );
    }
    assert_eq!(w.store.old_versions(), 3);
    drop(snapshot);
    assert_eq!(w.store.old_versions(), 0);
}

#[test]
fn snapshots_keep_their_values_whichever_closes_first() {
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [1, 2, 0, 3], [2, 0, 3, 1]] {
        let w = World::new();
        let purse = w.purses(1, 0)[0];
        let mut snapshots = [0, 1, 2, 3].map(|value| {
            let twins = [w.store.snapshot(), w.store.snapshot()];
            w.transact(|tx| {
                if value == 1 { w.raise(tx, &w.coins, 1) } else { set(tx, purse, &w.coins, value + 1) }
            });
            twins.into_iter().next()
        });
        w.transact(|tx| tx.despawn(purse).unwrap());
        let heir = w.purses(1, 99)[0];
        for closed in order {
            for (value, snapshot) in (0..).zip(&snapshots).filter_map(|(value, s)| Some((value, s.as_ref()?)))
            {
                assert_eq!((seen(snapshot, purse, &w.coins), snapshot.exists(heir)), (Some(value), false));
            }
            snapshots[closed] = None;
        }
        assert_eq!(w.store.old_versions(), 0);
    }
}

#[test]
fn open_snapshots_do_not_change_the_order_of_rows() {
    let hash = |watched: bool| {
        let w = World::new();
        let purses = w.purses(1500, 0);
        let _snapshot = watched.then(|| w.store.snapshot());
        w.transact(|tx| purses.iter().step_by(3).for_each(|purse| tx.despawn(*purse).unwrap()));
        w.purses(700, 1);
        w.hash()
    };
    assert_eq!(hash(true), hash(false));
}
