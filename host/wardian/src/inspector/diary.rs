//! What the inspector keeps of past ticks. It is written whether or not a page is open, so it has to be cheap.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use serde_json::{Value as Json, json};
use wardian_world::Runtime;
use wardian_world::inspection::Reading;

use crate::{Fault, LogLine, TickReport};

const TICKS: usize = 600;
/// Of each module, so that a noisy one cannot hide another's.
const LINES: usize = 200;
const FAULTS: usize = 20;

#[derive(Default)]
pub(super) struct Diary {
    times: VecDeque<Duration>,
    /// By module's id, how things stood after each tick.
    readings: Vec<VecDeque<Reading>>,
    lines: HashMap<String, VecDeque<(u64, LogLine)>>,
    faults: HashMap<String, VecDeque<Fault>>,
}

fn keep<T>(latest: &mut VecDeque<T>, most: usize, item: T) {
    if latest.len() == most {
        latest.pop_front();
    }
    latest.push_back(item);
}

impl Diary {
    pub fn note(&mut self, runtime: &Runtime, report: &TickReport, has_ticked: bool) {
        for line in &report.logs {
            keep(self.lines.entry(line.module.clone()).or_default(), LINES, (report.tick, line.clone()));
        }
        for fault in &report.faults {
            keep(self.faults.entry(fault.module.clone()).or_default(), FAULTS, fault.clone());
        }
        if has_ticked {
            keep(&mut self.times, TICKS, report.time);
            for (id, _, reading) in runtime.readings() {
                if self.readings.len() <= id {
                    self.readings.resize_with(id + 1, VecDeque::new);
                }
                keep(&mut self.readings[id], TICKS + 1, reading);
            }
        }
    }

    pub fn tick_micros(&self) -> Json {
        self.times.iter().map(|time| time.as_micros() as u64).collect()
    }

    /// Its `plots`, `latest_faults` and `log`.
    pub fn of_module(&self, runtime: &Runtime, name: &str) -> Json {
        let readings = runtime
            .readings()
            .find(|(_, other, _)| *other == name)
            .and_then(|(id, ..)| self.readings.get(id));
        let plot = |per_tick: fn(&Reading, &Reading) -> u64| {
            let pairs = readings.into_iter().flat_map(|all| all.iter().zip(all.iter().skip(1)));
            Json::from_iter(pairs.map(|(before, after)| per_tick(before, after)))
        };
        let faults = self.faults.get(name).into_iter().flatten().rev().map(|it| {
            json!({ "tick": it.tick, "function": it.function, "message": it.message, "backtrace": it.backtrace })
        });
        let lines = self.lines.get(name).into_iter().flatten().rev().map(|(tick, it)| {
            json!({ "tick": tick, "level": format!("{:?}", it.level).to_lowercase(), "message": it.message })
        });
        json!({
            "plots": {
                "nanos": plot(|before, after| after.nanos.saturating_sub(before.nanos)),
                "fuel": plot(|before, after| after.fuel.saturating_sub(before.fuel)),
                "memory": plot(|_, after| after.memory),
            },
            "latest_faults": Json::from_iter(faults),
            "log": Json::from_iter(lines),
        })
    }
}
