//! The file of a save: writing it again, and what is said of one that is not whole.

use std::fs;
use std::path::Path;
use std::time::Duration;

use test_courier::Traveller;
use wardian::{Builder, Entity, ErrorKind, Host, Level, Save};

use super::{after, bytes, churn};
use crate::{DT, assert_has};

fn heavy() -> Builder {
    let tour = crate::bank::policy("resources.'courier:Tour' = { travellers = 8000, ballast = 2000 }");
    Host::builder().native(test_courier::module()).policy(tour)
}

fn hash_in(file: &Path, builder: Builder) -> u128 {
    builder.resume(Save::open(file).unwrap()).build().unwrap().world().hash()
}

#[test]
fn a_second_save_writes_only_what_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut host) = (folder.path().join("w.save"), heavy().build().unwrap());
    let full = host.save(&file).wait().unwrap().written;
    let all = host.world().snapshot().query::<(Entity, &Traveller)>().to_vec().unwrap();
    for (round, (entity, traveller)) in all.into_iter().step_by(2000).enumerate() {
        match round % 2 {
            0 => host.world().set(entity, Traveller { hops: 1, ..traveller }).unwrap(),
            _ => host.world().despawn(entity).unwrap(),
        }
        let written = host.save(&file).wait().unwrap().written;
        assert!(written < full / 5, "{written} of {full} bytes");
        assert_eq!(hash_in(&file, heavy()), host.world().hash());
    }
    // Its memory of the file must not outlast another's save to it.
    churn().build().unwrap().save(&file).wait().unwrap();
    host.save(&file).wait().unwrap();
    assert_eq!(
        (hash_in(&file, heavy()), fs::read_dir(folder.path()).unwrap().count()),
        (host.world().hash(), 1)
    );
}

#[test]
fn saves_in_place_follow_a_world_that_churns_and_rewinds() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut host) =
        (folder.path().join("w.save"), heavy().native(test_churn::module()).build().unwrap());
    host = after(5, host);
    let checkpoint = host.checkpoint();
    for round in 0..8 {
        match round {
            2 => _ = host.unload_sector(wardian::Sector(1)).unwrap(),
            4 => _ = host.load_sector(wardian::Sector(1)).unwrap(),
            6 => host.restore(&checkpoint).unwrap(),
            _ => host = after(5, host),
        }
        host.save(&file).wait().unwrap();
        assert_eq!(
            hash_in(&file, heavy().native(test_churn::module())),
            host.world().hash(),
            "round {round}"
        );
    }
}

#[test]
fn a_save_that_is_not_whole_says_how_and_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut host) = (folder.path().join("w.save"), after(50, churn().build().unwrap()));
    host.save(&file).wait().unwrap();
    let refusal = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        let error = Save::open(&file).unwrap_err();
        assert_eq!(fs::read(&file).unwrap(), bytes);
        error
    };
    for (whole, version) in [(fs::read(&file).unwrap(), 63), (bytes(&host), 8)] {
        let edited = |at: usize, bits: u8| {
            let mut bytes = whole.clone();
            bytes[at] ^= bits;
            refusal(&bytes)
        };
        for at in (0..100).chain((100..whole.len()).step_by(97)) {
            assert_eq!(refusal(&whole[..at]).kind(), ErrorKind::CutShort, "at {at}");
            let error = edited(at, 0x10);
            assert!(error.kind() == ErrorKind::Damaged || at < 100, "at {at}: {error}");
        }
        let newer = edited(version, 3);
        assert_eq!(newer.kind(), ErrorKind::NewerFormat);
        assert_has(newer, "the newer format 2, and this host reads up to 1");
    }
}

#[test]
fn a_file_that_is_no_save_is_not_written_over() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut host) = (folder.path().join("notes.txt"), churn().build().unwrap());
    fs::write(&file, "my notes").unwrap();
    assert_has(host.save(&file).wait().unwrap_err(), "the file that is there is left alone");
    assert_eq!(fs::read(&file).unwrap(), b"my notes");
    assert_has(host.save(folder.path()).wait().unwrap_err(), "found a folder");
}

#[test]
fn autosave_follows_the_games_time_and_tells_of_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut host) = (folder.path().join("w.save"), churn().build().unwrap());
    host.autosave(&file, Duration::from_secs(10));
    (0..10).for_each(|_| drop(host.tick(1.0)));
    while host.last_autosave().is_none() {
        host.tick(0.0);
    }
    assert_eq!(
        (host.last_autosave().unwrap().as_ref().unwrap().tick, Save::open(&file).unwrap().tick()),
        (10, 10)
    );

    host.autosave(folder.path().join("gone/w.save"), Duration::ZERO);
    let line = std::iter::repeat_with(|| host.tick(DT).logs).flatten().next().unwrap();
    assert_eq!(line.level, Level::Error);
    assert_has(line.message, "cannot save to");
}

#[test]
fn the_last_save_stands_however_its_file_is_spelt() {
    let (folder, mut host) = (tempfile::tempdir().unwrap(), churn().build().unwrap());
    fs::create_dir(folder.path().join("d")).unwrap();
    let saves =
        ["other", "w", "d/../w", "w"].map(|name| (host.tick(DT), host.save(folder.path().join(name))).1);
    saves.iter().for_each(|saving| drop(saving.wait().unwrap()));
    assert_eq!(Save::open(folder.path().join("w")).unwrap().tick(), 4);
}

#[test]
fn a_strangers_file_under_the_journals_name_is_kept() {
    let (folder, mut host) = (tempfile::tempdir().unwrap(), churn().build().unwrap());
    fs::write(folder.path().join("my-journal"), "dear diary").unwrap();
    assert_has(host.save(folder.path().join("my")).wait().unwrap_err(), "for its journal");
    assert_eq!(fs::read(folder.path().join("my-journal")).unwrap(), b"dear diary");
}

#[test]
#[cfg(unix)]
fn a_first_save_through_a_link_lands_where_that_leads() {
    let (folder, mut host) = (tempfile::tempdir().unwrap(), churn().build().unwrap());
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("real", &link).unwrap();
    host.save(&link).wait().unwrap();
    assert!(link.is_symlink() && Save::open(folder.path().join("real")).is_ok());
}
