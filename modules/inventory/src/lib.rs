//! Items in slots, stacks and trades.
//!
//! An item is an entity with an [`Item`], and the [`Inventory`] that holds it owns it. Send [`Give`],
//! [`Take`], [`Move`] or [`Trade`] to an inventory's entity. Each happens whole or not at all: one that
//! cannot be done is cancelled, and comes back with its [`Refusal`].
//!
//! To forbid one, cancel it in a `required` handler before `inventory:give`, `inventory:take`,
//! `inventory:move` or `inventory:trade`. To keep items apart that differ in a component of yours, give
//! that type the attribute `item-differentiating`.

mod refusal;
mod requests;
mod slots;
mod stacking;

pub use refusal::Refusal;
pub use requests::{Give, Lot, MOST_LOTS, Move, Take, Trade};
pub use slots::{Inventory, MOST_SLOTS};
pub use stacking::Item;

wardian_sdk::module!(|m| {
    // Required, so that a sender never takes a request that failed for one that was done.
    m.handler(requests::give).required();
    m.handler(requests::take).required();
    m.handler(requests::move_items).name("move").required();
    m.handler(requests::trade).required();
});
