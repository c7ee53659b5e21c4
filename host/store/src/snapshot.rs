//! One consistent view of the store.

use std::sync::Arc;

use crate::entity::Revision;
use crate::store::Shared;
use crate::{Batch, Binding, Entity, Error, Query, Transaction};

/// The store as it was at one moment. It never changes, conflicts or holds up a writer.
pub struct Snapshot {
    pub(crate) shared: Arc<Shared>,
    pub(crate) at: Revision,
    /// A commit closes its own snapshot, so that nothing is preserved for it.
    pub(crate) closed: bool,
}

impl Snapshot {
    #[inline]
    pub(crate) fn open(shared: Arc<Shared>) -> Self {
        let at = shared.clock.lock().open();
        Self { shared, at, closed: false }
    }

    /// Whether the entity lives.
    pub fn exists(&self, entity: Entity) -> bool {
        self.shared.state.read().locate(entity, self.at).is_some()
    }

    /// Puts the entity's component in `row`, if it has one.
    pub fn get(&self, entity: Entity, component: &Binding, row: &mut Vec<u8>) -> Result<bool, Error> {
        self.shared.check(component)?;
        row.clear();
        let state = self.shared.state.read();
        let found = state.locate(entity, self.at).and_then(|slot| state.row(slot, component.id, self.at));
        let found = found.map(|value| value.append(component.layout(), row)).is_some();
        drop(state);
        if found {
            component.narrow(row)?;
        }
        Ok(found)
    }

    /// The rows of a query from `position` on, which is 0 to start.
    pub fn batch(&self, query: &Query, position: u64) -> Result<Batch, Error> {
        self.read(|tx| tx.batch(query, position))
    }

    /// Gives `read` every way of reading that a transaction has. Whatever it writes is dropped.
    pub fn read<T>(&self, read: impl FnOnce(&mut Transaction) -> T) -> T {
        // The transaction counts as a snapshot of its own, since `read` could swap it out and keep it.
        read(&mut Transaction::new(self.twin(), tracing::Span::none()))
    }

    pub(crate) fn twin(&self) -> Self {
        self.shared.clock.lock().reopen(self.at);
        Self { shared: self.shared.clone(), at: self.at, closed: false }
    }
}

impl Drop for Snapshot {
    #[inline]
    fn drop(&mut self) {
        if !self.closed && self.shared.clock.lock().close(self.at) {
            let mut state = self.shared.state.write();
            let open = self.shared.clock.lock().open.clone();
            state.collect(&open);
        }
    }
}
