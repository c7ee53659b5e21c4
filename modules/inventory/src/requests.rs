//! What an inventory can be asked to do.

use wardian_sdk::prelude::*;

use crate::slots::{deposit, stack_in, withdraw};
use crate::stacking::{Comparer, Stack};
use crate::{Inventory, Refusal};

/// The most lots on one side of a trade, which keeps it within a handler's budget.
pub const MOST_LOTS: usize = 16;

/// Puts an item that has no owner into the target's inventory. If all of it joins stacks that are
/// there, its entity is despawned.
#[derive(Event, Clone, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct Give {
    pub item: Entity,
    /// None for wherever it fits.
    pub slot: Option<u32>,
    /// The answer, if the inventory cancelled it.
    pub refusal: Option<Refusal>,
}

/// Takes items out of the target's inventory, and leaves them in the world with no owner.
#[derive(Event, Clone, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct Take {
    pub lot: Lot,
    /// The answer: the stack that was taken.
    pub item: Entity,
    /// The answer, if the inventory cancelled it.
    pub refusal: Option<Refusal>,
}

/// Moves items from the target's inventory to another slot or inventory. A whole stack that is moved
/// onto one of another sort changes places with it.
#[derive(Event, Clone, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct Move {
    pub lot: Lot,
    /// Whose inventory they go to. It may be the target.
    pub to: Entity,
    /// None for wherever they fit.
    pub slot: Option<u32>,
    /// The answer, if the inventory cancelled it.
    pub refusal: Option<Refusal>,
}

/// Exchanges items between the target's inventory and a partner's.
#[derive(Event, Clone, Debug, PartialEq)]
#[wardian(public = "intercept")]
pub struct Trade {
    pub partner: Entity,
    /// What the target gives, in at most 16 lots.
    pub offered: Vec<Lot>,
    /// What the partner gives, in at most 16 lots.
    pub asked: Vec<Lot>,
    /// The answer, if the inventory cancelled it.
    pub refusal: Option<Refusal>,
}

/// Some or all of the stack in a slot.
#[derive(Field, Clone, Copy, Debug, PartialEq)]
pub struct Lot {
    /// From 0.
    pub slot: u32,
    #[wardian(default = 1)]
    pub count: u32,
}

pub fn give(cx: &mut Cx, mut give: On<Give>) -> Flow {
    give.refusal = try_give(cx, holder(give.target()), &give).err();
    flow(&give.refusal)
}

pub fn take(cx: &mut Cx, mut take: On<Take>) -> Flow {
    let taken = withdraw(cx, holder(take.target()), take.lot.slot, take.lot.count);
    take.item = taken.as_ref().map_or(Entity::NONE, |stack| stack.entity);
    take.refusal = taken.err();
    flow(&take.refusal)
}

pub fn move_items(cx: &mut Cx, mut request: On<Move>) -> Flow {
    request.refusal = try_move(cx, holder(request.target()), &request).err();
    flow(&request.refusal)
}

pub fn trade(cx: &mut Cx, mut trade: On<Trade>) -> Flow {
    trade.refusal = try_trade(cx, holder(trade.target()), &trade).err();
    flow(&trade.refusal)
}

/// A prefab or the world counts as an entity with no inventory.
fn holder(target: Target) -> Entity {
    target.entity().unwrap_or_default()
}

fn flow(refusal: &Option<Refusal>) -> Flow {
    if refusal.is_some() { Flow::Cancel } else { Flow::Continue }
}

fn try_give(cx: &mut Cx, holder: Entity, give: &Give) -> Result<(), Refusal> {
    let stack = Stack::of(cx, give.item).ok_or(Refusal::NoItem)?;
    if cx.owner_of(give.item).is_some() {
        return Err(Refusal::AlreadyOwned);
    }
    deposit(cx, holder, give.slot, &stack)
}

fn try_move(cx: &mut Cx, from: Entity, &Move { lot, to, slot, .. }: &Move) -> Result<(), Refusal> {
    let moved = withdraw(cx, from, lot.slot, lot.count)?;
    if let Some(slot) = slot
        && stack_in(cx, from, lot.slot).is_err()
        && let Ok(there) = stack_in(cx, to, slot)
        && !Comparer::default().are_alike(cx, &moved, &there)
    {
        let displaced = withdraw(cx, to, slot, there.item.count)?;
        deposit(cx, from, Some(lot.slot), &displaced)?;
    }
    deposit(cx, to, slot, &moved)
}

fn try_trade(cx: &mut Cx, trader: Entity, trade: &Trade) -> Result<(), Refusal> {
    Inventory::of(cx, trader)?;
    Inventory::of(cx, trade.partner)?;
    if trader == trade.partner {
        return Err(Refusal::OwnPartner);
    }
    if trade.offered.len().max(trade.asked.len()) > MOST_LOTS {
        return Err(Refusal::TooManyLots);
    }
    // Everything comes out before anything goes in, so two inventories that are full can trade.
    let mut on_the_table = Vec::new();
    for (from, lots, to) in [(trader, &trade.offered, trade.partner), (trade.partner, &trade.asked, trader)] {
        for lot in lots {
            on_the_table.push((withdraw(cx, from, lot.slot, lot.count)?, to));
        }
    }
    on_the_table.iter().try_for_each(|(stack, to)| deposit(cx, *to, None, stack))
}
