//! `wardian save`: what can be done with a save without its modules.

mod diff;
mod dump;
mod info;
mod remove;

use std::path::{Path, PathBuf};

use serde_json::json;
use wardian::{Problem, Totals};
use wardian_save::{Form, Intake, Vault};
use wardian_world::image::Image;

use crate::amounts::entities;
use crate::console::{Console, Failure};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct File {
    /// What `wardian run --save`, or a game, wrote
    file: PathBuf,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say what a save holds: its modules, types and sectors
    Info(File),
    /// Print every entity, resource, queued event and timer
    Dump(File),
    /// Check every part of it, unloaded sectors included
    Verify(File),
    /// Print what differs between two; the exit status is 0 either way, unless --check is given
    Diff {
        /// The earlier save
        a: PathBuf,
        /// The later one
        b: PathBuf,
        /// Fail if they differ
        #[arg(long)]
        check: bool,
    },
    /// Delete for good all the data of a module that has left the world
    Remove {
        /// A save that was made without the module
        file: PathBuf,
        /// The module's name
        module: String,
        /// Write the result to another file, and leave this one as it is
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

pub fn run(Arguments { command }: &Arguments, console: &mut Console) -> Result<(), Failure> {
    match command {
        Command::Info(File { file }) => info::run(&Opened::new(file)?, console),
        Command::Dump(File { file }) => dump::run(&Opened::new(file)?, console),
        Command::Verify(File { file }) => verify(&Opened::new(file)?, console),
        Command::Diff { a, b, check } => diff::run([&Opened::new(a)?, &Opened::new(b)?], *check, console),
        Command::Remove { file, module, output } => {
            remove::run(Opened::new(file)?, module, output.as_ref().unwrap_or(file), console)
        }
    }
}

struct Opened {
    name: String,
    image: Image,
    form: Form,
    vault: Vault,
}

impl Opened {
    fn new(file: &Path) -> Result<Self, Failure> {
        let (name, vault) = (file.display().to_string(), Vault::default());
        let progress = Progress::new(format!("reading {name}"));
        let intake = Intake {
            progress: &|done, total| progress.show(done, total),
            ..Intake::new(Totals::default().store_bytes, &vault)
        };
        let (image, form) =
            wardian_save::open(file, &intake).map_err(|why| Problem::error(&name, why.to_string()))?;
        Ok(Self { name, image, form, vault })
    }

    /// Its unloaded sectors, one at a time.
    fn unloaded(&self) -> impl Iterator<Item = Result<Image, Failure>> {
        let (all, progress) =
            (&self.image.unloaded, Progress::new(format!("reading the unloaded sectors of {}", self.name)));
        all.iter().enumerate().map(move |(done, unloaded)| {
            progress.show(done, all.len());
            let opened = Intake::new(Totals::default().store_bytes, &self.vault).open(unloaded);
            Ok(opened.map_err(|why| Problem::error(&self.name, why.to_string()))?)
        })
    }

    /// What is loaded, and then those.
    fn parts(&self) -> impl Iterator<Item = Result<Image, Failure>> {
        std::iter::once(Ok(self.image.clone())).chain(self.unloaded())
    }

    fn hash(&self) -> String {
        format!("{:032x}", self.image.hash())
    }
}

fn verify(save: &Opened, console: &mut Console) -> Result<(), Failure> {
    let mut unloaded = 0;
    for (part, listed) in save.unloaded().zip(&save.image.unloaded) {
        if part?.hash() != listed.hash {
            return Err(Problem::error(
                &save.name,
                format!("it is damaged: unloaded sector {} does not match its hash", listed.sector),
            )
            .into());
        }
        unloaded += listed.entities;
    }
    let (tick, loaded, hash) = (save.image.state.tick, save.image.store.entity_count(), save.hash());
    match console.json {
        true => console.print_json(
            json!({ "ok": true, "ticks": tick, "entities": loaded, "unloaded": unloaded, "hash": hash }),
        ),
        false => console.print(&format!(
            "the save is whole: tick {tick}, {} and {unloaded} unloaded, hash {hash}",
            entities(loaded)
        )),
    }
    Ok(())
}
