//! What a run keeps of its ticks. It stays small, however long the run.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use wardian::{Host, LogLine, PersistenceInfo, TickReport};

use super::census::Census;
use super::faults::Faults;

const REMEMBERED_ERRORS: usize = 1024;
const NO_PREFAB: &str = "(no prefab)";

pub struct Record {
    /// The world's ticks before the run, and those of the run.
    pub start: u64,
    pub ticks: u64,
    /// Of the ticks alone, without sleeping or counting.
    pub time: Duration,
    pub slowest: Duration,
    pub events: u64,
    pub census: Census,
    pub faults: Faults,
    /// The module that ended the run.
    pub shutdown: Option<String>,
    /// The errors that have been shown, by module.
    errors: HashSet<(String, String)>,
}

impl Record {
    pub fn start(host: &Host, length: Option<u64>) -> Self {
        let (time, census, faults) = (Duration::ZERO, Census::new(length), Faults::default());
        let mut record = Self {
            start: host.ticks(),
            ticks: 0,
            time,
            slowest: time,
            events: 0,
            census,
            faults,
            shutdown: None,
            errors: HashSet::new(),
        };
        record.count(host);
        record
    }

    pub fn tick(&mut self, host: &Host, report: &TickReport) {
        self.ticks += 1;
        self.time += report.time;
        self.slowest = self.slowest.max(report.time);
        self.events += report.delivered as u64;
        if self.census.is_due(self.ticks) {
            self.count(host);
        }
    }

    /// An error that a system returns is apt to come again in every tick.
    pub fn is_new_error(&mut self, line: &LogLine) -> bool {
        if self.errors.len() == REMEMBERED_ERRORS {
            self.errors.clear();
        }
        self.errors.insert((line.module.clone(), line.message.clone()))
    }

    /// Takes a census now.
    pub fn count(&mut self, host: &Host) {
        self.census.record(self.ticks, population(host));
    }

    pub fn per_tick(&self, time: Duration) -> Duration {
        time.div_f64(self.ticks.max(1) as f64)
    }
}

/// The living entities, by the prefab that each came from.
pub fn population(host: &Host) -> BTreeMap<String, u64> {
    let (world, mut by_id) = (host.world(), BTreeMap::new());
    let count = |origin: &PersistenceInfo| *by_id.entry(origin.prefab.to_bits()).or_insert(0) += 1;
    world.snapshot().query::<&PersistenceInfo>().for_each(count).expect("a built-in type always binds");

    let name = |id| world.prefab_name(wardian::Prefab::from_bits(id));
    let named = by_id.into_iter().filter_map(|(id, count)| Some((name(id)?, count)));
    let mut counts: BTreeMap<String, u64> = named.collect();
    let rest = (world.entity_count() as u64).saturating_sub(counts.values().sum());
    counts.extend((rest > 0).then(|| (NO_PREFAB.into(), rest)));
    counts
}
