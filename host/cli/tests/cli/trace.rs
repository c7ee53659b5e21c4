//! `--trace`.

use serde_json::Value as Json;

use crate::languages::in_repository;
use crate::project::{Output, Project};

#[test]
fn a_profile_has_each_system_within_its_tick() {
    let project = Project::empty();
    let line =
        format!("run target/modules --ticks 60 --threads 1 --trace {}", project.path("run.json").display());
    Output::of(&mut in_repository(&line)).succeeds();
    let events: Vec<Json> = serde_json::from_slice(&project.read("run.json")).unwrap();
    let slices = |name: &str| {
        let bounds = |it: &Json| {
            [it["ts"].as_f64().unwrap(), it["ts"].as_f64().unwrap() + it["dur"].as_f64().unwrap()]
        };
        Vec::from_iter(events.iter().filter(|it| it["name"] == name && it["ph"] == "X").map(bounds))
    };
    let (ticks, systems) = (slices("tick"), slices("motion:advance"));
    assert_eq!((ticks.len(), systems.len()), (60, 60));
    assert!(ticks.iter().zip(&systems).all(|(tick, system)| tick[0] < system[0] && system[1] < tick[1]));
    assert!(!slices("health:take_damage").is_empty());
}

#[test]
fn only_a_profile_is_written_over() {
    let project = Project::pets();
    project.run("run mods --ticks 1 --trace run.json").succeeds();
    project.run("run mods --ticks 1 --trace run.json").succeeds();
    project
        .run("run mods --ticks 1 --trace mods/pets/module.toml")
        .fails_saying(&["no profile, and is left alone"]);
    project.run("check mods").succeeds();
}
