//! `wardian run`: a game with no window, which reports on its world and its modules.

mod census;
mod faults;
mod pace;
mod record;
mod scene;
mod spawn;
mod summary;

use wardian::{Host, Level, TickReport};

use self::pace::{Pace, TICKS_PER_SECOND};
use self::record::Record;
use self::spawn::Spawn;
use crate::console::{Console, Failure};
use crate::load::Modules;

/// How often a run in real time says how it is going.
const PROGRESS_TICKS: u64 = 5 * TICKS_PER_SECOND as u64;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    modules: Modules,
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
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print every entity at the end
    #[arg(long)]
    dump: bool,
    /// Start without the modules that fail to load, and those that need them
    #[arg(long)]
    keep_going: bool,
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let mut host = start(arguments, console)?;
    let mut record = Record::start(&host, arguments.ticks);
    tell(&host.take_report(), &mut record, console);

    let mut pace = match arguments.ticks {
        Some(ticks) => Pace::Counted(ticks),
        None => Pace::real_time(console)?,
    };
    while pace.wait_for_tick() {
        let report = host.tick(1.0 / TICKS_PER_SECOND as f32);
        record.tick(&host, &report);
        tell(&report, &mut record, console);
        if arguments.ticks.is_none() && report.tick.is_multiple_of(PROGRESS_TICKS) {
            console.note(&summary::progress(&host, &record));
        }
    }
    record.count(&host);

    match console.json {
        true => console.print_json(summary::to_json(&host, &record, arguments)),
        false => console.print(&summary::to_text(&host, &record, arguments)),
    }
    Ok(())
}

fn start(arguments: &Arguments, console: &mut Console) -> Result<Host, Failure> {
    let built = arguments.modules.builder().seed(arguments.seed).keep_going(arguments.keep_going).build();
    console.report_all(built.as_ref().map_or_else(|error| error.problems(), Host::problems));
    let mut host = built.map_err(|_| Failure::Reported)?;
    arguments.scene.iter().try_for_each(|name| scene::load(&mut host, name))?;
    arguments.spawn.iter().try_for_each(|spawn| spawn.carry_out(host.world()))?;
    Ok(host)
}

fn tell(report: &TickReport, record: &mut Record, console: &Console) {
    for line in &report.logs {
        let level = match line.level {
            Level::Error => console.palette.error("error: "),
            Level::Warning => console.palette.warning("warning: "),
            Level::Info => String::new(),
            Level::Debug if tracing::enabled!(tracing::Level::DEBUG) => "debug: ".into(),
            Level::Debug => continue,
        };
        console.note(&format!("[{}, tick {}] {level}{}", line.module, report.tick, line.message));
    }
    for fault in &report.faults {
        if record.faults.add(fault) {
            console.note(&faults::draw(fault, console.palette));
        }
    }
}
