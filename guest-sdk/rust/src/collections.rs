//! Fields that hold other values.

use std::ops::{Deref, DerefMut};

use wardian_abi::MAX_FIXED_SIZE;

use crate::Field;
use crate::field::{Definitions, Place, decode_plain, encode_plain};

/// Raw bytes, which cross to the host in one copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytes(pub Vec<u8>);

impl Deref for Bytes {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl Field for Bytes {
    fn declare(_: &mut Definitions) -> String {
        "bytes".into()
    }

    fn initial() -> Self {
        Self::default()
    }

    fn encode(&self, out: &mut Vec<u8>) {
        encode_plain(&self.len(), out);
        out.extend_from_slice(self);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        Self(decode_plain::<&[u8]>(bytes).into())
    }
}

impl Field for String {
    fn declare(_: &mut Definitions) -> String {
        "string".into()
    }

    fn initial() -> Self {
        Self::new()
    }

    fn encode(&self, out: &mut Vec<u8>) {
        encode_plain(self.as_str(), out);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        decode_plain::<&str>(bytes).into()
    }
}

impl<T: Field> Field for Option<T> {
    fn declare(definitions: &mut Definitions) -> String {
        format!("option<{}>", T::declare(definitions))
    }

    fn initial() -> Self {
        None
    }

    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        self.iter().for_each(|value| value.encode(out));
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        bool::decode(bytes).then(|| T::decode(bytes))
    }
}

impl<T: Field> Field for Vec<T> {
    fn declare(definitions: &mut Definitions) -> String {
        format!("list<{}>", T::declare(definitions))
    }

    fn initial() -> Self {
        Self::new()
    }

    fn encode(&self, out: &mut Vec<u8>) {
        encode_plain(&self.len(), out);
        self.iter().for_each(|value| value.encode(out));
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        (0..decode_plain::<usize>(bytes)).map(|_| T::decode(bytes)).collect()
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    const SIZE: Option<usize> = match T::SIZE {
        Some(size) if size * N <= MAX_FIXED_SIZE => Some(size * N),
        _ => None,
    };

    fn declare(definitions: &mut Definitions) -> String {
        format!("array<{}, {N}>", T::declare(definitions))
    }

    fn initial() -> Self {
        std::array::from_fn(|_| T::initial())
    }

    fn encode(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.encode(out));
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        std::array::from_fn(|_| T::decode(bytes))
    }

    #[inline(always)]
    fn load(columns: &[u8], at: &mut Place) -> Self {
        // `from_fn` is not always inlined, and a call in a query's loop keeps it from vectorising.
        let mut values = Self::initial();
        for value in &mut values {
            *value = T::load(columns, at);
        }
        values
    }

    #[inline(always)]
    fn store(&self, columns: &mut [u8], at: &mut Place) {
        for value in self {
            value.store(columns, at);
        }
    }
}

/// The same as `T`, so that a record or enum can hold itself.
impl<T: Field> Field for Box<T> {
    const SIZE: Option<usize> = T::SIZE;

    fn declare(definitions: &mut Definitions) -> String {
        T::declare(definitions)
    }

    fn initial() -> Self {
        T::initial().into()
    }

    fn encode(&self, out: &mut Vec<u8>) {
        T::encode(self, out);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        T::decode(bytes).into()
    }

    fn load(columns: &[u8], at: &mut Place) -> Self {
        T::load(columns, at).into()
    }

    fn store(&self, columns: &mut [u8], at: &mut Place) {
        T::store(self, columns, at);
    }
}
