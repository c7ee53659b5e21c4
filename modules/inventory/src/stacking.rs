//! Which items are alike enough to share a slot.

use std::collections::HashMap;

use wardian_sdk::prelude::*;
use wardian_sdk::reflect::Type;

use crate::Inventory;

/// A stack of things that an inventory can hold.
///
/// Two stacks merge only if `kind` and `max_stack` are equal, and so is each component with the
/// attribute `item-differentiating`. The merged stack keeps the other components of the one that was
/// there first. An item that has an inventory of its own never stacks.
#[derive(Component, Clone, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Item {
    /// What it is, such as `orchard:apple`.
    #[wardian(replicate)]
    pub kind: String,
    #[wardian(default = 1, replicate, state)]
    pub count: u32,
    /// The most that one slot holds.
    #[wardian(default = 1)]
    pub max_stack: u32,
}

/// An entity that is an item.
pub struct Stack {
    pub entity: Entity,
    pub item: Item,
}

impl Stack {
    pub fn of(cx: &mut Cx, entity: Entity) -> Option<Self> {
        Some(Self { entity, item: cx.get(entity)? })
    }

    /// Merging a container would lose what is in it, and splitting one would copy that.
    pub fn is_container(&self, cx: &mut Cx) -> bool {
        cx.has::<Inventory>(self.entity)
    }
}

/// Compares stacks. It remembers which types matter, since a schema is costly to fetch.
#[derive(Default)]
pub struct Comparer {
    differentiates: HashMap<Type, bool>,
}

impl Comparer {
    pub fn are_alike(&mut self, cx: &mut Cx, a: &Stack, b: &Stack) -> bool {
        if (&a.item.kind, a.item.max_stack) != (&b.item.kind, b.item.max_stack)
            || a.is_container(cx)
            || b.is_container(cx)
        {
            return false;
        }
        let (a, b) = (a.entity, b.entity);
        let on_either = [cx.components_of(a), cx.components_of(b)].concat();
        on_either.into_iter().all(|ty| {
            !self.differentiates(cx, ty)
                || (cx.have_equal(a, b, ty) && cx.has_enabled(a, ty) == cx.has_enabled(b, ty))
        })
    }

    fn differentiates(&mut self, cx: &mut Cx, ty: Type) -> bool {
        let ask = || cx.schema(ty).attribute("item-differentiating").is_some();
        *self.differentiates.entry(ty).or_insert_with(ask)
    }
}
