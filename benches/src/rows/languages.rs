//! `move` in each of the other languages, beside the same module in Rust.

use crate::bodies::in_wardian::Bodies;
use crate::{Contender, Gauge, Row};

pub fn all() -> [Row; 5] {
    // These compute with 64 bits, and round once.
    let rounding = |rust: Contender| rust.tolerance(1e-4);
    [
        row("move-c", "mover-c", 100_000, |rust| rust.target(1.5)),
        row("move-python", "mover-python", 10_000, rounding),
        row("move-python-columns", "mover-python-columns", 10_000, rounding),
        row("move-js", "mover-js", 10_000, rounding),
        row("move-js-columns", "mover-js-columns", 10_000, rounding),
    ]
}

fn row(name: &'static str, module: &'static str, items: usize, adjust: fn(Contender) -> Contender) -> Row {
    let ours = Contender::new("wardian", move || Bodies::new(items, module));
    let peers = vec![adjust(Contender::new("rust", move || Bodies::new(items, "mover")))];
    Row { name, item: "entity", items, gauge: Gauge::Time { steps: items / 10_000 }, ours, peers }
}
