use std::process::Stdio;

use crate::project::{Output, Project, assert_says};

#[test]
fn wrong_usage_gives_status_2_and_no_result() {
    let project = Project::pets();
    let general = ["", "frobnicate", "info", "build a b", "build --output", "check", "prefab cat", "run"];
    let of_run = ["--ticks -1", "--ticks many", "--seed x", "--spawn cat=x", "--spawn =2", "--strict"];
    for line in general.map(String::from).into_iter().chain(of_run.map(|flags| format!("run mods {flags}"))) {
        let output = project.run(&line);
        assert_eq!((output.status, output.stdout.as_str()), (2, ""), "wardian {line}");
        assert_says(&output.stderr, &["--help"]);
    }
}

#[test]
fn help_and_version_are_results() {
    assert_says(
        &Project::empty().run("--help").succeeds().stdout,
        &["run", "check", "prefab", "info", "build"],
    );
    assert_says(&Project::empty().run("--version").succeeds().stdout, &[env!("CARGO_PKG_VERSION")]);
}

/// The writing end of a pipe that nobody reads.
fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn a_closed_pipe_leaves_the_status_as_it_was() {
    let project = Project::pets();
    for (line, status) in
        [("info mods/pets", 0), ("run mods --ticks 9 --dump", 0), ("check absent --json", 1)]
    {
        let output = Output::of(project.command(line).stdout(closed_pipe()).stderr(closed_pipe()));
        assert_eq!(output.status, status, "wardian {line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_that_cannot_be_written_is_a_failure() {
    let full = std::fs::File::create("/dev/full").unwrap();
    Output::of(Project::pets().command("info mods/pets").stdout(full)).fails_saying(&["cannot be written"]);
}
