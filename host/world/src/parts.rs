//! A system whose rows are independent, run on parts of them.
//!
//! The parts depend on the rows alone, and one thread runs the same parts as many do. Each reads the
//! system's snapshot and its own writes, so even a module whose rows are not independent gets the
//! same result on any number of threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use wardian_store::{self as store, IdStream, Query};

use crate::call::{Budget, unanswerable};
use crate::{Attempt, Call, Error, Returned};

/// Enough that a call into the module is nothing beside them, and few enough to keep threads even.
const PART_ROWS: usize = 16 << 10;
/// The ids that each part has in the first round. Each further round has twice as many.
const FIRST_IDS: u64 = 16;

/// What sets a run on one part apart.
pub(crate) struct Part {
    /// Takes the place of the system's first query.
    pub query: Query,
    index: u64,
    count: u64,
    /// Parts take turns at the system's stream of ids: where this one's turn ends, and how far it has got.
    round: u32,
    drawn: u64,
    /// Its commands, call by call, and the bytes that it may still add.
    commands: Vec<Vec<u8>>,
    room: usize,
}

impl Part {
    pub fn defer(&mut self, commands: &[u8]) -> Result<(), Error> {
        let full = || Error::limit("the system's commands pass the limit of a transaction".into());
        self.room = self.room.checked_sub(commands.len() + size_of::<Vec<u8>>()).ok_or_else(full)?;
        self.commands.push(commands.into());
        Ok(())
    }

    /// Skips the ids that are other parts' to take.
    pub fn reserve(
        &mut self,
        store: &mut store::Transaction,
        ids: IdStream,
        count: u32,
    ) -> Result<u64, Error> {
        let (start, end) = loop {
            let size = FIRST_IDS << self.round;
            let turn = self.count * (size - FIRST_IDS) + self.index * size;
            let start = self.drawn.max(turn);
            if start + u64::from(count) <= turn + size {
                break (start, start + u64::from(count));
            }
            self.round += 1;
        };
        let too_many = |_| Error::limit("the system reserves too many ids in one run".into());
        let end_of_earlier = store.reserve(ids, (end - self.drawn).try_into().map_err(too_many)?)?;
        Ok(end_of_earlier.0 + start - std::mem::replace(&mut self.drawn, end))
    }
}

impl Call<'_> {
    /// Runs the system on each part, and takes their work into this run's transaction.
    pub(crate) fn run_in_parts(&mut self) -> Returned<()> {
        let Self { runtime, function, context, clock, .. } = *self;
        let origin = self.attempt.store.fork_point().map_err(unanswerable)?;
        let queries = self.attempt.store.split(&function.queries[0], PART_ROWS).map_err(unanswerable)?;
        let (count, first_failure) = (queries.len(), AtomicUsize::new(usize::MAX));
        let budget = self.budget.split(count as u64);

        let parts = runtime.crew.map(count, |index| {
            if index > first_failure.load(Ordering::Relaxed) {
                return None;
            }
            let mut attempt = Attempt::new(origin.fork());
            let mut call = Call::new(runtime, &mut attempt, function, context, budget);
            call.clock = clock;
            call.part = Some(Part {
                query: queries[index].clone(),
                index: index as u64,
                count: count as u64,
                round: 0,
                drawn: 0,
                commands: Vec::new(),
                room: runtime.limits.transaction / count,
            });
            let returned = function.code.run_system(&mut call, function.index);
            if !matches!(returned, Ok(Ok(()))) {
                first_failure.fetch_min(index, Ordering::Relaxed);
            }
            let (spent, left) = (call.spent(), call.fuel);
            let (commands, reserved) = (call.part?.commands, call.reserved);
            Some((returned, spent, left, commands, reserved, attempt))
        });

        (self.budget, self.fuel) = (Budget { granted: 0, ..self.budget }, 0);
        let mut deferred = Vec::new();
        for (returned, spent, left, commands, reserved, attempt) in parts.into_iter().flatten() {
            self.budget.granted = self.budget.granted.saturating_add(spent).saturating_add(left);
            self.fuel = self.fuel.saturating_add(left);
            self.attempt.journal.absorb(attempt.journal, runtime.limits.log);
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
        for (commands, reserved) in deferred {
            self.reserved = reserved;
            for commands in commands {
                if let Err(refusal) = self.apply(&commands)? {
                    return Ok(Err(refusal.message));
                }
            }
        }
        Ok(Ok(()))
    }
}
