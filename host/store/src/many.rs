//! One component of many entities at once, laid out as a batch has it.

use wardian_abi::{put_chunk, take_chunk};

use crate::block::copy_leaf;
use crate::reads::PointRead;
use crate::schema::Layout;
use crate::stored::Stored;
use crate::workspace::past_limit;
use crate::{Binding, Entity, Error, Transaction};

/// A long list lets commits in between its parts.
const IDS_PER_LOCK: usize = 1024;

/// Puts a row in its place among `rows` rows of columns, and returns the chunks that are left of it.
pub(crate) fn scatter_row<'a>(
    layout: &Layout,
    row: &'a [u8],
    place: usize,
    rows: usize,
    columns: &mut [u8],
) -> &'a [u8] {
    for leaf in &layout.leaves {
        copy_leaf(
            &mut columns[rows * leaf.offset + place * leaf.width..][..leaf.width],
            &row[leaf.offset..][..leaf.width],
        );
    }
    &row[layout.fixed_size..]
}

/// Replaces `row` with one of `rows` rows of valid columns, taking its chunks off the front of `chunks`.
pub(crate) fn gather_row(
    layout: &Layout,
    columns: &[u8],
    (place, rows): (usize, usize),
    chunks: &mut &[u8],
    row: &mut Vec<u8>,
) {
    row.resize(layout.fixed_size, 0);
    for leaf in &layout.leaves {
        copy_leaf(
            &mut row[leaf.offset..][..leaf.width],
            &columns[rows * leaf.offset + place * leaf.width..][..leaf.width],
        );
    }
    for _ in 0..layout.chunks {
        put_chunk(row, |out| out.extend_from_slice(take_chunk(chunks).unwrap_or_default()));
    }
}

/// Inlined, so that a constant width makes the copy one instruction.
#[inline(always)]
fn fill_column<'a>(column: &mut [u8], rows: impl Iterator<Item = Stored<'a>>, offset: usize, width: usize) {
    for (to, row) in column.chunks_exact_mut(width).zip(rows) {
        to.copy_from_slice(row.leaf(offset, width));
    }
}

impl Transaction {
    /// Replaces `out` with what an optional term's chunk would hold for these entities: a byte for each,
    /// 1 where it has the component, then the columns. As with `get`, a disabled component is present.
    pub fn get_many(
        &mut self,
        entities: &[Entity],
        component: &Binding,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        self.admit(component)?;
        let (view, rows, limit) = (&*component.view, entities.len(), self.parts().1.limit);
        let seen = &view.seen().layout;
        self.make_room(rows.saturating_mul(1 + seen.fixed_size + size_of::<PointRead>()))?;
        out.clear();
        out.resize(rows * (1 + seen.fixed_size), 0);
        self.parts().1.writes.sort_by_cell();
        // A small view of a large row takes work that `out` does not show.
        let (mut buffer, mut converted) = (Vec::new(), 0);
        for (first, entities) in (0..).step_by(IDS_PER_LOCK).zip(entities.chunks(IDS_PER_LOCK)) {
            self.look(|sight, reads| {
                let found = sight.rows_of(reads, entities, component.id);
                out[first..].iter_mut().zip(&found).for_each(|(flag, row)| *flag = u8::from(row.is_some()));
                let found = found.iter().map(|row| row.unwrap_or(Stored::Row(view.owner().default_row())));
                if let Some(offsets) = view.columns() {
                    for (leaf, offset) in seen.leaves.iter().zip(offsets) {
                        let column = &mut out[rows * (1 + leaf.offset) + first * leaf.width..];
                        match leaf.width {
                            4 => fill_column(column, found.clone(), *offset, 4),
                            8 => fill_column(column, found.clone(), *offset, 8),
                            width => fill_column(column, found.clone(), *offset, width),
                        }
                    }
                    return Ok(());
                }
                for (place, stored) in (first..).zip(found) {
                    buffer.clear();
                    stored.append(component.layout(), &mut buffer);
                    converted += if view.is_whole() { 0 } else { buffer.len() };
                    let row = view.read(&buffer)?;
                    let chunks = scatter_row(seen, &row, place, rows, &mut out[rows..]);
                    if out.len() + chunks.len() + converted > limit {
                        return Err(past_limit(limit));
                    }
                    out.extend_from_slice(chunks);
                }
                Ok(())
            })
            .inspect_err(|_| self.parts().1.spend((out.len() + converted) / 8))?;
        }
        self.parts().1.spend(converted / 8);
        Ok(())
    }

    /// Adds or replaces a component of all these entities or, on an error, of none.
    /// `data` is laid out as a write term's chunk: columns, with no bytes for presence.
    pub fn set_many(&mut self, entities: &[Entity], component: &Binding, data: &[u8]) -> Result<(), Error> {
        let (seen, rows) = (component.view.seen(), entities.len());
        seen.validate_batch(data, rows)?;
        let (mut chunks, mut row) = (&data[rows * seen.layout.fixed_size..], Vec::new());
        self.atomically(|tx| {
            entities.iter().enumerate().try_for_each(|(place, entity)| {
                gather_row(&seen.layout, data, (place, rows), &mut chunks, &mut row);
                tx.set(*entity, component, &row)
            })
        })
    }
}
