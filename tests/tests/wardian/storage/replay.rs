//! Recordings.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use test_churn::{Mote, Nudge};
use wardian::{Builder, ErrorKind, Host, Module, Replay, Sector};
use wardian_sdk::prelude::*;

use super::{after, churn, sandboxed_churn, warnings};
use crate::cast::limits;
use crate::puppet::{Puppet, script};
use crate::reload::force;
use crate::{DT, assert_has, manifest};

fn recording(file: &Path, builder: Builder) -> Host {
    let mut host = builder.build().unwrap();
    host.record(File::create(file).unwrap()).unwrap();
    host
}

/// The hash after each tick.
fn hashes(replay: &mut Replay) -> Vec<u128> {
    std::iter::from_fn(|| replay.step().unwrap().map(|_| replay.host().world().hash())).collect()
}

#[test]
fn ten_thousand_ticks_with_faults_a_reload_and_a_busy_thread_replay_hash_for_hash() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let gremlin = |every: &str| {
        let spawn = script().spawn([0, 0, 1], Some((0, &[])));
        let module = Puppet::new("gremlin", &[], "", &[crate::puppet::component("Mark", &[])]);
        module.system_with(&[], &[("every", every)], spawn.trap()).wat().pack()
    };
    let builder = || sandboxed_churn().limits(limits(|limits| limits.faults = 0));
    let mut host = recording(file.path(), builder().load_bytes("gremlin.wasm", gremlin("100")).seed(9));
    let (world, is_over, mut faults) = (host.world().clone(), AtomicBool::new(false), 0);
    let meddle = || {
        world.transact(|tx| {
            let Some(mote) = tx.query::<Entity>().filter::<With<Mote>>().to_vec()?.pop() else {
                return Ok(());
            };
            tx.get_mut::<Mote>(mote)?.secret ^= 1;
            tx.send(mote, Nudge { force: 60 })
        })
    };
    let commits = std::thread::scope(|scope| {
        let meddler = scope.spawn(|| {
            let rounds = std::iter::repeat_with(|| std::thread::sleep(std::time::Duration::from_millis(2)));
            rounds.take_while(|()| !is_over.load(Ordering::Relaxed)).filter(|()| meddle().is_ok()).count()
        });
        for tick in 0..10_000 {
            if tick == 5000 {
                force(&mut host, gremlin("50")).unwrap();
            }
            faults += host.tick(DT).faults.len();
        }
        is_over.store(true, Ordering::Relaxed);
        meddler.join().unwrap()
    });
    host.stop_recording().unwrap();
    assert!(faults == 150 && commits > 0, "{faults} faults and {commits} commits");

    // The module's file has been overwritten, as a reload leaves it.
    let mut replay =
        builder().load_bytes("gremlin.wasm", gremlin("50")).threads(2).replay(file.path()).unwrap();
    let replayed: usize =
        std::iter::from_fn(|| replay.step().unwrap()).map(|report| report.faults.len()).sum();
    assert_eq!((replay.ticks(), replay.is_complete(), replayed), (10_000, true, faults));
    assert_eq!((replay.host().world().hash(), warnings(replay.host())), (world.hash(), "".into()));
}

#[test]
fn all_that_a_game_does_between_ticks_is_replayed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut host = after(30, churn().build().unwrap());
    let (checkpoint, mut recorded) = (host.checkpoint(), Vec::new());
    host.record(File::create(file.path()).unwrap()).unwrap();
    for tick in 0..100 {
        match tick {
            10 => host.switch("churn:review", false).unwrap(),
            20 => _ = host.unload_sector(Sector(1)).unwrap(),
            30 => _ = host.load_sector(Sector(1)).unwrap(),
            40 => host.restore(&checkpoint).unwrap(),
            50 => _ = host.world().spawn_prefab("nest").unwrap(),
            60 => {
                let mote = host.world().spawn(Mote::default()).unwrap();
                host.world().send_now(mote, Nudge { force: 90 }).unwrap();
                host.world().transact(|tx| tx.send_every(0.1, mote, Nudge { force: 70 })).unwrap();
            }
            70 => host.world().transact(|tx| tx.merge_sectors(Sector(2), Sector(0))).unwrap(),
            80 => host.remove_system("churn:stir").unwrap(),
            _ => {}
        }
        host.tick(DT * (tick % 3) as f32);
        recorded.push(host.world().hash());
    }
    drop(host);
    assert_eq!(hashes(&mut churn().replay(file.path()).unwrap()), recorded);
}

#[derive(Component)]
struct Gauge {
    level: u64,
}

#[derive(Component)]
struct Echo {
    level: u64,
}

/// From the tick `slip` on, `fill` adds 2 and not 1. It also adds what the game's context says.
fn gauges(slip: u64) -> Builder {
    Host::builder().native(Module::new(&manifest("plant", &[]), |m| {
        m.system(Stage::Init, |cx: &mut Cx| cx.spawn((Gauge::default(), Echo::default())).map(drop))
            .name("build");
        let fill = move |cx: &mut Cx, gauges: Query<&mut Gauge>| {
            let step = 1 + u64::from(cx.tick() >= slip);
            gauges.for_each(cx, |gauge| gauge.level += step);
        };
        m.system(Stage::Update, fill).name("fill");
        let copy = |cx: &mut Cx, all: Query<(&Gauge, &mut Echo)>| {
            let more = if cx.tick() < 5 { *cx.context().unwrap_or(&0) } else { 0_u64 };
            all.for_each(cx, |(gauge, echo)| echo.level += gauge.level + more);
        };
        m.system(Stage::Late, copy).name("copy");
    }))
}

#[test]
fn a_divergence_names_its_tick_its_system_and_its_component() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut host = recording(file.path(), gauges(u64::MAX));
    (0..50_u64).for_each(|answer| drop(host.tick_with(DT, &answer)));
    let end = host.world().hash();
    drop(host);
    assert_eq!(hashes(&mut gauges(u64::MAX).replay(file.path()).unwrap()).last(), Some(&end));

    let mut replay = gauges(37).replay(file.path()).unwrap();
    let error = std::iter::repeat_with(|| replay.step()).find_map(Result::err).unwrap();
    assert_eq!(error.kind(), ErrorKind::Diverged);
    assert_has(error, "in tick 37: `plant:Gauge` differs, first through `plant:fill`");
    assert_eq!(replay.divergence().unwrap().others, ["plant:Echo"]);
}

#[test]
fn a_run_that_met_its_deadline_is_not_left_to_the_replays_clock() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let builder = |time| {
        let slow = Puppet::new("slow", &[], "", &[]).system(script().burn(1 << 36));
        slow.builder().limits(limits(|limits| {
            (limits.time, limits.fuel, limits.fuel_per_tick) = (time, 1 << 40, 1 << 40)
        }))
    };
    let mut host = recording(file.path(), builder(std::time::Duration::from_millis(200)));
    assert_has(&host.tick(DT).faults[0].message, "(`time`)");
    drop(host);
    let mut replay = builder(std::time::Duration::from_secs(100)).replay(file.path()).unwrap();
    replay.step().unwrap().unwrap();
    assert_eq!(replay.host().modules()[0].usage.runs, 0);
}

#[test]
fn a_recording_that_a_crash_cut_off_replays_as_far_as_it_goes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let host = after(40, recording(file.path(), churn()));
    let whole = std::fs::read(file.path()).unwrap();
    drop(host);
    std::fs::write(file.path(), &whole[..whole.len() - 1]).unwrap();
    let mut replay = churn().replay(file.path()).unwrap();
    assert_eq!((replay.is_complete(), hashes(&mut replay).len()), (false, 39));
    assert_eq!(
        after(1, replay.into_host()).world().hash(),
        after(40, churn().build().unwrap()).world().hash()
    );
}
