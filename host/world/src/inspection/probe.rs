//! Finding out who changes the watched entities.
//!
//! A commit can hold the work of many modules. So an attempt looks at those entities whenever another
//! function takes over, and credits what differs to the one before.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexMap;
use parking_lot::Mutex;
use wardian_store::{Entity, Peek};

use super::Refusal;
use super::changes::History;
use super::paths::{Followed, Path};
use crate::{Attempt, Runtime};

/// Each makes every run a little slower.
const MAX_WATCHED: usize = 16;
pub(super) const GAME: &str = "the game";

#[derive(Default)]
pub(crate) struct Probe {
    is_on: AtomicBool,
    pub(super) findings: Mutex<Findings>,
}

#[derive(Default)]
pub(super) struct Findings {
    pub watched: IndexMap<Entity, History>,
    pub followed: Option<Followed>,
}

impl Probe {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    pub(super) fn adjust<T>(&self, change: impl FnOnce(&mut Findings) -> T) -> T {
        let mut findings = self.findings.lock();
        let result = change(&mut findings);
        self.is_on.store(!findings.watched.is_empty() || findings.followed.is_some(), Ordering::Relaxed);
        result
    }
}

/// What one attempt has seen.
pub(crate) struct Sightings {
    /// A function's full name, or else words.
    pub(super) actor: Arc<str>,
    /// The watched entities as the attempt found them.
    first: Vec<(Entity, Option<Peek>)>,
    /// Who made which of those into what. A savepoint is its length.
    pub(crate) log: Vec<(Arc<str>, usize, Option<Peek>)>,
    pub(super) followed: Option<usize>,
    pub(super) paths: Vec<Path>,
    /// The last function that ran, which has caused whatever the commit despawns.
    last_runner: Arc<str>,
}

impl Sightings {
    fn state(&self, watched: usize, before: usize) -> &Option<Peek> {
        let logged = self.log[..before].iter().rfind(|(_, which, _)| *which == watched);
        logged.map_or(&self.first[watched].1, |(.., state)| state)
    }
}

impl Attempt {
    /// Credits the changes so far to the actor so far, and returns that.
    #[cold]
    pub(crate) fn hand_to(&mut self, actor: Arc<str>) -> Option<Arc<str>> {
        let sightings = self.sightings.as_deref_mut()?;
        for watched in 0..sightings.first.len() {
            let now = self.store.peek(sightings.first[watched].0);
            if now != *sightings.state(watched, sightings.log.len()) {
                sightings.log.push((sightings.actor.clone(), watched, now));
            }
        }
        if &*actor != GAME {
            sightings.last_runner = actor.clone();
        }
        Some(std::mem::replace(&mut sightings.actor, actor))
    }
}

impl Runtime {
    #[cold]
    pub(crate) fn start_sightings(&self, attempt: &mut Attempt) {
        let (entities, followed) = {
            let findings = self.probe.findings.lock();
            (Vec::from_iter(findings.watched.keys().copied()), findings.followed.as_ref().map(|it| it.event))
        };
        let first = entities.into_iter().map(|entity| (entity, attempt.store.peek(entity))).collect();
        let (actor, (log, paths)) = (Arc::<str>::from(GAME), Default::default());
        attempt.sightings =
            Some(Sightings { last_runner: actor.clone(), actor, first, log, followed, paths }.into());
    }

    /// Takes an attempt's sightings before its commit, if there is anything to tell.
    #[cold]
    pub(crate) fn end_sightings(&self, attempt: &mut Attempt) -> Option<Box<Sightings>> {
        attempt.hand_to(GAME.into());
        let has_changes = attempt.store.has_changes();
        attempt.sightings.take().filter(|sightings| has_changes || !sightings.paths.is_empty())
    }

    /// Adds the sightings of an attempt that has committed to the histories and paths.
    #[cold]
    pub(crate) fn hand_in(&self, mut sightings: Sightings) {
        // What is owned, or has lost its last component, goes in the commit itself.
        let mut now = self.store.begin();
        for watched in 0..sightings.first.len() {
            if sightings.state(watched, sightings.log.len()).is_some()
                && !now.exists(sightings.first[watched].0)
            {
                sightings.log.push((sightings.last_runner.clone(), watched, None));
            }
        }
        drop(now);
        let (tick, mut findings) = (self.clock().tick, self.probe.findings.lock());
        for (at, (actor, watched, after)) in sightings.log.iter().enumerate() {
            if let Some(history) = findings.watched.get_mut(&sightings.first[*watched].0) {
                history.note(self, tick, actor, [sightings.state(*watched, at), after]);
            }
        }
        if let Some(followed) = findings.followed.as_mut().filter(|it| Some(it.event) == sightings.followed) {
            followed.add(sightings.paths);
        }
    }

    /// Starts or stops keeping the history of an entity.
    pub fn watch(&self, entity: Entity, is_on: bool) -> Result<(), Refusal> {
        if is_on && !self.store.begin().exists(entity) {
            return Err(Refusal::no_entity(entity));
        }
        self.probe.adjust(|Findings { watched, .. }| {
            if !is_on {
                watched.shift_remove(&entity);
            } else if watched.len() == MAX_WATCHED && !watched.contains_key(&entity) {
                return Err(Refusal::Invalid(format!(
                    "{MAX_WATCHED} entities are watched, which is the limit; stop watching one"
                )));
            } else {
                watched.entry(entity).or_default();
            }
            Ok(())
        })
    }

    /// The entities whose history is kept.
    pub fn watched(&self) -> Vec<Entity> {
        self.probe.findings.lock().watched.keys().copied().collect()
    }

    /// Stops watching entities and following events.
    pub fn stop_probing(&self) {
        self.probe.adjust(std::mem::take);
    }
}
