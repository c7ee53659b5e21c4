//! Everything that has been committed, as plain single-threaded data.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::block::Block;
use crate::cell::{Cell, Extent, Stamp};
use crate::directory::Directory;
use crate::entity::{CellKey, ComponentId, Entity, PageId, Revision, Slot};
use crate::mask::Mask;
use crate::page::Pages;
use crate::schema::{Layout, Schema};

/// One component type's values.
pub(crate) struct Table {
    pub schema: Arc<Schema>,
    /// Whether having it keeps an entity from being naked.
    pub substantial: bool,
    /// The last commit that wrote to any cell.
    pub revision: Revision,
    /// The commits that failed because it had changed.
    pub conflicts: u64,
    /// By page.
    pub cells: Vec<Option<Box<Cell>>>,
}

/// What is kept only because a snapshot is open.
#[derive(Default)]
struct Kept {
    cells: Vec<CellKey>,
    departed: Vec<Entity>,
}

#[derive(Default)]
pub(crate) struct State {
    /// The last commit.
    pub revision: Revision,
    pub tables: Vec<Table>,
    pub pages: Pages,
    pub directory: Directory,
    pub entities: usize,
    /// How far each stream of ids or random numbers has got.
    pub counters: FxHashMap<u64, u64>,
    /// Where despawned entities were, for the snapshots in which they live.
    departed: FxHashMap<Entity, Slot>,
    /// By the newest snapshot that needs it, so that closing one costs only what it kept.
    kept: BTreeMap<Revision, Kept>,
}

impl State {
    #[inline]
    pub fn layout(&self, component: ComponentId) -> &Layout {
        &self.tables[component.index()].schema.layout
    }

    #[inline]
    pub fn cell(&self, (page, component): CellKey) -> Option<&Cell> {
        self.tables[component.index()].cells.get(page.index())?.as_deref()
    }

    pub fn page_ids(&self) -> impl Iterator<Item = PageId> + use<> {
        (0..self.pages.all.len() as u32).map(PageId)
    }

    pub fn changed_since(&self, key: CellKey, at: Revision) -> bool {
        self.cell(key).is_some_and(|cell| cell.revision > at)
    }

    pub fn present_at(&self, key: CellKey, at: Revision) -> Mask {
        self.cell(key).map_or(Mask::EMPTY, |cell| cell.present_at(at))
    }

    pub fn block_at(&self, key: CellKey, at: Revision) -> Option<Arc<Block>> {
        self.cell(key).map(|cell| cell.block_at(self.layout(key.1), at))
    }

    #[inline]
    pub fn read(&self, slot: Slot, component: ComponentId, at: Revision, out: &mut Vec<u8>) -> bool {
        let cell = self.cell((slot.page(), component));
        cell.is_some_and(|cell| cell.read(self.layout(component), at, slot.row(), out))
    }

    /// Where an entity is in the snapshot `at`, if it lives there.
    #[inline]
    pub fn locate(&self, entity: Entity, at: Revision) -> Option<Slot> {
        match self.directory.get(entity) {
            current if self.tables[ComponentId::IDS.index()].revision <= at => current,
            Some(slot) if !self.changed_since((slot.page(), ComponentId::IDS), at) => Some(slot),
            current => current
                .or_else(|| self.departed.get(&entity).copied())
                .filter(|slot| self.holds(*slot, entity, at)),
        }
    }

    fn holds(&self, slot: Slot, entity: Entity, at: Revision) -> bool {
        let mut id = Vec::new();
        self.read(slot, ComponentId::IDS, at, &mut id) && id == entity.0.to_le_bytes()
    }

    /// A cell's block, ready to be changed over `extent` without open snapshots noticing.
    #[inline]
    pub fn edit(&mut self, key: CellKey, stamp: Stamp, extent: Extent) -> (&mut Arc<Block>, &Layout) {
        let (page, component) = key;
        let table = &mut self.tables[component.index()];
        table.revision = stamp.revision;
        if table.cells.len() <= page.index() {
            table.cells.resize_with(page.index() + 1, || None);
        }
        let cell = table.cells[page.index()].get_or_insert_with(|| {
            self.pages.all[page.index()].components.push(component);
            Box::default()
        });
        if let Some(keeper) = cell.preserve(&table.schema.layout, stamp, extent) {
            self.kept.entry(keeper).or_default().cells.push(key);
        }
        (&mut cell.block, &table.schema.layout)
    }

    #[inline]
    pub fn write(&mut self, slot: Slot, component: ComponentId, stamp: Stamp, value: Option<&[u8]>) {
        let (block, layout) = self.edit((slot.page(), component), stamp, Extent::Row(slot.row()));
        Arc::make_mut(block).write(layout, slot.row(), value);
        if value.is_none() && block.present.is_empty() {
            *block = Arc::default();
        }
    }

    /// The components of the entity in `slot` now, its id among them.
    pub fn components_in(&self, slot: Slot) -> impl Iterator<Item = ComponentId> {
        let on_page = self.pages.all[slot.page().index()].components.iter().copied();
        on_page.filter(move |id| {
            self.cell((slot.page(), *id)).is_some_and(|cell| cell.block.present.has(slot.row()))
        })
    }

    pub fn despawn(&mut self, entity: Entity, stamp: Stamp, open: &[Revision]) {
        let Some(slot) = self.directory.get(entity) else { return };
        self.keep_departed(entity, slot, open);
        for index in 0..self.pages.all[slot.page().index()].components.len() {
            let component = self.pages.all[slot.page().index()].components[index];
            if self.cell((slot.page(), component)).is_some_and(|cell| cell.block.present.has(slot.row())) {
                self.write(slot, component, stamp, None);
            }
        }
        self.directory.remove(entity);
        self.pages.release(slot);
        self.entities -= 1;
    }

    fn keep_departed(&mut self, entity: Entity, slot: Slot, open: &[Revision]) {
        // A life is one span of time, so the newest snapshot before its end sees it if any does.
        if let Some(&keeper) = open.last().filter(|at| self.holds(slot, entity, **at)) {
            self.departed.insert(entity, slot);
            self.kept.entry(keeper).or_default().departed.push(entity);
        }
    }

    /// Frees what only closed snapshots needed. `open` is in rising order.
    #[inline]
    pub fn collect(&mut self, open: &[Revision]) {
        while let Some(&closed) = self.kept.keys().find(|at| open.binary_search(at).is_err()) {
            let kept = self.kept.remove(&closed).unwrap_or_default();
            for key @ (page, component) in kept.cells {
                if let Some(cell) = &mut self.tables[component.index()].cells[page.index()] {
                    cell.prune(open, |keeper| self.kept.entry(keeper).or_default().cells.push(key));
                }
            }
            let older = &open[..open.partition_point(|at| *at < closed)];
            for entity in kept.departed {
                if let Some(slot) = self.departed.remove(&entity) {
                    self.keep_departed(entity, slot, older);
                }
            }
            if self.departed.is_empty() {
                self.departed.shrink_to(1024);
            }
        }
    }

    pub fn old_versions(&self) -> usize {
        let cells = self.tables.iter().flat_map(|table| table.cells.iter().flatten());
        self.departed.len() + cells.map(|cell| cell.versions()).sum::<usize>()
    }
}
