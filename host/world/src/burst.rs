//! Hands many queued events to their handler in one crossing, where that comes to the same as one by one.
//!
//! A burst is a guess. It is one transaction, and if anything in it is out of the ordinary, it is dropped
//! and its events go the usual way. So faults, errors and limits are only ever judged on single events.

use wardian_abi::{CommandOp, Flow, Outcome, PREFAB_BIT, put_chunk, take_chunk};
use wardian_store::Condition;

use crate::delivery::{Deliveries, Fate, may_go};
use crate::inspection::Step;
use crate::module::Handler;
use crate::queue::{Lane, Letter, Parcel, Traffic};
use crate::run::{Ran, Setting};
use crate::tape::{Actor, Mode};
use crate::{Attempt, Burst, Call, ComponentType, Context, Origin, Returned, Runtime, cost};

/// Past this many events, one more crossing costs next to nothing beside them.
const MOST_EVENTS: usize = 256;
/// The bytes of events after which a burst takes no more.
const MOST_BYTES: usize = 64 << 10;
/// So many events of one type go one by one before the first burst.
const FIRST_WAIT: usize = 8;
/// Handlers that need more than this for a burst have little to gain from one.
pub(crate) const BURST_FUEL: u64 = 2_000_000;
/// A failed guess costs its module no fuel, so a tick makes only so many.
const MOST_FAILURES: usize = 16;

/// How large a guess is worth making. A burst is no longer than the run of like events before it, so one
/// that fails wastes no more than those have cost. It starts anew in each tick, and so is no part of a save.
#[derive(Default)]
pub(crate) struct Pace {
    event: usize,
    streak: usize,
    /// The event of each guess that has failed.
    failures: Vec<usize>,
    /// Room for the next burst.
    burst: Burst,
}

impl Pace {
    /// Counts an event that has gone alone.
    pub fn note(&mut self, event: usize) {
        self.streak = if self.event == event { self.streak + 1 } else { 1 };
        self.event = event;
    }

    /// Each failure makes its type wait four times as long.
    #[inline]
    fn next_size(&self) -> Option<usize> {
        let failures = self.failures.iter().filter(|event| **event == self.event).count();
        let wait = (FIRST_WAIT as u64) << (2 * failures);
        (self.streak as u64 >= wait && self.failures.len() < MOST_FAILURES).then_some(self.streak)
    }
}

/// Whether a command leaves which entities and components there are to the next event, but for additions.
#[inline]
pub(crate) fn fits_a_burst(op: CommandOp) -> bool {
    use CommandOp::{Add, CancelTimer, Enable, Send, Set, SetField, StartTimer};
    matches!(op, Set | SetField | Add | Enable | Send | StartTimer | CancelTimer)
}

/// Why a burst's events are still queued.
#[derive(Clone, Copy, PartialEq)]
enum Miss {
    Untried,
    Failed,
}

/// The host's work for one event, as the usual way would count it.
fn toll(letter: &Letter) -> u64 {
    cost::VISIT + cost::DELIVERY + cost::bytes(letter.row.len())
}

impl Runtime {
    /// Delivers the next events together if it can, and says whether it has.
    #[inline]
    pub(crate) fn deliver_burst(&self, deliveries: &mut Deliveries, is_last_stage: bool) -> bool {
        let Pace { event, streak, .. } = deliveries.pace;
        // What a guess came to may depend on the clock, so a replay makes those that were recorded.
        let size = match self.tape.mode() {
            Mode::Replaying => self.tape.next_burst(),
            _ => deliveries.pace.next_size().filter(|_| !self.checks_purity),
        };
        let sole = self.handlers.get(event).and_then(|all| all.first().filter(|_| all.len() == 1));
        let Some((size, handler)) = size.zip(sole).filter(|(_, Handler { function, .. })| {
            function.queries.is_empty() && function.code.takes_bursts() && self.totals.delivery_time.is_none()
        }) else {
            return false;
        };
        let Some((lane, origin)) = self.line_up(deliveries, handler, size.min(MOST_EVENTS), is_last_stage)
        else {
            return false;
        };

        let Deliveries { delivered, shares, pace, context, .. } = deliveries;
        let mut guessed = Err(Miss::Untried);
        let (_, mut followed) = self.step(Actor::Handlers(&self.types.events[event].name), || {
            guessed = self.guess(handler, (lane, origin), &mut pace.burst, *context);
            (Fate::Delivered, guessed.unwrap_or(0))
        });
        if let Err(miss) = guessed {
            pace.failures.extend((miss == Miss::Failed).then_some(event));
            pace.streak = 0;
            return false;
        }
        let count = pace.burst.targets.len();
        pace.streak = streak + count;
        self.tape.note_burst(count);
        self.post.lock().queue.drop_front(lane, count, |parcel| {
            let fuel = parcel.letter().map_or(0, toll) + std::mem::take(&mut followed);
            shares.spend(lane, fuel, None);
        });
        handler.function.module.standing.record.lock().usage.runs += count as u64;
        *delivered += count;
        true
    }

    /// Copies the targets and events of the burst that the queue starts with, if it does.
    fn line_up(
        &self,
        deliveries: &mut Deliveries,
        handler: &Handler,
        size: usize,
        is_last_stage: bool,
    ) -> Option<(Lane, Origin)> {
        let Deliveries { shares, held_up, pace: Pace { event, burst, .. }, .. } = deliveries;
        let Burst { targets, events, components } = burst;
        let post = self.post.lock();
        let waiting = post.queue.waiting_beside(held_up);
        let (lane, parcels) = post.queue.front(may_go(shares, held_up, waiting, is_last_stage))?;
        // What the handler sends may come to wait beside these.
        let size = size.min(shares.room(lane, waiting + 1, is_last_stage));
        let mut letters = parcels.take(size).map_while(Parcel::letter).peekable();
        let origin = letters.peek().filter(|_| lane.1 == Traffic::Sent)?.origin;

        targets.clear();
        events.clear();
        components.clear();
        let mut highest = 0;
        for letter in letters {
            let is_alike = (letter.event, letter.origin, letter.only_for) == (*event, origin, None);
            let is_another = (1..PREFAB_BIT).contains(&letter.target)
                && (letter.target > highest || !targets.contains(&letter.target));
            if !(is_alike && is_another && shares.is_cheap(toll(letter)) && events.len() < MOST_BYTES) {
                break;
            }
            let Ok(row) = handler.event.view.read(&letter.row) else { break };
            put_chunk(events, |out| out.extend_from_slice(&row));
            targets.push(letter.target);
            highest = highest.max(letter.target);
        }
        (!targets.is_empty()).then_some((lane, origin))
    }

    /// Runs and commits as much of a burst as passes the filter, and gives the fuel that the commit was worth.
    fn guess(
        &self,
        handler: &Handler,
        (lane, origin): (Lane, Origin),
        burst: &mut Burst,
        context: Context,
    ) -> Result<u64, Miss> {
        let setting = Setting { function: &handler.function, origin: Some(origin), context, is_burst: true };
        let is_affordable = self.tape.mode() == Mode::Replaying
            || self.ledger.lock().can_spare(setting.purse(), &handler.function.module.limits, 2 * BURST_FUEL);
        if !is_affordable || self.limits_of(origin.sender).depth == 0 {
            return Err(Miss::Untried);
        }
        let mut attempt = self.begin();
        match attempt.store.screen(&burst.targets, &conditions(handler), &mut burst.components) {
            Ok(passing @ 1..) => burst.truncate(passing),
            _ => return Err(Miss::Untried),
        }

        let sender = origin.sender.and_then(|id| self.module(id));
        attempt.store.pay_as(sender.map(|module| module.account()).unwrap_or_default());
        (attempt.trail, attempt.chain.depth) = (origin.trail, 1);
        let _span = tracing::trace_span!("handler", name = handler.function.name).entered();
        let ran = self.run(&mut attempt, setting, |call| call.handle_burst(handler, burst));
        // Listeners hear of each commit by itself.
        let is_plain = !(attempt.is_fragile || attempt.is_tainted || attempt.store.is_reported());
        if !(is_plain && matches!(ran, Ran::Done(true))) {
            attempt.tab.waive_fuel();
            self.ledger.lock().settle(&attempt.tab, &[]);
            return Err(Miss::Failed);
        }
        self.tell_of_burst(&mut attempt, handler, lane, burst.targets.len());
        self.commit_or_forget(attempt).ok_or(Miss::Failed)
    }

    /// Gives the game's subscriptions and the inspector what they would have had of each event.
    fn tell_of_burst(&self, attempt: &mut Attempt, handler: &Handler, lane: Lane, count: usize) {
        let is_subscribed = handler.event.index.is_some_and(|event| self.is_subscribed(event));
        if !is_subscribed && attempt.sightings.is_none() {
            return;
        }
        let letters: Vec<_> = {
            let post = self.post.lock();
            let parcels =
                post.queue.front(|other| other == lane).into_iter().flat_map(|(_, parcels)| parcels);
            parcels.take(count).filter_map(Parcel::letter).cloned().collect()
        };
        for letter in letters {
            if let Some(path) = self.begin_path(attempt, &letter) {
                self.note_step(attempt, path, &letter, handler, Step::Ran(&Ran::Done(Flow::Continue)));
                self.end_path(attempt, path, Outcome::Handled);
            }
            if is_subscribed {
                let (lane, heard) = self.heard(&letter, Outcome::Handled);
                attempt.outbox.push(lane, heard);
            }
        }
    }
}

impl Burst {
    /// Keeps the first so many targets and events.
    fn truncate(&mut self, count: usize) {
        if count < self.targets.len() {
            let mut rest = &self.events[..];
            (0..count).for_each(|_| _ = take_chunk(&mut rest));
            self.events.truncate(self.events.len() - rest.len());
            self.targets.truncate(count);
        }
    }
}

fn conditions(handler: &Handler) -> Vec<Condition<'_>> {
    let with = handler.with.iter().map(|component| (component, true));
    let all = with.chain(handler.without.iter().map(|component| (component, false)));
    let condition = |(component, is_wanted)| {
        let component = ComponentType::binding(component);
        Condition { component, is_wanted, even_disabled: handler.even_disabled.contains(&component.index()) }
    };
    all.map(condition).collect()
}

impl Call<'_> {
    fn handle_burst(&mut self, handler: &Handler, burst: &Burst) -> Returned<bool> {
        self.carry(burst.events.len() + burst.components.len(), burst.targets.len() as u64 * cost::DELIVERY)?;
        let is_alike = handler.function.code.run_burst(self, handler.function.index, burst)?;
        // An owner's new belongings follow it at the commit, which the next event would have to see.
        Ok(Ok(is_alike && !self.has_moved))
    }
}
