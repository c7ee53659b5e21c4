//! What one watcher has yet to hear about one component: two bits for each row of a touched page.

use crate::block::Block;
use crate::entity::{ComponentId, Revision};
use crate::mask::Mask;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Marks {
    /// There is something to report.
    pub touched: Mask,
    /// Presence is not as the watcher last knew it.
    pub flipped: Mask,
}

impl Marks {
    pub fn of(block: &Block) -> Self {
        Self { touched: block.present, flipped: block.second_mask() }
    }

    pub fn store(self, block: &mut Block) {
        block.present = self.touched;
        block.set_second_mask(self.flipped);
    }

    /// After a commit that altered the `changed` rows, added or removed `flips`, and left `present`.
    pub fn after(self, changed: Mask, flips: Mask, present: Mask) -> Self {
        let flipped = self.flipped ^ flips;
        // What came and went is no news.
        Self { touched: (self.touched | changed) & (flipped | present), flipped }
    }

    pub fn row(&self, row: usize) -> [bool; 2] {
        [self.touched.has(row), self.flipped.has(row)]
    }

    pub fn with_row(mut self, row: usize, [touched, flipped]: [bool; 2]) -> Self {
        self.touched.set(row, touched);
        self.flipped.set(row, flipped);
        self
    }
}

/// One watcher's interest in one component.
pub(crate) struct Watch {
    pub of: ComponentId,
    /// Whether anything has been marked or logged since it last advanced.
    pub pending: bool,
    /// When it advanced: the last time, and the last before each open snapshot. In rising order.
    advances: Vec<Revision>,
}

impl Watch {
    pub fn new(of: ComponentId, now: Revision) -> Self {
        Self { of, pending: false, advances: vec![now] }
    }

    /// The last advance that the snapshot `at` includes.
    pub fn advance_before(&self, at: Revision) -> Option<Revision> {
        self.advances.iter().rev().copied().find(|advance| *advance <= at)
    }

    pub fn advanced_since(&self, at: Revision) -> bool {
        self.advances.last().is_some_and(|advance| *advance > at)
    }

    pub fn advance(&mut self, now: Revision, open: &[Revision]) {
        let mut next = now;
        for index in (0..self.advances.len()).rev() {
            let span = self.advances[index]..next;
            next = span.start;
            if !open.iter().any(|at| span.contains(at)) {
                self.advances.remove(index);
            }
        }
        self.advances.push(now);
        self.pending = false;
    }

    /// Whether what happened at `revision` is still news, now or in an open snapshot.
    pub fn needs(&self, revision: Revision, open: &[Revision]) -> bool {
        let first_to_see = open.get(open.partition_point(|at| *at < revision)).copied();
        self.advance_before(first_to_see.unwrap_or(Revision::MAX)).is_some_and(|advance| advance < revision)
    }
}
