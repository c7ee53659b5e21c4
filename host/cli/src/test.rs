//! `wardian test`: a module's scenarios, each in a world of its own.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use wardian::{Host, LoadError, Reload};
use wardian_world::Runtime;
use wardian_world::content::printable;
use wardian_world::scenario::{Scenarios, Venue, Verdict};

use crate::amounts::counted;
use crate::console::{Console, Failure};
use crate::files::{self, error};
use crate::load::Settings;
use crate::run::faults;
use crate::subject::Subject;

/// The last lines of a failed test's log that are shown.
const LOG_LINES: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// A scenario file, or a folder of them; may repeat [default: DIR/tests]
    #[arg(long, value_name = "PATH")]
    tests: Vec<PathBuf>,
    /// Play only the tests whose names have this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Key the modules' random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    settings: Settings,
}

struct World<'a> {
    host: Host,
    own: &'a Path,
}

impl Venue for World<'_> {
    fn runtime(&self) -> &Runtime {
        self.host.runtime()
    }

    /// The scenario's author is the operator here, and has agreed to all.
    fn load(&mut self, path: Option<&Path>) -> Result<(), LoadError> {
        let mut prepared = self.host.prepare(Reload::new().load(path.unwrap_or(self.own)));
        let plan = self.host.dry_run(&mut prepared)?;
        self.host.apply(prepared.approve(&plan)).map(drop)
    }
}

pub fn run(mut arguments: Arguments, console: &mut Console) -> Result<(), Failure> {
    arguments.subject.sources.skips_cache = arguments.settings.no_cache;
    let arguments = &Arguments { settings: arguments.settings.for_author(), ..arguments };
    let (module, dir) = (arguments.subject.build(console)?, &arguments.subject.sources.dir);
    let (paths, files) = (arguments.subject.paths(console)?, read(arguments, console)?);
    // While one world lasts, the next shares its compiled code.
    let (mut results, mut last) = (Vec::new(), None);
    for (file, scenarios) in &files {
        let only = arguments.only.to_lowercase();
        for (index, name) in
            scenarios.names().enumerate().filter(|(_, name)| name.to_lowercase().contains(&only))
        {
            // The first path is that of the module under test.
            let mut paths = paths.clone();
            scenarios.start_of(index).into_iter().for_each(|earlier| paths[0] = earlier);
            let built = arguments.settings.builder(&paths, console)?.seed(arguments.seed).build();
            if last.is_none() || built.is_err() {
                console.report_all(built.as_ref().map_or_else(|error| error.problems(), Host::problems));
            }
            let world = last.insert(World { host: built.map_err(|_| Failure::Reported)?, own: dir });
            let verdict = scenarios.play(index, &module, world);
            tell(name, &verdict, console);
            let (file, hash) = (file.to_string_lossy(), format!("{:032x}", world.host.world().hash()));
            results.push(
                json!({ "file": file, "name": name, "passed": verdict.problems.is_empty(), "hash": hash }),
            );
        }
    }
    if results.is_empty() {
        return Err(error(dir, format!("no test has `{}` in its name", arguments.only)).into());
    }
    let failed = results.iter().filter(|result| result["passed"] == false).count();
    let (total, passed) = (counted(results.len() as u64, "test"), results.len() - failed);
    match console.json {
        true => {
            console.print_json(json!({ "passed": passed, "failed": failed, "tests": Json::from(results) }))
        }
        false => console.print(&format!("{total}: {passed} passed, {failed} failed")),
    }
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

fn read(arguments: &Arguments, console: &mut Console) -> Result<Vec<(PathBuf, Scenarios)>, Failure> {
    let default = [arguments.subject.sources.dir.join("tests")];
    let mut all = Vec::new();
    for path in if arguments.tests.is_empty() { &default[..] } else { &arguments.tests } {
        let mut found = if path.is_file() { vec![path.clone()] } else { files::below(path) };
        found.retain(|file| file == path || files::has_extension(file, "test"));
        if found.is_empty() {
            let help = "expected a file such as `tests/first.test`, with `{ \"it runs\": [{ tick: 1 }] }`";
            return Err(error(path, "there is no test here").with_help(help).into());
        }
        all.extend(found.into_iter().map(|file| Scenarios::read(&file).map(|scenarios| (file, scenarios))));
    }
    all.iter().filter_map(|read| read.as_ref().err()).for_each(|error| console.report_all(error.problems()));
    all.into_iter().collect::<Result<_, _>>().map_err(|_| Failure::Reported)
}

fn tell(name: &str, Verdict { problems, faults, logs }: &Verdict, console: &mut Console) {
    if !console.json {
        console.print(&format!(
            "{} {}",
            if problems.is_empty() { "ok    " } else { "FAILED" },
            printable(name)
        ));
    }
    if problems.is_empty() {
        return;
    }
    console.report_all(problems);
    faults.iter().take(1).for_each(|fault| console.note(&faults::draw(fault, console.palette)));
    for line in &logs[logs.len().saturating_sub(LOG_LINES)..] {
        console.note(&format!("[{}] {}", line.module, line.message));
    }
}
