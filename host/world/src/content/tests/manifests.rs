use super::*;

/// The manifest of `pets`, with `rest` from its line 4 on.
#[track_caller]
fn check_toml(rest: &str, expected: &[&str]) -> Loaded {
    check(&[("pets/module.toml", format!("[module]\nname = 'Pets'\nversion = '1.2.0'\n{rest}"))], expected)
}

#[test]
fn a_full_manifest_is_kept() {
    let rest = r#"description = "Cats\u001b"
        [dependencies]
        Weather = { version = "^2", optional = true, }
        [access]
        read = ["Weather:Rain", "@item-differentiating",]
        spawn = "wildlife:*"
        despawn = true
        shutdown = false
        patch = true
        [components.Tame]
        public = "write"
        attributes = { item-differentiating = true, icon = "paw" }
        fields.loyalty = { type = "f32", default = 0.5, state = true }
        fields.flags = { type = "list<u16>", default = [0xff, 1_000] }
        fields.collar = "owned-entity""#;
    let loaded = check_toml(rest, &["may not despawn", "may not patch"]);
    let manifest = &loaded.modules.packages()[0].manifest;
    assert_eq!(
        (&*manifest.name, &*manifest.version.to_string(), &*manifest.description),
        ("pets", "1.2.0", "Cats\\u{1b}")
    );
    let weather = &manifest.dependencies[0];
    assert_eq!((&*weather.name, &*weather.version.to_string(), weather.optional), ("weather", "^2", true));
    let access: Vec<_> = manifest.access.iter().map(Access::to_string).collect();
    assert_eq!(
        access,
        ["read weather:Rain, @item-differentiating", "spawn wildlife:*", "despawn", "patch *"]
    );

    let tame = &loaded.components[2];
    let attributes = ["public", "item-differentiating", "icon"].map(|key| tame.attribute(key));
    assert_eq!(attributes, [Some("write"), Some(""), Some("paw")]);
    assert_eq!(tame.fields[0].attributes, [("state".into(), String::new())]);
    let defaults = row_to_json(tame, tame.default_row(), &loaded.prefabs);
    assert_eq!(defaults, json!({ "loyalty": 0.5, "flags": [255, 1000], "collar": null }));
}

#[test]
fn a_mistake_names_its_line_and_cause() {
    for (rest, expected) in [
        ("descripton = ''", ":4: `[module]` has no key `descripton`; did you mean `description`?"),
        ("[dependency]", ":4: …did you mean `dependencies`?"),
        ("name = 'again'", ":4: `name` is given twice"),
        ("NAME = 'pets'", ":4: `NAME` is given twice, first as `name` on line 2"),
        ("description = “cats”", ":4: …curly"),
        ("// cats", ":4: …starts with `#`"),
        ("description = 'cats',", ":4: …without a comma"),
        ("[dependencies]\nhealth = 1.0", ":5: expected versions in quotes"),
        ("[dependencies]\nhealth = 'new'", ":5: expected versions such as"),
        ("[dependencies]\nhealth = { optional = true }", ":5: the dependency `health` lacks `version`"),
        ("[dependencies]\npets = '1'", ":5: `pets` depends on itself"),
        ("[access]\nwirte = []", ":5: …did you mean `write`?"),
        ("[access]\nread = ['Health']", ":5: expected \"module:Name\""),
        ("[access]\ndespawn = ['*']", ":5: expected `true` or `false`"),
        ("[components.'a b']", ":4: `a b` is no valid component name"),
        ("[components.A]\npublic = 'all'", ":5: expected \"none\", \"read\" or \"write\""),
        ("[components.A]\n\nfields.x = 'float'", ":6: …unknown type `float`"),
        ("[components.A]\nfields.x = { type = 'u8', default = 300 }", ":5: …from 0 to 255"),
        (
            "[components.A]\nfields.x = { type = 'entity', default = 'a' }",
            ":5: a default cannot name an entity",
        ),
        ("[components.A]\nfields.x = { type = 'prefab', default = 'a' }", ":5: there is no prefab `pets:a`"),
        ("[components.A]\nfields.a_b = 'u8'\nfields.aB = 'u8'", ":6: `aB` is given twice"),
    ] {
        check_toml(rest, &[&format!("error: pets/module.toml{expected}")]);
    }
}

#[test]
fn all_mistakes_are_reported_in_one_pass() {
    let text = "[module]\nname = 'wardian'\nversion = '1.0'\n[acess]";
    check(
        &[("x/module.toml", text)],
        &[":4: …`access`", ":2: …no valid module name…reserved", ":3: …three numbers"],
    );
    check(&[("x/module.toml", "")], &["lacks `module`"]);
    check(&[("x/module.toml", "[module]")], &["lacks `name`", "lacks `version`"]);
    check(&[("x/prefabs/a.prefab", "{}")], &["error: x: expected a `module.toml`"]);
}

#[test]
fn a_default_may_name_a_prefab() {
    let manifest = module("pets", &[]).1 + "[components.A]\nfields.x = { type = 'prefab', default = 'Cat' }";
    let loaded = check(&[(PETS.0, &*manifest), (CAT, "{ A: {} }")], &[]);
    assert_eq!(loaded.root("cat"), json!({ "pets:A": { "x": "pets:cat" } }));
}

#[test]
fn deep_nesting_is_an_error() {
    let dotted = "a.".repeat(70) + "a";
    for rest in [
        format!("a = {}", "[".repeat(100_000)),
        format!("{}a = 1", "a.".repeat(100_000)),
        format!("a = {}1{}", format!("{{ {dotted} = ").repeat(70), "}".repeat(70)),
    ] {
        check_toml(&rest, &["error: pets/module.toml"]);
    }
}

#[test]
fn components_and_fields_stop_at_their_limits() {
    let lines =
        |count, line: &str| (0..count).map(|n| line.replace('#', &format!("{n}"))).collect::<String>();
    check_toml(&lines(4096, "[components.C#]\n"), &[]);
    check_toml(&lines(4097, "[components.C#]\n"), &["4097 components, and the limit is 4096"]);
    check_toml(&format!("[components.C.fields]\n{}", lines(256, "f# = 'u8'\n")), &[]);
    check_toml(
        &format!("[components.C.fields]\n{}", lines(257, "f# = 'u8'\n")),
        &["257 fields, and the limit is 256"],
    );
    check_toml(
        &lines(4000, "[components.C#]\nfields.a = 'array<f64, 100000>'\n"),
        &["defaults are larger than the limit"],
    );
}

#[test]
fn terasologys_versions_get_their_defaults() {
    let text = "{ id: Pets, odd: [], description: { en: Cats }, dependencies: [
        { id: A, optional: 'true' }, { id: B, minVersion: '0.3.1-SNAPSHOT', optional: true },
        { id: C, minVersion: '1.1.0', maxVersion: '3.0.0', optional: true }] }";
    let loaded = check(&[("pets/module.json", text)], &[]);
    let manifest = &loaded.modules.packages()[0].manifest;
    assert_eq!((&*manifest.version.to_string(), &*manifest.description), ("1.0.0", "Cats"));
    let needs: Vec<_> = manifest.dependencies.iter().map(|d| format!("{} {}", d.name, d.version)).collect();
    assert_eq!(needs, ["a >=1.0.0, <2.0.0", "b >=0.3.1, <0.4.0", "c >=1.1.0, <3.0.0"]);
}

#[test]
fn of_two_manifests_module_toml_is_used_with_a_warning() {
    let loaded = check(&[HEALTH, PETS, UNTIDY_PETS], &["warning: pets/module.txt: this file is ignored"]);
    assert!(!loaded.modules.packages()[1].manifest.terasology);
}

#[test]
fn a_manifest_that_was_pasted_is_read_or_told_why_not() {
    assert_eq!(check(&[("pets/module.txt", "{ id: ' Pets ' }")], &[]).order(), ["pets"]);
    check(&[("pets/module.toml", "```toml\n[module]\n```")], &[":1: …found a Markdown code fence; remove"]);
}

#[test]
fn the_files_of_a_module_that_is_left_out_are_still_parsed() {
    let (cat, yard) = ((CAT, "{ Health: "), ("pets/scenes/yard.scene", "{\n\n]"));
    check(&[PETS, cat, yard], &["`pets` needs `health`", "cat.prefab:1: ", "yard.scene:3: "]);
    check(&[(PETS.0, "module = { name = 'pets' }"), cat], &["lacks `version`", "cat.prefab:1: "]);
}
