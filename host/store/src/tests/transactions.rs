use super::*;

#[test]
fn writes_are_seen_by_their_transaction_and_by_others_only_after_commit() {
    let w = World::new();
    let purse = w.purses(1, 5)[0];
    let mut tx = w.store.begin();
    set(&mut tx, purse, &w.coins, 6);
    set(&mut tx, purse, &w.coins, 7);
    assert_eq!((get(&mut tx, purse, &w.coins), w.committed(purse, &w.coins)), (Some(7), Some(5)));
    tx.commit().unwrap();
    assert_eq!(w.committed(purse, &w.coins), Some(7));
}

#[test]
fn dropping_rolls_back_writes_spawns_and_draws() {
    let w = World::new();
    let purse = w.purses(1, 5)[0];
    let mut tx = w.store.begin();
    set(&mut tx, purse, &w.coins, 6);
    spawn(&mut tx, 3, &[(&w.king, &[])]);
    assert_eq!((tx.draw(1), tx.draw(1)), (0, 1));
    drop(tx);
    assert_eq!((w.committed(purse, &w.coins), w.store.entity_count()), (Some(5), 1));
    assert_eq!(w.transact(|tx| tx.draw(1)), 0);
    assert_eq!(w.transact(|tx| tx.draw(1)), 1);
}

#[test]
fn of_two_guards_who_check_on_each_other_one_stays_on_duty() {
    let w = World::new();
    let guards = w.purses(2, 1);
    let [first, second] = [0, 1].map(|me| {
        let mut tx = w.store.begin();
        assert_eq!(get(&mut tx, guards[1 - me], &w.coins), Some(1));
        set(&mut tx, guards[me], &w.coins, 0);
        tx
    });
    assert_eq!((first.commit(), second.commit()), (Ok(()), conflict("test:Coins")));
    assert_eq!(w.committed(guards[1], &w.coins), Some(1));
    assert_eq!(w.store.conflicts(), [("test:Coins".into(), 1)]);
}

#[test]
fn two_who_find_no_king_crown_only_one() {
    let w = World::new();
    let kings = w.query(&[(TermOp::With, &w.king)]);
    let [first, second] = [(); 2].map(|()| {
        let mut tx = w.store.begin();
        assert_eq!(found(&mut tx, &kings), []);
        spawn(&mut tx, 1, &[(&w.king, &[])]);
        tx
    });
    assert_eq!((first.commit(), second.commit()), (Ok(()), conflict("wardian:Entity")));
    assert_eq!(w.store.entity_count(), 1);
}

#[test]
fn other_components_and_neighbours_do_not_conflict() {
    let w = World::new();
    let purses = w.purses(2, 1);
    let targets = [(purses[0], &w.coins), (purses[1], &w.coins), (purses[0], &w.health)];
    let txs = targets.map(|(entity, component)| {
        let mut tx = w.store.begin();
        let old = get(&mut tx, entity, component).unwrap_or(0);
        set(&mut tx, entity, component, old + 10);
        tx
    });
    assert_eq!(txs.map(Transaction::commit), [Ok(()), Ok(()), Ok(())]);
    assert_eq!(targets.map(|(entity, component)| w.committed(entity, component)), [11, 11, 10].map(Some));
}

#[test]
fn despawning_against_adding_leaves_nothing_half_alive() {
    for despawn_first in [true, false] {
        let w = World::new();
        let purse = w.purses(1, 1)[0];
        let (mut despawner, mut adder) = (w.store.begin(), w.store.begin());
        despawner.despawn(purse).unwrap();
        set(&mut adder, purse, &w.health, 9);
        match despawn_first {
            true => assert_eq!((despawner.commit(), adder.commit()), (Ok(()), conflict("wardian:Entity"))),
            false => assert_eq!((adder.commit(), despawner.commit()), (Ok(()), Ok(()))),
        }
        let heir = w.purses(1, 2)[0];
        assert_eq!((w.committed(heir, &w.health), w.store.entity_count()), (None, 1));
    }
}

#[test]
fn an_absence_that_was_read_is_validated() {
    let w = World::new();
    let purse = w.purses(1, 1)[0];
    let mut tx = w.store.begin();
    assert!(!tx.has(purse, &w.health));
    set(&mut tx, purse, &w.coins, 2);
    w.transact(|tx| set(tx, purse, &w.health, 1));
    assert_eq!(tx.commit(), conflict("test:Health"));
}

#[test]
fn a_read_only_transaction_never_aborts() {
    let w = World::new();
    let purse = w.purses(1, 1)[0];
    let mut tx = w.store.begin();
    w.transact(|tx| tx.despawn(purse).unwrap());
    assert_eq!((get(&mut tx, purse, &w.coins), tx.commit()), (Some(1), Ok(())));
}

#[test]
fn losing_the_last_component_despawns_unless_another_is_added() {
    let w = World::new();
    let origin = w.store.register_bookkeeping(schema("Origin", &[]));
    let pair = w.transact(|tx| spawn(tx, 2, &[(&w.king, &[]), (&origin, &[])]));
    w.transact(|tx| {
        pair.iter().for_each(|entity| tx.remove(*entity, &w.king).unwrap());
        set(tx, pair[1], &w.coins, 1);
    });
    assert_eq!([0, 1].map(|index| w.store.snapshot().exists(pair[index])), [false, true]);
}

#[test]
fn an_entity_made_with_nothing_lives_only_if_it_is_given_something() {
    let w = World::new();
    let origin = w.store.register_bookkeeping(schema("Origin", &[]));
    let made = w.transact(|tx| {
        let bare = spawn(tx, 2, &[]);
        set(tx, bare[1], &w.coins, 1);
        [bare[0], bare[1], spawn(tx, 1, &[(&origin, &[])])[0]]
    });
    assert_eq!(made.map(|entity| w.store.snapshot().exists(entity)), [false, true, true]);
}

#[test]
fn two_that_draw_from_one_stream_conflict_and_get_different_ids() {
    let (w, stream) = (World::new(), IdStream::from_key(3));
    let crown = |tx: &mut Transaction| {
        let id = tx.reserve(stream, 1).unwrap();
        tx.spawn(id, 1, &[(&w.king, &[])]).unwrap();
        id
    };
    let mut loser = w.store.begin();
    let lost = loser.reserve(stream, 1).unwrap();
    assert_eq!(w.transact(crown), lost);
    loser.spawn(lost, 1, &[(&w.king, &[])]).unwrap();
    assert_eq!(loser.commit(), conflict("wardian:Entity"));
    assert_eq!(w.transact(crown), lost.offset(1));
}

#[test]
fn a_dependents_write_keeps_the_fields_that_it_does_not_know() {
    let w = World::new();
    let owner = w.store.register(schema("Stats", &[("new", "u32"), ("old", "u32")]));
    let dependent = owner.seen_as(schema("Stats", &[("old", "u32")])).unwrap();
    let entity = w.transact(|tx| spawn(tx, 1, &[(&owner, &column([1, 2]))]))[0];
    w.transact(|tx| set(tx, entity, &dependent, 3));
    w.transact(|tx| w.raise(tx, &dependent, 1));
    assert_eq!((w.committed(entity, &owner), w.committed(entity, &dependent)), (Some(1), Some(4)));
}

#[test]
fn the_hash_tells_values_apart_but_not_nans() {
    let hash = |bits: u32| {
        let w = World::new();
        let speed = w.store.register(schema("Speed", &[("x", "f32")]));
        w.transact(|tx| spawn(tx, 1, &[(&speed, &bits.to_le_bytes())]));
        w.hash()
    };
    assert_eq!(hash(0x7fc0_0000), hash(0xffc0_0001));
    assert_ne!(hash(0), hash(1));
}
