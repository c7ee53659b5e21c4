//! What `cargo xtask bench` runs, once it has built the modules.

use std::process::ExitCode;

use wardian_benches::{Result, measure, memory, report, rows};

const USAGE: &str = "usage: cargo xtask bench [FILTER] [--json]";

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    if let Some(served) = memory::serve(&words) {
        return exit_code(served);
    }
    let (flags, filters): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| word.starts_with('-'));
    if filters.len() > 1 || flags.iter().any(|flag| flag != "--json") {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    exit_code(run(filters.first().map_or("", String::as_str), !flags.is_empty()))
}

fn exit_code(result: Result) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        }
    }
}

/// A missed target is reported and is no failure: a busy machine can cause one.
fn run(filter: &str, as_json: bool) -> Result {
    let (chosen, others): (Vec<_>, Vec<_>) =
        rows::all().into_iter().partition(|row| row.name.contains(filter));
    if chosen.is_empty() {
        let names: Vec<_> = others.iter().map(|row| row.name).collect();
        return Err(format!("no row's name contains `{filter}`; the rows are {}", names.join(", ")).into());
    }
    let mut comparisons = Vec::new();
    for row in chosen {
        eprintln!("measuring {}", row.name);
        comparisons.extend(measure(&row).map_err(|why| format!("{}: {why}", row.name))?);
    }
    match as_json {
        true => println!("{:#}", report::json(&comparisons)),
        false => println!("{}", report::table(&comparisons)),
    }
    Ok(())
}
