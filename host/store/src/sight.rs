//! The store as one snapshot has it, with or without a transaction's own changes on top.

use std::sync::Arc;

use crate::block::Block;
use crate::entity::{CellKey, ComponentId, Entity, PageId, Revision, Sector, Slot};
use crate::marks::Marks;
use crate::mask::Mask;
use crate::nursery::Nursery;
use crate::reads::{PointRead, Reads};
use crate::state::State;
use crate::stored::Stored;
use crate::writes::Writes;

/// Whatever deals in masks or blocks needs [`Writes::sort_by_cell`] first.
#[derive(Clone, Copy)]
pub(crate) struct Sight<'a> {
    pub state: &'a State,
    pub at: Revision,
    pub own: Option<(&'a Writes, &'a Nursery)>,
}

impl<'a> Sight<'a> {
    pub fn committed(state: &'a State, at: Revision) -> Self {
        Self { state, at, own: None }
    }

    #[inline]
    fn unborn(self, entity: Entity) -> Option<Slot> {
        self.own?.1.locate(entity)
    }

    #[inline]
    fn is_despawned(self, slot: Slot) -> bool {
        self.own.is_some_and(|(writes, _)| writes.despawns(slot))
    }

    /// Where an entity is, even if the transaction has despawned it.
    pub fn last_slot(self, entity: Entity) -> Option<Slot> {
        self.unborn(entity).or_else(|| self.state.locate(entity, self.at))
    }

    /// Whether the transaction has left an entity alive.
    pub fn spares(self, entity: Entity) -> bool {
        self.own.is_none_or(|(writes, _)| !writes.has_despawns)
            || self.last_slot(entity).is_none_or(|slot| !self.is_despawned(slot))
    }

    /// Where an entity is, if it lives. Notes that one of its components is being read.
    #[inline(always)]
    pub fn locate(self, reads: &mut Reads, entity: Entity, component: ComponentId) -> Option<Slot> {
        let mut slot = self.unborn(entity);
        if slot.is_none() {
            slot = self.state.locate(entity, self.at);
            reads.point(PointRead { entity, slot, component });
        }
        slot.filter(|slot| !self.is_despawned(*slot))
    }

    #[inline(always)]
    pub fn row(self, slot: Slot, component: ComponentId) -> Option<Stored<'a>> {
        if let Some((writes, nursery)) = self.own {
            if let Some(decided) = writes.row(slot, component) {
                return decided;
            }
            if slot.page().unborn().is_some() {
                return nursery.block((slot.page(), component))?.row(slot.row());
            }
        }
        self.state.row(slot, component, self.at)
    }

    /// One component of each of some entities. Notes the reads.
    pub fn rows_of(
        self,
        reads: &mut Reads,
        entities: &[Entity],
        component: ComponentId,
    ) -> Vec<Option<Stored<'a>>> {
        let is_own = |(writes, nursery): (&Writes, &Nursery)| {
            writes.has_despawns || writes.components.contains(&component) || !nursery.pages.is_empty()
        };
        if self.own.is_some_and(is_own) {
            return entities
                .iter()
                .map(|id| self.row(self.locate(reads, *id, component)?, component))
                .collect();
        }
        let committed = |&entity: &Entity| {
            let slot = self.state.locate(entity, self.at);
            reads.point(PointRead { entity, slot, component });
            self.state.row(slot?, component, self.at)
        };
        entities.iter().map(committed).collect()
    }

    pub fn entity_in(self, slot: Slot) -> Option<Entity> {
        self.row(slot, ComponentId::IDS).map(|id| Entity(id.number(0)))
    }

    /// The transaction's changes, unless they cannot concern this cell.
    #[inline]
    fn own_at(self, (page, component): CellKey) -> Option<(&'a Writes, &'a Nursery)> {
        self.own.filter(|(writes, _)| page.unborn().is_some() || writes.components.contains(&component))
    }

    /// False only if the cell has no row.
    #[inline]
    pub fn may_have(self, key: CellKey) -> bool {
        self.state.cell(key).is_some() || self.own_at(key).is_some()
    }

    #[inline]
    pub fn present(self, key: CellKey) -> Mask {
        let Some((writes, nursery)) = self.own_at(key) else { return self.state.present_at(key, self.at) };
        writes.present(key, || match key.0.unborn() {
            Some(_) => nursery.block(key).map_or(Mask::EMPTY, |block| block.present),
            None => self.state.present_at(key, self.at),
        })
    }

    pub fn block(self, key: CellKey) -> Option<Arc<Block>> {
        let Some((writes, nursery)) = self.own_at(key) else { return self.state.block_at(key, self.at) };
        writes.overlay(key, self.state.layout(key.1), || match key.0.unborn() {
            Some(_) => nursery.block(key).cloned(),
            None => self.state.block_at(key, self.at),
        })
    }

    /// The rows of a cell that the transaction has written one by one.
    pub fn pointed(self, key: CellKey) -> Mask {
        self.own.map_or(Mask::EMPTY, |(writes, _)| writes.pointed(key))
    }

    /// Only commits leave marks.
    pub fn marks(self, key: CellKey) -> Marks {
        self.state.block_at(key, self.at).map_or_else(Marks::default, |block| Marks::of(&block))
    }

    pub fn sector_of_page(self, page: PageId) -> Sector {
        let spawned_in = || Some(self.own?.1.pages[page.unborn()?].group.sector);
        let label = self.row(page.slot(0), ComponentId::SECTOR).map(|label| Sector(label.number(0)));
        label.or_else(spawned_in).unwrap_or_default()
    }

    pub fn sector_of(self, slot: Slot) -> Sector {
        let moved = self.row(slot, ComponentId::MOVED).map(|to| Sector(to.number(0)));
        moved.unwrap_or_else(|| self.sector_of_page(slot.page()))
    }

    /// The rows of a page that are in one of `sectors`, which are in rising order.
    pub fn rows_in(self, page: PageId, sectors: &[Sector]) -> Mask {
        let wanted = |sector| sectors.binary_search(&sector).is_ok();
        let mut rows = if wanted(self.sector_of_page(page)) { Mask::FULL } else { Mask::EMPTY };
        for row in self.pointed((page, ComponentId::MOVED)).rows() {
            rows.set(row, wanted(self.sector_of(page.slot(row))));
        }
        rows
    }

    /// The components in a slot, hidden ones included, in rising order.
    pub fn components_in(self, slot: Slot) -> Vec<ComponentId> {
        let mut found = match (slot.page().unborn(), self.own) {
            (Some(index), Some((_, nursery))) => nursery.pages[index].group.shape.to_vec(),
            _ => self.state.pages.all[slot.page().index()].components.clone(),
        };
        found.extend(self.own.into_iter().flat_map(|(writes, _)| &writes.components));
        found.sort_unstable();
        found.dedup();
        found.retain(|id| self.state.table(*id).watch().is_none() && self.row(slot, *id).is_some());
        found
    }
}
