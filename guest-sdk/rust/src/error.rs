//! Why an operation was refused.

use std::fmt;

use wardian_abi::{self as abi, ErrorCode};

/// The result of an operation that may be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal; the operation that got it changed nothing. Returning one from a system, a handler or
/// a transaction undoes all of that run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// None of the others, such as an error of your own.
    Other,
    /// The entity was despawned, or never existed.
    NoEntity,
    /// The target lacks the component.
    NoComponent,
    /// The entity has the component already.
    AlreadyPresent,
    /// No loaded module has the prefab.
    NoPrefab,
    /// No loaded module has the scene.
    NoScene,
    /// The target is a prefab, or the component is the host's.
    ReadOnly,
    /// A limit was reached.
    Limit,
    /// The type belongs to an optional dependency that is not loaded.
    NotLoaded,
    /// The game's type matches none that is loaded, or the operation does not suit the type or field.
    WrongType,
    /// No system or group has the name.
    NoSystem,
    /// The module has no grant for it. The message says which line would give it one.
    Denied,
    /// A range does not lie within its list, or a timer's time is negative or not finite.
    OutOfRange,
    /// An entity would have two owners, own itself, or leave its owner's sector.
    Ownership,
    /// The game's value is none of its type, such as a map with one key twice.
    InvalidValue,
    /// Another commit changed what the game's transaction read. Run it again.
    Conflict,
    /// The game's transaction kept conflicting, and is too slow to run between two ticks.
    Contention,
    /// A transaction nested in the game's was rolled back, and so all of it was.
    RolledBack,
    /// The game used a component, or a transaction, that is in use further up its stack.
    InUse,
    /// A disk or a database has refused the game, or cannot be reached.
    Storage,
    /// A save or a recording ends too early.
    CutShort,
    /// A save, a recording or a message is not what was written, or is something else altogether.
    Damaged,
    /// It is of a format that a later release brought.
    NewerFormat,
    /// Stored or replicated data does not fit the loaded modules.
    Mismatch,
    /// A replica got a delta that builds on one which has not come.
    MissedDelta,
    /// A replay differs from its recording.
    Diverged,
    /// Another process holds one of the sectors.
    SectorHeld,
}

impl Error {
    /// An error of your own.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Other, message)
    }

    #[doc(hidden)]
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// Which kind of refusal it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

#[doc(hidden)]
impl From<abi::Error> for Error {
    fn from(abi::Error { code, message }: abi::Error) -> Self {
        let kind = match ErrorCode::from_code(code) {
            Some(ErrorCode::NoEntity) => ErrorKind::NoEntity,
            Some(ErrorCode::NoComponent) => ErrorKind::NoComponent,
            Some(ErrorCode::AlreadyPresent) => ErrorKind::AlreadyPresent,
            Some(ErrorCode::NoPrefab) => ErrorKind::NoPrefab,
            Some(ErrorCode::ReadOnly) => ErrorKind::ReadOnly,
            Some(ErrorCode::Limit) => ErrorKind::Limit,
            Some(ErrorCode::NotLoaded) => ErrorKind::NotLoaded,
            Some(ErrorCode::WrongType) => ErrorKind::WrongType,
            Some(ErrorCode::OutOfRange) => ErrorKind::OutOfRange,
            Some(ErrorCode::Ownership) => ErrorKind::Ownership,
            Some(ErrorCode::NoSystem) => ErrorKind::NoSystem,
            Some(ErrorCode::Denied) => ErrorKind::Denied,
            Some(ErrorCode::Other) | None => ErrorKind::Other,
        };
        Self { kind, message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
