//! Taking an image of a store.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use xxhash_rust::xxh3::Xxh3Default;

use super::{Books, Column, Image, Page, Watch};
use crate::entity::{ComponentId, PAGE_SLOTS, PageId, Revision};
use crate::mask::Mask;
use crate::state::State;
use crate::{Binding, Store, Watcher};

/// By table, what an image calls it.
pub(super) struct Columns(Vec<Option<Column>>);

impl Columns {
    pub fn new(state: &State, types: &[Binding]) -> Self {
        let mut columns = vec![None; state.tables.len()];
        for (place, binding) in (0..).zip(types) {
            columns[binding.id.index()] = Some(Column::Values(place));
            columns[binding.id.disabled().index()] = Some(Column::Disabled(place));
        }
        Self(columns)
    }

    fn place(&self, table: ComponentId) -> Option<u32> {
        if let Some(Column::Values(place)) = self.0[table.index()] { Some(place) } else { None }
    }

    /// None for a page that holds nothing.
    pub fn page(&self, state: &State, id: PageId) -> Option<Page> {
        let (page, mut cells, mut revisions) = (&state.pages.all[id.index()], Vec::new(), Vec::new());
        for table in &page.components {
            let Some(cell) = state.cell((id, *table)).filter(|cell| !cell.block.present.is_empty()) else {
                continue;
            };
            let column = self.0[table.index()];
            cells.extend(column.map(|column| (column, cell.block.clone())));
            revisions
                .extend((column.is_some() || *table == ComponentId::IDS).then_some((column, cell.revision)));
        }
        cells.sort_unstable_by_key(|(column, _)| *column);
        let ids = state.block_now((id, ComponentId::IDS));
        let living = if id.0 == 0 && !cells.is_empty() { Mask::of_row(0) } else { ids.present };
        if living.is_empty() {
            return None;
        }
        let mut shape: Vec<_> = page.group.shape.iter().filter_map(|table| self.place(*table)).collect();
        shape.sort_unstable();
        let is_closed = page.living < PAGE_SLOTS && !state.pages.is_open(id);
        let (sector, is_mixed, mut hasher) = (page.group.sector, page.group.is_mixed, Xxh3Default::new());
        (revisions, &shape, sector, is_mixed, is_closed).hash(&mut hasher);
        Some(Page {
            number: id.0,
            sector,
            stamp: hasher.finish(),
            is_mixed,
            is_closed,
            shape,
            living,
            ids,
            cells,
        })
    }
}

pub(super) fn schemas(types: &[Binding]) -> Vec<Arc<crate::Schema>> {
    types.iter().map(|binding| binding.schema().clone()).collect()
}

impl Store {
    /// The values of some types as they are now, and the places of some named watchers. `outside` runs at
    /// the same moment, to capture what commits publish.
    pub fn image<T>(
        &self,
        types: &[Binding],
        watchers: &[(&str, &Watcher)],
        outside: impl FnOnce() -> T,
    ) -> (Image, T) {
        let state = &*self.shared.state.read();
        let (mut columns, mut watches, mut tables) = (Columns::new(state, types), Vec::new(), Vec::new());
        for (name, marks) in watchers.iter().flat_map(|(name, all)| all.tables().map(move |one| (name, one)))
        {
            let Some(watch) = state.table(marks).watch() else { continue };
            let Some(of) = columns.place(watch.of) else { continue };
            columns.0[marks.index()] = Some(Column::Marks(watches.len() as u32));
            watches.push(Watch { watcher: name.to_string(), of, is_pending: watch.pending });
            tables.push((marks, watch.advance_before(Revision::MAX).unwrap_or(0)));
        }
        let mut counters: Vec<_> = state.counters.iter().map(|(key, value)| (*key, *value)).collect();
        counters.sort_unstable();
        let shares = |binding: &Binding| {
            state
                .accounts
                .shares_of(binding.id)
                .iter()
                .map(|(account, bytes)| (account.0, *bytes as u64))
                .collect()
        };
        let mut openers: Vec<_> =
            state.accounts.openers().map(|(sector, account)| (sector.0, account.0)).collect();
        openers.sort_unstable();
        let books = Books {
            counters,
            host_ids: self.shared.host_ids.load(Ordering::Relaxed),
            id_floor: state.id_floor,
            shares: types.iter().map(shares).collect(),
            openers,
            watches,
            despawns: state.despawns.unheard(&tables),
        };
        let pages = (0..state.pages.all.len() as u32).filter_map(|id| columns.page(state, PageId(id)));
        (Image { types: schemas(types), pages: pages.collect(), books }, outside())
    }
}

impl Binding {
    /// Tables that were registered earlier have lower ranks. Compaction goes by them, and so the order of rows does.
    pub fn rank(&self) -> u32 {
        self.id.0
    }
}
