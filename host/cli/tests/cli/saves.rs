//! `--save`, `--load`, `--record`, `wardian save` and `wardian replay`.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::project::{Output, Project, assert_says};
use crate::running::Running;

const RUN: &str = "run mods --policy policy.toml";

fn json(project: &Project, line: &str) -> Json {
    project.run(&format!("{line} --json")).succeeds().json()
}

#[test]
fn a_run_that_goes_on_in_a_new_process_ends_on_the_same_hash() {
    let project = Project::of_test_module("churn", "world.limits.deliveries = 4");
    let whole = json(&project, &format!("{RUN} --seed 4 --ticks 200"));
    let half = json(&project, &format!("{RUN} --seed 4 --ticks 100 --save a.save"));
    let info = json(&project, "save info a.save");
    assert_eq!([&info["hash"], &info["ticks"], &info["seed"]], [&half["hash"], &json!(100), &json!(4)]);
    assert!(info["timers"].as_u64() > Some(0) && info["events"].as_u64() > Some(0));

    let before = project.read("a.save");
    let rest = json(&project, &format!("{RUN} --ticks 100 --load a.save --save b.save"));
    assert_eq!([&rest["hash"], &rest["ticks"], &rest["tick"]], [&whole["hash"], &json!(100), &json!(200)]);
    assert_eq!(
        (project.read("a.save"), &json(&project, "save verify b.save")["hash"]),
        (before, &whole["hash"])
    );
}

#[test]
fn two_hundred_kills_during_saves_lose_nothing_that_was_reported_saved() {
    // A world that seldom moves is saved in place, and one that is all astir is saved anew.
    for pace in [0.0003, 0.02] {
        let tour = format!(
            "resources.'courier:Tour' = {{ travellers = 1500, ballast = 2000, pace = {pace}, sectors = 12 }}"
        );
        let (project, mut unfinished) = (Project::of_test_module("courier", &tour), 0);
        project.run(&format!("{RUN} --ticks 300 --save w.save")).succeeds();
        for kill in 0..100 {
            let running = Running::spawn(
                project.command(&format!("{RUN} --ticks 9999999 --load w.save --save w.save --autosave 0")),
            );
            let said = running.until("saved tick");
            std::thread::sleep(Duration::from_micros(kill * 613));
            running.signal("KILL");
            let said = said + &running.end().1;
            let reported: u64 =
                said.rsplit("saved tick ").next().unwrap().split(' ').next().unwrap().parse().unwrap();
            let mut files = std::fs::read_dir(project.path("")).unwrap();
            unfinished += u32::from(files.any(|file| {
                let name = file.unwrap().file_name().into_string().unwrap();
                name.ends_with("-journal") || name.ends_with(".partial")
            }));
            let found = json(&project, "save verify w.save");
            assert!(
                found["ticks"].as_u64() >= Some(reported) && found["entities"] == 4500,
                "{found} after {said}"
            );
        }
        assert!(unfinished > 0, "no kill came within a save");
        let last = json(&project, "save info w.save");
        let straight = json(&project, &format!("{RUN} --ticks {}", last["ticks"]));
        assert_eq!(straight["hash"], last["hash"]);
    }
}

#[test]
fn a_full_disk_fails_the_run_and_leaves_the_old_save() {
    let project = Project::pets();
    project.run("run mods --spawn cat --ticks 1 --save w.save").succeeds();
    let (before, mut limited) = (project.read("w.save"), Command::new("sh"));
    // Past this limit a write fails, as it does on a full disk.
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 64; exec "$@""#, "-", env!("CARGO_BIN_EXE_wardian")]);
    limited.args("run mods --no-cache --spawn cat=50000 --ticks 1 --load w.save --save w.save".split(' '));
    Output::of(limited.current_dir(project.path(""))).fails_saying(&["cannot save to w.save"]);
    assert_eq!(project.read("w.save"), before);
    assert!(
        std::fs::read_dir(project.path(""))
            .unwrap()
            .all(|file| file.unwrap().path().extension() != Some("partial".as_ref()))
    );
}

#[test]
fn a_bad_save_is_named_for_what_it_is() {
    let project = Project::pets();
    project.run("run mods --spawn cat=9 --ticks 1 --save w.save").succeeds();
    let whole = project.read("w.save");
    let edited = |at: usize| [&whole[..at], &[whole[at] ^ 2], &whole[at + 1..]].concat();
    let cases = [
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (edited(whole.len() - 9), "damaged"),
        (edited(63), "newer format 3"),
        (b"[module]".repeat(20), "expected a Wardian save"),
    ];
    for (bytes, words) in cases {
        std::fs::write(project.path("bad.save"), &bytes).unwrap();
        for line in [
            "save verify bad.save",
            "save dump bad.save",
            "run mods --ticks 1 --load bad.save --save bad.save",
        ] {
            project.run(line).fails_saying(&["bad.save", words]);
        }
        assert_eq!(project.read("bad.save"), bytes);
    }
}

#[test]
fn a_departed_modules_data_stays_until_it_is_removed() {
    let project = Project::pets();
    let first = json(&project, "run mods --spawn cat --ticks 1 --save a.save --dump");
    assert_eq!(json(&project, "save dump a.save")["world"], first["world"]);
    project.run("save remove a.save pets").fails_saying(&["has not left the world"]);
    let without = project.run("run mods/health --ticks 1 --load a.save --save b.save").succeeds();
    assert_says(&without.stderr, &["`pets` 1.2.0 is not loaded; its data is kept"]);
    assert_eq!(json(&project, "run mods --ticks 0 --load b.save --dump")["world"], first["world"]);

    project.run("save remove b.save pest").fails_saying(&["did you mean `pets`?"]);
    assert_eq!(json(&project, "save remove b.save pets -o c.save")["values"], 1);
    let difference = json(&project, "save diff b.save c.save");
    let [change] = &difference["changes"].as_array().unwrap()[..] else { panic!("{difference}") };
    assert_eq!([&change["kind"], &change["path"][2]], ["removed", "pets:Tame"]);
    assert_eq!(
        [
            project.run("save diff --check b.save c.save").status,
            project.run("save diff --check b.save b.save").status
        ],
        [1, 0]
    );
}

#[test]
fn a_replay_ends_on_the_recorded_hash_or_says_where_it_differs() {
    let project = Project::of_test_module("churn", "");
    let run = json(&project, &format!("{RUN} --seed 2 --ticks 100 --record run.tape"));
    let replay = json(&project, "replay run.tape mods --policy policy.toml");
    assert_eq!([&replay["hash"], &replay["ticks"]], [&run["hash"], &json!(100)]);

    let project =
        project.with("other.toml", "defaults.allow.sectors = true\nmodules.churn.disable = ['churn:stir']");
    let differing = project
        .run("replay run.tape mods --policy other.toml --json")
        .fails_saying(&["differs from the recording"]);
    let divergence = &differing.json()["divergence"];
    assert_eq!([&divergence["system"], &divergence["component"]], ["churn:stir", "entities"]);
    project
        .run(&format!("{RUN} --ticks 1 --record policy.toml"))
        .fails_saying(&["is no recording, and is left alone"]);
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let project = Project::pets();
    for flags in ["--save a --trace a", "--record a --trace mods/../a", "--save a --record a-journal"] {
        project.run(&format!("run mods --ticks 1 {flags}")).fails_saying(&["cannot both write to this file"]);
    }
    assert!(!project.path("a").exists());
}
