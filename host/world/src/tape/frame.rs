//! One tick of a recording, and how a replay of it can differ.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use wardian_abi::split_mix;

use super::{Deed, Entry, Mode, Reel};
use crate::Runtime;
use crate::content::printable;
use crate::delivery::Fate;

/// What steered one tick beside the modules, and hashes of what came of it.
#[derive(Default, Serialize, Deserialize)]
pub struct Frame {
    /// Those that no earlier frame has had.
    names: Vec<String>,
    /// Each with the number of pauses before it.
    notes: Vec<(u32, Note)>,
    /// In order: who wrote or sent, of which type, and a hash of that.
    prints: Vec<(u32, u32, u32)>,
    /// For each part of the world, at the end.
    digests: Vec<(u32, u32)>,
    hash: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Note {
    Deed(Box<Deed>),
    Step {
        deeds: Vec<Deed>,
        fate: Fate,
        toll: u64,
    },
    /// In nanoseconds.
    Time(u64),
    /// So many queued events have shared a transaction.
    Burst(u32),
}

/// Hashes of what each actor has written and sent in the frame that is running.
#[derive(Default)]
pub(super) struct Prints {
    /// By stage, actor and type.
    all: IndexMap<(usize, u32, u32), u64>,
    stage: usize,
    /// Why a recorded commit could not be made.
    pub refusal: Option<String>,
}

impl Prints {
    pub fn add(&mut self, actor: u32, ty: u32, hash: u64) {
        let all = self.all.entry((self.stage, actor, ty)).or_default();
        *all = split_mix(*all, hash);
    }
}

/// How a recording names the handlers of a queued event, which follows.
pub(super) const HANDLERS_OF: &str = "the handlers of ";

/// The first point at which a replay is not as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// The tick at whose end the world differs.
    pub tick: u64,
    /// The first system or listener in it that did something else. With no `event` either, the tick
    /// began with a difference.
    pub system: Option<String>,
    /// In place of `system`, the queued event whose handlers were the first to.
    pub event: Option<String>,
    /// The first component that came out otherwise, or another part of the world, such as `entities` or `timers`.
    pub component: String,
    /// The other components and parts that differ at the tick's end.
    pub others: Vec<String>,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the replay differs from the recording in tick {}: `{}` differs",
            self.tick, self.component
        )?;
        match (&self.system, &self.event) {
            (Some(system), _) => write!(f, ", first through `{system}`"),
            (None, Some(event)) => write!(f, ", first through the handlers of `{event}`"),
            (None, None) => write!(f, ", though no system did anything else"),
        }
    }
}

impl Runtime {
    /// Has the next tick or `init` follow a recorded frame.
    pub fn cue(&self, mut frame: Frame) {
        let reel = &mut *self.tape.reel.lock();
        reel.recorded_names.extend(frame.names.iter().map(|name| printable(name)));
        (reel.notes, reel.expected) = (std::mem::take(&mut frame.notes).into(), frame);
    }

    /// How the last frame has differed, if it has.
    pub fn take_divergence(&self) -> Option<Divergence> {
        self.tape.reel.lock().divergence.take()
    }

    pub(crate) fn next_stage(&self) {
        if self.tape.is_on() {
            self.tape.reel.lock().prints.stage += 1;
        }
    }

    /// Runs a tick of `dt` seconds, or else an `init`, as one frame.
    #[inline]
    pub(crate) fn framed<T>(&self, dt: Option<f32>, work: impl FnOnce() -> T) -> T {
        if !self.tape.is_on() {
            return work();
        }
        self.tape.reel.lock().position = Some(0);
        let done = work();
        let (digests, tick) = (self.image().digests(), self.clock().tick);
        let (hash, reel) = (crate::image::join(&digests) as u64, &mut *self.tape.reel.lock());
        let (prints, notes) = (std::mem::take(&mut reel.prints), std::mem::take(&mut reel.notes));
        reel.position = None;
        if self.tape.mode() == Mode::Recording {
            let digests = digests
                .into_iter()
                .map(|(name, it)| (reel.names.insert_full(name).0 as u32, it as u32))
                .collect();
            let names = reel
                .names
                .iter()
                .skip(std::mem::replace(&mut reel.told, reel.names.len()))
                .cloned()
                .collect();
            let prints =
                prints.all.into_iter().map(|((_, actor, ty), hash)| (actor, ty, hash as u32)).collect();
            let frame = Frame { names, notes: notes.into(), prints, digests, hash };
            reel.entries.push(match dt {
                Some(dt) => Entry::Tick(dt, frame),
                None => Entry::Init(frame),
            });
        } else if hash != reel.expected.hash {
            let is_event = |name: &str| self.types.event_named(name).is_some();
            reel.divergence = Some(reel.explain(tick, &prints, &digests, is_event));
        }
        done
    }
}

impl Reel {
    fn explain(
        &self,
        tick: u64,
        prints: &Prints,
        digests: &BTreeMap<String, u128>,
        is_event: impl Fn(&str) -> bool,
    ) -> Divergence {
        let recorded = |place: u32| self.recorded_names.get(place as usize).map_or("?", String::as_str);
        let theirs: HashMap<_, _> =
            self.expected.digests.iter().map(|(name, digest)| (recorded(*name), *digest)).collect();
        let names = digests
            .keys()
            .map(String::as_str)
            .chain(theirs.keys().copied().filter(|name| !digests.contains_key(*name)));
        let mut differing: Vec<_> = names
            .filter(|name| digests.get(*name).map(|it| *it as u32) != theirs.get(name).copied())
            .collect();
        differing.sort_by_key(|name| (!name.contains(':'), *name));

        let name = |place: &u32| self.names[*place as usize].as_str();
        let ours: Vec<_> =
            prints.all.iter().map(|((_, actor, ty), hash)| (name(actor), name(ty), *hash as u32)).collect();
        let theirs: Vec<_> = self
            .expected
            .prints
            .iter()
            .map(|(actor, ty, hash)| (recorded(*actor), recorded(*ty), *hash))
            .collect();
        let [in_ours, in_theirs] = [&ours, &theirs].map(|all| all.iter().collect::<HashSet<_>>());
        let mut odd: Vec<_> =
            ours.iter().enumerate().filter(|(_, print)| !in_theirs.contains(print)).collect();
        odd.extend(theirs.iter().enumerate().filter(|(_, print)| !in_ours.contains(print)));
        odd.sort_by_key(|(place, _)| *place);
        // A write that leaves its component as it was recorded is no cause.
        let first = odd.iter().find(|(_, (_, ty, _))| differing.contains(ty) || is_event(ty)).or(odd.first());
        let written = odd.iter().map(|(_, (_, ty, _))| *ty).find(|ty| differing.contains(ty));
        let component = written.or(differing.first().copied()).unwrap_or("the world");
        let others = differing.iter().filter(|name| **name != component).map(|name| name.to_string());
        let refusal = prints.refusal.iter().map(|why| format!("a recorded commit, which failed: {why}"));
        let actor = first.map(|(_, (actor, ..))| *actor);
        let event = actor.and_then(|actor| actor.strip_prefix(HANDLERS_OF));
        Divergence {
            tick,
            system: actor.filter(|_| event.is_none()).map(Into::into),
            event: event.map(Into::into),
            component: component.into(),
            others: others.chain(refusal).collect(),
        }
    }
}
