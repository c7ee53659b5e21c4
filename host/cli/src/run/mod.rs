//! `wardian run`: a game with no window, which reports on its world and its modules.

mod census;
pub mod faults;
mod pace;
mod record;
mod scene;
mod spawn;
mod storage;
mod summary;
mod usage;
mod watch;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use wardian::{Host, Lease, Level, Problem, Step, TickReport};

use self::pace::{Pace, TICKS_PER_SECOND};
use self::record::Record;
use self::spawn::Spawn;
use self::storage::Storage;
pub use self::watch::NewAccess;
use self::watch::Watch;
use crate::console::{Console, Failure};
use crate::load::Modules;

/// How often a run in real time says how it is going.
const PROGRESS_TICKS: u64 = 5 * TICKS_PER_SECOND as u64;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    modules: Modules,
    /// Load, reload and unload modules as their files change, and keep the world
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// Load a scene before the first tick; may repeat
    #[arg(long, value_name = "NAME")]
    scene: Vec<String>,
    /// Spawn a prefab before the first tick; may repeat
    #[arg(long, value_name = "PREFAB[=COUNT]")]
    spawn: Vec<Spawn>,
    /// Run so many ticks without sleeping [default: in real time, until Ctrl-C]
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// Key the modules' random numbers
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "load")]
    seed: u64,
    #[command(flatten)]
    threads: Threads,
    /// Print every entity and resource at the end
    #[arg(long)]
    dump: bool,
    /// Start without the modules that fail to load, and those that need them
    #[arg(long)]
    keep_going: bool,
    /// Try each run on a fresh instance too, and fail if a module keeps state in its memory
    #[arg(long)]
    check_purity: bool,
    /// Print how close each module has come to each of its limits
    #[arg(long)]
    usage: bool,
    /// Serve a page that shows and edits the running world, on a loopback address or port [default: a free port]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "0", value_parser = address)]
    inspect: Option<String>,
    /// Wait for the inspector before the first tick
    #[arg(long, requires = "inspect")]
    paused: bool,
    /// Write a profile of the ticks, systems and handlers, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub storage: Storage,
}

fn address(text: &str) -> Result<String, String> {
    match text.rsplit_once(':').map_or(text, |(_, port)| port).parse::<u16>() {
        Ok(_) if text.contains(':') => Ok(text.into()),
        Ok(port) => Ok(format!("127.0.0.1:{port}")),
        Err(_) => {
            Err("expected a port, or an address such as 127.0.0.1:7000; put MODS before `--inspect`".into())
        }
    }
}

#[derive(clap::Args)]
pub struct Threads {
    /// Run ticks on so many threads; no result depends on it [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Threads {
    pub fn count(&self) -> usize {
        self.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

pub fn run(Arguments { modules, options, watch }: &Arguments, console: &mut Console) -> Result<(), Failure> {
    play(modules, options, watch.then_some(NewAccess::Asked), console)
}

/// With `watch`, it follows the modules' files.
pub fn play(
    modules: &Modules,
    arguments: &Options,
    watch: Option<NewAccess>,
    console: &mut Console,
) -> Result<(), Failure> {
    let mut watch = watch.map(|access| Watch::start(&modules.paths, access)).transpose()?;
    let mut host = start(modules, arguments, console)?;
    let mut record = Record::start(&host, arguments.ticks);
    tell(&host.take_report(), &mut record, console);

    let pace = match arguments.ticks {
        Some(_) => Pace::Counted(Default::default()),
        None => Pace::real_time(console)?,
    };
    if arguments.ticks != Some(0) && record.shutdown.is_none() {
        // A duration cannot hold a sixtieth of a second, but this one rounds to the nearest `f32`.
        let step = Step::Fixed(Duration::from_secs_f64(1.0 / f64::from(TICKS_PER_SECOND)));
        let mut last_saved = None;
        host.run(step, &mut &pace, |host, report| {
            if !report.is_paused {
                record.tick(host, report);
            }
            tell(report, &mut record, console);
            if arguments.ticks.is_none() && !report.is_paused && report.tick.is_multiple_of(PROGRESS_TICKS) {
                console.note(&summary::progress(host, &record));
            }
            if let Some(Ok(saved)) = host.last_autosave()
                && last_saved.replace(saved.tick) != Some(saved.tick)
            {
                storage::tell(saved, console);
            }
            if let Some(watch) = &mut watch {
                watch.step(host, report.tick, console);
            }
            let is_over = arguments.ticks == Some(record.ticks)
                || pace.is_interrupted()
                || matches!(host.lease(), Some(Lease::Lost(_)));
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
    }
    let mut is_stored = arguments.storage.end(&mut host, console);
    record.count(&host);

    let summary = match console.json {
        true => summary::to_json(&host, &record, arguments),
        false => summary::to_text(&host, &record, arguments).into(),
    };
    if let Some(why) = host.leave().err().filter(|_| is_stored) {
        console.report(&arguments.storage.store_problem(&why));
        is_stored = false;
    }
    match summary {
        serde_json::Value::String(text) => console.print(&text),
        object => console.print_json(object),
    }
    let is_pure = host.modules().iter().all(|module| module.impure.is_none());
    if is_stored && is_pure { Ok(()) } else { Err(Failure::Reported) }
}

fn start(modules: &Modules, arguments: &Options, console: &mut Console) -> Result<Host, Failure> {
    let builder = modules.builder(console)?.seed(arguments.seed).threads(arguments.threads.count());
    let builder = arguments.storage.prepare(builder, console)?;
    let built = builder.keep_going(arguments.keep_going).check_purity(arguments.check_purity).build();
    console.report_all(built.as_ref().map_or_else(|error| error.problems(), Host::problems));
    let (mut host, home) = (built.map_err(|_| Failure::Reported)?, arguments.storage.home());
    arguments.scene.iter().try_for_each(|name| scene::load(&mut host, name, home))?;
    arguments.spawn.iter().try_for_each(|spawn| spawn.carry_out(host.world(), home))?;
    if let Some(address) = &arguments.inspect {
        let inspector = host
            .inspect(address)
            .map_err(|why| Problem::error(format!("--inspect {address}"), why.to_string()))?;
        inspector.pause(arguments.paused);
        console.note(&format!("Inspector: {}", inspector.url()));
    }
    arguments.storage.begin(&mut host)?;
    Ok(host)
}

fn tell(report: &TickReport, record: &mut Record, console: &Console) {
    for line in &report.logs {
        let level = match line.level {
            Level::Error if !record.is_new_error(line) => continue,
            Level::Error => console.palette.error("error: "),
            Level::Warning => console.palette.warning("warning: "),
            Level::Info => String::new(),
            Level::Debug if tracing::enabled!(tracing::Level::DEBUG) => "debug: ".into(),
            Level::Debug => continue,
        };
        console.note(&format!("[{}, tick {}] {level}{}", line.module, report.tick, line.message));
    }
    if let Some(module) = &report.shutdown {
        console.note(&format!("[{module}, tick {}] asks for the run to end", report.tick));
        record.shutdown = Some(module.clone());
    }
    for fault in &report.faults {
        if record.faults.add(fault) {
            console.note(&faults::draw(fault, console.palette));
        }
    }
    for module in &report.quarantined {
        let what = "it has faulted too often; its data stays, and a reload lets it run again";
        console.note(&format!(
            "[{module}, tick {}] {}: {what}",
            report.tick,
            console.palette.error("quarantined")
        ));
    }
}
