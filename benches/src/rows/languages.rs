//! `move` in each of the other languages, beside the same module in Rust.

use crate::bodies::in_wardian::Bodies;
use crate::{Contender, Gauge, Row, module};

/// Those whose modules have been built, which takes tools that the other rows do not need.
pub fn all() -> impl Iterator<Item = Row> {
    // These compute with 64 bits, and round once.
    let rounding = |rust: Contender| rust.tolerance(1e-4);
    let rows = [
        row("move-c", 100_000, |rust| rust.target(1.5)),
        row("move-python", 10_000, rounding),
        row("move-python-columns", 10_000, rounding),
        row("move-js", 10_000, rounding),
        row("move-js-columns", 10_000, rounding),
    ];
    rows.into_iter().flatten()
}

fn row(name: &'static str, items: usize, adjust: fn(Contender) -> Contender) -> Option<Row> {
    let mover = name.replace("move", "other-languages/mover");
    module::built(&format!("bench-modules/{mover}.wasm")).ok()?;
    let ours = Contender::new("wardian", move || Bodies::new(items, &mover));
    let peers = vec![adjust(Contender::new("rust", move || Bodies::new(items, "mover")))];
    Some(Row { name, item: "entity", items, gauge: Gauge::Time { steps: items / 10_000 }, ours, peers })
}
