//! Goods, and a veto on trades, that `inventory` has never heard of.

mod deps;

use deps::inventory::{Item, Trade};
use wardian_sdk::prelude::*;

#[derive(Component, Clone, Debug, PartialEq)]
#[wardian(attribute("item-differentiating"))]
pub struct Enchantment {
    pub spell: String,
}

/// Makes no difference to stacking.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Scratches {
    pub count: u32,
}

/// Nobody may trade with it.
#[derive(Component, Clone, Copy)]
#[wardian(attribute("faction"))]
pub struct Outlaw {
    /// Makes the veto trap instead.
    pub is_cursed: bool,
}

/// Spawns a `fireArrow` with another spell.
#[derive(Event, Clone)]
pub struct Forge {
    pub spell: String,
}

fn embargo(cx: &mut Cx, trade: On<Trade>) -> Flow {
    let Some(outlaw) = cx.get::<Outlaw>(trade.partner) else { return Flow::Continue };
    assert!(!outlaw.is_cursed, "a curse");
    Flow::Cancel
}

fn forge(cx: &mut Cx, order: On<Forge>) -> Result<()> {
    let prefab = cx.prefab("fireArrow")?;
    let arrow = cx.spawn_prefab(prefab)?;
    cx.set_field(arrow, field!(Enchantment.spell), order.spell.clone())
}

fn tell<T: Component + std::fmt::Debug>(cx: &mut Cx, changes: &[Change<T>]) {
    for change in changes {
        cx.log(Level::Info, format!("{:?} {:?}", change.kind, change.after));
    }
}

wardian_sdk::module!(|m| {
    m.handler(embargo).before("inventory:trade").required();
    m.handler(forge);
    m.listener(tell::<Item>).name("tell_of_items");
    m.listener(tell::<Enchantment>).name("tell_of_enchantments");
    m.listener(tell::<Scratches>).name("tell_of_scratches");
});
