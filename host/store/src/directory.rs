//! From an id to its slot.

use rustc_hash::FxHashMap;

use crate::entity::{Entity, Slot};

const RUN: usize = 64;

/// Ids are handed out in runs, so a table of runs is far smaller than a table of ids.
#[derive(Default)]
pub(crate) struct Directory {
    runs: FxHashMap<u64, Run>,
    /// How many of them have a list of slots.
    scattered: usize,
}

/// Entities that are spawned together mostly stay in consecutive slots. Their run needs no list, and
/// finding one of them then misses the cache once less.
#[derive(Default)]
struct Run {
    /// A bit for each id.
    live: u64,
    /// While there is no list: the first id's slot, from which the others follow with wrapping.
    first: u32,
    list: Option<Box<[u32; RUN]>>,
}

impl Run {
    #[inline]
    fn get(&self, index: usize) -> Option<Slot> {
        (self.live >> index & 1 == 1).then(|| match &self.list {
            Some(list) => Slot(list[index]),
            None => Slot(self.first.wrapping_add(index as u32)),
        })
    }

    /// Returns whether that took a new list.
    fn set(&mut self, index: usize, slot: u32) -> bool {
        let implied = slot.wrapping_sub(index as u32);
        if self.live & !(1 << index) == 0 {
            self.first = implied;
        }
        self.live |= 1 << index;
        let scatters = self.list.is_none() && implied != self.first;
        if scatters {
            self.list = Some(Box::new(std::array::from_fn(|index| self.first.wrapping_add(index as u32))));
        }
        if let Some(list) = &mut self.list {
            list[index] = slot;
        }
        scatters
    }
}

fn split(entity: Entity) -> (u64, usize) {
    (entity.0 / RUN as u64, (entity.0 % RUN as u64) as usize)
}

impl Directory {
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<Slot> {
        let (run, index) = split(entity);
        self.runs.get(&run)?.get(index)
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
        self.runs.len() * 2 * size_of::<(u64, Run)>() + self.scattered * size_of::<[u32; RUN]>()
    }

    /// Records entities in consecutive slots from `first` on.
    pub fn insert(&mut self, entities: impl Iterator<Item = Entity>, first: Slot) {
        let mut placed = entities.map(split).zip(first.0..).peekable();
        while let Some(&((key, _), _)) = placed.peek() {
            let run = self.runs.entry(key).or_default();
            while let Some(((_, index), slot)) = placed.next_if(|((next, _), _)| *next == key) {
                self.scattered += usize::from(run.set(index, slot));
            }
        }
    }

    pub fn remove(&mut self, entity: Entity) {
        let (key, index) = split(entity);
        let Some(run) = self.runs.get_mut(&key) else { return };
        run.live &= !(1 << index);
        if run.live == 0 {
            self.scattered -= usize::from(run.list.is_some());
            self.runs.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_needs_a_list_only_once_its_entities_part() {
        let mut directory = Directory::default();
        let slots = |directory: &Directory| [9, 10, 11, 12].map(|id| Some(directory.get(Entity(id))?.0));
        directory.insert((10..13).map(Entity), Slot(0));
        directory.remove(Entity(11));
        assert_eq!((slots(&directory), directory.scattered), ([None, Some(0), None, Some(2)], 0));

        directory.insert([Entity(12)].into_iter(), Slot(700));
        assert_eq!((slots(&directory), directory.scattered), ([None, Some(0), None, Some(700)], 1));

        [10, 12].into_iter().for_each(|id| directory.remove(Entity(id)));
        assert_eq!((slots(&directory), directory.size()), ([None; 4], 0));
    }
}
