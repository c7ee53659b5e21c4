//! What becomes of stored values when their type changes.

use serde_json::{Value as Json, json};
use wardian::{Host, Reload};
use wardian_abi::CommandOp::Send;
use wardian_abi::{Definition, DefinitionKind, Field, Migration, Schema, TermOp};
use wardian_sdk::{Component, Event, field};

use crate::puppet::{Puppet, component, event, lines, marked, script, words};
use crate::reload::{data, load, offer};
use crate::wat::{self, Wat};
use crate::{DT, assert_has, test_module};

/// A module that declares one type, and has a prefab of it with these fields.
fn owner(schema: Schema, fields: &str) -> Wat {
    let prefab = format!("{{ {}: {{ {fields} }} }}", schema.name);
    Wat::new("owner").declare(|all| all.schemas.push(schema)).file("prefabs/thing.prefab", prefab)
}

fn with_thing(schema: Schema, fields: &str) -> Host {
    let host = owner(schema, fields).builder().build().unwrap();
    host.world().spawn_prefab("thing").unwrap();
    host
}

fn thing(host: &Host) -> Json {
    host.world().dump()[0]["components"]["owner:Thing"].clone()
}

fn flagged(mut schema: Schema, field: usize, key: &str, value: &str) -> Schema {
    schema.fields[field].attributes.push((key.into(), value.into()));
    schema
}

fn defining(mut schema: Schema, name: &str, kind: DefinitionKind, members: &[(&str, &str)]) -> Schema {
    let members = members.iter().map(|(name, ty)| Field::plain(name, ty)).collect();
    schema.definitions.push(Definition { name: name.into(), kind: kind as u32, members, doc: String::new() });
    schema
}

#[test]
fn fields_are_added_renamed_and_widened_and_cases_added_at_any_depth() {
    let old =
        component("Thing", &[("hp", "u8"), ("speed", "f32"), ("parts", "list<Part>"), ("mood", "Mood")]);
    let old = defining(old, "Part", DefinitionKind::Record, &[("size", "i16"), ("mood", "Mood")]);
    let old = defining(old, "Mood", DefinitionKind::Enum, &[("calm", ""), ("angry", "u8")]);
    let mut host =
        with_thing(old, "hp: 200, speed: 0.5, parts: [{ size: -3, mood: { angry: 9 } }], mood: calm");

    let fields = [
        ("armor", "u32"),
        ("mood", "Mood"),
        ("parts", "list<Part>"),
        ("speed", "option<f64>"),
        ("health", "i16"),
    ];
    let mut new = flagged(component("Thing", &fields), 4, "was", "hp");
    new.fields[0].default = vec![7];
    let new = defining(new, "Mood", DefinitionKind::Enum, &[("sad", ""), ("angry", "u64"), ("calm", "")]);
    let new = defining(
        new,
        "Part",
        DefinitionKind::Record,
        &[("mood", "Mood"), ("label", "string"), ("size", "f32")],
    );
    let (before, mut prepared) = (host.world().hash(), host.prepare(offer(owner(new, "").pack())));

    let foreseen = host.dry_run(&mut prepared).unwrap();
    for words in [
        "adds `armor`",
        "renames `hp` to `health`",
        "widens `size` from `i16` to `f32`",
        "adds the case `Mood.sad`",
        "(1 value)",
    ] {
        assert_has(&foreseen.changes[1], words);
    }
    assert_eq!((host.world().hash(), foreseen.losses.len()), (before, 0));
    assert_eq!(host.apply(&mut prepared).unwrap(), foreseen);
    let parts = json!([{ "mood": { "angry": 9 }, "label": "", "size": -3.0 }]);
    assert_eq!(
        thing(&host),
        json!({ "armor": 7, "mood": "calm", "parts": parts, "speed": 0.5, "health": 200 })
    );
}

#[test]
fn a_field_is_dropped_only_when_the_operator_says_so() {
    let mut host =
        with_thing(component("Thing", &[("kept", "u8"), ("gone", "string")]), "kept: 1, gone: precious");
    let mut prepared = host.prepare(offer(owner(component("Thing", &[("kept", "u8")]), "").pack()));
    let plan = host.dry_run(&mut prepared).unwrap();
    assert_eq!(plan.losses, ["`owner:Thing` loses the values of `gone`"]);
    assert_has(host.apply(prepared.approve(&Default::default())).unwrap_err(), "loses the values of `gone`");
    assert_eq!(thing(&host), json!({ "kept": 1, "gone": "precious" }));
    host.apply(prepared.approve(&plan)).unwrap();
    assert_eq!(thing(&host), json!({ "kept": 1 }));
}

#[test]
fn what_might_not_fit_needs_a_migration_unless_there_are_no_values() {
    let of = |ty| defining(component("Thing", &[("n", ty)]), "Mood", DefinitionKind::Enum, &[("calm", "")]);
    let wider = defining(
        component("Thing", &[("n", "Mood")]),
        "Mood",
        DefinitionKind::Enum,
        &[("calm", ""), ("sad", "")],
    );
    let pairs = [
        ("u32", "u16"),
        ("i8", "u64"),
        ("u32", "i32"),
        ("u32", "f32"),
        ("f64", "f32"),
        ("entity", "owned-entity"),
        ("option<u8>", "u8"),
    ];
    for (old, new) in pairs.map(|(old, new)| (of(old), of(new))).into_iter().chain([(wider, of("Mood"))]) {
        let new = owner(new, "").pack();
        assert_has(
            load(&mut with_thing(old.clone(), ""), new.clone()).unwrap_err(),
            "add a migration from version 1",
        );
        let mut empty = owner(old, "").builder().build().unwrap();
        assert_has(&load(&mut empty, new).unwrap().changes[1], "only while it has no values");
    }
    let mut newer = with_thing(marked(of("u8"), "version", "2"), "");
    assert_has(load(&mut newer, owner(of("u8"), "").pack()).unwrap_err(), "cannot go back to version 1");
}

pub fn ledger(version: &str, account: (&str, &str)) -> Host {
    let schemas =
        [marked(component("Account", &[account]), "version", version), event("Deposit", &[("coins", "u32")])];
    let deposits = script().timer(0, 1, [0.03, -1.0], &[2, 0, 0, 0]);
    let module = Puppet::new("ledger", &[], "", &schemas).init(deposits);
    module
        .system_with(&[], &[("stage", "late")], script().apply(Send, 0, 1, &[1, 0, 0, 0]))
        .builder()
        .build()
        .unwrap()
}

#[derive(Component)]
#[wardian(former = "Account")]
pub struct Coins {
    pub coins: u32,
}

pub fn texts(host: &Host) -> Vec<Json> {
    host.world().dump().iter().map(|it| it["components"]["ledger:Account"]["text"].clone()).collect()
}

#[test]
fn migrations_chain_from_any_version_and_reach_timers_and_queued_events() {
    #[derive(Component)]
    #[wardian(former = "Account")]
    struct Cents {
        cents: u32,
    }
    #[derive(Event)]
    struct Deposit {
        coins: u32,
    }
    let (mut first, mut second) = (ledger("1", ("coins", "u32")), ledger("2", ("cents", "u32")));
    (100..700).for_each(|coins| _ = first.world().spawn(Coins { coins }).unwrap());
    second.world().spawn(Cents { cents: 5 }).unwrap();
    first.world().send(wardian::Target::WORLD, Deposit { coins: 3 }).unwrap();

    let plan = first.load(test_module("ledger")).unwrap();
    assert_eq!(
        plan.changes[1],
        "`ledger:Account` migrates from version 1 to 2, migrates from version 2 to 3 (600 values)"
    );
    assert_eq!(texts(&first), Vec::from_iter((100..700).map(|coins| format!("{coins}00 cents"))));
    assert_eq!([lines(first.tick(DT)), lines(first.tick(DT))], [["300"], ["200"]]);

    second.load(test_module("ledger")).unwrap();
    assert_eq!(texts(&second), ["5 cents"]);
}

#[test]
fn a_migration_that_fails_on_the_last_entity_leaves_all_as_it_was() {
    let mut host = ledger("1", ("coins", "u32"));
    (13..3000).rev().for_each(|coins| _ = host.world().spawn(Coins { coins }).unwrap());
    let (before, mut prepared) =
        (host.world().hash(), host.prepare(Reload::new().load(test_module("ledger"))));
    let words =
        "`ledger:Account` cannot be upgraded: its migration from version 1 failed: thirteen is unlucky";
    assert_has(host.dry_run(&mut prepared).unwrap_err(), words);
    assert_has(host.apply(&mut prepared).unwrap_err(), words);
    assert_eq!(
        (host.world().hash(), host.modules()[0].version.as_str(), host.tick(DT).delivered),
        (before, "1.0.0", 1)
    );
}

#[test]
fn a_migration_cannot_give_bad_rows_capture_an_entity_or_outgrow_its_module() {
    let migrated = |ty, answer: &[u8]| {
        let [before, after] =
            [("u8", "1"), (ty, "2")].map(|(ty, n)| marked(component("Thing", &[("n", ty)]), "version", n));
        let result = [0, 64, answer.len() as u32].map(u32::to_le_bytes).concat();
        let module = owner(after.clone(), "").declare(|all| all.migrations.push(Migration { before, after }));
        let module = module
            .items(&wat::data(16, result))
            .items(&wat::data(64, answer))
            .export("migrate", "i32.const 16");
        let limits = crate::cast::limits(|limits| limits.store_bytes = 1000);
        let mut host =
            owner(component("Thing", &[("n", "u8")]), "").builder().limits(limits).build().unwrap();
        host.world().spawn_prefab("thing").unwrap();
        load(&mut host, module.pack()).map(|_| thing(&host))
    };
    assert_eq!(migrated("bool", &[1, 0, 0, 0, 1]).unwrap(), json!({ "n": true }));
    assert_has(migrated("bool", &[1, 0, 0, 0, 2]).unwrap_err(), "field `n`");
    assert_has(migrated("bool", &[]).unwrap_err(), "fewer rows");
    assert_has(migrated("bool", &[1, 0, 0, 0, 1, 1, 0, 0, 0, 1]).unwrap_err(), "more rows");
    assert_has(
        migrated("owned-entity", &[&[8, 0, 0, 0], &words(&[1])[..]].concat()).unwrap_err(),
        "would come to own entity 1",
    );
    let large = [&[6, 8, 0, 0, 2, 8, 0, 0, 0x80, 0x10][..], &[0; 2048]].concat();
    assert_has(migrated("bytes", &large).unwrap_err(), "`store_bytes`");
}

#[test]
fn an_old_dependent_goes_on_without_a_rebuild_and_keeps_the_new_field() {
    let public = |fields| marked(component("Thing", fields), "public", "write");
    let write = script().call("next-batch", &[0, 0]).call_on("write-batch", &[0, 0], &[9, 0, 0, 0]);
    let user = Puppet::new(
        "user",
        &["owner"],
        "write = ['owner:Thing']",
        &[component("owner:Thing", &[("hp", "u32")])],
    );
    let user = user.system_with(&[(TermOp::Write, 0)], &[], write);
    let mut host = user.add_to(owner(public(&[("hp", "u32")]), "hp: 1").builder()).build().unwrap();
    host.world().spawn_prefab("thing").unwrap();

    let mut new = flagged(public(&[("armor", "u8"), ("health", "u32")]), 1, "was", "hp");
    new.fields[0].default = vec![7];
    load(&mut host, owner(new, "").pack()).unwrap();
    assert_eq!((lines(host.tick(DT)).len(), thing(&host)), (0, json!({ "armor": 7, "health": 9 })));
}

#[test]
fn indexes_owners_enabled_bits_resources_and_subscriptions_come_along() {
    #[derive(Component, Debug, PartialEq)]
    struct Thing {
        n: u32,
        part: wardian_sdk::Owned,
    }
    #[derive(Event, Debug, PartialEq)]
    struct Ping {
        n: u32,
    }
    let module = |more: &[(&str, &str)], is_indexed| {
        let fields = [more, &[("n", "u32"), ("part", "owned-entity")]].concat();
        let thing =
            flagged(component("Thing", &fields), more.len(), if is_indexed { "index" } else { "plain" }, "");
        let rules = Schema::plain("Rules", wardian_abi::SchemaKind::Resource, &fields[..=more.len()]);
        owner(thing, "").declare(|all| all.schemas.extend([event("Ping", &fields[..=more.len()]), rules]))
    };
    let mut host = module(&[], false)
        .builder()
        .policy(crate::bank::policy("resources.'owner:Rules'.n = 4"))
        .build()
        .unwrap();
    let world = host.world().clone();
    let part = world.spawn(Thing { n: 1, part: Default::default() }).unwrap();
    let whole = world.spawn(Thing { n: 2, part: wardian_sdk::Owned(part) }).unwrap();
    world.set_enabled::<Thing>(part, false).unwrap();
    let (mut pings, handle, old) =
        (world.subscribe::<Ping>().unwrap(), world.find_type("owner:Thing"), world.snapshot());
    world.send_now(whole, Ping { n: 1 }).unwrap();

    load(&mut host, module(&[("first", "string")], true).pack()).unwrap();
    world.send_now(whole, Ping { n: 2 }).unwrap();
    assert_eq!(Vec::from_iter(pings.drain().into_iter().map(|ping| ping.event.n)), [1, 2]);
    assert_eq!(
        (world.find(field!(Thing.n), 2), world.is_enabled::<Thing>(part)),
        (Ok(vec![whole]), Ok(false))
    );
    assert_eq!(
        (world.dump_resources(), world.find_type("owner:Thing")),
        (json!({ "owner:Rules": { "first": "", "n": 4 } }), handle)
    );
    world.despawn(whole).unwrap();
    assert_eq!((world.entity_count(), old.owner_of(part)), (0, Ok(Some(whole.into()))));
}

#[test]
fn a_check_says_what_an_upgrade_would_do_with_no_world() {
    let version = |fields| data("owner", &[], &format!("[components.Thing]\nfields = {{ {fields} }}"), &[]);
    let check = Host::builder().load_bytes("owner.wasm", version("a = 'u8', b = 'u8'")).check();
    let plan = check.dry_run(offer(version("a = 'u16'"))).unwrap();
    assert_eq!(
        plan.changes[1],
        "`owner:Thing` widens `a` from `u8` to `u16`, drops `b`, which loses any values of it"
    );
}

#[test]
fn a_modules_upgrades_share_one_budget_of_fuel_and_of_bytes() {
    let module = |extra: &[(&str, &str)]| {
        let events = ["A", "B"].map(|name| event(name, extra));
        let timers = script().timer(0, 0, [9.0, -1.0], &[]).timer(0, 1, [9.0, -1.0], &[]).times(10);
        Puppet::new("owner", &[], "", &events).init(timers).wat()
    };
    let upgrade = |limits: &str| {
        let policy = crate::bank::policy(&format!("defaults.limits = {{ {limits} }}"));
        let mut host = module(&[]).builder().policy(policy).build().unwrap();
        load(&mut host, module(&[("pad", "array<u8, 10000>")]).pack())
    };
    upgrade("queued_bytes = 210_000").unwrap();
    assert_has(upgrade("queued_bytes = 110_000").unwrap_err(), "`queued_bytes`");
    assert_has(upgrade("fuel = 250_000, fuel_per_tick = 250_000").unwrap_err(), "`fuel_per_tick`");
}

#[test]
fn a_renamed_fields_old_name_can_be_given_to_a_new_field() {
    let mut host = with_thing(component("Thing", &[("hp", "u8")]), "hp: 9");
    let new = flagged(component("Thing", &[("hp", "bool"), ("health", "u8")]), 1, "was", "hp");
    for _ in 0..2 {
        load(&mut host, owner(new.clone(), "").pack()).unwrap();
        assert_eq!(thing(&host), json!({ "hp": false, "health": 9 }));
    }
}

#[test]
fn a_component_that_has_values_cannot_become_a_resource() {
    let mut host = with_thing(component("Thing", &[("n", "u8")]), "n: 9");
    let resource = Schema::plain("Thing", wardian_abi::SchemaKind::Resource, &[("n", "u8")]);
    let new = Wat::new("owner").declare(|all| all.schemas.push(resource));
    assert_has(load(&mut host, new.pack()).unwrap_err(), "it was a component and is now a resource");
    assert_eq!(thing(&host), json!({ "n": 9 }));
}
