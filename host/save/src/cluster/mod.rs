//! Several processes that each run some sectors of one world, and meet only in a database.
//!
//! A process holds *places* under a lease: its sectors and, for one process, the world's resources. An entity that
//! leaves them becomes a *parcel* for its new sector. Each commit stores the places, adds the parcels that have
//! left and deletes those that have arrived, all or nothing, and only while its fence is still on every place.

mod database;
#[cfg(feature = "postgres")]
mod postgres;
mod registry;
mod sqlite;
mod tenant;
mod worker;

use std::collections::BTreeSet;
use std::time::Duration;

pub use database::name_of;
pub use registry::MAX_ARRIVALS;
pub use tenant::{Arrival, Standing, Tenant};
use wardian_store::Sector;

/// What a process asks of the database.
#[derive(Clone)]
pub struct Terms {
    /// `postgres://…` or `sqlite:FILE`.
    pub url: String,
    /// Those that it is to hold.
    pub sectors: BTreeSet<Sector>,
    /// How long after its last commit another process may take them.
    pub lease: Duration,
    /// Whether to wait for them however long their holder lives.
    pub is_standby: bool,
    /// What others are told of it.
    pub name: String,
}
