//! How the game sees the events that have been committed.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use wardian_abi::Outcome;
use wardian_store::{Schema, View};

use crate::{Error, EventType, Limits, Runtime};

/// An event as its handlers left it.
#[derive(Clone)]
pub struct Heard {
    /// What it was sent to.
    pub target: u64,
    /// What became of it. It is never `Cancelled`.
    pub outcome: Outcome,
    /// As its type's owner declares it or, once drained, as the subscriber does.
    pub row: Vec<u8>,
    pub(crate) event: usize,
    /// The owner's, which a reload may have changed since the subscription began.
    pub schema: Arc<Schema>,
}

/// The events of one type since it was last drained. Dropping it ends the subscription.
pub struct Subscription {
    event: EventType,
    inbox: Arc<Mutex<Inbox>>,
}

/// The events of several types, in one order and as their owners declare them.
pub struct Tap(Arc<Mutex<Inbox>>);

impl Tap {
    /// Takes the events, in the order of their commits.
    pub fn drain(&self) -> VecDeque<Heard> {
        let mut inbox = self.0.lock();
        inbox.bytes = 0;
        std::mem::take(&mut inbox.events)
    }
}

#[derive(Default)]
struct Inbox {
    events: VecDeque<Heard>,
    bytes: usize,
    missed: u64,
}

#[derive(Default)]
pub(crate) struct Subscribers(Vec<(usize, Weak<Mutex<Inbox>>)>);

impl Runtime {
    /// Starts keeping the committed events of one type.
    pub fn subscribe(&self, event: &EventType) -> Result<Subscription, Error> {
        Ok(Subscription { event: event.clone(), inbox: self.tap([event])?.0 })
    }

    /// Starts keeping the committed events of some types.
    pub fn tap<'a>(&self, events: impl IntoIterator<Item = &'a EventType>) -> Result<Tap, Error> {
        let (inbox, subscribers) = (Arc::default(), &mut self.post.lock().subscribers.0);
        subscribers.retain(|(_, inbox)| inbox.strong_count() > 0);
        for event in events {
            subscribers.push((event.loaded()?, Arc::downgrade(&inbox)));
            self.subscribed[event.loaded()?].store(true, Ordering::Relaxed);
        }
        Ok(Tap(inbox))
    }
}

impl Subscribers {
    /// Past the limits of a queue, a subscription loses its oldest events.
    pub fn tell(&self, heard: &Heard, limits: &Limits) {
        for inbox in self.of(heard.event) {
            let Inbox { events, bytes, missed } = &mut *inbox.lock();
            *bytes += events.push_back_mut(heard.clone()).row.len();
            while events.len() > limits.queued_events || *bytes > limits.queued_bytes {
                *bytes -= events.pop_front().map_or(0, |oldest| oldest.row.len());
                *missed += 1;
            }
        }
    }

    fn of(&self, event: usize) -> impl Iterator<Item = Arc<Mutex<Inbox>>> {
        self.0.iter().filter(move |(other, _)| *other == event).filter_map(|(_, inbox)| inbox.upgrade())
    }
}

impl Subscription {
    /// Takes the events, in the order of their commits.
    pub fn drain(&mut self) -> Vec<Heard> {
        let mut inbox = self.inbox.lock();
        inbox.bytes = 0;
        let (events, mut drained) = (std::mem::take(&mut inbox.events), Vec::new());
        for heard in events {
            let view = &mut self.event.view;
            if !Arc::ptr_eq(view.owner(), &heard.schema) {
                let Ok(rebound) = View::bind(heard.schema.clone(), view.seen().clone()) else {
                    inbox.missed += 1;
                    continue;
                };
                *view = Arc::new(rebound);
            }
            match view.read(&heard.row).map(|row| row.into_owned()) {
                Ok(row) => drained.push(Heard { row, ..heard }),
                Err(_) => inbox.missed += 1,
            }
        }
        drained
    }

    /// How many events it has lost, because it was not drained in time.
    pub fn missed(&self) -> u64 {
        self.inbox.lock().missed
    }
}
