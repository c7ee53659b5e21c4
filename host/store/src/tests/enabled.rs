use wardian_abi::TermOp::*;

use super::*;

#[test]
fn a_component_that_is_disabled_and_then_added_is_present_and_disabled_by_every_way_of_asking() {
    let w = World::new();
    let purses = w.purses(2, 1);
    w.transact(|tx| tx.set_enabled(purses[0], &w.health, false)).unwrap();
    let ask = |tx: &mut Transaction| {
        assert_eq!((get(tx, purses[0], &w.health), tx.has(purses[0], &w.health)), (Some(5), true));
        assert_eq!(tx.is_enabled(purses[0], &w.health), Ok(false));
        assert_eq!(tx.components_of(purses[0]).unwrap().len(), 2);
        assert_eq!(found(tx, &w.query(&[(Read, &w.health)])), [purses[1]]);
        assert_eq!(found(tx, &w.query(&[(Without, &w.health)])), [purses[0]]);
        assert_eq!(found(tx, &w.query(&[(With, &w.health), (Disabled, &w.health)])), [purses[0]]);
        assert_eq!(found(tx, &w.query(&[(With, &w.health), (EvenDisabled, &w.health)])), purses);
        let batch = tx.batch(&w.query(&[(Read, &w.health), (Enabled, &w.health)]), 0).unwrap();
        assert_eq!(chunks(&batch)[1..], [column([5, 5]), vec![0, 1]]);
    };
    w.transact(|tx| {
        purses.iter().for_each(|purse| tx.add(*purse, &w.health, &column([5])).unwrap());
        ask(tx);
    });
    w.store.snapshot().read(ask);
}

#[test]
fn the_bit_outlives_its_component_but_not_its_entity() {
    let w = World::new();
    let king = w.transact(|tx| spawn(tx, 1, &[(&w.king, &[]), (&w.coins, &[0; 4])]))[0];
    w.transact(|tx| tx.set_enabled(king, &w.coins, false).and_then(|()| tx.remove(king, &w.coins))).unwrap();
    assert_eq!(w.store.begin().is_enabled(king, &w.coins), Ok(false));
    w.transact(|tx| tx.despawn(king)).unwrap();
    let heir = w.transact(|tx| spawn(tx, 1, &[(&w.king, &[]), (&w.coins, &[0; 4])]))[0];
    assert_eq!(w.store.begin().is_enabled(heir, &w.coins), Ok(true));
    assert_eq!(w.store.begin().set_enabled(king, &w.coins, true), Err(Error::NoEntity(king)));
}

#[test]
fn a_disabled_optional_component_reads_as_its_defaults_and_is_not_written() {
    let w = World::new();
    let purses = w.purses(2, 3);
    w.transact(|tx| tx.set_enabled(purses[0], &w.coins, false)).unwrap();
    w.transact(|tx| {
        let batch = tx.batch(&w.query(&[(MaybeWrite, &w.coins)]), 0).unwrap();
        assert_eq!(chunks(&batch)[1], [vec![0, 1], column([0, 3])].concat());
        tx.write_batch(batch.rows(), 1, &[vec![1, 1], column([8, 8])].concat()).unwrap();
    });
    assert_eq!([0, 1].map(|index| w.committed(purses[index], &w.coins)), [Some(3), Some(8)]);
}

#[test]
fn disabling_conflicts_with_a_query_but_not_with_a_point_read() {
    let w = World::new();
    let purse = w.purses(1, 1)[0];
    let (mut walker, mut reader) = (w.store.begin(), w.store.begin());
    w.raise(&mut walker, &w.coins, 1);
    let coins = get(&mut reader, purse, &w.coins).unwrap();
    set(&mut reader, purse, &w.health, coins);
    w.transact(|tx| tx.set_enabled(purse, &w.coins, false)).unwrap();
    assert_eq!((walker.commit(), reader.commit()), (conflict("test:Coins"), Ok(())));
    assert_eq!(w.store.conflicts(), [("test:Coins".into(), 1)]);
}
