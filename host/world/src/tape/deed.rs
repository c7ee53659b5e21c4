//! A commit as data, with all that it did outside the store.

use std::hash::Hasher as _;

use serde::{Deserialize, Serialize};
use wardian_store::Redo;

use super::Take;
use crate::conduct::Strike;
use crate::module::Function;
use crate::outbox::Effect;
use crate::queue::{Lane, Letter, Traffic};
use crate::timers::Timer;
use crate::trail::Trail;
use crate::{Attempt, Runtime};

/// What one attempt came to.
#[derive(Default, Serialize, Deserialize)]
pub struct Deed {
    redo: Redo,
    /// Its letters name an event by its place here.
    events: Vec<String>,
    effects: Vec<(Lane, Taped)>,
    trail: Trail,
    with_sector: bool,
    /// A module, the key and name of its function, and the cause.
    strikes: Vec<(usize, u64, String, Trail)>,
}

/// An [`Effect`] that a replay has to repeat.
#[derive(Serialize, Deserialize)]
enum Taped {
    Send(Letter),
    StartTimer(u64, Timer),
    CancelTimer(u64),
    Switch(String, bool),
    Shutdown,
}

impl Runtime {
    pub(super) fn deed_of(&self, attempt: &mut Attempt) -> Deed {
        let mut events = indexmap::IndexSet::new();
        let mut named =
            |letter: &Letter| Letter { event: events.insert_full(letter.event).0, ..letter.clone() };
        let taped = attempt.effects().iter().filter_map(|(lane, effect)| {
            let taped = match effect {
                Effect::Send(letter) => Taped::Send(named(letter)),
                Effect::StartTimer(id, timer) => {
                    Taped::StartTimer(*id, Timer { letter: named(&timer.letter), ..*timer })
                }
                Effect::CancelTimer(id) => Taped::CancelTimer(*id),
                Effect::Switch(name, on) => Taped::Switch(name.clone(), *on),
                Effect::Shutdown => Taped::Shutdown,
                Effect::Heard(_) => return None,
            };
            Some((*lane, taped))
        });
        let effects = taped.collect();
        let events = events.into_iter().map(|event| self.types.events[event].name.clone()).collect();
        let (trail, with_sector) = (attempt.trail, attempt.with_sector);
        Deed { redo: attempt.store.redo(), events, effects, trail, with_sector, strikes: Vec::new() }
    }

    /// Judges faults that a replay will not see, at a point that it can repeat.
    pub(crate) fn judge_on_tape(&self, strikes: Vec<Strike>) {
        let recorded =
            strikes.iter().map(|it| (it.module.id(), it.function.0, it.function.1.clone(), it.cause));
        let deed = Deed { strikes: recorded.collect(), ..Deed::default() };
        self.store.between_commits(|| {
            self.tape.file(Take::Deed(Box::new(deed)));
            strikes.into_iter().for_each(|strike| self.judge(strike));
        });
    }

    /// A hash of what an attempt writes of each component, and of what it sends of each event.
    pub(super) fn footprint(&self, attempt: &mut Attempt) -> Vec<(String, u64)> {
        let name = |name: &str| if name == "wardian:Entity" { "entities".into() } else { name.to_owned() };
        let mut prints: Vec<_> =
            attempt.store.footprint().iter().map(|(schema, hash)| (name(&schema.name), *hash)).collect();
        let mut sent = indexmap::IndexMap::<_, rustc_hash::FxHasher>::new();
        for (_, effect) in attempt.effects() {
            let (Effect::Send(letter) | Effect::StartTimer(_, Timer { letter, .. })) = effect else {
                continue;
            };
            let hasher = sent.entry(letter.event).or_default();
            hasher.write_u64(letter.target);
            hasher.write(&letter.row);
        }
        prints.extend(
            sent.into_iter().map(|(event, hasher)| (self.types.events[event].name.clone(), hasher.finish())),
        );
        prints
    }

    /// Makes a recorded commit. Nothing of it is trusted.
    pub fn do_deed(&self, deed: &Deed) -> Result<(), String> {
        self.do_deed_as(deed, None)
    }

    pub(super) fn do_deed_as(&self, deed: &Deed, function: Option<&Function>) -> Result<(), String> {
        let unknown = |name: &str| format!("the world has no `{}`", wardian_store::excerpt(name));
        let binding = |name: &String| self.types.stored_named(name).cloned().ok_or_else(|| unknown(name));
        let types = deed.redo.types.iter().map(binding).collect::<Result<Vec<_>, _>>()?;
        let (mut attempt, modules) = (self.begin(), self.roster.lock().len());
        attempt.store.set_limit(self.totals.store_bytes.max(4 * self.limits.transaction));
        attempt.store.do_again(&deed.redo, &types, modules + 1).map_err(|why| why.to_string())?;
        let watcher = function.and_then(|function| function.watcher.as_ref()).filter(|_| deed.redo.advances);
        watcher.map_or(Ok(()), |watcher| attempt.store.advance(watcher)).map_err(|why| why.to_string())?;

        let ours = |letter: &Letter| {
            let name = deed.events.get(letter.event).ok_or("an event has no type")?;
            let letter = Letter {
                event: self.types.event_named(name).ok_or_else(|| unknown(name))?,
                ..letter.clone()
            };
            letter.check(&self.types.events).map(|()| letter)
        };
        for (lane, taped) in deed.effects.iter().filter(|(lane, _)| lane.1 != Traffic::Heard) {
            let effect = match taped {
                Taped::Send(letter) => Effect::Send(ours(letter)?),
                Taped::StartTimer(id, timer) => {
                    timer.check()?;
                    Effect::StartTimer(*id, Timer { letter: ours(&timer.letter)?, ..*timer })
                }
                Taped::CancelTimer(id) => Effect::CancelTimer(*id),
                Taped::Switch(name, on) => Effect::Switch(name.clone(), *on),
                Taped::Shutdown => Effect::Shutdown,
            };
            attempt.outbox.push(*lane, effect);
        }
        (attempt.trail, attempt.with_sector) = (deed.trail, deed.with_sector);
        self.commit(attempt).map_err(|why| why.to_string())?;
        for (id, key, name, cause) in &deed.strikes {
            let module = self
                .modules
                .iter()
                .find(|module| module.id() == *id)
                .ok_or("a fault is no loaded module's")?;
            let function = (*key, crate::journal::tame(name));
            self.judge(Strike { module: module.clone(), function, cause: *cause });
        }
        Ok(())
    }
}
