//! Running a recording again.

use wardian_save::recording::Player;
use wardian_save::{Error as Unreadable, Intake};
use wardian_world::tape::{Divergence, Entry, Mode};

use crate::error::{failure, misfit, refusal};
use crate::{Error, ErrorKind, Host, Reload, Result, Sector, TickReport};

/// A world that follows a recording, made by [`Builder::replay`](crate::Builder::replay).
pub struct Replay {
    host: Host,
    origin: String,
    player: Player,
    divergence: Option<Divergence>,
}

impl Replay {
    pub(crate) fn start(host: Host, origin: String, player: Player) -> Self {
        host.set_tape(Mode::Replaying);
        Self { host, origin, player, divergence: None }
    }

    /// Runs the next tick, after all that came before it, and checks its hash. It gives none after the last.
    /// After an error of the kind [`Diverged`](ErrorKind::Diverged), [`divergence`](Self::divergence) says how.
    pub fn step(&mut self) -> Result<Option<TickReport>> {
        let mut report = None;
        while report.is_none() && self.divergence.is_none() {
            let Some(entry) = self.player.next_entry().map_err(|why| failure(&self.origin, &why))? else {
                break;
            };
            let followed = self.follow(entry);
            let (runtime, origin) = (&self.host.lineup.runtime, &self.origin);
            let after = |why: Error| {
                format!("{origin}: what came after tick {} cannot be repeated: {why}", runtime.clock().tick)
            };
            report = followed.map_err(|why| Error::of_kind(why.kind(), after(why)))?;
            self.divergence = runtime.take_divergence();
        }
        self.divergence
            .as_ref()
            .map_or(Ok(report), |divergence| Err(Error::of_kind(ErrorKind::Diverged, divergence.to_string())))
    }

    fn follow(&mut self, entry: Entry) -> Result<Option<TickReport>> {
        let host = &mut self.host;
        match entry {
            Entry::Tick(dt, frame) => {
                host.lineup.runtime.cue(frame);
                return Ok(Some(host.tick(dt)));
            }
            Entry::Init(frame) => {
                host.lineup.runtime.cue(frame);
                host.lineup.runtime.init();
            }
            Entry::Deed(deed) => {
                host.lineup.runtime.do_deed(&deed).map_err(|why| Error::of_kind(ErrorKind::Mismatch, why))?
            }
            Entry::Switch(name, on) => host.switch(&name, on)?,
            Entry::RemoveSystem(name) => host.lineup.runtime.remove_system(&name).map_err(refusal)?,
            Entry::Reload(unloads, files) => {
                let reload = unloads.iter().fold(Reload::new(), |reload, name| reload.unload(name));
                let reload =
                    files.into_iter().fold(reload, |reload, file| reload.load_bytes(&self.origin, file));
                host.reload_unasked(reload).map_err(|why| misfit("a reload", why.problems()))?;
            }
            Entry::UnloadSector(sector) => drop(host.unload_sector(Sector(sector))?),
            Entry::LoadSector(sector) => drop(host.load_sector(Sector(sector))?),
            Entry::Restore(bytes) => {
                let intake = Intake::new(host.lineup.runtime.totals.store_bytes, &host.vault);
                let image = wardian_save::read(&bytes[..], &intake)
                    .map_err(|why: Unreadable| failure("a checkpoint", &why))?;
                host.rewind(&image, true)?;
            }
        }
        Ok(None)
    }

    /// The first point at which it has differed, if it has.
    pub fn divergence(&self) -> Option<&Divergence> {
        self.divergence.as_ref()
    }

    /// How many ticks the recording has.
    pub fn ticks(&self) -> u64 {
        self.player.ticks
    }

    /// Whether the recording was ended. One that a crash cut off replays as far as it goes.
    pub fn is_complete(&self) -> bool {
        self.player.is_complete
    }

    /// The world and its modules, to look at. A change to the world makes the replay differ.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Stops following the recording, and goes on from here as a game.
    pub fn into_host(self) -> Host {
        self.host.set_tape(Mode::Off);
        self.host
    }
}
