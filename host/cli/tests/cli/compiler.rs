//! Compiling in a child process, and where its results are kept.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use wardian_world::content::Package;

use crate::project::{Output, Project};

/// It compiles, and then fails to load for want of exports.
fn component(items: &str) -> Vec<u8> {
    let code = wat::parse_str(format!("(component (core module {items}))")).unwrap();
    let files = vec![("module.toml".into(), b"module = { name = 'odd', version = '1.0.0' }".into())];
    Package::from_files("odd", files, &mut Vec::new()).unwrap().pack(Some(&code))
}

/// Compiling it takes minutes.
fn tarpit() -> Vec<u8> {
    component(&format!("(func (param i32) {})", "(loop (br_if 0 (local.get 0)))".repeat(100_000)))
}

fn entries(dir: &Path) -> usize {
    fs::read_dir(dir).map_or(0, Iterator::count)
}

#[test]
fn compiled_code_is_kept_for_each_mode_unless_that_is_not_wanted() {
    let project = Project::empty().with("odd.wasm", component(""));
    for (options, kept) in [("--no-cache", 0), ("", 1), ("", 1), ("--cross-platform", 2)] {
        project.run(&format!("check odd.wasm {options}")).fails_saying(&["does not export"]);
        assert_eq!(entries(&project.path(".compiled")), kept);
    }
    let mut command = project.command("check odd.wasm");
    Output::of(command.env_remove("WARDIAN_CACHE").env("XDG_CACHE_HOME", project.path("mine")));
    assert_eq!(entries(&project.path("mine/wardian/compiled")), 1);
}

#[test]
fn the_childs_errors_reach_the_user() {
    let project = Project::empty().with("odd.wasm", component("(func (result i32))"));
    project.run("check odd.wasm").fails_saying(&["no valid wasm component", "type mismatch"]);
}

/// A child at work on the tarpit, with this test as its parent.
fn compiling(project: &Project, millis: u64) -> Child {
    let mut command = project.command(&format!("--wardian-compiler 0 {millis}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 32]).unwrap();
    let wasm = tarpit();
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&[&(wasm.len() as u64).to_le_bytes(), &wasm[..]].concat())
        .unwrap();
    child
}

#[test]
fn a_child_has_limited_memory_and_ends_when_its_parent_is_gone() {
    let project = Project::empty();
    let child = compiling(&project, 3_600_000);
    if cfg!(target_os = "linux") {
        let limits = fs::read_to_string(format!("/proc/{}/limits", child.id())).unwrap();
        let data = limits.lines().find_map(|line| line.strip_prefix("Max data size")).unwrap();
        assert!(data.split_whitespace().next().unwrap().parse::<u64>().unwrap() <= 4 << 30);
    }
    // This closes its input, as a parent's death does.
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}
