//! The rows, with a file for each kind of work.

mod moving;
mod steering;
mod transfer;

use crate::Row;

/// Every row, in the order of the report.
pub fn all() -> Vec<Row> {
    vec![moving::move_100k(), moving::move_1m(), steering::steer_100k(), transfer::transfer()]
}
