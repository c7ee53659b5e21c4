//! Components, resources and events: their schemas and their rows.

use std::any::TypeId;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use wardian_abi::{self as abi, SchemaKind};

use crate::Field;
use crate::field::{Definitions, Place};

/// Data on an entity. Derive it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no component",
    note = "put `#[derive(Component)]` on it"
)]
pub trait Component: Data {
    #[doc(hidden)]
    const IS_DERIVED: ();
}

/// Data of which the world has one value. Derive it.
#[diagnostic::on_unimplemented(message = "`{Self}` is no resource", note = "put `#[derive(Resource)]` on it")]
pub trait Resource: Data {
    #[doc(hidden)]
    const IS_DERIVED: ();
}

/// A message to handlers. Derive it.
#[diagnostic::on_unimplemented(message = "`{Self}` is no event", note = "put `#[derive(Event)]` on it")]
pub trait Event: Data {
    #[doc(hidden)]
    const IS_DERIVED: ();
}

/// A component, a resource or an event. Their derives implement it.
pub trait Data: Default + 'static {
    /// `Name`, or `owner:Name`.
    #[doc(hidden)]
    const NAME: &'static str;
    /// Component, resource or event.
    #[doc(hidden)]
    const KIND: SchemaKind;
    /// The type's own attributes.
    #[doc(hidden)]
    const ATTRIBUTES: &'static [(&'static str, &'static str)];
    /// Its doc comment.
    #[doc(hidden)]
    const DOC: &'static str;
    /// The Rust name of each field.
    #[doc(hidden)]
    const FIELDS: &'static [&'static str];
    /// The size of each field, if that is fixed.
    #[doc(hidden)]
    const SIZES: &'static [Option<usize>];
    /// The bytes of a row's leaves.
    #[doc(hidden)]
    const FIXED_SIZE: usize = measure(Self::SIZES).0;
    /// Whether any field is postcard.
    #[doc(hidden)]
    const HAS_CHUNKS: bool = measure(Self::SIZES).1;

    /// Its fields.
    #[doc(hidden)]
    fn fields(definitions: &mut Definitions) -> Vec<abi::Field>;

    /// Reads one row's leaves from `columns`, and takes its other fields off `chunks`.
    #[doc(hidden)]
    fn read(columns: &[u8], at: Place, chunks: &mut &[u8]) -> Self;

    /// The reverse of [`Data::read`].
    #[doc(hidden)]
    fn write(&self, columns: &mut [u8], at: Place, chunks: &mut Vec<u8>);
}

const fn measure(sizes: &[Option<usize>]) -> (usize, bool) {
    let (mut fixed, mut has_chunks, mut index) = (0, false, 0);
    while index < sizes.len() {
        match sizes[index] {
            Some(size) => fixed += size,
            None => has_chunks = true,
        }
        index += 1;
    }
    (fixed, has_chunks)
}

/// The value in a row that the host has checked.
#[inline]
pub fn from_row<T: Data>(row: &[u8]) -> T {
    let (leaves, mut chunks) = row.split_at(T::FIXED_SIZE);
    T::read(leaves, Place::of_row(0, 1), &mut chunks)
}

/// The values in what `get-many` gives for so many entities.
pub fn from_columns<T: Data>(bytes: &[u8], rows: usize) -> impl Iterator<Item = Option<T>> {
    let (present, columns) = bytes.split_at(rows);
    let mut chunks = &columns[rows * T::FIXED_SIZE..];
    (0..rows).map(move |row| {
        let value = T::read(columns, Place::of_row(row, rows), &mut chunks);
        (present[row] != 0).then_some(value)
    })
}

/// Appends a value's row.
#[inline]
pub fn put_row<T: Data>(value: &T, out: &mut Vec<u8>) {
    let (start, mut chunks) = (out.len(), Vec::new());
    out.resize(start + T::FIXED_SIZE, 0);
    value.write(&mut out[start..], Place::of_row(0, 1), &mut chunks);
    if T::HAS_CHUNKS {
        out.append(&mut chunks);
    }
}

fn attributes(pairs: &[(&str, &str)]) -> Vec<abi::Attribute> {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

/// A field, or an enum's case that carries a `T`.
pub fn declare_field<T: Field>(
    definitions: &mut Definitions,
    name: &str,
    default: Option<T>,
    pairs: &[(&str, &str)],
    doc: &str,
) -> abi::Field {
    let mut field = abi::Field::plain(name, &T::declare(definitions));
    default.iter().for_each(|value| value.encode(&mut field.default));
    abi::Field { attributes: attributes(pairs), doc: doc.into(), ..field }
}

/// A component, resource or event type, as a value.
#[derive(Clone, Copy)]
pub struct TypeInfo {
    /// Its Rust identity.
    pub id: TypeId,
    /// Makes its schema.
    pub schema: fn() -> abi::Schema,
}

impl TypeInfo {
    /// That of `T`.
    pub const fn of<T: Data>() -> Self {
        Self { id: TypeId::of::<T>(), schema: schema::<T> }
    }
}

fn schema<T: Data>() -> abi::Schema {
    let mut definitions = Definitions::default();
    abi::Schema {
        name: T::NAME.into(),
        kind: T::KIND as u32,
        fields: T::fields(&mut definitions),
        definitions: definitions.finished,
        attributes: attributes(T::ATTRIBUTES),
        doc: T::DOC.into(),
    }
}

/// Each derive leaves one, so that `module!` finds the types that only function bodies mention.
pub struct Registered {
    /// The path of the Rust module that has the type.
    pub path: &'static str,
    /// Its name.
    pub name: &'static str,
    /// The type.
    pub info: TypeInfo,
}

inventory::collect!(Registered);

/// A map by Rust type.
pub type TypeMap<T> = HashMap<TypeId, T, TypeHashing>;

/// How such a map hashes.
pub type TypeHashing = BuildHasherDefault<TypeHasher>;

/// A `TypeId` is a hash already.
#[derive(Default)]
pub struct TypeHasher(u64);

impl Hasher for TypeHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, byte| hash.rotate_left(8) ^ u64::from(*byte));
    }

    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 ^= hash;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
