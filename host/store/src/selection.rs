//! The rows of a batch, and copying a column between their pages and the batch.

use std::ops::Range;

use crate::entity::{PAGE_SLOTS, PageId};
use crate::mask::{Mask, bits_of};

/// Shorter runs than this, on average, are quicker to copy value by value.
const SHORT_RUN: usize = 16;

#[derive(Default)]
pub(crate) struct Selection {
    pub pieces: Vec<Piece>,
    pub rows: usize,
    /// The pieces' row numbers, or the starts and ends of their runs.
    numbers: Vec<u16>,
}

/// The rows that one page gives to a batch.
pub(crate) struct Piece {
    pub page: PageId,
    pub mask: Mask,
    /// Where they are in the batch.
    pub rows: Range<usize>,
    numbers: Range<usize>,
    as_runs: bool,
}

impl Selection {
    pub fn with_room_for(pages: usize) -> Self {
        Self { pieces: Vec::with_capacity(pages), rows: 0, numbers: Vec::with_capacity(2 * pages) }
    }

    pub fn push(&mut self, page: PageId, mask: Mask) {
        let (start, count) = (self.numbers.len(), mask.count());
        let as_runs = count == PAGE_SLOTS || mask.run_count() <= count / SHORT_RUN + 1;
        if count == PAGE_SLOTS {
            self.numbers.extend([0, PAGE_SLOTS as u16]);
        } else if as_runs {
            mask.runs().for_each(|run| self.numbers.extend([run.start as u16, run.end as u16]));
        } else {
            self.numbers.resize(start + count, 0);
            let mut numbers = self.numbers[start..].iter_mut();
            for (word, first) in mask.0.into_iter().zip((0..).step_by(64)) {
                bits_of(word).zip(&mut numbers).for_each(|(bit, number)| *number = first + bit as u16);
            }
        }
        let rows = self.rows..self.rows + count;
        self.rows = rows.end;
        self.pieces.push(Piece { page, mask, rows, numbers: start..self.numbers.len(), as_runs });
    }

    /// Copies a piece's values from a page's column to the batch's.
    pub fn gather(&self, piece: &Piece, width: usize, page: &[u8], batch: &mut [u8]) {
        let numbers = &self.numbers[piece.numbers.clone()];
        let batch = &mut batch[piece.rows.start * width..piece.rows.end * width];
        match (piece.as_runs, width) {
            (false, 4) => gather::<4>(numbers, page, batch),
            (false, 8) => gather::<8>(numbers, page, batch),
            _ => {
                spans(numbers, piece.as_runs, width, |there, here| batch[here].copy_from_slice(&page[there]))
            }
        }
    }

    /// Copies a piece's values from the batch's column to a page's.
    pub fn scatter(&self, piece: &Piece, width: usize, batch: &[u8], page: &mut [u8]) {
        let numbers = &self.numbers[piece.numbers.clone()];
        let batch = &batch[piece.rows.start * width..piece.rows.end * width];
        match (piece.as_runs, width) {
            (false, 4) => scatter::<4>(numbers, batch, page),
            (false, 8) => scatter::<8>(numbers, batch, page),
            _ => {
                spans(numbers, piece.as_runs, width, |there, here| page[there].copy_from_slice(&batch[here]))
            }
        }
    }
}

/// Calls `copy` with each span of bytes in the page, and the span in the piece that matches it.
fn spans(numbers: &[u16], as_runs: bool, width: usize, mut copy: impl FnMut(Range<usize>, Range<usize>)) {
    let mut done = 0;
    for run in numbers.chunks_exact(if as_runs { 2 } else { 1 }) {
        let start = usize::from(run[0]);
        let len = width * run.get(1).map_or(1, |end| usize::from(*end) - start);
        copy(start * width..start * width + len, done..done + len);
        done += len;
    }
}

// A column's length is a power of two, so masking a row changes nothing but spares a bounds check.

fn gather<const WIDTH: usize>(rows: &[u16], page: &[u8], batch: &mut [u8]) {
    let page = page.as_chunks::<WIDTH>().0;
    let Some(last) = page.len().checked_sub(1) else { return };
    let values = batch.as_chunks_mut().0.iter_mut();
    values.zip(rows).for_each(|(value, row)| *value = page[usize::from(*row) & last]);
}

fn scatter<const WIDTH: usize>(rows: &[u16], batch: &[u8], page: &mut [u8]) {
    let page = page.as_chunks_mut::<WIDTH>().0;
    let Some(last) = page.len().checked_sub(1) else { return };
    batch.as_chunks().0.iter().zip(rows).for_each(|(value, row)| page[usize::from(*row) & last] = *value);
}
