//! Modules and command lines that were made for each release. See `tests/frozen`.

use std::fs;
use std::path::Path;

use crate::languages::root;
use crate::project::{Output, Project, assert_says};

/// Has a `wardian` play the scenarios of release 0.1.0 with the modules that were compiled for it.
pub fn play_old_modules(wardian: &Path) {
    let frozen = root().join("tests/frozen/0.1.0");
    let read = |file: &str| fs::read(frozen.join("probe").join(file)).unwrap();
    let project =
        Project::empty().with("code.wasm", read("code.wasm")).with("module.toml", read("module.toml"));
    let mut test = std::process::Command::new(wardian);
    test.args(["test", "--no-cache", "--tests"]).arg(frozen.join("probe/tests"));
    test.arg("--deps").arg(frozen.join("anchor.wasm")).current_dir(project.path(""));
    assert_says(&Output::of(&mut test).succeeds().stdout, &["22 passed, 0 failed"]);
}

#[test]
fn compiled_modules_pass_the_scenarios_that_they_passed_then() {
    play_old_modules(env!("CARGO_BIN_EXE_wardian").as_ref());
}

#[test]
fn every_command_still_has_its_flags() {
    let listed = fs::read_to_string(root().join("tests/frozen/0.1.0/flags.txt")).unwrap();
    for (command, flags) in listed.lines().map(|line| line.split_once(": ").unwrap()) {
        let help = Project::empty().run(&format!("{command} --help")).succeeds().stdout;
        let words = Vec::from_iter(help.split([' ', ',', '\n']));
        flags.split(' ').for_each(|flag| assert!(words.contains(&flag), "wardian {command} {flag}"));
    }
}
