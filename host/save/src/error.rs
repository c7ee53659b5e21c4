//! Why bytes could not be kept or taken.

use std::fmt::Display;
use std::io;

use wardian_world::content::printable;

/// What a caller can tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A disk or a database has refused.
    Storage,
    /// The database cannot be reached now.
    Unreachable,
    /// The bytes end too early.
    CutShort,
    /// They are not what was written, or never were of this kind.
    Damaged,
    /// A later release wrote them.
    Newer,
    /// The types of two worlds do not fit.
    Mismatch,
    /// A delta builds on one that has not come.
    MissedDelta,
    /// Another process holds a sector.
    Held,
}

/// Its message does not name the file, and has no control character.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What sort of failure it is.
    pub kind: Kind,
    message: String,
}

impl Error {
    /// One with any message.
    pub fn new(kind: Kind, message: impl Display) -> Self {
        Self { kind, message: printable(&message.to_string()) }
    }

    pub(crate) fn storage(why: impl Display) -> Self {
        Self::new(Kind::Storage, why)
    }

    pub(crate) fn damaged(why: impl Display) -> Self {
        Self::new(Kind::Damaged, format_args!("it is damaged: {why}"))
    }

    pub(crate) fn cut_short(detail: impl Display) -> Self {
        Self::new(Kind::CutShort, format_args!("it is cut short: {detail}"))
    }
}

impl From<io::Error> for Error {
    fn from(why: io::Error) -> Self {
        Self::storage(why)
    }
}

impl From<postcard::Error> for Error {
    fn from(why: postcard::Error) -> Self {
        Self::damaged(why.to_string().to_lowercase())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(why: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::*;
        match why.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => {
                Self::new(Kind::Unreachable, "another program has it locked")
            }
            Some(DatabaseCorrupt | NotADatabase | TooBig | Unknown) | None => Self::damaged(why),
            Some(SystemIoFailure) => Self::storage(format_args!("{why}; is the disk full?")),
            Some(_) => Self::storage(why),
        }
    }
}
