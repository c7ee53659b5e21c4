//! One run of a system or handler, and the `host` interface of `wardian.wit` that serves it.
//!
//! The rest of that interface is in `batches`, `lookups` and `commands`. They pay through `metering`, and
//! ask `authority` for grants.

use std::ops::Range;
use std::time::{Duration, Instant};

use wardian_abi::{self as abi, Clock, Level, MAX_IDS, Reply};

use crate::batches::Walk;
use crate::error::Stop;
use crate::journal::tame;
use crate::metering::Budget;
use crate::module::Function;
use crate::parts::Part;
use crate::queue::Sender;
use crate::run::Setting;
use crate::trail::Trail;
use crate::usage::Crossed;
use crate::{Attempt, Context, Error, Origin, Runtime, Trap, cost};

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
    pub(crate) walks: Vec<Walk>,
    /// The ids that the run has reserved, in rising order, and the lowest that it may still use.
    pub(crate) reserved: Vec<Range<u64>>,
    pub(crate) unused_from: u64,
    /// Whether its watcher counts the run as having looked.
    pub(crate) advances: bool,
    pub(crate) host_calls: u64,
    pub(crate) crossed: Crossed,
    pub(crate) is_burst: bool,
    /// Of the event that it handles.
    sender: Sender,
    /// Who has had a hand in it, its own module included.
    pub(crate) trail: Trail,
    /// The prefab that it was last allowed to spawn.
    pub(crate) last_prefab: u64,
    /// A hash of its deeds, if purity is checked.
    pub(crate) digest: Option<u64>,
    /// Whether it has moved an entity or changed an owner, which the commit has to follow up.
    pub(crate) has_moved: bool,
    /// Whether one of its parts has run out of fuel.
    pub(crate) is_starved: bool,
    /// Whether it is to be undone and tried again later, whatever it returns.
    pub(crate) stands_back: bool,
}

#[allow(missing_docs)]
impl<'a> Call<'a> {
    pub(crate) fn new(
        runtime: &'a Runtime,
        attempt: &'a mut Attempt,
        setting: Setting<'a>,
        budget: Budget,
    ) -> Self {
        let Setting { function, origin, context, is_burst } = setting;
        let Origin { sender, trail } = origin.unwrap_or_default();
        Self {
            fuel: budget.granted,
            deadline: None,
            is_trial: attempt.is_trial,
            memory: 0,
            clock: runtime.clock(),
            context,
            budget,
            part: None,
            runtime,
            attempt,
            function,
            walks: Vec::new(),
            reserved: Vec::new(),
            unused_from: 0,
            advances: true,
            host_calls: 0,
            crossed: Crossed::default(),
            is_burst,
            sender,
            trail: trail.through(&function.module),
            last_prefab: 0,
            digest: runtime.checks_purity.then_some(0),
            has_moved: false,
            is_starved: false,
            stands_back: false,
        }
    }

    /// The origin of the events that it sends.
    pub(crate) fn origin(&self) -> Origin {
        Origin { sender: Some(self.function.module.id()), trail: self.trail.through(&self.function.module) }
    }

    /// Refuses what would make one part of a system, or one event of a burst, depend on another.
    pub(crate) fn whole_run(&self, call: &'static str) -> Result<(), Error> {
        if self.part.is_some() { Err(Error::PerRow(call)) } else { self.single_event() }
    }

    /// Refuses in a burst, which is then dropped.
    #[inline]
    pub(crate) fn single_event(&self) -> Result<(), Error> {
        if self.is_burst { Err(Error::limit("a burst of events cannot do that".into())) } else { Ok(()) }
    }

    /// Says that the run has asked for the game's context.
    pub fn note_use_of_context(&mut self) {
        self.attempt.is_tainted = true;
    }

    pub fn reserve_ids(&mut self, count: u32) -> Answer<u64> {
        self.charge(cost::CALL)?;
        if !(1..=MAX_IDS).contains(&count) {
            return Err(Trap::breach(format_args!("expected 1 to {MAX_IDS} ids, found {count}")));
        }
        let ids = self.part.as_ref().map_or(self.function.ids, |part| part.ids);
        let first = self.attempt.store.reserve(ids, count).map(|first| first.0).map_err(Error::from);
        self.reserved.extend(first.iter().map(|first| *first..first + u64::from(count)));
        self.answer(|_| Ok(first?))
    }

    pub fn send_now(&mut self, target: u64, schema: u32, row: &[u8]) -> Answer<Reply> {
        self.witness((target, schema, row));
        self.answer(|call| {
            call.charge_call(2 * row.len(), cost::DELIVERY)?;
            let event = call.event_to_send(schema)?;
            call.whole_run("send_now")?;
            let (mut origin, metered) = (call.origin(), call.attempt.chain.metered);
            let reply =
                call.runtime.send_within_chain(call.attempt, &mut origin, (target, event, row), call.context);
            let lent = Duration::from_nanos(call.attempt.chain.metered - metered);
            (call.trail, call.deadline) = (origin.trail, call.deadline.and_then(|due| due.checked_add(lent)));
            Ok(reply?)
        })
    }

    pub fn sender(&mut self) -> Result<Option<String>, Trap> {
        self.charge(cost::CALL)?;
        Ok(self.sender.and_then(|id| Some(self.runtime.module(id)?.name().into())))
    }

    pub fn random(&mut self) -> Result<u64, Trap> {
        self.charge(cost::CALL)?;
        let (key, seed) = (self.function.key, self.runtime.seed);
        Ok(abi::split_mix(abi::split_mix(seed, 0) ^ key, self.attempt.store.draw(key)))
    }

    pub fn log(&mut self, level: u32, message: &str) -> Result<(), Trap> {
        self.charge(cost::CALL + message.len() as u64)?;
        let level = Level::from_code(level).unwrap_or(Level::Debug);
        self.attempt.extras.journal.log(&self.function.module, level, || tame(message));
        Ok(())
    }

    /// Serves a call that may be refused.
    #[inline]
    pub(crate) fn answer<T>(&mut self, serve: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Answer<T> {
        match serve(self) {
            Ok(value) => Ok(Ok(value)),
            Err(Stop::Refused(error)) => {
                // One event alone might not have been refused.
                self.attempt.is_fragile |= self.is_burst;
                error.for_module().map(Err)
            }
            Err(Stop::Trapped(trap)) => Err(trap),
        }
    }
}

/// A refusal of a call that has no way to return one.
pub(crate) fn unanswerable(error: impl Into<Error>) -> Trap {
    Trap::new(error.into().to_string())
}
