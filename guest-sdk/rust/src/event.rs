//! An event as its handler gets it, and as its sender gets it back.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use wardian_abi as abi;

use crate::data::from_row;
use crate::{Event, Outcome, Target};

/// An event `E` whose target passes the filter `F`. It dereferences to the event; what a handler
/// changes in it, later handlers and a sender that waits will see.
pub struct On<'a, E, F = ()> {
    event: &'a mut E,
    changed: &'a mut bool,
    target: Target,
    _filter: PhantomData<fn() -> F>,
}

impl<'a, E, F> On<'a, E, F> {
    pub(crate) fn new(event: &'a mut E, changed: &'a mut bool, target: Target) -> Self {
        Self { event, changed, target, _filter: PhantomData }
    }

    /// What the event was sent to.
    pub fn target(&self) -> Target {
        self.target
    }
}

impl<E, F> Deref for On<'_, E, F> {
    type Target = E;

    fn deref(&self) -> &E {
        self.event
    }
}

impl<E, F> DerefMut for On<'_, E, F> {
    fn deref_mut(&mut self) -> &mut E {
        *self.changed = true;
        self.event
    }
}

/// What became of an event that was sent now. It dereferences to the event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply<E> {
    /// The event as the handlers left it.
    pub event: E,
    /// Whether any handler ran, and whether one stopped the event.
    pub outcome: Outcome,
    /// Each handler that faulted or returned an error, as `module:name`. It alone was undone.
    pub failed: Vec<String>,
}

impl<E> Deref for Reply<E> {
    type Target = E;

    fn deref(&self) -> &E {
        &self.event
    }
}

#[doc(hidden)]
impl<E: Event> From<abi::Reply> for Reply<E> {
    fn from(abi::Reply { outcome, event, failed }: abi::Reply) -> Self {
        Self {
            event: from_row(&event),
            outcome: Outcome::from_code(outcome).unwrap_or(Outcome::Handled),
            failed,
        }
    }
}
