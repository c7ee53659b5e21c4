//! The types that a field can have, and how their values lie in rows and batches.

use std::any::TypeId;

use wardian_abi::{self as abi, MAX_FIXED_SIZE, put_chunk, take_chunk};

use crate::{Entity, Owned, Prefab, Timer};

/// A type that a field can have: a bool, a number, `String`, [`Bytes`](crate::Bytes), [`Entity`],
/// [`Owned`], [`Prefab`], [`Timer`], an `Option`, `Vec`, array, `Box` or [`Map`](crate::Map) of such types,
/// or a struct or enum with `#[derive(Field)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a field",
    note = "put `#[derive(Field)]` on a struct or enum of your own; use `u32` or `u64` for `usize`, and `Map` for a `HashMap`"
)]
pub trait Field: Sized + 'static {
    /// The bytes of its leaves, if the type is fixed.
    #[doc(hidden)]
    const SIZE: Option<usize> = None;

    /// Its name in the contract.
    #[doc(hidden)]
    fn declare(definitions: &mut Definitions) -> String;

    #[doc(hidden)]
    fn initial() -> Self;

    /// Appends the value as postcard.
    #[doc(hidden)]
    fn encode(&self, out: &mut Vec<u8>);

    /// Takes a value off the front of postcard that the host has checked.
    #[doc(hidden)]
    fn decode(bytes: &mut &[u8]) -> Self;

    /// Reads a fixed value's leaves, and moves `at` past them.
    #[doc(hidden)]
    fn load(_columns: &[u8], _at: &mut Place) -> Self {
        unreachable!("only a fixed type has leaves")
    }

    #[doc(hidden)]
    fn store(&self, _columns: &mut [u8], _at: &mut Place) {
        unreachable!("only a fixed type has leaves")
    }
}

/// A leaf of one row, among `rows` rows that are laid out as columns.
#[derive(Clone, Copy)]
pub struct Place {
    rows: usize,
    row: usize,
    offset: usize,
}

impl Place {
    #[inline(always)]
    pub(crate) fn of_row(row: usize, rows: usize) -> Self {
        Self { rows, row, offset: 0 }
    }

    // Only the last index depends on the row, and the loop over the rows bounds it. So once one row
    // has been read before that loop, the compiler drops every check in it, and can vectorise it.

    #[inline(always)]
    fn load<const WIDTH: usize>(&mut self, columns: &[u8]) -> [u8; WIDTH] {
        self.offset += WIDTH;
        columns[self.rows * (self.offset - WIDTH)..].as_chunks().0[..self.rows][self.row]
    }

    #[inline(always)]
    fn store<const WIDTH: usize>(&mut self, columns: &mut [u8], leaf: [u8; WIDTH]) {
        self.offset += WIDTH;
        columns[self.rows * (self.offset - WIDTH)..].as_chunks_mut().0[..self.rows][self.row] = leaf;
    }
}

/// Reads a field of a component or event, from the columns or else from the next chunk.
#[inline(always)]
pub fn read_field<T: Field>(columns: &[u8], at: &mut Place, chunks: &mut &[u8]) -> T {
    match T::SIZE {
        Some(_) => T::load(columns, at),
        None => T::decode(&mut take_chunk(chunks).expect("the host sends whole rows")),
    }
}

/// The reverse of [`read_field`].
#[inline(always)]
pub fn write_field<T: Field>(value: &T, columns: &mut [u8], at: &mut Place, chunks: &mut Vec<u8>) {
    match T::SIZE {
        Some(_) => value.store(columns, at),
        None => put_chunk(chunks, |out| value.encode(out)),
    }
}

/// The size of a record of members with these sizes, if it is fixed.
pub const fn record_size(members: &[Option<usize>]) -> Option<usize> {
    let (mut total, mut index) = (0, 0);
    while index < members.len() {
        let Some(size) = members[index] else { return None };
        (total, index) = (total + size, index + 1);
    }
    if total <= MAX_FIXED_SIZE { Some(total) } else { None }
}

/// The records and enums that one schema's fields have named.
#[derive(Default)]
pub struct Definitions {
    started: Vec<TypeId>,
    pub(crate) finished: Vec<abi::Definition>,
}

impl Definitions {
    /// Defines `T` the first time that it is met, which may be within its own members.
    pub fn define<T: 'static>(
        &mut self,
        name: &str,
        kind: abi::DefinitionKind,
        doc: &str,
        members: impl FnOnce(&mut Self) -> Vec<abi::Field>,
    ) -> String {
        if !self.started.contains(&TypeId::of::<T>()) {
            self.started.push(TypeId::of::<T>());
            let members = members(self);
            self.finished.push(abi::Definition {
                name: name.into(),
                kind: kind as u32,
                members,
                doc: doc.into(),
            });
        }
        name.into()
    }
}

pub(crate) fn encode_plain(value: &(impl serde::Serialize + ?Sized), out: &mut Vec<u8>) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("a vector has room for any value");
}

pub(crate) fn decode_plain<'a, T: serde::Deserialize<'a>>(bytes: &mut &'a [u8]) -> T {
    let (value, rest) = postcard::take_from_bytes(bytes).expect("the host sends valid values");
    *bytes = rest;
    value
}

/// A type that is one leaf: the number `$bits`.
macro_rules! scalar {
    ($($ty:ty: $name:expr, $bits:ty, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl Field for $ty {
            const SIZE: Option<usize> = Some(size_of::<$bits>());

            fn declare(_: &mut Definitions) -> String {
                $name.into()
            }

            #[inline]
            fn initial() -> Self {
                Self::default()
            }

            fn encode(&self, out: &mut Vec<u8>) {
                encode_plain(&$to_bits(*self), out);
            }

            fn decode(bytes: &mut &[u8]) -> Self {
                $from_bits(decode_plain::<$bits>(bytes))
            }

            #[inline(always)]
            fn load(columns: &[u8], at: &mut Place) -> Self {
                $from_bits(<$bits>::from_le_bytes(at.load(columns)))
            }

            #[inline(always)]
            fn store(&self, columns: &mut [u8], at: &mut Place) {
                at.store(columns, <$bits>::to_le_bytes($to_bits(*self)));
            }
        }
    )*};
    ($($number:ident)*) => {
        scalar!($($number: stringify!($number), $number, std::convert::identity, std::convert::identity;)*);
    };
}

scalar!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64);
scalar! {
    bool: "bool", u8, u8::from, |bits| bits != 0;
    Entity: "entity", u64, Entity::to_bits, Entity::from_bits;
    Owned: "owned-entity", u64, |owned: Owned| owned.0.to_bits(), |bits| Owned(Entity::from_bits(bits));
    Timer: "u64", u64, Timer::to_bits, Timer::from_bits;
    Prefab: "prefab", u64, Prefab::to_bits, Prefab::from_bits;
}
