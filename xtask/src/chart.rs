//! Draws the table of `docs/performance.md`.

use std::fs;

use crate::Result;
use crate::workspace::Workspace;

const CHART: &str = "docs/images/performance.svg";
const LINE: usize = 20;
const TICKS: [f64; 7] = [0.01, 0.03, 0.1, 0.3, 1.0, 2.0, 5.0];

/// A line of the table that has a tuned target.
struct Bar<'a> {
    row: &'a str,
    peer: &'a str,
    ratio: &'a str,
    target: f64,
    is_met: bool,
}

pub fn write(workspace: &Workspace) -> Result {
    let page = fs::read_to_string(workspace.root.join("docs/performance.md"));
    let page = page.map_err(|why| format!("cannot read the table: {why}"))?;
    fs::write(workspace.root.join(CHART), draw(&page)).map_err(|why| format!("cannot write {CHART}: {why}"))
}

fn bars(page: &str) -> Vec<Bar<'_>> {
    let mut row = "";
    let lines = page.lines().map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let bars = lines.filter_map(|cells| {
        let [_, name, _, _, peer, _, ratio, _, _, tuned, _] = cells[..] else { return None };
        row = if name.is_empty() { row } else { name.trim_matches('`') };
        let (target, verdict) = tuned.split_once(", ")?;
        Some(Bar { row, peer, ratio, target: target.parse().ok()?, is_met: verdict == "met" })
    });
    bars.collect()
}

/// The scale is logarithmic.
fn x(ratio: f64) -> i32 {
    (650.0 + 160.0 * ratio.log10()).round() as i32
}

fn draw(page: &str) -> String {
    let bars = bars(page);
    let bottom = 56 + LINE * bars.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='830' height='{}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='12' y='22' font-size='14' font-weight='bold'>Wardian over its peer: left of 1 is better</text>\n\
         <text x='12' y='40' fill='#555'>The black mark is the tuned target. Green meets it, and orange does not.</text>\n",
        bottom + 26
    );
    for tick in TICKS {
        let (x, below) = (x(tick), bottom + 16);
        svg += &format!(
            "<path d='M{x} 52V{bottom}' stroke='#ddd'/><text x='{x}' y='{below}' text-anchor='middle'>{tick}</text>\n"
        );
    }
    for (Bar { row, peer, ratio, target, is_met }, y) in bars.into_iter().zip((66..).step_by(LINE)) {
        let (end, colour) = (x(ratio.parse().unwrap_or(1.0)), if is_met { "#2e7d4f" } else { "#d9822b" });
        let (one, mark, text) = (x(1.0), x(target), y + 4);
        svg += &format!(
            "<text x='12' y='{text}'>{row}</text><text x='140' y='{text}' fill='#555'>{peer}</text>\
             <text x='275' y='{text}' text-anchor='end'>{ratio}</text>\
             <path d='M{one} {y}H{end}' stroke='{colour}' stroke-width='12'/>\
             <path d='M{mark} {y}m0 -8v16' stroke='#000' stroke-width='2'/>\n"
        );
    }
    svg + "</svg>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_shows_the_table() {
        let page = include_str!("../../docs/performance.md");
        assert_eq!(bars(page).first().map(|bar| (bar.row, bar.target)), Some(("move-100k", 1.3)));
        assert!(draw(page) == include_str!("../../docs/images/performance.svg"), "run `cargo xtask chart`");
    }
}
