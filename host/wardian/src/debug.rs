//! `Debug` for the handles, so that a game's own types can derive it. A world is too large to print.

use std::fmt;

macro_rules! opaque {
    ($($name:ident)*) => {$(
        impl fmt::Debug for crate::$name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

// The address of a `Share` or an `Inspector` may hold a secret.
opaque!(Builder Check Checkpoint Cursor Host Observer Prepared Replay Replica Share Snapshot Transaction Watch World);
#[cfg(feature = "inspector")]
opaque!(Inspector);

impl<E> fmt::Debug for crate::Subscription<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
