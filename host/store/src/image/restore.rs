//! Making a store what an image shows, in one commit. Only the pages that differ cost anything.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Books, Column, Image, Page};
use crate::block::Block;
use crate::cell::Extent;
use crate::editor::Editor;
use crate::entity::{ComponentId, PageId, Sector, Slot};
use crate::marks::Marks;
use crate::mask::Mask;
use crate::page::Group;
use crate::{Account, Binding, Entity, Store, Watcher};

/// The store's tables for an image's columns.
pub(super) struct Tables<'a> {
    pub types: &'a [Binding],
    /// None where nobody takes over a watch.
    pub marks: Vec<Option<ComponentId>>,
}

impl Tables<'_> {
    pub fn cells<'p>(&self, page: &'p Page) -> impl Iterator<Item = (ComponentId, &'p Arc<Block>)> {
        page.cells.iter().filter_map(|(column, block)| {
            let table = match *column {
                Column::Values(ty) => self.types[ty as usize].id,
                Column::Disabled(ty) => self.types[ty as usize].id.disabled(),
                Column::Marks(watch) => (*self.marks.get(watch as usize)?)?,
            };
            Some((table, block))
        })
    }

    pub fn group(&self, page: &Page) -> Group {
        let tables = page.shape.iter().map(|ty| self.types[*ty as usize].id);
        let mut shape: Vec<_> = tables.chain([ComponentId::IDS]).collect();
        shape.sort_unstable();
        shape.dedup();
        Group { sector: page.sector, is_mixed: page.is_mixed, shape: shape.into() }
    }
}

impl Store {
    /// Replaces all that the store holds with a whole, unpruned image, whose types must be those of `types`.
    ///
    /// The named watchers go back to where the image has them, and any other sees the difference as changes.
    /// No transaction that is open can commit after this. `outside` runs before any other does.
    pub fn restore(
        &self,
        image: &Image,
        types: &[Binding],
        watchers: &[(&str, &Watcher)],
        outside: impl FnOnce(),
    ) {
        let heir = |watch: &super::Watch| {
            let (_, watcher) = watchers.iter().find(|(name, _)| *name == watch.watcher)?;
            watcher.table_for(&types[watch.of as usize])
        };
        let tables = Tables { types, marks: image.books.watches.iter().map(heir).collect() };
        let state = &mut *self.shared.lock_for_commit();
        // The despawns that they have yet to hear of must be later than their last advance.
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            for marks in tables.marks.iter().flatten() {
                let watch = editor.state.tables[marks.index()].watch_mut();
                watch.into_iter().for_each(|watch| watch.advance(editor.stamp.revision, editor.open));
            }
        });
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            editor.state.barrier = editor.stamp.revision;
            editor.restore_pages(image, &tables);
            editor.restore_books(&image.books, &tables);
        });
        self.shared.host_ids.store(image.books.host_ids, Ordering::Relaxed);
        outside();
    }
}

impl Editor<'_> {
    fn restore_pages(&mut self, image: &Image, tables: &Tables) {
        let count =
            image.pages.last().map_or(0, |last| last.number as usize + 1).max(self.state.pages.all.len());
        self.state.pages.all.resize_with(count, Default::default);
        let mut wanted = vec![None; count];
        image.pages.iter().for_each(|page| wanted[page.number as usize] = Some(page));
        let pages = || (0..).map(PageId).zip(wanted.iter().copied());

        // All leave before any arrives, since an entity may do both.
        let stayers: Vec<_> = pages().map(|(id, page)| self.clear_leavers(id, page, tables)).collect();
        for ((id, page), stayers) in pages().zip(stayers) {
            self.restore_page(id, page, stayers, tables);
        }
        let layout = pages()
            .skip(1)
            .map(|(_, page)| page.map(|page| (tables.group(page), page.living, page.is_closed)));
        self.state.pages.lay_out(layout);
        for page in image.pages.iter().filter(|page| !page.is_world()) {
            self.label(PageId(page.number), page.sector);
        }
        self.state.entities = image.entity_count();
    }

    /// Takes those whose slots get another entity, or none, out of the directory. Returns the rows of the rest.
    fn clear_leavers(&mut self, id: PageId, page: Option<&Page>, tables: &Tables) -> Mask {
        let old = self.state.block_now((id, ComponentId::IDS));
        let leavers = match page {
            Some(page) if Arc::ptr_eq(&page.ids, &old) => return old.present,
            Some(page) => old.differences(self.state.layout(ComponentId::IDS), &page.ids, old.present),
            None => old.present,
        };
        for row in leavers.rows() {
            let (entity, slot) = (old.entity(row), id.slot(row));
            self.log_despawn(entity, slot, |marks| !tables.marks.contains(&Some(marks)));
            self.state.keep_departed((entity, self.stamp.revision), slot, self.open);
            self.state.directory.remove(entity);
            self.state.accounts.count_despawn(entity);
        }
        old.present - leavers
    }

    fn restore_page(&mut self, id: PageId, page: Option<&Page>, stayers: Mask, tables: &Tables) {
        let nothing = Arc::<Block>::default();
        let ids = [&self.state.block_now((id, ComponentId::IDS)), page.map_or(&nothing, |page| &page.ids)];
        let mut cells: Vec<_> = page.iter().flat_map(|page| tables.cells(page)).collect();
        cells.push((ComponentId::IDS, ids[1]));
        for table in self.state.components_on(id).to_vec() {
            if self.state.table(table).watch().is_some() && !tables.marks.contains(&Some(table)) {
                self.edit_marks((id, table), |old| Marks {
                    touched: old.touched & stayers,
                    flipped: old.flipped & stayers,
                });
            } else if cells.iter().all(|(other, _)| *other != table) {
                cells.push((table, &nothing));
            }
        }
        for (table, new) in cells {
            self.restore_cell((id, table), new, (ids, stayers), &tables.marks);
        }
        for run in (ids[1].present - stayers).runs() {
            self.state.accounts.count_spawns(&ids[1].column(0, 8).as_chunks().0[run.clone()]);
            self.state.directory.insert(run.clone().map(|row| ids[1].entity(row)), id.slot(run.start));
        }
    }

    /// `ids` are the page's before and after. The watches in `restored` are told nothing.
    pub(super) fn restore_cell(
        &mut self,
        key @ (page, table): (PageId, ComponentId),
        new: &Arc<Block>,
        (ids, stayers): ([&Arc<Block>; 2], Mask),
        restored: &[Option<ComponentId>],
    ) {
        let old = self.state.block_now((page, table));
        let is_same = Arc::ptr_eq(&old, new);
        if (is_same && (new.present - stayers).is_empty()) || (old.present | new.present).is_empty() {
            return;
        }
        if !is_same {
            *self.state.edit(key, self.stamp, Extent::Block).0 = new.clone();
            self.state.note_if_empty(key);
        }
        if !self.state.table(table).is_observed() {
            return;
        }
        let changed = old.differences(self.state.layout(table), new, stayers);
        let [went, came] = [old.present, new.present].map(|present| present - (stayers - changed));
        let entity =
            |side: usize, row| if page == Slot::WORLD.page() { Entity::WORLD } else { ids[side].entity(row) };
        self.state.reindex(table, self.stamp, || {
            let went = went.rows().map(|row| (entity(0, row), old.row(row), None));
            went.chain(came.rows().map(|row| (entity(1, row), None, new.row(row))))
        });
        let flips = (old.present & stayers) ^ new.present;
        for marks in self.state.table(table).watches.clone() {
            if page != Slot::WORLD.page() && !restored.contains(&Some(marks)) {
                self.edit_marks((page, marks), |marks| marks.after(changed | came, flips, new.present));
            }
        }
    }

    fn restore_books(&mut self, books: &Books, tables: &Tables) {
        let state = &mut *self.state;
        state.counters = books.counters.iter().copied().collect();
        state.id_floor = books.id_floor;
        for (watch, marks) in books.watches.iter().zip(&tables.marks) {
            let heir = marks.and_then(|marks| state.tables[marks.index()].watch_mut());
            heir.into_iter().for_each(|heir| heir.pending = watch.is_pending);
        }
        for (entity, watches) in &books.despawns {
            let heirs: Vec<_> = watches.iter().filter_map(|watch| tables.marks[*watch as usize]).collect();
            state.despawns.record(Entity(*entity), self.stamp.revision, &heirs);
        }
        state.settle_accounts(&Default::default());
        for (binding, shares) in tables.types.iter().zip(&books.shares) {
            let shares = shares.iter().map(|(account, bytes)| (Account(*account), *bytes as usize));
            state.accounts.share_out(binding.id, shares);
        }
        for (sector, opener) in &books.openers {
            state.accounts.set_opener(Sector(*sector), Account(*opener));
        }
    }
}
