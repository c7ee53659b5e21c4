//! What `cargo xtask bench` runs, once it has built the modules.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use wardian_benches::{Result, Row, measure, memory, report, rows, time_step};

const USAGE: &str = "usage: cargo xtask bench [FILTER] [--json | --alone]";

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    if let Some(served) = memory::serve(&words) {
        return exit_code(served);
    }
    let (flags, filters): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| word.starts_with('-'));
    if filters.len() > 1 || flags.len() > 1 || flags.iter().any(|flag| flag != "--json" && flag != "--alone")
    {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    exit_code(run(filters.first().map_or("", String::as_str), flags.first().map(String::as_str)))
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
fn run(filter: &str, flag: Option<&str>) -> Result {
    let (chosen, others): (Vec<_>, Vec<_>) =
        rows::all().into_iter().partition(|row| row.name.contains(filter));
    if chosen.is_empty() {
        let names: Vec<_> = others.iter().map(|row| row.name).collect();
        return Err(format!("no row's name contains `{filter}`; the rows are {}", names.join(", ")).into());
    }
    if flag == Some("--alone") {
        return chosen.iter().try_for_each(run_alone);
    }
    let mut comparisons = Vec::new();
    for row in chosen {
        eprintln!("measuring {}", row.name);
        comparisons.extend(measure(&row).map_err(|why| format!("{}: {why}", row.name))?);
    }
    match flag == Some("--json") {
        true => println!("{:#}", report::json(&comparisons)),
        false => println!("{}", report::table(&comparisons)),
    }
    Ok(())
}

/// Keeps Wardian's side busy for some seconds, so that a profiler sees little else.
fn run_alone(row: &Row) -> Result {
    let (mut side, mut times, start) = (row.ours.set_up()?, Vec::new(), Instant::now());
    while start.elapsed() < Duration::from_secs(3) || times.is_empty() {
        times.push(time_step(side.as_mut())?.as_nanos() as f64 / row.items as f64);
    }
    times.sort_by(f64::total_cmp);
    println!("{}: median {:.2}, best {:.2} ns/{}", row.name, times[times.len() / 2], times[0], row.item);
    Ok(())
}
