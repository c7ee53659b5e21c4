//! Numbers under which a module can cache what it derives from the store.
//!
//! An even token is twice a revision at which the data was as it is now. An odd one is used once,
//! for data that the transaction itself has changed.

use std::sync::atomic::Ordering;

use crate::entity::{ComponentId, Revision};
use crate::reads::Read;
use crate::{Binding, Entity, Error, Transaction};

impl Transaction {
    /// Stands for a component's every value and enabled bit, its resource included: in one store, two
    /// calls give one token only if those are the same. It may change when they have not, and differs
    /// between runs. The commit fails if it has changed.
    pub fn token(&mut self, component: &Binding) -> Result<u64, Error> {
        self.admit(component)?;
        let tables = [component.id, component.id.disabled()];
        let (snapshot, workspace) = self.parts();
        workspace.writes.sort_by_cell();
        workspace.spend(workspace.nursery.pages.len());
        let is_own = workspace.writes.has_despawns
            || tables.iter().any(|id| workspace.writes.components.contains(id))
            || workspace.nursery.pages.iter().any(|page| page.group.shape.contains(&component.id));
        tables.iter().for_each(|id| workspace.reads.note(Read::Table(*id)));
        let revision = |id: ComponentId| snapshot.shared.state.read().table(id).revision;
        let newest = revision(tables[0]).max(revision(tables[1]));
        Ok(if is_own { self.token_of_own_write() } else { self.token_of(newest) })
    }

    /// Stands for one entity's value of a component, or the resource if the target is [`Entity::WORLD`].
    pub fn value_token(&mut self, target: Entity, component: &Binding) -> Result<u64, Error> {
        let slot = self.with_value(target, component, |slot, _| slot)?;
        let revision = self.look(|sight, _| {
            let is_own = sight.own.is_some_and(|(writes, _)| writes.row(slot, component.id).is_some());
            let cell = sight.state.cell((slot.page(), component.id));
            (!is_own && slot.page().unborn().is_none()).then(|| cell.map_or(0, |cell| cell.revision))
        });
        Ok(revision.map_or_else(|| self.token_of_own_write(), |revision| self.token_of(revision)))
    }

    fn token_of(&self, last_write: Revision) -> u64 {
        2 * last_write.min(self.snapshot.at)
    }

    fn token_of_own_write(&self) -> u64 {
        2 * self.snapshot.shared.own_tokens.fetch_add(1, Ordering::Relaxed) + 1
    }
}
