use super::*;

fn resource(tx: &mut Transaction, component: &Binding) -> Vec<u32> {
    let mut row = Vec::new();
    tx.resource(component, &mut row).unwrap();
    numbers(&row)
}

#[test]
fn a_resource_has_its_default_until_it_is_set_and_is_no_entity() {
    let w = World::new();
    let (before, empty) = (w.store.snapshot(), w.hash());
    w.transact(|tx| tx.set_resource(&w.coins, &column([4]))).unwrap();
    let mut tx = w.store.begin();
    assert_eq!([before.read(|tx| resource(tx, &w.coins)), resource(&mut tx, &w.coins)], [[0], [4]]);
    assert_eq!((found(&mut tx, &w.query(&[])), w.store.entity_count()), (vec![], 0));
    assert_eq!(tx.despawn(Entity::WORLD), Err(Error::NoEntity(Entity::WORLD)));
    assert_invalid(tx.set_resource(&w.coins, &[0; 3]), "expected 4 bytes");
    assert_ne!(w.hash(), empty);
}

#[test]
fn two_who_raise_one_resource_conflict() {
    let w = World::new();
    let rivals = [(); 2].map(|()| {
        let mut tx = w.store.begin();
        let coins = resource(&mut tx, &w.coins)[0];
        tx.set_resource(&w.coins, &column([coins + 1])).unwrap();
        tx
    });
    assert_eq!(rivals.map(Transaction::commit), [Ok(()), conflict("test:Coins")]);
}

#[test]
fn a_dependents_write_keeps_the_rest_of_a_resource() {
    let w = World::new();
    let owner = w.store.register(schema("Weather", &[("wind", "u32"), ("rain", "u32")]));
    let old = owner.seen_as(schema("Weather", &[("rain", "u32")])).unwrap();
    w.transact(|tx| tx.set_resource(&owner, &column([1, 2]))).unwrap();
    w.transact(|tx| tx.set_resource(&old, &column([3]))).unwrap();
    assert_eq!([&owner, &old].map(|view| resource(&mut w.store.begin(), view)), [vec![1, 3], vec![3]]);
}
