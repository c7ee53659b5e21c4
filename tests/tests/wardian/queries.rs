use std::collections::BTreeSet;

use serde_json::json;
use test_shapes::*;
use wardian::Host;
use wardian_sdk::prelude::*;

use crate::DT;

fn on_both_builds(test: impl Fn(&mut Host)) {
    crate::on_both_builds("shapes", module, |host| {
        test(host);
        assert_eq!((host.modules()[0].usage.faults, host.modules()[0].usage.errors), (0, 0));
    });
}

#[test]
fn every_field_type_crosses_both_ways() {
    on_both_builds(|host| {
        let friend = host.world().spawn(Frozen).unwrap();
        let mut values =
            [Everything::default(), Everything { friend, text: String::new(), ..Default::default() }];
        let entities = values.clone().map(|value| host.world().spawn(value).unwrap());
        host.tick(DT);
        values.iter_mut().for_each(stir);
        assert_eq!(entities.map(|entity| host.world().get::<Everything>(entity).unwrap().unwrap()), values);

        let seen_by_host = &host.world().dump()[1]["components"]["shapes:Everything"];
        assert_eq!(seen_by_host["text"], "namelessé");
        assert_eq!(seen_by_host["corners"], json!([{ "x": 0.0, "layer": -1 }, { "x": 2.5, "layer": -1 }]));
        assert_eq!(seen_by_host["plan"], json!({ "Then": { "Go": { "x": 2.5, "layer": -1 } } }));
        assert_eq!(seen_by_host["counts"].to_string(), r#"{"b":18446744073709551615,"a":1}"#);
        assert_eq!([&seen_by_host["mood"], &seen_by_host["maybe"]], [&json!("Wild"), &json!(-300)]);
    });
}

#[test]
fn each_kind_of_term_works_across_many_batches() {
    on_both_builds(|host| {
        let fill = |tx: &mut wardian::Transaction, n: u32| {
            let entity = tx.spawn(Counter { total: n })?;
            n.is_multiple_of(2).then(|| tx.add(entity, Stride { size: 10 })).transpose()?;
            n.is_multiple_of(3).then(|| tx.add(entity, Bonus { points: 100 })).transpose()?;
            n.is_multiple_of(5).then(|| tx.add(entity, Diary { totals: vec![n] })).transpose()?;
            n.is_multiple_of(7).then(|| tx.add(entity, Frozen)).transpose()?;
            Ok(())
        };
        host.world().transact(|tx| (0..10_000).try_for_each(|n| fill(tx, n))).unwrap();
        host.tick(DT);

        let rows = host.world().snapshot().query::<(&Counter, Option<&Diary>)>().to_vec().unwrap();
        assert_eq!(rows.len(), 10_000);
        for ((counter, diary), n) in rows.into_iter().zip(0_u32..) {
            let step = if n.is_multiple_of(2) { 10 } else { 1 } + if n.is_multiple_of(3) { 100 } else { 0 };
            let totals = if n.is_multiple_of(7) { vec![n] } else { vec![n, n + step] };
            assert_eq!(Some(&counter.total), totals.last());
            assert_eq!(diary, n.is_multiple_of(5).then_some(Diary { totals }));
        }
    });
}

#[test]
fn a_walk_can_spawn_and_despawn_more_than_fits_in_one_crossing() {
    on_both_builds(|host| {
        host.world()
            .transact(|tx| (0..10_000).try_for_each(|number| tx.spawn(Egg { number }).map(drop)))
            .unwrap();
        host.tick(DT);

        let snapshot = host.world().snapshot();
        let totals = |rows: Vec<Counter>| rows.iter().map(|counter| counter.total).collect::<BTreeSet<_>>();
        let twins = snapshot.query::<&Counter>().filter::<(With<Name>, With<Frozen>)>().to_vec().unwrap();
        let others = snapshot.query::<&Counter>().filter::<Without<Name>>().to_vec().unwrap();
        assert_eq!(host.world().entity_count(), 20_000);
        assert_eq!((totals(twins), totals(others)), ((0..10_000).collect(), (1..10_001).collect()));
    });
}

#[test]
fn the_game_writes_through_a_query_and_a_snapshot_keeps_what_it_saw() {
    let world = Host::builder().native(module()).build().unwrap().world().clone();
    let counter = world.spawn(Counter { total: 1 }).unwrap();
    let before = world.snapshot();
    world.transact(|tx| tx.query::<&mut Counter>().for_each(|counter| counter.total = 2)).unwrap();
    assert_eq!(before.get(counter), Ok(Some(Counter { total: 1 })));
    assert_eq!(world.get(counter), Ok(Some(Counter { total: 2 })));
}
