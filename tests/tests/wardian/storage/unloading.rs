//! Sectors that go to storage and come back.

use serde_json::json;
use test_bells::{Bell, Ring};
use wardian::{Host, Sector};
use wardian_sdk::{Component, Event, Owned};

use super::{after, churn, resumed};
use crate::puppet::{Puppet, component, event, lines, marked};
use crate::reload::force;
use crate::upgrades::{Coins, ledger, texts};
use crate::{DT, assert_has, test_module};

const FAR: Sector = Sector(7);

#[test]
fn an_unloaded_sector_reads_as_absent_and_comes_back_with_its_timers_and_events() {
    let bells = || Host::builder().native(test_bells::module());
    let mut host = bells().build().unwrap();
    let world = host.world().clone();
    let bell = world.spawn_prefab("bell").unwrap();
    world.move_to(bell, FAR).unwrap();
    assert_eq!(lines(host.tick(DT)), ["Added - 440"]);
    world.transact(|tx| tx.send_after(2.5, bell, Ring::default())).unwrap();
    world.send(bell, Ring::default()).unwrap();

    assert_eq!((host.unload_sector(FAR), host.unloaded_sectors()), (Ok(2), vec![FAR]));
    assert_eq!((world.get::<Bell>(bell), world.named("rope")), (Ok(None), Ok(vec![])));
    assert_eq!(lines(host.tick(100.0)), ["Removed 440 - with its sector"]);

    for mut host in [resumed(&host, bells()), host] {
        assert_eq!((host.load_sector(FAR), host.load_sector(FAR)), (Ok(2), Ok(0)));
        assert_has(&lines(host.tick(1.0))[0], "Added - 440 with its sector");
        let world = host.world().clone();
        let rings = || world.get::<Bell>(bell).unwrap().unwrap().rings;
        assert_eq!((rings(), (host.tick(1.0), rings()).1, (host.tick(1.0), rings()).1), (1, 1, 2));
        assert_eq!(world.owner_of(world.named("rope").unwrap()[0]), Ok(Some(bell.into())));
    }
}

#[test]
fn a_world_whose_sectors_come_and_go_has_the_same_hashes_through_saves() {
    let [mut steady, mut restless] = [(); 2].map(|()| churn().seed(5).build().unwrap());
    for round in 0..60 {
        for host in [&mut steady, &mut restless] {
            let sector = Sector(round % 3);
            if round % 5 < 2 { host.unload_sector(sector) } else { host.load_sector(sector) }.unwrap();
        }
        (steady, restless) = (after(4, steady), after(4, resumed(&restless, churn())));
        assert_eq!(steady.world().hash(), restless.world().hash(), "round {round}");
    }
}

#[test]
fn two_upgrades_reach_a_sector_that_was_unloaded_meanwhile() {
    #[derive(Event)]
    struct Deposit {
        coins: u32,
    }
    #[derive(Component)]
    struct Account {
        text: String,
    }
    let mut host = ledger("1", ("coins", "u32"));
    host.tick(1.0);
    let spawn = |tx: &mut wardian::Transaction| {
        let account = tx.spawn_in(FAR, Coins { coins: 7 })?;
        tx.send_after(5.0, account, Deposit { coins: 9 }).map(|_| account)
    };
    let account = host.world().transact(spawn).unwrap();
    host.unload_sector(FAR).unwrap();

    let second = [
        marked(component("Account", &[("cents", "u64")]), "version", "2"),
        event("Deposit", &[("coins", "u32")]),
    ];
    force(&mut host, Puppet::new("ledger", &[], "", &second).wat().pack()).unwrap();
    assert_has(host.load_sector(FAR).unwrap_err(), "loses the values of `coins`");
    host.load(test_module("ledger")).unwrap();
    host.tick(1.0);

    assert_eq!((host.load_sector(FAR), texts(&host)), (Ok(1), vec![json!("700 cents")]));
    assert_eq!(host.world().get::<Account>(account).unwrap().unwrap().text, "700 cents");
    assert_eq!(lines(host.tick(6.0)), ["900"]);
}

#[test]
fn an_entity_cannot_be_captured_while_it_is_in_storage() {
    use test_churn::{Brood, Mote};
    let mut host = churn().build().unwrap();
    let world = host.world().clone();
    let [sword, pebble] = [(); 2].map(|()| world.spawn(Mote::default()).unwrap());
    let chest = world.spawn(Brood { young: vec![Owned(sword)] }).unwrap();
    world.move_to(chest, FAR).unwrap();
    host.unload_sector(FAR).unwrap();
    let thief = world.spawn(Brood { young: vec![Owned(sword), Owned(pebble), Owned(chest)] }).unwrap();

    host.load_sector(FAR).unwrap();
    assert_eq!([sword, chest].map(|it| world.owner_of(it)), [Ok(Some(chest.into())), Ok(None)]);
    world.despawn(thief).unwrap();
    assert_eq!([sword, chest, pebble].map(|it| world.exists(it).unwrap()), [true, true, false]);
}
