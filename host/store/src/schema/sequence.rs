//! Ranges of the items of a list or bytes field, found without decoding them.

use std::ops::Range;

use wardian_abi::put_chunk;

use super::codec::check_size;
use super::keys::after_length;
use super::{Invalid, Schema, Type};
use crate::Error;
use crate::stored::Stored;

/// A valid postcard list or bytes.
struct Sequence<'a> {
    schema: &'a Schema,
    item: &'a Type,
    len: usize,
    items: &'a [u8],
}

/// The size of every postcard value of a flat type, if they all have one.
fn constant_size(ty: &Type) -> Option<usize> {
    match ty {
        Type::Bool | Type::Uint(1) | Type::Int(1) => Some(1),
        Type::F32 => Some(4),
        Type::F64 => Some(8),
        Type::Array(item, len) if !matches!(**item, Type::Array(..)) => {
            Some(constant_size(item)? * *len as usize)
        }
        _ => None,
    }
}

fn item_of(sequence: &Type) -> Option<&Type> {
    match sequence {
        Type::Bytes => Some(&Type::Uint(1)),
        Type::List(item) => Some(item),
        _ => None,
    }
}

fn put_length(out: &mut Vec<u8>, len: usize) {
    out.extend_from_slice(postcard::to_slice(&len, &mut [0; 10]).map_or(&[], |bytes| bytes));
}

impl<'a> Sequence<'a> {
    fn new(schema: &'a Schema, field: usize, bytes: impl FnOnce() -> &'a [u8]) -> Result<Self, Error> {
        let field = &schema.fields[field];
        let item = item_of(&field.ty).ok_or_else(|| {
            Error::WrongType(format!(
                "field `{}` of `{}`: only a list or bytes has ranges",
                field.name, schema.name
            ))
        })?;
        let bytes = bytes();
        let len = postcard::take_from_bytes(bytes).map_or(0, |(len, _)| len);
        Ok(Self { schema, item, len, items: after_length(bytes) })
    }

    /// Where some of the items lie in `self.items`.
    fn span(&self, range: Range<usize>) -> Result<Range<usize>, Invalid> {
        if let Some(size) = constant_size(self.item) {
            return Ok(range.start * size..range.end * size);
        }
        let start = self.schema.size_of_values(self.item, self.items, range.start)?;
        Ok(start..start + self.schema.size_of_values(self.item, &self.items[start..], range.len())?)
    }
}

impl Schema {
    /// Whether a field is a list or bytes whose items are found by arithmetic, and not by walking them.
    pub fn has_even_items(&self, field: usize) -> bool {
        self.fields.get(field).and_then(|field| item_of(&field.ty)).and_then(constant_size).is_some()
    }

    /// Appends the items in `range` that exist, as a value of the field's type. Returns the whole
    /// length, and how many bytes had to be looked through to find them.
    pub(crate) fn slice(
        &self,
        row: Stored,
        field: usize,
        range: Range<usize>,
        out: &mut Vec<u8>,
    ) -> Result<(usize, usize), Error> {
        let whole = Sequence::new(self, field, || self.field_bytes(field, row))?;
        let end = range.end.min(whole.len);
        let range = range.start.min(end)..end;
        put_length(out, range.len());
        let span = whole.span(range)?;
        let searched = if self.has_even_items(field) { 0 } else { span.end };
        out.extend_from_slice(&whole.items[span]);
        Ok((whole.len, searched))
    }

    /// The row with `range` of a field replaced by `items`, which should be a value of its type.
    pub(crate) fn splice(
        &self,
        row: &[u8],
        field: usize,
        range: Range<usize>,
        items: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let declared = &self.fields[field];
        let in_field = |why| self.in_field(declared, why);
        let old = Sequence::new(self, field, || self.field_bytes(field, Stored::Row(row)))?;
        self.validate(&declared.ty, items).map_err(in_field)?;
        let new = Sequence::new(self, field, || items)?;
        if range.start > range.end || range.end > old.len {
            let (field, name, len) = (&declared.name, &self.name, old.len);
            return Err(Error::OutOfRange(format!(
                "field `{field}` of `{name}`: expected a range within 0..{len}, found {range:?}"
            )));
        }
        let (span, mut value) = (old.span(range.clone())?, Vec::new());
        put_length(&mut value, old.len - range.len() + new.len);
        [&old.items[..span.start], new.items, &old.items[span.end..]]
            .iter()
            .for_each(|part| value.extend_from_slice(part));
        // Flat items that are valid apart are valid together.
        match constant_size(old.item) {
            Some(_) if !declared.is_indexed() => check_size(value.len()).map_err(in_field)?,
            _ => self.validate_chunk(declared, &value)?,
        }

        let mut spliced = row[..self.layout.fixed_size].to_vec();
        for other in self.chunk_fields() {
            let chunk = if other == field { &value } else { self.field_bytes(other, Stored::Row(row)) };
            put_chunk(&mut spliced, |out| out.extend_from_slice(chunk));
        }
        Ok(spliced)
    }
}
