use super::*;

/// `health:wolf`, the modules `a` and `b` that depend on `health`, and `c` that depends on `a`.
fn with_wolf(files: &[(&str, &str)]) -> Vec<(String, String)> {
    let wolf = [HEALTH, ("health/prefabs/wolf.prefab", "{ Health: { max: 1 } }")];
    let modules = [module("a", &["health"]), module("b", &["health"]), module("c", &["a"])];
    wolf.iter().chain(files).map(|(path, text)| file(path, text)).chain(modules).collect()
}

const A_DELTA: &str = "a/deltas/Health/prefabs/wild/Wolf.prefab";
const B_DELTA: &str = "b/deltas/health/prefabs/wolf.prefab";

#[test]
fn deltas_to_different_fields_both_apply_before_children_inherit() {
    let files = with_wolf(&[
        (A_DELTA, "{ Health: { current: 2 }, Holder: {} }"),
        (B_DELTA, "{ entity: { Name: { value: Grey } } }"),
        ("health/prefabs/cub.prefab", "{ parent: wolf }"),
    ]);
    let loaded = check(&files, &[]);
    assert_eq!(loaded.root("cub")["health:Health"], json!({ "current": 2.0, "max": 1.0 }));
    let health = json!({ "current": A_DELTA, "max": "health/prefabs/wolf.prefab" });
    let sources =
        json!({ "wardian:Name": { "value": B_DELTA }, "health:Health": health, "health:Holder": {} });
    assert_eq!(loaded.prefab("cub").sources(&loaded.components)["root"], sources);
}

#[test]
fn of_two_deltas_to_one_field_the_later_wins_and_both_are_named() {
    let files = with_wolf(&[(A_DELTA, "{ Health: { max: 2 } }"), (B_DELTA, "{ health: { MAX: 3 } }")]);
    let warning = format!("warning: {B_DELTA}:1: `a` and `b` both patch…{A_DELTA}");
    assert_eq!(check(&files, &[&warning]).root("wolf")["health:Health"]["max"], 3.0);
}

#[test]
fn an_override_drops_only_the_deltas_of_its_authors_dependencies() {
    let files = with_wolf(&[
        (A_DELTA, "{ Health: { current: 2 } }"),
        (B_DELTA, "{ Name: { value: Grey } }"),
        ("c/overrides/health/prefabs/wolf.prefab", "{ Health: {} }"),
    ]);
    let root =
        json!({ "wardian:Name": { "value": "Grey" }, "health:Health": { "current": 100.0, "max": 100.0 } });
    assert_eq!(check(&files, &[]).root("wolf"), root);
}

#[test]
fn of_two_overrides_the_dependent_or_else_the_first_wins() {
    let paths = ["a", "b", "c"].map(|module| format!("{module}/overrides/health/prefabs/wolf.prefab"));
    let loaded = check(
        &with_wolf(&[(&paths[0], "{}"), (&paths[1], "{}")]),
        &[&format!("warning: {}: …{}", paths[1], paths[0])],
    );
    assert_eq!(loaded.prefab("wolf").file, paths[0]);
    assert_eq!(check(&with_wolf(&[(&paths[0], "{}"), (&paths[2], "{}")]), &[]).prefab("wolf").file, paths[2]);
}

#[test]
fn a_patch_that_is_aimed_amiss_does_nothing() {
    for (path, expected) in [
        ("a/deltas/absent/prefabs/wolf.prefab", &[][..]),
        ("health/deltas/a/prefabs/wolf.prefab", &["warning: …`a` is no dependency of `health`"]),
        ("a/deltas/health/assets/prefabs/wolf.prefab", &["warning: …this file is not read"]),
        ("a/deltas/health/prefabs/wlof.prefab", &["error: …did you mean `health:wolf`?"]),
    ] {
        let loaded = check(&with_wolf(&[(path, "{ Health: { max: 2 } }")]), expected);
        assert_eq!(loaded.root("wolf")["health:Health"]["max"], 1.0);
    }
}

#[test]
fn a_cycle_is_blamed_on_the_module_that_closed_it() {
    for (cub, delta) in [
        ("{ parent: wolf }", "{ parent: cub }"),
        ("{ entity: { Holder: { friend: wolf } } }", "{ entity: { Holder: { friend: cub } } }"),
    ] {
        let files = with_wolf(&[("health/prefabs/cub.prefab", cub), (B_DELTA, delta)]);
        let loaded = check(&files, &[&format!("{B_DELTA}:1: …health:wolf -> health:cub -> health:wolf")]);
        assert_eq!(loaded.problems[0].module.as_deref(), Some("b"));
    }
}

#[test]
fn a_redirect_is_another_name() {
    let files = with_wolf(&[
        ("a/prefabs/dog.redirect", "hound\r\n"),
        ("a/assets/prefabs/hound.redirect", "Health:Wolf"),
        ("c/deltas/a/prefabs/dog.prefab", "{ Health: { max: 2 } }"),
    ]);
    let loaded = check(&files, &[]);
    assert_eq!((loaded.names(), loaded.prefab("a:dog").name.as_str()), (vec!["health:wolf"], "health:wolf"));
    assert_eq!(loaded.root("wolf")["health:Health"]["max"], 2.0);
    check(
        &with_wolf(&[("a/prefabs/x.redirect", "x")]),
        &["error: a/prefabs/x.redirect:1: …leads nowhere…cycle"],
    );
}

#[test]
fn a_redirect_may_have_quotes_and_comments() {
    for text in ["'health:wolf'", "// renamed\n\"wolf\",\n", "/* x */ Health:Wolf; # old", "wolf // old\n\n"]
    {
        assert_eq!(
            check(&with_wolf(&[("a/prefabs/dog.redirect", text)]), &[]).prefab("dog").name,
            "health:wolf"
        );
    }
    for (text, expected) in [
        ("", ":1: expected a prefab's name, found the end of the file"),
        ("wolf\nfox", ":2: expected the end of the file after one name, found `fox`"),
    ] {
        check(&with_wolf(&[("a/prefabs/dog.redirect", text)]), &[expected]);
    }
}

#[test]
fn two_files_of_one_name_are_never_settled_silently() {
    let twin = "pets/prefabs/Cat.prefab";
    let both = format!("two files define `pets:cat`: `{twin}` and `{CAT}`");
    check(&[HEALTH, PETS, (CAT, "{}"), (twin, "{}")], &[&format!("error: …{both}")]);
    check(&[HEALTH, UNTIDY_PETS, (CAT, "{}"), (twin, "{}")], &[&format!("warning: …{both}")]);
    check(&[HEALTH, UNTIDY_PETS, (CAT, "{}"), (twin, "{ }")], &[&format!("error: …{both}")]);
    check(
        &[HEALTH, PETS, (CAT, "{}"), ("pets/prefabs/old/cat.redirect", "cat")],
        &["error: …two files define"],
    );
}

#[test]
fn redirects_chain_to_their_limit() {
    let line = |count: usize| {
        let next = |n| if n == 0 { "wolf".into() } else { format!("r{}", n - 1) };
        let redirects = (0..count).map(|n| (format!("a/prefabs/r{n}.redirect"), next(n)));
        redirects.chain(with_wolf(&[])).collect::<Vec<_>>()
    };
    assert_eq!(check(&line(64), &[]).prefab("r63").name, "health:wolf");
    check(&line(65), &["r64.redirect:1: redirects chain deeper than the limit of 64"]);
}
