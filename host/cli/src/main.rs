//! The `wardian` command. `docs/cli.md` is its reference.

mod build;
mod cache;
mod check;
mod console;
mod dev;
mod diagnostic;
mod files;
mod info;
mod language;
mod load;
mod new;
mod prefab;
mod progress;
mod replay;
mod run;
mod save;
mod sdk;
mod spans;
mod subject;
mod table;
mod test;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::console::Console;

/// Makes, builds, tests and runs Wardian modules.
#[derive(Parser)]
#[command(name = "wardian", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Load modules and run their world
    Run(run::Arguments),
    /// Report all that is wrong with some modules, without running their systems
    Check(check::Arguments),
    /// Print a prefab with its parents, deltas and override applied
    Prefab(prefab::Arguments),
    /// Say what a module is and asks for, without running it
    Info(info::Arguments),
    /// Make a module's folder, with code and a test to start from
    New(new::Arguments),
    /// Turn a module's folder into one .wasm file
    Build(build::Arguments),
    /// Build a module, and play the scenarios in its tests folder
    Test(test::Arguments),
    /// Run a module, and build and reload it whenever its files change
    Dev(dev::Arguments),
    /// Look into a save, compare two, or take a module's data out of one
    Save(save::Arguments),
    /// Run a recording again, and check the hash of each tick
    Replay(replay::Arguments),
}

fn main() -> ExitCode {
    wardian::isolate_compiler();
    let Arguments { command, json } = Arguments::parse();
    let mut console = Console::new(json);
    spans::show_if_asked(&mut console);
    let result = match command {
        Command::Run(arguments) => run::run(&arguments, &mut console),
        Command::Check(arguments) => check::run(&arguments, &mut console),
        Command::Prefab(arguments) => prefab::run(&arguments, &mut console),
        Command::Info(arguments) => info::run(&arguments, &mut console),
        Command::New(arguments) => new::run(&arguments, &mut console),
        Command::Build(arguments) => build::run(&arguments, &mut console),
        Command::Test(arguments) => test::run(arguments, &mut console),
        Command::Dev(arguments) => dev::run(arguments, &mut console),
        Command::Save(arguments) => save::run(&arguments, &mut console),
        Command::Replay(arguments) => replay::run(&arguments, &mut console),
    };
    console.finish(result)
}
