//! The `wardian` command. `docs/cli.md` is its reference.

mod build;
mod cache;
mod check;
mod console;
mod diagnostic;
mod info;
mod load;
mod prefab;
mod run;
mod spans;
mod table;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::console::Console;

/// Builds, checks and runs Wardian modules.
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
    /// Turn a module's folder into one .wasm file
    Build(build::Arguments),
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
        Command::Build(arguments) => build::run(&arguments, &mut console),
    };
    console.finish(result)
}
