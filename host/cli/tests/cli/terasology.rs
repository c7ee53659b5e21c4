//! Terasology's formats, and its real modules, which lie beside the repository.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::project::{Output, Project};

fn real_modules() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/terasology");
    if !folder.is_dir() {
        assert!(std::env::var_os("WARDIAN_REQUIRE_SHARED").is_none(), "{} is missing", folder.display());
        eprintln!("skipped: {} is missing", folder.display());
        return None;
    }
    Some(folder)
}

#[track_caller]
fn json_of(project: &Project, line: &str, modules: &Path) -> Json {
    Output::of(project.command(line).arg(modules).arg("--json")).succeeds().json()
}

#[test]
fn the_real_modules_load_with_a_warning_for_each_absent_parent() {
    let Some(real) = real_modules() else { return };
    let result = json_of(&Project::empty(), "check --ignore-missing", &real);
    let problems = result["problems"].as_array().unwrap();
    let orphans =
        problems.iter().filter(|p| p["message"].as_str().unwrap().contains("`CombatSystem:weapon`"));
    assert_eq!((&result["prefabs"], orphans.count()), (&json!(125), 4));
    assert!(problems.iter().all(|problem| problem["severity"] == "warning"));
}

#[test]
fn the_known_values_hold() {
    let Some(real) = real_modules() else { return };
    for (prefab, pointer, expected) in [
        ("engine:explosiveDamage", "/blockDamageModifier/impulsePower", "200"),
        ("engine:explosiveDamage", "/blockDamageModifier/blockAnnihilationChance", "0.85"),
        ("engine:iconItem", "/BoxShape/extents", "[2,2,0.2]"),
        ("engine:iconItem", "/Item/cooldownTime", "200"),
        ("engine:player", "/Character/nameTagOffset", "1.7"),
        ("engine:player", "/CharacterMovement/jumpSpeed", "12"),
        ("test:inheritance", "/sample", r#"{"name":"Test Name","description":"New Description"}"#),
        (
            "withComponentContainingOrderedMap",
            "/OrderedMapTest/orderedMap",
            r#"{"one":1,"two":2,"three":3,"four":4}"#,
        ),
    ] {
        let result = json_of(&Project::empty(), &format!("prefab {prefab} --ignore-missing"), &real);
        assert_eq!(result["entities"]["root"].pointer(pointer).unwrap().to_string(), expected, "{prefab}");
    }
}

#[test]
fn a_list_of_references_spawns_an_instance_for_each_mention() {
    let Some(real) = real_modules() else { return };
    let engine = "module = { name = 'engine', version = '1.0.0' }
        components.Reference.public = 'write'
        components.Reference.fields = { reference = 'entity', references = 'list<entity>' }";
    let project = Project::empty().with("engine/module.toml", engine);
    let result =
        json_of(&project, "run --spawn test:reference-list --ticks 0 engine", &real.join("gestalt-test"));
    assert_eq!(result["entities"], 5);
}

#[test]
fn the_flat_forms_own_keys_are_no_components() {
    let prefab =
        "{ PARENT = 'Health:Animal'; Persisted => 'false', alwaysRelevant: true, name: Tom, weight: 3,
        REMOVEDCOMPONENTS: healthComponent, tame: { COL_LAR: 'pets:cat' } }";
    let project = Project::pets()
        .with(
            "mods/old/module.txt",
            "{ id: Old, dependencies: { id: health, minVersion: '1.1.0-SNAPSHOT' } }",
        )
        .with("mods/old/assets/prefabs/a/b/9-lives.json", prefab);
    let result = project.run("prefab OLD:9-Lives mods --json").succeeds().json();
    assert_eq!(result["entities"], json!({ "root": { "pets:Tame": { "collar": null } } }));
    assert_eq!([&result["persisted"], &result["problems"]], [&json!(false), &json!([])]);
}
