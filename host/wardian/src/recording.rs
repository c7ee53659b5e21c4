//! Recording a world's course.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use wardian_save::recording::{Opening, Recorder};
use wardian_world::tape::{Entry, Mode};

use crate::error::failure;
use crate::lineup::Lineup;
use crate::{Error, Host, Level, Result};

const FAILED: &str = "the recording cannot be written";

pub(crate) struct Recording {
    /// Once it has failed, why.
    recorder: Result<Recorder>,
    /// The modules that a reload has changed.
    reloaded: HashSet<String>,
}

/// The modules that one lineup has, and another has not or has from another file.
fn only_in<'a>(one: &'a Lineup, other: &'a Lineup) -> impl Iterator<Item = &'a String> {
    let manifest = |lineup: &Lineup, name| {
        lineup.sources.get(name).map(|it| Arc::as_ptr(&it.candidate.package.manifest))
    };
    one.sources.keys().filter(move |name: &&String| manifest(one, *name) != manifest(other, *name))
}

pub(crate) fn reload_entry(running: &Lineup, next: &Lineup) -> Entry {
    let gone = running.sources.keys().filter(|name| !next.sources.contains_key(*name));
    Entry::Reload(
        gone.cloned().collect(),
        only_in(next, running).map(|name| next.sources[name].file()).collect(),
    )
}

impl Host {
    /// Writes the world as it is, and from then on all that [`Builder::replay`](crate::Builder::replay) needs to
    /// repeat its course. Each tick hashes the whole world, and other threads commit only between ticks.
    pub fn record(&mut self, writer: impl Write + Send + Sync + 'static) -> Result<()> {
        self.refuse_if_shared("be recorded")?;
        let runtime = &self.lineup.runtime;
        if self.recording.is_some() || runtime.tape.mode() != Mode::Off {
            return Err(Error::new("the world is being recorded already"));
        }
        let cross_platform = self.lineup.setup.is_cross_platform;
        let opening = Opening {
            cross_platform,
            is_replica: runtime.is_replica,
            removed_systems: runtime.removed_systems(),
        };
        let _tick = runtime.store.tick();
        runtime.set_tape(Mode::Recording);
        let recorder = Recorder::start(Box::new(writer), &opening, &runtime.image())
            .inspect_err(|_| runtime.set_tape(Mode::Off));
        self.recording = Some(Recording {
            recorder: Ok(recorder.map_err(|why| failure(FAILED, &why))?),
            reloaded: HashSet::new(),
        });
        Ok(())
    }

    /// Ends the recording, if there is one, and says whether all of it was written. Dropping the host ends it too.
    pub fn stop_recording(&mut self) -> Result<()> {
        let Some(Recording { recorder, .. }) = self.recording.take() else { return Ok(()) };
        let (runtime, mut recorder) = (&self.lineup.runtime, recorder?);
        let _tick = runtime.store.tick();
        let entries = runtime.tape.drain();
        runtime.set_tape(Mode::Off);
        recorder.add(entries).and_then(|()| recorder.finish()).map_err(|why| failure(FAILED, &why))
    }

    /// Changes the mode between other threads' commits.
    pub(crate) fn set_tape(&self, mode: Mode) {
        let _tick = self.lineup.runtime.store.tick();
        self.lineup.runtime.set_tape(mode);
    }

    /// Writes what has happened so far.
    pub(crate) fn flush_recording(&mut self) {
        self.write_to_recording(|recorder, lineup, _| recorder.add(lineup.runtime.tape.drain()));
    }

    /// Follows a reload that has replaced `former`.
    pub(crate) fn keep_originals(&mut self, former: &Lineup) {
        self.write_to_recording(|recorder, lineup, reloaded| {
            let changed = only_in(former, lineup).chain(only_in(lineup, former));
            let mut first = changed.filter(|name| reloaded.insert(name.to_string()));
            first.try_for_each(|name| {
                recorder.keep_original(name.clone(), former.sources.get(name).map(|it| it.file()))
            })
        });
    }

    fn write_to_recording(
        &mut self,
        write: impl FnOnce(&mut Recorder, &Lineup, &mut HashSet<String>) -> Result<(), wardian_save::Error>,
    ) {
        let Some(Recording { recorder: recorder @ Ok(_), reloaded }) = &mut self.recording else { return };
        if let Ok(Err(why)) = recorder.as_mut().map(|recorder| write(recorder, &self.lineup, reloaded)) {
            let (runtime, why) = (&self.lineup.runtime, failure(FAILED, &why));
            let _tick = runtime.store.tick();
            runtime.set_tape(Mode::Off);
            runtime.log_as_host(Level::Error, why.to_string());
            *recorder = Err(why);
        }
    }
}
