//! Wardian beside its peers. `docs/performance.md` has the method and the figures.
//!
//! To add a row, write a file in `rows/` that makes a [`Row`], and name it in [`rows::all`].

mod bodies;
mod comparison;
pub mod memory;
mod module;
pub mod report;
mod row;
pub mod rows;
mod sandboxed_luau;
mod timing;
mod total;

pub use comparison::{Comparison, Figure};
pub use row::{Contender, Gauge, Row, Side};
pub use timing::time_step;

/// Any failure ends the run, so only its message matters.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Compares Wardian with each of a row's peers. It fails if any of them ends in another state.
pub fn measure(row: &Row) -> Result<Vec<Comparison>> {
    let figures = match row.gauge {
        Gauge::Time { steps } => timing::figures(row, timing::ROUNDS, |side| timing::mean(side, steps))?,
        Gauge::Fine => timing::figures(row, timing::MANY_ROUNDS, |side| timing::mean(side, 1))?,
        Gauge::Slow => {
            timing::figures(row, timing::FEW_ROUNDS, |side| Ok(time_step(side)?.as_nanos() as f64))?
        }
        Gauge::Tail { steps } => timing::figures(row, timing::FEW_ROUNDS, |side| timing::tail(side, steps))?,
        Gauge::Size => {
            timing::figures(row, timing::FEW_ROUNDS, |side| time_step(side).map(|_| side.size() as f64))?
        }
        Gauge::Memory { .. } => memory::figures(row)?,
    };
    Ok(Comparison::all(row, &figures))
}
