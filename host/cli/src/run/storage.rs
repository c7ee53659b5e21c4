//! Where a run's world comes from, and where it goes: `--load`, `--save`, `--record` and `--store`.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use wardian::{Builder, Host, Lease, Problem, Save, Saved, Sector, Share};

use crate::amounts::{duration, size};
use crate::console::{Console, Failure};
use crate::files::{self, error};

#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
pub struct Storage {
    /// Start from a save, with its seed
    #[arg(long, value_name = "FILE")]
    load: Option<PathBuf>,
    /// Save at the end of the run; it may be the file of --load
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Also save in the background, after each so many seconds of the game's time
    #[arg(long, value_name = "SECONDS", requires = "save", value_parser = seconds)]
    autosave: Option<Duration>,
    /// Let stored values lose the fields that their modules no longer have
    #[arg(long)]
    accept_losses: bool,
    /// Write a recording for `wardian replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Share the world with other processes, through postgres://USER@HOST/DATABASE or sqlite:FILE
    #[arg(long, value_name = "URL", requires = "sectors", conflicts_with_all = ["load", "record"])]
    store: Option<String>,
    /// Those of the shared world that this process runs, such as 0,4-7
    #[arg(long, value_name = "LIST", requires = "store", value_delimiter = ',', value_parser = range)]
    sectors: Vec<RangeInclusive<u64>>,
    /// How long after this process's last commit another may take its sectors [default: 10]
    #[arg(long, value_name = "SECONDS", requires = "store", value_parser = seconds)]
    lease: Option<Duration>,
    /// Wait for the sectors for as long as another process runs them
    #[arg(long, requires = "store")]
    standby: bool,
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok())
        .ok_or("expected a number of seconds, such as 30 or 0.5".into())
}

fn range(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a sector's number, or a range such as 4-7".into()),
    }
}

impl Storage {
    /// Where `--spawn` and `--scene` put their entities.
    pub fn home(&self) -> Sector {
        Sector(self.sectors.first().map_or(0, |range| *range.start()))
    }

    /// Refuses one file for two of the run's outputs, of which `trace` is another.
    pub fn check_apart(&self, trace: Option<&PathBuf>) -> Result<(), Failure> {
        let mut taken = HashMap::new();
        for (flag, path) in
            [("--save", self.save.as_ref()), ("--record", self.record.as_ref()), ("--trace", trace)]
        {
            let Some((path, real)) = path.and_then(|path| Some((path, wardian_save::resolve(path).ok()?)))
            else {
                continue;
            };
            let journal = (flag == "--save").then(|| format!("{}-journal", real.display()).into());
            if let Some(other) = [real].into_iter().chain(journal).find_map(|name| taken.insert(name, flag)) {
                return Err(
                    error(path, format!("`{other}` and `{flag}` cannot both write to this file")).into()
                );
            }
        }
        Ok(())
    }

    /// Finds what is wrong with the files before any time is spent on the run.
    pub fn prepare(&self, builder: Builder, console: &Console) -> Result<Builder, Failure> {
        if let Some(path) = &self.save {
            wardian_save::Writer::probe(path)
                .map_err(|why| error(path, format!("cannot save there: {why}")))?;
        }
        let builder = builder.accept_losses(self.accept_losses);
        Ok(match (&self.load, &self.store) {
            (Some(path), _) => {
                let save = Save::open_within(path, &builder.chosen_totals());
                builder.resume(save.map_err(|why| Problem::quoting(&path.display().to_string(), &why))?)
            }
            (_, Some(url)) => {
                console.note(
                    "taking up the sectors; those of a process that has died are free when its lease ends",
                );
                let share =
                    Share::new(url, self.sectors.iter().cloned().flatten().map(Sector)).standby(self.standby);
                builder.share(self.lease.into_iter().fold(share, Share::lease))
            }
            _ => builder,
        })
    }

    pub fn begin(&self, host: &mut Host) -> Result<(), Failure> {
        if let Some(path) = &self.record {
            host.record(files::create_over(path, "recording", &wardian_save::recording::RECORDING.magic)?)
                .map_err(|why| error(path, why.to_string()))?;
        }
        self.save.iter().zip(self.autosave).for_each(|(path, every)| host.autosave(path, every));
        Ok(())
    }

    /// Tries all, and reports each that fails. The sectors of a shared world are still held.
    pub fn end(&self, host: &mut Host, console: &mut Console) -> bool {
        if let Some(Lease::Delayed(_)) = host.lease() {
            console.note("waiting for the database to take the last ticks");
        }
        let unstored = |why| {
            self.store_problem(&why).with_help("the ticks since the last commit are not in the database")
        };
        let mut problems = Vec::from_iter(host.sync().err().map(unstored));
        problems.extend(
            self.record.iter().filter_map(|path| Some(error(path, host.stop_recording().err()?.to_string()))),
        );
        // A lost lease has emptied the world.
        if let Some(path) = self.save.as_ref().filter(|_| !matches!(host.lease(), Some(Lease::Lost(_)))) {
            problems.extend(
                host.save(path)
                    .wait()
                    .map(|saved| tell(&saved, console))
                    .err()
                    .map(|why| error(path, why.to_string())),
            );
        }
        console.report_all(&problems);
        problems.is_empty()
    }

    pub fn store_problem(&self, why: &wardian::Error) -> Problem {
        Problem::quoting(&wardian_save::cluster::name_of(self.store.as_deref().unwrap_or_default()), why)
    }
}

pub fn tell(saved: &Saved, console: &Console) {
    let (file, written) =
        (wardian_world::content::printable(&saved.path.display().to_string()), size(saved.written as usize));
    console.note(&format!("saved tick {} to {file}: {written} in {}", saved.tick, duration(saved.time)));
}
