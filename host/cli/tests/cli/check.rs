use std::path::Path;

use serde_json::json;

use crate::project::{Output, Project};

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
fn terasologys_modules_load_with_no_error() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/terasology");
    if !shared.is_dir() {
        assert!(std::env::var_os("WARDIAN_REQUIRE_SHARED").is_none(), "{} is missing", shared.display());
        return eprintln!("skipped: {} is missing", shared.display());
    }
    let project = Project::empty();
    let run = |line| Output::of(project.command(line).current_dir(&shared)).succeeds().json();

    let result = run("check engine unittest gestalt-test --json");
    assert_eq!((result["modules"].as_array().unwrap().len(), &result["prefabs"]), (3, &json!(60)));
    assert!(result["problems"].as_array().unwrap().iter().all(|problem| problem["severity"] == "warning"));

    let result = run("prefab engine:explosiveDamage engine --json");
    assert_eq!(result["entities"]["root"]["blockDamageModifier"]["impulsePower"], 200);
}
