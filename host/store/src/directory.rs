//! From an id to its slot.

use rustc_hash::FxHashMap;

use crate::entity::{Entity, Slot};

const RUN: usize = 64;
const VACANT: Slot = Slot(u32::MAX);

/// Ids are handed out in runs, so a table of short arrays is far smaller than a table of ids.
#[derive(Default)]
pub(crate) struct Directory {
    runs: FxHashMap<u64, Box<Run>>,
}

struct Run {
    live: u32,
    slots: [Slot; RUN],
}

fn split(entity: Entity) -> (u64, usize) {
    (entity.0 / RUN as u64, (entity.0 % RUN as u64) as usize)
}

impl Directory {
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<Slot> {
        let (run, index) = split(entity);
        Some(self.runs.get(&run)?.slots[index]).filter(|slot| *slot != VACANT)
    }

    /// The first of `count` consecutive ids that is in use.
    pub fn first_taken(&self, first: Entity, count: usize) -> Option<Entity> {
        let ids = first.0..first.0 + count as u64;
        let runs = (split(first).0..ids.end.div_ceil(RUN as u64)).filter(|run| self.runs.contains_key(run));
        runs.flat_map(|run| ids.start.max(run * RUN as u64)..ids.end.min((run + 1) * RUN as u64))
            .map(Entity)
            .find(|entity| self.get(*entity).is_some())
    }

    pub fn size(&self) -> usize {
        self.runs.len() * (size_of::<Run>() + 32)
    }

    /// Records entities in consecutive slots from `first` on.
    pub fn insert(&mut self, entities: impl Iterator<Item = Entity>, first: Slot) {
        let mut placed = entities.map(split).zip(first.0..).peekable();
        while let Some(&((key, _), _)) = placed.peek() {
            let run = self.runs.entry(key).or_insert_with(|| Box::new(Run { live: 0, slots: [VACANT; RUN] }));
            while let Some(((_, index), slot)) = placed.next_if(|((next, _), _)| *next == key) {
                run.live += u32::from(run.slots[index] == VACANT);
                run.slots[index] = Slot(slot);
            }
        }
    }

    pub fn remove(&mut self, entity: Entity) {
        let (key, index) = split(entity);
        let Some(run) = self.runs.get_mut(&key) else { return };
        run.live -= u32::from(std::mem::replace(&mut run.slots[index], VACANT) != VACANT);
        if run.live == 0 {
            self.runs.remove(&key);
        }
    }
}
