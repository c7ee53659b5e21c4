//! A system whose rows are independent, run on parts of them.
//!
//! The parts depend on the rows alone, and one thread runs the same parts as many do. Each reads the
//! system's snapshot and its own writes, so even a module whose rows are not independent gets the
//! same result on any number of threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use wardian_store::{IdStream, Query};

use crate::call::unanswerable;
use crate::metering::Budget;
use crate::run::Setting;
use crate::usage::Crossed;
use crate::{Attempt, Call, Error, Returned};

/// Enough that a call into the module is nothing beside them, and few enough to keep threads even.
const PART_ROWS: usize = 16 << 10;
/// Each has a stream of ids to itself. Past this many, parts grow.
pub(crate) const MAX_PARTS: usize = 64;

/// What sets a run on one part apart.
pub(crate) struct Part {
    /// Takes the place of the system's first query.
    pub query: Query,
    pub ids: IdStream,
    /// Its commands, call by call.
    commands: Vec<Vec<u8>>,
    /// What those have left of its share of the transaction's limit.
    room: usize,
}

/// What the run on one part came to.
struct Worked {
    returned: Returned<()>,
    spent: u64,
    left: u64,
    host_calls: u64,
    crossed: Crossed,
    memory: usize,
    digest: Option<u64>,
    has_moved: bool,
    commands: Vec<Vec<u8>>,
    reserved: Vec<std::ops::Range<u64>>,
    attempt: Attempt,
}

impl Part {
    pub fn defer(&mut self, commands: &[u8]) -> Result<(), Error> {
        let full = || Error::limit("the system's commands pass the limit of a transaction".into());
        self.room = self.room.checked_sub(commands.len() + size_of::<Vec<u8>>()).ok_or_else(full)?;
        self.commands.push(commands.into());
        Ok(())
    }

    pub fn is_overfull(&self, buffered: usize) -> bool {
        buffered > self.room
    }
}

impl Call<'_> {
    /// Runs the system on each part, and takes their work into this run's transaction.
    pub(crate) fn run_in_parts(&mut self, streams: &[IdStream]) -> Returned<()> {
        let Self { runtime, function, context, clock, deadline, is_trial, .. } = *self;
        let origin = self.attempt.store.fork_point().map_err(unanswerable)?;
        let queries =
            self.attempt.store.split(&function.queries[0], PART_ROWS, MAX_PARTS).map_err(unanswerable)?;
        if queries.is_empty() {
            return self.skip();
        }
        let (count, first_failure) = (queries.len(), AtomicUsize::new(usize::MAX));
        let budget = self.budget.split(count as u64);

        let parts = runtime.crew.map(count, |index| {
            if index > first_failure.load(Ordering::Relaxed) {
                return None;
            }
            let _span = (count > 1).then(|| tracing::trace_span!("part", name = function.name).entered());
            let mut attempt = Attempt::new(origin.fork());
            attempt.store.set_limit(function.module.limits.transaction);
            let mut call = Call::new(
                runtime,
                &mut attempt,
                Setting { function, origin: None, context, is_burst: false },
                budget,
            );
            (call.clock, call.deadline, call.is_trial) = (clock, deadline, is_trial);
            call.part = Some(Part {
                query: queries[index].clone(),
                ids: streams[index],
                commands: Vec::new(),
                room: function.module.limits.transaction / count,
            });
            let returned = function.code.run_system(&mut call, function.index);
            let returned = returned.and_then(|returned| call.charge(0).map(|()| returned));
            if !matches!(returned, Ok(Ok(()))) {
                first_failure.fetch_min(index, Ordering::Relaxed);
            }
            let (spent, left, Call { host_calls, crossed, memory, digest, has_moved, reserved, part, .. }) =
                (call.spent(), call.fuel, call);
            Some(Worked {
                returned,
                spent,
                left,
                host_calls,
                crossed,
                memory,
                digest,
                has_moved,
                commands: part?.commands,
                reserved,
                attempt,
            })
        });

        (self.budget, self.fuel) = (Budget { granted: 0, ..self.budget }, 0);
        let mut deferred = Vec::new();
        for part in parts.into_iter().flatten() {
            let Worked {
                returned,
                spent,
                left,
                host_calls,
                crossed,
                memory,
                digest,
                has_moved,
                commands,
                reserved,
                attempt,
            } = part;
            (self.host_calls, self.memory) = (self.host_calls.max(host_calls), self.memory.max(memory));
            self.crossed += crossed;
            self.witness(digest);
            self.has_moved |= has_moved;
            self.attempt.is_tainted |= attempt.is_tainted;
            self.is_starved |= left == 0;
            self.budget.granted = self.budget.granted.saturating_add(spent).saturating_add(left);
            self.fuel = self.fuel.saturating_add(left);
            if let Some(extras) = attempt.extras.into_made() {
                self.attempt.extras.journal.absorb(extras.journal);
            }
            // What a part that failed has read decided its failure, and has to hold at the commit too.
            let absorbed = self.attempt.store.absorb(attempt.store);
            if !matches!(returned, Ok(Ok(()))) {
                return returned;
            }
            if let Err(why) = absorbed {
                return Ok(Err(why.to_string()));
            }
            deferred.push((commands, reserved));
        }
        // The parts have counted the commands' bytes.
        let crossed = self.crossed;
        for (commands, reserved) in deferred {
            (self.reserved, self.unused_from) = (reserved, 0);
            for commands in commands {
                if let Err(refusal) = self.apply(&commands)? {
                    return Ok(Err(refusal.message));
                }
            }
        }
        self.crossed = crossed;
        Ok(Ok(()))
    }
}
