//! What a transaction does outside the store, held back until it commits.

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
    #[inline]
    pub fn weight(&self) -> Backlog {
        let bytes = match self {
            Self::Send(letter) => letter.row.len(),
            Self::Heard(heard) => heard.row.len(),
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
    /// Mostly one, and at most a few for each module.
    pub backlogs: Vec<(Lane, Backlog)>,
    /// A lane, and how much more it is known to have room for.
    pub credit: Option<(Lane, Backlog)>,
}

impl Outbox {
    pub fn backlog(&self, lane: Lane) -> Backlog {
        self.backlogs.iter().rfind(|(other, _)| *other == lane).map(|(_, held)| *held).unwrap_or_default()
    }

    #[inline]
    fn backlog_mut(&mut self, lane: Lane) -> &mut Backlog {
        match self.backlogs.iter().rposition(|(other, _)| *other == lane) {
            Some(index) => &mut self.backlogs[index].1,
            None => &mut self.backlogs.push_mut((lane, Backlog::default())).1,
        }
    }

    /// Whether its credit covers `more`.
    #[inline]
    pub fn has_credit(&self, lane: Lane, more: Backlog) -> bool {
        self.credit.is_some_and(|(known, left)| {
            known == lane && more.events <= left.events && more.bytes <= left.bytes && more.timers == 0
        })
    }

    #[inline(always)]
    pub fn push(&mut self, lane: Lane, effect: Effect) {
        let weight = effect.weight();
        let is_covered = self.has_credit(lane, weight);
        match &mut self.credit {
            Some((_, left)) if is_covered => *left -= weight,
            credit => *credit = None,
        }
        *self.backlog_mut(lane) += weight;
        self.effects.push((lane, effect));
    }

    /// Takes back what was pushed since there were `len` effects.
    pub fn truncate(&mut self, len: usize) {
        for (lane, effect) in self.effects.split_off(len) {
            *self.backlog_mut(lane) -= effect.weight();
        }
    }
}
