use proptest::prelude::*;

use super::*;

#[test]
fn stale_ids_double_adds_and_wrong_rows_are_errors_that_change_nothing() {
    let w = World::new();
    let purses = w.purses(2, 1);
    let (stale, live) = (purses[0], purses[1]);
    w.transact(|tx| tx.despawn(stale).unwrap());
    let before = w.hash();
    w.transact(|tx| {
        for id in [stale, Entity(u64::MAX)] {
            assert_eq!(get(tx, id, &w.coins), None);
            assert_eq!(tx.set(id, &w.coins, &[0; 4]), Err(Error::NoEntity(id)));
            assert_eq!(tx.despawn(id), Err(Error::NoEntity(id)));
        }
        assert_eq!(tx.add(live, &w.coins, &[0; 4]), Err(Error::AlreadyPresent(live, "test:Coins".into())));
        assert_eq!(tx.remove(live, &w.king), Err(Error::NoComponent(live, "test:King".into())));
        assert!(matches!(tx.set(live, &w.coins, &[0; 5]), Err(Error::Invalid(_))));
        for id in [live, Entity(0), Entity(u64::MAX)] {
            assert!(matches!(tx.spawn(id, 2, &[(&w.king, &[])]), Err(Error::Invalid(_))));
        }
    });
    assert_eq!(w.hash(), before);
}

#[test]
fn an_id_is_spawned_only_once() {
    let w = World::new();
    let (mut first, mut second) = (w.store.begin(), w.store.begin());
    let id = spawn(&mut first, 100, &[(&w.king, &[])])[70];
    assert_eq!(first.spawn(id, 1, &[]), Err(Error::id_in_use(id)));
    second.spawn(id, 1, &[(&w.king, &[])]).unwrap();
    assert_eq!((first.commit(), second.commit()), (Ok(()), Err(Error::id_in_use(id))));
}

#[test]
fn another_stores_component_is_refused() {
    let (w, other) = (World::new(), World::new());
    let (purse, mut tx) = (w.purses(1, 1)[0], w.store.begin());
    assert!(matches!(tx.set(purse, &other.coins, &[0; 4]), Err(Error::Invalid(_))));
    assert!(matches!(tx.batch(&other.query(&[]), 0), Err(Error::Invalid(_))));
}

#[test]
fn a_batch_that_was_rolled_back_or_read_elsewhere_cannot_be_written() {
    let w = World::new();
    let (mut tx, query) = (w.store.begin(), w.query(&[(TermOp::Write, &w.coins)]));
    let savepoint = tx.savepoint();
    spawn(&mut tx, 1, &[(&w.coins, &[0; 4])]);
    let batch = tx.batch(&query, 0).unwrap();
    assert!(matches!(w.store.begin().write_batch(batch.rows(), 1, &[0; 4]), Err(Error::Invalid(_))));
    tx.roll_back(savepoint);
    assert!(matches!(tx.write_batch(batch.rows(), 1, &[0; 4]), Err(Error::Invalid(_))));
}

#[test]
fn every_kind_of_buffer_counts_toward_the_limit() {
    let w = World::with_limit(50_000);
    let purses: Vec<_> = (0..20).map(|_| w.purses(1024, 1)[0]).collect();
    w.transact(|tx| purses.iter().for_each(|purse| tx.add(*purse, &w.king, &[]).unwrap()));
    let limited = |result: Result<(), Error>| assert!(matches!(result, Err(Error::Limit(_))), "{result:?}");

    let mut tx = w.store.begin();
    limited(tx.spawn(Entity(1 << 50), u32::MAX, &[]));
    limited(tx.set(purses[0], &w.name, &text(&"x".repeat(50_000))));
    // Twenty rows, but a block for each.
    let batch = tx.batch(&w.query(&[(TermOp::Write, &w.coins), (TermOp::With, &w.king)]), 0).unwrap();
    limited(tx.write_batch(batch.rows(), 1, &column([2; 20])));
    assert_eq!(get(&mut tx, purses[0], &w.coins), Some(1));
    (0..10_000).for_each(|id| assert!(!tx.exists(Entity(1 << 50 | id))));
    limited(tx.commit());
}

#[test]
fn work_that_buffers_nothing_counts_toward_the_limit_too() {
    type Work<'a> = &'a dyn Fn(&mut Transaction) -> Result<(), Error>;
    let w = World::with_limit(1 << 20);
    let keyed = w.store.register(indexed("Keyed", &[("key", "u32")]));
    let list = w.store.register(schema("List", &[("items", "list<u32>")]));
    let (index, long) = (keyed.index_on(0).unwrap(), chunk(&vec![1u32; 20_000]));
    let all = w.transact(|tx| spawn(tx, 2000, &[(&keyed, &[0; 4]), (&list, &long)]));
    let works: [Work; 6] = [
        &|tx| tx.find_range(&index, ..).map(drop),
        &|tx| tx.read_range(all[0], &list, 0, 19_999..20_000, &mut Vec::new()).map(drop),
        &|tx| tx.write_range(all[0], &list, 0, 0..1, &[1, 2]).map(drop),
        &|tx| tx.have_equal(all[0], all[1], &list).map(drop),
        &|tx| tx.family_of(all[0]).map(drop),
        // Each write replaces the last, and each walk goes through them all.
        &|tx| {
            tx.set(all[0], &w.king, &[]).and_then(|()| tx.remove(all[0], &w.king))?;
            tx.batch(&w.query(&[(TermOp::With, &w.king)]), 0).map(drop)
        },
    ];
    for work in works {
        let mut tx = w.store.begin();
        assert_limit((0..1000).try_for_each(|_| work(&mut tx)), "262144 steps");
        assert!(tx.steps() < 300_000);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_invented_id_reads_as_absent_and_every_write_to_it_is_refused(
        id in prop_oneof![Just(0), Just(1), 3..2000u64, any::<u64>(), u64::MAX - 64..],
        position in prop_oneof![any::<u64>(), 0..4096u64, (0..4u64).prop_map(|serial| 1 << 63 | serial)],
    ) {
        let (w, id) = (World::new(), Entity(id));
        let (purses, watcher) = (w.purses(2, 1), w.store.watch([&w.coins]).unwrap());
        w.transact(|tx| tx.advance(&watcher)).unwrap();
        w.transact(|tx| tx.despawn(purses[0])).unwrap();
        let (before, mut tx) = (w.hash(), w.store.begin());

        prop_assert!(!tx.exists(id) && !tx.has(id, &w.coins) && !tx.is_enabled(id, &w.coins)?);
        prop_assert!(tx.owner_of(id)?.is_none() && tx.sector_of(id)?.is_none() && tx.components_of(id)?.is_empty());
        let writes = [
            tx.set(id, &w.king, &[]),
            tx.add(id, &w.king, &[]),
            tx.remove(id, &w.coins),
            tx.set_many(&[purses[1], id], &w.king, &[]),
            tx.set_enabled(id, &w.coins, false),
            tx.move_to(id, Sector(1)),
            tx.clone_entity(id, IdStream::HOST).map(drop),
            tx.despawn(id),
        ];
        prop_assert_eq!(writes, [(); 8].map(|()| Err(Error::NoEntity(id))));
        let query = w.query(&[(TermOp::State, &w.coins)]).watched_by(&watcher)?;
        prop_assert!(entities(&chunks(&tx.batch(&query, position)?)[0]).iter().all(|id| purses.contains(id)));
        tx.commit()?;
        prop_assert_eq!(w.hash(), before);
    }

    #[test]
    fn a_damaged_batch_is_refused_whole_or_leaves_valid_rows(
        damage in prop::collection::vec((any::<usize>(), any::<u8>()), 0..3),
        resize in prop_oneof![4 => Just(0isize), 1 => -9..9isize],
        term in prop_oneof![4 => Just(1usize), 1 => 0..4usize],
        position: u64,
        partial: bool,
    ) {
        let w = World::new();
        let owner = w.store.register(schema("Mixed", &[("on", "bool"), ("tags", "list<string>"), ("n", "u8")]));
        let old = owner.seen_as(schema("Mixed", &[("tags", "list<string>"), ("on", "bool")])).unwrap();
        let values = [Value::Bool(true), Value::List(vec![Value::String("é".into())]), Value::Uint(1)];
        w.transact(|tx| spawn(tx, 3, &[(&owner, &owner.schema().encode_row(&values).unwrap())]));
        w.purses(1, 1);
        let before = w.hash();

        let (mut tx, query) = (w.store.begin(), w.query(&[(TermOp::MaybeWrite, if partial { &old } else { &owner })]));
        chunks(&tx.batch(&query, position).unwrap());
        let batch = tx.batch(&query, 0).unwrap();
        let mut data = chunks(&batch).remove(1);
        let len = data.len();
        damage.into_iter().for_each(|(at, byte)| data[at % len] = byte);
        data.resize(len.saturating_add_signed(resize), 0);
        let refused = tx.write_batch(batch.rows(), term, &data).is_err();
        tx.commit().unwrap();

        prop_assert!(!refused || w.hash() == before);
        w.store.snapshot().for_each_entity(|_, rows| rows.iter().for_each(|(schema, row)| schema.validate_row(row).unwrap()));
    }
}
