//! Events that wait for the game's clock.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wardian_abi::Clock;

use crate::queue::{Backlog, Letter, Sender};

/// The share of a tick by which a timer may be early, so that the rounding of `dt` cannot make it late.
const TOLERANCE: f64 = 1e-3;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Timer {
    /// In seconds of the game's time.
    pub due: f64,
    pub period: Option<f64>,
    pub letter: Letter,
}

impl Timer {
    pub fn weight(&self) -> Backlog {
        Backlog { events: 0, timers: 1, bytes: self.letter.row.len() }
    }
}

/// Whether a number can be a moment or a span of the game's time.
pub(crate) fn is_time(seconds: f64) -> bool {
    (0.0..f64::INFINITY).contains(&seconds)
}

/// The time at the end of a tick, which is when all in it counts as happening.
pub(crate) fn now(clock: Clock) -> f64 {
    clock.elapsed + f64::from(clock.dt)
}

#[derive(Default)]
pub(crate) struct Timers {
    pub by_id: BTreeMap<u64, (Sender, Timer)>,
    /// Those that are not in the queue yet. A time that is not negative sorts as its bits do.
    waiting: BTreeSet<(u64, u64)>,
    backlogs: FxHashMap<Sender, Backlog>,
}

impl Timers {
    pub fn backlog(&self, sender: Sender) -> Backlog {
        self.backlogs.get(&sender).copied().unwrap_or_default()
    }

    pub fn start(&mut self, sender: Sender, id: u64, timer: Timer) {
        // Only a file can give an id twice.
        self.cancel(None, id);
        *self.backlogs.entry(sender).or_default() += timer.weight();
        self.waiting.insert((timer.due.to_bits(), id));
        self.by_id.insert(id, (sender, timer));
    }

    /// Keeps a timer that is in the queue already from becoming due again.
    pub fn note_queued(&mut self, id: u64) {
        self.by_id.get(&id).map(|(_, timer)| self.waiting.remove(&(timer.due.to_bits(), id)));
    }

    /// A module can cancel only its own timers, and the game any.
    pub fn cancel(&mut self, by: Sender, id: u64) -> Option<(Sender, Timer)> {
        self.by_id.get(&id).filter(|(owner, _)| by.is_none() || by == *owner)?;
        let (owner, timer) = self.by_id.remove(&id)?;
        *self.backlogs.entry(owner).or_default() -= timer.weight();
        self.waiting.remove(&(timer.due.to_bits(), id));
        Some((owner, timer))
    }

    /// Calls `change` on each timer's event, in the order of `by_id`.
    pub fn rewrite(&mut self, mut change: impl FnMut(&mut Letter)) {
        for (sender, timer) in self.by_id.values_mut() {
            let backlog = self.backlogs.entry(*sender).or_default();
            *backlog -= timer.weight();
            change(&mut timer.letter);
            *backlog += timer.weight();
        }
    }

    /// The event of a timer, unless it has been cancelled.
    pub fn letter(&self, id: u64) -> Option<Letter> {
        Some(self.by_id.get(&id)?.1.letter.clone())
    }

    /// The next timer that is due, by time and then by id.
    pub fn pop_due(&mut self, clock: Clock) -> Option<(Sender, u64)> {
        let until = now(clock) + TOLERANCE * f64::from(clock.dt);
        self.waiting.first().filter(|(due, _)| f64::from_bits(*due) <= until)?;
        let (_, id) = self.waiting.pop_first()?;
        Some((self.by_id[&id].0, id))
    }

    /// Ends a timer whose event has been delivered, or has it wait for its next beat.
    pub fn advance(&mut self, id: u64, clock: Clock) {
        let Some((sender, timer @ Timer { period: Some(period), .. })) = self.cancel(None, id) else {
            return;
        };
        // It keeps its beat, but does not make up for beats that it has missed.
        let due = Some(timer.due + period).filter(|due| *due >= now(clock)).unwrap_or(now(clock) + period);
        self.start(sender, id, Timer { due, ..timer });
    }
}
