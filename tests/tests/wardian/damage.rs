//! `health`, with other modules' modifiers and vetoes.

use armor::Armor;
use health::{Damage, Died, Health};
use motion::Position;
use sanctuary::Sanctuary;
use wardian::{Builder, Entity, Host, Outcome, Target};

use crate::samples::{assert_no_run_failed, get, points, samples, with_module};
use crate::{DT, assert_has, manifest, test_module};

fn blow(amount: f32) -> Damage {
    Damage { amount, ..Damage::default() }
}

fn with_content(builder: Builder) -> Builder {
    let manifest = manifest("content", &["health"]) + "[access]\nwrite = ['health:*']";
    let files = [
        ("module.toml", &*manifest),
        ("prefabs/dummy.prefab", "{ Health: {} }"),
        ("prefabs/fire.prefab", "{ DamageKind: { multiplier: 3 } }"),
    ];
    with_module(builder, "content", &files, None)
}

/// Adds `tests/modules/modifiers` under a name, with one of its handlers at work.
fn with_modifier(builder: Builder, (name, handler): (&str, &str)) -> Builder {
    let manifest = manifest(name, &["health"]) + "[access]\nintercept = ['health:Damage']";
    let files = [("module.toml", &*manifest), (&format!("prefabs/{handler}.prefab"), "{}")];
    with_module(builder, name, &files, Some(&std::fs::read(test_module("modifiers")).unwrap()))
}

fn with_modifiers(names: [&str; 3]) -> Host {
    let modifiers = names.into_iter().zip(["add", "double", "subtract"]);
    modifiers.fold(with_content(samples(&["health"])), with_modifier).build().unwrap()
}

#[test]
fn modifiers_add_then_multiply_then_subtract_in_any_load_order_and_on_every_path() {
    for names in ["abc", "acb", "bac", "bca", "cab", "cba"] {
        let mut host = with_modifiers([&names[..1], &names[1..2], &names[2..]]);
        let world = host.world().clone();
        let (dummy, mut blows) = (world.spawn_prefab("dummy").unwrap(), world.subscribe::<Damage>().unwrap());
        for target in [Target::from(dummy), world.prefab("dummy").unwrap().into()] {
            assert_eq!(world.send_now(target, blow(10.0)).unwrap().amount, 26.0, "{names}");
            world.send(target, blow(10.0)).unwrap();
        }
        host.tick(DT);
        let amounts: Vec<_> = blows.drain().iter().map(|blow| blow.event.amount).collect();
        assert_eq!((amounts, points(&host, dummy)), (vec![26.0; 4], 48.0), "{names}");
        assert_no_run_failed(&host);
    }
}

#[test]
fn the_prefab_of_a_kind_of_damage_is_one_of_the_multipliers() {
    let host = with_modifiers(["a", "b", "c"]);
    let (dummy, kind) = (host.world().spawn_prefab("dummy").unwrap(), host.world().prefab("fire").unwrap());
    host.world().send_now(dummy, Damage { kind, ..blow(10.0) }).unwrap();
    assert_eq!(points(&host, dummy), 100.0 - ((10.0 + 5.0) * 3.0 * 2.0 - 4.0));
}

#[test]
fn a_module_whose_handlers_form_a_cycle_is_refused_and_the_rest_work() {
    let host = with_modifier(samples(&["health"]), ("contrary", "add")).keep_going(true).build().unwrap();
    let [problem] = host.problems() else { panic!("{:?}", host.problems()) };
    assert_eq!((problem.is_error(), problem.module.as_deref()), (true, Some("contrary")));
    assert_has(problem, "contrary:add -> contrary:double");

    let dummy = host.world().spawn(Health::default()).unwrap();
    host.world().send_now(dummy, blow(10.0)).unwrap();
    assert_eq!(points(&host, dummy), 90.0);
}

#[test]
fn a_sanctuary_cancels_a_blow_and_the_wear_that_it_put_on_armor() {
    let mut host =
        samples(&["motion", "health", "wildlife", "terrarium", "armor", "sanctuary"]).build().unwrap();
    let world = host.world().clone();
    world.spawn((Sanctuary { radius: 5.0 }, Position { x: -100.0, y: 0.0 })).unwrap();
    let [inside, outside] = [4.0, 4.1]
        .map(|y| world.spawn((Health::default(), Armor::default(), Position { x: -97.0, y })).unwrap());

    for (knight, outcome) in [(inside, Outcome::Cancelled), (outside, Outcome::Handled)] {
        // The armor has had its turn in both cases.
        let reply = world.send_now(knight, blow(30.0)).unwrap();
        assert_eq!((reply.outcome, reply.amount), (outcome, 15.0));
        world.send(knight, blow(10.0)).unwrap();
    }
    host.tick(DT);
    let state = |knight| (get::<Armor>(&host, knight).wear, points(&host, knight));
    assert_eq!([inside, outside].map(state), [(0.0, 100.0), (20.0, 80.0)]);
    assert_no_run_failed(&host);
}

#[test]
fn only_the_blow_that_takes_the_last_point_kills() {
    let mut host = crate::samples::with_beast().build().unwrap();
    let world = host.world().clone();
    let (victim, mut deaths) = (world.spawn_prefab("beast").unwrap(), world.subscribe::<Died>().unwrap());
    for source in [1, 2, 3].map(Entity::from_bits) {
        world.send(victim, Damage { source, ..blow(60.0) }).unwrap();
    }
    host.tick(DT);
    let killers: Vec<_> = deaths.drain().iter().map(|death| death.event.killer.to_bits()).collect();
    assert_eq!((killers, world.exists(victim)), (vec![2], Ok(false)));
    assert_no_run_failed(&host);
}

#[test]
fn a_blow_that_is_negative_or_no_number_does_nothing() {
    let host = samples(&["health"]).build().unwrap();
    let victim = host.world().spawn(Health { current: 50.0, max: 100.0 }).unwrap();
    for amount in [-5.0, f32::NAN, f32::NEG_INFINITY] {
        host.world().send_now(victim, blow(amount)).unwrap();
        assert_eq!(points(&host, victim), 50.0);
    }
    assert_no_run_failed(&host);
}
