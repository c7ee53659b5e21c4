use serde_json::json;
use wardian_world::content::Digest;

use crate::project::{Project, assert_says};

fn packed() -> Project {
    let project = Project::pets();
    let manifest = String::from_utf8(project.read("mods/pets/module.toml")).unwrap();
    let project = project
        .with(
            "mods/pets/module.toml",
            manifest.replace("[access]", "[access]\ndespawn = true\nreplace = ['health:heal']"),
        )
        .with("mods/pets/overrides/health/prefabs/plant.prefab", "{}")
        .with("mods/pets/deltas/health/prefabs/animal.prefab", "{}")
        .with("mods/pets/scenes/yard.scene", "{ instances: [] }")
        .with("mods/pets/assets/purr.ogg", "purr");
    project.run("build mods/pets -o pets.wasm").succeeds();
    project
}

fn sha256(project: &Project) -> String {
    Digest::of(&project.read("pets.wasm")).to_string()
}

#[test]
fn info_puts_the_manifest_in_plain_words() {
    let project = packed();
    let expected = format!(
        "\
pets 1.2.0
Cats and dogs

  file        pets.wasm, {} bytes, with no code
  sha256      {}
  depends on  health ^1.0
  asks to     read any component of health, any component marked tame
              add, change and remove health:Health
              spawn health:animal
              despawn any entity (needs the operator's permission)
              replace the system health:heal (needs the operator's permission)
  to permit   allow = {{ despawn = true, replace = [\"health:heal\"] }}
  components  pets:Tame {{ collar: owned-entity }}
  prefabs     pets:cat
  patches     health:animal
  replaces    health:plant
  scenes      pets:yard
  assets      assets/purr.ogg
",
        project.read("pets.wasm").len(),
        sha256(&project)
    );
    assert_eq!(project.run("info pets.wasm").succeeds().stdout, expected);
}

#[test]
fn info_gives_the_same_as_json() {
    let project = packed();
    let expected = json!({
        "name": "pets", "version": "1.2.0", "description": "Cats and dogs",
        "file": "pets.wasm", "size": project.read("pets.wasm").len(), "code": false, "sha256": sha256(&project),
        "dependencies": [{ "name": "health", "version": "^1.0", "optional": false }],
        "access": {
            "read": ["health:*", "@tame"], "write": ["health:Health"], "spawn": ["health:animal"],
            "despawn": true, "replace": ["health:heal"],
        },
        "asks": [
            { "to": "read any component of health, any component marked tame", "needs_operator": false },
            { "to": "add, change and remove health:Health", "needs_operator": false },
            { "to": "spawn health:animal", "needs_operator": false },
            { "to": "despawn any entity", "needs_operator": true },
            { "to": "replace the system health:heal", "needs_operator": true },
        ],
        "allow": "allow = { despawn = true, replace = [\"health:heal\"] }",
        "components": { "pets:Tame": { "collar": "owned-entity" } },
        "prefabs": ["pets:cat"], "redirects": [], "deltas": ["health:animal"],
        "overrides": ["health:plant"],
        "scenes": ["pets:yard"], "assets": ["assets/purr.ogg"], "problems": [],
    });
    assert_eq!(project.run("info pets.wasm --json").succeeds().json(), expected);
}

#[test]
fn info_says_what_a_manifest_without_access_asks_for() {
    let project = Project::pets().with("old/module.txt", "{ id: old }");
    assert_says(&project.run("info old").succeeds().stdout, &["write and spawn whatever its prefabs use"]);
    assert_says(&project.run("info mods/health").succeeds().stdout, &["use only its own types and prefabs"]);
    assert_eq!(project.run("info mods/pets --json").succeeds().json()["allow"], json!(null));
}

#[test]
fn info_takes_one_module() {
    Project::pets().run("info mods").fails_saying(&["mods", "expected one module, found a folder of 2"]);
}

#[test]
fn a_description_cannot_steer_the_terminal() {
    let manifest = "[module]\nname = 'sly'\nversion = '1.0.0'\ndescription = \"\\u001b[2J\\u009b\"";
    let project = Project::empty().with("sly/module.toml", manifest);
    assert_says(&project.run("info sly").succeeds().stdout, &["\\u{1b}[2J\\u{9b}"]);
}
