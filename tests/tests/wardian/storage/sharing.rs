//! Hosts that share a world. Here the database is SQLite; the tests of the `wardian` program use PostgreSQL.

use std::time::Duration;

use tempfile::TempDir;
use test_courier::{Item, Tour, Traveller};
use wardian::{Builder, Entity, ErrorKind, Host, Lease, Sector, Share};

use crate::assert_has;

struct Database(TempDir);

impl Database {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn builder(&self, sectors: &[u64]) -> Builder {
        let url = format!("sqlite:{}", self.0.path().join("world.db").display());
        let share = Share::new(url, sectors.iter().copied().map(Sector)).lease(Duration::from_millis(300));
        let tour = crate::bank::policy("resources.'courier:Tour'.travellers = 1");
        Host::builder().native(test_courier::module()).policy(tour).share(share)
    }

    fn join(&self, sectors: &[u64]) -> Host {
        self.builder(sectors).build().unwrap()
    }
}

/// As a killed process does, it stores nothing more and lets its lease run out.
fn kill(host: Host) {
    std::mem::forget(host);
}

fn travellers(host: &Host) -> Vec<(Entity, Traveller)> {
    host.world().snapshot().query::<(Entity, &Traveller)>().to_vec().unwrap()
}

#[test]
fn a_traveller_exists_once_whichever_end_dies_at_whichever_step() {
    for (last_step, victims) in
        (0..5).flat_map(|step| [[true, false], [false, true], [true, true]].map(|it| (step, it)))
    {
        let database = Database::new();
        let [mut from, mut to] = [database.join(&[0]), database.join(&[1])];
        let (id, traveller) = travellers(&from).remove(0);
        for step in 0..=last_step {
            match step {
                0 => from.world().move_to(id, Sector(1)).unwrap(),
                // It has left the world, and its commit may be under way.
                1 => drop(from.tick(0.0)),
                2 => from.sync().unwrap(),
                // It is in the other world, and still in the database.
                3 => to.sync().unwrap(),
                _ => to.sync().unwrap(),
            }
        }
        for (host, is_killed) in [from, to].into_iter().zip(victims) {
            if is_killed { kill(host) } else { drop(host) }
        }

        let mut heir = database.join(&[0, 1]);
        let (world, case) = (heir.world().clone(), format!("step {last_step}, {victims:?}"));
        assert_eq!((travellers(&heir), world.entity_count()), (vec![(id, traveller.clone())], 3), "{case}");
        assert!(last_step < 2 || world.sector_of(id) == Ok(Some(Sector(1))), "{case}");
        for item in &traveller.bag {
            assert_eq!(world.get::<Item>(item.0).unwrap().unwrap().holder, id);
            assert_eq!(
                (world.owner_of(item.0), world.sector_of(item.0)),
                (Ok(Some(id.into())), world.sector_of(id))
            );
        }
        heir.tick(20.0);
        assert_eq!(travellers(&heir)[0].1.chimes, 1, "{case}");
    }
}

#[test]
fn a_host_that_stalls_past_its_lease_is_refused_and_its_heirs_data_stands() {
    let database = Database::new();
    let mut sleeper = database.join(&[0]);
    let (id, traveller) = travellers(&sleeper).remove(0);
    let mut heir = database.join(&[0]);
    heir.world().set(id, Traveller { hops: 1, ..traveller.clone() }).unwrap();
    heir.leave().unwrap();

    sleeper.world().set(id, Traveller { hops: 99, ..traveller }).unwrap();
    sleeper.world().move_to(id, Sector(1)).unwrap();
    assert_eq!(sleeper.sync().unwrap_err().kind(), ErrorKind::SectorHeld);
    assert!(matches!(sleeper.lease(), Some(Lease::Lost(_))));
    let file = database.0.path().join("empty.save");
    sleeper.autosave(&file, Duration::ZERO);
    sleeper.tick(1.0);
    assert_has(sleeper.save(&file).wait().unwrap_err(), "no longer holds its sectors");
    drop(sleeper);
    assert!(!file.exists());
    assert_eq!(Vec::from_iter(travellers(&database.join(&[0, 1])).iter().map(|(_, it)| it.hops)), [1]);
}

#[test]
fn a_running_hosts_sectors_are_not_taken_and_ids_never_collide() {
    let database = Database::new();
    let share = |sectors| {
        let url = format!("sqlite:{}", database.0.path().join("world.db").display());
        Share::new(url, sectors).lease(Duration::from_secs(600))
    };
    let mut holder = database.builder(&[]).share(share([Sector(0)]).name("Ada")).build().unwrap();
    let refusal = std::thread::scope(|scope| {
        let rival = scope.spawn(|| database.builder(&[0]).build().err().unwrap());
        while !rival.is_finished() {
            holder.sync().unwrap();
            std::thread::sleep(Duration::from_millis(20));
        }
        rival.join().unwrap()
    });
    assert_has(refusal, "sector 0 is held by `Ada`, which is running");

    let other = database.join(&[1]);
    let [ours, theirs] = [&holder, &other].map(|host| host.world().spawn(Item::default()).unwrap());
    assert_ne!(ours, theirs);
    assert_has(holder.unload_sector(Sector(0)).unwrap_err(), "a world that other processes share");
}

#[test]
fn each_process_keeps_its_resources_in_whatever_order_they_start() {
    let database = Database::new();
    let ballast_of = |host: &Host| host.world().resource::<Tour>().unwrap().ballast;
    for (ballast, host) in (5..).zip([database.join(&[0]), database.join(&[1])]) {
        host.world().set_resource(Tour { ballast, ..Tour::default() }).unwrap();
    }
    for _ in 0..2 {
        assert_eq!([1, 0].map(|sector| database.join(&[sector])).each_ref().map(ballast_of), [6, 5]);
    }
}

#[test]
fn a_host_that_cannot_leave_keeps_its_world_and_can_try_again() {
    let database = Database::new();
    let mut host = database.join(&[0]);
    let (id, traveller) = travellers(&host).remove(0);
    host.world().set(id, Traveller { hops: 7, ..traveller }).unwrap();
    let blocker = rusqlite::Connection::open(database.0.path().join("world.db")).unwrap();
    blocker.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!((host.leave().unwrap_err().kind(), travellers(&host).len()), (ErrorKind::Storage, 1));

    drop(blocker);
    assert_eq!((host.leave(), travellers(&host).len()), (Ok(()), 0));
    assert_eq!(travellers(&database.join(&[0]))[0].1.hops, 7);
}

#[test]
fn the_data_of_a_module_that_a_process_lacks_is_kept_with_a_warning() {
    let database = Database::new();
    let before = travellers(&database.join(&[0]));
    let share = Share::new(format!("sqlite:{}", database.0.path().join("world.db").display()), [Sector(0)]);
    let said = crate::puppet::lines(Host::builder().share(share).build().unwrap().take_report());
    assert_eq!(said, ["`courier` is not loaded here; its data is kept"]);
    assert_eq!(travellers(&database.join(&[0])), before);
}
