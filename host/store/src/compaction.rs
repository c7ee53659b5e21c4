//! Closes the gaps that churn leaves, and lets small groups share pages.

use std::collections::BTreeSet;

use crate::Store;
use crate::editor::Editor;
use crate::entity::{ComponentId, PAGE_SLOTS, PageId, Slot};
use crate::page::{Group, Pages};

/// The most components of a mixed page, since each takes a column whether a row has it or not.
const MIXED_SHAPE: usize = 16;
/// Gaps are left alone while a group has this many entities for each. Spawns may yet fill them.
const ENTITIES_PER_GAP: usize = 16;

/// The least waste that is worth changing the order of rows for.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    pub gaps: usize,
    pub thin_pages: usize,
}

impl Store {
    /// Moves entities into the gaps of their pages' group, and those of small groups onto shared
    /// pages, until `budget` have moved or up to half a page more. Returns how many did.
    ///
    /// This changes the order of rows, by the committed state alone. So call it at fixed points,
    /// such as between ticks. An open transaction that has used a moved entity will conflict.
    pub fn compact(&self, budget: usize) -> usize {
        self.compact_beyond(Tolerance { gaps: 64, thin_pages: 8 }, budget)
    }

    pub(crate) fn compact_beyond(&self, tolerance: Tolerance, budget: usize) -> usize {
        if self.shared.state.read().pages.is_compact {
            return 0;
        }
        let state = &mut *self.shared.lock_for_commit();
        let (gappy, mixes) = (state.pages.gappy(tolerance), state.pages.mixes(tolerance));
        if gappy.is_empty() && mixes.is_empty() {
            state.pages.is_compact = true;
            return 0;
        }
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            let mut moved = 0;
            for (page, into) in mixes {
                if moved < budget && editor.state.pages.left() > 0 {
                    moved += editor.vacate(page, &into);
                }
            }
            for group in gappy {
                while let Some(slot) = editor.state.pages.straggler(&group).filter(|_| moved < budget) {
                    editor.relocate(slot, &group);
                    moved += 1;
                }
            }
            moved
        })
    }
}

impl Pages {
    /// The groups with too many free slots before their last entity.
    fn gappy(&self, tolerance: Tolerance) -> Vec<Group> {
        let is_gappy = |pages: &BTreeSet<PageId>| {
            let living: usize = pages.iter().map(|id| self.all[id.index()].living).sum();
            let last = pages.last().and_then(|id| self.all[id.index()].last_taken_row()).unwrap_or(0);
            let gaps = (pages.len() - 1) * PAGE_SLOTS + last + 1 - living;
            gaps >= tolerance.gaps && gaps * ENTITIES_PER_GAP > living
        };
        self.with_room.iter().filter(|(_, pages)| is_gappy(pages)).map(|(group, _)| group.clone()).collect()
    }

    /// The last entity on a group's pages with room, if a slot before it is free.
    fn straggler(&self, group: &Group) -> Option<Slot> {
        let pages = self.with_room.get(group)?;
        let (first, last) = (pages.first()?, pages.last()?);
        let free = first.slot(self.all[first.index()].first_free_row()?);
        Some(last.slot(self.all[last.index()].last_taken_row()?)).filter(|taken| free.0 < taken.0)
    }

    /// Thin pages that no other of their group can take in, each with the mixed group that should.
    fn mixes(&self, tolerance: Tolerance) -> Vec<(PageId, Group)> {
        let lone = self.with_room.iter().filter(|(_, pages)| pages.len() == 1);
        let lone = lone.filter_map(|(group, pages)| Some((group, *pages.first()?)));
        let is_thin = |id: PageId| self.all[id.index()].living <= PAGE_SLOTS / 2;
        let thin: Vec<_> =
            lone.filter(|(group, id)| is_thin(*id) && group.shape.len() <= MIXED_SHAPE).collect();

        let mut mixes = Vec::new();
        for in_sector in thin.chunk_by(|(a, _), (b, _)| a.sector == b.sector) {
            // Groups are sorted by shape, so neighbours have much in common.
            let mut rest = in_sector;
            while rest.len() >= tolerance.thin_pages {
                let (count, shape) = widest_mix(rest.iter().map(|(group, _)| &*group.shape));
                let into = Group { sector: rest[0].0.sector, is_mixed: true, shape: shape.into() };
                if count >= tolerance.thin_pages {
                    let guests = rest[..count].iter().filter(|(group, _)| **group != into);
                    mixes.extend(guests.map(|(_, page)| (*page, into.clone())));
                }
                rest = &rest[count..];
            }
        }
        mixes
    }
}

/// How many of the first shapes fit on one mixed page, and the components that they have in all.
fn widest_mix<'a>(shapes: impl Iterator<Item = &'a [ComponentId]>) -> (usize, Vec<ComponentId>) {
    let (mut count, mut all) = (0, Vec::new());
    for shape in shapes {
        let known = all.len();
        for id in shape {
            if !all[..known].contains(id) {
                all.push(*id);
            }
        }
        if all.len() > MIXED_SHAPE {
            all.truncate(known);
            break;
        }
        count += 1;
    }
    all.sort_unstable();
    (count, all)
}

impl Editor<'_> {
    /// Moves every entity off a page that is still thin, and returns their number.
    fn vacate(&mut self, page: PageId, into: &Group) -> usize {
        let living = self.state.present_now((page, ComponentId::IDS));
        if living.count() > PAGE_SLOTS / 2 {
            return 0;
        }
        self.state.pages.close(page);
        living.rows().for_each(|row| self.relocate(page.slot(row), into));
        living.count()
    }
}
