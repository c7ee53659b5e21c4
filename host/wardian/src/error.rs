//! The inner layers' refusals as the public [`Error`].

use wardian_store as store;

use crate::{Error, ErrorKind};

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
