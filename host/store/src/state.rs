//! Everything that has been committed, as plain single-threaded data.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::accounts::Accounts;
use crate::block::Block;
use crate::cell::{Cell, Extent, Spares, Stamp};
use crate::despawns::Despawns;
use crate::directory::Directory;
use crate::entity::{CellKey, ComponentId, Entity, PageId, Revision, Slot};
use crate::entries::{EntryKey, Toggle};
use crate::marks::Marks;
use crate::mask::Mask;
use crate::own_entries::IndexId;
use crate::page::Pages;
use crate::schema::{Key, Layout, Schema};
use crate::stored::Stored;
use crate::table::Table;

/// An entity, and the commit in which it left a slot.
type Departure = (Entity, Revision);

/// What is kept only because a snapshot is open.
#[derive(Default)]
struct Kept {
    cells: Vec<CellKey>,
    departed: Vec<Departure>,
    entries: Vec<(IndexId, EntryKey)>,
}

/// By the newest snapshot that needs it, so that closing one costs only what it kept.
#[derive(Default)]
struct Keepers {
    /// In rising order.
    all: Vec<(Revision, Kept)>,
    spare_cells: Vec<CellKey>,
}

impl Keepers {
    fn of(&mut self, keeper: Revision) -> &mut Kept {
        let index = self.all.binary_search_by_key(&keeper, |(at, _)| *at).unwrap_or_else(|index| {
            let cells = std::mem::take(&mut self.spare_cells);
            self.all.insert(index, (keeper, Kept { cells, ..Kept::default() }));
            index
        });
        &mut self.all[index].1
    }

    #[inline]
    fn take_closed(&mut self, open: &[Revision]) -> Option<(Revision, Kept)> {
        let index = self.all.iter().position(|(at, _)| open.binary_search(at).is_err())?;
        Some(self.all.remove(index))
    }
}

#[derive(Default)]
pub(crate) struct State {
    /// The last commit.
    pub revision: Revision,
    pub tables: Vec<Table>,
    /// The indexes that lead from an entity to its owner.
    pub owning: Vec<IndexId>,
    pub pages: Pages,
    pub directory: Directory,
    pub despawns: Despawns,
    pub entities: usize,
    pub accounts: Accounts,
    /// The last switch of types, or restore. A transaction that began before it cannot commit.
    pub barrier: Revision,
    /// How far each stream of ids or random numbers has got.
    pub counters: FxHashMap<u64, u64>,
    /// The least that each of them stands at, and the count that no id may pass.
    pub id_floor: u64,
    pub id_ceiling: Option<u64>,
    /// Where despawned and moved entities were, for the snapshots that have them there.
    departed: BTreeMap<Departure, Slot>,
    kept: Keepers,
    /// The cells that this commit has left with no row.
    emptied: Vec<CellKey>,
    /// The cells that it has written, with the weight that each had.
    pub touched: Vec<(CellKey, usize)>,
    /// What this commit has done to the tables that are reported.
    pub diffs: Vec<crate::Diff>,
    /// The owners and owned entities that this commit has followed, which no write of its own names.
    pub followed: usize,
    // Buffers, so that a commit allocates nothing per row.
    pub spare_row: Vec<u8>,
    pub spare_tables: Vec<ComponentId>,
    spares: Spares,
    spare_keys: [Vec<Key>; 2],
    spare_toggles: Vec<Toggle>,
    #[cfg(test)]
    pub skipped: Option<crate::check::Check>,
}

impl State {
    pub fn add_table(&mut self, table: Table) -> ComponentId {
        let id = ComponentId(self.tables.len() as u32);
        self.tables.push(table);
        id
    }

    /// A schema with no fields, for hidden tables.
    pub fn tag_schema(&self) -> Arc<Schema> {
        self.table(ComponentId::TAG).schema.clone()
    }

    #[inline]
    pub fn table(&self, component: ComponentId) -> &Table {
        &self.tables[component.index()]
    }

    #[inline]
    pub fn layout(&self, component: ComponentId) -> &Layout {
        &self.table(component).schema.layout
    }

    #[inline]
    pub fn cell(&self, (page, component): CellKey) -> Option<&Cell> {
        self.table(component).cells.get(page.index())?.as_deref()
    }

    /// Every page but the world's own.
    pub fn page_ids(&self) -> impl Iterator<Item = PageId> + use<> {
        (1..self.pages.all.len() as u32).map(PageId)
    }

    pub fn components_on(&self, page: PageId) -> &[ComponentId] {
        &self.pages.all[page.index()].components
    }

    pub fn changed_since(&self, key: CellKey, at: Revision) -> bool {
        self.cell(key).is_some_and(|cell| cell.revision > at)
    }

    #[inline]
    pub fn present_at(&self, key: CellKey, at: Revision) -> Mask {
        self.cell(key).map_or(Mask::EMPTY, |cell| cell.present_at(at))
    }

    pub fn present_now(&self, key: CellKey) -> Mask {
        self.cell(key).map_or(Mask::EMPTY, |cell| cell.block.present)
    }

    pub fn marks_now(&self, key: CellKey) -> Marks {
        self.cell(key).map_or_else(Marks::default, |cell| Marks::of(&cell.block))
    }

    #[inline]
    pub fn has(&self, slot: Slot, component: ComponentId) -> bool {
        self.cell((slot.page(), component)).is_some_and(|cell| cell.block.present.has(slot.row()))
    }

    /// An empty one where there is no cell.
    #[inline]
    pub fn block_now(&self, key: CellKey) -> Arc<Block> {
        self.cell(key).map(|cell| cell.block.clone()).unwrap_or_default()
    }

    pub fn block_at(&self, key: CellKey, at: Revision) -> Option<Arc<Block>> {
        self.cell(key).map(|cell| cell.block_at(self.layout(key.1), at))
    }

    #[inline(always)]
    pub fn row(&self, slot: Slot, component: ComponentId, at: Revision) -> Option<Stored<'_>> {
        self.cell((slot.page(), component))?.row(at, slot.row())
    }

    /// A row as it is now, copied to `buffer`.
    pub fn copy_row<'a>(
        &self,
        slot: Slot,
        component: ComponentId,
        buffer: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        buffer.clear();
        self.row(slot, component, self.revision)?.append(self.layout(component), buffer);
        Some(buffer)
    }

    /// Where an entity is in the snapshot `at`, if it lives there.
    #[inline(always)]
    pub fn locate(&self, entity: Entity, at: Revision) -> Option<Slot> {
        let current = self.directory.get(entity);
        if self.table(ComponentId::IDS).revision <= at {
            current
        } else {
            self.locate_earlier(entity, current, at)
        }
    }

    fn locate_earlier(&self, entity: Entity, current: Option<Slot>, at: Revision) -> Option<Slot> {
        match current {
            Some(slot) if self.holds(slot, entity, at) => Some(slot),
            _ => {
                let (_, slot) = self.departed.range((entity, at + 1)..).next()?;
                self.holds(*slot, entity, at).then_some(*slot)
            }
        }
    }

    fn holds(&self, slot: Slot, entity: Entity, at: Revision) -> bool {
        self.row(slot, ComponentId::IDS, at).is_some_and(|id| id.number(0) == entity.0)
    }

    /// Visits what the entity in `slot` holds now, living or not.
    #[inline]
    pub fn for_each_owned(&self, slot: Slot, mut visit: impl FnMut(Entity)) {
        let candidates = if self.owning.is_empty() { &[] } else { self.components_on(slot.page()) };
        for id in candidates.iter().filter(|id| self.layout(**id).owned_keying().is_some()) {
            if let Some(row) = self.row(slot, *id, self.revision) {
                self.table(*id).schema.for_each_owned(row, &mut visit);
            }
        }
    }

    /// A cell's block, ready to be changed over `extent` without open snapshots noticing.
    #[inline]
    pub fn edit(&mut self, key: CellKey, stamp: Stamp, extent: Extent) -> (&mut Arc<Block>, &Layout) {
        let (page, component) = key;
        let table = &mut self.tables[component.index()];
        table.revision = stamp.revision;
        // Marks are their watcher's doing, and a module can have only so many watchers.
        let is_billed = table.watch().is_none();
        if table.cells.len() <= page.index() {
            table.cells.resize_with(page.index() + 1, || None);
        }
        let cell = table.cells[page.index()].get_or_insert_with(|| {
            table.pages.insert(page);
            let on_page = &mut self.pages.all[page.index()].components;
            if component != ComponentId::SECTOR {
                on_page.insert(on_page.partition_point(|id| *id < component), component);
            }
            Box::default()
        });
        if cell.revision != stamp.revision && is_billed {
            self.touched.push((key, cell.block.weight(&table.schema.layout)));
        }
        if let Some(keeper) = cell.preserve(&table.schema.layout, stamp, extent, &mut self.spares) {
            self.kept.of(keeper).cells.push(key);
        }
        (&mut cell.block, &table.schema.layout)
    }

    #[inline]
    pub fn write(&mut self, slot: Slot, component: ComponentId, stamp: Stamp, value: Option<&[u8]>) {
        let key = (slot.page(), component);
        let (block, layout) = self.edit(key, stamp, Extent::Row(slot.row()));
        Arc::make_mut(block).write(layout, slot.row(), value);
        if value.is_none() && block.present.is_empty() {
            self.emptied.push(key);
        }
    }

    pub fn note_if_empty(&mut self, key: CellKey) {
        if self.present_now(key).is_empty() {
            self.emptied.push(key);
        }
    }

    /// Frees a cell that has no row, now or in any open snapshot.
    pub fn free_if_unused(&mut self, key: CellKey) {
        if self.cell(key).is_some_and(Cell::is_unused) {
            self.tables[key.1.index()].cells[key.0.index()] = None;
            self.tables[key.1.index()].pages.remove(key.0);
            self.pages.all[key.0.index()].components.retain(|id| *id != key.1);
        }
    }

    /// Updates a component's indexes for some entities, given each one's old and new row.
    #[inline]
    pub fn reindex<'a, I>(&mut self, component: ComponentId, stamp: Stamp, changes: impl Fn() -> I)
    where
        I: Iterator<Item = (Entity, Option<Stored<'a>>, Option<Stored<'a>>)>,
    {
        let Table { schema, indexes, .. } = &mut self.tables[component.index()];
        let [before, after] = &mut self.spare_keys;
        for (number, (entries, keying)) in indexes.iter_mut().zip(&schema.layout.keyings).enumerate() {
            for (entity, old, new) in changes() {
                schema.keys(*keying, old, before);
                schema.keys(*keying, new, after);
                for (keys, others) in [(&*before, &*after), (after, before)] {
                    let unmatched = keys.iter().filter(|key| others.binary_search(key).is_err());
                    unmatched.for_each(|key| Toggle::push(&mut self.spare_toggles, key, entity));
                }
            }
            for toggle in self.spare_toggles.drain(..) {
                if let Some((name, keeper)) = entries.toggle(toggle, stamp).zip(stamp.newest_open) {
                    self.kept.of(keeper).entries.push(((component, number), name));
                }
            }
        }
    }

    /// Must come before the entity's id is taken out of the slot.
    pub fn keep_departed(&mut self, departure: Departure, slot: Slot, open: &[Revision]) {
        // A stay is one span of time, so the newest snapshot before its end sees it if any does.
        if let Some(&keeper) = open.last().filter(|at| self.holds(slot, departure.0, **at)) {
            self.departed.entry(departure).or_insert(slot);
            self.kept.of(keeper).departed.push(departure);
        }
    }

    /// Frees what is empty, and what only closed snapshots needed. `open` is in rising order.
    #[inline]
    pub fn collect(&mut self, open: &[Revision]) {
        while let Some((closed, kept)) = self.kept.take_closed(open) {
            self.release(closed, kept, open);
        }
        while let Some(key) = self.emptied.pop() {
            self.free_if_unused(key);
        }
        let tables = &self.tables;
        self.despawns
            .trim(|marks, revision| tables[marks.index()].watch().is_some_and(|w| w.needs(revision, open)));
    }

    fn release(&mut self, closed: Revision, mut kept: Kept, open: &[Revision]) {
        for key @ (page, component) in kept.cells.drain(..) {
            if let Some(Some(cell)) = self.tables[component.index()].cells.get_mut(page.index()) {
                cell.prune(open, &mut self.spares, |keeper| self.kept.of(keeper).cells.push(key));
                self.free_if_unused(key);
            }
        }
        self.kept.spare_cells = kept.cells;
        for departure in kept.departed {
            if let Some(slot) = self.departed.remove(&departure) {
                self.keep_departed(departure, slot, &open[..open.partition_point(|at| *at < closed)]);
            }
        }
        for (index @ (component, number), name) in kept.entries {
            if let Some(keeper) = self.tables[component.index()].indexes[number].prune(&name, open) {
                self.kept.of(keeper).entries.push((index, name));
            }
        }
    }

    #[cfg(test)]
    pub fn old_versions(&self) -> usize {
        let cells = self.tables.iter().flat_map(|table| table.cells.iter().flatten());
        let entries: usize = self.kept.all.iter().map(|(_, kept)| kept.entries.len()).sum();
        self.departed.len() + entries + cells.map(|cell| cell.versions()).sum::<usize>()
    }
}
