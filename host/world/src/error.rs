//! Why the world refused an operation.

use wardian_abi::ErrorCode;
use wardian_store as store;

use crate::Trap;
use crate::content::Denial;

/// A refusal. The operation that got it changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The store refused it.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// No loaded module has the prefab.
    #[error("{0}")]
    NoPrefab(String),
    /// The target is a prefab, or the component is the host's.
    #[error("{0}")]
    ReadOnly(String),
    /// The type belongs to an optional dependency that is not loaded.
    #[error("`{0}` belongs to a module that is not loaded")]
    NotLoaded(String),
    /// The operation does not suit the type or field.
    #[error("{0}")]
    WrongType(String),
    /// No system or group has the name.
    #[error("{0}")]
    NoSystem(String),
    /// The schedule cannot be changed so.
    #[error("{0}")]
    Schedule(String),
    /// The module has no grant for it.
    #[error("{0}")]
    Denied(String),
    /// A handler that may veto the event has no budget left in this tick.
    #[error("`{0}` has used up its share of this tick (`fuel_per_tick` or `time`), so the event has to wait")]
    Postponed(String),
    /// A system that runs per row cannot make the call.
    #[error("a system that runs per row cannot use `{0}`; queue an event, and do it in the handler")]
    PerRow(&'static str),
}

impl Error {
    pub(crate) fn limit(message: String) -> Self {
        store::Error::Limit(message).into()
    }

    pub(crate) fn no_prefab(id: u64) -> Self {
        Self::NoPrefab(match id & !wardian_abi::PREFAB_BIT {
            0 => "expected a prefab, found none".into(),
            _ => format!("no loaded module has the prefab {id:#x}"),
        })
    }

    /// The contract's number for it.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Store(store::Error::NoEntity(_)) => ErrorCode::NoEntity,
            Self::Store(store::Error::NoComponent(..)) => ErrorCode::NoComponent,
            Self::Store(store::Error::AlreadyPresent(..)) => ErrorCode::AlreadyPresent,
            Self::Store(store::Error::Limit(_)) | Self::Postponed(_) => ErrorCode::Limit,
            Self::Denied(_) => ErrorCode::Denied,
            Self::Store(store::Error::WrongType(_)) | Self::WrongType(_) => ErrorCode::WrongType,
            Self::Store(store::Error::OutOfRange(_)) => ErrorCode::OutOfRange,
            Self::Store(
                store::Error::TwoOwners(..) | store::Error::OwnsItself(_) | store::Error::Owned(..),
            ) => ErrorCode::Ownership,
            Self::Store(_) | Self::Schedule(_) | Self::PerRow(_) => ErrorCode::Other,
            Self::NoSystem(_) => ErrorCode::NoSystem,
            Self::NoPrefab(_) => ErrorCode::NoPrefab,
            Self::ReadOnly(_) => ErrorCode::ReadOnly,
            Self::NotLoaded(_) => ErrorCode::NotLoaded,
        }
    }

    /// What a module gets: an error value, unless its own bytes were at fault.
    pub(crate) fn for_module(self) -> Result<wardian_abi::Error, Trap> {
        match self {
            Self::Store(store::Error::Invalid(why)) => Err(Trap::breach(why)),
            _ => Ok(wardian_abi::Error { code: self.code() as u32, message: self.to_string() }),
        }
    }
}

impl From<store::Invalid> for Error {
    fn from(why: store::Invalid) -> Self {
        Self::Store(why.into())
    }
}

impl From<Denial> for Error {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial.to_string())
    }
}

/// Why a module's call stopped short.
pub(crate) enum Stop {
    Refused(Error),
    Trapped(Trap),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

impl From<Trap> for Stop {
    fn from(trap: Trap) -> Self {
        Self::Trapped(trap)
    }
}
