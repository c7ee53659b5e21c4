//! The figures, for people and for programs.

use serde_json::{Value, json};

use crate::{Comparison, Figure};

/// A heading, and a line for each comparison.
pub fn table(comparisons: &[Comparison]) -> String {
    let heading = ["name", "peer", "ours (spread)", "theirs (spread)", "unit", "ratio", "target", "tuned"];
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

/// An object for each comparison. The targets and their verdicts are null for a peer that has none.
pub fn json(comparisons: &[Comparison]) -> Value {
    let object = |comparison: &Comparison| {
        json!({
            "name": comparison.name,
            "peer": comparison.peer,
            "ours": comparison.ours.median,
            "theirs": comparison.theirs.median,
            "unit": comparison.unit,
            "ratio": comparison.ratio(),
            "ours_spread": comparison.ours.spread,
            "theirs_spread": comparison.theirs.spread,
            "target": comparison.target,
            "met": comparison.meets(comparison.target),
            "tuned": comparison.tuned,
            "tuned_met": comparison.meets(comparison.tuned),
        })
    };
    comparisons.iter().map(object).collect()
}

fn cells(comparison: &Comparison) -> [String; 8] {
    let figure = |figure: Figure| format!("{:.2} ({:2.0}%)", figure.median, figure.spread * 100.0);
    let verdict = |target: Option<f64>, missed| match target.zip(comparison.meets(target)) {
        Some((target, is_met)) => format!("{target:<5} {}", if is_met { "met" } else { missed }),
        None => String::new(),
    };
    [
        comparison.name.into(),
        comparison.peer.into(),
        figure(comparison.ours),
        figure(comparison.theirs),
        comparison.unit.clone(),
        format!("{:.3}", comparison.ratio()),
        verdict(comparison.target, "MISSED"),
        verdict(comparison.tuned, "missed"),
    ]
}
