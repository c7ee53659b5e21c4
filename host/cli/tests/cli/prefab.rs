use serde_json::json;

use crate::project::Project;

#[test]
fn a_prefab_is_printed_with_what_it_inherits() {
    let result = Project::pets().run("prefab pets:cat mods --json").succeeds().json();
    assert_eq!([&result["name"], &result["root"]], ["pets:cat", "root"]);
    let expected = json!({
        "root": { "health:Health": { "current": 5.0, "max": 9.0 }, "pets:Tame": { "collar": "this:collar" } },
        "collar": { "wardian:Name": { "value": "A collar" } },
    });
    assert_eq!(result["entities"], expected);
    assert_eq!(result.get("why"), None);
}

#[test]
fn why_names_the_file_behind_each_value() {
    let project =
        Project::pets().with("mods/pets/deltas/health/prefabs/animal.prefab", "{ Health: { current: 7 } }");
    let result = project.run("prefab animal mods --why --json").succeeds().json();
    let expected = json!({ "root": { "health:Health": { "current": "mods/pets/deltas/health/prefabs/animal.prefab" } } });
    assert_eq!(result["why"], expected);

    let expected = "\
health:animal

root (the root)
  health:Health
    current = 7.0  mods/pets/deltas/health/prefabs/animal.prefab
    max = 100.0    (default)
";
    assert_eq!(project.run("prefab animal mods --why").succeeds().stdout, expected);
}

#[test]
fn an_unknown_prefab_gets_a_guess() {
    Project::pets().run("prefab pets:cats mods").fails_saying(&["`pets:cats`", "did you mean `pets:cat`?"]);
}

#[test]
fn a_value_cannot_steer_the_terminal() {
    let value = "\u{1b}[2J\u{9b}\u{202e}";
    let prefab = json!({ "Name": { "value": value }, value: { value: value } }).to_string();
    let project = Project::pets().with("mods/pets/prefabs/sly.prefab", prefab);
    for line in ["prefab sly mods --why", "prefab sly mods --json", "run mods --spawn sly --ticks 1 --dump"] {
        let output = project.run(line).succeeds();
        assert!(!(output.stdout + &output.stderr).contains(['\u{9b}', '\u{202e}']), "wardian {line}");
    }
    let result = project.run("prefab sly mods --json").json();
    assert_eq!(result["entities"]["root"]["wardian:Name"]["value"], value);
}
