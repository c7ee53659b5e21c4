//! One run of a system or handler: its budget, its savepoint, and what its failure comes to.

use std::time::{Duration, Instant};

use wardian_abi::Level;

use crate::attempt::Savepoint;
use crate::call::Budget;
use crate::journal::tame;
use crate::ledger::{Allowance, Purse, Spend};
use crate::module::{Function, Module};
use crate::trail::Trail;
use crate::{Attempt, Call, Context, Error, Fault, Origin, Returned, Runtime, Trap, cost};

/// What became of a run. Unless it is done, it has left no trace in the world.
pub(crate) enum Ran<T> {
    Done(T),
    /// It faulted or returned an error, or its function is silenced.
    Failed,
    /// The tick has no budget for it.
    Postponed,
}

/// All that a run is given beside its arguments.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub function: &'a Function,
    /// Of its event or its changes. A system has none.
    pub origin: Option<Origin>,
    pub context: Context<'a>,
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
        let (function, purse) = (setting.function, setting.purse());
        if function.module.is_trusted {
            return self.run_on(attempt, setting, Spend::ENDLESS, &enter).0;
        } else if self.is_silenced(attempt, function, setting.others()) {
            return Ran::Failed;
        }
        let allowance = self.ledger.lock().allowance(purse, &function.module.limits, &attempt.tab);
        let ran = match allowance {
            Allowance::Upto(most) if self.checks_purity && !attempt.is_trial => {
                self.run_and_compare(attempt, setting, most, &enter)
            }
            Allowance::Upto(most) => self.run_on(attempt, setting, most, &enter).0,
            Allowance::PurseIsEmpty | Allowance::WorldIsBusy => Ran::Postponed,
        };
        let is_full = allowance == Allowance::Upto(Spend::ENDLESS);
        attempt.is_fragile |= !is_full;
        if matches!(ran, Ran::Postponed) {
            let extras = &mut *attempt.extras;
            extras.journal.tally(&function.module).postponed += 1;
            if !is_full && allowance != Allowance::PurseIsEmpty && !extras.went_short.contains(&purse) {
                extras.went_short.push(purse);
            }
        }
        ran
    }

    /// Also gives the digest of all that the module did, if purity is checked and it did not trap.
    pub(crate) fn run_on<T>(
        &self,
        attempt: &mut Attempt,
        setting: Setting,
        most: Spend,
        enter: &impl Enter<T>,
    ) -> (Ran<T>, Option<u64>) {
        let function = setting.function;
        let Module { limits, is_trusted, .. } = &*function.module;
        let outer_actor = attempt.store.act_for(function.module.account());
        let (before, held, start) = (attempt.savepoint(), attempt.store.buffered(), Instant::now());
        let (timed, metered) = (attempt.chain.timed, attempt.chain.metered);
        // Each run has room of its own, so that a handler cannot fill its sender's.
        let room = limits
            .transaction
            .min(limits.transaction.max(self.limits.transaction).saturating_mul(2).saturating_sub(held));
        let outer_limit = attempt.store.set_limit(held.saturating_add(room));
        let outer_doom = attempt.store.replace_doom(None);
        // The sender has paid for its own steps, or is the game.
        attempt.store.take_steps();

        let budget = match is_trusted {
            true => Budget { granted: u64::MAX, ceiling: u64::MAX },
            false => {
                Budget { granted: limits.fuel.min(most.fuel), ceiling: limits.fuel_per_tick.min(most.fuel) }
            }
        };
        let time = limits.time.min(Duration::from_nanos(most.nanos));
        let mut call = Call::new(self, attempt, setting, budget);
        call.deadline = start.checked_add(time).filter(|_| !is_trusted);
        let returned = enter(&mut call);
        let returned = call.conclude(returned, before);
        let is_cut_short = call.fuel == 0 && call.budget.granted == most.fuel
            || call.is_starved && most.fuel < limits.fuel_per_tick
            || time < limits.time && call.deadline.is_some_and(|deadline| deadline <= Instant::now());
        let Call { trail, digest, stands_back, host_calls, memory, budget, fuel, .. } = call;

        let (chain, elapsed) = (&mut attempt.chain, start.elapsed().as_nanos() as u64);
        let fuel = if *is_trusted { 0 } else { budget.granted.saturating_sub(fuel) };
        let own_time = elapsed.saturating_sub(chain.timed - timed);
        chain.timed += own_time;
        if !is_trusted {
            let nanos = elapsed.saturating_sub(chain.metered - metered);
            chain.metered += nanos;
            let spend = match returned {
                // It has had its share and no more, and so keeps its turn at the pool.
                Err(_) if is_cut_short => Spend {
                    fuel: if most.fuel < u64::MAX { most.fuel } else { fuel },
                    nanos: nanos.min(most.nanos),
                },
                Err(_) => Spend { fuel: fuel.saturating_add(cost::FAULT), nanos },
                Ok(_) => Spend { fuel, nanos },
            };
            attempt.tab.add(setting.purse(), spend);
        }
        if !attempt.is_trial {
            let record = &mut *function.module.standing.record.lock();
            let (usage, peaks) = (&mut record.usage, &mut record.peaks);
            usage.runs += 1;
            usage.time += Duration::from_nanos(own_time);
            usage.fuel += fuel;
            peaks.note_fuel(fuel, budget.granted.max(limits.fuel));
            peaks.host_calls = peaks.host_calls.max(host_calls);
            peaks.memory = peaks.memory.max(memory);
            peaks.transaction = peaks.transaction.max(attempt.store.buffered().saturating_sub(held));
        }

        let digest = digest
            .filter(|_| returned.is_ok())
            .map(|digest| digest ^ u64::from(matches!(returned, Ok(Ok(_)))));
        let ran = match returned {
            _ if stands_back => Ran::Postponed,
            Ok(Ok(value)) => Ran::Done(value),
            Ok(Err(message)) => self.undone(attempt, function, &message),
            Err(_) if is_cut_short => Ran::Postponed,
            // Others have filled the transaction.
            Err(trap) if room < limits.transaction => self.undone(attempt, function, &trap.message),
            Err(trap) => {
                attempt
                    .extras
                    .journal
                    .fault(function.module.id(), Fault::new(&function.name, self.clock().tick, &trap));
                // A reply that another module has had its hands on is as good an excuse as an event.
                let cause = setting.others();
                if !cause.is_empty() || trail.beside(&function.module).is_empty() {
                    attempt.strike(function, cause);
                }
                Ran::Failed
            }
        };
        match ran {
            Ran::Done(_) => attempt.trail = attempt.trail.through(&function.module),
            _ => attempt.roll_back(before),
        }
        attempt.store.replace_doom(outer_doom);
        attempt.store.act_for(outer_actor);
        let grown = attempt.store.buffered().saturating_sub(held);
        attempt.store.set_limit(outer_limit.saturating_add(grown));
        (ran, digest)
    }

    fn undone<T>(&self, attempt: &mut Attempt, function: &Function, why: &str) -> Ran<T> {
        let journal = &mut attempt.extras.journal;
        journal.tally(&function.module).errors += 1;
        let message = || format!("`{}` returned an error and was undone: {}", function.name, tame(why));
        journal.log(&function.module, Level::Error, message);
        Ran::Failed
    }
}

impl Call<'_> {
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
