//! Recording a world's course, and holding a second run to it.
//!
//! Whatever modules do is left for the replay to run again. A commit that it could not repeat is kept as a
//! *deed*: one of the game's, or a *step* that asked the game's context or met the clock. While a tape runs, other
//! threads commit only between ticks, so the deeds have one order. The types that derive `Serialize` are the
//! format of recordings.

mod deed;
mod frame;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::{self, ThreadId};
use std::time::Duration;

pub use deed::Deed;
pub use frame::{Divergence, Frame};
use indexmap::IndexSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::frame::{Note, Prints};
use crate::delivery::Fate;
use crate::module::Function;
use crate::{Attempt, Runtime};

/// One thing that happened to a world between two others.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// A tick of so many seconds.
    Tick(f32, Frame),
    /// The `init` systems of the modules that had not begun.
    Init(Frame),
    /// A commit that no module's code makes.
    Deed(Box<Deed>),
    /// The game switched a system.
    Switch(String, bool),
    /// The game removed one.
    RemoveSystem(String),
    /// The names of the modules that went, and the files of those that came.
    Reload(Vec<String>, Vec<Vec<u8>>),
    /// A sector went to storage.
    UnloadSector(u64),
    /// It came back.
    LoadSector(u64),
    /// A checkpoint was restored: this image.
    Restore(Vec<u8>),
}

/// Whose turn a step is.
#[derive(Clone, Copy)]
pub(crate) enum Actor<'a> {
    Function(&'a Function),
    /// The handlers of the event with this name.
    Handlers(&'a str),
}

/// Whether a tape runs, and which way.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// None does.
    Off,
    /// It is written.
    Recording,
    /// It is read.
    Replaying,
}

/// A world's connection to a recording.
#[derive(Default)]
pub struct Tape {
    mode: AtomicU8,
    /// Its lock is taken last, and never held while anything else is done.
    reel: Mutex<Reel>,
}

#[derive(Default)]
struct Reel {
    entries: Vec<Entry>,
    /// Frames name things by their places here. The first so many have been in one.
    names: IndexSet<String>,
    told: usize,
    /// Whether commits follow from an entry, and so need none of their own.
    is_deriving: bool,
    /// Within a frame, how many pauses there have been.
    position: Option<u32>,
    notes: VecDeque<(u32, Note)>,
    prints: Prints,
    step: Option<Step>,
    /// The frame that is being replayed, and what came of the last.
    expected: Frame,
    recorded_names: Vec<String>,
    divergence: Option<Divergence>,
}

struct Step {
    thread: ThreadId,
    actor: u32,
    /// Set once it has depended on something that a replay lacks.
    deeds: Option<Vec<Deed>>,
}

/// What a recording or a replay needs of an attempt, taken before it commits.
pub(crate) enum Take {
    Deed(Box<Deed>),
    Footprint(Vec<(String, u64)>),
}

impl Tape {
    /// What it is doing.
    #[inline]
    pub fn mode(&self) -> Mode {
        [Mode::Off, Mode::Recording, Mode::Replaying][usize::from(self.mode.load(Ordering::SeqCst))]
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.mode.load(Ordering::SeqCst) != 0
    }

    /// Adds an entry, if it is recording.
    pub fn add(&self, entry: impl FnOnce() -> Entry) {
        if self.mode() == Mode::Recording {
            let entry = entry();
            self.reel.lock().entries.push(entry);
        }
    }

    /// Takes the entries so far.
    pub fn drain(&self) -> Vec<Entry> {
        std::mem::take(&mut self.reel.lock().entries)
    }

    /// Runs work whose commits a replay makes by itself. The caller must hold the store's tick.
    pub fn deriving<T>(&self, work: impl FnOnce() -> T) -> T {
        self.reel.lock().is_deriving = true;
        let done = work();
        self.reel.lock().is_deriving = false;
        done
    }

    /// Keeps what an attempt has done, at the moment of its commit.
    pub(crate) fn file(&self, take: Take) {
        let reel = &mut *self.reel.lock();
        match (take, reel.step.as_mut().filter(|step| step.thread == thread::current().id()), reel.position) {
            (Take::Footprint(all), Some(step), _) => {
                for (name, hash) in all {
                    reel.prints.add(step.actor, reel.names.insert_full(name).0 as u32, hash);
                }
            }
            (Take::Deed(deed), Some(step), _) => step.deeds.get_or_insert_default().push(*deed),
            (Take::Deed(_), None, _) if reel.is_deriving => {}
            (Take::Deed(deed), None, Some(position)) => reel.notes.push_back((position, Note::Deed(deed))),
            (Take::Deed(deed), None, None) => reel.entries.push(Entry::Deed(deed)),
            (Take::Footprint(_), None, _) => {}
        }
    }

    /// None unless this thread is in a step, and else whether that is kept as deeds.
    fn step_is_tainted(&self, by: bool) -> Option<bool> {
        let reel = &mut *self.reel.lock();
        let step = reel.step.as_mut().filter(|step| step.thread == thread::current().id())?;
        if by && self.mode() == Mode::Recording {
            step.deeds.get_or_insert_default();
        }
        Some(step.deeds.is_some())
    }

    /// Whether what this thread's attempt has done is to be kept as a deed.
    pub(crate) fn keeps_deeds(&self) -> bool {
        self.mode() == Mode::Recording && self.step_is_tainted(false) != Some(false)
    }

    /// The next note of a replay, if it is for this position and of the kind that `pick` takes.
    fn next_note<T>(&self, pick: impl FnOnce(Note) -> Result<T, Note>) -> Option<T> {
        let reel = &mut *self.reel.lock();
        let (at, note) = reel.notes.pop_front_if(|(at, _)| Some(*at) == reel.position)?;
        pick(note).map_err(|note| reel.notes.push_front((at, note))).ok()
    }

    fn note(&self, note: Note) {
        let reel = &mut *self.reel.lock();
        reel.notes.extend(reel.position.map(|position| (position, note)));
    }

    pub(crate) fn note_burst(&self, events: usize) {
        if self.mode() == Mode::Recording {
            self.note(Note::Burst(events as u32));
        }
    }

    /// The size of the burst that was recorded here, if one was.
    pub(crate) fn next_burst(&self) -> Option<usize> {
        self.next_note(|note| if let Note::Burst(events) = note { Ok(events as usize) } else { Err(note) })
    }

    /// The time that a delivery took, or that it took when it was recorded.
    pub(crate) fn timed(&self, time: Duration) -> Duration {
        match self.mode() {
            Mode::Off => {}
            Mode::Recording => self.note(Note::Time(time.as_nanos() as u64)),
            Mode::Replaying => {
                let nanos =
                    self.next_note(|note| if let Note::Time(nanos) = note { Ok(nanos) } else { Err(note) });
                return Duration::from_nanos(nanos.unwrap_or(0));
            }
        }
        time
    }
}

impl Runtime {
    /// Starts or stops the tape. The caller must hold the store's tick, and open transactions lose a conflict.
    pub fn set_tape(&self, mode: Mode) {
        *self.tape.reel.lock() = Reel::default();
        self.tape.mode.store(mode as u8, Ordering::SeqCst);
        self.store.set_exclusive_ticks(mode != Mode::Off);
    }

    #[cold]
    pub(crate) fn take_for_tape(&self, attempt: &mut Attempt) -> Option<Take> {
        let has_effects = !attempt.effects().is_empty();
        match self.tape.step_is_tainted(attempt.is_tainted) {
            Some(false) => Some(Take::Footprint(self.footprint(attempt))),
            None if self.tape.mode() != Mode::Recording || !(has_effects || attempt.store.has_changes()) => {
                None
            }
            _ => Some(Take::Deed(Box::new(self.deed_of(attempt)))),
        }
    }

    /// A point in a frame at which a replay makes the commits that the game made before it.
    #[inline]
    pub(crate) fn pause(&self) {
        if !self.tape.is_on() {
            return;
        }
        let deed =
            || self.tape.next_note(|note| if let Note::Deed(deed) = note { Ok(deed) } else { Err(note) });
        while let Some(deed) = (self.tape.mode() == Mode::Replaying).then(deed).flatten() {
            self.do_in_frame(&deed, None);
        }
        self.tape.reel.lock().position.iter_mut().for_each(|position| *position = position.wrapping_add(1));
    }

    /// Runs one system or delivery, or does in its place what it was recorded to have done.
    #[inline]
    pub(crate) fn step(&self, actor: Actor, run: impl FnOnce() -> (Fate, u64)) -> (Fate, u64) {
        if !self.tape.is_on() {
            return run();
        }
        if let Some(outcome) = self.begin_step(actor) {
            return outcome;
        }
        let (fate, toll) = run();
        let deeds = self.tape.reel.lock().step.take().and_then(|step| step.deeds);
        deeds.into_iter().for_each(|deeds| self.tape.note(Note::Step { deeds, fate, toll }));
        (fate, toll)
    }

    fn begin_step(&self, actor: Actor) -> Option<(Fate, u64)> {
        let (name, function) = match actor {
            Actor::Function(function) => (function.name.clone(), Some(function)),
            Actor::Handlers(event) => (format!("{}{event}", frame::HANDLERS_OF), None),
        };
        let pick = |note| {
            if let Note::Step { deeds, fate, toll } = note { Ok((deeds, fate, toll)) } else { Err(note) }
        };
        if let Some((deeds, fate, toll)) =
            (self.tape.mode() == Mode::Replaying).then(|| self.tape.next_note(pick)).flatten()
        {
            deeds.iter().for_each(|deed| self.do_in_frame(deed, function));
            return Some((fate, toll.min(u64::MAX >> 1)));
        }
        let reel = &mut *self.tape.reel.lock();
        let actor = reel.names.insert_full(name).0 as u32;
        reel.step = Some(Step { thread: thread::current().id(), actor, deeds: None });
        None
    }

    fn do_in_frame(&self, deed: &Deed, function: Option<&Function>) {
        if let Err(why) = self.do_deed_as(deed, function) {
            self.tape.reel.lock().prints.refusal.get_or_insert(why);
        }
    }
}
