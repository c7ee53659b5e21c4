//! The transactional entity store: schemas, pages of columns, snapshots, transactions and queries.
//!
//! Internal to Wardian. It knows nothing of modules, prefabs or events; `docs/architecture.md`
//! has the map.

mod accounts;
mod batch;
mod binding;
mod block;
mod cell;
mod check;
mod clock;
mod commit;
mod compaction;
mod counters;
mod despawns;
mod diff;
mod directory;
mod dump;
mod editor;
mod edits;
mod entity;
mod entries;
mod error;
mod fork;
mod growth;
mod ids;
mod image;
mod index;
mod many;
mod marks;
mod mask;
mod nursery;
mod old_rows;
mod own_entries;
mod ownership;
mod page;
mod page_set;
mod peek;
mod pool;
mod priority;
mod query;
mod ranged;
mod reads;
mod redo;
mod reflection;
mod resource;
mod scan;
mod schema;
mod screening;
mod sector;
mod selection;
mod sight;
mod snapshot;
mod staged;
mod state;
mod store;
mod stored;
mod switch;
mod table;
#[cfg(test)]
mod tests;
mod timeline;
mod token;
mod transaction;
mod warming;
mod watcher;
mod workspace;
mod write_back;
mod writes;

pub use accounts::{Account, Holdings};
pub use batch::{Batch, BatchRows};
pub use binding::Binding;
pub use diff::Diff;
pub use dump::{Hasher, Standing};
pub use edits::Edit;
pub use entity::{Entity, IdStream, Sector};
pub use error::Error;
pub use fork::ForkPoint;
pub use image::{Books, Difference, Image, Page, Pruning, Room, Row};
pub use index::Index;
pub use peek::Peek;
pub use priority::{Retry, TickGuard};
pub use query::{Query, Term};
pub use redo::Redo;
pub use schema::{
    Case, Definition, DefinitionKind, Field, Invalid, MAX_DEPTH, MAX_FIELDS, MAX_KEY_SIZE, MAX_VALUE_SIZE,
    NAME_RULE, Schema, SchemaError, Type, Upgrade, Value, View, excerpt, is_valid_name, member_key,
};
pub use screening::Condition;
pub use snapshot::Snapshot;
pub use staged::Staged;
pub use store::Store;
pub use switch::{Converted, Rewrite};
pub use transaction::{Savepoint, Transaction};
pub use watcher::Watcher;
