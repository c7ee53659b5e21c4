//! A batch as a module sees it, in the layout that `wardian.wit` gives.

use std::sync::Arc;

use wardian_abi::{BatchHeader, TermOp};

use crate::block::{Block, repeat_start};
use crate::many::scatter_row;
use crate::mask::Mask;
use crate::query::Term;
use crate::scan::{Plan, Source};
use crate::selection::{Piece, Selection};
use crate::timeline::Moment;
use crate::{Error, Query};

/// Some rows of a query, ready to be copied straight to where a module reads them.
pub struct Batch {
    rows: BatchRows,
    sources: Vec<Source>,
    /// For each term with data: its rows, if they are not plain copies of columns.
    encoded: Vec<Option<Vec<u8>>>,
    next: u64,
    visited: usize,
}

/// Which rows a batch held, which is all that writing it back needs.
#[derive(Clone)]
pub struct BatchRows {
    pub(crate) query: Query,
    pub(crate) selection: Arc<Selection>,
    pub(crate) read: Moment,
    /// For each term that writes where present: the rows of each piece that had the component.
    pub(crate) present: Vec<(usize, Vec<Mask>)>,
}

impl Batch {
    pub(crate) fn new(query: &Query, plan: Plan, read: Moment) -> Result<Self, Error> {
        let Plan { selection, sources, states, next, visited } = plan;
        let rows =
            BatchRows { query: query.clone(), selection: Arc::new(selection), read, present: Vec::new() };
        let mut batch = Self { rows, sources, encoded: Vec::new(), next, visited };
        let encode = |((index, term), states): ((usize, &Term), Vec<u8>)| match term.binding.view.columns() {
            _ if !term.op.has_values() => Ok(Some(states)),
            Some(_) => Ok(None),
            None => batch.encode(index, term).map(Some),
        };
        batch.encoded = query.data_terms().enumerate().zip(states).map(encode).collect::<Result<_, _>>()?;
        let with_data = query.terms.iter().enumerate().filter(|(_, term)| term.op.has_data());
        for (index, (number, _)) in
            with_data.enumerate().filter(|(_, (_, term))| term.op == TermOp::MaybeWrite)
        {
            let present = batch.pieces(index).map(|(.., present)| present).collect();
            batch.rows.present.push((number, present));
        }
        Ok(batch)
    }

    /// The number of rows, and where the walk goes on.
    pub fn header(&self) -> BatchHeader {
        BatchHeader { next: self.next, rows: self.rows.selection.rows as u32 }
    }

    /// What [`Transaction::write_batch`](crate::Transaction::write_batch) takes.
    pub fn rows(&self) -> &BatchRows {
        &self.rows
    }

    /// The pages that were looked at to find the rows.
    pub fn pages_visited(&self) -> usize {
        self.visited
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        let terms = self.rows.query.data_terms().enumerate();
        BatchHeader::SIZE + terms.map(|(index, term)| 4 + self.term_size(index, term)).sum::<usize>()
    }

    fn term_size(&self, index: usize, term: &Term) -> usize {
        let rows = self.rows.selection.rows;
        let values =
            self.encoded[index].as_ref().map_or(rows * term.binding.view.seen().layout.fixed_size, Vec::len);
        values + if term.op.is_optional() { rows } else { 0 }
    }

    /// The pieces, each with the block of one term and the rows that have that component.
    fn pieces(&self, index: usize) -> impl Iterator<Item = (&Piece, Option<&Block>, Mask)> {
        let sources = self.sources.iter().skip(index).step_by(self.rows.query.data_terms().count());
        let pieces = self.rows.selection.pieces.iter().zip(sources);
        pieces.map(|(piece, source)| (piece, source.block.as_deref(), source.visible & piece.mask))
    }

    /// Replaces what `bytes` holds with the batch.
    pub fn write_to_vec(&self, bytes: &mut Vec<u8>) {
        bytes.resize(self.size(), 0);
        self.write_to(bytes);
    }

    /// Fills `out`, which is [`Batch::size`] bytes long.
    pub fn write_to(&self, mut out: &mut [u8]) {
        let mut take = |len: usize| out.split_off_mut(..len).expect("the buffer has the batch's size");
        take(BatchHeader::SIZE).copy_from_slice(&self.header().to_bytes());
        for (index, term) in self.rows.query.data_terms().enumerate() {
            let mut size = self.term_size(index, term);
            take(4).copy_from_slice(&(size as u32).to_le_bytes());
            if term.op.is_optional() {
                self.write_presence(index, take(self.rows.selection.rows));
                size -= self.rows.selection.rows;
            }
            match &self.encoded[index] {
                Some(encoded) => take(size).copy_from_slice(encoded),
                None => self.write_columns(index, term, take(size)),
            }
        }
    }

    fn write_presence(&self, index: usize, out: &mut [u8]) {
        for (piece, _, present) in self.pieces(index) {
            let flags = &mut out[piece.rows.clone()];
            if present == piece.mask || present.is_empty() {
                flags.fill(u8::from(!present.is_empty()));
            } else {
                flags
                    .iter_mut()
                    .zip(piece.mask.rows())
                    .for_each(|(flag, row)| *flag = u8::from(present.has(row)));
            }
        }
    }

    fn write_columns(&self, index: usize, term: &Term, out: &mut [u8]) {
        let (view, selection) = (&term.binding.view, &*self.rows.selection);
        for (piece, block, present) in self.pieces(index) {
            for (leaf, offset) in view.seen().layout.leaves.iter().zip(view.columns().unwrap_or_default()) {
                let column = &mut out[selection.rows * leaf.offset..][..selection.rows * leaf.width];
                if let Some(block) = block.filter(|_| present == piece.mask) {
                    selection.gather(piece, leaf.width, block.column(*offset, leaf.width), column);
                    continue;
                }
                let values = &mut column[piece.rows.start * leaf.width..piece.rows.end * leaf.width];
                values[..leaf.width].copy_from_slice(&view.owner().default_row()[*offset..][..leaf.width]);
                repeat_start(values, leaf.width);
                let Some(source) = block.map(|block| block.column(*offset, leaf.width)) else { continue };
                for (value, row) in values.chunks_exact_mut(leaf.width).zip(piece.mask.rows()) {
                    if present.has(row) {
                        value.copy_from_slice(&source[row * leaf.width..][..leaf.width]);
                    }
                }
            }
        }
    }

    /// Lays a term out row by row: the way for postcard fields, and for types that need converting.
    fn encode(&self, index: usize, term: &Term) -> Result<Vec<u8>, Error> {
        let (view, rows) = (&term.binding.view, self.rows.selection.rows);
        let seen = &view.seen().layout;
        let (mut out, mut stored) = (vec![0; rows * seen.fixed_size], Vec::new());
        for (piece, block, present) in self.pieces(index) {
            for (place, row) in piece.rows.clone().zip(piece.mask.rows()) {
                stored.clear();
                let found = present.has(row)
                    && block.is_some_and(|b| b.read(term.binding.layout(), row, &mut stored));
                let value = view.read(if found { &stored } else { view.owner().default_row() })?;
                let chunks = scatter_row(seen, &value, place, rows, &mut out);
                out.extend_from_slice(chunks);
            }
        }
        Ok(out)
    }
}
