//! `wardian replay`.

use std::path::PathBuf;

use serde_json::json;
use wardian::{Divergence, Problem};

use crate::amounts::counted;
use crate::console::{Console, Failure};
use crate::load::Modules;
use crate::progress::Progress;
use crate::run::Threads;

#[derive(clap::Args)]
pub struct Arguments {
    /// What `wardian run --record` wrote
    file: PathBuf,
    #[command(flatten)]
    modules: Modules,
    #[command(flatten)]
    threads: Threads,
    /// Leave out the modules that fail to load, as the recorded run did
    #[arg(long)]
    keep_going: bool,
}

pub fn run(
    Arguments { file, modules, threads, keep_going }: &Arguments,
    console: &mut Console,
) -> Result<(), Failure> {
    let (name, builder) = (file.display().to_string(), modules.builder(console)?);
    let started = builder.threads(threads.count()).keep_going(*keep_going).replay(file);
    console.report_all(
        started.as_ref().map_or_else(|error| error.problems(), |replay| replay.host().problems()),
    );
    let mut replay = started.map_err(|_| Failure::Reported)?;
    if !replay.is_complete() {
        console.report(&Problem::warning(
            &name,
            "it is cut short, as a crash leaves it; the ticks that are whole are replayed",
        ));
    }
    let (progress, mut ticks) = (Progress::new(format!("replaying {name}")), 0_u64);
    let ended = loop {
        match replay.step() {
            Ok(Some(_)) => ticks += 1,
            ended => break ended,
        }
        progress.show(ticks as usize, replay.ticks() as usize);
    };
    drop(progress);

    if let Err(why) = &ended {
        let others = replay.divergence().map(|it| it.others.join("`, `")).filter(|others| !others.is_empty());
        let problem = Problem::quoting(&name, why);
        console.report(
            &others
                .into_iter()
                .fold(problem, |it, others| it.with_help(format!("these differ too: `{others}`"))),
        );
    }
    let (hash, entities) =
        (format!("{:032x}", replay.host().world().hash()), replay.host().world().entity_count());
    if console.json {
        let divergence = replay.divergence().map(|Divergence { tick, system, event, component, others, .. }| {
            json!({ "tick": tick, "system": system, "event": event, "component": component, "others": others })
        });
        console.print_json(json!({
            "ticks": ticks, "recorded": replay.ticks(), "complete": replay.is_complete(), "entities": entities, "hash": hash,
            "divergence": divergence,
        }));
    } else if ended.is_ok() {
        console.print(&format!(
            "{} replayed, each with its recorded hash; the world ends with hash {hash}",
            counted(ticks, "tick")
        ));
    }
    ended.map(drop).map_err(|_| Failure::Reported)
}
