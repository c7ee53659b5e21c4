use super::*;

#[test]
fn a_walk_yields_each_row_once_in_full_batches() {
    let w = World::new();
    let purses = w.purses(10_000, 1);
    let (mut tx, query) = (w.store.begin(), w.query(&[(TermOp::Read, &w.coins)]));
    let sizes: Vec<_> = walk(|at| tx.batch(&query, at)).iter().map(|batch| batch.header().rows).collect();
    assert_eq!(sizes, [4096, 4096, 1808]);
    assert_eq!(found(&mut tx, &query), purses);
}

#[test]
fn wide_rows_end_a_batch_within_a_page() {
    let w = World::new();
    let named = w.transact(|tx| spawn(tx, 10, &[(&w.name, &text(&"x".repeat(200_000)))]));
    let (mut tx, query) = (w.store.begin(), w.query(&[(TermOp::Read, &w.name)]));
    assert_eq!(tx.batch(&query, 0).unwrap().header().rows, 3);
    assert_eq!(found(&mut tx, &query), named);
}

#[test]
fn an_optional_term_has_flags_and_defaults() {
    let w = World::new();
    let purses = w.purses(3, 1);
    w.transact(|tx| set(tx, purses[1], &w.health, 8));
    let batch = w.store.snapshot().batch(&w.query(&[(TermOp::MaybeRead, &w.health)]), 0).unwrap();
    assert_eq!(chunks(&batch)[1], [vec![0, 1, 0], column([0, 8, 0])].concat());
}

#[test]
fn a_query_sees_its_transactions_own_changes() {
    let w = World::new();
    let purses = w.purses(4, 1);
    let mut tx = w.store.begin();
    tx.despawn(purses[0]).unwrap();
    tx.add(purses[1], &w.king, &[]).unwrap();
    set(&mut tx, purses[2], &w.coins, 5);
    let new = spawn(&mut tx, 1, &[(&w.coins, &column([6]))])[0];
    let batch = tx.batch(&w.query(&[(TermOp::Read, &w.coins), (TermOp::Without, &w.king)]), 0).unwrap();
    assert_eq!(entities(&chunks(&batch)[0]), [purses[2], purses[3], new]);
    assert_eq!(numbers(&chunks(&batch)[1]), [5, 1, 6]);
}

#[test]
fn a_walk_leaves_out_what_is_spawned_during_it() {
    let w = World::new();
    w.purses(5000, 1);
    let (mut tx, query) = (w.store.begin(), w.query(&[(TermOp::With, &w.coins)]));
    spawn(&mut tx, 10, &[(&w.coins, &[0; 4])]);
    let batches = walk(|position| {
        let batch = tx.batch(&query, position)?;
        spawn(&mut tx, batch.header().rows, &[(&w.coins, &[0; 4])]);
        Ok(batch)
    });
    assert_eq!(batches.iter().map(|batch| batch.header().rows).sum::<u32>(), 5010);
    assert_eq!(found(&mut tx, &query).len(), 10_020);
}

#[test]
fn writing_back_neither_revives_nor_overwrites_what_changed_shape_in_between() {
    let w = World::new();
    let all = w.transact(|tx| spawn(tx, 4, &[(&w.king, &[])]));
    w.transact(|tx| all[..3].iter().for_each(|entity| set(tx, *entity, &w.coins, 1)));
    let mut tx = w.store.begin();
    let batch = tx.batch(&w.query(&[(TermOp::MaybeWrite, &w.coins)]), 0).unwrap();
    tx.despawn(all[0]).unwrap();
    tx.remove(all[1], &w.coins).unwrap();
    set(&mut tx, all[3], &w.coins, 9);
    tx.write_batch(batch.rows(), 1, &[vec![1, 1, 1, 0], column([2, 2, 2, 0])].concat()).unwrap();
    tx.commit().unwrap();
    assert_eq!([0, 1, 2, 3].map(|index| w.committed(all[index], &w.coins)), [None, None, Some(2), Some(9)]);
}

#[test]
fn spawns_before_and_after_a_bulk_write_keep_their_own_values() {
    let w = World::new();
    let pair = w.transact(|tx| {
        let before = spawn(tx, 1, &[(&w.coins, &column([1]))])[0];
        w.raise(tx, &w.coins, 10);
        [before, spawn(tx, 1, &[(&w.coins, &column([2]))])[0]]
    });
    assert_eq!(pair.map(|purse| w.committed(purse, &w.coins)), [Some(11), Some(2)]);
}

#[test]
fn a_bulk_write_merges_with_a_commit_to_other_rows_of_its_page() {
    let w = World::new();
    let purses = w.purses(2, 1);
    w.transact(|tx| tx.add(purses[0], &w.king, &[]).unwrap());
    let mut tx = w.store.begin();
    let batch = tx.batch(&w.query(&[(TermOp::Write, &w.coins), (TermOp::With, &w.king)]), 0).unwrap();
    tx.write_batch(batch.rows(), 1, &column([5])).unwrap();
    w.transact(|tx| set(tx, purses[1], &w.coins, 6));
    tx.commit().unwrap();
    assert_eq!([0, 1].map(|index| w.committed(purses[index], &w.coins)), [Some(5), Some(6)]);
}

#[test]
fn a_bulk_write_conflicts_with_a_commit_to_one_of_its_rows() {
    let w = World::new();
    let purses = w.purses(2, 1);
    let mut tx = w.store.begin();
    w.raise(&mut tx, &w.coins, 1);
    w.transact(|tx| set(tx, purses[1], &w.coins, 6));
    assert_eq!(tx.commit(), conflict("test:Coins"));
}

#[test]
fn strings_are_written_back_any_number_of_times_within_the_limit() {
    let w = World::with_limit(100_000);
    let entity = w.transact(|tx| spawn(tx, 1, &[(&w.name, &text("a"))]))[0];
    let (mut tx, long) = (w.store.begin(), text(&"b".repeat(10_000)));
    let batch = tx.batch(&w.query(&[(TermOp::Write, &w.name)]), 0).unwrap();
    (0..100).for_each(|_| tx.write_batch(batch.rows(), 1, &long).unwrap());
    tx.commit().unwrap();
    let mut row = Vec::new();
    w.store.snapshot().get(entity, &w.name, &mut row).unwrap();
    assert_eq!(row, long);
}
