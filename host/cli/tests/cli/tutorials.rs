//! Follows each language's tutorial, with its own files and commands.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::languages::{can_build, root, sharing};
use crate::project::{Output, Project, assert_says};

fn follow(page: &str, language: &str) {
    if !can_build(language) {
        return;
    }
    let (project, text) =
        (Project::empty().with("my mods/.keep", ""), fs::read_to_string(root().join(page)).unwrap());
    let programs = Path::new(env!("CARGO_BIN_EXE_wardian")).parent().unwrap().to_owned();
    let path = env::join_paths([programs].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())))
        .unwrap();
    let (mut folder, mut said) = (project.path("my mods"), String::new());
    for block in text.split("```").skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').unwrap();
        if kind != "sh" {
            let (_, file) = body.lines().next().unwrap().split_once(' ').unwrap();
            fs::write(folder.join(file), body).unwrap();
            continue;
        }
        let mut shell = sharing(Command::new("sh"));
        // Otherwise it would run until it is interrupted.
        shell.arg("-ec").arg(body.replace("wardian dev", "wardian dev --ticks 2"));
        let output =
            Output::of(shell.current_dir(&folder).env("PATH", &path).env("WARDIAN", root())).succeeds();
        said += &(output.stdout + &output.stderr);
        folder = project.path("my mods/lamps");
    }
    assert_says(
        &said,
        &["1 test: 1 passed", "2 tests: 2 passed", "built lamps 0.2.0", "[lamps, tick 60", "run dry"],
    );
    assert!(!said.contains("warning"), "{said}");
    let bindings =
        fs::read_dir(folder.join("src/deps")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let bindings: String = bindings
        .chain([folder.join("src/deps.rs")])
        .filter_map(|file| fs::read_to_string(file).ok())
        .collect();
    assert_says(&bindings, &["Hurts its target.", "Who dealt it, if anyone did."]);
}

#[test]
fn rust() {
    follow("docs/rust.md", "rust");
}

#[test]
fn c() {
    follow("docs/c.md", "c");
}

#[test]
fn python() {
    follow("docs/python.md", "python");
}

#[test]
fn typescript() {
    follow("docs/typescript.md", "js");
}
