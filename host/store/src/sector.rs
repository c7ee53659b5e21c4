//! Which sector an entity is in, and changing that.

use crate::entity::{ComponentId, Slot};
use crate::reads::Read;
use crate::scan::Scan;
use crate::{Entity, Error, Query, Sector, Transaction};

impl Transaction {
    /// The sector of an entity, if it lives.
    pub fn sector_of(&mut self, entity: Entity) -> Result<Option<Sector>, Error> {
        self.make_room(0)?;
        Ok(self.look(|sight, reads| {
            let slot = sight.locate(reads, entity, ComponentId::IDS)?;
            reads.note(Read::Row(slot.page().slot(0), ComponentId::SECTOR));
            Some(sight.sector_of(slot))
        }))
    }

    /// Moves an entity that no other owns, keeping its id. What it owns follows at commit.
    pub fn move_to(&mut self, entity: Entity, sector: Sector) -> Result<(), Error> {
        let slot = self.slot_of(entity)?;
        match self.owner_of(entity)? {
            Some(owner) if owner != Entity::WORLD => Err(Error::Owned(entity, owner)),
            _ => self.write(entity, slot, ComponentId::MOVED, Some(&sector.0.to_le_bytes())),
        }
    }

    /// Moves everything in `from` to `into`. Its pages change hands, and no row is copied.
    /// Returns how many pages and rows it looked at.
    pub fn merge_sectors(&mut self, from: Sector, into: Sector) -> Result<usize, Error> {
        self.make_room(0)?;
        let (query, mut position, mut visited) = (Query::new([]).in_sectors([from]), 0, 0);
        let mut writes: Vec<(Entity, Slot, ComponentId)> = Vec::new();
        loop {
            let (snapshot, workspace) = self.parts();
            let plan = Scan::plan(snapshot, workspace, &query, position);
            workspace.spend(plan.visited);
            self.look(|sight, _| {
                for piece in &plan.selection.pieces {
                    if sight.sector_of_page(piece.page) == from {
                        writes.push((Entity::WORLD, piece.page.slot(0), ComponentId::SECTOR));
                    }
                    let moved = (sight.pointed((piece.page, ComponentId::MOVED)) & piece.mask).rows();
                    let moved = moved.map(|row| piece.page.slot(row));
                    writes.extend(
                        moved.filter_map(|slot| Some((sight.entity_in(slot)?, slot, ComponentId::MOVED))),
                    );
                }
            });
            (position, visited) = (plan.next, visited + plan.visited);
            if position == 0 {
                break;
            }
        }
        visited += writes.len();
        self.atomically(|tx| {
            writes.into_iter().try_for_each(|(entity, slot, component)| {
                if let Some(index) = slot.page().unborn() {
                    tx.parts().1.nursery.seal(index);
                }
                tx.write(entity, slot, component, Some(&into.0.to_le_bytes()))
            })
        })?;
        Ok(visited)
    }
}
