//! A part of an attempt that most attempts never use.

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};

/// Made at its first use. Until then it takes one word to move and nothing to drop, which shows in
/// the time of a small transaction.
#[derive(Default)]
pub(crate) struct Lazy<T>(OnceCell<Box<T>>);

impl<T> Lazy<T> {
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get().map(|made| &**made)
    }

    #[inline]
    pub fn into_made(self) -> Option<Box<T>> {
        self.0.into_inner()
    }
}

impl<T: Default> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_or_init(Box::default)
    }
}

impl<T: Default> DerefMut for Lazy<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.get_or_init(Box::default);
        self.0.get_mut().expect("it has just been made")
    }
}
