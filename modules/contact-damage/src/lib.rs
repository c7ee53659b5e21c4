//! Things that hurt what they touch.
//!
//! The game's physics writes [`Contacts`]. An entity that also has [`Damage`] then hurts each [`Foe`]
//! among them by one point. [`DamageFilter`] chooses other victims, and [`DamageParameter`] another blow.

mod deps;

use deps::health;
use wardian_sdk::prelude::*;

/// What the entity began to touch in the last step of the physics. Each change counts as new contacts.
#[derive(Component, Clone, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Contacts {
    pub entities: Vec<Entity>,
}

/// Hurts what it touches, unless it is disabled.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct Damage;

/// Whom a `Damage` hurts.
#[derive(Component, Clone, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct DamageFilter {
    /// The full name of the victims' tag. Any module can declare one, with the attribute `faction`.
    #[wardian(default = "contact-damage:Foe".into())]
    pub faction: String,
}

/// The blow that a `Damage` deals.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write")]
pub struct DamageParameter {
    #[wardian(default = 1.0)]
    pub amount: f32,
    /// A prefab with a `health:DamageKind`, or none for a plain blow.
    pub kind: Prefab,
}

/// The faction that is hurt where no `DamageFilter` names another.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[wardian(public = "write", attribute("faction"))]
pub struct Foe;

type Hazard<'a> = (Entity, &'a Contacts, OrDefault<DamageFilter>, OrDefault<DamageParameter>);

fn hurt(cx: &mut Cx, hazards: Query<Hazard, (With<Damage>, Changed<Contacts>)>) {
    for (source, Contacts { mut entities }, filter, DamageParameter { amount, kind }) in hazards.to_vec(cx) {
        // The faction may be that of a module which is not loaded, and then nobody belongs to it.
        let Some(faction) = cx.find_type(&filter.faction) else { continue };
        // Two bodies may touch at several points.
        entities.sort_unstable();
        entities.dedup();
        for victim in entities {
            if victim != source && cx.has_enabled(victim, faction) {
                cx.send(victim, health::Damage { amount, kind, source });
            }
        }
    }
}

wardian_sdk::module!(|m| {
    // Late, so that it sees the contacts of this tick's movement.
    m.system(Stage::Late, hurt).if_any();
});
