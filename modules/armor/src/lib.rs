//! Armor, as a third party would add it: no other module knows that this one exists.

mod deps;

use deps::health::{Damage, DescribeDamage};
use wardian_sdk::prelude::*;

/// Takes a share of each blow, until it is worn through.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Armor {
    /// The share that it takes, from 0 to 1.
    #[wardian(default = 0.5)]
    pub protection: f32,
    /// The damage that it can take in all.
    #[wardian(default = 100.0)]
    pub durability: f32,
    /// The damage that it has taken.
    #[wardian(state)]
    pub wear: f32,
}

fn absorb(cx: &mut Cx, mut hit: On<Damage, With<Armor>>) -> Result<()> {
    let piercing = match hit.kind {
        Prefab::NONE => 0.0,
        kind => cx.send_now(kind, DescribeDamage::default())?.piercing,
    };
    let armor = cx.get_mut::<Armor>(hit.target())?;
    let stoppable = hit.amount * (1.0 - piercing);
    let absorbed = (stoppable * armor.protection).max(0.0).min(armor.durability - armor.wear);
    hit.amount -= absorbed;
    armor.wear += absorbed;
    if armor.wear >= armor.durability {
        cx.remove::<Armor>(hit.target())?;
    }
    Ok(())
}

wardian_sdk::module!(|m| {
    m.handler(absorb).before("health:end_of_subtractions");
});
