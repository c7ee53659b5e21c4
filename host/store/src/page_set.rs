//! A set of pages, which lets a walk pass 64 of them in one step.

use crate::entity::PageId;

#[derive(Clone, Default)]
pub(crate) struct PageSet(Vec<u64>);

impl PageSet {
    pub fn insert(&mut self, page: PageId) {
        let index = page.index() / 64;
        if self.0.len() <= index {
            self.0.resize(index + 1, 0);
        }
        self.0[index] |= 1 << (page.0 % 64);
    }

    pub fn remove(&mut self, page: PageId) {
        self.0[page.index() / 64] &= !(1 << (page.0 % 64));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn contains(&self, page: PageId) -> bool {
        self.word(page.index() / 64) >> (page.0 % 64) & 1 == 1
    }

    /// The pages from `64 * index` on, as bits.
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    pub fn into_pages(self) -> impl Iterator<Item = PageId> {
        pages_of(0, 64 * self.0.len(), move |index| self.word(index))
    }
}

/// The pages in `start..end` of a set that is given word by word.
pub(crate) fn pages_of(
    start: usize,
    end: usize,
    word: impl Fn(usize) -> u64,
) -> impl Iterator<Item = PageId> {
    let words = (start / 64..end.div_ceil(64)).map(move |index| (index, word(index)));
    let pages = words.flat_map(|(index, word)| crate::mask::bits_of(word).map(move |bit| index * 64 + bit));
    pages.filter(move |page| (start..end).contains(page)).map(|page| PageId(page as u32))
}
