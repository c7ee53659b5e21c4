//! Changes the committed state for one commit, and keeps marks and indexes in step with it.

use std::ops::Range;
use std::sync::Arc;

use crate::block::Block;
use crate::cell::{Extent, Stamp};
use crate::entity::{CellKey, ComponentId, Entity, PAGE_SLOTS, PageId, Revision, Sector, Slot};
use crate::marks::Marks;
use crate::mask::Mask;
use crate::page::Group;
use crate::state::State;
use crate::stored::Stored;
use crate::table::Role;

type RowChange<'a> = (Entity, Slot, Option<&'a [u8]>);

/// The most bytes for each row that a newcomer may add to a page, in columns that the page lacks.
const MAX_STRANGE_WIDTH: usize = 256;

pub(crate) struct Editor<'a> {
    pub state: &'a mut State,
    pub stamp: Stamp,
    /// The snapshots that must not notice, in rising order.
    pub open: &'a [Revision],
}

impl Editor<'_> {
    /// Sets or removes one component of some entities on one page, each at most once.
    #[inline]
    pub fn write_rows<'a>(&mut self, key: CellKey, rows: impl Iterator<Item = RowChange<'a>> + Clone) {
        let table = self.state.table(key.1);
        if table.is_reported
            || !table.indexes.is_empty()
            || rows.size_hint().1 == Some(1)
            || key.0 == Slot::WORLD.page()
        {
            return rows.for_each(|(entity, slot, value)| self.write(entity, slot, key.1, value));
        }
        let (cell, mut changed) = (self.state.cell(key), Mask::EMPTY);
        for (_, slot, value) in rows.clone() {
            let is_change = match (cell.and_then(|cell| cell.block.row(slot.row())), value) {
                (Some(old), Some(new)) => {
                    !table.is_observed() || !old.equals(Stored::Row(new), &table.schema.layout)
                }
                (old, new) => old.is_some() != new.is_some(),
            };
            changed.set(slot.row(), is_change);
        }
        if changed.is_empty() {
            return;
        }
        let (block, layout) = self.state.edit(key, self.stamp, Extent::Rows(&changed));
        let (before, block) = (block.present, Arc::make_mut(block));
        rows.for_each(|(_, slot, value)| block.write(layout, slot.row(), value));
        let flips = before ^ block.present;
        self.state.note_if_empty(key);
        self.mark(key, changed, flips);
    }

    #[inline]
    pub fn write(&mut self, entity: Entity, slot: Slot, component: ComponentId, value: Option<&[u8]>) {
        if self.state.table(component).is_observed() {
            self.write_observed(entity, slot, component, value);
        } else if value.is_some() || self.state.has(slot, component) {
            self.state.write(slot, component, self.stamp, value);
        }
    }

    fn write_observed(&mut self, entity: Entity, slot: Slot, component: ComponentId, value: Option<&[u8]>) {
        let mut buffer = std::mem::take(&mut self.state.spare_row);
        let old = self.state.copy_row(slot, component, &mut buffer);
        if old != value {
            self.state.write(slot, component, self.stamp, value);
            let change = (entity, old.map(Stored::Row), value.map(Stored::Row));
            self.state.reindex(component, self.stamp, || [change].into_iter());
            if slot != Slot::WORLD {
                let row = Mask::of_row(slot.row());
                let flips = if old.is_some() == value.is_some() { Mask::EMPTY } else { row };
                self.mark((slot.page(), component), row, flips);
                if self.state.table(component).is_reported {
                    self.state.report_row(component, entity, [old, value]);
                }
            }
        }
        self.state.spare_row = buffer;
    }

    /// Takes the `written` rows of a block that was made from the snapshot `at`. May leave the
    /// old block in its place, to be recycled.
    pub fn write_block(&mut self, key: CellKey, block: &mut Arc<Block>, mut written: Mask, at: Revision) {
        let mut flips = Mask::EMPTY;
        let table = self.state.table(key.1);
        if table.is_observed() {
            let (old, ids) = (self.state.block_now(key), self.state.block_now((key.0, ComponentId::IDS)));
            written = old.differences(&table.schema.layout, block, written);
            if written.is_empty() {
                return;
            }
            flips = (old.present ^ block.present) & written;
            let changes = || written.rows().map(|row| (ids.entity(row), old.row(row), block.row(row)));
            self.state.reindex(key.1, self.stamp, changes);
            if self.state.table(key.1).is_reported {
                self.state.report_rows(key.1, &ids, [&old, block], written);
            }
        }
        if self.state.changed_since(key, at) {
            // Another commit wrote to other rows of this cell, so the block cannot just be swapped in.
            let (target, layout) = self.state.edit(key, self.stamp, Extent::Rows(&written));
            let target = Arc::make_mut(target);
            (written & block.present)
                .runs()
                .for_each(|run| target.copy_rows(layout, block, run.clone(), run.start));
            (written - block.present).rows().for_each(|row| target.write(layout, row, None));
        } else {
            std::mem::swap(self.state.edit(key, self.stamp, Extent::Block).0, block);
        }
        self.state.note_if_empty(key);
        self.mark(key, written, flips);
    }

    /// Copies the rows `from` of an unborn page's block to free rows from `to` on.
    pub fn write_new(
        &mut self,
        key: CellKey,
        [ids, source]: [&Arc<Block>; 2],
        from: Range<usize>,
        to: usize,
    ) {
        let present = source.present & Mask::of_range(from.clone());
        if present.is_empty() {
            return;
        }
        let rows = Mask::of_range(to..to + from.len());
        let (block, layout) = self.state.edit(key, self.stamp, Extent::Rows(&rows));
        if from.len() == PAGE_SLOTS {
            *block = source.clone();
        } else {
            let block = Arc::make_mut(block);
            present
                .runs()
                .for_each(|run| block.copy_rows(layout, source, run.clone(), run.start - from.start + to));
        }
        let added = block.present & rows;
        self.state.reindex(key.1, self.stamp, || {
            present.rows().map(|row| (ids.entity(row), None, source.row(row)))
        });
        self.mark(key, added, added);
        if self.state.table(key.1).is_reported {
            self.state.report_rows(key.1, ids, [&Arc::default(), source], present);
        }
    }

    /// Tells a component's watchers about rows that have just been written.
    #[inline]
    pub fn mark(&mut self, key: CellKey, changed: Mask, flips: Mask) {
        for index in 0..self.state.table(key.1).watches.len() {
            let (marks, present) = (self.state.table(key.1).watches[index], self.state.present_now(key));
            self.edit_marks((key.0, marks), |marks| marks.after(changed, flips, present));
        }
    }

    pub fn edit_marks(&mut self, key: CellKey, change: impl FnOnce(Marks) -> Marks) {
        let old = self.state.marks_now(key);
        let new = change(old);
        if new != old {
            new.store(Arc::make_mut(self.state.edit(key, self.stamp, Extent::Block).0));
            self.state.tables[key.1.index()].watch_mut().into_iter().for_each(|watch| watch.pending = true);
        }
    }

    /// Takes between one and `wanted` consecutive free slots, for entities with these components.
    pub fn take_slots(
        &mut self,
        group: &Group,
        wanted: usize,
        components: impl Iterator<Item = ComponentId> + Clone,
    ) -> (PageId, Range<usize>) {
        if components.clone().map(|id| self.state.layout(id).width()).sum::<usize>() > MAX_STRANGE_WIDTH {
            while let Some(slot) = self.state.pages.next_slot(group, wanted)
                && self.would_balloon(slot, components.clone())
            {
                self.state.pages.close(slot.page());
            }
        }
        let (page, rows) = self.state.pages.take(group, wanted);
        self.label(page, group.sector);
        (page, rows)
    }

    /// One wide entity in a late slot would make room for a thousand, which no limit has foreseen.
    fn would_balloon(&self, slot: Slot, components: impl Iterator<Item = ComponentId>) -> bool {
        let (mut now, mut then) = (0, 0);
        for id in components {
            let rows = self.state.present_now((slot.page(), id)).last().map_or(0, |last| last + 1);
            now += rows * self.state.layout(id).width();
            then += rows.max(slot.row()) * self.state.layout(id).width();
        }
        then > 2 * now + slot.row() * MAX_STRANGE_WIDTH
    }

    /// Gives a page, with all on it, to a sector.
    pub fn label(&mut self, page: PageId, sector: Sector) {
        self.state.pages.relabel(page, sector);
        let label = self.state.row(page.slot(0), ComponentId::SECTOR, self.stamp.revision);
        if label.map_or(0, |label| label.number(0)) != sector.0 {
            self.state.write(page.slot(0), ComponentId::SECTOR, self.stamp, Some(&sector.0.to_le_bytes()));
        }
    }

    /// Removes an entity, if it lives, and adds what it owned to `orphans`.
    pub fn despawn(&mut self, entity: Entity, orphans: &mut Vec<Entity>) {
        let Some(slot) = self.state.directory.get(entity) else { return };
        self.log_despawn(entity, slot, |_| true);
        self.state.keep_departed((entity, self.stamp.revision), slot, self.open);
        self.state.for_each_owned(slot, |owned| orphans.push(owned));
        for index in 0..self.state.components_on(slot.page()).len() {
            let component = self.state.components_on(slot.page())[index];
            if !self.state.has(slot, component) {
                continue;
            }
            let table = self.state.table(component);
            if table.is_reported || !table.indexes.is_empty() {
                let (is_reported, mut buffer) =
                    (table.is_reported, std::mem::take(&mut self.state.spare_row));
                let old = self.state.copy_row(slot, component, &mut buffer);
                self.state
                    .reindex(component, self.stamp, || [(entity, old.map(Stored::Row), None)].into_iter());
                if is_reported {
                    self.state.report_despawn(component, entity, old);
                }
                self.state.spare_row = buffer;
            }
            self.clear(slot, component);
        }
        self.state.directory.remove(entity);
        self.state.pages.release(slot);
        self.state.entities -= 1;
        self.state.accounts.count_despawn(entity);
    }

    /// Logs a despawn for those of the watchers to tell that knew the entity to have their component.
    pub fn log_despawn(&mut self, entity: Entity, slot: Slot, is_told: impl Fn(ComponentId) -> bool) {
        let mut watches = std::mem::take(&mut self.state.spare_tables);
        let state = &*self.state;
        let is_flipped = |marks| state.marks_now((slot.page(), marks)).flipped.has(slot.row());
        for id in state.components_on(slot.page()) {
            let table = state.table(*id);
            match &table.role {
                Role::Marks(watch) if !state.has(slot, watch.of) && is_flipped(*id) => watches.push(*id),
                _ if !table.watches.is_empty() && state.has(slot, *id) => {
                    watches.extend(table.watches.iter().filter(|marks| !is_flipped(**marks)));
                }
                _ => {}
            }
        }
        watches.retain(|marks| is_told(*marks));
        self.state.despawns.record(entity, self.stamp.revision, &watches);
        for marks in watches.drain(..) {
            self.state.tables[marks.index()].watch_mut().into_iter().for_each(|watch| watch.pending = true);
        }
        self.state.spare_tables = watches;
    }

    /// Empties one row of a cell, with no word to watchers or indexes.
    fn clear(&mut self, slot: Slot, component: ComponentId) {
        match self.state.table(component).role {
            Role::Marks(_) => {
                self.edit_marks((slot.page(), component), |m| m.with_row(slot.row(), [false; 2]))
            }
            _ => self.state.write(slot, component, self.stamp, None),
        }
    }

    /// Moves the entity in `from` to the first slot that is free for a group. Its marks go with it.
    pub fn relocate(&mut self, from: Slot, group: &Group) {
        let id = self.state.row(from, ComponentId::IDS, self.stamp.revision);
        let Some(entity) = id.map(|id| Entity(id.number(0))) else { return };
        let mut held = std::mem::take(&mut self.state.spare_tables);
        held.extend(self.state.components_on(from.page()).iter().filter(|id| self.state.has(from, **id)));
        let (page, rows) = self.take_slots(group, 1, held.iter().copied());
        let (to, mut buffer) = (page.slot(rows.start), std::mem::take(&mut self.state.spare_row));
        self.state.keep_departed((entity, self.stamp.revision), from, self.open);
        for component in held.drain(..) {
            if self.state.table(component).watch().is_some() {
                let bits = self.state.marks_now((from.page(), component)).row(from.row());
                self.edit_marks((page, component), |marks| marks.with_row(to.row(), bits));
            } else {
                let value = self.state.copy_row(from, component, &mut buffer);
                self.state.write(to, component, self.stamp, value);
            }
            self.clear(from, component);
        }
        (self.state.spare_row, self.state.spare_tables) = (buffer, held);
        self.state.directory.insert([entity].into_iter(), to);
        self.state.pages.release(from);
    }
}
