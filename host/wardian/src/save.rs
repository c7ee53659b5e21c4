//! Saving a world, and reading a save.

use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use wardian_save::Saved;
use wardian_save::{Intake, Kind, Saver, Ticket, Vault};
use wardian_world::image::Image;

use crate::error::failure;
use crate::{Host, Level, Result, Totals};

/// A saved world that has been read and checked, for [`Builder::resume`](crate::Builder::resume).
#[derive(Clone)]
pub struct Save {
    pub(crate) origin: String,
    pub(crate) image: Image,
}

impl Save {
    /// Reads a file from [`Host::save`], or one that holds what [`Host::save_to`] wrote. It does not change the file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_within(path, &Totals::default())
    }

    /// The same, for a world whose `store_bytes` are not the default. A small file that would unfold to more than
    /// twice that is refused.
    pub fn open_within(path: impl AsRef<Path>, totals: &Totals) -> Result<Self> {
        let (origin, vault) = (path.as_ref().display().to_string(), Vault::default());
        let opened = wardian_save::open(path.as_ref(), &Intake::new(totals.store_bytes, &vault));
        Ok(Self { image: opened.map_err(|why| failure(&origin, &why))?.0, origin })
    }

    /// Reads what [`Host::save_to`] wrote, and no byte more.
    pub fn read(reader: impl Read) -> Result<Self> {
        Self::read_within(reader, &Totals::default())
    }

    /// The same, with the bound of [`open_within`](Self::open_within).
    pub fn read_within(reader: impl Read, totals: &Totals) -> Result<Self> {
        let (origin, vault) = ("the save".to_owned(), Vault::default());
        let image = wardian_save::read(reader, &Intake::new(totals.store_bytes, &vault));
        Ok(Self { image: image.map_err(|why| failure(&origin, &why))?, origin })
    }

    /// The number of the last tick before it was made.
    pub fn tick(&self) -> u64 {
        self.image.state.tick
    }

    /// The name and version of each module that was loaded.
    pub fn modules(&self) -> impl Iterator<Item = (&str, &str)> {
        let loaded = self.image.state.modules.iter().filter(|member| member.is_loaded);
        loaded.map(|member| (member.name.as_str(), member.release.version.as_str()))
    }
}

impl std::fmt::Debug for Save {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Save")
            .field("origin", &self.origin)
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}

/// A save that another thread is writing. It goes on whether or not this is kept.
#[derive(Clone, Debug)]
#[must_use = "only `wait` tells whether the save has succeeded"]
pub struct Saving {
    path: PathBuf,
    ticket: Ticket,
}

impl Saving {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> bool {
        self.ticket.get().is_some()
    }

    /// Waits until the save is on the disk. After an error the file holds the save before it.
    pub fn wait(&self) -> Result<Saved> {
        self.ticket
            .wait()
            .clone()
            .map_err(|why| failure(format_args!("cannot save to {}", self.path.display()), &why))
    }
}

/// A host's saves.
#[derive(Default)]
pub(crate) struct Saves {
    saver: Saver,
    auto: Option<Autosave>,
    last_auto: Option<Result<Saved>>,
    /// Whether the host has left a shared world or lost its lease, and so has nothing that is worth a save.
    pub is_emptied: bool,
}

struct Autosave {
    path: PathBuf,
    /// In seconds of the game's time.
    every: f64,
    since: f64,
    running: Option<Saving>,
}

impl Host {
    /// Takes a snapshot, and has another thread write it to an SQLite file while ticks go on. Saving to the same
    /// file again writes only what has changed. Dropping the host waits for its saves.
    ///
    /// A file that is no save, or is one of a newer format, is left alone and gives an error.
    pub fn save(&mut self, path: impl Into<PathBuf>) -> Saving {
        let path = path.into();
        let ticket = match self.image_to_save() {
            Ok(image) => self.saves.saver.save(path.clone(), image),
            Err(why) => Ticket::new(Err(why).into()),
        };
        Saving { ticket, path }
    }

    fn image_to_save(&self) -> Result<Image, wardian_save::Error> {
        match self.saves.is_emptied {
            true => Err(wardian_save::Error::new(
                Kind::Held,
                "this world is empty, since it no longer holds its sectors",
            )),
            false => Ok(self.lineup.runtime.image()),
        }
    }

    /// Writes a save as one run of bytes, for a game that has a save file of its own. [`Save::read`] reads it.
    /// To do so on another thread, use [`Checkpoint::save_to`](crate::Checkpoint::save_to).
    pub fn save_to(&self, writer: impl Write) -> Result<()> {
        write(self.image_to_save().map_err(|why| failure("cannot save", &why))?, writer)
    }

    /// Saves whenever ticks have covered so much time, and the save before has ended. One that fails is an error
    /// in the log of a tick.
    pub fn autosave(&mut self, path: impl Into<PathBuf>, every: Duration) {
        self.saves.auto =
            Some(Autosave { path: path.into(), every: every.as_secs_f64(), since: 0.0, running: None });
    }

    /// Ends that. A save that has begun goes on.
    pub fn stop_autosave(&mut self) {
        self.saves.auto = None;
    }

    /// What came of the latest automatic save that had ended by the last tick.
    pub fn last_autosave(&self) -> Option<&Result<Saved>> {
        self.saves.last_auto.as_ref()
    }

    pub(crate) fn save_if_due(&mut self, dt: f32) {
        let Some(mut auto) = self.saves.auto.take().filter(|_| !self.saves.is_emptied) else { return };
        if let Some(ended) = auto.running.take_if(|saving| saving.is_done()).map(|saving| saving.wait()) {
            if let Err(why) = &ended {
                self.lineup.runtime.log_as_host(Level::Error, why.to_string());
            }
            self.saves.last_auto = Some(ended);
        }
        auto.since += f64::from(dt);
        if auto.since >= auto.every && auto.running.is_none() {
            (auto.since, auto.running) = (0.0, Some(self.save(&auto.path)));
        }
        self.saves.auto = Some(auto);
    }
}

pub(crate) fn write(image: Image, writer: impl Write) -> Result<()> {
    wardian_save::write(&image.saved(), true, BufWriter::new(writer))
        .map_err(|why| failure("cannot save", &why))
}
