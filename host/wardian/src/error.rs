//! The inner layers' refusals as the public [`Error`].

use std::fmt::Display;

use wardian_save::Kind;
use wardian_store as store;
use wardian_world::content::printable;

use crate::{Error, ErrorKind, Problem};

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

/// `what` is the file or the database, as the user named it.
#[cold]
pub(crate) fn failure(what: impl Display, error: &wardian_save::Error) -> Error {
    let kind = match error.kind {
        Kind::Storage | Kind::Unreachable => ErrorKind::Storage,
        Kind::CutShort => ErrorKind::CutShort,
        Kind::Damaged => ErrorKind::Damaged,
        Kind::Newer => ErrorKind::NewerFormat,
        Kind::Mismatch => ErrorKind::Mismatch,
        Kind::MissedDelta => ErrorKind::MissedDelta,
        Kind::Held => ErrorKind::SectorHeld,
    };
    Error::of_kind(kind, printable(&format!("{what}: {error}")))
}

/// For stored data that the loaded modules cannot take.
pub(crate) fn misfit(what: impl Display, problems: &[Problem]) -> Error {
    let line = |it: &Problem| {
        format!("{}{}", it.message, it.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default())
    };
    let lines: Vec<_> = problems.iter().filter(|it| it.is_error()).map(line).collect();
    Error::of_kind(ErrorKind::Mismatch, format!("{what}: {}", lines.join("; ")))
}
