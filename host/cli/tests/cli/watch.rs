//! Reloading from the command line.

use std::fs;

use crate::project::{Project, assert_says};
use crate::running::Running;

fn bees(version: &str, rest: &str) -> String {
    format!("[module]\nname = 'bees'\nversion = '{version}'\n[components.Hive]\n{rest}")
}

fn apiary() -> Project {
    Project::empty()
        .with("mods/bees/module.toml", bees("1.0.0", "fields = { honey = 'u8', wax = 'u8' }"))
        .with("mods/bees/prefabs/hive.prefab", "{ Hive: { honey: 3 } }")
}

#[test]
fn a_watched_run_follows_its_files_and_outlives_bad_ones() {
    let project = apiary();
    let save = |file: &str, text: &str| fs::write(project.path(file), text).unwrap();
    let mut run = Running::start(project.command("run mods --watch --spawn hive=2"));

    save("mods/bees/module.toml", &bees("1.1.0", "fields = { honey = 'u32', wax = 'u8' }"));
    assert_says(&run.until("(2 values)"), &["replaces `bees` 1.0.0 with 1.1.0", "widens `honey`"]);

    save("mods/bees/prefabs/hive.prefab", "{ Hive: { hony: 3 } }");
    assert_says(&run.until("not reloaded"), &["hive.prefab:1", "did you mean `honey`?"]);
    save("mods/bees/prefabs/hive.prefab", "{ Hive: {} }");
    run.until("replaces `bees` 1.1.0 with 1.1.0");

    for (version, answer, outcome) in
        [("2.0.0", "no", "not reloaded"), ("2.0.10", "yes", "replaces `bees` 1.1.0 with 2.0.10")]
    {
        save("mods/bees/module.toml", &bees(version, "fields.honey = 'u32'\n[access]\nread = ['*']"));
        assert_says(&run.until("Type `yes`"), &["`bees` asks to read *"]);
        run.answer("yes");
        assert_says(&run.until("Type `yes`"), &["loses the values of `wax`"]);
        run.answer(answer);
        run.until(outcome);
    }
    project.run("build mods/bees -o mods/wasps.wasm").succeeds();
    assert_says(&run.until("not reloaded"), &["mods/wasps.wasm"]);
    fs::remove_file(project.path("mods/wasps.wasm")).unwrap();
    fs::rename(project.path("mods/bees"), project.path("bees")).unwrap();
    assert_says(&run.until("keeps its 2 values"), &["unloads `bees`"]);
}

#[test]
fn a_module_that_was_left_out_joins_once_what_it_needs_is_dropped_in() {
    let needs = "[module]\nname = 'bears'\nversion = '1.0.0'\n[dependencies]\nfish = '1'";
    let project = apiary()
        .with("mods/bears/module.toml", needs)
        .with("fish/module.toml", "module = { name = 'fish', version = '1.0.0' }");
    let run = Running::start(project.command("run mods --watch --keep-going"));
    project.run("build fish -o mods/fish.wasm").succeeds();
    assert_says(&run.until("loads `bears`"), &["loads `fish`"]);

    fs::remove_file(project.path("mods/fish.wasm")).unwrap();
    assert_says(&run.until("not reloaded"), &["needed by `bears`"]);
}

#[test]
fn check_says_what_an_upgrade_would_change() {
    let project =
        apiary().with("new/module.toml", bees("2.0.0", "fields = { honey = 'f32', queen = 'bool' }"));
    let told = project.run("check mods --upgrade new").succeeds().stdout;
    assert_says(
        &told,
        &["replaces `bees` 1.0.0 with 2.0.0", "adds `queen`", "widens `honey`", "drops `wax`"],
    );
    assert_eq!(
        project.run("check mods --upgrade new --json").json()["upgrade"]["changes"].as_array().unwrap().len(),
        2
    );
    project.run("check mods --upgrade absent.wasm").fails_saying(&["absent.wasm"]);
}
