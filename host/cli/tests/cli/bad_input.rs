//! Each mistake gives its file, line and cause, from every command that loads modules.

use serde_json::json;

use crate::project::{Project, assert_says};

#[track_caller]
fn check(project: &Project, file: &str, line: Option<u32>, cause: &str) {
    let place = line.map_or(format!("┌─ {file}\n"), |line| format!("┌─ {file}:{line}:"));
    for command in ["check mods", "run mods --ticks 1", "prefab health:animal mods"] {
        project.run(command).fails_saying(&["error: ", &place, cause]);

        let result = project.run(&format!("{command} --json")).fails_saying(&[]).json();
        let [problem] = &result["problems"].as_array().unwrap()[..] else {
            panic!("not one problem: {result}")
        };
        let found = json!([problem["severity"], problem["file"], problem["line"]]);
        assert_eq!(found, json!(["error", file, line]), "wardian {command}");
        assert_says(problem["message"].as_str().unwrap(), &[cause]);
    }
}

/// The file of a module called `extra` that has no code.
fn packed() -> Vec<u8> {
    let project = Project::empty().with("module.toml", "[module]\nname = 'extra'\nversion = '1.0.0'");
    project.run("build").succeeds();
    project.read("extra.wasm")
}

#[track_caller]
fn check_file(bytes: &[u8], cause: &str) {
    check(&Project::pets().with("mods/extra.wasm", bytes), "mods/extra.wasm", None, cause);
}

#[test]
fn a_file_that_is_not_wasm() {
    check_file(b"<html>404</html>", "this is not a wasm file");
    check_file(b"", "found an empty file");
}

#[test]
fn a_file_that_is_cut_short() {
    let whole = packed();
    for len in [3, 9, whole.len() / 2, whole.len() - 1] {
        check_file(&whole[..len], "cut short");
    }
}

#[test]
fn a_core_module() {
    check_file(&wat::parse_str("(module)").unwrap(), "expected a wasm component, found a core wasm module");
}

#[test]
fn a_wasm_component_that_lacks_the_exports() {
    let component = wat::parse_str("(component (core module))").unwrap();
    check_file(&component, "lacks Wardian's exports");

    let files = &packed()[wat::parse_str("(component)").unwrap().len()..];
    check_file(&[&component, files].concat(), "does not export `wardian:module/guest");
}

#[test]
fn a_missing_dependency() {
    let manifest = "[module]\nname = 'farm'\nversion = '1.0.0'\n\n[dependencies]\nweather = '^2'";
    let project = Project::pets().with("mods/farm/module.toml", manifest);
    check(&project, "mods/farm/module.toml", Some(6), "`farm` needs `weather` ^2, which is missing");
}

fn with_dog(health: &str) -> Project {
    let dog = format!("{{\n  \"entities\": {{\n\n    \"root\": {{ \"Health\": {{ {health} }} }},\n  }}\n}}");
    Project::pets().with("mods/pets/prefabs/dog.prefab", dog)
}

#[test]
fn a_prefab_with_a_wrong_field() {
    let project = with_dog(r#""maximum": 9"#);
    check(&project, "mods/pets/prefabs/dog.prefab", Some(4), "`health:Health` has no field `maximum`");
    let expected = r#"error: `health:Health` has no field `maximum`
  ┌─ mods/pets/prefabs/dog.prefab:4:27
4 │     "root": { "Health": { "maximum": 9 } },
  │                           ^^^^^^^^^ did you mean `max`?

"#;
    assert_eq!(project.run("check mods").stderr, expected);
}

#[test]
fn a_prefab_with_a_wrong_value() {
    check(&with_dog(r#""max": "lots""#), "mods/pets/prefabs/dog.prefab", Some(4), "found the string `lots`");
}

#[test]
fn a_wrong_prefab_inside_a_packed_module() {
    let project = with_dog(r#""maximum": 9"#);
    project.run("build mods/pets -o mods/pets.wasm").succeeds();
    std::fs::remove_dir_all(project.path("mods/pets")).unwrap();
    check(&project, "mods/pets.wasm/prefabs/dog.prefab", Some(4), "has no field `maximum`");
}

#[test]
fn the_carets_stand_under_the_mistake_after_wide_letters_and_tabs() {
    let project =
        Project::pets().with("mods/pets/prefabs/dog.prefab", "{\t/*犬*/ \"Health\": { \"mx\": 1 } }");
    project.run("check mods").fails_saying(&[&format!(
        "1 │ {{    /*犬*/ \"Health\": {{ \"mx\": 1 }} }}\n  │ {}^^^^ ",
        " ".repeat(24)
    )]);
}
