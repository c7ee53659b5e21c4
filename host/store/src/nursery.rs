//! The entities that a transaction has spawned. They get their real slots when it commits.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::block::Block;
use crate::directory::Directory;
use crate::entity::{CellKey, ComponentId, Entity, PAGE_SLOTS, PageId, Sector, Slot};
use crate::mask::Mask;
use crate::page::Group;
use crate::schema::Layout;

/// A page that only its transaction sees. Later writes go to the logs, as for any page.
pub(crate) struct UnbornPage {
    pub group: Group,
    len: usize,
    /// The spawns that put entities here, in order.
    spawns: Vec<usize>,
    /// One for each component of the shape, the first of which is the id.
    pub blocks: Vec<Arc<Block>>,
}

/// A component that new entities start with.
pub(crate) struct Seed<'a> {
    pub component: ComponentId,
    pub layout: &'a Layout,
    pub row: std::borrow::Cow<'a, [u8]>,
}

struct Spawn {
    first: Entity,
    count: usize,
    page: usize,
    first_row: usize,
    size: usize,
}

#[derive(Default)]
pub(crate) struct Nursery {
    pub pages: Vec<UnbornPage>,
    /// The page that takes the next entity of each group.
    filling: BTreeMap<Group, usize>,
    /// Those of its pages, and perhaps of some that were rolled back.
    pub components: rustc_hash::FxHashSet<ComponentId>,
    directory: Directory,
    spawns: Vec<Spawn>,
    size: usize,
}

impl Nursery {
    #[inline]
    pub fn locate(&self, entity: Entity) -> Option<Slot> {
        if self.spawns.is_empty() { None } else { self.directory.get(entity) }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size + self.directory.size()
    }

    /// Whether slots can be numbered for `count` more entities.
    pub fn has_slots_for(&self, count: usize) -> bool {
        self.pages.len() + count / PAGE_SLOTS + 2 < PageId::FIRST_UNBORN.index()
    }

    /// The first of `count` consecutive ids that has been spawned already.
    pub fn first_taken(&self, first: Entity, count: usize) -> Option<Entity> {
        self.directory.first_taken(first, count)
    }

    /// An id that was spawned here, and that `directory` has too.
    pub fn first_clash(&self, directory: &Directory) -> Option<Entity> {
        self.spawns.iter().find_map(|spawn| directory.first_taken(spawn.first, spawn.count))
    }

    /// The first and last id of each run that was spawned.
    pub fn runs(&self) -> impl Iterator<Item = [Entity; 2]> {
        self.spawns.iter().map(|spawn| [spawn.first, spawn.first.offset(spawn.count - 1)])
    }

    /// How many of a page's rows were spawned before `mark`.
    pub fn rows_before(&self, index: usize, mark: usize) -> usize {
        let page = &self.pages[index];
        let later = page.spawns.get(page.spawns.partition_point(|spawn| *spawn < mark));
        later.map_or(page.len, |spawn| self.spawns[*spawn].first_row)
    }

    /// The entities that were spawned with a component after `mark`.
    pub fn spawned_since(&self, mark: usize, component: ComponentId) -> impl Iterator<Item = (Entity, Slot)> {
        let spawns = self.spawns[mark..].iter();
        spawns.filter(move |spawn| self.pages[spawn.page].group.shape.contains(&component)).flat_map(
            |spawn| {
                (0..spawn.count)
                    .map(|i| (spawn.first.offset(i), Self::page_id(spawn.page).slot(spawn.first_row + i)))
            },
        )
    }

    /// The index of the page, and the rows on it, of each spawn after `mark`.
    pub fn rows_since(&self, mark: usize) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        self.spawns[mark..].iter().map(|spawn| (spawn.page, spawn.first_row..spawn.first_row + spawn.count))
    }

    pub fn page_id(index: usize) -> PageId {
        PageId(PageId::FIRST_UNBORN.0 + index as u32)
    }

    /// A cell of an unborn page, as it was spawned.
    pub fn block(&self, (page, component): CellKey) -> Option<&Arc<Block>> {
        let page = &self.pages[page.unborn()?];
        page.group.shape.binary_search(&component).ok().map(|index| &page.blocks[index])
    }

    /// The memory that spawning `count` entities takes.
    pub fn cost(seeds: &[Seed], count: usize) -> usize {
        // Chunks are shared, but those that may own entities are decoded for each one.
        let decoded = |seed: &Seed| if seed.layout.owning_chunks.is_empty() { 0 } else { seed.row.len() };
        let each: usize = seeds.iter().map(|s| s.layout.fixed_size + 16 * s.layout.chunks + decoded(s)).sum();
        let shared: usize = seeds.iter().map(|seed| seed.row.len()).sum();
        count.saturating_mul(each + 4).saturating_add((count / PAGE_SLOTS + 1).saturating_mul(shared + 48))
    }

    /// `seeds` are in rising order, and start with a stand-in for the id.
    pub fn spawn(&mut self, sector: Sector, mut first: Entity, mut left: usize, seeds: &[Seed]) {
        let group =
            Group { sector, is_mixed: false, shape: seeds.iter().map(|seed| seed.component).collect() };
        while left > 0 {
            let index = self.page_with_room(&group);
            let page = &mut self.pages[index];
            let count = left.min(PAGE_SLOTS - page.len);
            let rows = page.len..page.len + count;
            for (block, seed) in page.blocks.iter_mut().zip(seeds) {
                Arc::make_mut(block).fill(seed.layout, rows.clone(), &seed.row);
            }
            let ids = Arc::make_mut(&mut page.blocks[0]).column_mut(0, 8).as_chunks_mut().0;
            ids[rows.clone()].iter_mut().zip(first.0..).for_each(|(bytes, id)| *bytes = id.to_le_bytes());
            self.directory.insert((0..count).map(|i| first.offset(i)), Self::page_id(index).slot(rows.start));
            page.len = rows.end;
            page.spawns.push(self.spawns.len());

            let overhead = if rows.start == 0 { seeds.len() * size_of::<Block>() } else { 0 };
            let size = Self::cost(seeds, count) + overhead;
            self.size += size;
            self.spawns.push(Spawn { first, count, page: index, first_row: rows.start, size });
            (first, left) = (first.offset(count), left - count);
        }
    }

    fn page_with_room(&mut self, group: &Group) -> usize {
        if let Some(&index) = self.filling.get(group).filter(|index| self.pages[**index].len < PAGE_SLOTS) {
            return index;
        }
        let blocks = group.shape.iter().map(|_| Arc::default()).collect();
        self.components.extend(group.shape.iter().copied());
        self.filling.insert(group.clone(), self.pages.len());
        self.pages.push(UnbornPage { group: group.clone(), len: 0, spawns: Vec::new(), blocks });
        self.pages.len() - 1
    }

    /// Adds no more to a page. A bulk write's copy of it would hide the newcomers, and a merge
    /// would take them along.
    pub fn seal(&mut self, index: usize) {
        let group = &self.pages[index].group;
        if self.filling.get(group) == Some(&index) {
            self.filling.remove(group);
        }
    }

    pub fn mark(&self) -> usize {
        self.spawns.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        while self.spawns.len() > mark
            && let Some(spawn) = self.spawns.pop()
        {
            (0..spawn.count).for_each(|i| self.directory.remove(spawn.first.offset(i)));
            self.size -= spawn.size;
            let page = &mut self.pages[spawn.page];
            page.len -= spawn.count;
            page.spawns.pop();
            if page.len == 0 {
                // Pages are made in the order of their first spawns, so this is the last.
                self.seal(spawn.page);
                self.pages.pop();
                continue;
            }
            for block in &mut page.blocks {
                Arc::make_mut(block).present = Mask::of_range(0..page.len);
            }
        }
    }
}
