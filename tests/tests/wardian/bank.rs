//! A game whose types are open to every degree, for modules to try their luck on.

use wardian::{Builder, Host, Module, Policy};
use wardian_abi::{Schema, SchemaKind};
use wardian_sdk::prelude::*;

use crate::manifest;
use crate::puppet::{Puppet, component, event, marked};

macro_rules! types {
    ($($kind:ident $name:ident $public:literal { $($(#[$attribute:meta])* $field:ident: $ty:ty)? })*) => {$(
        #[derive($kind, Clone, Debug, PartialEq)]
        #[wardian(public = $public)]
        pub struct $name { $($(#[$attribute])* pub $field: $ty)? }
    )*};
}

types! {
    Component Secret "none" { #[wardian(index)] code: u32 }
    Component Gold "read" { #[wardian(index)] coins: u32 }
    Component Graffiti "write" { marks: Vec<u8> }
    Component Vault "read" { item: Owned }
    Component Tray "write" { item: Owned }
    Resource Rate "read" { percent: u32 }
    Event Audit "none" { amount: u32 }
    Event Paid "listen" { amount: u32 }
    Event Knock "send" { amount: u32 }
    Event Haggle "intercept" { amount: u32 }
}

// The indices of the schemas that each visitor declares.
pub const SECRET: u32 = 0;
pub const GOLD: u32 = 1;
pub const GRAFFITI: u32 = 2;
pub const VAULT: u32 = 3;
pub const TRAY: u32 = 4;
pub const RATE: u32 = 5;
pub const AUDIT: u32 = 6;
pub const PAID: u32 = 7;
pub const KNOCK: u32 = 8;
pub const HAGGLE: u32 = 9;
pub const ORIGIN: u32 = 10;
/// Its own.
pub const LOOT: u32 = 11;
pub const SACK: u32 = 12;
pub const SHOUT: u32 = 13;

/// All that a manifest can get without the operator.
pub const EVERYTHING: &str = "write = ['*']\nintercept = ['*']\nspawn = ['*']";

pub fn schemas() -> Vec<Schema> {
    let amount = [("amount", "u32")];
    vec![
        component("bank:Secret", &[("code", "u32")]),
        component("bank:Gold", &[("coins", "u32")]),
        component("bank:Graffiti", &[("marks", "list<u8>")]),
        component("bank:Vault", &[("item", "owned-entity")]),
        component("bank:Tray", &[("item", "owned-entity")]),
        Schema::plain("bank:Rate", SchemaKind::Resource, &[("percent", "u32")]),
        event("bank:Audit", &amount),
        event("bank:Paid", &amount),
        event("bank:Knock", &amount),
        event("bank:Haggle", &amount),
        component("wardian:PersistenceInfo", &[("prefab", "prefab")]),
        component("Loot", &amount),
        component("Sack", &[("item", "owned-entity")]),
        marked(event("Shout", &amount), "public", "intercept"),
    ]
}

pub fn visitor(name: &str, access: &str) -> Puppet {
    Puppet::new(name, &["bank"], access, &schemas())
}

/// `more` adds to the bank's module.
pub fn bank_with(more: impl FnOnce(&mut Module)) -> Builder {
    Host::builder().native(Module::new(&manifest("bank", &[]), |m| {
        m.declare::<Secret>().declare::<Gold>().declare::<Graffiti>().declare::<Vault>().declare::<Tray>();
        m.declare::<Rate>().declare::<Audit>().declare::<Paid>().declare::<Knock>().declare::<Haggle>();
        m.file("prefabs/coin.prefab", "{ Gold: { coins: 1 } }")
            .file("prefabs/safe.prefab", "{ Secret: { code: 7 } }");
        m.system(Stage::Update, |_: &mut Cx| {}).name("interest");
        more(m);
    }))
}

pub fn bank() -> Builder {
    bank_with(|_| {})
}

// The ids that `furnish` gives.
/// Has `Gold` and `Secret`, and came from no prefab.
pub const CLIENT: u64 = 1;
pub const IN_VAULT: u64 = 2;
pub const ON_TRAY: u64 = 3;
/// Has the `Vault` and the `Tray`.
pub const COUNTER: u64 = 4;
/// An instance of `coin`, and one that has been given a `Secret`.
pub const COIN: u64 = 5;
pub const MARKED_COIN: u64 = 6;
/// In sector 9.
pub const ABROAD: u64 = 7;

pub fn furnish(builder: Builder) -> Host {
    let host = builder.build().unwrap();
    let (world, gold) = (host.world(), || Gold { coins: 100 });
    world.spawn((gold(), Secret { code: 7 })).unwrap();
    let [first, second] = [(); 2].map(|()| Owned(world.spawn(gold()).unwrap()));
    world.spawn((Vault { item: first }, Tray { item: second })).unwrap();
    let [_, marked] = [(); 2].map(|()| world.spawn_prefab("coin").unwrap());
    world.add(marked, Secret { code: 8 }).unwrap();
    assert_eq!(world.transact(|tx| tx.spawn_in(Sector(9), gold())).unwrap().to_bits(), ABROAD);
    host
}

/// A prefab's id, which depends on its name alone.
pub fn prefab(name: &str) -> u64 {
    bank().build().unwrap().world().prefab(name).unwrap().to_bits()
}

pub fn policy(text: &str) -> Policy {
    Policy::from_text("policy.toml", text).unwrap()
}

pub fn entity(id: u64) -> Entity {
    Entity::from_bits(id)
}
