use super::*;

fn needing(dependency: &str) -> (String, String) {
    let (path, text) = module("a", &[]);
    (path, text + dependency)
}

#[test]
fn dependencies_come_first_and_ties_go_by_name() {
    let loaded = check(&[module("a", &["d"]), module("b", &[]), module("c", &["a"]), module("d", &[])], &[]);
    assert_eq!(loaded.order(), ["b", "d", "a", "c"]);
    let depends = |a, b| {
        loaded.modules.depends_on(loaded.modules.index_of(a).unwrap(), loaded.modules.index_of(b).unwrap())
    };
    assert_eq!(
        [depends("C", "d"), depends("d", "c"), depends("c", "b"), depends("c", "c")],
        [true, false, false, false]
    );

    let reversed = loaded.modules.packages().iter().rev().cloned().collect();
    assert_eq!(Loaded::new(reversed, Vec::new(), false, Vec::new()).order(), loaded.order());
}

#[test]
fn dependency_is_transitive_over_a_long_line() {
    let line = (0..200).map(|n| module(&format!("m{n}"), &[&format!("m{}", n + 1)]));
    let loaded = check(&line.chain([module("m200", &[])]).collect::<Vec<_>>(), &[]);
    assert!((0..200).all(|earlier| loaded.modules.depends_on(200, earlier)));
}

#[test]
fn a_missing_dependency_is_one_error_or_a_warning() {
    let files = [module("a", &["helth"]), module("b", &["a"]), module("health", &[])];
    let loaded = check(
        &files,
        &["error: a/module.toml:4: `a` needs `helth` *, which is missing; did you mean `health`?"],
    );
    assert_eq!(
        (loaded.order(), loaded.modules.left_out()),
        (vec!["health"], &["a".to_owned(), "b".into()][..])
    );
    assert_eq!(load(&files, true).expect(&["warning: a/module.toml:4:"]).order(), ["a", "b", "health"]);
}

#[test]
fn a_wrong_version_names_both() {
    for line in ["health = '^2'", "health = { version = '^2', optional = true }"] {
        let files = [needing(line), file(HEALTH.0, HEALTH.1)];
        load(&files, true).expect(&["error: a/module.toml:4: `a` needs `health` ^2, found version 1.4.0"]);
    }
}

#[test]
fn an_optional_dependency_orders_only_if_it_loads() {
    let a = needing("z = { version = '1', optional = true }");
    assert_eq!(check(std::slice::from_ref(&a), &[]).order(), ["a"]);
    assert_eq!(check(&[a.clone(), module("z", &[])], &[]).order(), ["z", "a"]);
    assert_eq!(check(&[a, module("z", &["absent"])], &["`z` needs"]).order(), ["a"]);
}

#[test]
fn two_modules_of_one_name_are_one_error_with_both_files() {
    let b = |version| {
        (format!("b{version}/module.toml"), format!("module = {{ name = 'B', version = '{version}' }}"))
    };
    let error = "two modules are called `b`: `b2.1.0` (version 2.1.0) and `b2.3.0` (version 2.3.0)";
    assert!(check(&[needing("b = '^2'"), b("2.1.0"), b("2.3.0")], &[error]).order().is_empty());
}

#[test]
fn each_cycle_is_one_error_with_the_chain() {
    let files = [
        module("a", &["b"]),
        module("b", &["c"]),
        module("c", &["b"]),
        module("d", &[]),
        module("x", &["y"]),
        module("y", &["x"]),
    ];
    assert_eq!(check(&files, &["b/module.toml:4: …cycle: b -> c -> b", "x -> y -> x"]).order(), ["d"]);
}

#[test]
fn a_broken_manifest_causes_no_error_in_dependents() {
    let loaded = check(
        &[module("a", &["b"]), file("b/module.toml", "[module")],
        &["error: b/module.toml:1: invalid TOML"],
    );
    assert_eq!(loaded.modules.left_out(), ["a", "b"]);
}

#[test]
fn terasologys_modules_follow_the_engine() {
    let loaded = check(&[("a/module.txt", "{ id: a }"), ("engine/module.txt", "{ id: engine }")], &[]);
    assert_eq!((loaded.order(), loaded.modules.depends_on(1, 0)), (vec!["engine", "a"], true));
}
