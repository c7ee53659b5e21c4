//! Wardian beside its peers. `docs/performance.md` has the method and the figures.
//!
//! To add a row, write a file in `rows/` that makes a [`Row`], and name it in [`rows::all`].

mod bodies;
mod measure;
mod module;
pub mod report;
mod row;
pub mod rows;

pub use measure::{Comparison, Timing, measure};
pub use row::{Contender, Row, Side};

/// Any failure ends the run, so only its message matters.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
