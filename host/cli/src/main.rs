//! The `wardian` command. `docs/cli.md` is its reference.

mod amounts;
mod build;
mod cache;
mod check;
mod completions;
mod console;
mod dev;
mod diagnostic;
mod examples;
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
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::console::{Console, Failure};
use crate::trace::Trace;

/// Makes, builds, tests and runs Wardian modules.
#[derive(Parser)]
#[command(name = "wardian", version, after_help = examples::ALL)]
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
    #[command(after_help = examples::RUN)]
    Run(run::Arguments),
    /// Report all that is wrong with some modules, without running their systems
    #[command(after_help = examples::CHECK)]
    Check(check::Arguments),
    /// Print a prefab with its parents, deltas and override applied
    #[command(after_help = examples::PREFAB)]
    Prefab(prefab::Arguments),
    /// Say what a module is and asks for, without running it
    #[command(after_help = examples::INFO)]
    Info(info::Arguments),
    /// Make a module's folder, with code and a test to start from
    #[command(after_help = examples::NEW)]
    New(new::Arguments),
    /// Turn a module's folder into one .wasm file
    #[command(after_help = examples::BUILD)]
    Build(build::Arguments),
    /// Build a module, and play the scenarios in its tests folder
    #[command(after_help = examples::TEST)]
    Test(test::Arguments),
    /// Run a module, and build and reload it whenever its files change
    #[command(after_help = examples::DEV)]
    Dev(dev::Arguments),
    /// Look into a save, compare two, or take a module's data out of one
    #[command(after_help = examples::SAVE)]
    Save(save::Arguments),
    /// Run a recording again, and check the hash of each tick
    #[command(after_help = examples::REPLAY)]
    Replay(replay::Arguments),
    /// Print a script that has a shell complete these commands
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    wardian::isolate_compiler();
    let Arguments { command, json } = Arguments::parse();
    let mut console = Console::new(json);
    let result = traced(command, &mut console);
    console.finish(result)
}

fn traced(command: Command, console: &mut Console) -> Result<(), Failure> {
    let trace = match &command {
        Command::Run(run::Arguments { options, .. }) | Command::Dev(dev::Arguments { options, .. }) => {
            options.storage.check_apart(options.trace.as_ref())?;
            options.trace.as_deref().map(Trace::create).transpose()?
        }
        _ => None,
    };
    spans::start(trace.clone(), console);
    let result = carry_out(command, console);
    let problem = trace.and_then(Trace::finish).inspect(|problem| console.report(problem));
    if problem.is_some_and(|problem| problem.is_error()) {
        result.and(Err(Failure::Reported))
    } else {
        result
    }
}

fn carry_out(command: Command, console: &mut Console) -> Result<(), Failure> {
    match command {
        Command::Run(arguments) => run::run(&arguments, console),
        Command::Check(arguments) => check::run(&arguments, console),
        Command::Prefab(arguments) => prefab::run(&arguments, console),
        Command::Info(arguments) => info::run(&arguments, console),
        Command::New(arguments) => new::run(&arguments, console),
        Command::Build(arguments) => build::run(&arguments, console),
        Command::Test(arguments) => test::run(arguments, console),
        Command::Dev(arguments) => dev::run(arguments, console),
        Command::Save(arguments) => save::run(&arguments, console),
        Command::Replay(arguments) => replay::run(&arguments, console),
        Command::Completions(arguments) => {
            completions::print(&arguments, Arguments::command(), console);
            Ok(())
        }
    }
}
