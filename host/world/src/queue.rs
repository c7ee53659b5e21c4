//! Events that wait: in a transaction until it commits, and then in the world.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

/// Who sent an event: a module, by its place in the load order, or the game.
pub(crate) type Sender = Option<usize>;

#[derive(Clone)]
pub(crate) struct Queued {
    pub sender: Sender,
    pub target: u64,
    /// Its type's place among the world's events.
    pub event: usize,
    /// As its type's owner declares it.
    pub row: Vec<u8>,
}

/// How much one sender has waiting.
#[derive(Clone, Copy, Default)]
pub(crate) struct Backlog {
    pub events: usize,
    pub bytes: usize,
}

#[derive(Default)]
pub(crate) struct Queue {
    events: VecDeque<Queued>,
    backlogs: FxHashMap<Sender, Backlog>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Queued> {
        self.events.iter()
    }

    pub fn backlog(&self, sender: Sender) -> Backlog {
        self.backlogs.get(&sender).copied().unwrap_or_default()
    }

    pub fn push(&mut self, event: Queued) {
        let backlog = self.backlogs.entry(event.sender).or_default();
        backlog.events += 1;
        backlog.bytes += event.row.len();
        self.events.push_back(event);
    }

    pub fn append(&mut self, other: Self) {
        other.events.into_iter().for_each(|event| self.push(event));
    }

    pub fn pop(&mut self) -> Option<Queued> {
        self.events.pop_front().inspect(|event| self.forget(event))
    }

    /// Takes back the events that were pushed since there were `len`.
    pub fn truncate(&mut self, len: usize) {
        while self.events.len() > len
            && let Some(event) = self.events.pop_back()
        {
            self.forget(&event);
        }
    }

    fn forget(&mut self, event: &Queued) {
        let backlog = self.backlogs.entry(event.sender).or_default();
        backlog.events -= 1;
        backlog.bytes -= event.row.len();
    }
}
