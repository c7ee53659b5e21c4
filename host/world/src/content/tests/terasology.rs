//! Real modules, which are read from beside the checkout and never copied into it.

use std::path::Path;

use super::*;

fn real(declared: Vec<abi::Schema>, ignore_missing: bool) -> Option<Loaded> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/terasology");
    if !dir.is_dir() {
        assert!(std::env::var_os("WARDIAN_REQUIRE_SHARED").is_none(), "{} is required", dir.display());
        eprintln!("skipped: {} is absent", dir.display());
        return None;
    }
    let mut problems = Vec::new();
    let packages = discover(&[dir], &mut problems);
    Some(Loaded::new(packages, declared, ignore_missing, problems))
}

#[test]
fn all_137_files_load_when_missing_modules_are_ignored() {
    let Some(loaded) = real(Vec::new(), true) else { return };
    let errors: Vec<_> = loaded.problems.iter().filter(|problem| problem.is_error()).cloned().collect();
    expect(&errors, &[]);
    assert_eq!(loaded.order(), ["engine", "lightandshadowresources", "lightandshadow", "test", "unittest"]);

    let files = loaded.modules.packages().iter().flat_map(|package| package.files.iter());
    let prefabs: Vec<_> = files.filter(|(path, _)| path.ends_with(".prefab")).collect();
    assert_eq!(prefabs.len(), 137);
    // Deltas to absent modules are not opened by a load, so each file is also parsed here.
    for (path, bytes) in prefabs {
        text::Source::decode(path, bytes, None, true).unwrap().parse_json().unwrap();
    }
    let left_out = loaded.problems.iter().filter(|problem| problem.message.contains("is left out")).count();
    assert_eq!((left_out, loaded.prefabs.len()), (4, 137 - 7 - 1 - 4));
}

#[test]
fn missing_modules_are_otherwise_errors() {
    let Some(loaded) = real(Vec::new(), false) else { return };
    assert_eq!(loaded.modules.left_out(), ["lightandshadow", "lightandshadowresources"]);
    assert_eq!(loaded.prefabs.len(), 42 + 9 + 9);
}

#[test]
fn the_known_values_hold_as_untyped_data() {
    let Some(loaded) = real(Vec::new(), true) else { return };
    let modifier = &loaded.root("engine:explosiveDamage")["blockDamageModifier"];
    assert_eq!(
        [&modifier["impulsePower"], &modifier["blockAnnihilationChance"]],
        [&json!(200), &json!(0.85)]
    );
    assert_eq!(loaded.root("engine:physicalDamage")["blockDamageModifier"]["impulsePower"], 30);
    let icon = loaded.root("engine:iconItem");
    assert_eq!(
        [&icon["BoxShape"]["extents"], &icon["Item"]["cooldownTime"]],
        [&json!([2, 2, 0.2]), &json!(200)]
    );
    let player = loaded.root("engine:player");
    assert_eq!(player["Character"]["nameTagOffset"], 1.7);
    assert_eq!(player["CharacterMovement"]["jumpSpeed"], 12);
    assert_eq!(
        loaded.root("test:inheritance")["sample"],
        json!({ "name": "Test Name", "description": "New Description" })
    );
    let map = &loaded.root("unittest:withComponentContainingOrderedMap")["OrderedMapTest"]["orderedMap"];
    assert_eq!(map.to_string(), r#"{"one":1,"two":2,"three":3,"four":4}"#);
    assert!(loaded.prefab("defaultVisualCharacter").file.contains("LightAndShadow/overrides"));
}

#[test]
fn the_known_values_hold_once_declared() {
    let declared = vec![
        schema(
            "engine:BlockDamageModifierComponent",
            &[("impulse_power", "f32"), ("block_annihilation_chance", "f32")],
        ),
        schema("engine:BoxShape", &[("extents", "array<f32, 3>")]),
        schema("engine:Item", &[("cooldown_time", "u32"), ("damage_type", "prefab")]),
        schema("test:Reference", &[("reference", "entity"), ("references", "list<entity>")]),
        schema("unittest:OrderedMapTest", &[("ordered_map", "map<string, u8>")]),
    ];
    let Some(loaded) = real(declared, true) else { return };
    assert_eq!(loaded.problems.iter().find(|problem| problem.is_error()), None);
    let modifier = json!({ "impulse_power": 200.0, "block_annihilation_chance": 0.85 });
    assert_eq!(loaded.root("engine:explosiveDamage")["engine:BlockDamageModifierComponent"], modifier);
    let icon = loaded.root("engine:iconItem");
    assert_eq!(icon["engine:BoxShape"]["extents"], json!([2.0, 2.0, 0.2]));
    assert_eq!(icon["engine:Item"], json!({ "cooldown_time": 200, "damage_type": "engine:physicalDamage" }));
    assert_eq!(loaded.prefab("test:reference-list").instance_size, 5);
    assert_eq!(loaded.json("test:multi-explicit-root")["root"], "first");
    let map = &loaded.root("withComponentContainingOrderedMap")["unittest:OrderedMapTest"]["ordered_map"];
    assert_eq!(map.to_string(), r#"{"one":1,"two":2,"three":3,"four":4}"#);
}
