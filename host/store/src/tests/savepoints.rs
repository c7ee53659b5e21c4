use super::*;

#[test]
fn rolling_back_undoes_point_writes_bulk_writes_spawns_and_draws() {
    let w = World::new();
    let purses = w.purses(3, 1);
    let mut tx = w.store.begin();
    set(&mut tx, purses[0], &w.coins, 2);
    w.raise(&mut tx, &w.coins, 10);
    set(&mut tx, purses[1], &w.coins, 3);
    tx.draw(0);
    let savepoint = tx.savepoint();
    for _ in 0..2 {
        set(&mut tx, purses[1], &w.coins, 4);
        let spawned = spawn(&mut tx, 2000, &[(&w.coins, &[0; 4])]);
        w.raise(&mut tx, &w.coins, 100);
        w.raise(&mut tx, &w.coins, 100);
        tx.despawn(purses[2]).unwrap();
        assert_eq!((tx.draw(0), tx.draw(0)), (1, 2));
        tx.roll_back(savepoint);
        assert!(!tx.exists(spawned[0]));
    }
    tx.commit().unwrap();
    assert_eq!([0, 1, 2].map(|index| w.committed(purses[index], &w.coins)), [12, 3, 11].map(Some));
    assert_eq!(w.store.entity_count(), 3);
}

#[test]
fn a_spawn_after_a_rollback_inherits_nothing_from_the_undone_one() {
    let w = World::new();
    let mut tx = w.store.begin();
    let kept = spawn(&mut tx, 1000, &[(&w.name, &text("kept"))]);
    let savepoint = tx.savepoint();
    let undone = spawn(&mut tx, 100, &[(&w.name, &text("undone"))]);
    set(&mut tx, undone[0], &w.coins, 1);
    tx.roll_back(savepoint);
    let later = spawn(&mut tx, 30, &[(&w.name, &text("later"))]);
    tx.commit().unwrap();

    let (mut tx, mut row) = (w.store.begin(), Vec::new());
    assert_eq!(found(&mut tx, &w.query(&[(TermOp::Without, &w.coins)])), [kept, later.clone()].concat());
    tx.get(later[0], &w.name, &mut row).unwrap();
    assert_eq!(row, text("later"));
}

#[test]
fn what_an_undone_part_read_is_still_validated() {
    let w = World::new();
    let purses = w.purses(2, 1);
    let mut tx = w.store.begin();
    let savepoint = tx.savepoint();
    get(&mut tx, purses[0], &w.coins);
    tx.roll_back(savepoint);
    set(&mut tx, purses[1], &w.coins, 2);
    w.transact(|tx| set(tx, purses[0], &w.coins, 2));
    assert_eq!(tx.commit(), conflict("test:Coins"));
}

#[test]
fn a_spoiled_or_foreign_savepoint_fails_the_commit() {
    let w = World::new();
    let purse = w.purses(1, 1)[0];
    let mut tx = w.store.begin();
    let outer = tx.savepoint();
    set(&mut tx, purse, &w.coins, 2);
    let inner = tx.savepoint();
    tx.roll_back(outer);
    tx.roll_back(inner);
    assert!(matches!(tx.commit(), Err(Error::Invalid(_))));

    let mut tx = w.store.begin();
    tx.savepoint();
    tx.roll_back(outer);
    assert!(matches!(tx.commit(), Err(Error::Invalid(_))));
}
