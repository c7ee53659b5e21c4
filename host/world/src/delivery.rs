//! Emptying the queue at the end of a stage.

use std::time::Instant;

use wardian_abi::{BUILT_IN_MODULE, Level};
use wardian_store as store;

use crate::burst::Pace;
use crate::content::Grant;
use crate::module::Module;
use crate::queue::{Lane, Letter, Parcel, Sender, Traffic};
use crate::shares::Shares;
use crate::tape::Actor;
use crate::{Attempt, Context, Error, LogLine, Runtime, cost, journal};

/// What a tick has done about the queue so far.
pub(crate) struct Deliveries<'a> {
    pub delivered: usize,
    pub dropped: usize,
    pub shares: Shares<'a>,
    /// Those whose next parcel has been postponed. The rest waits behind it.
    pub held_up: Vec<Lane>,
    pub pace: Pace,
    pub context: Context<'a>,
}

/// What became of a parcel.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Fate {
    Delivered,
    TargetIsGone,
    Postponed,
    /// Its type is not loaded, or its sender may no longer send it.
    Parked,
    /// There was nothing to deliver yet, or any more.
    Sorted,
}

/// The test for whether a lane's next parcel may be delivered, while so many lanes are `waiting`.
#[inline]
pub(crate) fn may_go(
    shares: &Shares,
    held_up: &[Lane],
    waiting: usize,
    is_last_stage: bool,
) -> impl Fn(Lane) -> bool {
    move |lane| !held_up.contains(&lane) && shares.room(lane, waiting, is_last_stage) > 0
}

impl Runtime {
    /// Queues the timers that are due.
    pub(crate) fn start_deliveries<'a>(&'a self, context: Context<'a>) -> Deliveries<'a> {
        let (clock, post) = (self.clock(), &mut *self.post.lock());
        while let Some((sender, id)) = post.timers.pop_due(clock) {
            post.queue.push(Lane(sender, Traffic::Sent), Parcel::Timer(id));
        }
        // What an unloaded module has sent is its data too, and waits for it.
        let waits =
            |lane: &Lane| lane.1 == Traffic::Parked || lane.0.is_some_and(|id| self.module(id).is_none());
        let held_up = post.queue.lanes().filter(waits).collect();
        let shares = Shares::new(&self.totals, self.modules.len() + 1);
        Deliveries { delivered: 0, dropped: 0, shares, held_up, pace: Pace::default(), context }
    }

    pub(crate) fn deliver_all(&self, deliveries: &mut Deliveries, is_last_stage: bool) {
        loop {
            self.pause();
            if self.deliver_burst(deliveries, is_last_stage) {
                continue;
            }
            let Deliveries { delivered, dropped, shares, held_up, pace, context } = deliveries;
            let mut post = self.post.lock();
            let waiting = post.queue.waiting_beside(held_up);
            let next = post.queue.pop(may_go(shares, held_up, waiting, is_last_stage));
            let Some((lane @ Lane(sender, _), place, parcel)) = next else { return };
            drop(post);

            let start = self.totals.delivery_time.map(|_| Instant::now());
            let (fate, toll) = match &parcel {
                Parcel::Event(letter) => {
                    pace.note(letter.event);
                    self.deliver(sender, letter, *context)
                }
                Parcel::Timer(id) => self.deliver_timer(sender, *id, *context),
                Parcel::Diff { listener, .. } => {
                    let (batches, fuel) = self.listeners[*listener].unpack(&parcel);
                    let queue = &mut self.post.lock().queue;
                    batches.into_iter().rev().for_each(|batch| queue.put_back(lane, place, batch));
                    (Fate::Sorted, fuel)
                }
                Parcel::Changes { listener, count, bytes, trail } => {
                    self.tell_listener(*listener, (*count, bytes), *trail, *context)
                }
            };
            shares.spend(lane, toll, start.map(|start| self.tape.timed(start.elapsed())));
            match fate {
                Fate::Delivered => *delivered += 1,
                Fate::TargetIsGone => *dropped += 1,
                Fate::Postponed => {
                    self.post.lock().queue.put_back(lane, place, parcel);
                    held_up.push(lane);
                }
                Fate::Parked => {
                    let parked = Lane(sender, Traffic::Parked);
                    self.post.lock().queue.put_back(parked, place, parcel);
                    held_up.extend((!held_up.contains(&parked)).then_some(parked));
                }
                Fate::Sorted => {}
            }
        }
    }

    fn deliver_timer(&self, sender: Sender, id: u64, context: Context) -> (Fate, u64) {
        let Some(letter) = self.post.lock().timers.letter(id) else { return (Fate::Sorted, 0) };
        let copied = cost::bytes(letter.row.len());
        // A reload may have taken away the grant, and another may bring it back.
        let may_send =
            |module: &Module| module.rights.on_type(Grant::Send, &self.types.events[letter.event]).is_ok();
        if !sender.and_then(|id| self.module(id)).is_none_or(|module| module.is_trusted || may_send(module)) {
            return (Fate::Parked, copied);
        }
        let (fate, toll) = self.deliver(sender, &letter, context);
        match fate {
            // An id never comes back, so a timer that repeats has nothing more to wait for.
            Fate::TargetIsGone => drop(self.post.lock().timers.cancel(None, id)),
            Fate::Delivered => self.post.lock().timers.advance(id, self.clock()),
            Fate::Postponed | Fate::Parked | Fate::Sorted => {}
        }
        (fate, toll + copied)
    }

    /// Runs the handlers of a queued event. Also gives the fuel that the host's part was worth.
    fn deliver(&self, sender: Sender, letter: &Letter, context: Context) -> (Fate, u64) {
        if !self.types.has_event(letter.event) {
            return (Fate::Parked, 0);
        }
        self.step(Actor::Handlers(&self.types.events[letter.event].name), || {
            self.dispatch_queued(sender, letter, context)
        })
    }

    fn dispatch_queued(&self, sender: Sender, letter: &Letter, context: Context) -> (Fate, u64) {
        let module = sender.and_then(|id| self.module(id));
        let dispatch = |attempt: &mut Attempt| {
            attempt.trail = letter.origin.trail;
            attempt.store.pay_as(module.map(|module| module.account()).unwrap_or_default());
            self.dispatch(attempt, &mut letter.clone(), context)
        };
        let (result, toll) = self.until_committed(dispatch).unwrap_or_else(|why| (Err(why.into()), 0));
        let fate = match result {
            Ok(_) => Fate::Delivered,
            Err(Error::NoPrefab(_) | Error::Store(store::Error::NoEntity(_))) => Fate::TargetIsGone,
            Err(Error::Postponed(_)) => Fate::Postponed,
            Err(why) => {
                let message =
                    format!("its queued `{}` had no effect: {why}", self.types.events[letter.event].name);
                let module = module.map_or(BUILT_IN_MODULE, |module| module.name()).into();
                let line = || LogLine { module, level: Level::Error, message };
                self.journal.lock().keep_line(
                    sender.unwrap_or(journal::HOST),
                    self.limits_of(sender).log,
                    line,
                );
                Fate::Delivered
            }
        };
        (fate, toll + cost::bytes(letter.row.len()))
    }
}
