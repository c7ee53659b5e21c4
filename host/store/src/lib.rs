//! The transactional entity store: schemas, pages of columns, snapshots, transactions and queries.
//!
//! Internal to Wardian. It knows nothing of modules, prefabs or events; `docs/architecture.md`
//! has the map.

mod batch;
mod binding;
mod block;
mod cell;
mod clock;
mod commit;
mod counters;
mod directory;
mod dump;
mod entity;
mod error;
mod mask;
mod nursery;
mod page;
mod pool;
mod priority;
mod query;
mod reads;
mod scan;
mod schema;
mod selection;
mod snapshot;
mod state;
mod store;
#[cfg(test)]
mod tests;
mod timeline;
mod transaction;
mod workspace;
mod write_back;
mod writes;

pub use batch::{Batch, BatchRows};
pub use binding::Binding;
pub use dump::Hasher;
pub use entity::{Entity, IdStream};
pub use error::Error;
pub use priority::{Retry, TickGuard};
pub use query::{Query, Term};
pub use schema::{
    Case, Definition, DefinitionKind, Field, Invalid, MAX_DEPTH, MAX_FIELDS, MAX_VALUE_SIZE, NAME_RULE,
    Schema, SchemaError, Type, Value, View, excerpt, is_valid_name, member_key,
};
pub use snapshot::Snapshot;
pub use store::Store;
pub use transaction::{Savepoint, Transaction};
