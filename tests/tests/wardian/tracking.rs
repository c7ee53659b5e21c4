//! Added, changed and removed, for a module's system and for the game's cursor.

use std::collections::HashMap;
use std::thread;

use test_court::{Favour, King, Rank, Roll, Seen, Weather};
use wardian::{Cursor, Host};
use wardian_sdk::prelude::*;

use crate::{DT, assert_has, manifest, on_both_builds};

fn court(test: impl Fn(&mut Host)) {
    on_both_builds("court", test_court::module, test);
}

/// Runs a tick, and gives what its watcher saw as added, changed and removed.
fn seen(host: &mut Host) -> [Vec<Entity>; 3] {
    assert_eq!(host.tick(DT).faults, []);
    let Seen { added, changed, removed, .. } = host.world().resource().unwrap();
    [added, changed, removed]
}

const NOTHING: [Vec<Entity>; 3] = [vec![], vec![], vec![]];

/// An entity with a rank that the watcher has heard of.
fn known(host: &mut Host) -> Entity {
    let entity = host.world().spawn((Rank { level: 1 }, King::default())).unwrap();
    assert_eq!(seen(host), [vec![entity], vec![entity], vec![]]);
    entity
}

#[test]
fn a_watcher_before_the_writer_sees_the_change_once_on_the_next_tick() {
    court(|host| {
        let knight = known(host);
        host.world().add(knight, Favour { levels: 1 }).unwrap();
        assert_eq!(seen(host), NOTHING);
        host.world().remove::<Favour>(knight).unwrap();
        assert_eq!(seen(host), [vec![], vec![knight], vec![]]);
        assert_eq!(seen(host), NOTHING);
    });
}

#[test]
fn writing_an_equal_value_is_no_change_by_id_or_in_bulk() {
    court(|host| {
        let knight = known(host);
        host.world().set(knight, Rank { level: 1 }).unwrap();
        host.world().add(knight, Favour { levels: 0 }).unwrap();
        assert_eq!([seen(host), seen(host)], [NOTHING, NOTHING]);
    });
}

#[test]
fn only_the_net_difference_in_presence_is_reported() {
    court(|host| {
        let (knight, world) = (known(host), host.world().clone());
        let page = world.spawn(King::default()).unwrap();
        world.transact(|tx| tx.add(page, Rank::default()).and_then(|()| tx.remove::<Rank>(page))).unwrap();
        world.despawn(world.spawn(Rank::default()).unwrap()).unwrap();
        assert_eq!(seen(host), NOTHING);

        world.remove::<Rank>(knight).unwrap();
        world.add(knight, Rank { level: 2 }).unwrap();
        assert_eq!(seen(host), [vec![], vec![knight], vec![]]);
    });
}

#[test]
fn one_query_gives_each_rows_state_with_the_despawned_last() {
    court(|host| {
        let ([gone, same, changed, stripped], world) = ([(); 4].map(|()| known(host)), host.world().clone());
        world.despawn(gone).unwrap();
        world.set(changed, Rank { level: 5 }).unwrap();
        world.remove::<Rank>(stripped).unwrap();
        let new = world.spawn(Rank::default()).unwrap();
        assert_eq!(seen(host), [vec![new], vec![changed, new], vec![stripped, gone]]);

        use RowState::*;
        let states =
            [(same, Existed), (changed, Changed), (stripped, Removed), (new, Added), (gone, Removed)];
        let expected = states.into_iter().map(|(entity, state)| (entity, state as u8)).collect();
        assert_eq!(world.resource::<Seen>().unwrap().states, expected);
    });
}

#[test]
fn a_watcher_that_traps_for_100_ticks_then_sees_each_change_and_despawn() {
    court(|host| {
        let (doomed, world) = ((0..100).map(|_| known(host)).collect::<Vec<_>>(), host.world().clone());
        world.set_resource(Weather { storm: true, ..Weather::default() }).unwrap();
        let new = world.spawn(Rank::default()).unwrap();
        for entity in &doomed {
            world.despawn(*entity).unwrap();
            assert_has(&host.tick(DT).faults[0], "a storm");
        }
        world.set_resource(Weather::default()).unwrap();
        assert_eq!([seen(host), seen(host)], [[vec![new], vec![new], doomed], NOTHING]);
    });
}

#[test]
fn a_component_that_is_disabled_and_then_added_is_present_and_disabled() {
    court(|host| {
        let world = host.world().clone();
        let page = world.spawn(King::default()).unwrap();
        world.set_enabled::<Rank>(page, false).unwrap();
        world.add(page, Rank { level: 7 }).unwrap();
        world.add(page, Favour { levels: 1 }).unwrap();
        assert_eq!(seen(host), NOTHING);

        let (snapshot, roll) =
            (world.snapshot(), || world.send_now(page, Roll::default()).unwrap().event.call);
        assert_eq!(
            (world.get(page), world.is_enabled::<Rank>(page)),
            (Ok(Some(Rank { level: 7 })), Ok(false))
        );
        assert_eq!(snapshot.query::<&Rank>().count(), Ok(0));
        assert_eq!(snapshot.query::<&Rank>().filter::<Disabled<Rank>>().count(), Ok(1));
        assert_eq!(snapshot.query::<&Rank>().filter::<EvenDisabled<Rank>>().count(), Ok(1));
        assert_eq!(snapshot.query::<IsEnabled<Rank>>().to_vec(), Ok(vec![false]));
        assert_eq!(snapshot.components_of(page).unwrap().len(), 3);
        assert_eq!((&world.dump()[0]["disabled"][0], roll()), (&"court:Rank".into(), "oe".into()));

        world.set_enabled::<Rank>(page, true).unwrap();
        assert_eq!(roll(), "we");
    });
}

/// Brings a copy of the ranks up to date.
fn mirror(cursor: &mut Cursor, ranks: &mut HashMap<Entity, i32>) {
    let changes = cursor.advance();
    let forget = |entity| assert!(ranks.remove(&entity).is_some());
    changes.query::<Entity>().filter::<Removed<Rank>>().for_each(forget).unwrap();
    let rows = changes.query::<(Entity, &Rank, StateOf<Rank>)>().filter::<Changed<Rank>>();
    rows.for_each(|(entity, rank, state)| {
        assert_eq!(ranks.insert(entity, rank.level).is_none(), state == RowState::Added);
    })
    .unwrap();
    let all = changes.query::<(Entity, &Rank)>().to_vec().unwrap();
    assert_eq!(*ranks, all.into_iter().map(|(entity, rank)| (entity, rank.level)).collect());
}

#[test]
fn a_cursor_mirrors_a_world_that_a_thread_and_a_system_keep_changing() {
    let mut host = Host::builder().native(test_court::module()).build().unwrap();
    let (world, mut ranks) = (host.world().clone(), HashMap::new());
    let mut living: Vec<_> = (0..3000).map(|level| world.spawn(Rank { level }).unwrap()).collect();
    let mut cursor = world.cursor::<Rank>().unwrap();
    thread::scope(|scope| {
        let churn = scope.spawn(|| {
            for step in 0..6000 {
                let bits = wardian_abi::split_mix(1, step) as usize;
                let (at, rank) = ((bits >> 8) % living.len(), Rank { level: step as i32 });
                match bits % 8 {
                    0..4 => world.despawn(living.swap_remove(at)),
                    4 => world.spawn((rank, Favour { levels: 1 })).map(|entity| living.push(entity)),
                    5 => world.move_to(living[at], Sector(step % 3)),
                    _ => world.set(living[at], rank),
                }
                .unwrap_or_else(|error| assert_eq!(error.kind(), ErrorKind::Contention));
            }
        });
        while !churn.is_finished() {
            host.tick(DT);
            mirror(&mut cursor, &mut ranks);
        }
    });
    mirror(&mut cursor, &mut ranks);
    assert_eq!(ranks.len(), world.entity_count());
}

#[test]
fn tracking_with_nothing_to_be_relative_to_is_refused() {
    let host = Host::builder().native(test_court::module()).build().unwrap();
    for snapshot in [host.world().snapshot(), host.world().cursor::<King>().unwrap().advance()] {
        let refusal = snapshot.query::<Entity>().filter::<Added<Rank>>().count().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::WrongType);
        assert_has(refusal, "`Cursor`");
    }

    let error = |define: fn(&mut Module)| {
        Host::builder().native(Module::new(&manifest("court", &[]), define)).build().err().unwrap()
    };
    let in_query = error(|m| _ = m.handler(|_: &mut Cx, _: On<Roll>, _: Query<Entity, Added<Rank>>| ()));
    assert_has(in_query, "only a system's queries can track changes");
    assert_has(error(|m| _ = m.handler(|_: &mut Cx, _: On<Roll, Changed<Rank>>| ())), "found `Changed`");
}
