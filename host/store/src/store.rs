//! The store, as its threads share it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use wardian_abi as abi;

use crate::clock::Clock;
use crate::entity::ComponentId;
use crate::pool::Pool;
use crate::priority::{Priority, Retry, TickGuard};
use crate::state::{State, Table};
use crate::{Binding, Error, Query, Schema, Snapshot, Transaction, View};

/// Entities and their components. Clones share one store.
#[derive(Clone)]
pub struct Store {
    pub(crate) shared: Arc<Shared>,
}

/// Locks are taken in the order of these fields. None is held while a module or the game runs.
pub(crate) struct Shared {
    /// Read-locked for one value or for planning one batch, and write-locked for a commit.
    pub state: RwLock<State>,
    pub clock: Mutex<Clock>,
    pub priority: Priority,
    pub pool: Pool,
    /// The ids that the host's stream has handed out.
    pub host_ids: AtomicU64,
    pub ids: Binding,
    pub transaction_limit: usize,
}

impl Shared {
    /// Refuses another store's component, whose number means something else here.
    #[inline]
    pub fn check(&self, component: &Binding) -> Result<(), Error> {
        if component.store == self.ids.store {
            return Ok(());
        }
        Err(Error::invalid(format!("`{}` was registered with another store", component.schema().name)))
    }

    pub fn check_query(&self, query: &Query) -> Result<(), Error> {
        query.terms.iter().try_for_each(|term| self.check(&term.binding))
    }
}

impl Store {
    /// An empty store, in which one transaction may buffer `transaction_limit` bytes.
    pub fn new(transaction_limit: usize) -> Self {
        static STORES: AtomicU32 = AtomicU32::new(0);
        let mut state = State::default();
        let ids = register(STORES.fetch_add(1, Ordering::Relaxed), &mut state, id_schema(), false);
        let shared = Shared {
            state: RwLock::new(state),
            clock: Mutex::default(),
            priority: Priority::default(),
            pool: Pool::default(),
            host_ids: AtomicU64::new(0),
            ids,
            transaction_limit,
        };
        Self { shared: Arc::new(shared) }
    }

    /// Adds a component type.
    pub fn register(&self, schema: Arc<Schema>) -> Binding {
        register(self.shared.ids.store, &mut self.shared.state.write(), schema, true)
    }

    /// Adds a component type that does not count: an entity that is left with only such
    /// components is despawned.
    pub fn register_bookkeeping(&self, schema: Arc<Schema>) -> Binding {
        register(self.shared.ids.store, &mut self.shared.state.write(), schema, false)
    }

    /// The world as it is now, for as long as the snapshot is kept.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::open(self.shared.clone())
    }

    /// Starts a transaction.
    pub fn begin(&self) -> Transaction {
        Transaction::new(self.snapshot())
    }

    /// Paces the attempts at one transaction.
    pub fn retry(&self) -> Retry<'_> {
        Retry::new(&self.shared)
    }

    /// Marks this thread as running a tick until the guard is dropped. Meanwhile no other
    /// thread has priority. Waits, briefly, for those that have asked for it already.
    pub fn tick(&self) -> TickGuard<'_> {
        self.shared.priority.begin_tick()
    }

    /// The number of live entities.
    pub fn entity_count(&self) -> usize {
        self.shared.state.read().entities
    }

    /// How many old rows and blocks are kept for open snapshots.
    pub fn old_versions(&self) -> usize {
        self.shared.state.read().old_versions()
    }

    /// How many commits have failed over each component, for those with any.
    pub fn conflicts(&self) -> Vec<(String, u64)> {
        let state = self.shared.state.read();
        let contested = state.tables.iter().filter(|table| table.conflicts > 0);
        contested.map(|table| (table.schema.name.clone(), table.conflicts)).collect()
    }
}

fn register(store: u32, state: &mut State, schema: Arc<Schema>, substantial: bool) -> Binding {
    let id = ComponentId(state.tables.len() as u32);
    let view = Arc::new(View::whole(schema.clone()));
    state.tables.push(Table { schema, substantial, revision: 0, conflicts: 0, cells: Vec::new() });
    Binding { store, id, view }
}

fn id_schema() -> Arc<Schema> {
    let declared = abi::Schema::plain("Entity", abi::SchemaKind::Component, &[("id", "entity")]);
    Arc::new(Schema::new(abi::BUILT_IN_MODULE, declared).expect("the schema of ids is valid"))
}
