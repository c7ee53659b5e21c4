//! What each module has used, and how close that is to its limits.

use std::collections::VecDeque;
use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

use crate::content::Manifest;
use crate::ledger::Spend;
use crate::module::Module;
use crate::queue::{Lane, Traffic};
use crate::{Runtime, Unit};

/// Fewer in one run take well under a tenth of a millisecond.
const MANY_CROSSINGS: u64 = 200;

/// A loaded module.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModuleReport {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The file or folder that it came from.
    pub origin: String,
    /// Whether its code runs.
    pub state: ModuleState,
    /// What it has used.
    pub usage: Usage,
    /// How it stands with each of its budgets. A native module has none.
    pub headroom: Vec<Headroom>,
    /// The first of its functions that was found to depend on its memory, if purity is checked.
    pub impure: Option<String>,
    /// The run that has crossed to the host most often, if that was about once for each entity.
    pub chatter: Option<Chatter>,
}

/// A run that has crossed to the host entity by entity, which is many times slower than in batches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chatter {
    /// Its system, handler or listener, as `module:name`.
    pub function: String,
    /// How often it crossed.
    pub crossings: u64,
    /// The rows that it walked.
    pub rows: u64,
}

/// Whether a module's code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModuleState {
    /// It does.
    Running,
    /// It has faulted too often. Its data stays, and a reload lets it run again.
    Quarantined,
}

/// What a module has used in this world's life, all of its versions together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// The runs of its systems and handlers, with those that lost a conflict and ran again.
    pub runs: u64,
    /// The time that they took, without that of the handlers that they sent to.
    pub time: Duration,
    /// The fuel that they burnt. A native module burns none.
    pub fuel: u64,
    /// The calls into its sandbox, and those from there to the host.
    pub crossings: u64,
    /// The bytes of rows, events and commands that those carried.
    pub bytes: u64,
    /// The runs that trapped, ran out of a budget or gave an invalid result.
    pub faults: u64,
    /// The runs that returned an error.
    pub errors: u64,
    /// The runs that had to wait, because the tick's budget was used up.
    pub postponed: u64,
}

/// One budget of a module.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Headroom {
    /// Its name in [`Limits`](crate::Limits) and in a policy.
    pub name: &'static str,
    /// What the two numbers count.
    pub unit: Unit,
    /// For a budget of a run or a tick, the most that this version has used. Otherwise what it uses now.
    pub used: u64,
    /// For `fuel`, that of the run which came closest, with what its rows earned.
    pub limit: u64,
}

impl Headroom {
    /// The part of the limit that is used, which is 1 at the limit.
    pub fn fraction(&self) -> f64 {
        self.used as f64 / self.limit.max(1) as f64
    }
}

#[derive(Default)]
pub(crate) struct Record {
    pub usage: Usage,
    pub peaks: Peaks,
    /// The ticks of its latest faults that count toward quarantine.
    pub strikes: VecDeque<u64>,
    pub impure: Option<String>,
    /// That of the last version that ran, so that unloading is no way past the approval of new access.
    pub manifest: Option<Arc<Manifest>>,
}

#[derive(Default)]
pub(crate) struct Peaks {
    /// What a run burnt, and what it was granted.
    fuel: (u64, u64),
    pub tick: Spend,
    pub host_calls: u64,
    pub memory: usize,
    pub transaction: usize,
    pub depth: usize,
    pub log: usize,
    chatter: Option<Chatter>,
}

/// What has passed between one run and the host.
#[derive(Clone, Copy, Default)]
pub(crate) struct Crossed {
    pub times: u64,
    pub bytes: u64,
    pub rows: u64,
}

impl AddAssign for Crossed {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            times: self.times + other.times,
            bytes: self.bytes + other.bytes,
            rows: self.rows + other.rows,
        };
    }
}

impl Peaks {
    #[inline]
    pub fn note_crossings(&mut self, function: &str, Crossed { times, rows, .. }: Crossed) {
        if times >= MANY_CROSSINGS.max(rows / 4)
            && self.chatter.as_ref().is_none_or(|most| times > most.crossings)
        {
            self.chatter = Some(Chatter { function: function.into(), crossings: times, rows });
        }
    }

    pub fn note_fuel(&mut self, burnt: u64, granted: u64) {
        let [most, of] = [self.fuel.0, self.fuel.1].map(u128::from);
        if u128::from(burnt) * of >= most * u128::from(granted) {
            self.fuel = (burnt, granted);
        }
    }
}

impl Runtime {
    /// The modules in load order, with what they have used.
    pub fn modules(&self) -> Vec<ModuleReport> {
        let report = |module: &Module| {
            let headroom = if module.is_trusted { Vec::new() } else { self.headroom(module) };
            let record = module.standing.record.lock();
            ModuleReport {
                name: module.name().into(),
                version: module.manifest.version.to_string(),
                origin: module.origin.clone(),
                state: if module.is_quarantined() { ModuleState::Quarantined } else { ModuleState::Running },
                usage: record.usage,
                headroom,
                impure: record.impure.clone(),
                chatter: record.peaks.chatter.clone(),
            }
        };
        self.modules.iter().map(|module| report(module)).collect()
    }

    fn headroom(&self, module: &Module) -> Vec<Headroom> {
        let held =
            self.store.holdings(|all| all.get(module.account().0 as usize).copied().unwrap_or_default());
        let (backlog, tick) =
            (self.post.lock().backlog(Lane(Some(module.id()), Traffic::Sent)), self.clock().tick);
        let Record { peaks, strikes, .. } = &*module.standing.record.lock();
        let strikes =
            strikes.iter().filter(|at| tick.saturating_sub(**at) < module.limits.fault_window).count();
        let used = [
            ("fuel", peaks.fuel.0),
            ("fuel_per_tick", peaks.tick.fuel),
            ("time", peaks.tick.nanos / 1000),
            ("host_calls", peaks.host_calls),
            ("memory", peaks.memory as u64),
            ("transaction", peaks.transaction as u64),
            ("store_bytes", held.bytes as u64),
            ("entities", held.entities as u64),
            ("sectors", held.sectors as u64),
            ("timers", backlog.timers as u64),
            ("queued_events", backlog.events as u64),
            ("queued_bytes", backlog.bytes as u64),
            ("depth", peaks.depth as u64),
            ("log", peaks.log as u64),
            ("faults", strikes as u64),
        ];
        let against_limit = |(name, used)| {
            let (unit, limit) = module.limits.amount(name)?;
            Some(Headroom {
                name,
                unit,
                used,
                limit: if name == "fuel" { limit.max(peaks.fuel.1) } else { limit },
            })
        };
        used.into_iter().filter_map(against_limit).collect()
    }
}
