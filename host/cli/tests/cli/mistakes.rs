//! What a newcomer gets wrong, and is told.

use crate::languages::{can_build, sharing};
use crate::project::{Output, Project, assert_says};

/// Each edit of the template's code, alone, must fail the command with these words.
fn check(language: &str, file: &str, command: &str, cases: &[(&str, &str, &[&str])]) {
    if !can_build(language) {
        return;
    }
    let (project, file) = (Project::lamps(language), format!("lamps/src/{file}"));
    let original = project.read(&file);
    for (old, new, words) in cases {
        project.edit(&file, old, new);
        let output = project.run_sharing(&format!("{command} lamps")).fails_saying(words);
        // Cargo lists what it compiles, and rustc explains at length.
        assert!(language == "rust" || output.stderr.lines().count() < 40, "{}", output.stderr);
        std::fs::write(project.path(&file), &original).unwrap();
    }
}

#[test]
fn in_rust() {
    let cases: &[(_, _, &[_])] = &[
        ("pub struct Refill {", "pub struct Refill { pub times: usize,", &["use `u32` or `u64` for `usize`"]),
        ("&mut Oil>", "&mut Oyl>", &["src/lib.rs:", "a struct with a similar name exists"]),
    ];
    check("rust", "lib.rs", "build", cases);
}

#[test]
fn in_c() {
    let cases: &[(_, _, &[_])] = &[
        (
            "(float, seconds));\n\nWD_EVENT",
            "(float, seconds), (char *, name));\n\nWD_EVENT",
            &["`Oil.name` has the type `char *`", "wd_string"],
        ),
        ("WD_WRITE(Oil)", "WD_WRITE(Oyl)", &["src/main.c:", "did you mean `Oil`?"]),
        (", .queries = {&lamps}", "", &["add `.queries = {&lamps}`", "at burn"]),
        ("oil->seconds +=", "WD_EDIT(lamp, Oil, again) oil->seconds = again->seconds +=", &["two copies"]),
        ("float *seconds", "WD_WALK(inner, lamps) {} float *seconds", &["what an outer walk"]),
        ("float *seconds", "wd_send(WD_WORLD, Oil, NULL); float *seconds", &["`Oil` cannot be sent"]),
        ("WD_WRITE(Oil)", "WD_READ(Oil)", &["add `WD_WRITE(Oil)` to the query `lamps`"]),
    ];
    check("c", "main.c", "test", cases);
}

#[test]
fn in_python() {
    let cases: &[(_, _, &[_])] = &[
        ("seconds: f32 = 60.0", "seconds: set[int]", &["`Oil.seconds` has the type `set[int]`", "list[T]"]),
        ("Mut[Oil]", "Mut[Oyl]", &["'Oyl' is not defined", "did you mean `Oil`?"]),
        ("@event\n", "", &["expected a class that has `@event`, found `Refill`"]),
        ("Mut[Oil]", "Annotated[Oil, With(Oil)]", &["a filter goes around its whole query"]),
        ("def burn(", "def burn((", &["SyntaxError", "src/main.py:"]),
    ];
    check("python", "main.py", "build", cases);
    // One build has both, since each takes long.
    let words = ["put `Mut[Oil]` in its query", "Did you mean: 'seconds'?", "at refill (src/main.py:"];
    let project = Project::lamps("python").with(
        "lamps/tests/lost.test",
        "{ lost: [{ spawn: 'lamp', as: 'it' }, { send: { Refill: {} }, to: 'it' }, { tick: 1 }] }",
    );
    project.edit("lamps/src/main.py", "Mut[Oil]", "Oil");
    project.edit("lamps/src/main.py", "event.seconds", "event.secnds");
    if can_build("python") {
        project.run_sharing("test lamps").fails_saying(&words);
    }
}

#[test]
fn in_typescript() {
    let cases: &[(_, _, &[_])] = &[
        (
            "{ seconds: t.f32 }",
            "{ seconds: t.f32, at: Date as never }",
            &["`Refill.at` is `Date`", "t.record", "src/main.ts:5"],
        ),
        ("mut(Oil)", "mut(Oill)", &["src/main.ts(7", "Did you mean 'Oil'?"]),
        ("Math.max(", "JSON.parse('') + Math.max(", &["SyntaxError", "(src/main.ts:9)", "(src/main.ts:8)"]),
        (
            "+= event.seconds",
            "= 1; cx.edit(target, Oil, (again) => (again.seconds = oil.seconds = 2))",
            &["two copies"],
        ),
        ("forEach((", "forEach(async (", &["remove `async`"]),
        ("+= event.seconds", "= 'x' as never", &["`Oil.seconds`: expected f32, found \"x\""]),
    ];
    check("js", "main.ts", "test", cases);
}

#[test]
fn a_test_fails_if_it_cannot_have_seen_an_error() {
    let flood = "for (int i = 0; i < 9000; i++) wd_log(WD_INFO, \"chat\"); float *seconds";
    check("c", "main.c", "test", &[("float *seconds", flood, &["the rest is dropped"])]);
    check(
        "c",
        "../tests/lamp.test",
        "test",
        &[("\n  ],", "{ send: { Refill: {} } }],", &["before this event"])],
    );
}

#[test]
fn a_missing_grant_or_a_misspelt_type_of_a_dependency_names_the_fix() {
    if !can_build("c") {
        return;
    }
    let project = Project::lamps("c").with(
        "health/module.toml",
        "module = { name = 'health', version = '1.0.0' }\ncomponents.Health = {}",
    );
    project.edit("lamps/module.toml", "# health", "health");
    project.edit(
        "lamps/src/main.c",
        "WD_QUERY(lamps,",
        "WD_COMPONENT(Helth, (.of = \"health\"));\nWD_QUERY(lamps, WD_WITH(Helth),",
    );
    project
        .run_sharing("test lamps")
        .fails_saying(&["`health` declares no `Helth` (did you mean `Health`?)"]);
    project.edit("lamps/src/main.c", "Helth", "Health");
    project
        .run_sharing("test lamps")
        .fails_saying(&["add `read = [\"health:Health\"]` to `[access]` in `lamps/module.toml`"]);
}

#[test]
fn a_missing_toolchain_says_what_to_install() {
    let cases = [
        ("rust", "rustup target add wasm32-unknown-unknown"),
        ("c", "put `zig` 0.17.1 on your path, or install Python 3 with pip"),
        ("python", "pipx install componentize-py==0.25.1"),
        ("js", "install Node.js with npm"),
    ];
    for (language, words) in cases {
        let project = Project::lamps(language);
        let mut bare = sharing(project.command("build lamps"));
        bare.env("PATH", project.path("nothing"))
            .env("XDG_CACHE_HOME", project.path("cache"))
            .env_remove("RUSTC");
        Output::of(&mut bare).fails_saying(&[words]);
    }
}

#[test]
fn new_refuses_a_bad_name_and_a_folder_in_use() {
    let project = Project::lamps("data");
    project.run("new lamps").fails_saying(&["exists already"]);
    project.run("new my:lamps").fails_saying(&["cannot be a module's name"]);
    assert_says(&project.run("test lamps").succeeds().stdout, &["1 passed"]);
    assert_eq!(project.run("new deep/er/Moths --lang TS --json").json()["name"], "moths");
}

#[test]
fn code_from_other_tools_is_packed_as_it_is() {
    if !can_build("c") {
        return;
    }
    let project = Project::lamps("c");
    project.run_sharing("build lamps").succeeds();
    std::fs::remove_dir_all(project.path("lamps/src")).unwrap();
    for built in ["lamps/.wardian/core.wasm", "lamps/lamps.wasm"] {
        std::fs::copy(project.path(built), project.path("lamps/code.wasm")).unwrap();
        project.run_sharing("test lamps").succeeds();
    }
    project.run("build lamps -o lamps/module.toml").fails_saying(&["would replace a file that is no module"]);
    project.with("lamps/code.wasm", "text").run("build lamps").fails_saying(&["code.wasm", "expected wasm"]);
}
