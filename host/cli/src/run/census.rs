//! How many entities came from each prefab, over the course of a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::table::{columns, shortened};

/// A run is cut into so many steps at most, whatever its length.
const STEPS: u64 = 32;
/// The table has numbers for the start, and for the end of so many parts of the run.
const PARTS: usize = 4;
const MAX_ROWS: usize = 16;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub struct Census {
    /// The length of the run, if that is known.
    length: Option<u64>,
    /// If it is not, the ticks from one count to the next.
    interval: u64,
    ticks: Vec<u64>,
    /// For each prefab, a count for each of `ticks`.
    counts: BTreeMap<String, Vec<u64>>,
}

impl Census {
    pub fn new(length: Option<u64>) -> Self {
        Self { length, interval: 1, ticks: Vec::new(), counts: BTreeMap::new() }
    }

    pub fn is_due(&self, tick: u64) -> bool {
        let step = |tick, length| (u128::from(tick) * u128::from(STEPS)).checked_div(u128::from(length));
        match self.length {
            Some(length) => step(tick, length) != step(tick.saturating_sub(1), length),
            None => tick.is_multiple_of(self.interval),
        }
    }

    pub fn record(&mut self, tick: u64, counts: impl IntoIterator<Item = (String, u64)>) {
        if self.ticks.last() == Some(&tick) {
            return;
        }
        if self.ticks.len() as u64 > STEPS {
            self.interval *= 2;
            for series in self.counts.values_mut().chain([&mut self.ticks]) {
                *series = series.iter().copied().step_by(2).collect();
            }
        }
        for (prefab, count) in counts {
            self.counts.entry(prefab).or_insert_with(|| vec![0; self.ticks.len()]).push(count);
        }
        self.ticks.push(tick);
        self.counts.values_mut().for_each(|series| series.resize(self.ticks.len(), 0));
    }

    pub fn to_json(&self) -> Json {
        json!({ "ticks": self.ticks, "prefabs": self.counts })
    }

    pub fn to_text(&self) -> String {
        let last = self.ticks.len().saturating_sub(1);
        let mut shown: Vec<_> = (0..=PARTS).map(|part| part * last / PARTS).collect();
        shown.dedup();
        let row = |name: &str, series: &[u64], graph: String| {
            let numbers = shown.iter().filter_map(|at| series.get(*at)).map(u64::to_string);
            [shortened(name)].into_iter().chain(numbers).chain([graph]).collect()
        };
        let mut rows = vec![row("entities at tick", &self.ticks, String::new())];
        rows.extend(self.largest().iter().map(|(name, series)| row(name, series, sparkline(series))));
        columns(&rows, 1..1 + shown.len())
    }

    /// The most numerous prefabs, the rest as one, and the sum of all.
    fn largest(&self) -> Vec<(String, Vec<u64>)> {
        let sum = |rows: &[(String, Vec<u64>)]| -> Vec<u64> {
            (0..self.ticks.len()).map(|at| rows.iter().map(|(_, series)| series[at]).sum()).collect()
        };
        let mut rows = Vec::from_iter(self.counts.clone());
        rows.sort_by_key(|(_, series)| Reverse(series.iter().max().copied()));
        if rows.len() > MAX_ROWS {
            let rest = rows.split_off(MAX_ROWS - 1);
            rows.push((format!("({} others)", rest.len()), sum(&rest)));
        }
        if rows.len() != 1 {
            rows.push(("(all)".into(), sum(&rows)));
        }
        rows
    }
}

/// Bars from zero to the series' own peak, and a blank for none.
fn sparkline(series: &[u64]) -> String {
    let peak = series.iter().max().copied().unwrap_or(0);
    let bar = |count: &u64| match *count {
        0 => ' ',
        count => BARS[(count * BARS.len() as u64).div_ceil(peak) as usize - 1],
    };
    series.iter().map(bar).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn census(length: Option<u64>, ticks: u64, counts: impl Fn(u64) -> Vec<(String, u64)>) -> Census {
        let mut census = Census::new(length);
        for tick in 0..=ticks {
            if tick == 0 || tick == ticks || census.is_due(tick) {
                census.record(tick, counts(tick));
            }
        }
        census
    }

    #[test]
    fn the_table_shows_arrivals_and_extinctions() {
        let counts = |tick| match tick {
            0..4 => vec![("a:dodo".into(), 4 - tick)],
            _ => vec![("a:rat".into(), tick * 2)],
        };
        let expected = [
            "  entities at tick  0  2  4   6   8",
            "  a:rat             0  0  8  12  16      ▄▅▆▇█",
            "  a:dodo            4  2  0   0   0  █▆▄▂",
            "  (all)             4  2  8  12  16  ▂▂▁▁▄▅▆▇█",
        ];
        assert_eq!(census(Some(8), 8, counts).to_text(), expected.join("\n"));
    }

    #[test]
    fn the_table_stays_small_however_long_the_run_and_many_the_prefabs() {
        let counts = |tick| (0..200).map(|n| (format!("m:{n}{}", "x".repeat(300)), tick + n)).collect();
        for length in [Some(100_001), None] {
            let census = census(length, 100_001, counts);
            assert_eq!((census.ticks[0], census.ticks.last()), (0, Some(&100_001)));
            let text = census.to_text();
            assert_eq!(text.lines().count(), MAX_ROWS + 2);
            assert!(text.lines().all(|line| line.chars().count() <= 120), "{text}");
        }
    }
}
