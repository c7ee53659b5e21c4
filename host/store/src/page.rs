//! Which slots are taken, and where a new entity goes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::entity::{ComponentId, PAGE_SLOTS, PageId, Sector, Slot};
use crate::mask::Mask;

/// Entities of one group share pages, so that a query finds its pages mostly full or not at all.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Group {
    pub sector: Sector,
    /// The components that they were spawned with, in rising order.
    pub shape: Arc<[ComponentId]>,
}

#[derive(Default)]
pub(crate) struct Page {
    pub group: Group,
    free: Mask,
    /// Every component that has a cell here but the sector's label, in rising order.
    pub components: Vec<ComponentId>,
}

/// The choice of a slot depends on earlier commits alone, never on which snapshots are open,
/// because it decides the order of rows.
pub(crate) struct Pages {
    /// The first is the world's own, and never has room.
    pub all: Vec<Page>,
    with_room: FxHashMap<Group, BTreeSet<PageId>>,
    empty: BTreeSet<PageId>,
}

impl Default for Pages {
    fn default() -> Self {
        Self { all: vec![Page::default()], with_room: FxHashMap::default(), empty: BTreeSet::new() }
    }
}

impl Pages {
    /// Takes between one and `wanted` consecutive slots: the lowest that are free for `group`.
    pub fn take(&mut self, group: &Group, wanted: usize) -> (PageId, Range<usize>) {
        let id = self.with_room.get(group).and_then(BTreeSet::first).copied().unwrap_or_else(|| {
            let id = self.empty.pop_first().unwrap_or_else(|| {
                self.all.push(Page { free: Mask::FULL, ..Page::default() });
                PageId(self.all.len() as u32 - 1)
            });
            self.all[id.index()].group = group.clone();
            self.open(id);
            id
        });
        let page = &mut self.all[id.index()];
        let run = page.free.runs().next().expect("a page with room has a free slot");
        let rows = run.start..run.end.min(run.start + wanted);
        page.free = page.free - Mask::of_range(rows.clone());
        if page.free.is_empty() {
            self.close(id);
        }
        (id, rows)
    }

    pub fn release(&mut self, slot: Slot) {
        let page = &mut self.all[slot.page().index()];
        let was_full = page.free.is_empty();
        page.free.set(slot.row(), true);
        if was_full {
            self.open(slot.page());
        } else if page.free == Mask::FULL {
            self.close(slot.page());
            self.empty.insert(slot.page());
        }
    }

    /// Gives a page that is in use to a sector.
    pub fn relabel(&mut self, id: PageId, sector: Sector) {
        if self.all[id.index()].group.sector != sector {
            self.close(id);
            self.all[id.index()].group.sector = sector;
            if !self.all[id.index()].free.is_empty() {
                self.open(id);
            }
        }
    }

    fn open(&mut self, id: PageId) {
        self.with_room.entry(self.all[id.index()].group.clone()).or_default().insert(id);
    }

    /// Puts no more entities on a page, and returns its sector.
    pub fn close(&mut self, id: PageId) -> Sector {
        let group = &self.all[id.index()].group;
        if self.with_room.get_mut(group).is_some_and(|pages| pages.remove(&id) && pages.is_empty()) {
            self.with_room.remove(group);
        }
        group.sector
    }

    fn living(&self, id: PageId) -> usize {
        PAGE_SLOTS - self.all[id.index()].free.count()
    }

    /// The pages that are at most half full and not alone in their group, the last first.
    pub fn thin(&self) -> Vec<PageId> {
        let shared = self.with_room.values().filter(|pages| pages.len() > 1).flatten().copied();
        let mut thin: Vec<_> = shared.filter(|id| self.living(*id) <= PAGE_SLOTS / 2).collect();
        thin.sort_unstable_by(|a, b| b.cmp(a));
        thin
    }

    /// Whether a page is still thin, and the rest of its group has room for all on it.
    pub fn can_vacate(&self, id: PageId) -> bool {
        let (living, mut room) = (self.living(id), 0);
        let mut others = self.with_room.get(&self.all[id.index()].group).into_iter().flatten();
        living <= PAGE_SLOTS / 2
            && others.any(|other| {
                room += if *other == id { 0 } else { PAGE_SLOTS - self.living(*other) };
                room >= living
            })
    }
}
