use serde_json::json;

use crate::project::{Project, assert_says};

#[test]
fn run_reports_the_world_as_json() {
    let result = Project::pets().run("run mods --spawn cat --spawn health:animal=2 --ticks 3 --dump --json");
    let result = result.succeeds().json();
    assert_eq!([&result["ticks"], &result["entities"]], [3, 4]);
    assert!(u128::from_str_radix(result["hash"].as_str().unwrap(), 16).is_ok());

    let modules = result["modules"].as_array().unwrap().iter();
    let modules: Vec<_> =
        modules.map(|m| json!([m["name"], m["version"], m["state"], m["faults"]])).collect();
    assert_eq!(modules, [json!(["health", "1.1.0", "running", 0]), json!(["pets", "1.2.0", "running", 0])]);

    let world = result["world"].as_array().unwrap();
    let having =
        |component| world.iter().find(|entity| entity["components"].get(component).is_some()).unwrap();
    let (cat, collar) = (&having("pets:Tame")["components"], having("wardian:Name"));
    assert_eq!(cat["health:Health"], json!({ "current": 5.0, "max": 9.0 }));
    assert!(collar["id"].is_string());
    assert_eq!(cat["pets:Tame"]["collar"], collar["id"]);
    assert_eq!(result["census"]["ticks"], json!([0, 1, 2, 3]));
    assert_eq!(result["census"]["prefabs"]["health:animal"], json!([2, 2, 2, 2]));
}

#[test]
fn the_hash_follows_the_world_and_not_the_order_of_arguments() {
    let project = Project::pets();
    let run = |line| project.run(&format!("run {line} --json")).succeeds().json();
    let first = run("mods --spawn cat=5 --ticks 2");
    assert_eq!(first.get("world"), None);
    assert_eq!(first["hash"], run("mods/pets mods/health --ticks 2 --spawn pets:cat=5")["hash"]);
    assert_ne!(first["hash"], run("mods --spawn cat=6 --ticks 2")["hash"]);
    assert_eq!(run("mods --spawn cat=0 --ticks 0")["entities"], 0);
}

#[test]
fn a_spawn_that_cannot_be_done_is_bad_input() {
    let project = Project::pets();
    project.run("run mods --spawn cats --ticks 1").fails_saying(&["--spawn cats", "did you mean"]);
}

#[test]
fn keep_going_starts_without_a_broken_module_and_those_that_need_it() {
    let project = Project::pets()
        .with("mods/health/prefabs/bad.prefab", "{ Health: { maximum: 1 } }")
        .with("mods/sky/module.toml", "[module]\nname = 'sky'\nversion = '1.0.0'");
    project.run("run mods --ticks 1").fails_saying(&["has no field `maximum`"]);

    let output = project.run("run mods --ticks 1 --keep-going --json").succeeds();
    assert_says(&output.stderr, &["has no field `maximum`"]);
    let modules = output.json()["modules"].take();
    assert_eq!((modules.as_array().unwrap().len(), &modules[0]["name"]), (1, &json!("sky")));
}

#[test]
fn the_log_variable_shows_the_spans() {
    let project = Project::pets();
    let output =
        crate::project::Output::of(project.command("run mods --ticks 2").env("WARDIAN_LOG", "trace"));
    assert_says(&output.succeeds().stderr, &["tick{number=2}"]);
    assert_eq!(project.run("run mods --ticks 2").succeeds().stderr, "");
}

#[test]
#[cfg(unix)]
fn without_ticks_a_run_keeps_time_until_it_is_interrupted() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};

    let (project, started) = (Project::pets(), Instant::now());
    let mut command = project.command("run mods --spawn cat --json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut first_line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut first_line).unwrap();
    assert_says(&first_line, &["Ctrl-C"]);
    std::thread::sleep(Duration::from_millis(300));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(result["entities"], 2);
    assert!(result["ticks"].as_f64().unwrap() <= started.elapsed().as_secs_f64() * 60.0 + 1.0);
}
