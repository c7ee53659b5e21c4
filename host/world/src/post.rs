//! What commits have released outside the store, and the limits on adding to it.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use crate::outbox::{Effect, Outbox};
use crate::queue::{Backlog, Lane, Letter, Parcel, Queue, Traffic};
use crate::shares::fits_total;
use crate::subscription::Subscribers;
use crate::timers::{Timer, Timers, is_time, now};
use crate::{Attempt, Error, EventType, Limits, Origin, Runtime};

/// Its lock is taken after the store's, and never held while a module runs.
#[derive(Default)]
pub(crate) struct Post {
    pub queue: Queue,
    pub timers: Timers,
    pub subscribers: Subscribers,
    /// For the next tick, by the name of a system or group.
    pub switches: BTreeMap<String, bool>,
    /// The first module that has asked for it since the last report.
    pub shutdown: Option<usize>,
    /// How many commits have added to it.
    pub releases: u64,
    /// The sectors in storage, and the losses of fields that the operator has agreed to.
    pub unloaded: Vec<crate::image::Unloaded>,
    pub approved: BTreeSet<String>,
    /// The room of the largest outbox so far, for the next that grows.
    spare: Vec<(Lane, Effect)>,
}

/// A sender of many events asks for this much room at once, and so seldom takes the lock.
const CREDIT: Backlog = Backlog { events: 256, timers: 0, bytes: 16 << 10 };
/// An attempt asks for `CREDIT` once it has so many effects.
const MANY_EFFECTS: usize = 16;

/// When a timer fires, in seconds of the game's time.
#[derive(Clone, Copy)]
pub struct Timing {
    /// From now.
    pub delay: f64,
    /// From then on, if it repeats.
    pub period: Option<f64>,
}

impl Post {
    pub fn release(&mut self, mut outbox: Outbox, limits: &Limits) {
        for (lane @ Lane(sender, _), effect) in outbox.effects.drain(..) {
            match effect {
                Effect::Send(letter) => self.queue.push(lane, Parcel::Event(letter)),
                Effect::StartTimer(id, timer) => self.timers.start(sender, id, timer),
                Effect::CancelTimer(id) => _ = self.timers.cancel(sender, id),
                Effect::Heard(heard) => self.subscribers.tell(&heard, limits),
                Effect::Switch(name, on) => _ = self.switches.insert(name, on),
                Effect::Shutdown => self.shutdown = self.shutdown.or(sender),
            }
        }
        if outbox.effects.capacity() > self.spare.capacity() {
            self.spare = outbox.effects;
            self.spare.shrink_to(1 << 14);
        }
    }

    pub fn backlog(&self, lane: Lane) -> Backlog {
        let mut backlog = self.queue.backlog(lane);
        if let Lane(sender, Traffic::Sent) = lane {
            backlog += self.timers.backlog(sender);
        }
        backlog
    }
}

/// Only a limit that `asked` adds to can refuse it.
fn check_backlog(asked: Backlog, whole: Backlog, limits: &Limits) -> Result<(), Error> {
    let Limits { queued_events, queued_bytes, timers, .. } = *limits;
    let limit = match whole {
        Backlog { events, .. } if asked.events > 0 && events > queued_events => {
            format!("{queued_events} queued events (`queued_events`)")
        }
        Backlog { timers: wanted, .. } if asked.timers > 0 && wanted > timers => {
            format!("{timers} timers (`timers`)")
        }
        Backlog { bytes, .. } if asked.bytes > 0 && bytes > queued_bytes => {
            format!("{queued_bytes} bytes of queued events and timers (`queued_bytes`)")
        }
        _ => return Ok(()),
    };
    Err(Error::limit(format!("the sender has reached the limit of {limit}")))
}

impl Runtime {
    /// Refuses to let a lane have `more` waiting.
    pub(crate) fn check_lane(&self, post: &Post, lane: Lane, more: Backlog) -> Result<(), Error> {
        let mut whole = post.backlog(lane);
        whole += more;
        let (module, total) = (lane.0.and_then(|id| self.module(id)), self.totals.queued_bytes);
        check_backlog(more, whole, module.map_or(&self.limits, |module| &module.limits))?;
        let kinds = [Traffic::Sent, Traffic::Changes, Traffic::Late];
        let lanes = self.sandboxed().flat_map(|one| kinds.map(|kind| Lane(Some(one.id()), kind)));
        let everyone = lanes.map(|other| if other == lane { whole } else { post.backlog(other) }.size());
        if module.is_none_or(|module| module.is_trusted)
            || fits_total(whole.size(), (total, kinds.len() * self.strangers), everyone)
        {
            return Ok(());
        }
        Err(Error::limit(format!(
            "the sender has reached its share of the world's {total} for `queued_bytes`"
        )))
    }

    /// Queues an event, to be released if the attempt commits.
    pub fn send(
        &self,
        attempt: &mut Attempt,
        origin: Origin,
        target: u64,
        event: &EventType,
        row: &[u8],
    ) -> Result<(), Error> {
        let Some(letter) = letter(origin, target, event, row)? else { return Ok(()) };
        self.hold(attempt, origin.lane(), Effect::Send(letter))
    }

    /// Has an event queued later, under an id that the attempt has reserved.
    pub fn start_timer(
        &self,
        attempt: &mut Attempt,
        origin: Origin,
        (id, Timing { delay, period }): (u64, Timing),
        target: u64,
        event: &EventType,
        row: &[u8],
    ) -> Result<(), Error> {
        if let Some(odd) = period.into_iter().chain([delay]).find(|time| !is_time(*time)) {
            let message = format!("expected 0 or more seconds for a timer, found {odd}");
            return Err(wardian_store::Error::OutOfRange(message).into());
        }
        let Some(letter) = letter(origin, target, event, row)? else { return Ok(()) };
        let timer = Timer { due: now(self.clock()) + delay, period, letter };
        self.hold(attempt, origin.lane(), Effect::StartTimer(id, timer))
    }

    /// Stops a timer if the attempt commits. One that has ended, or is another module's, is left alone.
    pub fn cancel_timer(&self, attempt: &mut Attempt, origin: Origin, id: u64) -> Result<(), Error> {
        self.hold(attempt, origin.lane(), Effect::CancelTimer(id))
    }

    /// Refuses to let an attempt queue `more` in a lane.
    pub(crate) fn check_room(
        &self,
        attempt: &mut Attempt,
        lane: Lane,
        mut more: Backlog,
    ) -> Result<(), Error> {
        let (outbox, post) = (&mut *attempt.outbox, &mut *self.post.lock());
        more += outbox.backlog(lane);
        self.check_lane(post, lane, more).inspect_err(|_| attempt.is_fragile = true)?;
        if outbox.effects.len() >= MANY_EFFECTS && more.timers == 0 {
            more += CREDIT;
            outbox.credit = self.check_lane(post, lane, more).is_ok().then_some((lane, CREDIT));
            if post.spare.capacity() > outbox.effects.capacity() {
                post.spare.append(&mut outbox.effects);
                std::mem::swap(&mut post.spare, &mut outbox.effects);
            }
        }
        Ok(())
    }

    /// Keeps an effect for the commit, if its lane has room.
    #[inline(always)]
    pub(crate) fn hold(&self, attempt: &mut Attempt, lane: Lane, effect: Effect) -> Result<(), Error> {
        let weight = effect.weight();
        if let Effect::Send(_) | Effect::StartTimer(..) = effect {
            if !attempt.outbox.has_credit(lane, weight) {
                self.check_room(attempt, lane, weight)?;
            }
        } else {
            // What is over at the commit must stay possible for a sender whose queue is full.
            let mut held = attempt.outbox.backlog(lane);
            held += weight;
            check_backlog(held, held, self.limits_of(lane.0)).inspect_err(|_| attempt.is_fragile = true)?;
        }
        attempt.outbox.push(lane, effect);
        Ok(())
    }
}

/// None if the event's owner is absent, since then nobody can be listening.
#[inline(always)]
fn letter(origin: Origin, target: u64, event: &EventType, row: &[u8]) -> Result<Option<Letter>, Error> {
    let row = SmallVec::from_slice(&event.view.write(None, row)?);
    Ok(event.index.map(|event| Letter { target, event, row, origin, only_for: None }))
}
