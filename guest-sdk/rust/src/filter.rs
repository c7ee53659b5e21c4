//! Conditions on a target's components.

use std::marker::PhantomData;

use wardian_abi::TermOp;

use crate::Component;
use crate::bundle::for_tuples;
use crate::data::TypeInfo;
use crate::query::TermList;

/// A condition such as [`With`] or [`Changed`], a tuple of those that must all hold, or `()` for none.
///
/// A handler's event takes only [`With`], [`Without`] and [`EvenDisabled`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no filter",
    note = "use `With<T>`, `Without<T>`, `Added<T>`, `Changed<T>`, `Removed<T>`, `Disabled<T>`, `EvenDisabled<T>` or a tuple of them"
)]
pub trait Filter {
    #[doc(hidden)]
    fn list(terms: &mut TermList);
}

macro_rules! filters {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        impl<T: Component> Filter for $name<T> {
            fn list(terms: &mut TermList) {
                terms.push((TermOp::$name, Some(TypeInfo::of::<T>())));
            }
        }
    )*};
}

filters! {
    /// Has the component `T`, and it is enabled.
    With
    /// Lacks the component `T`, or has it disabled.
    Without
    /// Has `T`, and lacked it when this system last committed. At first, that is all who have it.
    Added
    /// Has `T`, and someone else has added or altered it since this system last committed.
    Changed
    /// Had `T` when this system last committed, and has lost it or been despawned. A despawned entity
    /// has only its id, so it meets no term that needs a component.
    Removed
    /// Has disabled `T`, present or not. The other terms count `T` as present where it is.
    Disabled
    /// Rules out nothing, and has the other terms count `T` even where it is disabled.
    EvenDisabled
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
