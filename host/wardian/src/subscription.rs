//! The game's view of committed events.

use std::marker::PhantomData;

use wardian_sdk::Event;
use wardian_sdk::internal::from_row;

use crate::error::refusal;
use crate::{Outcome, Result, Target, World};

/// Keeps the events of one type whose transactions have committed, queued or sent now. Unlike a
/// handler it sees each exactly once, so this is the place for sound and the network.
pub struct Subscription<E> {
    inner: wardian_world::Subscription,
    _event: PhantomData<fn() -> E>,
}

/// An event that took effect.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Committed<E> {
    /// What it was sent to.
    pub target: Target,
    /// The event as its handlers left it.
    pub event: E,
    /// What became of it. One that was cancelled is never seen.
    pub outcome: Outcome,
}

impl World {
    /// Starts keeping the events of one type, until the subscription is dropped.
    pub fn subscribe<E: Event>(&self) -> Result<Subscription<E>> {
        let (_, inner) =
            self.with_lineup(|lineup| lineup.runtime.subscribe(lineup.event::<E>()?).map_err(refusal));
        Ok(Subscription { inner: inner?, _event: PhantomData })
    }
}

impl<E: Event> Subscription<E> {
    /// Takes the events so far, in the order in which their handlers finished.
    pub fn drain(&mut self) -> Vec<Committed<E>> {
        let typed = |heard: wardian_world::Heard| Committed {
            target: Target::from_bits(heard.target),
            event: from_row(&heard.row),
            outcome: heard.outcome,
        };
        self.inner.drain().into_iter().map(typed).collect()
    }

    /// How many events it has lost. It keeps as many as a module may queue, and then drops the oldest.
    pub fn missed(&self) -> u64 {
        self.inner.missed()
    }
}
