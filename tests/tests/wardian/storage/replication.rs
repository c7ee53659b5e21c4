//! Replicas.

use std::collections::BTreeMap;

use test_churn::{Diary, Glow, Mote, Nudge, Wish};
use wardian::{Builder, ErrorKind, Host, Module, Observer, PersistenceInfo, Policy, Replica, Sector};
use wardian_sdk::prelude::*;

use super::{after, churn};
use crate::fuzz::Dice;
use crate::puppet::lines;
use crate::{DT, assert_has, manifest};

struct Pair {
    authority: Host,
    observer: Observer,
    mirror: Host,
    replica: Replica,
}

impl Pair {
    fn new(authority: Builder, mirror: Builder) -> Self {
        let (authority, mirror) = (authority.build().unwrap(), mirror.replica(true).build().unwrap());
        Self {
            observer: authority.world().observer(42),
            replica: mirror.world().replica().unwrap(),
            authority,
            mirror,
        }
    }

    /// A tick at each end and a message each way. Returns the size of the delta.
    fn step(&mut self) -> usize {
        self.authority.tick(DT);
        let delta = self.observer.delta();
        self.replica.apply(&delta).unwrap();
        self.mirror.tick(DT);
        self.observer.receive(&self.replica.reply()).unwrap();
        delta.len()
    }
}

/// All that travels of the motes that pass a test.
fn picture(host: &Host, is_seen: impl Fn(Entity) -> bool) -> (BTreeMap<u64, String>, u64) {
    let world = host.world();
    let motes = world.snapshot().query::<(Entity, &Mote)>().to_vec().unwrap();
    let describe = |(id, mote): (Entity, Mote)| {
        let prefab = world.get::<PersistenceInfo>(id).unwrap().map(|origin| world.prefab_name(origin.prefab));
        let rest = (world.get::<Glow>(id), world.is_enabled::<Glow>(id), world.sector_of(id));
        (id.to_bits(), format!("{} {} {prefab:?} {rest:?}", mote.number, mote.label))
    };
    (
        motes.into_iter().filter(|(id, _)| is_seen(*id)).map(describe).collect(),
        world.resource::<Diary>().unwrap().sum,
    )
}

#[test]
fn a_replica_has_the_replicated_fields_and_events_and_no_others() {
    let mut pair = Pair::new(churn(), churn());
    pair.authority = after(50, pair.authority);
    let [mut said, mut heard] =
        [&pair.authority, &pair.mirror].map(|host| host.world().subscribe::<Nudge>().unwrap());
    pair.step();
    _ = (said.drain(), heard.drain());
    for _ in 0..200 {
        pair.step();
        assert_eq!(picture(&pair.mirror, |_| true), picture(&pair.authority, |_| true));
        let lives = |it: &wardian::Committed<Nudge>| pair.authority.world().exists(it.target).unwrap();
        let [said, heard] = [said.drain(), heard.drain()]
            .map(|all| Vec::from_iter(all.into_iter().filter(lives).map(|it| (it.target, it.event))));
        assert_eq!(heard, said);
    }
    let secrets = |host: &Host| {
        host.world().snapshot().query::<&Mote>().to_vec().unwrap().iter().any(|mote| mote.secret > 0)
    };
    assert_eq!((secrets(&pair.authority), secrets(&pair.mirror), pair.replica.tick()), (true, false, 251));
}

#[test]
fn an_observer_sees_only_its_sectors_and_what_passes_the_games_rule() {
    let mut pair = Pair::new(churn(), churn());
    for tick in 0..200 {
        let (world, sector) = (pair.authority.world().clone(), Sector(tick / 20 % 3));
        pair.observer.see_sectors([sector]);
        pair.authority.tick(DT);
        let passes = |id: Entity| !(id.to_bits() + tick / 7).is_multiple_of(4);
        pair.replica.apply(&pair.observer.delta_where(passes)).unwrap();
        let is_seen = |id| passes(id) && world.sector_of(id) == Ok(Some(sector));
        assert_eq!(picture(&pair.mirror, |_| true), picture(&pair.authority, is_seen), "tick {tick}");
    }
}

#[test]
fn messages_may_be_lost_repeated_and_reordered_and_each_wish_still_comes_once() {
    for seed in 0..8 {
        let (mut pair, mut dice) = (Pair::new(churn().seed(seed), churn()), Dice::new(seed));
        let (mut wishes, mut down, mut up) =
            (pair.authority.world().subscribe::<Wish>().unwrap(), vec![], vec![]);
        for number in 0..400 {
            pair.mirror.world().send(Target::WORLD, Wish { player: 1, number }).unwrap();
            _ = (pair.authority.tick(DT), pair.mirror.tick(DT));
            _ = (down.push(pair.observer.delta()), up.push(pair.replica.reply()));
            // With one seed the link is down for longer than frames are kept.
            if seed == 0 && (20..350).contains(&number) {
                continue;
            }
            let mut pick = |all: &[Vec<u8>]| all[all.len().saturating_sub(1 + dice.below(5))].clone();
            if let Err(why) = pair.replica.apply(&pick(&down)) {
                assert_eq!(why.kind(), ErrorKind::MissedDelta, "{why}");
            }
            pair.observer.receive(&pick(&up)).unwrap();
        }
        _ = pair.replica.apply(&pair.observer.delta());
        pair.observer.receive(&pair.replica.reply()).unwrap();
        (0..4).for_each(|_| _ = pair.step());
        assert_eq!(picture(&pair.mirror, |_| true), picture(&pair.authority, |_| true), "seed {seed}");
        let wishes = wishes.drain().into_iter().map(|it| it.event);
        assert!(wishes.eq((0..400).map(|number| Wish { player: 42, number })), "seed {seed}");
    }
}

#[test]
fn a_replica_follows_a_new_observer_a_restore_and_a_reload() {
    let mut pair = Pair::new(churn(), churn());
    let checkpoint = pair.authority.checkpoint();
    for round in 0..6 {
        (0..20).for_each(|_| _ = pair.step());
        match round % 3 {
            0 => pair.observer = pair.authority.world().observer(1),
            1 => pair.authority.restore(&checkpoint).unwrap(),
            _ => {
                for host in [&mut pair.authority, &mut pair.mirror] {
                    crate::reload::load(host, crate::reload::data(&format!("extra{round}"), &[], "", &[]))
                        .unwrap();
                }
            }
        }
        pair.step();
        assert_eq!(picture(&pair.mirror, |_| true), picture(&pair.authority, |_| true), "round {round}");
    }
}

#[derive(Component, Clone, Debug, PartialEq)]
#[wardian(replicate)]
struct Flag {
    kind: Prefab,
    height: f32,
}

fn flags(prefabs: &'static [&str]) -> Builder {
    Host::builder().native(Module::new(&manifest("flags", &[]), |m| {
        m.declare::<Flag>();
        prefabs.iter().for_each(|name| _ = m.file(&format!("prefabs/{name}.prefab"), "{}"));
        for (name, side) in [("a", Side::Authority), ("r", Side::Replicas), ("b", Side::Both)] {
            m.system(Stage::Update, move |cx: &mut Cx| cx.log(Level::Info, name)).name(name).runs_on(side);
        }
    }))
}

#[test]
fn each_side_runs_its_own_systems_and_a_change_costs_only_its_bytes() {
    let mut pair = Pair::new(flags(&["red"]), flags(&["blue", "red"]));
    assert_eq!([lines(pair.authority.tick(DT)), lines(pair.mirror.tick(DT))], [["a", "b"], ["r", "b"]]);

    let world = pair.authority.world().clone();
    let flag = Flag { kind: world.prefab("red").unwrap(), height: 0.0 };
    let all = [(); 50].map(|()| world.spawn(flag.clone()).unwrap());
    let (_, idle) = (pair.step(), pair.step());
    world.set(all[0], Flag { height: 1.0, ..flag }).unwrap();
    // An id, a type, a mask and a float.
    assert_eq!(pair.step() - idle, 1 + 1 + 1 + 4);
    let seen = pair.mirror.world().get::<Flag>(all[0]).unwrap().unwrap();
    assert_eq!((pair.mirror.world().prefab_name(seen.kind).unwrap(), seen.height), ("flags:red".into(), 1.0));

    let own = pair.mirror.world().spawn(flag).unwrap();
    pair.step();
    assert_eq!((world.exists(own), pair.mirror.world().entity_count()), (Ok(false), 51));
}

#[test]
fn types_are_matched_on_joining() {
    let other = |fields: &str| {
        let manifest =
            format!("{}[components.Flag]\nreplicate = true\nfields = {{ {fields} }}", manifest("flags", &[]));
        crate::samples::with_module(Host::builder(), "flags", &[("module.toml", &manifest)], None)
    };
    let joined = |mirror| {
        let mut pair = Pair::new(flags(&[]), mirror);
        pair.authority.world().spawn(Flag { height: 2.0, ..Flag::default() }).unwrap();
        pair.replica.apply(&pair.observer.delta()).map(|()| pair.mirror)
    };
    let wider = joined(other("pole = 'u8', height = 'f32', kind = 'prefab'")).unwrap();
    assert_eq!(wider.world().dump()[0]["components"]["flags:Flag"]["height"], 2.0);
    let error = joined(other("height = 'string', kind = 'prefab'")).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Mismatch);
    assert_has(error, "the authority's `flags:Flag` does not fit");
    assert_has(&lines(joined(Host::builder()).unwrap().tick(DT))[0], "they are ignored: `flags:Flag`");
}

#[test]
fn a_replica_that_starts_again_or_goes_back_catches_up_and_loses_no_wish() {
    let mut pair = Pair::new(churn(), churn());
    let mut wishes = pair.authority.world().subscribe::<Wish>().unwrap();
    for round in 0..4 {
        let checkpoint = pair.mirror.checkpoint();
        (0..150).for_each(|_| _ = pair.step());
        match round {
            0 | 2 => pair.mirror.restore(&checkpoint).unwrap(),
            1 => pair.mirror = churn().replica(true).build().unwrap(),
            _ => pair.mirror = super::resumed(&pair.authority, churn().replica(true)),
        }
        if round % 2 == 1 {
            pair.replica = pair.mirror.world().replica().unwrap();
        }
        pair.authority = after(30, pair.authority);
        assert_eq!(pair.replica.apply(&pair.observer.delta()).unwrap_err().kind(), ErrorKind::MissedDelta);
        pair.observer.receive(&pair.replica.reply()).unwrap();
        pair.step();
        assert_eq!(picture(&pair.mirror, |_| true), picture(&pair.authority, |_| true), "round {round}");

        pair.mirror.world().send(Target::WORLD, Wish { player: 1, number: round }).unwrap();
        (0..2).for_each(|_| _ = pair.step());
        assert_eq!(Vec::from_iter(wishes.drain().iter().map(|it| it.event.number)), [round]);
    }
    let [ours, theirs] =
        [&pair.mirror, &pair.authority].map(|host| host.world().spawn(Mote::default()).unwrap());
    assert_ne!(ours, theirs);
    assert_has(pair.mirror.unload_sector(Sector(0)).unwrap_err(), "a replica cannot");
}

#[test]
fn a_reload_drops_no_event() {
    let mut pair = Pair::new(churn(), churn());
    let mut heard = pair.mirror.world().subscribe::<Nudge>().unwrap();
    pair.step();
    crate::reload::load(&mut pair.authority, crate::reload::data("extra", &[], "", &[])).unwrap();
    pair.authority.world().send(Target::WORLD, Nudge { force: 777 }).unwrap();
    pair.step();
    assert_eq!(heard.drain().iter().filter(|it| it.event.force == 777).count(), 1);
}

#[test]
fn a_replica_at_its_limit_takes_a_frame_in_which_as_many_go_as_come() {
    let limited = flags(&[]).policy(Policy::default().totals(|totals| totals.entities = 2));
    let mut pair = Pair::new(flags(&[]), limited);
    let world = pair.authority.world().clone();
    let [first, _] = [(); 2].map(|()| world.spawn(Flag::default()).unwrap());
    pair.step();
    world.despawn(first).unwrap();
    let third = world.spawn(Flag::default()).unwrap();
    pair.step();
    assert_eq!(pair.mirror.world().exists(third), Ok(true));

    world.spawn(Flag::default()).unwrap();
    assert_has(pair.replica.apply(&pair.observer.delta()).unwrap_err(), "the limit of 2 entities");
}

impl Behaviour for Flag {
    fn start(&mut self, cx: &mut Cx, _: Entity) -> Result<()> {
        cx.log(Level::Info, "hoisted");
        Ok(())
    }
}

#[test]
fn a_behaviour_starts_on_the_side_on_which_it_updates() {
    let side = || {
        let define = |m: &mut Module| _ = m.behaviour::<Flag>(Stage::Update).runs_on(Side::Replicas);
        Host::builder().native(Module::new(&manifest("flags", &[]), define))
    };
    let mut pair = Pair::new(side(), side());
    pair.authority.world().spawn(Flag::default()).unwrap();
    pair.replica.apply(&pair.observer.delta()).unwrap();
    assert_eq!([lines(pair.authority.tick(DT)), lines(pair.mirror.tick(DT))], [vec![], vec!["hoisted"]]);
}
