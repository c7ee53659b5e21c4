//! The transactional entity store: schemas, pages of columns, snapshots, transactions and queries.
//!
//! Internal to Wardian. It knows nothing of modules, prefabs or events; `docs/architecture.md`
//! has the map, and says what pages and blocks are. Start at `transaction.rs` and `commit.rs`. Most
//! other files add one feature's methods to [`Transaction`] or [`Store`].
//!
//! The code has some words of its own:
//!
//! | Word | Meaning |
//! |---|---|
//! | leaf, chunk | One scalar of a fixed-size field; the postcard of any other field |
//! | cell | A block, with as much of its past as open snapshots need |
//! | table | One component's cells and indexes |
//! | sight | The store as a snapshot has it, perhaps under a transaction's own writes |
//! | unborn | Spawned by a transaction that has not committed, and so still in its *nursery* |
//! | naked | Left with no component that counts, and so despawned at the commit |
//! | claim | An id in an `owned-entity` field, with the entity that holds it |
//! | watch, marks | One watcher's interest in one component; what it has yet to hear about that |
//! | weight | The bytes that a block is billed at |
//! | doom | An error that an operation could not return, and that the commit will |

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
mod hasher;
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
mod savepoint;
mod scan;
mod schema;
mod screening;
mod sector;
mod selection;
mod sight;
mod snapshot;
mod spawn;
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
pub use edits::Edit;
pub use entity::{Entity, IdStream, Sector};
pub use error::Error;
pub use fork::ForkPoint;
pub use hasher::Hasher;
pub use image::{Books, Difference, Image, Page, Pruning, Room, Row};
pub use index::Index;
pub use peek::Peek;
pub use priority::{Retry, TickGuard};
pub use query::{Query, Term};
pub use redo::Redo;
pub use savepoint::Savepoint;
pub use schema::{
    Case, Definition, DefinitionKind, Field, Invalid, MAX_DEPTH, MAX_FIELDS, MAX_VALUE_SIZE, NAME_RULE,
    Schema, SchemaError, Type, Upgrade, Value, View, excerpt, is_valid_name, member_key,
};
pub use screening::Condition;
pub use snapshot::Snapshot;
pub use staged::Staged;
pub use store::Store;
pub use switch::{Converted, Rewrite};
pub use transaction::Transaction;
pub use watcher::Watcher;
