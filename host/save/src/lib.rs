//! A world's ways out of its process: saves, recordings, deltas for replicas, and sectors in a database.
//!
//! Internal to Wardian. `docs/save-formats.md` describes the bytes, none of which is trusted when it is read.

pub mod cluster;
mod error;
mod file;
pub mod recording;
pub mod replication;
mod saver;
mod stream;
mod vault;

pub use error::{Error, Kind};
pub use file::{Form, Saved, Writer, open, resolve};
pub use saver::{Saver, Ticket};
pub use stream::{Intake, SAVE, read, write};
pub use vault::Vault;
