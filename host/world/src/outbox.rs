//! What a transaction does outside the store, held back until it commits.

use rustc_hash::FxHashMap;

use crate::queue::{Backlog, Lane, Letter};
use crate::subscription::Heard;
use crate::timers::Timer;

pub(crate) enum Effect {
    Send(Letter),
    StartTimer(u64, Timer),
    CancelTimer(u64),
    /// An event whose handlers have run, for the game's subscriptions.
    Heard(Heard),
    Switch(String, bool),
    Shutdown,
}

impl Effect {
    pub fn weight(&self) -> Backlog {
        let bytes = match self {
            Self::Send(Letter { row, .. }) | Self::Heard(Heard { row, .. }) => row.len(),
            Self::StartTimer(_, timer) => return timer.weight(),
            Self::Switch(name, _) => name.len(),
            Self::CancelTimer(_) | Self::Shutdown => 0,
        };
        Backlog { events: 1, timers: 0, bytes }
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    pub effects: Vec<(Lane, Effect)>,
    pub backlogs: FxHashMap<Lane, Backlog>,
}

impl Outbox {
    pub fn backlog(&self, lane: Lane) -> Backlog {
        self.backlogs.get(&lane).copied().unwrap_or_default()
    }

    pub fn push(&mut self, lane: Lane, effect: Effect) {
        *self.backlogs.entry(lane).or_default() += effect.weight();
        self.effects.push((lane, effect));
    }

    /// Takes back what was pushed since there were `len` effects.
    pub fn truncate(&mut self, len: usize) {
        for (lane, effect) in self.effects.drain(len..) {
            *self.backlogs.entry(lane).or_default() -= effect.weight();
        }
    }
}
