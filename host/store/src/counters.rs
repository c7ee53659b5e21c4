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
        self.undo.push((key, before));
        before
    }

    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        for (key, before) in self.undo.drain(mark..).rev() {
            self.drawn.entry(key).and_modify(|counter| counter.value = before);
        }
    }
}
