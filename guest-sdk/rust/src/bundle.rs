//! The components that a new entity starts with.

use crate::Component;
use crate::data::TypeInfo;

/// A component, or a tuple of up to twelve bundles.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a component nor a tuple of components")]
pub trait Bundle {
    #[doc(hidden)]
    fn each(&self, visitor: &mut impl Visitor);
    #[doc(hidden)]
    fn list(types: &mut Vec<TypeInfo>);
}

/// Gets each component of a bundle.
pub trait Visitor {
    /// Gets one.
    fn visit<T: Component>(&mut self, component: &T);
}

impl<T: Component> Bundle for T {
    fn each(&self, visitor: &mut impl Visitor) {
        visitor.visit(self);
    }

    fn list(types: &mut Vec<TypeInfo>) {
        types.push(TypeInfo::of::<T>());
    }
}

/// Calls `$implement!` with each list of one to twelve type parameters and their indices.
macro_rules! for_tuples {
    ($implement:ident) => {
        for_tuples!($implement [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($implement:ident [$($done:tt)*]) => {};
    ($implement:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $implement!($($done)* $name $index);
        for_tuples!($implement [$($done)* $name $index] $($rest)*);
    };
}
pub(crate) use for_tuples;

macro_rules! bundle {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Bundle),*> Bundle for ($($name,)*) {
            fn each(&self, visitor: &mut impl Visitor) {
                $(self.$index.each(visitor);)*
            }

            fn list(types: &mut Vec<TypeInfo>) {
                $($name::list(types);)*
            }
        }
    };
}

for_tuples!(bundle);
