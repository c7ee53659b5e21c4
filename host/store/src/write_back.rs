//! The bulk write: a module's columns become new blocks.

use std::sync::Arc;

use wardian_abi::{put_chunk, take_chunk};

use crate::block::Block;
use crate::mask::Mask;
use crate::selection::Piece;
use crate::workspace::Workspace;
use crate::{BatchRows, Binding, Error, Invalid, Snapshot};

impl BatchRows {
    pub(crate) fn write_back(
        &self,
        snapshot: &Snapshot,
        workspace: &mut Workspace,
        term: usize,
        data: &[u8],
    ) -> Result<(), Error> {
        let Some(term) = self.query.terms.get(term).filter(|term| term.op.writes()) else {
            return Err(Invalid(format!("term {term} of the query is not one that it may write")).into());
        };
        let (binding, rows) = (&term.binding, self.selection.rows);
        let data = data.get(if term.op.is_optional() { rows } else { 0 }..).unwrap_or_default();
        let seen = binding.view.seen();
        if let extra @ [_, ..] = seen.validate_columns(data, rows)? {
            return Err(
                Invalid(format!("a batch of `{}` has {} bytes too many", seen.name, extra.len())).into()
            );
        }

        workspace.writes.sort_by_cell();
        let (shared, mut chunks) = (&snapshot.shared, &data[rows * seen.layout.fixed_size..]);
        let mut blocks = Vec::with_capacity(self.selection.pieces.len());
        for piece in &self.selection.pieces {
            let old = workspace
                .block(&shared.state.read(), snapshot.at, (piece.page, binding.id))
                .unwrap_or_default();
            let written = piece.mask & old.present;
            let block = match binding.view.columns() {
                _ if written.is_empty() && seen.layout.chunks == 0 => continue,
                Some(columns) if written == piece.mask => {
                    let keeps_some = written != old.present || columns.len() < binding.layout().leaves.len();
                    let mut block = shared.pool.copy(&old, keeps_some);
                    self.write_columns(binding, columns, piece, data, Arc::make_mut(&mut block));
                    block
                }
                _ => {
                    let mut block = shared.pool.copy(&old, true);
                    self.write_rows(binding, piece, data, &mut chunks, Arc::make_mut(&mut block))?;
                    block
                }
            };
            blocks.push((piece.page, block, written));
        }
        // Nothing is logged until every piece has succeeded.
        for (page, block, written) in blocks.into_iter().filter(|(.., written)| *written != Mask::EMPTY) {
            if let Some(index) = page.unborn() {
                workspace.nursery.seal(index);
            }
            if let Some(replaced) = workspace.writes.write_block((page, binding.id), block, written) {
                shared.pool.recycle(replaced);
            }
        }
        if seen.layout.chunks > 0 {
            workspace.writes.account_for(data.len());
        }
        Ok(())
    }

    fn write_columns(
        &self,
        binding: &Binding,
        offsets: &[usize],
        piece: &Piece,
        data: &[u8],
        block: &mut Block,
    ) {
        let rows = self.selection.rows;
        for (leaf, offset) in binding.view.seen().layout.leaves.iter().zip(offsets) {
            let column = &data[rows * leaf.offset..][..rows * leaf.width];
            self.selection.scatter(piece, leaf.width, column, block.column_mut(*offset, leaf.width));
        }
    }

    fn write_rows(
        &self,
        binding: &Binding,
        piece: &Piece,
        data: &[u8],
        chunks: &mut &[u8],
        block: &mut Block,
    ) -> Result<(), Error> {
        let seen = &binding.view.seen().layout;
        let (mut new, mut old) = (Vec::new(), Vec::new());
        for (place, row) in piece.rows.clone().zip(piece.mask.rows()) {
            new.clear();
            for leaf in &seen.leaves {
                new.extend_from_slice(
                    &data[self.selection.rows * leaf.offset + place * leaf.width..][..leaf.width],
                );
            }
            for _ in 0..seen.chunks {
                put_chunk(&mut new, |out| out.extend_from_slice(take_chunk(chunks).unwrap_or_default()));
            }
            old.clear();
            if block.read(binding.layout(), row, &mut old) && !(binding.view.is_whole() && old == new) {
                block.write(binding.layout(), row, Some(&binding.view.write(Some(&old), &new)?));
            }
        }
        Ok(())
    }
}
