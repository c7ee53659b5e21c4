//! Rows: one component or event as bytes.

use wardian_abi::{put_chunk, take_chunk};

use super::codec::{Encoding, bad_choice};
use super::keys::{MAX_KEY_SIZE, after_length};
use super::layout::LeafKind;
use super::{Field, Invalid, Leaf, Place, Schema, Value};

impl Schema {
    /// Checks a row that came from outside the host.
    #[inline]
    pub fn validate_row(&self, row: &[u8]) -> Result<(), Invalid> {
        if self.layout.is_plain && row.len() == self.layout.fixed_size {
            return Ok(());
        }
        self.validate_batch(row, 1)
    }

    /// Checks exactly `rows` rows laid out as columns.
    pub(crate) fn validate_batch(&self, bytes: &[u8], rows: usize) -> Result<(), Invalid> {
        let (fixed, mut rest) = self.split_fixed(bytes, rows)?;
        for leaf in self.layout.leaves.iter().filter(|leaf| matches!(leaf.kind, LeafKind::Choice(_))) {
            self.validate_column(leaf, &fixed[rows * leaf.offset..][..rows * leaf.width])?;
        }
        if self.layout.chunks > 0 {
            for field in (0..rows).flat_map(|_| self.chunk_fields()).map(|field| &self.fields[field]) {
                self.validate_chunk(field, take_chunk(&mut rest).ok_or_else(|| self.cut_short(field))?)?;
            }
        }
        match rest.len() {
            0 => Ok(()),
            extra => Err(Invalid::new(format!(
                "the data for {rows} of `{}` has {extra} bytes too many",
                self.name
            ))),
        }
    }

    pub(crate) fn validate_column(&self, leaf: &Leaf, column: &[u8]) -> Result<(), Invalid> {
        check_column(leaf, column).map_err(|why| self.in_field(&self.fields[leaf.field], why))
    }

    pub(crate) fn validate_chunk(&self, field: &Field, chunk: &[u8]) -> Result<(), Invalid> {
        self.validate(&field.ty, chunk).map_err(|why| self.in_field(field, why))?;
        if chunk.len() > MAX_KEY_SIZE && field.is_indexed() && after_length(chunk).len() > MAX_KEY_SIZE {
            let why = format!("it is indexed, and longer than the limit of {MAX_KEY_SIZE} bytes");
            return Err(self.in_field(field, Invalid::past_limit(why)));
        }
        Ok(())
    }

    /// The values of a row's fields, in declared order.
    pub fn decode_row(&self, row: &[u8]) -> Result<Vec<Value>, Invalid> {
        let (fixed, mut rest) = self.split_fixed(row, 1)?;
        let decode = |(field, place): (&Field, &Place)| {
            let value = match *place {
                Place::Fixed { offset, size } => {
                    self.read(&field.ty, &fixed[offset..][..size], Encoding::Leaves, true)
                }
                Place::Chunk(_) => {
                    self.decode(&field.ty, take_chunk(&mut rest).ok_or_else(|| self.cut_short(field))?)
                }
            };
            value.map_err(|why| self.in_field(field, why))
        };
        self.fields.iter().zip(&self.layout.places).map(decode).collect()
    }

    /// The row that holds `values`, one for each field in declared order.
    pub fn encode_row(&self, values: &[Value]) -> Result<Vec<u8>, Invalid> {
        if values.len() != self.fields.len() {
            let (expected, found) = (self.fields.len(), values.len());
            return Err(Invalid::new(format!("`{}` has {expected} fields, found {found} values", self.name)));
        }
        let (mut row, mut chunks) = (Vec::with_capacity(self.layout.fixed_size), Vec::new());
        for ((field, place), value) in self.fields.iter().zip(&self.layout.places).zip(values) {
            let mut written = Ok(());
            match place {
                Place::Fixed { .. } => written = self.write(&field.ty, value, Encoding::Leaves, &mut row),
                Place::Chunk(_) => put_chunk(&mut chunks, |out| written = self.encode(&field.ty, value, out)),
            }
            written.map_err(|why| self.in_field(field, why))?;
        }
        row.append(&mut chunks);
        // Only reading finds a map with a repeated key.
        self.validate_row(&row)?;
        Ok(row)
    }

    /// False if a valid row is sure to hold no NaN.
    pub(crate) fn may_hold_nan(&self, row: &[u8]) -> bool {
        // Wherever a float lies, the last two of its bytes show whether it can be a NaN.
        let suspect = |bytes: &[u8]| bytes[1] & 0x7f == 0x7f && bytes[0] & 0x80 != 0;
        let mut floats = self.layout.leaves.iter().filter(|leaf| leaf.kind == LeafKind::Float);
        floats.any(|leaf| suspect(&row[leaf.offset + leaf.width - 2..]))
            || row[self.layout.fixed_size..].windows(2).any(suspect)
    }

    pub(crate) fn chunk_fields(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(|field| matches!(self.layout.places[*field], Place::Chunk(_)))
    }

    fn split_fixed<'a>(&self, bytes: &'a [u8], rows: usize) -> Result<(&'a [u8], &'a [u8]), Invalid> {
        let size = rows * self.layout.fixed_size;
        bytes.split_at_checked(size).ok_or_else(|| {
            Invalid::new(format!(
                "expected {size} bytes for {rows} of `{}`, found {}",
                self.name,
                bytes.len()
            ))
        })
    }

    pub(super) fn in_field(&self, field: &Field, why: Invalid) -> Invalid {
        Invalid { why: format!("field `{}` of `{}`: {why}", field.name, self.name), ..why }
    }

    fn cut_short(&self, field: &Field) -> Invalid {
        self.in_field(field, Invalid::new("its length runs past the end of the data".into()))
    }
}

fn check_column(leaf: &Leaf, column: &[u8]) -> Result<(), Invalid> {
    let LeafKind::Choice(choices) = leaf.kind else { return Ok(()) };
    let highest = match leaf.width {
        1 => column.iter().copied().max().map(u32::from),
        _ => column.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).max(),
    };
    highest.filter(|found| *found >= choices).map_or(Ok(()), |found| Err(bad_choice(found, choices)))
}
