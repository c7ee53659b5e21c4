use serde_json::json;

use crate::project::Project;

const FARM: &str = "[module]\nname = 'farm'\nversion = '1.0.0'\n[dependencies]\nweather = '^2'";

#[test]
fn check_lists_the_modules_in_load_order() {
    let project = Project::pets();
    let expected = json!({ "modules": ["health", "pets"], "prefabs": 2, "scenes": 0, "problems": [] });
    assert_eq!(project.run("check mods/pets mods/health --json").succeeds().json(), expected);
    assert_eq!(project.run("check mods").succeeds().stdout, "2 modules, 2 prefabs: no problems\n");
}

#[test]
fn check_reports_all_problems_at_once() {
    let project = Project::pets()
        .with("mods/broken.wasm", "text")
        .with("mods/farm/module.toml", FARM)
        .with("mods/pets/prefabs/dog.prefab", "{ Health: { maximum: 1,\n current: [] } }");
    let result = project.run("check mods --json").fails_saying(&[]).json();
    let places: Vec<_> =
        result["problems"].as_array().unwrap().iter().map(|p| json!([p["file"], p["line"]])).collect();
    let expected = json!([
        ["mods/broken.wasm", null],
        ["mods/farm/module.toml", 5],
        ["mods/pets/prefabs/dog.prefab", 1],
        ["mods/pets/prefabs/dog.prefab", 2],
    ]);
    assert_eq!(json!(places), expected);
    assert_eq!(result["modules"], json!(["health", "pets"]));
}

#[test]
fn a_warning_fails_only_a_strict_check() {
    let project = Project::pets().with("mods/farm/module.toml", FARM);
    let result = project.run("check mods --ignore-missing --json").succeeds().json();
    assert_eq!(result["problems"][0]["severity"], "warning");
    project.run("check mods --ignore-missing --strict").fails_saying(&["warning: `farm` needs `weather`"]);
}

#[test]
fn two_patches_to_one_field_are_both_named_and_the_later_wins() {
    let patcher = |project: Project, name: &str, fields: &str| {
        let manifest = format!(
            "module = {{ name = '{name}', version = '1.0.0' }}\ndependencies.health = '1'\naccess.write = ['health:*']"
        );
        project.with(&format!("mods/{name}/module.toml"), manifest).with(
            &format!("mods/{name}/deltas/health/prefabs/animal.prefab"),
            format!("{{ Health: {{ {fields} }} }}"),
        )
    };
    let project = patcher(patcher(Project::pets(), "b", "max: 3"), "a", "current: 1, max: 2");
    project.run("check mods --strict").fails_saying(&[
        "mods/a/deltas/health",
        "mods/b/deltas/health",
        "`b` loads later",
    ]);
    let animal = project.run("prefab animal mods --json").succeeds().json();
    assert_eq!(animal["entities"]["root"]["health:Health"], json!({ "current": 1.0, "max": 3.0 }));
}
