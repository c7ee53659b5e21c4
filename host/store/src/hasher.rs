//! Hashing rows.

use std::borrow::Cow;

use xxhash_rust::xxh3::Xxh3;

use crate::{Schema, Value};

/// Hashes rows so that every NaN counts as the same value.
#[derive(Default)]
pub struct Hasher(Xxh3);

impl Hasher {
    /// Adds a number.
    pub fn number(&mut self, number: u64) {
        self.0.update(&number.to_le_bytes());
    }

    /// Adds a valid row, with its type's name.
    pub fn row(&mut self, schema: &Schema, row: &[u8]) {
        self.bytes(schema.name.as_bytes());
        self.bytes(&without_nan_payloads(schema, row));
    }

    pub(crate) fn chunks_of(&mut self, schema: &Schema, row: &[u8]) {
        self.0.update(&without_nan_payloads(schema, row)[schema.layout.fixed_size..]);
    }

    /// Adds some bytes, and their length.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.update(bytes);
    }

    /// The hash of all that was added.
    pub fn finish(&self) -> u128 {
        self.0.digest128()
    }
}

fn without_nan_payloads<'a>(schema: &Schema, row: &'a [u8]) -> Cow<'a, [u8]> {
    let Some(Ok(mut values)) = schema.may_hold_nan(row).then(|| schema.decode_row(row)) else {
        return row.into();
    };
    for value in &mut values {
        value.for_each_scalar(&mut |scalar| match scalar {
            Value::F32(x) if x.is_nan() => *x = f32::from_bits(0x7fc0_0000),
            Value::F64(x) if x.is_nan() => *x = f64::from_bits(0x7ff8 << 48),
            _ => {}
        });
    }
    schema.encode_row(&values).map_or(row.into(), Cow::from)
}
