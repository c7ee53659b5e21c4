//! Conditions on which components a target has.

use std::marker::PhantomData;

use wardian_abi::TermOp;

use crate::Component;
use crate::bundle::for_tuples;
use crate::data::TypeInfo;
use crate::query::TermList;

/// [`With`], [`Without`], a tuple of those that must all hold, or `()` for none.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no filter",
    note = "use `With<T>`, `Without<T>` or a tuple of them"
)]
pub trait Filter {
    #[doc(hidden)]
    fn list(terms: &mut TermList);
}

/// Has the component `T`.
pub struct With<T>(PhantomData<T>);

/// Lacks the component `T`.
pub struct Without<T>(PhantomData<T>);

impl<T: Component> Filter for With<T> {
    fn list(terms: &mut TermList) {
        terms.push((TermOp::With, Some(TypeInfo::of::<T>())));
    }
}

impl<T: Component> Filter for Without<T> {
    fn list(terms: &mut TermList) {
        terms.push((TermOp::Without, Some(TypeInfo::of::<T>())));
    }
}

impl Filter for () {
    fn list(_: &mut TermList) {}
}

macro_rules! filter {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Filter),*> Filter for ($($name,)*) {
            fn list(terms: &mut TermList) {
                $($name::list(terms);)*
            }
        }
    };
}

for_tuples!(filter);
