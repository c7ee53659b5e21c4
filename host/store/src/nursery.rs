//! The entities that a transaction has spawned. They get their real slots when it commits.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::block::Block;
use crate::directory::Directory;
use crate::entity::{CellKey, ComponentId, Entity, PAGE_SLOTS, PageId, Slot};
use crate::mask::Mask;
use crate::page::Shape;
use crate::schema::Layout;

/// A page that only its transaction sees. Later writes go to the logs, as for any page.
pub(crate) struct UnbornPage {
    pub shape: Shape,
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
    /// The page that takes the next entity of each shape.
    filling: FxHashMap<Shape, usize>,
    directory: Directory,
    spawns: Vec<Spawn>,
    size: usize,
}

impl Nursery {
    #[inline]
    pub fn locate(&self, entity: Entity) -> Option<Slot> {
        self.directory.get(entity)
    }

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

    /// How many of a page's rows were spawned before `mark`.
    pub fn rows_before(&self, index: usize, mark: usize) -> usize {
        let page = &self.pages[index];
        let later = page.spawns.get(page.spawns.partition_point(|spawn| *spawn < mark));
        later.map_or(page.len, |spawn| self.spawns[*spawn].first_row)
    }

    pub fn page_id(index: usize) -> PageId {
        PageId(PageId::FIRST_UNBORN.0 + index as u32)
    }

    /// A cell of an unborn page, as it was spawned.
    pub fn block(&self, (page, component): CellKey) -> Option<&Arc<Block>> {
        let page = &self.pages[page.unborn()?];
        page.shape.binary_search(&component).ok().map(|index| &page.blocks[index])
    }

    /// The memory that spawning `count` entities takes.
    pub fn cost(seeds: &[Seed], count: usize) -> usize {
        let each: usize = seeds.iter().map(|seed| seed.layout.fixed_size + 16 * seed.layout.chunks).sum();
        let shared: usize = seeds.iter().map(|seed| seed.row.len()).sum();
        count.saturating_mul(each + 4).saturating_add((count / PAGE_SLOTS + 1).saturating_mul(shared + 48))
    }

    /// `seeds` are in rising order, and start with a stand-in for the id.
    pub fn spawn(&mut self, mut first: Entity, mut left: usize, seeds: &[Seed]) {
        let shape: Vec<_> = seeds.iter().map(|seed| seed.component).collect();
        while left > 0 {
            let index = self.page_with_room(&shape);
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

    fn page_with_room(&mut self, shape: &[ComponentId]) -> usize {
        if let Some(&index) = self.filling.get(shape).filter(|index| self.pages[**index].len < PAGE_SLOTS) {
            return index;
        }
        let (shape, blocks) = (Shape::from(shape), shape.iter().map(|_| Arc::default()).collect());
        self.filling.insert(shape.clone(), self.pages.len());
        self.pages.push(UnbornPage { shape, len: 0, spawns: Vec::new(), blocks });
        self.pages.len() - 1
    }

    /// Adds no more to a page. A bulk write's copy of it would hide the newcomers.
    pub fn seal(&mut self, index: usize) {
        let shape = &self.pages[index].shape;
        if self.filling.get(shape) == Some(&index) {
            self.filling.remove(shape);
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
