//! The Rust functions that can be systems, handlers and listeners.

use crate::query::TermList;
use crate::{Change, Cx, Event, Filter, Flow, On, Query, Result, Terms};

/// A function that can be a system: it takes `&mut Cx` and then up to eight [`Query`]s, and returns
/// `()` or `Result<()>`.
#[diagnostic::on_unimplemented(
    message = "this function cannot be a system",
    note = "a system looks like `fn name(cx: &mut Cx, things: Query<(&mut A, &B)>)`, and may return `Result<()>`"
)]
pub trait SystemFn<Signature>: Send + Sync + 'static {
    #[doc(hidden)]
    fn queries() -> Vec<TermList>;
    #[doc(hidden)]
    fn call(&self, cx: &mut Cx) -> Result<()>;
}

/// A function that can be a handler: it takes `&mut Cx`, an [`On`] and then up to eight [`Query`]s,
/// and returns `()`, [`Flow`], or a `Result` of either.
#[diagnostic::on_unimplemented(
    message = "this function cannot be a handler",
    note = "a handler looks like `fn name(cx: &mut Cx, event: On<E, With<A>>)`, and may return `Flow`, `Result<()>` or `Result<Flow>`"
)]
pub trait HandlerFn<E, F, Signature>: Send + Sync + 'static {
    #[doc(hidden)]
    fn queries() -> Vec<TermList>;
    #[doc(hidden)]
    fn call(&self, cx: &mut Cx, event: On<E, F>) -> Result<Flow>;
}

/// A function that can be a listener: it takes `&mut Cx`, a slice of [`Change`]s and then up to eight
/// [`Query`]s, and returns `()` or `Result<()>`.
#[diagnostic::on_unimplemented(
    message = "this function cannot be a listener",
    note = "a listener looks like `fn name(cx: &mut Cx, changes: &[Change<A>])`, and may return `Result<()>`"
)]
pub trait ListenerFn<T, Signature>: Send + Sync + 'static {
    #[doc(hidden)]
    fn queries() -> Vec<TermList>;
    #[doc(hidden)]
    fn call(&self, cx: &mut Cx, changes: &[Change<T>]) -> Result<()>;
}

/// What a function may return in place of a `Result<T>`.
pub trait Returns<T> {
    fn into_result(self) -> Result<T>;
}

macro_rules! returns {
    ($($returned:ty => $wanted:ty: $convert:expr;)*) => {$(
        impl Returns<$wanted> for $returned {
            fn into_result(self) -> Result<$wanted> {
                $convert(self)
            }
        }
    )*};
}

returns! {
    () => (): Ok;
    Result<()> => (): std::convert::identity;
    () => Flow: |()| Ok(Flow::Continue);
    Flow => Flow: Ok;
    Result<()> => Flow: |result: Self| result.map(|()| Flow::Continue);
    Result<Flow> => Flow: std::convert::identity;
}

macro_rules! functions {
    ([$($done:tt)*] $terms:ident $filter:ident $index:tt $($rest:tt)*) => {
        functions!([$($done)*]);
        functions!([$($done)* $terms $filter $index] $($rest)*);
    };
    ([$($terms:ident $filter:ident $index:tt)*]) => {
        impl<Function, R: Returns<()>, $($terms: Terms, $filter: Filter),*> SystemFn<(R, $(($terms, $filter),)*)>
            for Function
        where
            Function: Fn(&mut Cx, $(Query<$terms, $filter>),*) -> R + Send + Sync + 'static,
        {
            fn queries() -> Vec<TermList> {
                vec![$(Query::<$terms, $filter>::terms()),*]
            }

            fn call(&self, cx: &mut Cx) -> Result<()> {
                self(cx, $(Query::new($index)),*).into_result()
            }
        }

        impl<Function, E: Event, F: Filter, R: Returns<Flow>, $($terms: Terms, $filter: Filter),*>
            HandlerFn<E, F, (R, $(($terms, $filter),)*)> for Function
        where
            Function: Fn(&mut Cx, On<E, F>, $(Query<$terms, $filter>),*) -> R + Send + Sync + 'static,
        {
            fn queries() -> Vec<TermList> {
                vec![$(Query::<$terms, $filter>::terms()),*]
            }

            fn call(&self, cx: &mut Cx, event: On<E, F>) -> Result<Flow> {
                self(cx, event, $(Query::new($index)),*).into_result()
            }
        }

        impl<Function, T, R: Returns<()>, $($terms: Terms, $filter: Filter),*>
            ListenerFn<T, (R, $(($terms, $filter),)*)> for Function
        where
            Function: Fn(&mut Cx, &[Change<T>], $(Query<$terms, $filter>),*) -> R + Send + Sync + 'static,
        {
            fn queries() -> Vec<TermList> {
                vec![$(Query::<$terms, $filter>::terms()),*]
            }

            fn call(&self, cx: &mut Cx, changes: &[Change<T>]) -> Result<()> {
                self(cx, changes, $(Query::new($index)),*).into_result()
            }
        }
    };
}

functions!([] T0 F0 0 T1 F1 1 T2 F2 2 T3 F3 3 T4 F4 4 T5 F5 5 T6 F6 6 T7 F7 7);
