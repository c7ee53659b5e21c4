use serde_json::json;

use crate::project::Project;

fn with_yard(instances: &str) -> Project {
    Project::pets().with("mods/pets/scenes/yard.scene", format!("{{ instances: [\n{instances}] }}"))
}

#[test]
fn a_packed_scene_is_there_before_the_first_tick() {
    let project = with_yard("{ prefab: cat, count: 2, entity: { Health: { current: 4 } } }");
    project.run("build mods/pets -o pets.wasm").succeeds();
    let run = |pets| {
        project.run(&format!("run mods/health {pets} --scene yard --ticks 0 --dump --json")).succeeds().json()
    };
    let result = run("pets.wasm");
    let health =
        result["world"].as_array().unwrap().iter().filter_map(|e| e["components"].get("health:Health"));
    assert_eq!(Vec::from_iter(health), [&json!({ "current": 4.0, "max": 9.0 }); 2]);
    assert_eq!((&result["entities"], &result["hash"]), (&json!(4), &run("mods/pets")["hash"]));
}

#[test]
fn check_counts_and_validates_scenes() {
    let sound = with_yard("{ prefab: cat }").run("check mods").succeeds();
    assert_eq!(sound.stdout, "2 modules, 2 prefabs, 1 scene: no problems\n");
    let wrong = with_yard("{ prefab: cta }").run("check mods");
    wrong.fails_saying(&["mods/pets/scenes/yard.scene:2", "did you mean `pets:cat`?"]);
}

#[test]
fn an_unknown_scene_fails_the_run() {
    let run = with_yard("").run("run mods --scene yrad --ticks 1");
    run.fails_saying(&["--scene yrad", "did you mean `pets:yard`?"]);
}
