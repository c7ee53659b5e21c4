//! Which slots are taken, and where a new entity goes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::entity::{ComponentId, PAGE_SLOTS, PageId, Sector, Slot};
use crate::mask::Mask;

/// Entities of one group share pages, so that a query finds its pages mostly full or not at all.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Group {
    pub sector: Sector,
    /// Whether compaction made it out of small groups. It then takes in any part of its shape.
    pub is_mixed: bool,
    /// The components that they were spawned with, in rising order.
    pub shape: Arc<[ComponentId]>,
}

#[derive(Default)]
pub(crate) struct Page {
    pub group: Group,
    free: Mask,
    pub living: usize,
    /// Every component that has a cell here but the sector's label, in rising order.
    pub components: Vec<ComponentId>,
}

impl Page {
    pub fn first_free_row(&self) -> Option<usize> {
        self.free.rows().next()
    }

    pub fn last_taken_row(&self) -> Option<usize> {
        (Mask::FULL - self.free).last()
    }
}

/// The choice of a slot depends on earlier commits alone, never on which snapshots are open,
/// because it decides the order of rows.
pub(crate) struct Pages {
    /// The first is the world's own, and never has room.
    pub all: Vec<Page>,
    /// The pages that are neither full nor empty.
    pub with_room: BTreeMap<Group, BTreeSet<PageId>>,
    empty: BTreeSet<PageId>,
    /// How many pages each sector has, if any.
    in_sector: FxHashMap<Sector, usize>,
    /// The sectors that this commit has given a first page, or taken the last from.
    pub toggled_sectors: Vec<Sector>,
    /// The most that can be numbered.
    pub limit: usize,
    /// Compaction has found nothing to do, and no slot has changed hands since.
    pub is_compact: bool,
}

impl Default for Pages {
    fn default() -> Self {
        Self {
            all: vec![Page::default()],
            with_room: BTreeMap::new(),
            empty: BTreeSet::new(),
            in_sector: FxHashMap::default(),
            toggled_sectors: Vec::new(),
            limit: PageId::FIRST_UNBORN.index(),
            is_compact: true,
        }
    }
}

impl Pages {
    /// How many more can be put to use.
    pub fn left(&self) -> usize {
        self.limit - self.all.len() + self.empty.len()
    }

    pub fn is_in_use(&self, sector: Sector) -> bool {
        self.in_sector.contains_key(&sector)
    }

    pub fn sectors(&self) -> impl Iterator<Item = Sector> {
        self.in_sector.keys().copied()
    }

    pub fn is_open(&self, id: PageId) -> bool {
        self.with_room.get(&self.all[id.index()].group).is_some_and(|pages| pages.contains(&id))
    }

    /// Says anew, of each page after the world's, whether it is in use: with its group, its taken rows, and
    /// whether it is closed.
    pub fn lay_out(&mut self, pages: impl Iterator<Item = Option<(Group, Mask, bool)>>) {
        self.toggled_sectors.extend(self.in_sector.drain().map(|(sector, _)| sector));
        (self.with_room, self.empty, self.is_compact) = Default::default();
        for (id, layout) in (1..).map(PageId).zip(pages) {
            let page = &mut self.all[id.index()];
            let Some((group, taken, is_closed)) = layout else {
                (page.free, page.living) = (Mask::FULL, 0);
                self.empty.insert(id);
                continue;
            };
            let sector = group.sector;
            (page.group, page.free, page.living) = (group, Mask::FULL - taken, taken.count());
            self.count_page(sector, 1);
            if !is_closed && taken != Mask::FULL {
                self.open(id);
            }
        }
    }

    fn count_page(&mut self, sector: Sector, change: isize) {
        let pages = self.in_sector.remove(&sector).unwrap_or(0);
        match pages.saturating_add_signed(change) {
            0 => self.toggled_sectors.push(sector),
            now => {
                self.in_sector.insert(sector, now);
                self.toggled_sectors.extend((pages == 0).then_some(sector));
            }
        }
    }

    fn page_with_room(&self, group: &Group, wanted: usize) -> Option<PageId> {
        self.with_room.get(group).or_else(|| self.mixed_pages_for(group, wanted))?.first().copied()
    }

    /// Where [`Pages::take`] would start, unless that is on a new page.
    pub fn next_slot(&self, group: &Group, wanted: usize) -> Option<Slot> {
        let id = self.page_with_room(group, wanted)?;
        Some(id.slot(self.all[id.index()].first_free_row()?))
    }

    /// Takes between one and `wanted` consecutive slots: the lowest that are free for `group`.
    pub fn take(&mut self, group: &Group, wanted: usize) -> (PageId, Range<usize>) {
        let id = self.page_with_room(group, wanted).unwrap_or_else(|| {
            self.count_page(group.sector, 1);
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
        page.living += rows.len();
        if page.living == PAGE_SLOTS {
            self.close(id);
        }
        self.is_compact = false;
        (id, rows)
    }

    /// Under steady churn the newcomers fill these gaps, and compaction need not move them again.
    fn mixed_pages_for(&self, group: &Group, wanted: usize) -> Option<&BTreeSet<PageId>> {
        /// Keeps the search short in a sector of very many shapes.
        const TRIED: usize = 16;
        let first = Group { sector: group.sector, is_mixed: true, shape: Arc::default() };
        let mixed = self.with_room.range(first..).take_while(|(other, _)| other.sector == group.sector);
        let admits = |other: &Group| group.shape.iter().all(|id| other.shape.binary_search(id).is_ok());
        mixed.take(TRIED).find(|(other, _)| wanted <= PAGE_SLOTS / 2 && admits(other)).map(|(_, pages)| pages)
    }

    pub fn release(&mut self, slot: Slot) {
        let page = &mut self.all[slot.page().index()];
        page.free.set(slot.row(), true);
        page.living -= 1;
        if page.living == PAGE_SLOTS - 1 {
            self.open(slot.page());
        } else if page.living == 0 {
            self.close(slot.page());
            self.empty.insert(slot.page());
            self.count_page(self.all[slot.page().index()].group.sector, -1);
        }
        self.is_compact = false;
    }

    /// Gives a page that is in use to a sector.
    pub fn relabel(&mut self, id: PageId, sector: Sector) {
        if self.all[id.index()].group.sector != sector {
            self.close(id);
            let former = std::mem::replace(&mut self.all[id.index()].group.sector, sector);
            self.count_page(sector, 1);
            self.count_page(former, -1);
            if self.all[id.index()].living < PAGE_SLOTS {
                self.open(id);
            }
            self.is_compact = false;
        }
    }

    /// Has the groups that name one component name another in its place.
    pub fn rename(&mut self, from: ComponentId, to: ComponentId) {
        let rename = |group: &mut Group| {
            if group.shape.contains(&from) {
                let mut shape: Vec<_> =
                    group.shape.iter().map(|id| if *id == from { to } else { *id }).collect();
                shape.sort_unstable();
                group.shape = shape.into();
            }
        };
        self.all.iter_mut().for_each(|page| rename(&mut page.group));
        for (mut group, pages) in std::mem::take(&mut self.with_room) {
            rename(&mut group);
            self.with_room.insert(group, pages);
        }
    }

    fn open(&mut self, id: PageId) {
        self.with_room.entry(self.all[id.index()].group.clone()).or_default().insert(id);
    }

    /// Puts no more entities on a page.
    pub fn close(&mut self, id: PageId) {
        let group = &self.all[id.index()].group;
        if self.with_room.get_mut(group).is_some_and(|pages| pages.remove(&id) && pages.is_empty()) {
            self.with_room.remove(group);
        }
    }
}
