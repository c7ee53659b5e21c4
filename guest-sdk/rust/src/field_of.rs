//! One field of a type, named for a look-up or for access by range.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use wardian_abi as abi;

use crate::data::Data;
use crate::{Bytes, Field};

/// The field of `T` that [`field!`](crate::field!) names, whose values are `V`.
pub struct FieldOf<T, V> {
    index: u32,
    _types: PhantomData<fn(&T) -> &V>,
}

/// Names a field of a component or resource, as in `field!(Purse.coins)`.
#[macro_export]
macro_rules! field {
    ($($ty:ident)::+ . $field:ident) => {
        $crate::FieldOf::<$($ty)::+, _>::new(::core::stringify!($field), |value| &value.$field)
    };
}

impl<T, V> Clone for FieldOf<T, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, V> Copy for FieldOf<T, V> {}

#[doc(hidden)]
impl<T: Data, V: Field> FieldOf<T, V> {
    /// The function is there to have the compiler check the name, and infer `V`.
    pub fn new(name: &str, _: fn(&T) -> &V) -> Self {
        let index = T::FIELDS.iter().position(|other| *other == name).expect("`field!` names a field");
        Self { index: index as u32, _types: PhantomData }
    }

    pub fn index(self) -> u32 {
        self.index
    }
}

/// A field type that can be read and written by range: a `Vec`, or [`Bytes`].
#[diagnostic::on_unimplemented(message = "only a `Vec` or `Bytes` has ranges, and `{Self}` is neither")]
pub trait Sequence: Field {
    #[doc(hidden)]
    const IS_BUILT_IN: ();
}

impl<T: Field> Sequence for Vec<T> {
    const IS_BUILT_IN: () = ();
}

impl Sequence for Bytes {
    const IS_BUILT_IN: () = ();
}

/// A value as postcard.
pub fn encoded(value: &impl Field) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}

/// Both ends of a range of values, as `find` takes them.
pub fn bounds<V: Field>(range: impl RangeBounds<V>) -> [Option<abi::Bound>; 2] {
    [range.start_bound(), range.end_bound()].map(|end| match end {
        Bound::Included(value) => Some(abi::Bound { value: encoded(value), inclusive: true }),
        Bound::Excluded(value) => Some(abi::Bound { value: encoded(value), inclusive: false }),
        Bound::Unbounded => None,
    })
}

/// A range as the contract has it. No list is so long that the difference shows.
pub(crate) fn narrowed(range: Range<usize>) -> [u32; 2] {
    [range.start, range.end].map(|end| end.try_into().unwrap_or(u32::MAX))
}
