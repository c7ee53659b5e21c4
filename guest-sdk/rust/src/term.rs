//! What a query gives for each row, and how that is read from a batch's columns and put back.

use std::marker::PhantomData;

use wardian_abi::{RowState, TermOp};

use crate::bundle::for_tuples;
use crate::data::TypeInfo;
use crate::field::Place;
use crate::query::TermList;
use crate::{Component, Entity, Field};

/// What a query gives for each row: `&T`, `&mut T`, `Option<&T>`, `Option<&mut T>`,
/// [`OrDefault<T>`], [`StateOf<T>`], [`IsEnabled<T>`], [`Entity`], or a tuple of up to twelve of those.
#[diagnostic::on_unimplemented(
    message = "a query cannot give `{Self}`",
    note = "use `&T`, `&mut T`, `Option<&T>`, `OrDefault<T>`, `StateOf<T>`, `IsEnabled<T>` or `Entity`; filters go in the second parameter, as in `Query<&T, With<U>>`"
)]
pub trait Terms {
    /// One row, as a loop's body gets it.
    type Item<'a>;
    /// One row, as copies.
    type Value;
    #[doc(hidden)]
    type Columns<'a>;

    #[doc(hidden)]
    fn list(terms: &mut TermList);
    #[doc(hidden)]
    fn columns<'a>(batch: &mut Chunks<'a>) -> Self::Columns<'a>;
    /// Makes the bounds checks of [`Terms::load`] that are the same for each of one or more rows.
    #[doc(hidden)]
    fn check(columns: &Self::Columns<'_>, rows: usize);
    /// Rows are loaded in order, and each is stored before the next.
    #[doc(hidden)]
    fn load(columns: &mut Self::Columns<'_>, at: Row) -> Self::Value;
    #[doc(hidden)]
    fn item(value: &mut Self::Value) -> Self::Item<'_>;
    #[doc(hidden)]
    #[inline(always)]
    fn store(_columns: &mut Self::Columns<'_>, _at: Row, _value: &Self::Value) {}
    /// Hands each written term's number and bytes to `write`.
    #[doc(hidden)]
    #[inline(always)]
    fn finish(_columns: Self::Columns<'_>, _rows: usize, _write: &mut dyn FnMut(u32, &[u8])) {}
}

/// Gives `&T`, with its owner's defaults where the entity has none.
pub struct OrDefault<T>(PhantomData<T>);

/// Gives a [`RowState`]: what has become of `T` since this system last committed. It matches those
/// that have `T`, and those that have lost it or been despawned.
pub struct StateOf<T>(PhantomData<T>);

/// Gives whether `T` is enabled, and has the other terms count `T` even where it is not.
pub struct IsEnabled<T>(PhantomData<T>);

/// The part of a batch whose terms have not been taken yet.
pub struct Chunks<'a> {
    pub(crate) rest: &'a mut [u8],
    pub(crate) term: u32,
}

/// One of a batch's rows.
#[derive(Clone, Copy)]
pub struct Row {
    pub(crate) row: usize,
    pub(crate) rows: usize,
}

/// One term's chunk. `OPTIONAL` says that a byte for each row comes first.
pub struct Column<'a, const OPTIONAL: bool> {
    term: u32,
    bytes: &'a mut [u8],
    /// How much of the postcard fields has been read.
    read: usize,
    /// The postcard fields to write back, whose lengths may have changed.
    written: Vec<u8>,
}

impl<'a, const OPTIONAL: bool> Column<'a, OPTIONAL> {
    #[inline(always)]
    fn take(batch: &mut Chunks<'a>) -> Self {
        let mut take = |len: usize| batch.rest.split_off_mut(..len).expect("the host sends whole batches");
        let len = u32::load(take(4), &mut Place::of_row(0, 1));
        let bytes = take(len as usize);
        batch.term += 1;
        Self { term: batch.term - 1, bytes, read: 0, written: Vec::new() }
    }

    #[inline(always)]
    fn start(rows: usize) -> usize {
        if OPTIONAL { rows } else { 0 }
    }

    #[inline(always)]
    fn check<T: Component>(&self, rows: usize) {
        // Decoding would be wasted, since a loop that does it is never vectorised.
        if !T::HAS_CHUNKS {
            T::read(&self.bytes[Self::start(rows)..], Place::of_row(0, rows), &mut &[][..]);
        }
    }

    #[inline(always)]
    fn load<T: Component>(&mut self, Row { row, rows }: Row) -> T {
        let columns = &self.bytes[Self::start(rows)..];
        let mut chunks = if T::HAS_CHUNKS { &columns[rows * T::FIXED_SIZE + self.read..] } else { &[] };
        let unread = chunks.len();
        let value = T::read(columns, Place::of_row(row, rows), &mut chunks);
        self.read += unread - chunks.len();
        value
    }

    #[inline(always)]
    fn load_if_present<T: Component>(&mut self, at: Row) -> Option<T> {
        let value = self.load(at);
        (self.bytes[..at.rows][at.row] != 0).then_some(value)
    }

    #[inline(always)]
    fn store<T: Component>(&mut self, Row { row, rows }: Row, value: &T) {
        value.write(&mut self.bytes[Self::start(rows)..], Place::of_row(row, rows), &mut self.written);
    }

    #[inline(always)]
    fn finish<T: Component>(self, rows: usize, write: &mut dyn FnMut(u32, &[u8])) {
        match T::HAS_CHUNKS {
            true => write(
                self.term,
                &[&self.bytes[..Self::start(rows) + rows * T::FIXED_SIZE], &self.written].concat(),
            ),
            false => write(self.term, self.bytes),
        }
    }
}

/// The parts of [`Terms`] that every term on a component has.
macro_rules! component_term {
    ($op:ident, $optional:literal, $load:ident -> $value:ty, $item:ty = $lend:expr) => {
        type Item<'a> = $item;
        type Value = $value;
        type Columns<'a> = Column<'a, $optional>;

        fn list(terms: &mut TermList) {
            terms.push((TermOp::$op, Some(TypeInfo::of::<T>())));
        }

        #[inline(always)]
        fn columns<'a>(batch: &mut Chunks<'a>) -> Self::Columns<'a> {
            Column::take(batch)
        }

        #[inline(always)]
        fn check(column: &Self::Columns<'_>, rows: usize) {
            column.check::<T>(rows);
        }

        #[inline(always)]
        fn load(column: &mut Self::Columns<'_>, at: Row) -> $value {
            column.$load(at)
        }

        #[inline(always)]
        fn item(value: &mut $value) -> Self::Item<'_> {
            $lend(value)
        }
    };
}

impl<T: Component> Terms for &T {
    component_term!(Read, false, load -> T, &'a T = std::convert::identity);
}

impl<T: Component> Terms for OrDefault<T> {
    component_term!(MaybeRead, true, load -> T, &'a T = std::convert::identity);
}

impl<T: Component> Terms for Option<&T> {
    component_term!(MaybeRead, true, load_if_present -> Option<T>, Option<&'a T> = Option::as_ref);
}

impl<T: Component> Terms for &mut T {
    component_term!(Write, false, load -> T, &'a mut T = std::convert::identity);

    #[inline(always)]
    fn store(column: &mut Self::Columns<'_>, at: Row, value: &T) {
        column.store(at, value);
    }

    #[inline(always)]
    fn finish(column: Self::Columns<'_>, rows: usize, write: &mut dyn FnMut(u32, &[u8])) {
        column.finish::<T>(rows, write);
    }
}

impl<T: Component> Terms for Option<&mut T> {
    component_term!(MaybeWrite, true, load_if_present -> Option<T>, Option<&'a mut T> = Option::as_mut);

    #[inline(always)]
    fn store(column: &mut Self::Columns<'_>, at: Row, value: &Option<T>) {
        match value {
            Some(value) => column.store(at, value),
            // The host ignores the row, but has to find the next one after it.
            None if T::HAS_CHUNKS => column.store(at, &T::default()),
            None => {}
        }
    }

    #[inline(always)]
    fn finish(column: Self::Columns<'_>, rows: usize, write: &mut dyn FnMut(u32, &[u8])) {
        column.finish::<T>(rows, write);
    }
}

/// A term that gives one plain `$value` for each row, made of the `$leaf` in its column.
macro_rules! plain_term {
    ($([$($generics:tt)*] $term:ty: $op:ident($ty:expr), $leaf:ty => $value:ty = $convert:expr;)*) => {$(
        impl<$($generics)*> Terms for $term {
            type Item<'a> = $value;
            type Value = $value;
            type Columns<'a> = Column<'a, false>;

            fn list(terms: &mut TermList) {
                terms.push((TermOp::$op, $ty));
            }

            #[inline(always)]
            fn columns<'a>(batch: &mut Chunks<'a>) -> Self::Columns<'a> {
                Column::take(batch)
            }

            #[inline(always)]
            fn check(column: &Self::Columns<'_>, rows: usize) {
                <$leaf as Field>::load(column.bytes, &mut Place::of_row(0, rows));
            }

            #[inline(always)]
            fn load(column: &mut Self::Columns<'_>, Row { row, rows }: Row) -> $value {
                $convert(<$leaf as Field>::load(column.bytes, &mut Place::of_row(row, rows)))
            }

            #[inline(always)]
            fn item(value: &mut $value) -> $value {
                *value
            }
        }
    )*};
}

plain_term! {
    [] Entity: Entity(None), Entity => Entity = std::convert::identity;
    [T: Component] IsEnabled<T>: Enabled(Some(TypeInfo::of::<T>())), bool => bool = std::convert::identity;
    [T: Component] StateOf<T>: State(Some(TypeInfo::of::<T>())), u8 => RowState =
        |code: u8| RowState::from_code(code.into()).unwrap_or(RowState::Changed);
}

macro_rules! terms {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Terms),*> Terms for ($($name,)*) {
            type Item<'a> = ($($name::Item<'a>,)*);
            type Value = ($($name::Value,)*);
            type Columns<'a> = ($($name::Columns<'a>,)*);

            fn list(terms: &mut TermList) {
                $($name::list(terms);)*
            }

            #[inline(always)]
            fn columns<'a>(batch: &mut Chunks<'a>) -> Self::Columns<'a> {
                ($($name::columns(batch),)*)
            }

            #[inline(always)]
            fn check(columns: &Self::Columns<'_>, rows: usize) {
                $($name::check(&columns.$index, rows);)*
            }

            #[inline(always)]
            fn load(columns: &mut Self::Columns<'_>, at: Row) -> Self::Value {
                ($($name::load(&mut columns.$index, at),)*)
            }

            #[inline(always)]
            fn item(value: &mut Self::Value) -> Self::Item<'_> {
                ($($name::item(&mut value.$index),)*)
            }

            #[inline(always)]
            fn store(columns: &mut Self::Columns<'_>, at: Row, value: &Self::Value) {
                $($name::store(&mut columns.$index, at, &value.$index);)*
            }

            #[inline(always)]
            fn finish(columns: Self::Columns<'_>, rows: usize, write: &mut dyn FnMut(u32, &[u8])) {
                $($name::finish(columns.$index, rows, write);)*
            }
        }
    };
}

for_tuples!(terms);
