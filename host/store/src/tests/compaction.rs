use super::*;

/// The pages that a walk over all coins looks at.
fn pages(w: &World) -> usize {
    let (snapshot, query) = (w.store.snapshot(), w.query(&[(TermOp::Read, &w.coins)]));
    walk(|position| snapshot.batch(&query, position)).iter().map(Batch::pages_visited).sum()
}

/// Each entity with all its components, ordered by id.
fn contents(snapshot: &Snapshot) -> Vec<String> {
    let mut all = Vec::new();
    snapshot.for_each_entity(|entity, rows| {
        let rows: Vec<_> = rows.iter().map(|(schema, row)| (&schema.name, row)).collect();
        all.push(format!("{:9} {rows:?}", entity.0));
    });
    all.sort();
    all
}

/// Eight pages of purses, with one in eight left.
fn thinned(w: &World) -> Vec<Entity> {
    let purses = w.purses(8192, 0);
    w.transact(|tx| {
        for (purse, n) in purses.iter().zip(0..) {
            if n % 8 == 0 { set(tx, *purse, &w.coins, n) } else { tx.despawn(*purse).unwrap() }
        }
    });
    purses.into_iter().step_by(8).collect()
}

/// A hundred purses for each set of the tags.
fn of_every_shape(w: &World, tags: &[Binding], sector: u64) -> Vec<Entity> {
    let of_shape = |tx: &mut Transaction, bits: usize| {
        let tags = tags.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
        let tags = tags.map(|(_, tag)| (tag, &[][..]));
        spawn_in(tx, Sector(sector), 100, &Vec::from_iter(tags.chain([(&w.coins, &[0; 4][..])])))
    };
    w.transact(|tx| (0..1 << tags.len()).flat_map(|bits| of_shape(tx, bits)).collect())
}

fn tags(w: &World, count: usize) -> Vec<Binding> {
    (0..count).map(|n| w.store.register(schema(&format!("Tag{n}"), &[]))).collect()
}

#[test]
fn spawns_fill_the_gaps_before_they_take_a_page() {
    let w = World::new();
    thinned(&w);
    w.purses(7168, 0);
    assert_eq!(pages(&w), 8);
}

#[test]
fn thin_pages_are_emptied_within_the_budget_and_nobody_can_tell() {
    let w = World::new();
    let (purses, watcher) = (thinned(&w), w.store.watch([&w.coins]).unwrap());
    w.transact(|tx| tx.advance(&watcher)).unwrap();
    w.transact(|tx| set(tx, purses[1000], &w.coins, 1));
    let before = w.store.snapshot();
    let expected = contents(&before);
    assert_eq!([500, 500, 500].map(|budget| w.store.compact(budget)), [500, 396, 0]);
    assert_eq!(pages(&w), 1);
    assert!(contents(&w.store.snapshot()) == expected && contents(&before) == expected);
    let changed = w.query(&[(TermOp::Changed, &w.coins)]).watched_by(&watcher).unwrap();
    assert_eq!(found(&mut w.store.begin(), &changed), [purses[1000]]);
}

#[test]
fn an_emptied_page_serves_another_shape_and_sector() {
    let w = World::new();
    thinned(&w);
    w.store.compact(usize::MAX);
    let kings = w.transact(|tx| spawn_in(tx, Sector(1), 7168, &[(&w.king, &[])]));
    assert_eq!((w.store.shared.state.read().page_ids().count(), w.in_sector(1)), (8, kings));
}

#[test]
fn a_few_gaps_and_a_few_shapes_are_left_alone() {
    let w = World::new();
    let purses = of_every_shape(&w, &tags(&w, 2), 0);
    w.transact(|tx| purses.iter().step_by(2).try_for_each(|purse| tx.despawn(*purse))).unwrap();
    assert_eq!((w.store.compact(usize::MAX), pages(&w)), (0, 4));
}

#[test]
fn many_small_groups_come_to_share_pages_within_their_sector() {
    let w = World::new();
    let tags = tags(&w, 5);
    let sectors = [1, 2].map(|sector| of_every_shape(&w, &tags, sector));
    let expected = contents(&w.store.snapshot());
    assert_eq!((pages(&w), w.store.compact(usize::MAX), pages(&w)), (64, 6400, 8));
    assert!(contents(&w.store.snapshot()) == expected && [w.in_sector(1), w.in_sector(2)] == sectors);

    // Newcomers take the gaps on the shared pages, and need none of their own.
    w.transact(|tx| sectors[0].iter().take(3000).try_for_each(|purse| tx.despawn(*purse))).unwrap();
    let before = pages(&w);
    w.transact(|tx| spawn_in(tx, Sector(1), 400, &[(&w.coins, &[0; 4]), (&tags[3], &[])]));
    assert_eq!(pages(&w), before);
}

#[test]
fn a_transaction_that_used_a_moved_entity_runs_again() {
    let w = World::new();
    let purses = thinned(&w);
    let writers = [purses[0], purses[1000]].map(|purse| {
        let mut tx = w.store.begin();
        set(&mut tx, purse, &w.coins, 1);
        tx
    });
    w.store.compact(usize::MAX);
    assert_eq!(writers.map(Transaction::commit), [Ok(()), conflict("wardian:Entity")]);
}
