use super::*;

fn names(tx: &mut Transaction, entity: Entity) -> Vec<String> {
    tx.components_of(entity).unwrap().iter().map(|component| component.schema().short_name().into()).collect()
}

#[test]
fn an_entitys_components_are_listed_by_name_without_the_hidden_ones() {
    let w = World::new();
    let zebra = w.transact(|tx| spawn_in(tx, Sector(1), 1, &[(&w.name, &text("")), (&w.coins, &[0; 4])]))[0];
    let (armor, _watcher) = (w.store.register(schema("Armor", &[])), w.store.watch([&w.coins]));
    let mut tx = w.store.begin();
    tx.add(zebra, &armor, &[]).unwrap();
    tx.remove(zebra, &w.name).unwrap();
    tx.set_enabled(zebra, &w.king, false).unwrap();
    assert_eq!(names(&mut tx, zebra), ["Armor", "Coins"]);
    assert_eq!(tx.components_of(zebra).unwrap()[0].index(), armor.index());
    tx.despawn(zebra).unwrap();
    assert_eq!(names(&mut tx, zebra), [""; 0]);
    assert_eq!(tx.clone_entity(zebra, IdStream::HOST), Err(Error::NoEntity(zebra)));
}

#[test]
fn a_listing_conflicts_with_a_new_component_but_not_with_a_new_value() {
    for (adds, outcome) in [(true, conflict("test:Health")), (false, Ok(()))] {
        let w = World::new();
        let (purse, mut tx) = (w.purses(1, 1)[0], w.store.begin());
        assert_eq!(names(&mut tx, purse), ["Coins"]);
        tx.set_resource(&w.king, &[]).unwrap();
        w.transact(|tx| set(tx, purse, if adds { &w.health } else { &w.coins }, 2));
        assert_eq!(tx.commit(), outcome);
    }
}

#[test]
fn comparing_covers_fields_that_the_caller_never_saw() {
    let w = World::new();
    let owner = w.store.register(schema("Item", &[("kind", "u32"), ("rune", "string")]));
    let old = owner.seen_as(schema("Item", &[("kind", "u32")])).unwrap();
    let mut tx = w.store.begin();
    let [a, b, c] =
        ["", "", "fire"].map(|rune| spawn(&mut tx, 1, &[(&owner, &[column([1]), text(rune)].concat())])[0]);
    assert_eq!([b, c, Entity(99)].map(|other| tx.have_equal(a, other, &old).unwrap()), [true, false, false]);
    assert_eq!(tx.have_equal(a, c, &w.coins), Ok(true));
}

#[test]
fn a_clone_past_the_limit_changes_nothing() {
    let w = World::with_limit(50_000);
    let named = w.transact(|tx| spawn(tx, 1, &[(&w.name, &text(&"x".repeat(30_000)))]))[0];
    let copy = w.transact(|tx| {
        let copy = tx.clone_entity(named, IdStream::from_key(1)).unwrap();
        assert_limit(tx.clone_entity(named, IdStream::from_key(1)), "50000 bytes");
        copy
    });
    assert_eq!(found(&mut w.store.begin(), &w.query(&[])), [named, copy]);
}
