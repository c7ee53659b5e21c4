//! Listeners, and the behaviours that are built on them.

use test_bells::{Bell, Candle, Sprout, Step, Tuner};
use wardian::Host;
use wardian_sdk::prelude::*;

use crate::assert_has;
use crate::bells::{bell, bells, logs, order};
use crate::cast::limits;

fn pitched(pitch: u32) -> Bell {
    Bell { pitch, ..Bell::default() }
}

#[test]
fn each_commit_is_reported_in_order_with_its_values_before_and_after() {
    bells(|host| {
        let (bell, world) = (bell(host, 1), host.world().clone());
        world.add(bell, Name::default()).unwrap();
        world.set(bell, pitched(2)).unwrap();
        world.set_enabled::<Bell>(bell, false).unwrap();
        world.set_enabled::<Bell>(bell, true).unwrap();
        world.remove::<Bell>(bell).unwrap();
        world.add(bell, pitched(3)).unwrap();
        world.despawn(bell).unwrap();
        let expected =
            ["Changed 1 2", "Disabled 2 2", "Enabled 2 2", "Removed 2 -", "Added - 3", "Removed 3 -"];
        assert_eq!(logs(host), expected);
    });
}

#[test]
fn what_comes_to_nothing_within_a_commit_is_not_reported() {
    bells(|host| {
        let (bell, world) = (bell(host, 1), host.world().clone());
        let other = world.spawn(Name::default()).unwrap();
        world.set(bell, pitched(1)).unwrap();
        world.add(bell, Tuner { step: 0 }).unwrap();
        world.move_to(bell, Sector(4)).unwrap();
        world.begin().unwrap().set(bell, pitched(5)).unwrap();
        let there_and_back = |tx: &mut wardian::Transaction| {
            tx.add(other, pitched(2))?;
            tx.remove::<Bell>(other)?;
            tx.set_enabled::<Bell>(bell, false)?;
            tx.set_enabled::<Bell>(bell, true)?;
            let brief = tx.spawn(pitched(3))?;
            tx.despawn(brief)
        };
        world.transact(there_and_back).unwrap();
        assert_eq!([logs(host), logs(host)], [[""; 0]; 2]);
    });
}

#[test]
fn a_value_that_is_written_and_despawned_in_one_commit_is_removed_as_it_was_before() {
    bells(|host| {
        let ([by_id, in_bulk, kept], world) =
            ([1, 2, 3].map(|pitch| bell(host, pitch)), host.world().clone());
        world.transact(|tx| tx.set(by_id, pitched(9)).and_then(|()| tx.despawn(by_id))).unwrap();
        world.set_many([(in_bulk, Tuner { step: 13 }), (kept, Tuner { step: 1 })]).unwrap();
        assert_eq!(logs(host), ["Removed 1 -", "Removed 2 -, Changed 3 4"]);
    });
}

#[test]
fn a_prefab_that_is_spawned_with_an_override_is_added_once_with_the_final_value() {
    #[derive(Component)]
    #[wardian(name = "Bell")]
    struct Pitch {
        pitch: u32,
    }

    bells(|host| {
        let (world, prefab) = (host.world().clone(), host.world().prefab("bell").unwrap());
        assert!(order(host, Target::WORLD, &[Step::SpawnWithPitch(220), Step::SpawnWithRings(7)]));
        world.transact(|tx| tx.spawn_prefab_with(prefab, Pitch { pitch: 110 })).unwrap();
        assert_eq!(logs(host), ["Added - 220, Added - 0", "Added - 110"]);

        let bells = world.snapshot().query::<&Bell>().to_vec().unwrap();
        let seen: Vec<_> = bells.iter().map(|bell| (bell.rings, world.exists(bell.rope).unwrap())).collect();
        assert_eq!(seen, [(0, true), (7, false), (0, true)]);
        assert_eq!(
            (world.instances_of(prefab).unwrap().len(), world.prefabs_with::<Bell>()),
            (3, Ok(vec![prefab]))
        );
    });
}

#[test]
fn a_large_commit_comes_in_batches() {
    bells(|host| {
        assert!(order(host, Target::WORLD, &[Step::SpawnMany(10_000)]));
        assert_eq!(logs(host), ["4096 Added", "4096 Added", "1808 Added"]);
        assert_eq!(host.world().entity_count(), 20_000);
    });
}

#[test]
fn a_listener_that_falls_behind_misses_changes_and_no_writer_is_refused() {
    let limits = limits(|limits| limits.queued_events = 3);
    let mut host = Host::builder().load(crate::test_module("bells")).limits(limits).build().unwrap();
    (1..=5).for_each(|pitch| _ = host.world().spawn(pitched(pitch)).unwrap());
    let logs = logs(&mut host);
    assert_has(&logs[0], "`bells:listen` has fallen behind");
    assert_eq!(
        (&logs[2..], host.world().entity_count()),
        (&["Added - 1", "Added - 2", "Added - 3"].map(String::from)[..], 5)
    );
}

#[test]
fn a_behaviour_starts_before_it_updates_and_stops_with_its_last_value() {
    bells(|host| {
        host.world().spawn(Candle { updates: 0 }).unwrap();
        let ticks = [(); 5].map(|()| logs(host).concat());
        assert_eq!(ticks, ["lit after 0", "", "", "out after 102", ""]);

        host.world().despawn(host.world().spawn(Candle { updates: 5 }).unwrap()).unwrap();
        assert_eq!(logs(host), ["lit after 5", "out after 5"]);
    });
}

#[test]
fn a_system_that_runs_every_100_ticks_sees_each_removal_and_all_the_time_between() {
    bells(|host| {
        let world = host.world().clone();
        let sprouts: Vec<_> =
            (0..100).map(|_| world.spawn((Sprout::default(), Name::default())).unwrap()).collect();
        assert!((0..100).all(|_| logs(host).is_empty()));
        let thin_out = |(sprout, tick): (&Entity, u32)| {
            if tick % 2 == 0 { world.despawn(*sprout) } else { world.remove::<Sprout>(*sprout) }.unwrap();
            logs(host).concat()
        };
        assert_eq!(sprouts.iter().zip(0..).map(thin_out).collect::<String>(), "100 gone in 25 s");
    });
}

#[test]
fn loading_and_unloading_a_sector_are_told_from_spawning_and_despawning() {
    bells(|host| {
        host.load_scene("tower", Sector(3), None).unwrap();
        assert_eq!([logs(host).concat(), logs(host).concat()], ["", "Added - 440 with its sector"]);
        host.discard_sector(Sector(3));
        assert_eq!([logs(host).concat(), logs(host).concat()], ["", "Removed 440 - with its sector"]);
    });
}

#[test]
fn spawns_that_fill_many_gaps_take_no_more_room_in_the_queue() {
    let limits = limits(|limits| limits.queued_bytes = 1 << 20);
    let mut host = Host::builder().native(test_bells::module()).limits(limits).build().unwrap();
    let world = host.world().clone();
    let spawn =
        |count| world.transact(|tx| (0..count).map(|_| tx.spawn(pitched(1))).collect::<Result<Vec<_>>>());
    let first = spawn(4000).unwrap();
    world.transact(|tx| first.iter().step_by(2).try_for_each(|bell| tx.despawn(*bell))).unwrap();
    spawn(2000).unwrap();
    assert_eq!(logs(&mut host), ["4000 Added", "2000 Removed", "2000 Added"]);
}
