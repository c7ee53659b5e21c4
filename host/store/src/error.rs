//! Why the store refused an operation.

use crate::{Entity, Invalid};

/// A refusal. The operation that got it changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The id is stale or invented.
    #[error("{}", wardian_abi::no_entity(.0.0))]
    NoEntity(Entity),
    /// The entity lacks the component.
    #[error("entity {0} has no `{1}`")]
    NoComponent(Entity, String),
    /// The entity has the component already.
    #[error("entity {0} has a `{1}` already; use `set` to replace it")]
    AlreadyPresent(Entity, String),
    /// The commit would give the first entity both of the others as owners.
    #[error("entity {0} would be owned by both {1} and {2}; clear one of their fields")]
    TwoOwners(Entity, Entity, Entity),
    /// The commit would close a cycle of owners.
    #[error("entity {0} would own itself, directly or through what it owns")]
    OwnsItself(Entity),
    /// The first entity is part of the second, and goes only where that goes.
    #[error("entity {0} is owned by {1}; move its owner, or release it first")]
    Owned(Entity, Entity),
    /// The bytes are no value of their type.
    #[error(transparent)]
    Invalid(Invalid),
    /// The operation does not suit the field.
    #[error("{0}")]
    WrongType(String),
    /// A range does not lie within its list.
    #[error("{0}")]
    OutOfRange(String),
    /// A limit was reached.
    #[error("{0}")]
    Limit(String),
    /// Another commit changed something that this transaction read.
    #[error("the transaction conflicts with another over `{0}`; run it again")]
    Conflict(String),
    /// The transaction kept conflicting, even with priority.
    #[error("the transaction keeps conflicting, and is too slow to run between two ticks; make it smaller")]
    Contention,
}

impl Error {
    pub(crate) fn id_in_use(entity: Entity) -> Self {
        Self::invalid(format!("the id {entity} is in use; spawn only ids that have just been reserved"))
    }

    pub(crate) fn spoiled_savepoint() -> Self {
        Self::invalid("the savepoint is another transaction's, or has been rolled back")
    }

    #[cold]
    pub(crate) fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(Invalid::new(why.into()))
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        if invalid.is_past_limit { Self::Limit(invalid.why) } else { Self::Invalid(invalid) }
    }
}
