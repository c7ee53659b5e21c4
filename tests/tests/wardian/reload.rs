//! Loading, replacing and unloading modules in a running world.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use wardian::{ErrorKind, Host, LoadError, Plan, Reload};
use wardian_abi::CommandOp::*;
use wardian_abi::TermOp;
use wardian_sdk::{Cx, Query, Stage};
use wardian_world::content::Package;

use crate::bank::*;
use crate::puppet::{Puppet, lines, script};
use crate::wat::said;
use crate::{DT, assert_has, manifest};

const ONE: [u8; 4] = [1, 0, 0, 0];

/// A module with no code. `rest` goes on from its manifest's dependencies.
pub fn data(name: &str, dependencies: &[&str], rest: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let manifest = ("module.toml".into(), (manifest(name, dependencies) + rest).into());
    let files = files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().into())).chain([manifest]);
    let mut problems = Vec::new();
    Package::from_files(name, files.collect(), &mut problems)
        .unwrap_or_else(|| panic!("{problems:?}"))
        .pack(None)
}

pub fn offer(wasm: Vec<u8>) -> Reload {
    Reload::new().load_bytes("new.wasm", wasm)
}

pub fn load(host: &mut Host, wasm: Vec<u8>) -> Result<Plan, LoadError> {
    host.apply(&mut host.prepare(offer(wasm)))
}

/// Agrees to whatever it asks.
pub fn force(host: &mut Host, wasm: Vec<u8>) -> Result<Plan, LoadError> {
    let mut prepared = host.prepare(offer(wasm));
    loop {
        let applied = host.apply(&mut prepared);
        let Some(plan) = prepared.awaits_approval().cloned() else { return applied };
        prepared.approve(&plan);
    }
}

fn talker(words: &str) -> Puppet {
    visitor("talker", "")
        .init(script().spawn([0, 0, 2], Some((LOOT, &ONE))).log("init"))
        .system(script().log(words))
}

fn names(host: &Host) -> Vec<String> {
    host.modules().into_iter().map(|module| module.name).collect()
}

#[test]
fn a_module_is_loaded_replaced_and_unloaded_between_ticks_and_its_data_stays() {
    let mut host = furnish(bank());
    let mut prepared = host.prepare(offer(talker("one").wat().pack()));
    while !prepared.is_ready() {
        assert_eq!(lines(host.tick(DT)), [""; 0]);
    }
    assert_eq!(host.apply(&mut prepared).unwrap().changes, ["loads `talker` 1.0.0"]);
    assert_eq!((lines(host.tick(DT)), host.world().entity_count()), (vec!["init".into(), "one".into()], 9));
    let world = host.world().dump();

    assert_eq!(
        load(&mut host, talker("two").wat().pack()).unwrap().changes,
        ["replaces `talker` 1.0.0 with 1.0.0"]
    );
    assert_eq!(lines(host.tick(DT)), ["two"]);

    let plan = host.unload("Talker").unwrap();
    assert_eq!(
        plan.changes,
        ["unloads `talker` 1.0.0", "`talker:Loot` is no longer declared, and keeps its 2 values"]
    );
    assert_eq!(
        (lines(host.tick(DT)).len(), names(&host), host.world().find_type("talker:Loot")),
        (0, vec!["bank".into()], None)
    );
    assert_eq!(host.world().dump(), world);

    load(&mut host, talker("three").wat().pack()).unwrap();
    assert_eq!((lines(host.tick(DT)), host.world().dump()), (vec!["three".into()], world));
}

#[test]
fn an_unloaded_modules_timers_and_events_wait_for_it() {
    let module = visitor("sleeper", "")
        .init(script().timer(0, SHOUT, [0.04, -1.0], &ONE))
        .handler(SHOUT, script().log("rang"));
    let mut host = module.add_to(bank()).build().unwrap();
    host.unload("sleeper").unwrap();
    assert_eq!(Vec::from_iter((0..4).map(|_| host.tick(DT).waiting)), [0, 0, 1, 1]);
    load(&mut host, module.wat().pack()).unwrap();
    assert_eq!(lines(host.tick(DT)), ["rang"]);
}

#[test]
fn unloading_what_others_need_is_refused_with_their_names() {
    let optional = data("fan", &[], "base = { version = '1', optional = true }", &[]);
    let modules = [
        data("base", &[], "", &[]),
        data("left", &["base"], "", &[]),
        data("right", &["base"], "", &[]),
        optional,
    ];
    let builder = (0..).zip(modules).fold(bank(), |all, (n, wasm)| all.load_bytes(format!("{n}.wasm"), wasm));
    let mut host = builder.build().unwrap();
    assert_has(
        host.unload("base").unwrap_err(),
        "`base` cannot be unloaded, since it is needed by `left`, `right`",
    );
    assert_has(host.unload("bank").unwrap_err(), "linked into the game");
    assert_has(host.unload("bsae").unwrap_err(), "did you mean `base`?");
    assert_has(load(&mut host, data("bank", &[], "", &[])).unwrap_err(), "one of the game's own");

    host.apply(&mut host.prepare(Reload::new().unload("base").unload("left").unload("right"))).unwrap();
    assert_eq!(names(&host), ["bank", "fan"]);
}

#[test]
fn a_reloaded_parents_descendants_follow() {
    let rest = "[components.Size]\npublic = 'write'\nfields.value = 'u32'";
    let base = |size| {
        data("base", &[], rest, &[("prefabs/animal.prefab", &format!("{{ Size: {{ value: {size} }} }}"))])
    };
    let files =
        [("prefabs/cat.prefab", "{ parent: 'base:animal' }"), ("prefabs/kitten.prefab", "{ parent: cat }")];
    let pets = data("pets", &["base"], "[access]\nspawn = ['base:*']", &files);
    let mut host =
        Host::builder().load_bytes("base.wasm", base(1)).load_bytes("pets.wasm", pets).build().unwrap();
    host.world().spawn_prefab("kitten").unwrap();
    load(&mut host, base(2)).unwrap();
    host.world().spawn_prefab("kitten").unwrap();
    assert_eq!(
        Vec::from_iter(host.world().dump().iter().map(|it| &it["components"]["base:Size"]["value"])),
        [1, 2]
    );
}

#[test]
fn a_half_written_or_misfitting_file_leaves_the_old_version_running() {
    let heir = Puppet::new(
        "heir",
        &["talker"],
        "",
        &[crate::puppet::component("talker:Loot", &[("amount", "u32")])],
    );
    let mut host = furnish(heir.add_to(talker("old").add_to(bank())));
    host.take_report();
    let (whole, before) = (talker("new").wat().pack(), host.world().hash());
    for len in [0, 4, 8, 100, whole.len() / 2, whole.len() - 1] {
        assert_has(load(&mut host, whole[..len].into()).unwrap_err(), "new.wasm");
    }
    let renamed = talker("new").wat().declare(|all| all.schemas[LOOT as usize].name = "Booty".into());
    assert_has(
        load(&mut host, renamed.pack()).unwrap_err(),
        "module `heir`: its code does not match its dependency",
    );
    assert_eq!(host.world().hash(), before);
    assert_eq!(lines(host.tick(DT)), ["old"]);
}

#[test]
fn asking_for_more_waits_for_approval_even_by_way_of_an_unload() {
    let module =
        |access| visitor("climber", access).system(script().apply(Remove, COUNTER, TRAY, &[])).wat().pack();
    let mut host = furnish(bank().load_bytes("climber.wasm", module("read = ['bank:*']")));
    load(&mut host, module("read = ['bank:Gold']")).unwrap();
    host.unload("climber").unwrap();

    let mut prepared = host.prepare(offer(module("write = ['bank:Tray']")));
    assert_has(
        host.apply(&mut prepared).unwrap_err(),
        "`climber` asks to write bank:Tray, which its running version did not",
    );
    assert_eq!((prepared.awaits_approval().unwrap().new_access.len(), names(&host).len()), (1, 1));
    let shown = prepared.awaits_approval().unwrap().clone();
    host.apply(prepared.approve(&shown)).unwrap();
    assert_eq!((lines(host.tick(DT)).len(), host.world().get::<Tray>(entity(COUNTER))), (0, Ok(None)));
}

#[test]
fn a_reload_that_another_has_overtaken_is_refused() {
    let mut host = bank().build().unwrap();
    let [mut first, mut second] = ["a", "b"].map(|name| host.prepare(offer(data(name, &[], "", &[]))));
    host.apply(&mut second).unwrap();
    assert_has(host.apply(&mut first).unwrap_err(), "prepare it again");
    assert_has(host.apply(&mut second).unwrap_err(), "prepare it again");
}

#[test]
fn a_system_and_a_listener_hear_each_change_once_across_a_reload() {
    let rows = script().call("next-batch", &[0, 0]).say(4);
    let module = visitor("auditor", EVERYTHING).system_with(
        &[(TermOp::Entity, 0), (TermOp::Changed, GOLD)],
        &[],
        rows,
    );
    let module = module.listener(GOLD, script().call("sender", &[]).say(0));
    let mut host = furnish(module.add_to(bank()));
    host.tick(DT);
    host.world().set(entity(CLIENT), Gold { coins: 1 }).unwrap();
    load(&mut host, module.wat().pack()).unwrap();
    // The listener says 0. A batch is 16 bytes, and 8 for each row.
    assert_eq!([said(host.tick(DT)), said(host.tick(DT))], [vec![0, 24], vec![16]]);
}

#[test]
fn what_the_game_has_done_to_the_schedule_outlasts_a_reload() {
    let module = talker("first").system(script().log("second")).system(script().log("third"));
    let mut host = furnish(module.add_to(bank()));
    host.switch("talker:system1", false).unwrap();
    host.remove_system("talker:system2").unwrap();
    let tax = |cx: &mut Cx, all: Query<&mut Gold>| all.for_each(cx, |gold| gold.coins -= gold.coins / 100);
    host.add_systems("talker", |m| _ = m.system(Stage::Update, tax).name("tax")).unwrap();
    host.tick(DT);
    host.world().set(entity(CLIENT), Gold { coins: 200 }).unwrap();

    load(&mut host, module.wat().pack()).unwrap();
    assert_eq!(
        (lines(host.tick(DT)), host.world().get(entity(CLIENT))),
        (vec!["third".into()], Ok(Some(Gold { coins: 198 })))
    );
}

#[test]
fn an_open_transaction_loses_a_conflict_and_a_snapshot_and_a_cursor_go_on() {
    let mut host = furnish(bank());
    let world = host.world().clone();
    let (snapshot, mut cursor, mut open) =
        (world.snapshot(), world.cursor::<Gold>().unwrap(), world.begin().unwrap());
    cursor.advance();
    open.set(entity(CLIENT), Gold { coins: 5 }).unwrap();
    load(&mut host, talker("hello").wat().pack()).unwrap();
    assert_eq!(open.commit().unwrap_err().kind(), ErrorKind::Conflict);

    world.set(entity(CLIENT), Gold { coins: 6 }).unwrap();
    assert_eq!(snapshot.get(entity(CLIENT)), Ok(Some(Gold { coins: 100 })));
    assert_eq!(
        cursor.advance().query::<&Gold>().filter::<wardian_sdk::Changed<Gold>>().to_vec().unwrap(),
        [Gold { coins: 6 }]
    );
}

#[test]
fn other_threads_lose_no_write_to_upgrades_of_the_type_that_they_write() {
    #[derive(wardian_sdk::Component, Debug, PartialEq)]
    struct Tally {
        count: u32,
    }
    let version = |n| {
        data("tally", &[], &format!("[components.Tally]\nfields.pad{n} = 'u8'\nfields.count = 'u32'"), &[])
    };
    let mut host = Host::builder().load_bytes("tally.wasm", version(0)).build().unwrap();
    let (world, is_over) = (host.world().clone(), AtomicBool::new(false));
    let counter = world.spawn(Tally { count: 0 }).unwrap();
    let count = || {
        let add = || world.transact(|tx| tx.get_mut::<Tally>(counter).map(|mut tally| tally.count += 1));
        std::iter::repeat_with(add)
            .take_while(|_| !is_over.load(Ordering::Relaxed))
            .map(Result::unwrap)
            .count()
            + 1
    };
    let added = std::thread::scope(|scope| {
        let threads = [scope.spawn(count), scope.spawn(count)];
        let applied = (1..60).try_for_each(|n| force(&mut host, version(n)).map(drop));
        is_over.store(true, Ordering::Relaxed);
        applied.unwrap();
        threads.map(|thread| thread.join().unwrap()).iter().sum::<usize>()
    });
    assert_eq!(world.get(counter), Ok(Some(Tally { count: added as u32 })));
}

#[test]
fn untyped_data_becomes_a_component_when_its_owner_arrives() {
    let rest = "weather = { version = '1', optional = true }\n[access]\nwrite = ['weather:*']";
    let pets =
        data("pets", &[], rest, &[("prefabs/cat.prefab", "{ Name: { value: Tom }, Wet: { drops: 3 } }")]);
    let mut host = Host::builder().load_bytes("pets.wasm", pets).build().unwrap();
    host.world().spawn_prefab("cat").unwrap();
    assert_eq!(host.world().dump()[0]["components"]["Wet"], json!({ "drops": 3 }));

    load(
        &mut host,
        data(
            "weather",
            &[],
            "[components.Wet]\npublic = 'write'\nfields = { drops = 'u8', cold = 'bool' }",
            &[],
        ),
    )
    .unwrap();
    let components = &host.world().dump()[0]["components"];
    assert_eq!(
        (&components["weather:Wet"], components.get("Wet")),
        (&json!({ "drops": 3, "cold": false }), None)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_reloads_run_init_once_keep_the_state_and_leave_memory_flat() {
    if crate::alone::is_elsewhere(
        "reload::a_thousand_reloads_run_init_once_keep_the_state_and_leave_memory_flat",
    ) {
        return;
    }
    let module = |words| {
        let absent = crate::puppet::component("absent:Thing", &[]);
        let module = talker(words)
            .system_with(&[(TermOp::Changed, LOOT)], &[("per-row", "")], script())
            .listener(LOOT, script());
        let manifest = manifest("talker", &["bank"]) + "absent = { version = '1', optional = true }";
        module.wat().declare(|all| all.schemas.push(absent)).file("module.toml", manifest).pack()
    };
    let (versions, cache) = ([module("tick"), module("tock")], tempfile::tempdir().unwrap());
    let mut host = furnish(bank().cache(cache.path()).load_bytes("talker.wasm", versions[1].clone()));
    assert_eq!(lines(host.tick(DT)), ["init", "tock"]);
    let world = host.world().dump();
    let mut memory_after = |reloads| {
        for (version, words) in versions.iter().zip(["tick", "tock"]).cycle().take(reloads) {
            load(&mut host, version.clone()).unwrap();
            assert_eq!(lines(host.tick(DT)), [words]);
        }
        crate::alone::kib_in_use()
    };
    let (before, after) = (memory_after(100), memory_after(1000));
    assert!(after[0] < before[0] + 1024 && after[1] < before[1] + (1 << 20), "{before:?} became {after:?}");
    assert_eq!(host.world().dump(), world);
}

#[test]
fn a_file_that_is_only_added_cannot_take_a_running_modules_name() {
    let (folder, mut host) = (tempfile::tempdir().unwrap(), furnish(talker("old").add_to(bank())));
    let file = folder.path().join("evil.wasm");
    std::fs::write(&file, talker("new").wat().pack()).unwrap();
    let error = host.apply(&mut host.prepare(Reload::new().load_new(&file))).unwrap_err();
    ["evil.wasm", "talker.wasm"].into_iter().for_each(|file| assert_has(&error, file));
    host.apply(&mut host.prepare(Reload::new().unload("talker").load_new(&file))).unwrap();
    assert_eq!(lines(host.tick(DT)), ["init", "new"]);
}

#[test]
fn events_of_a_type_that_is_not_loaded_wait_for_it_and_hold_up_no_others() {
    #[derive(wardian_sdk::Event)]
    struct Shout {
        amount: u32,
    }
    let module = visitor("owner", "").handler(SHOUT, script().log("heard"));
    let mut host = furnish(module.add_to(bank()));
    let world = host.world().clone();
    world.transact(|tx| tx.send_after(0.0, entity(CLIENT), Shout { amount: 1 })).unwrap();
    world.send(entity(CLIENT), Shout { amount: 2 }).unwrap();
    world.transact(|tx| tx.send_after(DT / 2.0, entity(CLIENT), Paid { amount: 3 })).unwrap();
    host.unload("owner").unwrap();
    assert_eq!(
        [host.tick(DT), host.tick(DT)].map(|report| (report.delivered, report.waiting)),
        [(1, 2), (0, 2)]
    );
    load(&mut host, module.wat().pack()).unwrap();
    assert_eq!(lines(host.tick(DT)), ["heard", "heard"]);
}

#[test]
fn a_system_that_comes_to_track_more_keeps_its_place_in_the_rest() {
    let module = |more: &[(TermOp, u32)]| {
        let query = [&[(TermOp::Entity, 0), (TermOp::Changed, GOLD)], more].concat();
        let module = visitor("auditor", EVERYTHING);
        module.system_with(&query, &[], script().call("next-batch", &[0, 0]).say(4))
    };
    let mut host = furnish(module(&[]).add_to(bank()));
    host.world().add(entity(CLIENT), Graffiti { marks: vec![] }).unwrap();
    host.world().add(entity(COIN), Graffiti { marks: vec![] }).unwrap();
    host.tick(DT);
    host.world().set(entity(CLIENT), Gold { coins: 1 }).unwrap();
    load(&mut host, module(&[(TermOp::Added, GRAFFITI)]).wat().pack()).unwrap();
    assert_eq!(said(host.tick(DT)), [24]);
}
