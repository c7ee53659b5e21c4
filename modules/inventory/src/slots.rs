//! Taking stacks out of slots, and putting them in.
//!
//! A step that is refused may leave its work half done. Its request is then cancelled, which undoes it.

use wardian_sdk::prelude::*;

use crate::stacking::{Comparer, Stack};
use crate::{Item, Refusal};

/// Keeps the work of one request within a handler's budget, whatever capacity a prefab gives.
pub const MOST_SLOTS: u32 = 256;

/// Slots for items. It owns them, so they are despawned, cloned and saved with it.
#[derive(Component, Clone, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Inventory {
    /// The number of slots, up to 256. Items in slots past it can still be taken out.
    #[wardian(default = 10)]
    pub capacity: u32,
    /// A slot is empty if it is past the end of this list, or holds no living entity.
    #[wardian(replicate, state)]
    pub slots: Vec<Owned>,
}

impl Inventory {
    pub(crate) fn of(cx: &mut Cx, holder: Entity) -> Result<Self, Refusal> {
        cx.get(holder).filter(|_| cx.is_enabled::<Self>(holder)).ok_or(Refusal::NoInventory)
    }

    fn size(&self) -> u32 {
        self.capacity.min(MOST_SLOTS)
    }

    fn entity_in(&self, slot: u32) -> Entity {
        self.slots.get(slot as usize).map_or(Entity::NONE, |owned| owned.0)
    }
}

pub fn stack_in(cx: &mut Cx, holder: Entity, slot: u32) -> Result<Stack, Refusal> {
    let inventory = Inventory::of(cx, holder)?;
    let absence = if slot < inventory.size() { Refusal::NoItem } else { Refusal::NoSuchSlot };
    Stack::of(cx, inventory.entity_in(slot)).ok_or(absence)
}

/// Gives a stack that has no owner: the one in the slot, or a part that is split from it.
pub fn withdraw(cx: &mut Cx, holder: Entity, slot: u32, count: u32) -> Result<Stack, Refusal> {
    let stack = stack_in(cx, holder, slot)?;
    if count == 0 || count > stack.item.count {
        return Err(Refusal::BadCount);
    }
    if count == stack.item.count {
        fill(cx, holder, slot, Entity::NONE)?;
        return Ok(stack);
    }
    if stack.is_container(cx) {
        return Err(Refusal::BadCount);
    }
    let part = Stack { entity: cx.clone_entity(stack.entity)?, item: Item { count, ..stack.item } };
    set_count(cx, stack.entity, stack.item.count - count)?;
    set_count(cx, part.entity, count)?;
    Ok(part)
}

/// Puts a stack that has no owner into one slot, or into any. It tops up the stacks that are alike,
/// and what is left takes the first empty slot.
pub fn deposit(cx: &mut Cx, holder: Entity, slot: Option<u32>, stack: &Stack) -> Result<(), Refusal> {
    let inventory = Inventory::of(cx, holder)?;
    let slots = match slot {
        Some(slot) if slot >= inventory.size() => return Err(Refusal::NoSuchSlot),
        Some(slot) => slot..slot + 1,
        None => 0..inventory.size(),
    };
    if !(1..=stack.item.max_stack).contains(&stack.item.count) {
        return Err(Refusal::BadCount);
    }
    if is_within(cx, holder, stack.entity) {
        return Err(Refusal::InsideItself);
    }

    let occupants: Vec<_> = slots.clone().map(|slot| inventory.entity_in(slot)).collect();
    let left = top_up(cx, &occupants, stack)?;
    if left == 0 {
        return Ok(cx.despawn(stack.entity)?);
    }
    let (empty, _) = slots.zip(occupants).find(|(_, entity)| !cx.exists(*entity)).ok_or(Refusal::NoRoom)?;
    set_count(cx, stack.entity, left)?;
    Ok(fill(cx, holder, empty, stack.entity)?)
}

/// Returns how many of `stack` are left over.
fn top_up(cx: &mut Cx, occupants: &[Entity], stack: &Stack) -> Result<u32> {
    let (mut comparer, mut left) = (Comparer::default(), stack.item.count);
    for (&entity, item) in occupants.iter().zip(cx.get_many::<Item>(occupants)) {
        let Some(there) = item.map(|item| Stack { entity, item }) else { continue };
        let moved = left.min(there.item.max_stack.saturating_sub(there.item.count));
        if moved > 0 && comparer.are_alike(cx, stack, &there) {
            set_count(cx, entity, there.item.count + moved)?;
            left -= moved;
        }
    }
    Ok(left)
}

fn is_within(cx: &mut Cx, inner: Entity, outer: Entity) -> bool {
    std::iter::successors(Some(inner), |entity| cx.owner_of(*entity)?.entity()).any(|entity| entity == outer)
}

fn set_count(cx: &mut Cx, item: Entity, count: u32) -> Result<()> {
    cx.set_field(item, field!(Item.count), count)
}

fn fill(cx: &mut Cx, holder: Entity, slot: u32, item: Entity) -> Result<()> {
    let (slots, slot) = (&mut cx.get_mut::<Inventory>(holder)?.slots, slot as usize);
    slots.resize(slots.len().max(slot + 1), Owned::default());
    slots[slot] = Owned(item);
    Ok(())
}
