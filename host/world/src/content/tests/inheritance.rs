use super::*;

const ANIMAL: (&str, &str) = (
    "health/prefabs/animal.prefab",
    "{ persisted: false, Health: { current: 5, max: 6 }, Name: { value: Rex } }",
);

#[test]
fn a_child_overrides_field_by_field_in_either_form() {
    for cat in [
        "{ Parent: animal, health: { max: 9 } }",
        "{ INHERIT: 'Health:Animal', entity: { Health: { max: 9 } } }",
    ] {
        let loaded = check(&[HEALTH, PETS, ANIMAL, (CAT, cat)], &[]);
        let root =
            json!({ "wardian:Name": { "value": "Rex" }, "health:Health": { "current": 5.0, "max": 9.0 } });
        let expected =
            json!({ "name": "pets:cat", "root": "root", "persisted": false, "entities": { "root": root } });
        assert_eq!(loaded.json("cat"), expected);
        assert_eq!(loaded.root("animal")["health:Health"]["max"], 6.0);
    }
}

#[test]
fn a_child_drops_components_in_either_form() {
    for cat in
        ["{ parent: animal, removedComponents: [health] }", "{ inherit: animal, entity: { Health: null } }"]
    {
        let loaded = check(&[HEALTH, PETS, ANIMAL, (CAT, cat)], &[]);
        assert_eq!(loaded.root("cat"), json!({ "wardian:Name": { "value": "Rex" } }));
    }
    check_cat(
        "{ entity: { Helth: null } }",
        &["warning: …no component `Helth` to drop; did you mean `health:Health`?"],
    );
}

#[test]
fn what_a_child_leaves_alone_is_shared() {
    let loaded = check(&[HEALTH, PETS, ANIMAL, (CAT, "{ parent: animal, Health: { max: 9 } }")], &[]);
    let [parent, child] =
        ["animal", "cat"].map(|name| &loaded.prefab(name).entities[0].component(0).unwrap().row);
    assert!(Arc::ptr_eq(parent, child));
}

#[test]
fn undeclared_components_merge_as_json_with_one_warning() {
    let files = [
        HEALTH,
        PETS,
        ("pets/prefabs/base.prefab", "{ fur: { hairLength: 1, colours: [a, b] }, Tail: {} }"),
        (CAT, "{ parent: base, FurComponent: { Colours: [c] }, removedComponents: tail }"),
    ];
    let loaded =
        check(&files, &["warning: …base.prefab:1: no loaded module declares the component `fur`", "`Tail`"]);
    assert_eq!(loaded.root("cat"), json!({ "fur": { "hairLength": 1, "colours": ["c"] } }));
    let sources = json!({ "root": { "fur": { "hairLength": "pets/prefabs/base.prefab", "colours": CAT } } });
    assert_eq!(loaded.prefab("cat").sources(&loaded.components), sources);
}

#[test]
fn a_slip_in_a_name_gets_a_suggestion() {
    check_cat("{ Helth: {} }", &["warning: …did you mean `health:Health`?"]);
    check_cat("{ entitys: { root: {} } }", &["warning: …did you mean `entit"]);
    check_cat(
        "{ parnet: dog, name: Tom, comment: 5 }",
        &["warning: …`parnet` is ignored; did you mean `parent`?"],
    );
    check_cat("{ Health: 5 }", &["warning: …`Health` is ignored; expected an object"]);
    check_cat("{ parent: dog, entity: {} }", &["error: …found `parent`; did you mean `inherit`?"]);
    check_cat("{ entity: {}, Health: {} }", &["error: …components go inside `entity`"]);
}

#[test]
fn only_the_flat_form_finds_a_component_outside_the_dependencies() {
    let files = |text| [file(HEALTH.0, HEALTH.1), module("pets", &[]), file(CAT, text)];
    assert_eq!(check(&files("{ Health: {} }"), &[]).root("cat")["health:Health"]["max"], 100.0);
    let warning = "warning: …add `health = \"^1.4.0\"` to `[dependencies]` in `pets/module.toml`";
    assert_eq!(check(&files("{ entity: { Health: {} } }"), &[warning]).root("cat"), json!({ "Health": {} }));
}

#[test]
fn a_bare_name_prefers_its_own_module_and_is_otherwise_unique() {
    let with_tag = |(path, text): (String, String)| (path, text + "[components.Tag]");
    let mut files = vec![
        with_tag(module("a", &[])),
        with_tag(module("b", &["a"])),
        module("c", &["b"]),
        file("a/prefabs/x.prefab", "{}"),
        file("b/prefabs/x.prefab", "{ Tag: {} }"),
        file("b/prefabs/y.prefab", "{ parent: x }"),
    ];
    let loaded = check(&files, &[]);
    assert_eq!(loaded.root("y"), json!({ "b:Tag": {} }));
    let found = |name, from| loaded.prefabs.lookup(name, from).map(|prefab| prefab.name.as_str());
    assert_eq!([found("X", Some("b")), found("y", Some("c"))], [Some("b:x"), Some("b:y")]);
    assert_eq!([found("x", None), found("y", Some("a")), found("y", Some("nobody"))], [None; 3]);
    assert_eq!(
        loaded.prefabs.find("b:yy", None).unwrap_err(),
        "there is no prefab `b:yy`; did you mean `b:y`?"
    );

    files.push(file("c/prefabs/z.prefab", "{ parent: x, Tag: {} }"));
    check(&files, &["error: …could be `a:x` or `b:x`", "error: …could be `a:Tag` or `b:Tag`"]);
}

#[test]
fn naming_a_prefab_outside_the_dependencies_is_a_warning() {
    let files = [
        file(HEALTH.0, HEALTH.1),
        file(ANIMAL.0, ANIMAL.1),
        module("pets", &[]),
        file(CAT, "{ parent: 'health:animal' }"),
    ];
    check(&files, &["warning: …`pets` uses `health:animal`, but does not depend on `health`"]);
}

#[test]
fn persistence_info_cannot_be_set() {
    check_cat("{ PersistenceInfo: {} }", &["error: …`wardian:PersistenceInfo` is read-only"]);
}

#[test]
fn a_missing_parent_is_one_error_or_leaves_its_heirs_out() {
    let files = [
        HEALTH,
        PETS,
        (CAT, "{ parent: 'zoo:lion' }"),
        ("pets/prefabs/kitten.prefab", "{ parent: cat }"),
        ANIMAL,
    ];
    check(&files, &["error: pets/prefabs/cat.prefab:1: there is no prefab `zoo:lion`…--ignore-missing"]);
    let loaded = load(&files, true)
        .expect(&["warning: …`pets:cat` is left out", "warning: …`pets:kitten` is left out"]);
    assert_eq!((loaded.names(), loaded.prefabs.len()), (vec!["health:animal"], 1));
}

#[test]
fn the_heirs_of_a_broken_file_are_still_checked() {
    let kitten = "{ inherit: cat, entity: { Health: { mx: 1 }, Holder: { friend: 'this:mother' } } }";
    let loaded = check(
        &[HEALTH, PETS, (CAT, "{"), ("pets/prefabs/kitten.prefab", kitten)],
        &["never closed", "no field `mx`"],
    );
    assert!(loaded.prefabs.is_empty());
}

#[test]
fn a_module_whose_code_failed_causes_no_warnings() {
    let mut loaded = check_cat("{ Regen: {} }", &["`Regen`"]);
    loaded.modules.mark_broken(0);
    let mut problems = Vec::new();
    Prefabs::resolve(&loaded.modules, &loaded.components, &[], false, &mut problems);
    expect(&problems, &[]);
}

#[test]
fn a_cycle_of_parents_is_one_error_with_the_chain() {
    let files = series(3, |n| format!("{{ parent: p{} }}", (n + 1) % 3));
    assert!(
        check(&files, &["p0.prefab:1: …cycle: pets:p0 -> pets:p1 -> pets:p2 -> pets:p0"]).prefabs.is_empty()
    );
    check_cat("{ parent: cat }", &["cycle: pets:cat -> pets:cat"]);
}

#[test]
fn inheritance_stops_at_its_limit() {
    let line = |count| {
        series(count, |n| if n + 1 < count { format!("{{ parent: p{} }}", n + 1) } else { "{}".into() })
    };
    check(&line(65), &[]);
    check(&line(66), &["deeper than the limit of 64: pets:p0 -> …(54 more)… -> pets:p65"]);
    assert_eq!(check(&line(10_000), &["deeper than the limit of 64"]).prefabs.len(), 65);
}

#[test]
fn many_heirs_of_a_huge_parent_share_it_or_hit_a_limit() {
    let parent = format!("{{ Blob: {{ data: '{}' }} }}", "x".repeat(4 << 20));
    let family = |heir: &str| series(2000, |n| if n == 0 { parent.clone() } else { heir.into() });
    assert_eq!(check(&family("{ parent: p0, Health: {} }"), &["`Blob`"]).prefabs.len(), 2000);
    check(&family("{ parent: p0, Blob: { n: 1 } }"), &["`Blob`", "error: …larger than the limit of 512 MiB"]);
}

#[test]
fn thousands_of_wrong_names_give_a_bounded_report() {
    let problems = load(&series(5000, |n| format!("{{ parent: q{n} }}")), false).problems;
    expect(&problems[999..], &["there is no prefab", "this module has more than 1000 errors"]);
}

#[test]
fn an_id_depends_on_the_name_alone() {
    let loaded = check(&[HEALTH, PETS, ("pets/prefabs/deep/CAT.json", "{}")], &[]);
    assert_eq!(loaded.prefabs.get(0x807b_c9b6_46d7_b909).unwrap().name, "pets:CAT");
}
