//! The bulk write: a module's columns become new blocks.

use std::sync::Arc;

use crate::block::Block;
use crate::many::gather_row;
use crate::mask::Mask;
use crate::selection::Piece;
use crate::warming::PAGES_AHEAD;
use crate::workspace::{BYTES_PER_STEP, Workspace};
use crate::{BatchRows, Binding, Error, Snapshot};

impl BatchRows {
    pub(crate) fn write_back(
        &self,
        snapshot: &Snapshot,
        workspace: &mut Workspace,
        term: usize,
        data: &[u8],
    ) -> Result<(), Error> {
        if !workspace.timeline.holds(self.read) {
            return Err(Error::invalid("the batch was read by another transaction, or has been rolled back"));
        }
        let had = self.present.iter().find(|(number, _)| *number == term).map(|(_, present)| present);
        let Some(term) = self.query.terms.get(term).filter(|term| term.op.writes()) else {
            return Err(Error::invalid(format!("term {term} of the query is not one that it may write")));
        };
        let (binding, rows) = (&term.binding, self.selection.rows);
        let data = data.get(if term.op.is_optional() { rows } else { 0 }..).unwrap_or_default();
        let seen = binding.view.seen();
        seen.validate_batch(data, rows)?;

        workspace.writes.sort_by_cell();
        let (shared, mut chunks) = (&snapshot.shared, &data[rows * seen.layout.fixed_size..]);
        let mut blocks = Vec::with_capacity(self.selection.pieces.len());
        let mut size = 0;
        for (index, piece) in self.selection.pieces.iter().enumerate() {
            let old = workspace.sight(&shared.state.read(), snapshot.at).block((piece.page, binding.id));
            let old = old.unwrap_or_default();
            if index % PAGES_AHEAD == 0 {
                shared.pool.warm(&old);
            }
            // A component that was added since the batch was read must not get the batch's defaults.
            let written = had.map_or(piece.mask, |had| had[index]) & old.present;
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
                    self.write_rows(binding, piece, written, data, &mut chunks, Arc::make_mut(&mut block))?;
                    block
                }
            };
            // One row may cost a whole block, so the length of `data` says little.
            let bytes = block.size() + block.chunk_bytes(binding.layout(), written);
            size += bytes;
            workspace.spend(bytes / BYTES_PER_STEP + workspace.writes.count_in((piece.page, binding.id)));
            workspace.make_room(size)?;
            blocks.push((piece.page, block, written));
        }
        // Nothing is logged until every piece has succeeded.
        for (page, block, written) in blocks.into_iter().filter(|(.., written)| *written != Mask::EMPTY) {
            if let Some(index) = page.unborn() {
                workspace.nursery.seal(index);
            }
            if let Some(replaced) =
                workspace.writes.write_block((page, binding.id), binding.layout(), block, written)
            {
                shared.pool.recycle(replaced);
            }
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
        written: Mask,
        data: &[u8],
        chunks: &mut &[u8],
        block: &mut Block,
    ) -> Result<(), Error> {
        let seen = &binding.view.seen().layout;
        let (mut new, mut old) = (Vec::new(), Vec::new());
        for (place, row) in piece.rows.clone().zip(piece.mask.rows()) {
            gather_row(seen, data, (place, self.selection.rows), chunks, &mut new);
            old.clear();
            if written.has(row)
                && block.read(binding.layout(), row, &mut old)
                && !(binding.view.is_whole() && old == new)
            {
                block.write(binding.layout(), row, Some(&binding.view.write(Some(&old), &new)?));
            }
        }
        Ok(())
    }
}
