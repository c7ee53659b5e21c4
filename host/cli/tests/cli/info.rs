use serde_json::json;

use crate::project::{Project, assert_says};

fn packed() -> Project {
    let project = Project::pets()
        .with("mods/pets/deltas/health/prefabs/animal.prefab", "{}")
        .with("mods/pets/scenes/yard.scene", "{ instances: [] }")
        .with("mods/pets/assets/purr.ogg", "purr");
    project.run("build mods/pets -o pets.wasm").succeeds();
    project
}

#[test]
fn info_puts_the_manifest_in_plain_words() {
    let project = packed();
    let expected = format!(
        "\
pets 1.2.0
Cats and dogs

  file        pets.wasm, {} bytes, with no code
  depends on  health ^1.0
  asks to     read any component of health, any component marked tame
              add, change and remove health:Health
              despawn any entity
  components  pets:Tame {{ collar: owned-entity }}
  prefabs     pets:cat
  deltas      health:animal
  scenes      pets:yard
  assets      assets/purr.ogg
",
        project.read("pets.wasm").len()
    );
    assert_eq!(project.run("info pets.wasm").succeeds().stdout, expected);
}

#[test]
fn info_gives_the_same_as_json() {
    let project = packed();
    let expected = json!({
        "name": "pets", "version": "1.2.0", "description": "Cats and dogs",
        "file": "pets.wasm", "size": project.read("pets.wasm").len(), "code": false,
        "dependencies": [{ "name": "health", "version": "^1.0", "optional": false }],
        "access": { "read": ["health:*", "@tame"], "write": ["health:Health"], "despawn": true },
        "components": { "pets:Tame": { "collar": "owned-entity" } },
        "prefabs": ["pets:cat"], "redirects": [], "deltas": ["health:animal"], "overrides": [],
        "scenes": ["pets:yard"], "assets": ["assets/purr.ogg"], "problems": [],
    });
    assert_eq!(project.run("info pets.wasm --json").succeeds().json(), expected);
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
