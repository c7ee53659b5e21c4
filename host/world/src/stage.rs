//! Running one stage's systems, some of them ahead of their turn.
//!
//! Systems commit strictly in order. One that started early commits only if all that it read is still
//! so, and otherwise runs again. A wrong guess therefore costs time, and never changes a result.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use wardian_abi::Clock;

use crate::call::unanswerable;
use crate::delivery::Fate;
use crate::run::{Ran, Setting};
use crate::system::System;
use crate::tape::Actor;
use crate::{Attempt, Call, Context, Returned, Runtime};

/// A system that takes less than this is done before another thread has woken.
const WORTH_A_THREAD: Duration = Duration::from_micros(50);
/// How far down the schedule to look for systems that can start early.
const LOOKAHEAD: usize = 64;
/// The ticks for which a system waits for its turn, after starting early was in vain.
const PATIENCE: u64 = 32;

/// A system that is to run in this tick.
pub(crate) struct Turn<'a> {
    pub system: &'a System,
    pub clock: Clock,
}

/// A run that is waiting for its turn to commit.
struct Started {
    attempt: Attempt,
    time: Duration,
    /// How many verdicts there had been when it began.
    verdicts: u64,
}

impl Runtime {
    pub(crate) fn run_turns(&self, turns: &[Turn], context: Context) {
        let mut started: Vec<Option<Started>> = Vec::new();
        started
            .resize_with(if self.crew.threads() > 1 && !self.tape.is_on() { turns.len() } else { 0 }, || {
                None
            });
        for (index, turn) in turns.iter().enumerate() {
            let mut is_early = true;
            if started.get(index).is_some_and(Option::is_none) {
                is_early = false;
                let wave = self.wave(&turns[index..], &started[index..]);
                let attempts =
                    self.crew.map(wave.len(), |at| self.start_early(&turns[index + wave[at]], context));
                wave.into_iter().zip(attempts).for_each(|(at, attempt)| started[index + at] = Some(attempt));
            }
            self.take_turn(turn, started.get_mut(index).and_then(Option::take), is_early, context);
        }
    }

    /// The first turn and those that are likely to get along with all before them, or else none.
    fn wave<T>(&self, turns: &[Turn], started: &[Option<T>]) -> Vec<usize> {
        let (mut wave, mut written) = (Vec::new(), Vec::new());
        for (index, Turn { system, clock }) in turns.iter().enumerate().take(LOOKAHEAD) {
            let record = system.record.lock();
            let is_free =
                record.patient_until <= clock.tick && !system.reads.iter().any(|one| written.contains(one));
            if record.last_time >= WORTH_A_THREAD && started[index].is_none() && (is_free || index == 0) {
                wave.push(index);
            }
            if wave.is_empty() || wave.len() == 2 * self.crew.threads() {
                break;
            }
            written.extend_from_slice(&system.writes);
        }
        if wave.len() > 1 { wave } else { Vec::new() }
    }

    fn start_early(&self, turn: &Turn, context: Context) -> Started {
        let _span = tracing::debug_span!("system", name = turn.system.name()).entered();
        let (start, mut attempt) = (Instant::now(), self.begin());
        let verdicts = self.conduct.verdicts.load(Ordering::Relaxed);
        attempt.store.span().clone().in_scope(|| self.run_system(&mut attempt, turn, context));
        Started { attempt, time: start.elapsed(), verdicts }
    }

    fn take_turn(&self, turn: &Turn, started: Option<Started>, is_early: bool, context: Context) {
        let run = || (self.run_in_turn(turn, started, is_early, context), 0);
        // A replay lacks the systems that the game has added, so their commits are the game's.
        let (fate, _) = if turn.system.added.is_some() {
            run()
        } else {
            self.pause();
            self.step(Actor::Function(&turn.system.function), run)
        };
        if fate == Fate::Postponed {
            turn.system.is_overdue.store(true, Ordering::Relaxed);
            turn.system.record.lock().owed += f64::from(turn.clock.dt);
        }
    }

    fn run_in_turn(&self, turn: &Turn, started: Option<Started>, is_early: bool, context: Context) -> Fate {
        let System { function, options, record, .. } = turn.system;
        // With nothing for its watcher to get past, this takes no transaction.
        if (options.if_any || options.per_row)
            && function.watcher.as_ref().is_none_or(|watcher| !watcher.has_changes())
            && self.store.is_surely_empty(&function.queries[0])
        {
            record.lock().last_time = Duration::ZERO;
            return Fate::Sorted;
        }
        let (start, earlier) = (Instant::now(), started.as_ref().map_or(Duration::ZERO, |early| early.time));
        let has_stood = started.map(|early| self.commit_in_turn(early.attempt, early.verdicts));
        if has_stood != Some(true) {
            let _span = tracing::debug_span!("system", name = function.name).entered();
            match self.until_committed(|attempt| self.run_system(attempt, turn, context)) {
                Ok((Ran::Postponed, _)) => return Fate::Postponed,
                Ok(_) => {}
                Err(why) => self.report_lost_commit(function, &why),
            }
        }

        let mut record = record.lock();
        record.runs += 1;
        record.early_runs += u64::from(is_early && has_stood == Some(true));
        let time = earlier + start.elapsed();
        (record.last_time, record.time) = (time, record.time + time);
        if has_stood == Some(false) {
            record.patient_until = turn.clock.tick + PATIENCE;
        }
        Fate::Delivered
    }

    fn run_system(&self, attempt: &mut Attempt, &Turn { system, clock }: &Turn, context: Context) -> Ran<()> {
        attempt.store.pay_as(system.function.module.account());
        self.run(
            attempt,
            Setting { function: &system.function, origin: None, context, is_burst: false },
            |call: &mut Call| {
                call.clock = clock;
                call.enter_system(system)
            },
        )
    }
}

impl Call<'_> {
    fn enter_system(&mut self, System { function, options, part_ids, .. }: &System) -> Returned<()> {
        if options.per_row {
            return self.run_in_parts(part_ids);
        }
        if options.if_any && !self.attempt.store.has_rows(&function.queries[0]).map_err(unanswerable)? {
            return self.skip();
        }
        function.code.run_system(self, function.index)
    }

    /// Ends a run that its first query gives nothing to do. What the others track has to keep.
    pub(crate) fn skip(&mut self) -> Returned<()> {
        // The module has asked for none of the looking.
        self.attempt.store.take_steps();
        self.advances = self.function.queries[1..].iter().all(|query| query.tracked().next().is_none());
        Ok(Ok(()))
    }
}
