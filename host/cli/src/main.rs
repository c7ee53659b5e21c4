//! The `wardian` command. `docs/cli.md` is its reference.

mod build;
mod console;
mod diagnostic;
mod info;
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
    /// Say what a module is and asks for, without running it
    Info(info::Arguments),
    /// Turn a module's folder into one .wasm file
    Build(build::Arguments),
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    let mut console = Console::new(json);
    let result = match command {
        Command::Info(arguments) => info::run(&arguments, &mut console),
        Command::Build(arguments) => build::run(&arguments, &mut console),
    };
    console.finish(result)
}
