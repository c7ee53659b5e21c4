use wardian_store::Value::{Entity, List, Prefab};

use super::*;

fn including(names: &str) -> String {
    format!("{{ entity: {{ Holder: {{ friends: [{names}] }} }} }}")
}

#[test]
fn entity_fields_become_links_that_survive_inheritance() {
    let base =
        "{ root: body, entities: { collar: {}, body: { Holder: { friend: collar, item: 'this:collar' } } } }";
    let cat = "{ inherit: base, entity: { Holder: { friend: null, friends: ['pets:base', body] } } }";
    let loaded = check(&[HEALTH, PETS, ("pets/prefabs/base.prefab", base), (CAT, cat)], &[]);
    let (cat, base) = (loaded.prefab("cat"), loaded.prefab("base").id);
    assert_eq!((cat.root, cat.instance_size), (1, 4));

    let holder = &cat.entities[1].components[0];
    let links = holder.links.as_ref().unwrap();
    assert_eq!(links.values, [Entity(0), List(vec![Entity(1), Entity(2)]), Entity(3), Prefab(0)]);
    assert_eq!(links.targets, [Link::Instance(base), Link::Sibling(1), Link::Sibling(0)]);
    let row = loaded.components[holder.component].decode_row(&holder.row).unwrap();
    assert_eq!(row, [Entity(0), List(vec![Entity(0), Entity(0)]), Entity(0), Prefab(0)]);
    let expected =
        json!({ "friend": null, "friends": ["pets:base", "this:body"], "item": "this:collar", "kind": null });
    assert_eq!(loaded.root("cat")["health:Holder"], expected);
}

#[test]
fn a_default_that_holds_an_entity_is_no_link() {
    let mut forged = schema("health:Forged", &[("target", "entity")]);
    forged.fields[0].default = vec![9];
    let files =
        vec![("module.toml".into(), HEALTH.1.into()), ("prefabs/a.prefab".into(), "{ Forged: {} }".into())];
    let package = Package::from_files("health", files, &mut Vec::new()).unwrap();
    let loaded = Loaded::new(vec![package], vec![forged], false, Vec::new()).expect(&[]);
    assert_eq!(loaded.root("a"), json!({ "health:Forged": { "target": null } }));
}

#[test]
fn the_root_must_be_one_of_the_entities() {
    check_cat("{ entities: { body: {} } }", &["expected an entity called `root`…add `\"root\": \"body\"`"]);
    check_cat("{ root: bdy, entities: { body: {} } }", &["the root `bdy`…did you mean `body`?"]);
    check_cat("{ entity: {}, entities: {} }", &["found both"]);
    assert_eq!(check_cat("{ entities: {} }", &[]).json("cat")["entities"], json!({ "root": {} }));
}

#[test]
fn a_string_is_no_entity_in_the_flat_form() {
    let text = "{ Holder: { friend: 'pets:cat' } }";
    check_cat(text, &["warning: …a string is no entity"]);
    assert!(
        check(&[HEALTH, UNTIDY_PETS, (CAT, text)], &[]).prefab("cat").entities[0].components[0]
            .links
            .is_none()
    );
}

#[test]
fn an_untidy_module_keeps_a_prefab_with_an_unknown_field_or_prefab() {
    let text = "{ Holder: { colour: red, kind: nothing } }";
    check_cat(text, &["error: …no field `colour`", "error: …no prefab `nothing`"]);
    let loaded = check(&[HEALTH, UNTIDY_PETS, (CAT, text)], &["warning: ", "warning: …stays empty"]);
    assert_eq!(loaded.root("cat")["health:Holder"]["kind"], Json::Null);
}

#[test]
fn ownership_among_siblings_is_a_forest() {
    let owners = |of_root, of_a| {
        format!(
            "{{ entities: {{ root: {{ Holder: {{ item: {of_root} }} }}, a: {{ Holder: {{ item: {of_a} }} }}, b: {{}} }} }}"
        )
    };
    check_cat(&owners("a", "b"), &[]);
    check_cat(&owners("b", "b"), &["`b` is owned twice: by `root` and by `a`"]);
    check_cat(&owners("a", "root"), &["would own itself"]);
}

#[test]
fn an_included_root_that_has_an_owner_cannot_get_another() {
    let cell = ("pets/prefabs/cell.prefab", "{ entities: { root: {}, jail: { Holder: { item: root } } } }");
    check(&[HEALTH, PETS, cell, (CAT, &including("cell"))], &[]);
    let owning = "entity: { Holder: { friend: cell,\nitem: cell } }";
    let (prefab, scene) =
        (format!("{{ {owning} }}"), format!("{{ instances: {{ prefab: cell, {owning} }} }}"));
    for file in [(CAT, &*prefab), ("pets/scenes/yard.scene", &scene)] {
        check(&[HEALTH, PETS, cell, file], &[":2: …the root of `pets:cell` is owned twice"]);
    }
}

#[test]
fn a_cycle_of_includes_is_one_error_with_the_chain() {
    let files = series(3, |n| including(&format!("p{}, p0", (n + 1) % 3)));
    assert!(
        check(&files, &["include each other in a cycle: pets:p0 -> pets:p1 -> pets:p2 -> pets:p0"])
            .prefabs
            .is_empty()
    );
    let files = series(2, |n| if n == 0 { including("p1") } else { "{ inherit: p0 }".into() });
    check(&files, &["cycle: pets:p1 -> pets:p1"]);
    check_cat("{ entity: { Holder: { kind: cat } } }", &[]);
}

#[test]
fn doubling_at_each_of_40_levels_is_one_error_with_the_chain() {
    let files = series(41, |n| if n < 40 { including(&format!("p{0}, p{0}", n + 1)) } else { "{}".into() });
    let error = "an instance of `pets:p24` has 131071 entities, and the limit is 100000: pets:p24 -> pets:p25…pets:p40";
    assert_eq!(check(&files, &[error]).prefabs.len(), 16);
}

#[test]
fn an_instance_stops_at_its_limit() {
    let files = |extra: usize| {
        let texts = [
            including(&("p1,".repeat(99) + &"p2,".repeat(extra))),
            including(&"p2,".repeat(999)),
            "{}".into(),
        ];
        series(3, |n| texts[n].clone())
    };
    assert_eq!(check(&files(999), &[]).prefab("p0").instance_size, 100_000);
    check(&files(1000), &["has 100001 entities"]);
}

#[test]
fn includes_nest_to_their_limit() {
    let line = |count| {
        series(count, |n| if n + 1 < count { including(&format!("p{}", n + 1)) } else { "{}".into() })
    };
    check(&line(65), &[]);
    check(&line(66), &["deeper than the limit of 64"]);
    check(&line(5000), &["deeper than the limit of 64"]);
}

#[test]
fn a_missing_include_leaves_out_all_that_need_it() {
    let files = series(2, |n| including(["p1", "'zoo:lion'"][n]));
    check(&files, &["error: …p1.prefab:1: there is no prefab `zoo:lion`"]);
    let loaded =
        load(&files, true).expect(&["warning: …`pets:p1` is left out", "warning: …`pets:p0` is left out"]);
    assert!(loaded.prefabs.is_empty());
}

#[test]
fn one_file_holds_entities_up_to_the_limit() {
    let text = |count, entity| {
        let entities: String = (1..count).map(|n| format!("e{n}: {entity},")).collect();
        format!("{{ entities: {{ root: {{}}, {entities} }} }}")
    };
    let loaded = check_cat(&text(100_000, "{ Holder: { friend: root } }"), &[]);
    assert_eq!(loaded.prefab("cat").instance_size, 100_000);
    check_cat(&text(100_001, "{}"), &["more entities than the limit of 100000"]);
}
