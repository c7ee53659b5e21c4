//! Why a load failed, and the inner layers' refusals as the public [`Error`].

use std::fmt;

use wardian_store as store;

use crate::{Error, ErrorKind, Problem};

/// The modules could not be loaded.
#[derive(Clone, PartialEq, Eq)]
pub struct LoadError(pub(crate) Vec<Problem>);

impl LoadError {
    /// All that is wrong, warnings included.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the modules cannot be loaded")?;
        self.0.iter().filter(|problem| problem.is_error()).try_for_each(|problem| write!(f, "\n{problem}"))
    }
}

/// The same as `Display`, because this is what `?` in `main` and `unwrap` print.
impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for LoadError {}

#[cold]
pub(crate) fn refusal(error: impl Into<wardian_world::Error>) -> Error {
    let error = error.into();
    let kind = match error {
        wardian_world::Error::Store(store::Error::Conflict(_)) => ErrorKind::Conflict,
        wardian_world::Error::Store(store::Error::Contention) => ErrorKind::Contention,
        wardian_world::Error::Store(store::Error::Invalid(_)) => ErrorKind::InvalidValue,
        _ => return wardian_abi::Error { code: error.code() as u32, message: error.to_string() }.into(),
    };
    Error::of_kind(kind, error.to_string())
}
