//! Which slots are taken, and where a new entity goes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::entity::{ComponentId, PageId, Slot};
use crate::mask::Mask;

/// The components that an entity was spawned with, in rising order. Entities of one shape
/// share pages, so that a query finds its pages mostly full or not at all.
pub(crate) type Shape = Arc<[ComponentId]>;

pub(crate) struct Page {
    shape: Shape,
    free: Mask,
    /// Every component that has a cell here.
    pub components: Vec<ComponentId>,
}

/// The choice of a slot depends on earlier commits alone, never on which snapshots are open,
/// because it decides the order of rows.
#[derive(Default)]
pub(crate) struct Pages {
    pub all: Vec<Page>,
    with_room: FxHashMap<Shape, BTreeSet<PageId>>,
    empty: BTreeSet<PageId>,
}

impl Pages {
    /// Takes between one and `wanted` consecutive slots: the lowest that are free for `shape`.
    pub fn take(&mut self, shape: &Shape, wanted: usize) -> (PageId, Range<usize>) {
        let with_room = self.with_room.entry(shape.clone()).or_default();
        let id = with_room.first().copied().unwrap_or_else(|| {
            let id = self.empty.pop_first().unwrap_or_else(|| {
                self.all.push(Page { shape: shape.clone(), free: Mask::FULL, components: Vec::new() });
                PageId(self.all.len() as u32 - 1)
            });
            self.all[id.index()].shape = shape.clone();
            with_room.insert(id);
            id
        });
        let page = &mut self.all[id.index()];
        let run = page.free.runs().next().expect("a page with room has a free slot");
        let rows = run.start..run.end.min(run.start + wanted);
        page.free = page.free - Mask::of_range(rows.clone());
        if page.free.is_empty() {
            with_room.remove(&id);
        }
        (id, rows)
    }

    pub fn release(&mut self, slot: Slot) {
        let page = &mut self.all[slot.page().index()];
        let was_full = page.free.is_empty();
        page.free.set(slot.row(), true);
        if was_full {
            self.with_room.entry(page.shape.clone()).or_default().insert(slot.page());
        } else if page.free == Mask::FULL {
            if let Some(with_room) = self.with_room.get_mut(&page.shape) {
                with_room.remove(&slot.page());
            }
            self.empty.insert(slot.page());
        }
    }
}
