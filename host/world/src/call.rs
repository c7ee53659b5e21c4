//! One run of a system or handler, and the `host` interface of `wardian.wit` that serves it.

use std::ops::Range;
use std::time::Instant;

use wardian_abi::{self as abi, Clock, Level, MAX_IDS, MAX_SECTORS, Reply};
use wardian_store::{Batch, BatchRows, Sector};

use crate::attempt::Savepoint;
use crate::cost;
use crate::journal::tame;
use crate::module::Function;
use crate::parts::Part;
use crate::{
    Attempt, Bound, ComponentType, Context, Error, EventType, Fault, LogLine, Returned, Runtime, Trap,
};

/// The answer to a call that may be refused.
pub(crate) type Answer<T> = Result<Result<T, abi::Error>, Trap>;

/// A run in progress. Each public method without a comment is the function of the same name in
/// `wardian.wit`. A [`Trap`] from any of them must end the run.
pub struct Call<'a> {
    /// The fuel that is left. Whoever runs the code keeps it current around each method.
    pub fuel: u64,
    /// When whoever runs the code has to end the run. It moves on while others' handlers run.
    pub deadline: Option<Instant>,
    /// Whether the run needs an instance that has never run, and will not again.
    pub is_trial: bool,
    /// The bytes of the instance's memory, as whoever runs the code has told it.
    pub memory: usize,
    /// The game's time, as this run sees it.
    pub clock: Clock,
    /// What the game has lent to its native code.
    pub context: Context<'a>,
    pub(crate) budget: Budget,
    /// Set if this is one of a system's several calls.
    pub(crate) part: Option<Part>,
    pub(crate) runtime: &'a Runtime,
    pub(crate) attempt: &'a mut Attempt,
    pub(crate) function: &'a Function,
    /// By query, once one has been walked.
    walks: Vec<Walk>,
    /// The ids that the run has reserved, in rising order, and the lowest that it may still use.
    pub(crate) reserved: Vec<Range<u64>>,
    pub(crate) unused_from: u64,
    /// Whether its watcher counts the run as having looked.
    pub(crate) advances: bool,
}

/// A run's fuel: what it has been given so far, and the most that it may earn.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub granted: u64,
    pub ceiling: u64,
}

impl Budget {
    pub fn split(self, parts: u64) -> Self {
        Self { granted: self.granted / parts.max(1), ceiling: self.ceiling / parts.max(1) }
    }
}

#[derive(Default)]
struct Walk {
    latest: Option<BatchRows>,
    next: u64,
    /// The rows of this walk so far, and of the longest one, which have earned their fuel.
    rows: u64,
    paid_rows: u64,
}

impl Runtime {
    /// Runs a function under a savepoint. If it fails it is undone and reported, and gives none.
    pub(crate) fn run<T>(
        &self,
        attempt: &mut Attempt,
        function: &Function,
        context: Context,
        enter: impl FnOnce(&mut Call) -> Returned<T>,
    ) -> Option<T> {
        let (before, billed, start) = (attempt.savepoint(), attempt.billed, Instant::now());
        let trusted = function.code.is_trusted();
        let granted = if trusted { u64::MAX } else { self.limits.fuel };
        let budget = Budget { granted, ceiling: self.limits.fuel_per_tick };
        // The sender has paid for its own steps, or is the game.
        attempt.store.take_steps();
        let mut call = Call::new(self, attempt, function, context, budget);
        let mut returned = match enter(&mut call) {
            Ok(Ok(value)) => Ok(call.finish(before).map(|()| value).map_err(|why| why.to_string())),
            failed => failed,
        };
        if let Err(trap) = call.charge(0) {
            returned = returned.and(Err(trap));
        }
        let fuel = if trusted { 0 } else { call.spent() };

        let time = start.elapsed().saturating_sub(attempt.billed - billed);
        attempt.billed += time;
        match returned {
            Err(_) if attempt.chain.depth > 0 => self.strike(attempt, function, fuel),
            Err(_) => attempt.chain.fuel += fuel + cost::FAULT,
            Ok(_) => attempt.chain.fuel += fuel,
        }
        let mut usage = self.modules[function.module].usage.lock();
        (usage.runs, usage.time, usage.fuel) = (usage.runs + 1, usage.time + time, usage.fuel + fuel);
        drop(usage);

        match returned {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(message)) => {
                attempt.journal.count_error(function.module);
                attempt.chain.fuel += message.len() as u64;
                let message =
                    format!("`{}` returned an error and was undone: {}", function.name, tame(&message));
                self.log(attempt, function, Level::Error, &message);
            }
            Err(trap) => {
                attempt.journal.fault(function.module, Fault::new(&function.name, self.clock().tick, &trap));
            }
        }
        attempt.roll_back(before);
        None
    }

    fn log(&self, attempt: &mut Attempt, function: &Function, level: Level, message: &str) {
        let module = &self.modules[function.module].manifest.name;
        let line = || LogLine { module: module.clone(), level, message: tame(message) };
        attempt.journal.log(function.module, self.limits.log, line);
    }
}

#[allow(missing_docs)]
impl<'a> Call<'a> {
    pub(crate) fn new(
        runtime: &'a Runtime,
        attempt: &'a mut Attempt,
        function: &'a Function,
        context: Context<'a>,
        budget: Budget,
    ) -> Self {
        let ((walks, reserved, unused_from, part), clock, advances) =
            (Default::default(), runtime.clock(), true);
        Self {
            fuel: budget.granted,
            deadline: None,
            is_trial: false,
            memory: 0,
            clock,
            context,
            budget,
            part,
            runtime,
            attempt,
            function,
            walks,
            reserved,
            unused_from,
            advances,
        }
    }

    pub(crate) fn spent(&self) -> u64 {
        self.budget.granted.saturating_sub(self.fuel)
    }

    /// Adds the allowance for so many rows.
    pub(crate) fn earn(&mut self, rows: u64) {
        let Budget { granted, ceiling } = &mut self.budget;
        let earned =
            rows.saturating_mul(self.runtime.limits.fuel_per_row).min(ceiling.saturating_sub(*granted));
        *granted += earned;
        self.fuel += earned;
    }

    /// Refuses what would make one part of a system depend on another.
    pub(crate) fn whole_run(&self, call: &'static str) -> Result<(), Error> {
        if self.part.is_some() { Err(Error::PerRow(call)) } else { Ok(()) }
    }

    /// The trap for a run that has no fuel left.
    pub fn out_of_fuel(&self) -> Trap {
        Trap::out_of_fuel(self.budget.granted)
    }

    /// The trap for a run that has reached its deadline.
    pub fn out_of_time(&self) -> Trap {
        Trap::out_of_time(self.runtime.limits.time)
    }

    /// Counts a call to the host. Whoever runs the code calls this before each.
    pub fn count_call(&mut self) -> Result<(), Trap> {
        Ok(())
    }

    /// A run that breaks the rules of ownership fails alone, and not with its sender's whole commit.
    /// That is an error and no fault, since the sender may have made the other claim.
    fn finish(&mut self, start: Savepoint) -> Result<(), wardian_store::Error> {
        let store = &mut self.attempt.store;
        let checked = store.check_ownership(start.store);
        self.attempt.is_fragile |= checked != Ok(false);
        checked?;
        self.function.watcher.iter().filter(|_| self.advances).try_for_each(|watcher| store.advance(watcher))
    }

    /// Also takes what the store has done for the run since the last time.
    pub(crate) fn charge(&mut self, fuel: u64) -> Result<(), Trap> {
        let store = &mut self.attempt.store;
        self.fuel =
            self.fuel.saturating_sub(fuel).saturating_sub(store.take_steps().saturating_mul(cost::STEP));
        if self.part.as_ref().is_some_and(|part| part.is_overfull(store.buffered())) {
            return Err(Trap::new("one part of its rows takes more than its share of a transaction's limit"));
        }
        if self.fuel == 0 { Err(self.out_of_fuel()) } else { Ok(()) }
    }

    pub(crate) fn bound(&self, schema: u32) -> Option<&'a Bound> {
        let declared = self.function.types.get(schema as usize);
        declared.or_else(|| self.runtime.by_handle(schema))
    }

    pub(crate) fn component(&self, schema: u32) -> Result<&'a ComponentType, Trap> {
        match self.bound(schema) {
            Some(Bound::Component(component)) => Ok(component),
            _ => Err(Trap::breach(format_args!("its schema {schema} is no component"))),
        }
    }

    pub(crate) fn event(&self, schema: u32) -> Result<&'a EventType, Trap> {
        match self.bound(schema) {
            Some(Bound::Event(event)) => Ok(event),
            _ => Err(Trap::breach(format_args!("its schema {schema} is no event"))),
        }
    }

    pub fn reserve_ids(&mut self, count: u32) -> Answer<u64> {
        self.charge(cost::CALL)?;
        if !(1..=MAX_IDS).contains(&count) {
            return Err(Trap::breach(format_args!("expected 1 to {MAX_IDS} ids, found {count}")));
        }
        let ids = self.part.as_ref().map_or(self.function.ids, |part| part.ids);
        let first = self.attempt.store.reserve(ids, count).map(|first| first.0).map_err(Error::from);
        self.reserved.extend(first.iter().map(|first| *first..first + u64::from(count)));
        answer(first)
    }

    pub fn send_now(&mut self, target: u64, schema: u32, row: &[u8]) -> Answer<Reply> {
        let event = self.event(schema)?;
        let handlers = event.index.map_or(0, |index| self.runtime.handlers[index].len());
        self.charge(cost::CALL + handlers as u64 * (cost::DELIVERY + cost::bytes(row.len())))?;
        self.charge(cost::bytes(row.len()))?;
        if self.function.code.is_trusted() && self.attempt.chain.depth == 0 {
            self.attempt.chain.fuel = 0;
        }
        let allowed = self.whole_run("send_now");
        answer(
            allowed.and_then(|()| {
                self.runtime.send_within_chain(self.attempt, target, event, row, self.context)
            }),
        )
    }

    pub fn next_batch(&mut self, query: u32, position: u64, sectors: Option<&[u64]>) -> Result<Batch, Trap> {
        let (queries, index) = (&self.function.queries, query as usize);
        let query =
            queries.get(index).ok_or_else(|| Trap::breach(format_args!("it has no query {index}")))?;
        let query = self.part.as_ref().filter(|_| index == 0).map_or(query, |part| &part.query);
        let named = sectors.map_or(0, <[u64]>::len);
        if named > MAX_SECTORS {
            return Err(Trap::new(format!(
                "it walks {named} sectors at once, and the limit is {MAX_SECTORS}"
            )));
        }
        let within = sectors.map(|sectors| query.in_sectors(sectors.iter().copied().map(Sector)));
        let batch =
            self.attempt.store.batch(within.as_ref().unwrap_or(query), position).map_err(unanswerable)?;
        let (header, decodes) = (batch.header(), query.decodes());

        self.walks.resize_with(queries.len(), Walk::default);
        let walk = &mut self.walks[index];
        // A walk that jumps about starts its count again, so that no row earns fuel twice.
        let earlier = if position != 0 && position == walk.next { walk.rows } else { 0 };
        (walk.next, walk.rows) = (header.next, earlier + u64::from(header.rows));
        walk.latest = Some(batch.rows().clone());
        let unpaid = walk.rows.saturating_sub(walk.paid_rows);
        walk.paid_rows += unpaid;
        self.earn(unpaid);

        let conversions = if decodes { u64::from(header.rows) * cost::CONVERSION } else { 0 };
        let search = (batch.pages_visited() + named) as u64 * cost::VISIT;
        self.charge(cost::CALL + search + conversions + cost::bytes(batch.size()))?;
        Ok(batch)
    }

    pub fn write_batch(&mut self, query: u32, term: u32, data: &[u8]) -> Answer<()> {
        self.charge(cost::CALL + cost::bytes(data.len()))?;
        let rows = self.walks.get(query as usize).and_then(|walk| walk.latest.as_ref());
        let rows = rows.ok_or_else(|| Trap::breach(format_args!("it has read no batch of query {query}")))?;
        answer(self.attempt.store.write_batch(rows, term as usize, data).map_err(Error::from))
    }

    pub fn sender(&mut self) -> Result<Option<String>, Trap> {
        Ok(None)
    }

    pub fn random(&mut self) -> Result<u64, Trap> {
        self.charge(cost::CALL)?;
        let (key, seed) = (self.function.key, self.runtime.seed);
        Ok(abi::split_mix(abi::split_mix(seed, 0) ^ key, self.attempt.store.draw(key)))
    }

    pub fn log(&mut self, level: u32, message: &str) -> Result<(), Trap> {
        self.charge(cost::CALL + message.len() as u64)?;
        let level = Level::from_code(level).unwrap_or(Level::Debug);
        self.runtime.log(self.attempt, self.function, level, message);
        Ok(())
    }
}

pub(crate) fn answer<T>(result: Result<T, Error>) -> Answer<T> {
    result.map_or_else(|error| error.for_module().map(Err), |value| Ok(Ok(value)))
}

/// A refusal of a call that has no way to return one.
pub(crate) fn unanswerable(error: impl Into<Error>) -> Trap {
    Trap::new(error.into().to_string())
}
