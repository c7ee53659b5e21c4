//! `wardian dev`: a run that builds its module again after each change, and keeps the world.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use wardian::Problem;
use wardian_world::content::survey::next_change;

use crate::build::{self, Sources};
use crate::console::{Console, Failure};
use crate::files;
use crate::language::PREBUILT;
use crate::load::{Modules, Settings};
use crate::run::{self, NewAccess};
use crate::subject::Subject;

/// Beside `src`. The run itself follows the module's prefabs, which need no build.
const INPUTS: [&str; 5] = ["module.toml", PREBUILT, "Cargo.toml", "tsconfig.json", "package.json"];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    pub options: run::Options,
}

pub fn run(
    Arguments { mut subject, settings, options }: Arguments,
    console: &mut Console,
) -> Result<(), Failure> {
    subject.sources.skips_cache = settings.no_cache;
    let sources = subject.sources();
    let mut built_from = inputs(&sources.dir);
    subject.build(console)?;
    let modules = Modules { paths: subject.paths(console)?, settings: settings.for_author() };

    let builder = thread::Builder::new().name("wardian-build".into()).spawn(move || {
        while let Some(changed) = next_change(&built_from, || Some(inputs(&sources.dir))) {
            built_from = changed;
            rebuild(&sources);
        }
    });
    builder.map_err(|why| Problem::error("dev", format!("it cannot start a thread: {why}")))?;
    run::play(&modules, &options, Some(NewAccess::Granted), console)
}

fn rebuild(sources: &Sources) {
    // What goes wrong here is no part of the run's result.
    let mut console = Console::new(false);
    console.note("building");
    if let Err(failure) = build::build(sources, None, &mut console) {
        if let Failure::Problem(problem) = failure {
            console.show(&problem);
        }
        console.note("not built; the old version runs on");
    }
}

fn inputs(dir: &Path) -> Vec<(PathBuf, Option<(u64, SystemTime)>)> {
    let source = dir.join("src");
    let is_generated =
        |file: &PathBuf| file.starts_with(source.join("deps")) || *file == source.join("deps.rs");
    let own = files::below(&source).into_iter().filter(|file| !is_generated(file));
    let stamp =
        |file: &Path| file.metadata().ok().and_then(|found| Some((found.len(), found.modified().ok()?)));
    own.chain(INPUTS.map(|name| dir.join(name))).map(|file| (file.clone(), stamp(&file))).collect()
}
