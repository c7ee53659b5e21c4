//! The figures, for people and for programs.

use serde_json::{Value, json};

use crate::{Comparison, Timing};

/// A heading, and a line for each comparison.
pub fn table(comparisons: &[Comparison]) -> String {
    let heading = ["name", "peer", "ours (spread)", "theirs (spread)", "unit", "ratio", "target"];
    let lines: Vec<_> =
        [heading.map(String::from)].into_iter().chain(comparisons.iter().map(cells)).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    let pad = |(column, cell): (usize, &String)| match column {
        2 | 3 | 5 => format!("{cell:>0$}", width(column)),
        _ => format!("{cell:<0$}", width(column)),
    };
    let padded = lines.iter().map(|line| line.iter().enumerate().map(pad).collect::<Vec<_>>().join("  "));
    padded.map(|line| line.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// An object for each comparison. `target` and `met` are null for a peer that has no target.
pub fn json(comparisons: &[Comparison]) -> Value {
    let object = |comparison: &Comparison| {
        json!({
            "name": comparison.name,
            "peer": comparison.peer,
            "ours": comparison.ours.median,
            "theirs": comparison.theirs.median,
            "unit": unit(comparison),
            "ratio": comparison.ratio(),
            "ours_spread": comparison.ours.spread,
            "theirs_spread": comparison.theirs.spread,
            "target": comparison.target,
            "met": comparison.is_met(),
        })
    };
    comparisons.iter().map(object).collect()
}

fn cells(comparison: &Comparison) -> [String; 7] {
    let time = |timing: Timing| format!("{:.2} ({:2.0}%)", timing.median, timing.spread * 100.0);
    let verdict = |(target, is_met)| format!("{target:<4} {}", if is_met { "met" } else { "MISSED" });
    [
        comparison.name.into(),
        comparison.peer.into(),
        time(comparison.ours),
        time(comparison.theirs),
        unit(comparison),
        format!("{:.3}", comparison.ratio()),
        comparison.target.zip(comparison.is_met()).map(verdict).unwrap_or_default(),
    ]
}

fn unit(comparison: &Comparison) -> String {
    format!("ns/{}", comparison.item)
}
