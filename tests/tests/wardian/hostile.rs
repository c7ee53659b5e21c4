//! Hostile modules beside the sample game, which must end just as it does without them.

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use serde_json::Value as Json;
use wardian::{Builder, Host, Limits, ModuleState, Policy, Reload, Rules};
use wardian_abi::CommandOp::*;
use wardian_abi::{Definition, DefinitionKind, Field, Migration, Schema, TermOp};

use crate::puppet::{Puppet, Script, Word, command, component, event, marked, script, words};
use crate::samples::samples;
use crate::wat::{Wat, data};
use crate::{DT, assert_has};

const TICKS: usize = 12;
const ONE: [u8; 4] = [1, 0, 0, 0];

// The indices of its schemas.
const JUNK: u32 = 0;
const NOISE: u32 = 1;
const ODD: u32 = 2;
const TEXT: u32 = 3;
const HEALTH: u32 = 4;
const DAMAGE: u32 = 5;
const SACK: u32 = 6;

fn schemas() -> Vec<Schema> {
    let members = ["on", "off"].map(|name| Field::plain(name, "")).into();
    let mood =
        Definition { name: "Mood".into(), kind: DefinitionKind::Enum as u32, members, doc: String::new() };
    vec![
        component("Junk", &[("n", "u32")]),
        event("Noise", &[("n", "u32")]),
        Schema { definitions: vec![mood], ..component("Odd", &[("flag", "bool"), ("mood", "Mood")]) },
        component("Text", &[("text", "string")]),
        component("health:Health", &[("current", "f32")]),
        event("health:Damage", &[("amount", "f32")]),
        component("Sack", &[("item", "owned-entity")]),
    ]
}

fn villain() -> Puppet {
    Puppet::new("villain", &["health"], "read = ['*']\nlisten = ['*']", &schemas())
}

fn game() -> Builder {
    samples(&["motion", "health", "wildlife", "terrarium", "armor"]).seed(7)
}

/// The game's entities by id, without the villain's own data, and its resources.
fn state(host: &Host) -> (Vec<Json>, Json) {
    let mut entities = host.world().dump();
    entities.retain_mut(|entity| {
        let components = entity["components"].as_object_mut().unwrap();
        components.retain(|name, _| !name.starts_with("villain:"));
        !components.is_empty()
    });
    entities.sort_by_key(|entity| entity["id"].to_string());
    (entities, host.world().dump_resources())
}

/// The game alone. Keeping it keeps its compiled code for the others.
static UNDISTURBED: LazyLock<Mutex<Host>> = LazyLock::new(|| {
    let mut host = game().build().unwrap();
    (0..TICKS).for_each(|_| drop(host.tick(DT)));
    Mutex::new(host)
});

/// A creature that lives throughout.
fn creature() -> u64 {
    let (entities, _) = state(&UNDISTURBED.lock().unwrap());
    let is_alive = |entity: &&Json| entity["components"].get("health:Health").is_some();
    entities.iter().find(is_alive).unwrap()["id"].as_str().unwrap().parse().unwrap()
}

/// A tenth of the defaults or less, so that an unoptimised host gets through the floods.
fn small(limits: &mut Limits) {
    (limits.fuel, limits.fuel_per_tick, limits.host_calls) = (4_000_000, 6_000_000, 5000);
    (limits.memory, limits.transaction, limits.store_bytes) = (16 << 20, 16 << 20, 16 << 20);
    (limits.entities, limits.timers, limits.queued_events, limits.queued_bytes) =
        (20_000, 2000, 1000, 1 << 20);
}

/// Returns all that was said of the villain, and the slowest tick.
#[track_caller]
fn contain(villain: &Wat, limits: fn(&mut Limits)) -> (String, Host, Duration) {
    let expected = state(&UNDISTURBED.lock().unwrap());
    let policy = Policy::default().module("villain", Rules::default().limits(limits)).unwrap();
    let mut host = villain.add_to(game()).policy(policy).keep_going(true).build().unwrap();
    let (mut said, mut slowest) =
        (Vec::from_iter(host.problems().iter().map(ToString::to_string)), Duration::ZERO);
    for report in (0..TICKS).map(|_| host.tick(DT)) {
        assert!(report.faults.iter().all(|fault| fault.module == "villain"), "{:?}", report.faults);
        slowest = slowest.max(report.time);
        said.extend(report.faults.iter().map(ToString::to_string));
        said.extend(report.logs.into_iter().filter(|line| line.module == "villain").map(|line| line.message));
    }
    assert!(state(&host) == expected, "the game has ended otherwise");
    for module in host.modules() {
        assert!(
            module.name == "villain" || module.state == ModuleState::Running && module.usage.postponed == 0
        );
        // A tick's last run may overdraw its fuel and time, and the count that ends a run is one too many.
        let most = |name| if matches!(name, "fuel_per_tick" | "time") { 2.2 } else { 1.1 };
        assert!(module.headroom.iter().all(|one| one.fraction() <= most(one.name)), "{:?}", module.headroom);
    }
    said.dedup();
    (said.join("\n"), host, slowest)
}

fn doing(script: Script) -> Wat {
    villain().system(script).wat()
}

fn in_wat(body: &str) -> Wat {
    villain().wat().system(body)
}

/// Each with what must be said of it.
fn gluttons() -> Vec<(Wat, &'static str)> {
    let noise = |script: Script| script.apply(Send, 0, NOISE, &ONE);
    let text = [&4002_u32.to_le_bytes()[..], &[0xa0, 0x1f], &[b'x'; 4000]].concat();
    let fill = "(drop (memory.grow (i32.const 200)))
        (loop (memory.fill (i32.const 0x40000) (i32.const 7) (i32.const 12000000)) br 0)";
    let grow = "(drop (memory.grow (i32.const 100)))";
    vec![
        (in_wat("(loop br 0)"), "endless loop"),
        (
            villain()
                .handler(DAMAGE, script().forever())
                .handler(NOISE, script().forever())
                .system(noise(script()))
                .wat(),
            "endless loop",
        ),
        (villain().listener(HEALTH, script().forever()).wat(), "endless loop"),
        (villain().wat().export("describe", "(loop br 0) unreachable"), "endless loop"),
        (villain().wat().items("(func $start (loop br 0)) (start $start)"), "endless loop"),
        (in_wat("(call $down)").items("(func $down (call $down) (call $down))"), "overflowed its stack"),
        (in_wat(&format!("(loop {grow} br 0)")), "bytes of memory"),
        // Each of the two is within the limit.
        (in_wat(grow).items("(memory $second 200)"), "bytes of memory"),
        (
            in_wat(grow).beside("(core module $m (memory 200)) (core instance (instantiate $m))"),
            "bytes of memory",
        ),
        (in_wat(fill), "fuel"),
        (doing(script().spawn([0, 0, 4096], Some((JUNK, &ONE))).forever()), "fuel"),
        (doing(script().spawn([0, 0, 4096], Some((JUNK, &ONE))).times(100)), "`entities`"),
        (doing(script().spawn([0, 0, 1000], Some((TEXT, &text))).times(3)), "`store_bytes`"),
        (doing(noise(script()).forever()), "`queued_events`"),
        (villain().system(noise(script())).handler(NOISE, noise(noise(script()))).wat(), "`queued_events`"),
        (
            villain()
                .system(noise(script()))
                .handler(NOISE, script().call_on("send-now", &[0, NOISE.into()], &ONE).times(2))
                .wat(),
            "`depth`",
        ),
        (doing(script().timer(0, NOISE, [0.0, 0.0], &ONE).times(1000)), "`timers`"),
        (doing(script().log("spam").times(4000)), "`log`"),
        (doing(script().call("exists", &[1]).forever()), "`host_calls`"),
        (
            doing(script().call("types", &[]).call("schema-of", &[ODD.into()]).forever()),
            "`villain:system0` faulted",
        ),
    ]
}

#[test]
fn endless_loops_growth_and_floods_are_contained() {
    gluttons().into_iter().for_each(|(villain, words)| assert_has(contain(&villain, small).0, words));
}

#[test]
#[ignore = "takes minutes unless it is optimised"]
fn they_are_contained_under_the_default_limits_too() {
    for (number, (villain, words)) in gluttons().into_iter().enumerate() {
        let (said, _, slowest) = contain(&villain, |_| {});
        println!("{number} ({words}): slowest tick {slowest:?}; {:?}", said.lines().next());
    }
}

#[test]
fn malformed_bytes_and_invented_handles_are_faults() {
    let (creature, set) = (creature(), |schema, row: &[u8]| script().apply(Set, creature(), schema, row));
    let batch = |data: &[u8]| {
        let walk = script().call("next-batch", &[0, 0]).call_on("write-batch", &[0, 0], data);
        villain()
            .init(script().spawn([0, 0, 3], Some((JUNK, &ONE))))
            .system_with(&[(TermOp::Write, JUNK)], &[], walk)
            .wat()
    };
    let mut cut = command(Set, creature, JUNK, &ONE);
    cut.splice(13..17, [0xff; 4]);
    let cases = [
        (batch(&[0; 8]), "expected 12 bytes"),
        (batch(&[0; 16]), "4 bytes too many"),
        (doing(set(ODD, &[2, 0, 0, 0, 0])), "field `flag`"),
        (doing(set(ODD, &[1, 2, 0, 0, 0])), "field `mood`"),
        (doing(set(TEXT, &[3, 0, 0, 0, 2, 0xc3, 0x28])), "UTF-8"),
        (doing(script().call_on("log", &[2], &[0xc3, 0x28])), "utf-8"),
        (doing(set(TEXT, &[0xff, 0xff, 0xff, 0xff, 1])), "runs past the end"),
        (doing(set(TEXT, &[5, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x0f])), "field `text`"),
        (doing(script().call_on("apply", &[], &cut)), "cut short"),
        (doing(script().call_with("apply", &[Word::Number(0), Word::Number(u32::MAX.into())])), "faulted"),
        (doing(script().call("get", &[creature, 99])), "is no component"),
        (doing(script().call("get", &[creature, 0x8fff_fff0])), "is no component"),
        (doing(script().call("next-batch", &[7, 0])), "it has no query 7"),
        (doing(script().apply(Spawn, creature, 0, &words(&[0, 0, 1]))), "not among its next reserved ids"),
        (
            villain()
                .system(script().apply(Send, 0, NOISE, &ONE))
                .handler(NOISE, script().answer(9, None))
                .wat(),
            "9 is no flow",
        ),
    ];
    for (villain, words) in cases {
        let (said, host, _) = contain(&villain, small);
        assert_has(said, words);
        assert_eq!(
            host.modules().iter().filter(|module| module.state == ModuleState::Quarantined).count(),
            1
        );
    }
}

#[test]
fn invented_ids_and_side_doors_are_refused() {
    let creature = creature();
    let deeds = [
        (script().apply(Set, 0x1234_5678, JUNK, &ONE), "there is no entity"),
        (script().spawn([1 << 63 | 77, 0, 1], None), "no loaded module has the prefab"),
        (script().apply(Set, creature, HEALTH, &[0; 4]), "may not write `health:Health`"),
        (script().apply(Enable, creature, HEALTH, &[0]), "may not write `health:Health`"),
        (script().apply(Send, creature, DAMAGE, &1e9_f32.to_le_bytes()), "may not send `health:Damage`"),
        (script().apply(Despawn, creature, 0, &[]), "may not despawn"),
        (script().spawn([0, 0, 1], Some((SACK, &words(&[creature])))), "takes the right to despawn it"),
        (script().call("clone-entity", &[creature]), "may not spawn"),
        (script().apply(Merge, 0, 0, &words(&[5])), "may not manage sectors"),
        (script().apply(Switch, 0, 0, b"\0wildlife:breed"), "may not replace"),
        (script().apply(Shutdown, 0, 0, &[]), "may not end the game"),
    ];
    for (deed, words) in deeds {
        assert_has(contain(&doing(deed), small).0, words);
    }
    let forged = villain().wat().declare(|all| all.schemas.push(component("health:Immortal", &[])));
    assert_has(contain(&forged, small).0, "`health` declares no `Immortal`");
}

#[test]
fn sleep_files_and_sockets_lead_nowhere() {
    let imports = r#"
        (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "path_open"
            (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "sock_accept" (func $accept (param i32 i32 i32) (result i32)))"#;
    let hour = [&words(&[0, 0, 1]), &words(&[3_600_000_000_000, 0, 0])[..]].concat();
    let cases = [
        ("(call $poll (i32.const 1024) (i32.const 2048) (i32.const 1) (i32.const 2112))", "aaaaaaaaaaaaaaaa"),
        (
            "(call $open (i32.const 3) (i32.const 0) (i32.const 512) (i32.const 10) (i32.const 0)
                (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 2048))",
            // EBADF: there is no folder to start from.
            "aaaaaaaaaaaaaaai",
        ),
        ("(call $accept (i32.const 3) (i32.const 0) (i32.const 2048))", "faulted"),
    ];
    for (call, words) in cases {
        let module = in_wat(&format!("(call $say (i64.extend_i32_u {call}))")).imports(imports);
        assert_has(
            contain(&module.items(&data(1024, &hour)).items(&data(512, "Cargo.toml")), small).0,
            words,
        );
    }
}

#[test]
fn escapes_and_markup_stay_text() {
    let nasty = "\x1b]0;owned\x07\r<script>\u{202e}";
    let panic = script().log(nasty).call_on("panicking", &[], nasty.as_bytes()).trap();
    let named = |name: &str| villain().wat().declare(|all| all.schemas.push(component(name, &[])));
    for villain in [doing(panic), named(nasty), named("<b>Bold</b>")] {
        let (said, ..) = contain(&villain, small);
        assert!(said.contains("<script>") || said.contains("<b>"), "{said}");
        assert!(!said.contains(['\x1b', '\x07', '\r', '\u{202e}']), "{said:?}");
    }
}

#[test]
fn a_migration_that_never_ends_or_takes_anothers_type_changes_nothing() {
    let (_, mut host, _) =
        contain(&villain().init(script().spawn([0, 0, 3], Some((JUNK, &ONE)))).wat(), small);
    let upgraded = |name: &str| {
        let [before, after] =
            ["1", "2"].map(|version| marked(component(name, &[("n", "u32")]), "version", version));
        let module = villain().wat().export("migrate", "(loop br 0) unreachable").declare(|all| {
            all.schemas[0] = marked(component("Junk", &[("n", "u32")]), "version", "2");
            all.migrations.push(Migration { before, after });
        });
        Reload::new().load_bytes("villain.wasm", module.pack())
    };
    let before = host.world().hash();
    assert_has(host.apply(&mut host.prepare(upgraded("Junk"))).unwrap_err(), "endless loop");
    assert_has(
        host.apply(&mut host.prepare(upgraded("health:Health"))).unwrap_err(),
        "not one of its own types",
    );
    assert_eq!(host.world().hash(), before);
}

#[test]
fn a_file_that_takes_too_long_to_compile_is_refused_and_the_game_starts() {
    let tangle =
        "(local.set 0 (i64.rotl (i64.mul (local.get 0) (local.get 0)) (local.get 0)))".repeat(20_000);
    let slow = in_wat("(drop (call $slow (local.get $tick)))")
        .items(&format!("(func $slow (param i64) (result i64) {tangle} local.get 0)"));
    assert_has(contain(&slow, |limits| limits.compile_time = Duration::from_millis(1)).0, "`compile_time`");
}
