use super::*;

/// A world with a list of owned entities, and a plain reference.
struct Family {
    w: World,
    bag: Binding,
    friend: Binding,
}

impl Family {
    fn new() -> Self {
        let w = World::new();
        let bag = w.store.register(schema("Bag", &[("items", "list<option<owned-entity>>")]));
        let friend = w.store.register(schema("Friend", &[("of", "entity")]));
        Self { w, bag, friend }
    }

    fn give(&self, tx: &mut Transaction, owner: Entity, items: &[Entity]) {
        tx.set(owner, &self.bag, &bag_of(items)).unwrap();
    }

    /// Purses, of which each owns the next.
    fn chain(&self, len: u32) -> Vec<Entity> {
        let all = self.w.purses(len, 1);
        self.w.transact(|tx| all.windows(2).for_each(|pair| self.give(tx, pair[0], &pair[1..])));
        all
    }

    fn living(&self) -> Vec<Entity> {
        let mut living = found(&mut self.w.store.begin(), &self.w.query(&[]));
        living.sort();
        living
    }

    fn refusal(&self, gifts: &[(Entity, Entity)]) -> Error {
        let (before, mut tx) = (self.w.hash(), self.w.store.begin());
        gifts.iter().for_each(|(owner, item)| self.give(&mut tx, *owner, &[*item]));
        let error = tx.commit().unwrap_err();
        assert_eq!(self.w.hash(), before);
        error
    }
}

fn bag_of(items: &[Entity]) -> Vec<u8> {
    chunk(&items.iter().map(|item| Some(item.0)).collect::<Vec<_>>())
}

#[test]
fn a_despawn_takes_all_that_is_owned_at_any_depth_and_nothing_that_is_referred_to() {
    let f = Family::new();
    let (chain, stranger) = (f.chain(20_000), f.w.purses(1, 1)[0]);
    f.w.transact(|tx| tx.set(chain[0], &f.friend, &stranger.0.to_le_bytes())).unwrap();
    assert_eq!([0, 1].map(|i| f.w.store.begin().owner_of(chain[i])), [Ok(None), Ok(Some(chain[0]))]);
    f.w.transact(|tx| tx.despawn(chain[0])).unwrap();
    assert_eq!(f.living(), [stranger]);
}

#[test]
fn clearing_the_field_or_removing_the_component_releases() {
    let f = Family::new();
    let chain = f.chain(3);
    f.w.transact(|tx| {
        f.give(tx, chain[0], &[]);
        tx.remove(chain[1], &f.bag).unwrap();
        assert_eq!([1, 2].map(|i| tx.owner_of(chain[i])), [Ok(None), Ok(None)]);
    });
    f.w.transact(|tx| chain[..2].iter().try_for_each(|owner| tx.despawn(*owner))).unwrap();
    assert_eq!(f.living(), [chain[2]]);
}

#[test]
fn an_entity_that_loses_its_last_component_goes_with_what_it_owns() {
    let f = Family::new();
    let (first, second) = (f.chain(2), f.chain(2));
    f.w.transact(|tx| {
        for (owner, component) in
            [first[0], second[0]].into_iter().flat_map(|e| [(e, &f.w.coins), (e, &f.bag)])
        {
            tx.remove(owner, component).unwrap();
        }
        tx.add(second[0], &f.w.king, &[]).unwrap();
    });
    assert_eq!(f.living(), second);
}

#[test]
fn what_is_handed_on_survives_its_old_owner() {
    let f = Family::new();
    let (chain, heir) = (f.chain(2), f.w.purses(1, 1)[0]);
    f.w.transact(|tx| tx.despawn(chain[0]).map(|()| f.give(tx, heir, &chain[1..]))).unwrap();
    assert_eq!((f.living(), f.w.store.begin().owner_of(chain[1])), (vec![chain[1], heir], Ok(Some(heir))));
}

#[test]
fn two_owners_a_cycle_and_a_future_id_are_errors_that_change_nothing() {
    let f = Family::new();
    let (chain, other) = (f.chain(3), f.w.purses(1, 1)[0]);
    assert_eq!(f.refusal(&[(other, chain[1])]), Error::TwoOwners(chain[1], chain[0], other));
    assert_eq!(f.refusal(&[(chain[2], chain[0])]), Error::OwnsItself(chain[2]));
    assert_eq!(f.refusal(&[(other, other)]), Error::OwnsItself(other));
    assert_eq!(f.refusal(&[(other, other.offset(1))]), Error::NoEntity(other.offset(1)));
}

#[test]
fn a_breach_can_be_found_and_undone_before_the_commit() {
    let f = Family::new();
    let (chain, other) = (f.chain(2), f.w.purses(1, 1)[0]);
    f.w.transact(|tx| {
        let savepoint = tx.savepoint();
        f.give(tx, other, &chain[1..]);
        assert_eq!(tx.check_ownership(savepoint), Err(Error::TwoOwners(chain[1], chain[0], other)));
        tx.roll_back(savepoint);
        f.give(tx, other, &chain[..1]);
        assert_eq!(tx.check_ownership(savepoint), Ok(true));
        assert_invalid(f.w.store.begin().check_ownership(savepoint), "another transaction's");
    });
    assert_eq!(f.w.store.begin().family_of(other).unwrap(), [other, chain[0], chain[1]]);
}

#[test]
fn two_transactions_cannot_break_the_rules_between_them() {
    let f = Family::new();
    let [a, b, c] = f.w.purses(3, 1)[..] else { unreachable!() };
    let gifts = [(a, b), (c, b), (b, a)].map(|(owner, item)| {
        let mut tx = f.w.store.begin();
        f.give(&mut tx, owner, &[item]);
        tx
    });
    let outcomes = [Ok(()), Err(Error::TwoOwners(b, a, c)), Err(Error::OwnsItself(b))];
    assert_eq!(gifts.map(Transaction::commit), outcomes);
}

#[test]
fn claims_on_an_id_that_is_reserved_take_effect_when_it_is_spawned() {
    let f = Family::new();
    let owners = f.w.purses(2, 1);
    let id = f.w.transact(|tx| tx.reserve(IdStream::HOST, 1)).unwrap();
    f.w.transact(|tx| owners.iter().for_each(|owner| f.give(tx, *owner, &[id])));
    let spawn = || {
        let mut tx = f.w.store.begin();
        tx.spawn_in(Sector(4), id, 1, &[(&f.w.king, &[])]).and_then(|()| tx.commit())
    };
    assert_eq!(spawn(), Err(Error::TwoOwners(id, owners[0], owners[1])));
    f.w.transact(|tx| f.give(tx, owners[1], &[]));
    assert_eq!((spawn(), f.w.store.begin().sector_of(id)), (Ok(()), Ok(Some(Sector(0)))));
}

#[test]
fn a_resource_owns_on_behalf_of_the_world() {
    let f = Family::new();
    let purses = f.w.purses(2, 1);
    f.w.transact(|tx| tx.set_resource(&f.bag, &bag_of(&purses[..1]))).unwrap();
    assert_eq!(f.w.store.begin().owner_of(purses[0]), Ok(Some(Entity::WORLD)));
    assert_eq!(f.refusal(&[(purses[1], purses[0])]), Error::TwoOwners(purses[0], Entity::WORLD, purses[1]));
}

#[test]
fn what_is_owned_goes_to_its_owners_sector_and_cannot_leave_alone() {
    let f = Family::new();
    let (chain, loot) = (f.chain(3), f.chain(2));
    assert_eq!(f.w.store.begin().move_to(chain[1], Sector(1)), Err(Error::Owned(chain[1], chain[0])));
    f.w.transact(|tx| tx.move_to(chain[0], Sector(1))).unwrap();
    assert_eq!(f.w.in_sector(1), chain);
    f.w.transact(|tx| f.give(tx, chain[2], &loot[..1]));
    assert_eq!(f.w.in_sector(1), [chain, loot].concat());
}

#[test]
fn a_clone_copies_what_is_owned_and_redirects_references_among_the_copies() {
    let f = Family::new();
    let (chain, stranger) = (f.chain(2), f.w.purses(1, 1)[0]);
    f.w.transact(|tx| {
        tx.set(chain[0], &f.friend, &stranger.0.to_le_bytes()).unwrap();
        tx.set(chain[1], &f.friend, &chain[0].0.to_le_bytes()).unwrap();
        tx.set_enabled(chain[1], &f.w.coins, false).unwrap();
        tx.move_to(chain[0], Sector(3)).unwrap();
    });
    let root = f.w.transact(|tx| tx.clone_entity(chain[0], IdStream::HOST)).unwrap();
    let (mut tx, item) = (f.w.store.begin(), root.offset(1));
    assert_eq!(tx.family_of(root).unwrap(), [root, item]);
    let friends = [root, item].map(|copy| entities(&row_of(&mut tx, copy, &f.friend))[0]);
    assert_eq!(friends, [stranger, root]);
    assert_eq!((get(&mut tx, item, &f.w.coins), tx.is_enabled(item, &f.w.coins)), (Some(1), Ok(false)));
    assert_eq!(f.w.in_sector(3), [chain[0], chain[1], root, item]);
}
