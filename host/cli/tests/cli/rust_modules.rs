//! Modules with code, from source to a run, built as a modder builds them: outside any workspace.

use std::path::Path;

use serde_json::json;

use crate::project::{Output, Project, assert_says};

const CLOCK: &str = r#"
use wardian_sdk::prelude::*;

/// Counts ticks.
#[derive(Component)]
#[wardian(public = "write")]
pub struct Dial {
    pub ticks: u32,
    #[wardian(default = Hand::Long(3))]
    pub hand: Hand,
    pub draw: u64,
}

#[derive(Field)]
pub enum Hand { Short, Long(u8) }

fn advance(cx: &mut Cx, dials: Query<&mut Dial>) {
    let draw = cx.rng().bits();
    if cx.tick() == 2 {
        cx.log(Level::Info, "tock\x1b[2J");
        cx.log(Level::Debug, "for my author");
    }
    dials.for_each(cx, |dial| (dial.ticks, dial.draw) = (dial.ticks + 1, draw));
}

wardian_sdk::module!(|m| { m.system(Stage::Update, advance); });
"#;

const VANDAL: &str = r#"
mod deps;

use deps::clock::{Dial, Hand};
use wardian_sdk::prelude::*;

#[inline(never)]
fn give_up(tick: u64) {
    assert!(tick < 3, "smashed in tick {tick}");
}

fn smash(cx: &mut Cx, dials: Query<&mut Dial>) {
    assert_eq!(Dial::default().hand, Hand::Long(3));
    if cx.tick() >= 3 {
        dials.for_each(cx, |dial| dial.ticks = 999);
    }
    give_up(cx.tick());
}

wardian_sdk::module!(|m| { m.system(Stage::Late, smash); });
"#;

fn with_crate(project: Project, name: &str, more_manifest: &str, source: &str) -> Project {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let sdk = json!(root.join("guest-sdk/rust"));
    let cargo =
        format!("[package]\nname = 'cli-{name}'\nedition = '2024'\n[dependencies]\nwardian-sdk.path = {sdk}");
    project
        .with(&format!("{name}/Cargo.toml"), cargo)
        // The workspace's versions are the ones that are downloaded and compiled already.
        .with(&format!("{name}/Cargo.lock"), std::fs::read(root.join("Cargo.lock")).unwrap())
        .with(
            &format!("{name}/module.toml"),
            format!("[module]\nname = '{name}'\nversion = '1.0.0'\n{more_manifest}"),
        )
        .with(&format!("{name}/src/lib.rs"), source)
}

fn build(project: &Project, name: &str) -> Output {
    let mut command = project.command(&format!("build {name}"));
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    Output::of(command.env("CARGO_TERM_COLOR", "never"))
}

#[test]
fn one_module_is_built_against_another_and_its_fault_is_undone() {
    let project =
        with_crate(Project::empty(), "clock", "", CLOCK).with("clock/prefabs/watch.prefab", "{ Dial: {} }");
    let project =
        with_crate(project, "vandal", "[dependencies]\nclock = '1'\n[access]\nwrite = ['clock:*']", VANDAL);
    build(&project, "vandal").fails_saying(&["run `wardian build ./clock`", "does not compile"]);
    build(&project, "clock").succeeds();
    build(&project, "vandal").succeeds();

    let bindings = String::from_utf8(project.read("vandal/src/deps.rs")).unwrap();
    assert_says(&bindings, &["/// Counts ticks.", "#[wardian(default = Hand::Long(3))]"]);
    assert!(!bindings.contains("PersistenceInfo"), "{bindings}");
    let wasm = String::from_utf8_lossy(&project.read("vandal/vandal.wasm")).into_owned();
    assert!(wasm.contains("simd128"));
    assert_eq!(project.run("info vandal/vandal.wasm --json").json()["code"], true);

    let output = project.run("run clock vandal/vandal.wasm --spawn watch=2 --ticks 4").succeeds();
    assert_says(
        &output.stderr,
        &["[clock, tick 2] tock\\u{1b}[2J", "`vandal:smash` in tick 3", "give_up", "undone"],
    );
    assert_eq!(output.stderr.matches("smashed in tick").count(), 1, "{}", output.stderr);
    assert!(!output.stderr.contains("for my author"));
    assert_says(&output.stdout, &["clock:watch", "vandal:smash: 2 faults in ticks 3 to 4", "hash "]);

    let run = |options| {
        project.run(&format!("run . --spawn watch --ticks 4 --dump --json {options}")).succeeds().json()
    };
    let result = run("--seed 1");
    assert_eq!(result["world"][0]["components"]["clock:Dial"]["ticks"], 4);
    assert_eq!([&result["modules"][0]["faults"], &result["modules"][1]["faults"]], [0, 2]);
    assert_eq!([&result["faults"][0]["tick"], &result["faults"][0]["count"]], [3, 2]);
    assert_eq!(result["hash"], run("--seed 1")["hash"]);
    assert_ne!(result["world"], run("--seed 2")["world"]);

    let output = project.run("run . --spawn watch --ticks 9 --usage --check-purity").succeeds();
    assert_says(&output.stderr, &["[vandal, tick 5] quarantined"]);
    assert_says(&output.stdout, &["3 faults in ticks 3 to 5", "store_bytes", "the same on a fresh instance"]);
    let vandal = &project.run("run . --spawn watch --ticks 9 --json").json()["modules"][1];
    assert_eq!(
        (&vandal["state"], &vandal["limits"]["faults"]),
        (&json!("quarantined"), &json!({ "used": 3, "limit": 3 }))
    );
}

#[test]
fn check_purity_names_a_module_that_counts_in_a_static() {
    let source = CLOCK.replace("cx.rng().bits();", "RUNS.fetch_add(1, Relaxed);")
        + "use std::sync::atomic::{AtomicU64, Ordering::Relaxed}; static RUNS: AtomicU64 = AtomicU64::new(0);";
    let project =
        with_crate(Project::empty(), "miser", "", &source).with("miser/prefabs/watch.prefab", "{ Dial: {} }");
    build(&project, "miser").succeeds();
    project.run("run miser --spawn watch --ticks 3").succeeds();
    let output = project
        .run("run miser --spawn watch --ticks 3 --check-purity")
        .fails_saying(&["[miser, tick 2]", "`miser:advance`"]);
    assert_says(&output.stdout, &["`miser` keeps state in its memory"]);
}

#[test]
fn a_crate_that_forgot_the_module_macro_is_told_so() {
    let source = "#[derive(wardian_sdk::Component)]\npub struct Lonely;";
    let project = with_crate(Project::empty(), "forgetful", "", source);
    build(&project, "forgetful")
        .fails_saying(&["forgetful/src/lib.rs", "does not call `wardian_sdk::module!`"]);
    assert!(!project.path("forgetful/forgetful.wasm").exists());
}

#[test]
fn a_debug_build_names_the_lines_of_a_fault_inlined_or_not() {
    let source = "use wardian_sdk::prelude::*;
        #[inline(always)]
        fn inner(tick: u64) {
            assert!(tick > 1, \"too early\");
        }
        #[inline(never)]
        fn outer(cx: &mut Cx) {
            inner(cx.tick());
        }
        wardian_sdk::module!(|m| { m.system(Stage::Update, outer); });";
    let project = with_crate(Project::empty(), "lined", "", source);
    build(&project, "lined --debug").succeeds();
    let result = project.run("run lined/lined.wasm --ticks 1 --json").succeeds().json();
    let frames = &result["faults"][0]["backtrace"];
    assert_eq!(
        [&frames[0], &frames[1]],
        ["cli_lined::inner (src/lib.rs:4)", "cli_lined::outer (src/lib.rs:8)"],
        "{frames:#}"
    );
}

#[test]
fn the_usage_report_points_out_a_system_that_crosses_for_each_entity() {
    let project = Project::lamps("rust");
    project.edit(
        "lamps/src/lib.rs",
        "let dt =",
        "(0..300).for_each(|_| _ = cx.exists(Target::WORLD)); let dt =",
    );
    project.run_sharing("build lamps -o mods/lamps.wasm").succeeds();
    let run = |flag| project.run(&format!("run mods --spawn lamp=300 --ticks 2 {flag}")).succeeds();
    assert_says(
        &run("--usage").stdout,
        &["`lamps:burn` crossed to the host 30", "over 300 rows", "get_many"],
    );
    assert_eq!(run("--json").json()["modules"][0]["chatter"]["rows"], 300);
}
