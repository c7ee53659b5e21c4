//! The `inventory` module, with the goods of `tests/modules/bazaar`.

use std::collections::BTreeMap;

use inventory::{Give, Inventory, Item, Lot, MOST_LOTS, MOST_SLOTS, Move, Refusal, Take, Trade};
use test_bazaar::{Enchantment, Forge, Outlaw, Scratches};
use wardian::Host;
use wardian_sdk::prelude::*;

use crate::samples::{assert_no_run_failed, get, samples};
use crate::{DT, test_module};

struct Market(Host);

impl Market {
    fn new() -> Self {
        Self(samples(&["inventory"]).load(test_module("bazaar")).build().unwrap())
    }

    fn item(&self, prefab: &str, count: u32) -> Entity {
        let item = self.0.world().spawn_prefab(prefab).unwrap();
        self.0.world().set(item, Item { count, ..get(&self.0, item) }).unwrap();
        item
    }

    fn chest(&self, capacity: u32, stacks: &[(&str, u32)]) -> Entity {
        let slots = stacks.iter().map(|(prefab, count)| Owned(self.item(prefab, *count))).collect();
        self.0.world().spawn(Inventory { capacity, slots }).unwrap()
    }

    fn in_slot(&self, chest: Entity, slot: usize) -> Entity {
        get::<Inventory>(&self.0, chest).slots[slot].0
    }

    /// Such as `3 arrow, -, 1 bag`.
    fn contents(&self, chest: Entity) -> String {
        let describe = |slot: &Owned| match self.0.world().get::<Item>(*slot).unwrap() {
            Some(item) => format!("{} {}", item.count, item.kind),
            None => "-".into(),
        };
        get::<Inventory>(&self.0, chest).slots.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    /// How many there are of each kind and spell, in all the world.
    fn totals(&self) -> BTreeMap<(String, Option<String>), u32> {
        let (snapshot, mut totals) = (self.0.world().snapshot(), BTreeMap::new());
        for (item, magic) in snapshot.query::<(&Item, Option<&Enchantment>)>().to_vec().unwrap() {
            *totals.entry((item.kind, magic.map(|magic| magic.spell))).or_default() += item.count;
        }
        totals
    }

    /// Also checks that a request is cancelled just if it is refused, and then changes nothing.
    #[track_caller]
    fn ask<E: Event>(&self, chest: Entity, request: E, refusal: fn(E) -> Option<Refusal>) -> Option<Refusal> {
        let before = self.0.world().dump();
        let reply = self.0.world().send_now(chest, request).unwrap();
        let (outcome, refusal) = (reply.outcome, refusal(reply.event));
        assert_no_run_failed(&self.0);
        assert_eq!(outcome, if refusal.is_some() { Outcome::Cancelled } else { Outcome::Handled });
        assert!(refusal.is_none() || self.0.world().dump() == before, "{refusal:?} left a trace");
        refusal
    }

    fn give(&self, chest: Entity, item: Entity, slot: Option<u32>) -> Option<Refusal> {
        self.ask(chest, Give { item, slot, refusal: None }, |give| give.refusal)
    }

    fn take(&self, chest: Entity, from: (u32, u32)) -> Option<Refusal> {
        self.ask(chest, Take { lot: lot(from), ..Take::default() }, |take| take.refusal)
    }

    fn shift(&self, chest: Entity, from: (u32, u32), to: Entity, slot: Option<u32>) -> Option<Refusal> {
        self.ask(chest, Move { lot: lot(from), to, slot, refusal: None }, |request| request.refusal)
    }

    fn trade(
        &self,
        trader: Entity,
        offered: &[(u32, u32)],
        partner: Entity,
        asked: &[(u32, u32)],
    ) -> Option<Refusal> {
        self.ask(trader, deal(offered, partner, asked), |trade| trade.refusal)
    }
}

fn lot((slot, count): (u32, u32)) -> Lot {
    Lot { slot, count }
}

fn deal(offered: &[(u32, u32)], partner: Entity, asked: &[(u32, u32)]) -> Trade {
    let [offered, asked] = [offered, asked].map(|lots| lots.iter().copied().map(lot).collect());
    Trade { partner, offered, asked, refusal: None }
}

fn spell(name: &str) -> Enchantment {
    Enchantment { spell: name.into() }
}

#[test]
fn giving_tops_up_stacks_and_then_takes_an_empty_slot_or_does_nothing() {
    let market = Market::new();
    let chest = market.chest(4, &[("arrow", 18), ("coin", 1), ("arrow", 15)]);
    let few = market.item("arrow", 3);
    assert_eq!((market.give(chest, few, None), market.0.world().exists(few)), (None, Ok(false)));
    assert_eq!(market.contents(chest), "20 arrow, 1 coin, 16 arrow");

    assert_eq!(market.give(chest, market.item("arrow", 10), None), None);
    assert_eq!(market.contents(chest), "20 arrow, 1 coin, 20 arrow, 6 arrow");
    assert_eq!(market.give(chest, market.item("arrow", 15), None), Some(Refusal::NoRoom));
}

#[test]
fn items_stack_only_if_all_their_differentiating_components_are_equal() {
    let market = Market::new();
    let world = market.0.world();
    let stacks = |there: &str, given: &str, alter: &dyn Fn(Entity) -> Result<()>| {
        let (chest, item) = (market.chest(2, &[(there, 1)]), market.item(given, 1));
        alter(item).unwrap();
        assert_eq!(market.give(chest, item, None), None);
        market.contents(chest).starts_with('2')
    };
    let as_it_is = &|_| Ok(());
    assert!(stacks("arrow", "arrow", as_it_is));
    assert!(stacks("fireArrow", "fireArrow", as_it_is));
    assert!(stacks("fireArrow", "arrow", &|item| world.add(item, spell("fire"))));
    assert!(stacks("fireArrow", "fireArrow", &|item| world.set(item, Scratches { count: 9 })));

    assert!(!stacks("arrow", "coin", as_it_is));
    assert!(!stacks("arrow", "fireArrow", as_it_is));
    assert!(!stacks("fireArrow", "arrow", as_it_is));
    assert!(!stacks("fireArrow", "fireArrow", &|item| world.set(item, spell("ice"))));
    assert!(!stacks("fireArrow", "fireArrow", &|item| world.set_enabled::<Enchantment>(item, false)));
    assert!(!stacks("bag", "bag", as_it_is));
}

#[test]
fn taking_splits_a_stack_with_all_its_components_or_releases_it_whole() {
    let market = Market::new();
    let (chest, world) = (market.chest(2, &[("fireArrow", 5), ("coin", 1)]), market.0.world());
    let [arrows, coin] = [0, 1].map(|slot| market.in_slot(chest, slot));
    let take = |count| world.send_now(chest, Take { lot: lot((0, count)), ..Take::default() }).unwrap().item;

    let part = take(2);
    assert_eq!((get::<Item>(&market.0, part).count, get(&market.0, part)), (2, spell("fire")));
    assert_eq!((market.contents(chest).as_str(), world.owner_of(part)), ("3 arrow, 1 coin", Ok(None)));
    assert_eq!((take(3), market.contents(chest).as_str()), (arrows, "-, 1 coin"));

    world.despawn(chest).unwrap();
    assert_eq!([part, arrows, coin].map(|item| world.exists(item).unwrap()), [true, true, false]);
}

#[test]
fn moving_splits_merges_and_swaps() {
    let market = Market::new();
    let (chest, other) = (market.chest(3, &[("arrow", 10), ("coin", 4)]), market.chest(2, &[("arrow", 1)]));
    let steps = [
        ((0, 3), chest, Some(2), "7 arrow, 4 coin, 3 arrow", "1 arrow"),
        ((0, 2), chest, Some(0), "7 arrow, 4 coin, 3 arrow", "1 arrow"),
        ((0, 7), chest, Some(0), "7 arrow, 4 coin, 3 arrow", "1 arrow"),
        ((0, 7), chest, Some(1), "4 coin, 7 arrow, 3 arrow", "1 arrow"),
        ((2, 3), other, None, "4 coin, 7 arrow, -", "4 arrow"),
        ((0, 4), other, Some(0), "4 arrow, 7 arrow, -", "4 coin"),
        ((0, 4), chest, Some(1), "-, 11 arrow, -", "4 coin"),
    ];
    for (from, to, slot, here, there) in steps {
        assert_eq!(market.shift(chest, from, to, slot), None);
        assert_eq!([market.contents(chest), market.contents(other)], [here, there]);
    }
    assert_eq!(market.shift(chest, (1, 5), other, Some(0)), Some(Refusal::NoRoom));
    assert_eq!(market.0.world().entity_count(), 4);
}

#[test]
fn a_trade_happens_whole_or_not_at_all_even_between_full_inventories() {
    let market = Market::new();
    let (buyer, seller) = (market.chest(1, &[("coin", 9)]), market.chest(2, &[("arrow", 5), ("bag", 1)]));
    assert_eq!(market.trade(buyer, &[(0, 9)], seller, &[(0, 5), (1, 1)]), Some(Refusal::NoRoom));
    assert_eq!(market.trade(buyer, &[(0, 9)], seller, &[(0, 6)]), Some(Refusal::BadCount));
    assert_eq!(market.trade(buyer, &[(0, 4), (0, 5)], seller, &[(0, 5)]), None);
    assert_eq!([market.contents(buyer), market.contents(seller)], ["5 arrow", "9 coin, 1 bag"]);
}

#[test]
fn traded_items_follow_their_new_owner_into_its_sector() {
    let market = Market::new();
    let (buyer, seller) = (market.chest(2, &[("coin", 9)]), market.chest(2, &[("arrow", 5)]));
    market.0.world().move_to(seller, Sector(7)).unwrap();
    assert_eq!(market.trade(buyer, &[(0, 2)], seller, &[(0, 5)]), None);
    let sectors = [(buyer, 1), (seller, 0)]
        .map(|(chest, slot)| market.0.world().sector_of(market.in_slot(chest, slot)));
    assert_eq!(sectors, [Ok(Some(Sector(0))), Ok(Some(Sector(7)))]);
}

#[test]
fn another_module_vetoes_a_trade_even_if_its_veto_traps() {
    let market = Market::new();
    let (buyer, seller) = (market.chest(2, &[("coin", 9)]), market.chest(2, &[("arrow", 5)]));
    for is_cursed in [false, true] {
        market.0.world().set(seller, Outlaw { is_cursed }).unwrap();
        let reply = market.0.world().send_now(buyer, deal(&[(0, 1)], seller, &[(0, 1)])).unwrap();
        assert_eq!((reply.outcome, reply.failed.len()), (Outcome::Cancelled, usize::from(is_cursed)));
        assert_eq!([market.contents(buyer), market.contents(seller)], ["9 coin", "5 arrow"]);
    }
}

#[test]
fn of_two_queued_trades_for_the_same_goods_only_the_first_happens() {
    let mut market = Market::new();
    let seller = market.chest(2, &[("coin", 1), ("bag", 1)]);
    let buyers = [(); 2].map(|()| market.chest(2, &[("coin", 9)]));
    for buyer in buyers {
        market.0.world().send(buyer, deal(&[(0, 3)], seller, &[(1, 1)])).unwrap();
    }
    market.0.tick(DT);
    let contents = [seller, buyers[0], buyers[1]].map(|chest| market.contents(chest));
    assert_eq!(contents, ["4 coin, -", "6 coin, 1 bag", "9 coin"]);
}

#[test]
fn a_silly_request_is_refused_with_its_reason() {
    use Refusal::*;
    let market = Market::new();
    let (chest, other) = (market.chest(4, &[("arrow", 5), ("bag", 2)]), market.chest(u32::MAX, &[]));
    let (loose, arrows) = (market.item("coin", 1), market.in_slot(chest, 0));
    let cases = [
        (market.take(chest, (2, 1)), NoItem),
        (market.take(chest, (u32::MAX, 1)), NoSuchSlot),
        (market.take(chest, (0, 0)), BadCount),
        (market.take(chest, (0, u32::MAX)), BadCount),
        (market.take(chest, (1, 1)), BadCount),
        (market.take(loose, (0, 1)), NoInventory),
        (market.give(chest, Entity::NONE, None), NoItem),
        (market.give(chest, other, None), NoItem),
        (market.give(chest, arrows, None), AlreadyOwned),
        (market.give(other, arrows, None), AlreadyOwned),
        (market.give(chest, loose, Some(0)), NoRoom),
        (market.give(other, loose, Some(MOST_SLOTS)), NoSuchSlot),
        (market.give(chest, market.item("arrow", 0), None), BadCount),
        (market.give(chest, market.item("arrow", u32::MAX), None), BadCount),
        (market.shift(chest, (0, 2), chest, Some(u32::MAX)), NoSuchSlot),
        (market.shift(chest, (0, 2), Entity::from_bits(u64::MAX), None), NoInventory),
        (market.trade(chest, &[(0, 1)], chest, &[(0, 1)]), OwnPartner),
        (market.trade(chest, &[(0, 5), (0, 5)], other, &[]), NoItem),
        (market.trade(chest, &[], loose, &[]), NoInventory),
        (market.trade(chest, &[(0, 1); MOST_LOTS + 1], other, &[]), TooManyLots),
    ];
    for (number, (refusal, expected)) in cases.into_iter().enumerate() {
        assert_eq!(refusal, Some(expected), "case {number}");
    }
    let (world, take) = (market.0.world(), Take::default());
    assert_eq!(world.send_now(world.prefab("bag").unwrap(), take).unwrap().refusal, Some(NoInventory));
}

#[test]
fn no_container_gets_inside_itself() {
    let market = Market::new();
    let [outer, inner] = [(); 2].map(|()| market.item("bag", 1));
    assert_eq!(market.give(outer, outer, None), Some(Refusal::InsideItself));
    assert_eq!(market.give(outer, inner, None), None);
    assert_eq!(market.give(inner, outer, None), Some(Refusal::InsideItself));

    let chest = market.chest(1, &[]);
    assert_eq!(market.give(chest, outer, None), None);
    assert_eq!(market.give(inner, market.item("coin", 1), None), None);
    assert_eq!(market.shift(chest, (0, 1), inner, None), Some(Refusal::InsideItself));
    assert_eq!(market.shift(inner, (0, 1), chest, Some(0)), Some(Refusal::InsideItself));
    assert_eq!(market.trade(chest, &[(0, 1)], inner, &[]), Some(Refusal::InsideItself));
}

#[test]
fn the_slot_of_an_item_that_was_despawned_is_empty() {
    let market = Market::new();
    let chest = market.chest(1, &[("arrow", 5)]);
    market.0.world().despawn(market.in_slot(chest, 0)).unwrap();
    assert_eq!(market.take(chest, (0, 1)), Some(Refusal::NoItem));
    assert_eq!(
        (market.give(chest, market.item("coin", 2), None), market.contents(chest)),
        (None, "2 coin".into())
    );
}

#[test]
fn the_largest_trade_between_the_largest_inventories_is_within_the_budget() {
    let market = Market::new();
    // Every stack has to be compared with each that comes in, and none is like another.
    let [a, b] = [(); 2].map(|()| market.chest(MOST_SLOTS, &[("fireArrow", 1); MOST_SLOTS as usize]));
    let items = [a, b].into_iter().flat_map(|chest| get::<Inventory>(&market.0, chest).slots);
    market.0.world().set_many(items.map(|Owned(item)| (item, spell(&item.to_string())))).unwrap();
    let (lots, first): (Vec<_>, _) =
        ((0..MOST_LOTS as u32).map(|slot| (slot, 1)).collect(), market.in_slot(a, 0));
    assert_eq!((market.trade(a, &lots, b, &lots), market.in_slot(b, 0)), (None, first));
}

#[test]
fn random_requests_neither_make_nor_lose_an_item() {
    let market = Market::new();
    let stock = [("arrow", 15), ("fireArrow", 12), ("coin", 19), ("bag", 1)];
    let mut holders = [(); 3].map(|()| market.chest(5, &stock)).to_vec();
    holders.extend(holders.clone().iter().map(|chest| market.in_slot(*chest, 3)));
    let (totals, drawn, mut done) = (market.totals(), std::cell::Cell::new(0), [0; 4]);
    let below = |end: usize| wardian_abi::split_mix(1, drawn.replace(drawn.get() + 1)) as usize % end;
    let holder = || holders[below(holders.len())];
    let some_lot = || (below(6) as u32, [0, 1, 1, 1, 2, 3, 7, u32::MAX][below(8)]);

    for _ in 0..1500 {
        let (request, slot) = (below(4), (below(2) == 0).then(|| below(6) as u32));
        let refusal = match request {
            0 => {
                let items =
                    market.0.world().snapshot().query::<Entity>().filter::<With<Item>>().to_vec().unwrap();
                market.give(holder(), items[below(items.len())], slot)
            }
            1 => market.take(holder(), some_lot()),
            2 => market.shift(holder(), some_lot(), holder(), slot),
            _ => market.trade(holder(), &[some_lot()], holder(), &[some_lot()][..below(2)]),
        };
        assert!(!matches!(refusal, Some(Refusal::Host(_))), "{refusal:?}");
        assert_eq!(market.totals(), totals);
        done[request] += u32::from(refusal.is_none());
    }
    assert!(done.iter().all(|count| *count >= 10), "{done:?}");
}

#[test]
fn each_component_of_a_prefab_that_is_spawned_with_an_override_is_added_once() {
    let mut market = Market::new();
    market.0.world().send(Target::WORLD, Forge { spell: "ice".into() }).unwrap();
    let mut heard: Vec<_> = (0..2).flat_map(|_| market.0.tick(DT).logs).map(|line| line.message).collect();
    heard.sort();
    let expected = [
        r#"Added Some(Enchantment { spell: "ice" })"#,
        r#"Added Some(Item { kind: "arrow", count: 1, max_stack: 20 })"#,
        r#"Added Some(Scratches { count: 2 })"#,
    ];
    assert_eq!(heard, expected);
}
