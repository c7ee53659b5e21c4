use super::*;

fn get_many(tx: &mut Transaction, entities: &[Entity], component: &Binding) -> Vec<u8> {
    let mut out = vec![9];
    tx.get_many(entities, component, &mut out).unwrap();
    out
}

#[test]
fn getting_many_gives_what_an_optional_term_would_through_any_view() {
    let w = World::new();
    let fields = [("on", "bool"), ("label", "string"), ("at", "array<u32, 2>"), ("id", "u64")];
    let owner = w.store.register(schema("Mixed", &fields));
    let all = w.purses(2500, 1);
    w.transact(|tx| {
        for (entity, n) in all.iter().zip(0u32..).filter(|(_, n)| n % 3 > 0) {
            let row = [vec![n as u8 % 2], column([n, n + 1, n + 2, 0]), text(&n.to_string())].concat();
            tx.add(*entity, &owner, &row).unwrap();
        }
    });
    for seen in [&fields[..], &fields[1..3], &[fields[3], fields[0], fields[2]]] {
        let (view, mut tx) = (owner.seen_as(schema("Mixed", seen)).unwrap(), w.store.begin());
        let batch = tx.batch(&w.query(&[(TermOp::MaybeRead, &view)]), 0).unwrap();
        assert_eq!(get_many(&mut tx, &all, &view), chunks(&batch)[1]);
    }
}

#[test]
fn getting_many_sees_own_writes_and_reads_stale_ids_as_absent() {
    let w = World::new();
    let (purses, mut tx) = (w.purses(2, 1), w.store.begin());
    let ids = [purses[1], Entity::WORLD, Entity(u64::MAX), purses[0], purses[1]];
    w.raise(&mut tx, &w.coins, 1);
    assert_eq!(get_many(&mut tx, &ids, &w.coins), [vec![1, 0, 0, 1, 1], column([2, 0, 0, 2, 2])].concat());
    tx.despawn(purses[1]).unwrap();
    assert_eq!(get_many(&mut tx, &ids, &w.coins), [vec![0, 0, 0, 1, 0], column([0, 0, 0, 2, 0])].concat());
}

#[test]
fn setting_many_writes_all_or_none() {
    let w = World::new();
    let purses = w.purses(3, 1);
    w.transact(|tx| {
        tx.set_many(&purses[1..], &w.name, &[text("b"), text("c")].concat()).unwrap();
        tx.set_many(&[purses[2], purses[0]], &w.coins, &column([3, 4])).unwrap();
        let stale = tx.set_many(&[purses[1], Entity(99)], &w.coins, &column([8, 8]));
        assert_eq!(stale, Err(Error::NoEntity(Entity(99))));
        assert_invalid(tx.set_many(&purses, &w.coins, &column([8, 8])), "expected 12 bytes");
    });
    let mut tx = w.store.begin();
    assert_eq!(get_many(&mut tx, &purses, &w.coins), [vec![1; 3], column([4, 1, 3])].concat());
    assert_eq!(row_of(&mut tx, purses[2], &w.name), text("c"));
}

#[test]
fn one_large_value_cannot_be_fetched_until_memory_runs_out() {
    let w = World::with_limit(100_000);
    let named = w.transact(|tx| spawn(tx, 1, &[(&w.name, &text(&"x".repeat(10_000)))]));
    let mut out = Vec::new();
    assert_limit(w.store.begin().get_many(&[named[0]; 1000], &w.name, &mut out), "100000 bytes");
    assert!(out.len() <= 100_000);
}
