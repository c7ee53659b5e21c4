//! Why a request came to nothing.

use wardian_sdk::prelude::*;

/// Why the inventory cancelled a request.
#[derive(Field, Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The entity is gone, or has no enabled `Inventory`.
    NoInventory,
    /// The slot is past the inventory's capacity.
    NoSuchSlot,
    /// The slot is empty, or the entity is no item.
    NoItem,
    /// The count is zero, or more than the stack has or may have.
    BadCount,
    /// Not all of it fits.
    NoRoom,
    /// The item has an owner, and has to be taken from there first.
    AlreadyOwned,
    /// The item would end up inside itself.
    InsideItself,
    /// Both sides of the trade are one entity.
    OwnPartner,
    /// One side of the trade has more than 16 lots.
    TooManyLots,
    /// The host refused a step, in these words.
    Host(String),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Host(error.to_string())
    }
}
