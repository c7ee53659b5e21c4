//! A transaction's draws from streams of ids and random numbers.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(crate) struct Counter {
    /// The committed value when the transaction first drew. The commit fails if it has moved.
    pub read: u64,
    pub value: u64,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub drawn: FxHashMap<u64, Counter>,
    /// Each draw's key, and the value before it.
    undo: Vec<(u64, u64)>,
    /// No savepoint lies after this, so one entry can undo many draws.
    newest_mark: usize,
}

impl Counters {
    /// Advances a counter by `count`, and returns where it stood.
    pub fn draw(&mut self, key: u64, count: u64, committed: impl FnOnce() -> u64) -> u64 {
        let counter = self.drawn.entry(key).or_insert_with(|| {
            let read = committed();
            Counter { read, value: read }
        });
        let before = counter.value;
        counter.value = before.saturating_add(count);
        if !self.undo[self.newest_mark..].iter().rev().take(4).any(|(drawn, _)| *drawn == key) {
            self.undo.push((key, before));
        }
        before
    }

    pub fn is_untouched(&self) -> bool {
        self.undo.is_empty()
    }

    #[inline]
    pub fn size(&self) -> usize {
        16 * self.undo.len() + 32 * self.drawn.len()
    }

    pub fn mark(&mut self) -> usize {
        self.newest_mark = self.undo.len();
        self.newest_mark
    }

    pub fn roll_back(&mut self, mark: usize) {
        self.newest_mark = mark;
        for (key, before) in self.undo.drain(mark..).rev() {
            self.drawn.entry(key).and_modify(|counter| counter.value = before);
        }
    }
}
