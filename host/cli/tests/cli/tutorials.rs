//! Follows each language's tutorial, with its own files and commands.

use std::fs;

use crate::languages::can_build;
use crate::page::{blocks, type_in};
use crate::project::{Project, assert_says};

fn follow(page: &str, language: &str) {
    if !can_build(language) {
        return;
    }
    let project = Project::empty().with("my mods/.keep", "");
    let (mut folder, mut said) = (project.path("my mods"), String::new());
    for block in blocks(page) {
        match &*block.kind {
            "sh" => said += &type_in(&block.body, &folder),
            _ => block.write(&folder),
        }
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
