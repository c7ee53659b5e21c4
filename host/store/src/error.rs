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
    /// The bytes are no value of their type.
    #[error(transparent)]
    Invalid(#[from] Invalid),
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

    #[cold]
    pub(crate) fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(Invalid(why.into()))
    }
}
