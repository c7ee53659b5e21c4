//! Garbled saves, recordings and deltas, read in a process that has 512 MiB. Checksums are made good again, so that
//! the damage reaches what is behind them. Whatever is accepted must also run, and save again.

use std::fs;

use test_churn::Mote;
use wardian::{Builder, Host, Save, Sector, Totals};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Dice, drive};
use crate::DT;
use crate::storage::{after, bytes, churn};

fn is_elsewhere(name: &str) -> bool {
    crate::alone::is_elsewhere_within(&format!("fuzz::readers::{name}"), "524288")
}

fn small() -> Totals {
    crate::cast::totals(|totals| (totals.store_bytes, totals.entities) = (32 << 20, 100_000))
}

fn builder() -> Builder {
    churn().totals(small())
}

/// It has an unloaded sector, timers, and events and changes that wait.
fn busy() -> Host {
    let mut host = after(40, builder().build().unwrap());
    host.unload_sector(Sector(1)).unwrap();
    let host = after(3, host);
    host.world().spawn_prefab("nest").unwrap();
    host
}

/// Garbles one frame, which may be a save in its turn.
fn garbled(dice: &mut Dice, whole: &[u8]) -> Vec<u8> {
    let (head, mut rest, mut frames) = (&whole[..12], &whole[12..], Vec::new());
    while let Some((header, after)) = rest.split_first_chunk::<16>() {
        let frame;
        (frame, rest) = after.split_at(u128::from_le_bytes(*header) as u32 as usize);
        frames.push(frame.to_vec());
    }
    let (chosen, other) = (dice.below(frames.len()), dice.below(frames.len()));
    match dice.below(20) {
        0 => frames[chosen] = frames[other].clone(),
        1 => frames.swap(chosen, other),
        _ if frames[chosen].starts_with(b"WARDSAVE") => frames[chosen] = garbled(dice, &frames[chosen]),
        _ => spoil(dice, &mut frames[chosen]),
    }
    let framed = frames.iter().zip(1..).flat_map(|(frame, number)| {
        let length = (frame.len() as u32).to_le_bytes();
        let [check, checksum] =
            [&length[..], frame].map(|bytes| xxh3_64_with_seed(bytes, number).to_le_bytes());
        [&length, &check[..4], &checksum, frame].concat()
    });
    head.iter().copied().chain(framed).collect()
}

/// Often by one number that keeps its place, since a change of length seldom gets far.
fn spoil(dice: &mut Dice, bytes: &mut Vec<u8>) {
    for _ in 0..=dice.below(2) {
        let at = dice.below(bytes.len());
        match dice.below(3) {
            0 if at < bytes.len() => bytes[at] = dice.below(8) as u8,
            1 if at < bytes.len() => {
                drop(bytes.splice(at..=at, wardian_world::image::encode(&dice.number())))
            }
            _ => dice.garble(bytes),
        }
    }
}

fn exercise(mut host: Host) {
    for sector in host.unloaded_sectors() {
        _ = host.load_sector(sector);
    }
    (0..3).for_each(|_| drop(host.tick(DT)));
    _ = (host.world().dump(), host.world().spawn(Mote::default()), host.unload_sector(Sector(0)));
    let again = builder().resume(Save::read(&bytes(&host)[..]).unwrap()).accept_losses(true).build();
    again.into_iter().for_each(|mut again| drop(again.tick(DT)));
}

/// A fuzzer whose every case is refused, or none, tests little.
#[track_caller]
fn assert_mixed(accepted: u64, cases: u64) {
    assert!((cases / 50..cases * 49 / 50).contains(&accepted), "{accepted} of {cases} were accepted");
}

#[test]
fn saves() {
    if is_elsewhere("saves") {
        return;
    }
    let (folder, mut host, mut accepted) = (tempfile::tempdir().unwrap(), busy(), 0);
    let file = folder.path().join("w.save");
    host.save(&file).wait().unwrap();
    let (stream, mut database) = (bytes(&host), fs::read(&file).unwrap());
    // It is then no longer sealed, and SQLite itself meets the damage.
    [24, 92].into_iter().for_each(|at| database[at] = 0);
    let cases = drive(400, |dice| {
        let mut bytes = database.clone();
        if dice.one_in(8) {
            spoil(dice, &mut bytes)
        } else {
            bytes = garbled(dice, &stream)
        }
        fs::write(&file, bytes).unwrap();
        let save = Save::open_within(&file, &small()).ok();
        let reader = if dice.one_in(4) { Host::builder().totals(small()) } else { builder() };
        if let Some(host) = save.and_then(|save| reader.resume(save).accept_losses(true).build().ok()) {
            exercise(host);
            accepted += 1;
        }
    });
    assert_mixed(accepted, cases);
}

#[test]
fn recordings() {
    if is_elsewhere("recordings") {
        return;
    }
    let (file, mut host, mut accepted) = (tempfile::NamedTempFile::new().unwrap(), busy(), 0);
    let (world, checkpoint) = (host.world().clone(), host.checkpoint());
    host.record(file.reopen().unwrap()).unwrap();
    for _ in 0..2 {
        let deed = |tx: &mut wardian::Transaction| {
            let (nest, mote) = (tx.spawn_prefab(world.prefab("nest")?)?, tx.spawn(Mote::default())?);
            tx.query::<&mut Mote>().for_each(|mote| mote.secret += 1)?;
            tx.move_to(nest, Sector(2))?;
            tx.set_enabled::<Mote>(nest, false)?;
            tx.send_every(0.01, mote, test_churn::Nudge { force: 70 })?;
            tx.send(mote, test_churn::Nudge { force: 1 })
        };
        world.transact(deed).unwrap();
        _ = (host.tick(DT), host.load_sector(Sector(1)), host.tick(DT), host.restore(&checkpoint));
    }
    drop(host);
    let whole = fs::read(file.path()).unwrap();
    let cases = drive(200, |dice| {
        fs::write(file.path(), garbled(dice, &whole)).unwrap();
        if let Ok(mut replay) = builder().replay(file.path()) {
            while let Ok(Some(_)) = replay.step() {}
            exercise(replay.into_host());
            accepted += 1;
        }
    });
    assert_mixed(accepted, cases);
}

#[test]
fn deltas_and_replies() {
    if is_elsewhere("deltas_and_replies") {
        return;
    }
    let (mut authority, mut accepted) = (busy(), 0);
    let checkpoint = authority.checkpoint();
    let cases = drive(200, |dice| {
        authority.restore(&checkpoint).unwrap();
        let mut mirror = builder().replica(true).build().unwrap();
        let (mut observer, mut replica) = (authority.world().observer(1), mirror.world().replica().unwrap());
        let garbled_round = dice.below(3);
        for round in 0..4 {
            mirror.world().send(wardian::Target::WORLD, test_churn::Wish::default()).unwrap();
            _ = (authority.tick(DT), mirror.tick(DT));
            let mut messages = [observer.delta(), replica.reply()];
            (round == garbled_round).then(|| messages.iter_mut().for_each(|message| spoil(dice, message)));
            let before = mirror.world().hash();
            match replica.apply(&messages[0]) {
                Ok(()) => accepted += u64::from(round == garbled_round),
                Err(_) => assert!(round > garbled_round || mirror.world().hash() == before),
            }
            _ = observer.receive(&messages[1]);
        }
        exercise(mirror);
    });
    assert_mixed(accepted, cases);
}
