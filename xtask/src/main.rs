//! `cargo xtask`: builds, tests and shows Wardian. It has no dependencies, so that it starts at once.

mod chart;
mod game;
mod modules;
mod package;
mod workspace;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::workspace::{Workspace, run};

const USAGE: &str = "\
usage: cargo xtask TASK

  build                    target/release/wardian, and the sample game in target/modules
  demo [--all] [ARGS]      build, then play the sample game; ARGS go to `wardian run`
                           --all adds its modules in C, Python and TypeScript
  game [--inspect]         play it in a window
  test [--games] [ARGS]    build the modules that tests load, then `cargo test ARGS`
                           --games adds the crates in games/
  bench [FILTER] [--json]  time Wardian beside its peers
                           --alone runs only its own side, for a profiler
  package                  the crates, the wheel and the npm package in target/dist
  chart                    draw the table of docs/performance.md anew";

const SAMPLE_MODULES: &str = "target/modules";
const OTHER_MODULES: &str = "target/other-modules";
/// The default members, which are all of ours but the benchmarks, and the games.
const WITH_GAMES: [&str; 5] = ["-pwardian", "-pwardian-[!b]*", "-pxtask", "-pglasshouse", "-pbevy-mirror"];
const DEMO_TICKS: &str = "600";

type Result<T = ()> = std::result::Result<T, String>;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let task = arguments.next().unwrap_or_default();
    let rest: Vec<OsString> = arguments.collect();
    let result = Workspace::locate().and_then(|workspace| match task.to_str().unwrap_or_default() {
        "build" if rest.is_empty() => build(&workspace).map(|_| ExitCode::SUCCESS),
        "demo" => demo(&workspace, &rest).map(|()| ExitCode::SUCCESS),
        "game" => game::play(&workspace, &rest).map(|()| ExitCode::SUCCESS),
        "test" => test(&workspace, &rest).map(|()| ExitCode::SUCCESS),
        "bench" => bench(&workspace, &rest).map(|()| ExitCode::SUCCESS),
        "package" if rest.is_empty() => package::write(&workspace).map(|()| ExitCode::SUCCESS),
        "chart" if rest.is_empty() => chart::write(&workspace).map(|()| ExitCode::SUCCESS),
        "help" | "--help" | "-h" => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        _ => {
            eprintln!("{USAGE}");
            Ok(ExitCode::from(2))
        }
    });
    result.unwrap_or_else(|why| {
        eprintln!("error: {why}");
        ExitCode::FAILURE
    })
}

/// Gives the `wardian` binary.
fn build(workspace: &Workspace) -> Result<PathBuf> {
    let wardian = build_release_binary(workspace)?;
    build_sample_game(workspace, &wardian)?;
    Ok(wardian)
}

fn demo(workspace: &Workspace, arguments: &[OsString]) -> Result {
    let (all, arguments): (Vec<_>, Vec<_>) = arguments.iter().partition(|argument| *argument == "--all");
    let program = build(workspace)?;
    let mut wardian = Command::new(&program);
    wardian.current_dir(&workspace.root).args(["run", SAMPLE_MODULES]);
    if !all.is_empty() {
        let folders = modules::within(workspace, "modules/other-languages")?;
        modules::build(workspace, &program, folders, OTHER_MODULES, &[SAMPLE_MODULES])?;
        wardian.arg(OTHER_MODULES);
    }
    if !arguments.iter().any(|argument| argument.to_string_lossy().starts_with("--ticks")) {
        wardian.args(["--ticks", DEMO_TICKS]);
    }
    run(wardian.args(arguments))?;
    if all.is_empty() {
        eprintln!(
            "\n`cargo xtask demo --all` adds flocking in C, weather in Python and quests in TypeScript.\n\
             That needs Python 3 with pip, and Node.js 20 with npm."
        );
    }
    Ok(())
}

fn test(workspace: &Workspace, arguments: &[OsString]) -> Result {
    let (games, arguments): (Vec<_>, Vec<_>) = arguments.iter().partition(|argument| *argument == "--games");
    let packages = if games.is_empty() { &[][..] } else { &WITH_GAMES };
    // Asking for a binary's tests builds it with the features that `cargo test` will choose. Asking
    // for its package would choose others, and compile wasmtime twice.
    let window = games.iter().take(1).map(|_| "--test=window");
    run(workspace.cargo().args(["build", "--examples", "--test=cli"]).args(packages).args(window))?;
    let wardian = workspace.binary("wardian", "debug");
    build_sample_game(workspace, &wardian)?;
    let folders = modules::within(workspace, "tests/modules")?;
    modules::build(workspace, &wardian, folders, "target/test-modules", &[SAMPLE_MODULES])?;
    if !games.is_empty() {
        game::build_modules(workspace, &wardian, "debug")?;
    }
    run(workspace.cargo().arg("test").args(packages).args(arguments))
}

fn bench(workspace: &Workspace, arguments: &[OsString]) -> Result {
    // Built apart, the two would choose different features, and compile wasmtime twice.
    run(workspace.cargo().args(["build", "--release", "-pwardian-cli", "-pwardian-benches"]))?;
    let wardian = workspace.binary("wardian", "release");
    build_sample_game(workspace, &wardian)?;
    let folders = modules::within(workspace, "benches/modules")?;
    modules::build(workspace, &wardian, folders, "target/bench-modules", &[])?;
    let folders = modules::within(workspace, "benches/other-languages")?;
    if modules::build(workspace, &wardian, folders, "target/bench-modules/other-languages", &[]).is_err() {
        eprintln!("warning: the rows of the languages that could not be built are left out");
    }
    let mut benches = workspace.command(&workspace.binary("wardian-benches", "release"));
    run(benches.env("CARGO_MANIFEST_DIR", workspace.root.join("benches")).args(arguments))
}

fn build_release_binary(workspace: &Workspace) -> Result<PathBuf> {
    run(workspace.cargo().args(["build", "--release", "--package", "wardian-cli"]))?;
    workspace.publish_binary("release")
}

fn build_sample_game(workspace: &Workspace, wardian: &Path) -> Result {
    let mut folders = modules::within(workspace, "modules")?;
    folders.extend(Some(PathBuf::from("prefabs")).filter(|folder| modules::is_module(workspace, folder)));
    modules::build(workspace, wardian, folders, SAMPLE_MODULES, &[])
}
