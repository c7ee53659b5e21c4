//! The store, as its threads share it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock, RwLockWriteGuard};
use wardian_abi as abi;

use crate::cell::Stamp;
use crate::clock::Clock;
use crate::editor::Editor;
use crate::entity::{ComponentId, Revision};
use crate::growth::Bills;
use crate::pool::Pool;
use crate::priority::{Priority, Retry, TickGuard};
use crate::state::State;
use crate::table::{Role, Table};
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
    /// The tokens that have stood for uncommitted data.
    pub own_tokens: AtomicU64,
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
        query.terms.iter().try_for_each(|term| self.check(&term.binding))?;
        query.check_watched()
    }

    /// Waits until no other thread has priority, or runs an exclusive tick.
    #[inline]
    pub fn lock_for_commit(&self) -> RwLockWriteGuard<'_, State> {
        let mut state = self.state.write();
        if !self.priority.lets_this_thread_commit() {
            self.wait_for_turn(&mut state);
        }
        state
    }

    #[cold]
    fn wait_for_turn(&self, state: &mut RwLockWriteGuard<'_, State>) {
        let mut turn = Retry::new(self);
        while !self.priority.lets_this_thread_commit() {
            match self.priority.shuts_out_this_thread() {
                // The next tick waits for one who has priority, so ticks that run back to back cannot starve it.
                true => _ = RwLockWriteGuard::unlocked(state, || turn.insist()),
                false => RwLockWriteGuard::unlocked(state, || self.priority.wait_for_release()),
            }
        }
    }

    /// Makes a new revision. `own` is the committer's snapshot, which is closed so that nothing is
    /// preserved for it, and `open` is a buffer.
    #[inline]
    pub fn edit<T>(
        &self,
        state: &mut State,
        own: Option<Revision>,
        open: &mut Vec<Revision>,
        change: impl FnOnce(&mut Editor) -> T,
    ) -> T {
        // A snapshot that opens from here on includes this commit, and waits for the lock to read it.
        let mut clock = self.clock.lock();
        own.map(|at| clock.close(at));
        clock.now += 1;
        state.revision = clock.now;
        open.clone_from(&clock.open);
        drop(clock);

        let stamp = Stamp { revision: state.revision, newest_open: open.last().copied() };
        let result = change(&mut Editor { state, stamp, open });
        if !state.touched.is_empty() {
            state.settle_accounts(&Bills::default());
        }
        state.collect(open);
        result
    }
}

impl Store {
    /// An empty store, in which one transaction may buffer `transaction_limit` bytes.
    pub fn new(transaction_limit: usize) -> Self {
        static STORES: AtomicU32 = AtomicU32::new(0);
        let mut state = State::default();
        let number = [("number", "u64")];
        let built_in =
            [("Entity", &[("id", "entity")][..]), ("Sector", &number), ("Sector", &number), ("Tag", &[])];
        for (name, fields) in built_in {
            let declared = abi::Schema::plain(name, abi::SchemaKind::Component, fields);
            let schema = Schema::new(abi::BUILT_IN_MODULE, declared).expect("the built-in schemas are valid");
            state.add_table(Table::new(Arc::new(schema), Role::BuiltIn));
        }
        let view = Arc::new(View::whole(state.table(ComponentId::IDS).schema.clone()));
        let ids =
            Binding { store: STORES.fetch_add(1, Ordering::Relaxed), id: ComponentId::IDS, number: 0, view };
        let shared = Shared {
            state: RwLock::new(state),
            clock: Mutex::default(),
            priority: Priority::default(),
            pool: Pool::default(),
            host_ids: AtomicU64::new(0),
            own_tokens: AtomicU64::new(0),
            ids,
            transaction_limit,
        };
        Self { shared: Arc::new(shared) }
    }

    /// Adds a component type, whose [`Binding::index`] follows that of the last.
    pub fn register(&self, schema: Arc<Schema>) -> Binding {
        self.add_component(schema, None, true)
    }

    /// Adds a component type with a given index. Of those that share one, only one may have values.
    /// It must not be used before a [`Store::switch`] has kept it, and until then nothing can tell that it is there.
    pub fn register_as(&self, schema: Arc<Schema>, index: usize) -> Binding {
        self.add_component(schema, Some(index), true)
    }

    /// Adds a component type that does not count: an entity that is left with only such
    /// components is despawned.
    pub fn register_bookkeeping(&self, schema: Arc<Schema>) -> Binding {
        self.add_component(schema, None, false)
    }

    fn add_component(&self, schema: Arc<Schema>, index: Option<usize>, substantial: bool) -> Binding {
        let (state, view) = (&mut *self.shared.state.write(), Arc::new(View::whole(schema.clone())));
        let next = || state.tables.iter().rev().find_map(Table::index).map_or(0, |last| last + 1);
        let number = index.unwrap_or_else(next) as u32;
        let id = state.add_table(Table::new(schema, Role::Data { substantial, number, view: view.clone() }));
        state.add_table(Table::new(state.tag_schema(), Role::Disabled(id)));
        state
            .owning
            .extend(state.layout(id).owned_keying().filter(|_| index.is_none()).map(|number| (id, number)));
        Binding { store: self.shared.ids.store, id, number, view }
    }

    /// The world as it is now, for as long as the snapshot is kept.
    #[inline]
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::open(self.shared.clone())
    }

    /// Starts a transaction.
    #[inline]
    pub fn begin(&self) -> Transaction {
        let snapshot = self.snapshot();
        let span = tracing::trace_span!("transaction", snapshot = snapshot.at);
        Transaction::new(snapshot, span)
    }

    /// Paces the attempts at one transaction.
    pub fn retry(&self) -> Retry<'_> {
        Retry::new(&self.shared)
    }

    /// Marks this thread as running a tick until the guard is dropped. Meanwhile no other
    /// thread has priority. Waits, briefly, for those that have asked for it already.
    pub fn tick(&self) -> TickGuard<'_> {
        let guard = self.shared.priority.begin_tick();
        // A commit that got past the check must end before an exclusive tick starts.
        drop(self.shared.state.read());
        guard
    }

    /// Says whether other threads' commits wait for the end of a tick. No open transaction can commit after this.
    pub fn set_exclusive_ticks(&self, are_exclusive: bool) {
        let state = &mut *self.shared.state.write();
        self.shared.priority.has_exclusive_ticks.store(are_exclusive, Ordering::SeqCst);
        self.shared.edit(state, None, &mut Vec::new(), |editor| editor.state.barrier = editor.stamp.revision);
    }

    /// Runs `work`, which must not use the store, at a moment when this thread could commit.
    pub fn between_commits<T>(&self, work: impl FnOnce() -> T) -> T {
        let _state = self.shared.lock_for_commit();
        work()
    }

    /// The number of live entities.
    pub fn entity_count(&self) -> usize {
        self.shared.state.read().entities
    }

    /// How many despawns are logged for watchers, including some that all have heard of.
    #[cfg(test)]
    pub(crate) fn logged_despawns(&self) -> usize {
        self.shared.state.read().despawns.len()
    }

    /// How many old rows, blocks and index entries are kept for open snapshots.
    #[cfg(test)]
    pub(crate) fn old_versions(&self) -> usize {
        self.shared.state.read().old_versions()
    }

    /// How many commits have failed over each component, for those with any.
    pub fn conflicts(&self) -> Vec<(String, u64)> {
        let state = self.shared.state.read();
        let contested = state.tables.iter().filter(|table| table.conflicts > 0);
        contested.map(|table| (table.schema.name.clone(), table.conflicts)).collect()
    }
}
