//! What a save holds, and what becomes of it under other modules.

use serde_json::{Value as Json, json};
use test_churn::Mote;
use wardian::{Builder, ErrorKind, Host, Module, Save};
use wardian_sdk::prelude::*;

use super::{after, bytes, churn, resumed, sandboxed_churn, warnings};
use crate::puppet::lines;
use crate::reload::data;
use crate::upgrades::{Coins, ledger, texts};
use crate::{DT, assert_has, manifest, test_module};

#[test]
fn a_world_that_is_saved_and_loaded_at_every_tick_has_the_hashes_of_one_that_never_stopped() {
    for seed in 0..4 {
        let [mut steady, mut restless] = [(); 2].map(|()| churn().seed(seed).build().unwrap());
        for tick in 0..150 {
            steady = after(1, steady);
            restless = after(1, resumed(&restless, churn()));
            assert_eq!(steady.world().hash(), restless.world().hash(), "seed {seed}, tick {tick}");
        }
        assert!(steady.world().entity_count() > 50);
    }
}

#[test]
fn a_sandboxed_world_goes_on_from_its_file_on_other_threads() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut first) =
        (folder.path().join("w.save"), after(100, sandboxed_churn().seed(3).build().unwrap()));
    let saving = first.save(&file);
    // The save is of the moment at which it was asked for.
    let first = after(100, first);
    assert_eq!(saving.wait().unwrap().tick, 100);

    let save = Save::open(&file).unwrap();
    assert_eq!((save.tick(), Vec::from_iter(save.modules())), (100, vec![("churn", "1.0.0")]));
    let second = after(100, sandboxed_churn().threads(2).resume(save).build().unwrap());
    assert_eq!((second.ticks(), second.seed(), second.world().hash()), (200, 3, first.world().hash()));
}

#[test]
fn the_sample_game_goes_on_as_if_it_had_never_stopped() {
    let game = || Host::builder().load(crate::root().join("target/modules"));
    let play = |mut host: Host| {
        (0..120).for_each(|_| drop(host.tick(DT)));
        host
    };
    let first = play(game().build().unwrap());
    assert_eq!(play(resumed(&first, game())).world().hash(), play(first).world().hash());
}

#[test]
fn a_checkpoint_rewinds_all_and_can_be_used_again() {
    let mut host = after(60, churn().build().unwrap());
    let (checkpoint, dump) = (host.checkpoint(), host.world().dump());
    host = after(60, host);
    let future = host.world().hash();
    for _ in 0..2 {
        host.restore(&checkpoint).unwrap();
        assert_eq!((host.ticks(), &host.world().dump()), (60, &dump));
        host = after(60, host);
        assert_eq!(host.world().hash(), future);
    }
    assert_eq!(churn().build().unwrap().restore(&checkpoint).unwrap_err().kind(), ErrorKind::Mismatch);
}

#[test]
fn a_restore_shows_in_cursors_and_fails_an_open_transaction() {
    let mut host = churn().build().unwrap();
    let world = host.world().clone();
    let kept = world.spawn(Mote::default()).unwrap();
    let (checkpoint, mut cursor) = (host.checkpoint(), world.cursor::<Mote>().unwrap());
    world.set(kept, Mote { number: 1, ..Mote::default() }).unwrap();
    let later = world.spawn(Mote::default()).unwrap();
    cursor.advance();

    let (opened, restored) = (std::sync::Barrier::new(2), std::sync::Barrier::new(2));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut open = world.begin().unwrap();
            open.get_mut::<Mote>(later).unwrap().number = 2;
            _ = (opened.wait(), restored.wait());
            assert_eq!(open.commit().unwrap_err().kind(), ErrorKind::Conflict);
        });
        _ = (opened.wait(), host.restore(&checkpoint).unwrap(), restored.wait());
    });
    let changes = cursor.advance();
    assert_eq!(changes.query::<Entity>().filter::<Changed<Mote>>().to_vec().unwrap(), [kept]);
    assert_eq!(changes.query::<Entity>().filter::<Removed<Mote>>().to_vec().unwrap(), [later]);
    assert_eq!(world.spawn(Mote::default()), Ok(later));
}

#[test]
fn what_is_transient_or_unsaved_is_left_out_and_ids_are_not_used_again() {
    let files = [("prefabs/spark.prefab", "{ persisted: false, entity: { Name: { value: spark } } }")];
    let builder = || churn().load_bytes("sparks.wasm", data("sparks", &[], "", &files));
    let host = builder().build().unwrap();
    let mote = host.world().spawn(Mote { number: 1, scratch: 2, ..Mote::default() }).unwrap();
    let spark = host.world().spawn_prefab("spark").unwrap();

    let loaded = resumed(&host, builder());
    assert_eq!(loaded.world().get(mote), Ok(Some(Mote { number: 1, ..Mote::default() })));
    assert_eq!((loaded.world().exists(spark), loaded.world().hash()), (Ok(false), host.world().hash()));
    assert!(loaded.world().spawn(Mote::default()).unwrap().to_bits() > spark.to_bits());
}

#[test]
fn a_missing_modules_data_is_kept_and_written_back() {
    let host = after(100, churn().build().unwrap());
    let without = resumed(&host, Host::builder());
    assert_has(warnings(&without), "`churn` 1.0.0 is not loaded; its data is kept");
    assert_eq!(without.world().hash(), host.world().hash());

    let back = resumed(&after(5, without), churn());
    assert_eq!((back.world().dump_resources(), warnings(&back)), (host.world().dump_resources(), "".into()));
    assert_eq!(back.world().dump(), resumed(&host, churn()).world().dump());
    after(100, back);
}

#[derive(Component, Clone)]
struct Beast {
    legs: u32,
    speed: u32,
    #[wardian(state)]
    health: u32,
}

#[derive(Component)]
struct Tame;

#[derive(Component)]
struct Horn {
    length: u32,
}

fn zoo(goat: Option<&'static str>) -> Builder {
    Host::builder().native(Module::new(&manifest("zoo", &[]), |m| {
        m.declare::<Beast>().declare::<Tame>().declare::<Horn>();
        goat.map(|text| m.file("prefabs/goat.prefab", text));
    }))
}

fn values(host: &Host) -> Json {
    let own = |mut entity: Json| {
        entity["components"].as_object_mut().unwrap().retain(|name, _| name.starts_with("zoo:"));
        entity["components"].take()
    };
    host.world().dump().into_iter().map(own).collect()
}

#[test]
fn instances_follow_an_edit_of_their_prefab_where_the_game_has_left_them_alone() {
    let host = zoo(Some("{ Beast: { legs: 4, speed: 1, health: 9 }, Tame: {} }")).build().unwrap();
    let [_, lame] = [(); 2].map(|()| host.world().spawn_prefab("goat").unwrap());
    host.world().set(lame, Beast { legs: 3, speed: 1, health: 9 }).unwrap();
    host.world().remove::<Tame>(lame).unwrap();

    let edited = || zoo(Some("{ Beast: { legs: 6, speed: 2, health: 20 }, Tame: {}, Horn: { length: 5 } }"));
    let (beast, horn) = (|legs| json!({ "legs": legs, "speed": 2, "health": 9 }), json!({ "length": 5 }));
    let expected = json!([
        { "zoo:Beast": beast(6), "zoo:Tame": {}, "zoo:Horn": horn },
        { "zoo:Beast": beast(3), "zoo:Horn": horn },
    ]);
    assert_eq!(values(&resumed(&host, edited())), expected);

    let orphaned = resumed(&host, zoo(None));
    assert_eq!(values(&orphaned), values(&host));
    assert_eq!(values(&resumed(&orphaned, edited())), expected);
}

#[test]
fn migrations_run_on_load_and_reach_timers() {
    let old = ledger("1", ("coins", "u32"));
    old.world().spawn(Coins { coins: 7 }).unwrap();
    let mut new = resumed(&old, Host::builder().load(test_module("ledger")));
    assert_has(warnings(&new), "`ledger:Account` migrates from version 1 to 2, migrates from version 2 to 3");
    assert_eq!((texts(&new), lines(new.tick(1.0))), (vec![json!("700 cents")], vec!["200".into()]));

    old.world().spawn(Coins { coins: 13 }).unwrap();
    let refused = Host::builder().load(test_module("ledger")).resume(Save::read(&bytes(&old)[..]).unwrap());
    assert_has(refused.build().err().unwrap(), "thirteen is unlucky");
}

#[test]
fn a_load_drops_a_field_only_when_the_operator_says_so() {
    let version = |fields: &str| {
        let declared = format!("components.Box.fields = {{ {fields} }}");
        let manifest = format!("module = {{ name = 'shed', version = '1.0.0' }}\n{declared}");
        let files = [("module.toml", &*manifest), ("prefabs/box.prefab", "{ Box: { kept: 1 } }")];
        crate::samples::with_module(Host::builder(), "shed", &files, None)
    };
    let old = version("kept = 'u8', gone = 'u8'").build().unwrap();
    old.world().spawn_prefab("box").unwrap();
    let new = || version("kept = 'u8'").resume(Save::read(&bytes(&old)[..]).unwrap());
    assert_has(new().build().err().unwrap(), "loses the values of `gone`");
    let agreed = new().accept_losses(true).build().unwrap();
    assert_eq!(agreed.world().dump()[0]["components"]["shed:Box"], json!({ "kept": 1 }));
}

#[test]
fn init_runs_once_in_a_worlds_life() {
    let courier = |builder: Builder| {
        builder
            .native(test_courier::module())
            .policy(crate::bank::policy("resources.'courier:Tour'.travellers = 2"))
    };
    let joined = resumed(&churn().build().unwrap(), courier(churn()));
    assert_eq!(joined.world().entity_count(), 6);
    assert_eq!(resumed(&resumed(&joined, churn()), courier(churn())).world().entity_count(), 6);
}

#[test]
fn a_save_can_sit_within_the_games_own_file() {
    let host = after(20, churn().build().unwrap());
    let (checkpoint, mut file) = (host.checkpoint(), b"head".to_vec());
    std::thread::scope(|scope| _ = scope.spawn(|| checkpoint.save_to(&mut file).unwrap()));
    file.extend(b"tail");

    let mut rest = &file[4..];
    let loaded = churn().resume(Save::read(&mut rest).unwrap()).build().unwrap();
    assert_eq!((loaded.world().hash(), rest), (host.world().hash(), &b"tail"[..]));
}

#[test]
fn a_value_stops_being_saved_only_with_the_operators_word_and_a_type_is_never_renamed() {
    let with = |component: &str| {
        Host::builder()
            .load_bytes("m.wasm", data("m", &[], component, &[("prefabs/p.prefab", "{ T: { n: 42 } }")]))
    };
    let first = with("[components.T]\nfields.n = 'u8'").build().unwrap();
    first.world().spawn_prefab("p").unwrap();
    let save = || Save::read(&bytes(&first)[..]).unwrap();
    for (component, lost) in [
        ("[components.T]\nfields.n = { type = 'u8', transient = true }", "the values of `m:T.n`"),
        ("[components.T]\ntransient = true\nfields.n = 'u8'", "the values of `m:T`"),
    ] {
        assert_has(with(component).resume(save()).build().unwrap_err(), lost);
        assert_has(warnings(&with(component).accept_losses(true).resume(save()).build().unwrap()), lost);
    }
    assert_has(warnings(&resumed(&first, with("[components.U]"))), "`m:T` is no longer declared");

    let renamed = manifest("m", &[]) + "[components.U]\nattributes.was = 'T'";
    let refusal = Host::builder().native(Module::new(&renamed, |_| ())).build().unwrap_err();
    assert_has(refusal, "a type cannot be renamed");
}
