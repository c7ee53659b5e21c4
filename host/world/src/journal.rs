//! What the game hears of its modules: faults and log lines, gathered until a tick reports them.

use std::fmt;
use std::time::Duration;

use rustc_hash::FxHashMap;
use wardian_abi::Level;

use crate::Trap;
use crate::content::printable;
use crate::module::Module;

/// The most faults of one module that a report spells out. All of them are counted.
const FAULTS_PER_REPORT: usize = 64;
const MAX_MESSAGE: usize = 4096;
const MAX_FRAMES: usize = 32;
/// What a line takes beside its text, so that empty lines use up the budget too.
const LINE_OVERHEAD: usize = 16;
/// Takes the place of a module's id for the host's own lines.
pub(crate) const HOST: usize = usize::MAX;
pub(crate) const LOG_CUT: &str = "the rest is dropped";

/// What happened in one tick, and in the transactions that ran since the tick before.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TickReport {
    /// The tick's number, from 1.
    pub tick: u64,
    /// Whether the inspector has held the tick back. Then nothing ran, and `tick` is that of the last one.
    pub is_paused: bool,
    /// How long it took.
    pub time: Duration,
    /// The runs that were undone because they faulted; at most 64 for each module.
    pub faults: Vec<Fault>,
    /// What the modules logged, and the errors that they returned.
    pub logs: Vec<LogLine>,
    /// The modules that have just been quarantined.
    pub quarantined: Vec<String>,
    /// The modules that have just been found to keep state in their memory, if purity is checked.
    pub impure: Vec<String>,
    /// The module that has asked for the game to end, if one has.
    pub shutdown: Option<String>,
    /// The queued events, timers and batches of changes that were delivered.
    pub delivered: usize,
    /// The queued events whose target was gone.
    pub dropped: usize,
    /// The queued events that wait for the next tick.
    pub waiting: usize,
}

/// A run that was undone, because it trapped, ran out of a budget or gave an invalid result.
/// None of its texts holds a control character.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The module to blame.
    pub module: String,
    /// Its system or handler.
    pub function: String,
    /// When it happened. The `init` stage is tick 0.
    pub tick: u64,
    /// The panic's message, or what else went wrong.
    pub message: String,
    /// The module's functions that were running, innermost first.
    pub backtrace: Vec<String>,
}

/// A line of a module's log. It holds no control character.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogLine {
    /// The module that wrote it.
    pub module: String,
    /// How much it matters.
    pub level: Level,
    /// The text.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(function: &str, tick: u64, trap: &Trap) -> Self {
        let (module, function) = function.split_once(':').unwrap_or_default();
        Self {
            module: module.into(),
            function: function.into(),
            tick,
            message: tame(&trap.message),
            backtrace: trap.backtrace.iter().take(MAX_FRAMES).map(|frame| tame(frame)).collect(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { module, function, tick, message, .. } = self;
        write!(f, "`{module}:{function}` faulted in tick {tick} and was undone: {message}")
    }
}

/// A stranger's text, short and safe enough to show.
pub(crate) fn tame(text: &str) -> String {
    match text.floor_char_boundary(MAX_MESSAGE) {
        end if end < text.len() => printable(&text[..end]) + "…",
        _ => printable(text),
    }
}

/// Each attempt keeps its own, so that one which loses a conflict is never heard of.
#[derive(Default)]
pub(crate) struct Journal {
    faults: Vec<(usize, Fault)>,
    lines: Vec<(usize, LogLine)>,
    /// By module.
    pub tallies: FxHashMap<usize, Tally>,
    pub quarantined: Vec<String>,
    pub impure: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub faults: u64,
    pub errors: u64,
    pub postponed: u64,
    faults_kept: usize,
    pub log_bytes: usize,
    log_limit: usize,
}

impl Journal {
    pub fn fault(&mut self, module: usize, fault: Fault) {
        self.tallies.entry(module).or_default().faults += 1;
        self.keep_fault(module, fault);
    }

    fn keep_fault(&mut self, module: usize, fault: Fault) {
        let kept = &mut self.tallies.entry(module).or_default().faults_kept;
        if *kept < FAULTS_PER_REPORT {
            *kept += 1;
            self.faults.push((module, fault));
        }
    }

    pub fn tally(&mut self, module: &Module) -> &mut Tally {
        self.tallies.entry(module.id()).or_default()
    }

    /// Keeps a line within the module's limit. The first that is past it becomes a notice.
    pub fn log(&mut self, module: &Module, level: Level, message: impl FnOnce() -> String) {
        let line = || LogLine { module: module.name().into(), level, message: message() };
        self.keep_line(module.id(), module.limits.log, line);
    }

    pub fn keep_line(&mut self, module: usize, limit: usize, line: impl FnOnce() -> LogLine) {
        let Tally { log_bytes: used, log_limit, .. } = self.tallies.entry(module).or_default();
        *log_limit = limit;
        if *used > limit {
            return;
        }
        let mut line = line();
        *used += line.message.len() + LINE_OVERHEAD;
        if *used > limit {
            line.level = Level::Warning;
            line.message = format!("{LOG_CUT}: the limit is {limit} bytes of log in a tick (`log`)");
        }
        self.lines.push((module, line));
    }

    pub fn absorb(&mut self, other: Self) {
        other.faults.into_iter().for_each(|(module, fault)| self.keep_fault(module, fault));
        for (module, line) in other.lines {
            self.keep_line(module, other.tallies[&module].log_limit, || line);
        }
    }

    pub fn into_report(self) -> TickReport {
        let faults = self.faults.into_iter().map(|(_, fault)| fault).collect();
        TickReport {
            faults,
            quarantined: self.quarantined,
            impure: self.impure,
            logs: self.lines.into_iter().map(|(_, line)| line).collect(),
            ..TickReport::default()
        }
    }
}
