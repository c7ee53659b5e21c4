//! What the inspector shows of a world, as JSON, and what it does to one. `docs/inspector.md` has the shapes.
//!
//! Looking changes no result: it leaves no read in a transaction, and costs no module any fuel.

mod changes;
mod editing;
mod overview;
mod paths;
mod probe;
mod search;

pub use overview::Reading;
pub(crate) use paths::Step;
pub(crate) use probe::{Probe, Sightings};
pub use search::Search;
use serde_json::Value as Json;

/// The most bytes of a value that a history keeps.
const MAX_KEPT: usize = 1024;

/// Why a request cannot be met.
#[derive(Debug)]
pub enum Refusal {
    /// What it names is not there.
    Absent(String),
    /// It is malformed, or the world does not take it.
    Invalid(String),
}

impl Refusal {
    fn no_entity(id: impl std::fmt::Display) -> Self {
        Self::Absent(format!("there is no entity {id}"))
    }
}

impl<E: Into<crate::Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::Invalid(error.into().to_string())
    }
}

fn abridged(value: &Json) -> Json {
    match value.to_string() {
        text if text.len() > MAX_KEPT => format!("{}…", &text[..text.floor_char_boundary(MAX_KEPT)]).into(),
        _ => value.clone(),
    }
}
