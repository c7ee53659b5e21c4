use super::*;

/// `count` purses in each of the sectors 1 to 3.
fn populate(w: &World, count: u32) -> [Vec<Entity>; 3] {
    [1, 2, 3].map(|sector| w.transact(|tx| spawn_in(tx, Sector(sector), count, &[(&w.coins, &column([7]))])))
}

#[test]
fn a_query_covers_one_sector_a_set_or_all() {
    let w = World::new();
    let [first, second, third] = populate(&w, 2);
    let (mut tx, all) = (w.store.begin(), w.query(&[(TermOp::Read, &w.coins)]));
    assert_eq!(found(&mut tx, &all).len(), 6);
    assert_eq!(found(&mut tx, &all.in_sectors([Sector(2)])), second);
    assert_eq!(found(&mut tx, &all.in_sectors([3, 9, 1].map(Sector))), [first, third].concat());
    assert_eq!(found(&mut tx, &all.in_sectors([])), []);
}

#[test]
fn a_moved_entity_keeps_its_id_values_and_bits_and_older_snapshots_keep_it_where_it_was() {
    let w = World::new();
    let [first, second, _] = populate(&w, 1);
    let (purse, before) = (first[0], w.store.snapshot());
    w.transact(|tx| {
        tx.set_enabled(purse, &w.king, false).unwrap();
        tx.move_to(purse, Sector(2)).unwrap();
        set(tx, purse, &w.health, 4);
        assert_eq!(found(tx, &w.query(&[]).in_sectors([Sector(2)])), [purse, second[0]]);
    });
    assert_eq!([w.in_sector(1), w.in_sector(2)], [vec![], vec![purse, second[0]]]);
    assert_eq!([&w.coins, &w.health].map(|component| w.committed(purse, component)), [Some(7), Some(4)]);
    assert_eq!(w.store.begin().is_enabled(purse, &w.king), Ok(false));
    assert_eq!(
        before.read(|tx| (tx.sector_of(purse), get(tx, purse, &w.coins))),
        (Ok(Some(Sector(1))), Some(7))
    );
}

#[test]
fn a_merge_takes_what_was_spawned_or_moved_there_before_it_but_not_after() {
    let w = World::new();
    let [first, second, third] = populate(&w, 1500);
    let (early, late) = w.transact(|tx| {
        tx.move_to(third[0], Sector(1)).unwrap();
        let early = spawn_in(tx, Sector(1), 1, &[(&w.king, &[])]);
        tx.merge_sectors(Sector(1), Sector(2)).unwrap();
        (early, spawn_in(tx, Sector(1), 1, &[(&w.king, &[])]))
    });
    assert_eq!([w.in_sector(1), w.in_sector(2)], [late, [first, second, vec![third[0]], early].concat()]);
}

#[test]
fn an_arrival_conflicts_only_with_those_who_read_that_sector() {
    let w = World::new();
    let [first, ..] = populate(&w, 1);
    let counters = [2, 3].map(|sector| {
        let mut tx = w.store.begin();
        let count = found(&mut tx, &w.query(&[]).in_sectors([Sector(sector)])).len();
        tx.set_resource(&w.health, &column([count as u32])).unwrap();
        tx
    });
    w.transact(|tx| tx.move_to(first[0], Sector(2))).unwrap();
    assert_eq!(counters.map(Transaction::commit), [conflict("wardian:Entity"), Ok(())]);
}

#[test]
fn a_stale_id_has_no_sector_and_cannot_move() {
    let (mut tx, stale) = (World::new().store.begin(), Entity(9));
    assert_eq!((tx.sector_of(stale), tx.move_to(stale, Sector(1))), (Ok(None), Err(Error::NoEntity(stale))));
}

#[test]
fn running_out_of_pages_is_an_error_that_changes_nothing() {
    let w = World::new();
    w.store.shared.state.write().pages.limit = 5;
    let purses = populate(&w, 2).concat();
    let (before, mut mover, mut spawner) = (w.hash(), w.store.begin(), w.store.begin());
    for sector in [4, 5] {
        mover.move_to(purses[sector], Sector(sector as u64)).unwrap();
        spawn_in(&mut spawner, Sector(sector as u64), 1, &[(&w.king, &[])]);
    }
    [mover, spawner].into_iter().for_each(|tx| assert_limit(tx.commit(), "out of pages"));
    assert_eq!(w.hash(), before);
    w.transact(|tx| tx.move_to(purses[0], Sector(4))).unwrap();
    assert_eq!(w.in_sector(4), [purses[0]]);
}
