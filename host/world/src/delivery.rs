//! Emptying the queue at the end of a stage.

use std::time::{Duration, Instant};

use wardian_abi::Level;
use wardian_store as store;

use crate::queue::{Letter, Parcel, Sender};
use crate::shares::Shares;
use crate::{Attempt, Context, Error, LogLine, Runtime};

/// What a tick has done about the queue so far.
pub(crate) struct Deliveries<'a> {
    pub delivered: usize,
    pub dropped: usize,
    shares: Shares<'a>,
    context: Context<'a>,
}

impl Runtime {
    /// Queues the timers that are due.
    pub(crate) fn start_deliveries<'a>(&'a self, context: Context<'a>) -> Deliveries<'a> {
        let (clock, post) = (self.clock(), &mut *self.post.lock());
        while let Some((sender, id)) = post.timers.pop_due(clock) {
            post.queue.push(sender, Parcel::Timer(id));
        }
        Deliveries {
            delivered: 0,
            dropped: 0,
            shares: Shares::new(&self.totals, self.modules.len() + 1),
            context,
        }
    }

    pub(crate) fn deliver_all(&self, deliveries: &mut Deliveries, is_last_stage: bool) {
        loop {
            let mut post = self.post.lock();
            let waiting = post.queue.senders();
            let next = post.queue.pop(|sender| deliveries.shares.allows(sender, waiting, is_last_stage));
            let Some((sender, place, parcel)) = next else { return };
            drop(post);

            let start = self.totals.delivery_time.map(|_| Instant::now());
            let fuel = match parcel {
                Parcel::Event(letter) => self.deliver(sender, &letter, deliveries).unwrap_or(0),
                Parcel::Timer(id) => self.deliver_timer(sender, id, deliveries),
                Parcel::Diff { listener, diff, with_sector } => {
                    let (batches, fuel) = self.listeners[listener].unpack(listener, &diff, with_sector);
                    let queue = &mut self.post.lock().queue;
                    batches.into_iter().rev().for_each(|batch| queue.put_back(sender, place, batch));
                    fuel
                }
                Parcel::Changes { listener, count, bytes } => {
                    deliveries.delivered += 1;
                    self.tell_listener(listener, count, &bytes, deliveries.context)
                }
            };
            deliveries.shares.spend(sender, fuel, start.map_or(Duration::ZERO, |start| start.elapsed()));
        }
    }

    fn deliver_timer(&self, sender: Sender, id: u64, deliveries: &mut Deliveries) -> u64 {
        let Some(letter) = self.post.lock().timers.fire(id, self.clock()) else { return 0 };
        self.deliver(sender, &letter, deliveries).unwrap_or_else(|| {
            // An id never comes back, so a timer that repeats has nothing more to wait for.
            self.post.lock().timers.cancel(None, id);
            0
        })
    }

    /// The fuel that the handlers burnt, or none if the target is gone.
    fn deliver(&self, sender: Sender, letter: &Letter, deliveries: &mut Deliveries) -> Option<u64> {
        let context = deliveries.context;
        let dispatch = |attempt: &mut Attempt| {
            attempt.origin = sender;
            self.dispatch(attempt, letter.clone(), context)
        };
        let (result, fuel) = self.until_committed(dispatch).unwrap_or_else(|why| (Err(why.into()), 0));
        match result {
            Ok(_) => {}
            Err(Error::NoPrefab(_) | Error::Store(store::Error::NoEntity(_))) => {
                deliveries.dropped += 1;
                return None;
            }
            Err(why) => {
                let module = sender.map_or("wardian", |sender| &self.modules[sender].manifest.name).into();
                let message =
                    format!("its queued `{}` had no effect: {why}", self.types.events[letter.event].name);
                let line = || LogLine { module, level: Level::Error, message };
                self.journal.lock().log(sender.unwrap_or(usize::MAX), self.limits.log, line);
            }
        }
        deliveries.delivered += 1;
        Some(fuel)
    }
}
