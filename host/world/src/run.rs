//! One run of a system or handler: its budget, its savepoint, and what its failure comes to.

use std::time::{Duration, Instant};

use wardian_abi::Level;

use crate::attempt::{Chain, Savepoint};
use crate::burst::BURST_FUEL;
use crate::journal::tame;
use crate::ledger::{Allowance, Purse, Spend};
use crate::metering::Budget;
use crate::module::{Function, Module};
use crate::parts::MAX_PARTS;
use crate::tape::Mode;
use crate::trail::Trail;
use crate::usage::Record;
use crate::{Attempt, Call, Context, Error, Fault, Limits, Origin, Returned, Runtime, Trap, cost};

/// A replay may be on a slower machine, so its runs may take so many times their `time`.
const REPLAY_PATIENCE: u32 = 20;

/// What became of a run. Unless it is done, it has left no trace in the world.
pub(crate) enum Ran<T> {
    Done(T),
    /// It faulted or returned an error, or its function is silenced.
    Failed,
    /// The tick has no budget for it.
    Postponed,
    /// It failed, after others had taken its room in the transaction.
    Crowded,
}

/// All that a run is given beside its arguments.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub function: &'a Function,
    /// Of its event or its changes. A system has none.
    pub origin: Option<Origin>,
    pub context: Context<'a>,
    /// Whether it handles many events, and is dropped if anything in it fails.
    pub is_burst: bool,
}

impl Setting<'_> {
    pub fn purse(&self) -> Purse {
        Purse { module: self.function.module.id(), cause: self.origin.map(|origin| origin.trail) }
    }

    /// The other modules that brought the run about.
    fn others(&self) -> Trail {
        self.origin.unwrap_or_default().trail.beside(&self.function.module)
    }
}

/// Calls the function's code.
pub(crate) trait Enter<T>: Fn(&mut Call) -> Returned<T> {}

impl<T, F: Fn(&mut Call) -> Returned<T>> Enter<T> for F {}

impl Runtime {
    /// Runs a function under a savepoint. If it fails it is undone and reported.
    pub(crate) fn run<T>(&self, attempt: &mut Attempt, setting: Setting, enter: impl Enter<T>) -> Ran<T> {
        let outer =
            attempt.sightings.is_some().then(|| attempt.hand_to(setting.function.name.as_str().into()));
        let ran = self.run_within_budget(attempt, setting, enter);
        if let Some(outer) = outer.flatten() {
            attempt.hand_to(outer);
        }
        ran
    }

    #[inline]
    fn run_within_budget<T>(&self, attempt: &mut Attempt, setting: Setting, enter: impl Enter<T>) -> Ran<T> {
        let (function, purse) = (setting.function, setting.purse());
        if function.module.is_trusted {
            return self.run_on(attempt, setting, Spend::ENDLESS, &enter).0;
        } else if self.is_silenced(attempt, function, setting.others()) {
            if self.checks_purity {
                attempt.extras.unlike_runs += 1;
            }
            return Ran::Failed;
        }
        // The runs that a budget held back were recorded as deeds.
        let allowance = match self.tape.mode() {
            Mode::Replaying => Allowance::Upto(Spend::ENDLESS),
            _ => self.ledger.lock().allowance(purse, &function.module.limits, &attempt.tab),
        };
        let is_full = allowance == Allowance::Upto(Spend::ENDLESS);
        let ran = match allowance {
            Allowance::Upto(most) if self.checks_purity && !attempt.is_trial && !setting.is_burst => {
                self.run_and_compare(attempt, setting, most, &enter)
            }
            Allowance::Upto(most) => self.run_on(attempt, setting, most, &enter).0,
            Allowance::PurseIsEmpty | Allowance::WorldIsBusy => Ran::Postponed,
        };
        attempt.is_fragile |= !is_full;
        attempt.is_tainted |= !is_full;
        if matches!(ran, Ran::Postponed) {
            let extras = &mut *attempt.extras;
            extras.journal.tally(&function.module).postponed += 1;
            extras.unlike_runs += 1;
            if !is_full && allowance != Allowance::PurseIsEmpty && !extras.went_short.contains(&purse) {
                extras.went_short.push(purse);
            }
        }
        ran
    }

    /// Runs a function on an allowance of `most`. Also gives the digest of all that the module did, if
    /// purity is checked and it did not trap.
    pub(crate) fn run_on<T>(
        &self,
        attempt: &mut Attempt,
        setting: Setting,
        most: Spend,
        enter: &impl Enter<T>,
    ) -> (Ran<T>, Option<u64>) {
        let module = &*setting.function.module;
        let (Module { limits, is_trusted, .. }, store) = (module, &mut attempt.store);
        let (outer_actor, held) = (store.act_for(module.account()), store.buffered());
        // Each run has room of its own, so that a handler cannot fill its sender's.
        let room = limits.transaction.min(self.room_of_chain(limits).saturating_sub(held));
        let (outer_limit, outer_doom) =
            (store.set_limit(held.saturating_add(room)), store.replace_doom(None));
        // The sender has paid for its own steps, or is the game.
        store.take_steps();
        let Chain { timed, metered, toll, .. } = attempt.chain;
        let (before, start) = (attempt.savepoint(), Start { time: Instant::now(), held, timed, metered });

        let [granted, ceiling] = [limits.fuel, limits.fuel_per_tick]
            .map(|fuel| if *is_trusted { u64::MAX } else { fuel.min(most.fuel) });
        let granted = if setting.is_burst { granted.min(BURST_FUEL) } else { granted };
        let mut call = Call::new(self, attempt, setting, Budget { granted, ceiling });
        let time = match self.tape.mode() {
            Mode::Replaying => limits.time.saturating_mul(REPLAY_PATIENCE),
            _ => limits.time.min(Duration::from_nanos(most.nanos)),
        };
        call.deadline = start.time.checked_add(time).filter(|_| !is_trusted);
        let returned = enter(&mut call);
        let returned = call.conclude(returned, before);
        let is_cut_short = returned.is_err() && call.has_used_up(most);
        call.attempt.is_tainted |=
            returned.is_err() && call.deadline.is_some_and(|due| due <= Instant::now());
        call.bill(setting.purse(), &start, is_cut_short.then_some(most), returned.is_err());
        let Call { trail, digest, stands_back, .. } = call;

        let digest =
            digest.zip(returned.as_ref().ok()).map(|(digest, result)| digest ^ u64::from(result.is_ok()));
        let ran = match returned {
            _ if stands_back || is_cut_short => Ran::Postponed,
            Ok(Ok(value)) => Ran::Done(value),
            _ if room < limits.transaction => Ran::Crowded,
            Ok(Err(message)) => self.undone(attempt, setting.function, &message),
            Err(trap) => self.faulted(attempt, setting, trail, &trap),
        };
        match ran {
            Ran::Done(_) => attempt.trail = attempt.trail.through(module),
            _ => attempt.roll_back(before),
        }
        // It has paid for the events that it sent.
        attempt.chain.toll = toll;
        attempt.store.replace_doom(outer_doom);
        attempt.store.act_for(outer_actor);
        let grown = attempt.store.buffered().saturating_sub(held);
        attempt.store.set_limit(outer_limit.saturating_add(grown));
        (ran, digest)
    }

    /// The bytes that a transaction may hold with all that others have put in it.
    pub(crate) fn room_of_chain(&self, limits: &Limits) -> usize {
        limits.transaction.max(self.limits.transaction).saturating_mul(2)
    }

    /// `trail` is the run's at its end.
    fn faulted<T>(&self, attempt: &mut Attempt, setting: Setting, trail: Trail, trap: &Trap) -> Ran<T> {
        let (function, cause) = (setting.function, setting.others());
        attempt
            .extras
            .journal
            .fault(function.module.id(), Fault::new(&function.name, self.clock().tick, trap));
        // A reply that another module has had its hands on is as good an excuse as an event.
        if !cause.is_empty() || trail.beside(&function.module).is_empty() {
            attempt.strike(function, cause);
        }
        Ran::Failed
    }

    fn undone<T>(&self, attempt: &mut Attempt, function: &Function, why: &str) -> Ran<T> {
        let journal = &mut attempt.extras.journal;
        journal.tally(&function.module).errors += 1;
        let message = || format!("`{}` returned an error and was undone: {}", function.name, tame(why));
        journal.log(&function.module, Level::Error, message);
        Ran::Failed
    }
}

/// How things stood when a run began.
struct Start {
    time: Instant,
    /// The bytes in the transaction.
    held: usize,
    timed: u64,
    metered: u64,
}

impl Call<'_> {
    /// Whether it has run out of an allowance that was less than its own limits.
    fn has_used_up(&self, most: Spend) -> bool {
        let limits = &self.function.module.limits;
        // Splitting a budget among parts rounds it down.
        let had_all = self.budget.granted.saturating_add(MAX_PARTS as u64) >= most.fuel;
        most.fuel < limits.fuel_per_tick.max(limits.fuel) && (self.fuel == 0 && had_all || self.is_starved)
            || Duration::from_nanos(most.nanos) < limits.time
                && self.deadline.is_some_and(|due| due <= Instant::now())
    }

    /// Puts the run on its attempt's tab, and in its module's record.
    fn bill(&mut self, purse: Purse, start: &Start, used_up: Option<Spend>, has_trapped: bool) {
        let (module, elapsed) = (&*self.function.module, start.time.elapsed().as_nanos() as u64);
        let (fuel, chain) = (if module.is_trusted { 0 } else { self.spent() }, &mut self.attempt.chain);
        let own_time = elapsed.saturating_sub(chain.timed - start.timed);
        chain.timed += own_time;
        if !module.is_trusted {
            let nanos = elapsed.saturating_sub(chain.metered - start.metered);
            chain.metered += nanos;
            let spend = match used_up {
                // It has had its share and no more, and so keeps its turn at the pool.
                Some(most) => Spend {
                    fuel: if most.fuel < u64::MAX { most.fuel } else { fuel },
                    nanos: nanos.min(most.nanos),
                },
                None => Spend { fuel: fuel.saturating_add(if has_trapped { cost::FAULT } else { 0 }), nanos },
            };
            self.attempt.tab.add(purse, spend, self.has_moved.then_some(module.limits.fuel_per_tick));
        }
        if !self.is_trial {
            let Record { usage, peaks, .. } = &mut *module.standing.record.lock();
            usage.time += Duration::from_nanos(own_time);
            usage.fuel += fuel;
            usage.crossings += self.crossed.times;
            usage.bytes += self.crossed.bytes;
            peaks.memory = peaks.memory.max(self.memory);
            // Limits are for one event's run, and a burst counts as runs once it has committed.
            if self.is_burst {
                return;
            }
            usage.runs += 1;
            peaks.note_crossings(&self.function.name, self.crossed);
            peaks.note_fuel(fuel, self.budget.granted.max(module.limits.fuel));
            peaks.host_calls = peaks.host_calls.max(self.host_calls);
            peaks.transaction =
                peaks.transaction.max(self.attempt.store.buffered().saturating_sub(start.held));
        }
    }

    /// Makes the checks that can only be made once the module has returned.
    fn conclude<T>(&mut self, returned: Returned<T>, start: Savepoint) -> Returned<T> {
        let returned = match returned {
            Ok(Ok(value)) => Ok(self.finish(start).map(|()| value).map_err(|why| why.to_string())),
            Ok(Err(message)) => self.charge(message.len() as u64).map(|()| Err(message)),
            trapped => trapped,
        };
        let doom = self.attempt.store.replace_doom(None).map(|why| Trap::new(why.to_string()));
        let charged = self.charge(0);
        returned.and_then(|returned| doom.map_or(charged, Err).map(|()| returned))
    }

    /// A run that breaks the rules of ownership fails alone, and not with its sender's whole commit.
    /// That is an error and no fault, since the sender may have made the other claim.
    fn finish(&mut self, start: Savepoint) -> Result<(), Error> {
        self.check_growth(None)?;
        let store = &mut self.attempt.store;
        let checked = store.check_ownership(start.store);
        self.attempt.is_fragile |= checked != Ok(false);
        checked?;
        Ok(self
            .function
            .watcher
            .iter()
            .filter(|_| self.advances)
            .try_for_each(|watcher| store.advance(watcher))?)
    }
}
