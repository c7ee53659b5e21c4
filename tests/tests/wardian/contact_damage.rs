//! The `contact-damage` module.

use contact_damage::{Contacts, Damage, DamageFilter, DamageParameter, Foe};
use health::Health;
use test_bazaar::Outlaw;
use wardian::{Entity, Host};

use crate::samples::{assert_no_run_failed, points, samples};
use crate::{DT, test_module};

struct Arena {
    host: Host,
    /// A foe, an outlaw and a bystander.
    creatures: [Entity; 3],
}

impl Arena {
    fn new() -> Self {
        let host = samples(&["health", "contact-damage", "inventory"]).load(test_module("bazaar"));
        let host = host.build().unwrap();
        let creatures = [(); 3].map(|()| host.world().spawn(Health::default()).unwrap());
        host.world().add(creatures[0], Foe).unwrap();
        host.world().add(creatures[1], Outlaw::default()).unwrap();
        Self { host, creatures }
    }

    fn spikes(&self) -> Entity {
        self.host.world().spawn((Damage, Contacts { entities: self.creatures.into() })).unwrap()
    }

    fn touch(&self, hazard: Entity, entities: &[Entity]) {
        self.host.world().set(hazard, Contacts { entities: entities.into() }).unwrap();
    }

    /// What each creature loses in the next tick.
    fn losses(&mut self) -> [f32; 3] {
        let before = self.creatures.map(|creature| points(&self.host, creature));
        self.host.tick(DT);
        assert_no_run_failed(&self.host);
        std::array::from_fn(|index| before[index] - points(&self.host, self.creatures[index]))
    }

    fn fuel(&self) -> u64 {
        self.host.modules().iter().find(|module| module.name == "contact-damage").unwrap().usage.fuel
    }
}

#[test]
fn one_query_serves_every_combination_of_filter_and_parameter() {
    let mut arena = Arena::new();
    let world = arena.host.world().clone();
    let cases = [
        (None, None, [1.0, 0.0, 0.0]),
        (None, Some(7.0), [7.0, 0.0, 0.0]),
        (Some("bazaar:Outlaw"), None, [0.0, 1.0, 0.0]),
        (Some("bazaar:Outlaw"), Some(7.0), [0.0, 7.0, 0.0]),
        (Some("absent:Faction"), Some(7.0), [0.0; 3]),
    ];
    let spawn = |arena: &Arena, faction: Option<&str>, amount: Option<f32>| {
        let spikes = arena.spikes();
        if let Some(faction) = faction {
            world.add(spikes, DamageFilter { faction: faction.into() }).unwrap();
        }
        if let Some(amount) = amount {
            world.add(spikes, DamageParameter { amount, ..DamageParameter::default() }).unwrap();
        }
    };
    for (faction, amount, losses) in cases {
        spawn(&arena, faction, amount);
        assert_eq!(arena.losses(), losses, "{faction:?} {amount:?}");
    }
    cases.into_iter().for_each(|(faction, amount, _)| spawn(&arena, faction, amount));
    assert_eq!(arena.losses(), [8.0, 8.0, 0.0]);
}

#[test]
fn contacts_hurt_once_for_each_change_and_an_equal_list_does_not_enter_the_module() {
    let mut arena = Arena::new();
    let spikes = arena.spikes();
    assert_eq!(arena.losses(), [1.0, 0.0, 0.0]);

    let fuel = arena.fuel();
    arena.touch(spikes, &arena.creatures);
    assert_eq!((arena.losses(), arena.fuel()), ([0.0; 3], fuel));

    arena.touch(spikes, &arena.creatures[..1]);
    assert_eq!([arena.losses(), arena.losses()], [[1.0, 0.0, 0.0], [0.0; 3]]);
}

#[test]
fn a_disabled_damage_sends_nothing_then_or_later() {
    let mut arena = Arena::new();
    let (spikes, world) = (arena.spikes(), arena.host.world().clone());
    let mut blows = world.subscribe::<health::Damage>().unwrap();
    world.set_enabled::<Damage>(spikes, false).unwrap();
    arena.losses();
    world.set_enabled::<Damage>(spikes, true).unwrap();
    assert_eq!((arena.losses(), blows.drain()), ([0.0; 3], vec![]));

    arena.touch(spikes, &arena.creatures[..1]);
    assert_eq!((arena.losses(), blows.drain()[0].event.source), ([1.0, 0.0, 0.0], spikes));
}

#[test]
fn repeated_contacts_count_once_and_the_gone_the_disabled_and_itself_not_at_all() {
    let mut arena = Arena::new();
    let ([foe, turncoat, hedgehog], world) = (arena.creatures, arena.host.world().clone());
    let gone = world.spawn(Foe).unwrap();
    world.despawn(gone).unwrap();
    world.set_many([(turncoat, Foe), (hedgehog, Foe)]).unwrap();
    world.set_enabled::<Foe>(turncoat, false).unwrap();
    world.add(hedgehog, Damage).unwrap();
    arena.touch(hedgehog, &[foe, gone, Entity::NONE, Entity::from_bits(u64::MAX), turncoat, hedgehog, foe]);
    assert_eq!(arena.losses(), [1.0, 0.0, 0.0]);
}
