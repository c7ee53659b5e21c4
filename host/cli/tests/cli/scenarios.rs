//! Scenario files, on modules with no code. `conformance` plays the steps that need some.

use crate::project::{Output, Project, assert_says};

fn play(steps: &str) -> Output {
    let text = format!("{{ it: [{{ spawn: 'cat', as: 'Tom' }},\n{steps}] }}");
    Project::pets().with("mods/pets/tests/it.test", text).run("test mods/pets")
}

#[test]
fn steps_change_the_world_and_name_its_entities() {
    let steps = "{ find: { Name: { value: 'A collar' } }, as: 'collar' },
        { expect: { tom: { Tame: { collar: 'collar' }, Health: { current: 5.0005 } }, cat: { Health: { max: 9 } } } },
        { spawn: { Name: { value: 'x' } }, with: { Health: { max: 2 } }, count: 3 },
        { find: { Health: { max: 2 }, Tame: null }, count: 3 },
        { set: { tom: { Health: null, Name: { value: 'Tom' } } } },
        { expect: { tom: { Health: null, 'wardian:Name': { value: 'Tom' } } } },
        { despawn: 'tom' }, { tick: 2 }, { expect: { collar: null } }";
    assert_says(&play(steps).succeeds().stdout, &["ok     it", "1 test: 1 passed, 0 failed"]);
}

#[test]
fn a_failure_says_at_its_line_what_was_expected_and_found() {
    let cases = [
        (
            "{ expect: { tom: { Health: { max: 8 } } } }",
            "`health:Health.max` of `tom`: expected 8.0, found 9.0",
        ),
        ("{ expect: { tom: { Health: { max: 9.0005 } } }, within: 0 }", "expected 9.0005, found 9.0"),
        ("{ expect: { tom: { Tame: { collar: 'tom' } } } }", "expected `tom`, found \"2\""),
        ("{ log: [] }", "this step would check nothing"),
        ("{ expect: {} }", "this step would check nothing"),
        ("{ find: { Health: { max: 1 } }, count: 0, as: 'tom' }", "no entity to take this name"),
        ("{ expect: { tom: null } }", "expected `tom` to be gone"),
        ("{ expect: { tom: { Name: {} } } }", "to have `wardian:Name`, and it lacks it"),
        ("{ expect: { tom: { Tame: null } } }", "to lack `pets:Tame`"),
        ("{ find: { Health: {} }, count: 2 }", "expected 2 of the entities to match, found 1"),
        ("{ log: 'purr' }", "expected a further line of the log"),
        ("{ fault: 'hiss' }", "expected a fault"),
        ("{ expect: { tim: {} } }", "did you mean `tom`?"),
        ("{ expect: { tom: { Helth: {} } } }", "did you mean `Health`?"),
        ("{ find: { Name: { valu: 1 } }, count: 0 }", "did you mean `value`?"),
        ("{ set: { tom: { Health: { max: 'lots' } } } }", "expected a number for `max`"),
        ("{ set: { cat: { Health: {} } } }", "prefabs never change"),
        ("{ spawn: 'cot' }", "did you mean `pets:cat`?"),
        ("{ spawn: 'cat', count: 0 }", "a count from 1"),
        ("{ send: { Meow: {} } }", "there is no event `Meow`"),
        ("{ tik: 1 }", "did you mean `tick`?"),
        ("{ tick: 1, expect: {} }", "a `tick` step has no key `expect`"),
        ("{ tick: -1 }", "a number of ticks"),
        ("{ tick: 1, dt: -1 }", "a number from 0 up"),
        ("{ load: 'nowhere' }", "could not be loaded"),
        ("7", "expected a step"),
    ];
    for (step, words) in cases {
        let output = play(step).fails_saying(&["tests/it.test:2:", words]);
        assert_says(&output.stdout, &["FAILED it", "0 passed, 1 failed"]);
    }
}

#[test]
fn each_test_has_a_new_world_and_having_none_is_a_failure() {
    let project = Project::pets();
    project.run("test mods/pets").fails_saying(&["there is no test here"]);
    let text = "\u{feff}{ One: [{ Spawn: 'CAT' }, { find: { Tame: {} } }],\r\n two: [{ find: { Tame: {} }, count: 0 }] }";
    let project = project
        .with("mods/pets/tests/deep/A.TEST", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(project.run("test mods/pets --json").succeeds().json()["passed"], 2);
    assert_eq!(project.run("test mods/pets --json --only one").json()["tests"][0]["name"], "One");
    project.run("test mods/pets --only three").fails_saying(&["no test has `three` in its name"]);
    let project = project.with("mods/pets/tests/b.test", "{ empty: [], a: [{ tick: 1 }], a: [{ tick: 1 }] }");
    project.run("test mods/pets").fails_saying(&["one or more steps", "given twice"]);
}

#[test]
fn a_test_starts_with_an_earlier_build_in_place_of_the_module() {
    let manifest =
        |field| format!("module = {{ name = 'bank', version = '1.0.0' }}\ncomponents.Purse.fields = {field}");
    let test = "{ old: [{ start_with: 'v1' }, { spawn: { Purse: { coins: 4 } }, as: a }, { reload: true },
                        { expect: { a: { Purse: { gold: 4 } } } }],
                  late: [{ tick: 1 }, { start_with: 'v1' }] }";
    let project = Project::empty()
        .with("module.toml", manifest("{ gold = { type = 'u32', attributes.was = 'coins' } }"))
        .with("tests/v1/module.toml", manifest("{ coins = 'u8' }"))
        .with("tests/bank.test", test);
    let output = project.run("test").fails_saying(&["must be a test's first step"]);
    assert_says(&output.stdout, &["ok     old", "FAILED late"]);
}

#[test]
fn without_the_cache_a_dependency_leaves_no_compiled_code() {
    let motion = std::fs::read(crate::languages::root().join("target/modules/motion.wasm")).unwrap();
    let project = Project::lamps("rust").with("motion.wasm", motion);
    project.edit("lamps/module.toml", "# health", "motion");
    let mut test = crate::languages::sharing(project.command("test lamps --no-cache"));
    crate::project::Output::of(test.env("WARDIAN_CACHE", project.path("cache"))).succeeds();
    assert!(project.path("lamps/src/deps.rs").exists() && !project.path("cache").exists());
}
