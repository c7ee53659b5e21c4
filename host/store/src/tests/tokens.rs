use std::collections::HashSet;

use super::*;

#[test]
fn a_token_lasts_until_its_component_changes_in_any_way() {
    let w = World::new();
    let purses = w.purses(2, 1);
    let token = || w.store.begin().token(&w.coins).unwrap();
    let changes: [&dyn Fn(&mut Transaction); 6] = [
        &|tx| set(tx, purses[0], &w.coins, 2),
        &|tx| w.raise(tx, &w.coins, 1),
        &|tx| tx.set_enabled(purses[0], &w.coins, false).unwrap(),
        &|tx| tx.despawn(purses[1]).unwrap(),
        &|tx| drop(spawn(tx, 1, &[(&w.coins, &[0; 4])])),
        &|tx| tx.set_resource(&w.coins, &column([1])).unwrap(),
    ];
    let mut tokens = HashSet::from([token()]);
    for change in changes {
        w.transact(|tx| set(tx, purses[0], &w.health, tokens.len() as u32));
        assert!(tokens.contains(&token()));
        w.transact(|tx| (change(tx), assert!(tokens.insert(tx.token(&w.coins).unwrap()))));
        assert!(tokens.insert(token()));
    }
}

#[test]
fn the_token_of_a_write_that_was_rolled_back_is_never_given_again() {
    let w = World::new();
    let purse = w.purses(1, 1)[0];
    let token_after = |coins| {
        let mut tx = w.store.begin();
        set(&mut tx, purse, &w.coins, coins);
        [tx.token(&w.coins).unwrap(), tx.value_token(purse, &w.coins).unwrap()]
    };
    assert_eq!(HashSet::<u64>::from_iter([token_after(2), token_after(3)].concat()).len(), 4);
}

#[test]
fn relying_on_a_token_is_a_read() {
    let w = World::new();
    let purses = w.purses(2, 1);
    let [mut of_all, mut of_one, mut of_other] = [(); 3].map(|()| w.store.begin());
    of_all.token(&w.coins).unwrap();
    of_one.value_token(purses[0], &w.coins).unwrap();
    of_other.value_token(purses[1], &w.coins).unwrap();
    assert_eq!(
        of_one.value_token(purses[0], &w.king),
        Err(Error::NoComponent(purses[0], "test:King".into()))
    );
    w.transact(|tx| set(tx, purses[0], &w.coins, 2));
    let outcomes = [of_all, of_one, of_other].map(|mut tx| tx.set_resource(&w.king, &[]).and(tx.commit()));
    assert_eq!(outcomes, [conflict("test:Coins"), conflict("test:Coins"), Ok(())]);
}
