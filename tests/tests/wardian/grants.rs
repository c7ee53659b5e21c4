//! No access without a grant, and no side door, at load and at run time.

use wardian::{Host, Outcome};
use wardian_abi::CommandOp::{self, *};
use wardian_abi::TermOp;

use crate::bank::*;
use crate::puppet::{Puppet, Script, command, component, lines, script, words};
use crate::wat::said;
use crate::{DT, assert_has};

const ONE: [u8; 4] = [1, 0, 0, 0];

fn thief(access: &str, script: Script) -> Host {
    furnish(visitor("thief", access).system(script).add_to(bank()))
}

/// The script's last call must be refused in these words, and the world stay as it was.
#[track_caller]
fn assert_refused(access: &str, script: Script, words: &str) {
    let mut host = thief(access, script);
    let (before, lines) = (host.world().dump(), lines(host.tick(DT)));
    assert_eq!(lines.len(), 1, "expected `{words}`, found {lines:?}");
    assert_has(&lines[0], words);
    assert_eq!(
        (host.world().dump(), host.world().dump_resources().to_string(), host.tick(DT).waiting),
        (before, "{}".into(), 0)
    );
}

#[track_caller]
fn allowed(mut host: Host) -> Host {
    assert_eq!(lines(host.tick(DT)), [""; 0]);
    host
}

fn exists(host: &Host, id: u64) -> bool {
    host.world().exists(entity(id)).unwrap()
}

fn reads(schema: u32) -> Vec<Script> {
    let schema = u64::from(schema);
    let mut many = script();
    let [ids, _] = many.keep(&words(&[CLIENT]));
    let [one, schema_word] = [1, schema].map(crate::puppet::Word::Number);
    vec![
        script().call("get", &[CLIENT, schema]),
        script().call("get", &[prefab("safe"), schema]),
        many.call_with("get-many", &[ids, one, schema_word]),
        script().call("get-value", &[CLIENT, schema]),
        script().call("is-enabled", &[CLIENT, schema]),
        script().call("find", &[schema]),
        script().call("type-token", &[schema]),
        script().call("value-token", &[CLIENT, schema]),
        script().call("prefabs-with", &[schema]),
    ]
}

#[test]
fn every_way_of_reading_needs_the_grant_by_schema_or_by_handle() {
    let handle = |name| bank().build().unwrap().world().find_type(name).unwrap().0;
    let closed = "`thief` may not read `bank:Secret`, since its owner makes it `public = \"none\"`";
    let by_range = script().call("read-range", &[CLIENT, SECRET.into(), 0, 0, 1]);
    for read in [reads(SECRET), reads(handle("bank:Secret")), vec![by_range]].concat() {
        assert_refused(EVERYTHING, read, closed);
    }
    assert_refused("", reads(GOLD).remove(0), "add `read = [\"bank:Gold\"]` to `[access]`");
    reads(GOLD).into_iter().for_each(|read| drop(allowed(thief("read = ['bank:Gold']", read))));
}

#[test]
fn reflection_lists_only_what_may_be_read() {
    let count = |access| said(thief(access, script().call("components-of", &[CLIENT]).say(4)).tick(DT));
    assert_eq!([count(""), count(EVERYTHING)], [[0], [1]]);
}

#[test]
fn every_way_of_writing_needs_the_grant() {
    let writes = [
        script().apply(Set, CLIENT, GOLD, &ONE),
        script().apply(Add, COUNTER, GOLD, &ONE),
        script().apply(Remove, CLIENT, GOLD, &[]),
        script().apply(Enable, CLIENT, GOLD, &[0]),
        script().apply(SetField, CLIENT, GOLD, &[0, 0, 0, 0, 1]),
        script().call_on("write-range", &[CLIENT, GOLD.into(), 0, 0, 0], &[0]),
        script().spawn([0, 0, 1], Some((GOLD, &ONE))),
        // An override of a prefab that it may spawn.
        script().with_ids(
            1,
            &[command(Spawn, 0, 0, &words(&[prefab("coin"), 0, 1])), command(Set, 0, GOLD, &ONE)].concat(),
            &[1, 42],
        ),
    ];
    for write in writes {
        assert_refused(
            EVERYTHING,
            write,
            "may not write `bank:Gold`, since its owner makes it `public = \"read\"`",
        );
    }
    assert_refused(EVERYTHING, script().apply(Set, 0, RATE, &ONE), "may not write `bank:Rate`");
    assert_refused(
        EVERYTHING,
        script().apply(Remove, COIN, ORIGIN, &[]),
        "may not write `wardian:PersistenceInfo`",
    );
    assert_refused(
        "read = ['*']",
        script().apply(Remove, COUNTER, TRAY, &[]),
        "add `write = [\"bank:Tray\"]`",
    );
}

#[test]
fn the_policy_can_allow_and_deny_anything() {
    let rob = visitor("thief", EVERYTHING).system(script().apply(Set, CLIENT, SECRET, &ONE).apply(
        Remove,
        COUNTER,
        TRAY,
        &[],
    ));
    let rules =
        policy("[modules.thief]\nallow = { write = ['bank:Secret'] }\ndeny = { write = ['bank:Tray'] }");
    let mut host = furnish(rob.add_to(bank()).policy(rules));
    assert_has(lines(host.tick(DT)).concat(), "may not write `bank:Tray`, since the policy denies it");
    assert_eq!(host.world().get(entity(CLIENT)), Ok(Some(Secret { code: 1 })));
}

#[test]
fn a_function_that_needs_more_than_its_module_has_fails_the_load() {
    let (thief, none) = (|| visitor("thief", EVERYTHING), script);
    let cases = [
        (thief().system_with(&[(TermOp::Read, SECRET)], &[], none()), "read `bank:Secret`"),
        (thief().system_with(&[(TermOp::Without, SECRET)], &[], none()), "read `bank:Secret`"),
        (thief().system_with(&[(TermOp::Changed, SECRET)], &[], none()), "read `bank:Secret`"),
        (thief().system_with(&[(TermOp::MaybeWrite, GOLD)], &[], none()), "write `bank:Gold`"),
        (thief().system_with(&[], &[("replace", "bank:interest")], none()), "replace `bank:interest`"),
        (thief().handler(AUDIT, none()), "listen to `bank:Audit`"),
        (thief().handler_with(PAID, &[(TermOp::Without, SECRET)], &[], none()), "read `bank:Secret`"),
        (thief().handler_with(KNOCK, &[], &[("required", "")], none()), "intercept `bank:Knock`"),
        (thief().listener(SECRET, none()), "read `bank:Secret`"),
        (
            visitor("thief", "").handler(PAID, none()),
            "add `listen = [\"bank:Paid\"]` to `[access]` in `thief.wasm",
        ),
    ];
    for (module, words) in cases {
        assert_has(module.add_to(bank()).build().err().unwrap(), words);
    }
}

#[test]
fn a_function_that_the_policy_disables_needs_no_grant_and_never_runs() {
    let module = visitor("thief", EVERYTHING)
        .system_with(&[(TermOp::Read, SECRET)], &[], script().log("read"))
        .handler_with(HAGGLE, &[], &[("required", "")], script().trap())
        .system_with(&[], &[("after", "system0")], script().log("ran"));
    let rules =
        "[modules.thief]\ndeny = { intercept = ['*'] }\ndisable = ['system0', 'thief:handler1', 'system9']";
    let mut host = furnish(module.add_to(bank()).policy(policy(rules)));
    assert_has(&host.problems()[0], "nothing is disabled");
    host.switch("thief:system0", true).unwrap();
    assert_eq!(lines(host.tick(DT)), ["ran"]);
    assert_eq!(
        host.world().send_now(entity(CLIENT), Haggle { amount: 1 }).unwrap().outcome,
        Outcome::Unhandled
    );
}

#[test]
fn sending_needs_the_grant_now_queued_or_by_timer() {
    let sends = |schema: u32| {
        [
            script().call_on("send-now", &[CLIENT, schema.into()], &ONE),
            script().apply(Send, CLIENT, schema, &ONE),
            script().timer(CLIENT, schema, [0.0, -1.0], &ONE),
        ]
    };
    sends(PAID).into_iter().for_each(|send| assert_refused(EVERYTHING, send, "may not send `bank:Paid`"));
    sends(KNOCK).into_iter().for_each(|send| drop(allowed(thief("send = ['bank:Knock']", send))));
}

#[test]
fn a_handler_that_may_only_listen_cannot_change_complete_or_cancel() {
    for (flow, row) in [(0, Some(&ONE[..])), (1, None), (2, None)] {
        let module = visitor("thief", EVERYTHING)
            .handler(KNOCK, script().apply(Set, CLIENT, LOOT, &ONE).answer(flow, row));
        let mut host = furnish(module.add_to(bank()));
        let before = host.world().dump();
        let reply = host.world().send_now(entity(CLIENT), Knock { amount: 5 }).unwrap();
        assert_eq!((reply.outcome, reply.event.amount, host.world().dump()), (Outcome::Unhandled, 5, before));
        assert_has(lines(host.take_report()).concat(), "may not intercept `bank:Knock`");
    }
}

#[test]
fn the_host_names_the_sender() {
    let witness = visitor("witness", EVERYTHING).handler(KNOCK, script().call("sender", &[]).say(0));
    let mut host = furnish(witness.add_to(bank()));
    host.world().send_now(entity(CLIENT), Knock { amount: 1 }).unwrap();
    assert_eq!(said(host.take_report()), [0]);

    let witness = visitor("witness", EVERYTHING).handler(KNOCK, script().call("sender", &[]).quote(4));
    let knocks = script().call_on("send-now", &[0, KNOCK.into()], &ONE).apply(Send, 0, KNOCK, &ONE);
    let mut host = furnish(visitor("thief", EVERYTHING).system(knocks).add_to(witness.add_to(bank())));
    assert_eq!(lines(host.tick(DT)), ["thief", "thief"]);
}

#[test]
fn a_prefab_is_spawned_only_with_the_grant_and_without_anothers_secret() {
    let spawn = |name| script().spawn([prefab(name), 0, 2], None);
    assert_refused("", spawn("coin"), "add `spawn = [\"bank:coin\"]`");
    assert_refused(EVERYTHING, spawn("safe"), "since it holds `bank:Secret`");
    assert_eq!(allowed(thief("spawn = ['bank:coin']", spawn("coin"))).world().entity_count(), 9);
}

#[test]
fn a_module_despawns_only_what_is_in_its_custody() {
    let despawn = |id| script().apply(Despawn, id, 0, &[]);
    for id in [CLIENT, IN_VAULT, COUNTER, COIN] {
        assert_refused(EVERYTHING, despawn(id), "may not despawn what is not its own");
    }
    assert!(!exists(&allowed(thief(EVERYTHING, despawn(ON_TRAY))), ON_TRAY));
    let released = script().apply(Set, COUNTER, TRAY, &[0; 8]).apply(Despawn, ON_TRAY, 0, &[]);
    assert!(!exists(&allowed(thief(EVERYTHING, released)), ON_TRAY));

    let commands =
        [command(Spawn, 0, 0, &words(&[prefab("coin"), 0, 1])), command(Despawn, 0, 0, &[])].concat();
    assert_eq!(
        allowed(thief(EVERYTHING, script().with_ids(1, &commands, &[1, 42]))).world().entity_count(),
        7
    );

    let licensed = visitor("thief", "despawn = true").system(despawn(CLIENT)).add_to(bank());
    assert!(!exists(
        &allowed(furnish(licensed.policy(policy("modules.thief.allow.despawn = true")))),
        CLIENT
    ));
}

#[test]
fn a_prefabs_author_entrusts_its_instances_to_a_module_and_a_patch_does_not() {
    let module = |path: &str| {
        let despawn = script().apply(Despawn, COIN, 0, &[]).apply(Despawn, 8, 0, &[]);
        visitor("thief", "").system(despawn).change(|wat| wat.file(path, "{ Loot: {} }"))
    };
    let mut host = furnish(
        module("prefabs/bait.prefab")
            .change(|wat| wat.file("deltas/bank/prefabs/coin.prefab", "{ Loot: {} }"))
            .add_to(bank()),
    );
    assert_eq!(host.world().spawn_prefab("bait").unwrap().to_bits(), 8);
    assert_eq!((lines(host.tick(DT)).len(), exists(&host, COIN), exists(&host, 8)), (1, true, false));
}

#[test]
fn taking_ownership_needs_the_right_to_despawn() {
    let claims = |id: u64| {
        [
            script().apply(Set, COUNTER, SACK, &words(&[id])),
            script().apply(Set, CLIENT, TRAY, &words(&[id])),
            script().spawn([0, 0, 1], Some((SACK, &words(&[id])))),
        ]
    };
    // An id that is yet to be spawned would capture whoever gets it.
    for claim in [COIN, IN_VAULT, 8].into_iter().flat_map(claims) {
        assert_refused(EVERYTHING, claim, "takes the right to despawn it");
    }
    let by_batch = script().call("next-batch", &[0, 0]).call_on("write-batch", &[0, 0], &words(&[COIN]));
    let mut host = furnish(
        visitor("thief", EVERYTHING).system_with(&[(TermOp::Write, TRAY)], &[], by_batch).add_to(bank()),
    );
    assert_has(lines(host.tick(DT)).concat(), "owning entity 5 takes the right to despawn it");

    let from_tray = script().apply(Set, COUNTER, TRAY, &[0; 8]).apply(Set, CLIENT, SACK, &words(&[ON_TRAY]));
    let host = allowed(thief(EVERYTHING, from_tray));
    assert_eq!(host.world().owner_of(entity(ON_TRAY)), Ok(Some(entity(CLIENT).into())));
}

#[test]
fn a_handler_may_move_what_its_sender_has_just_put_within_its_reach() {
    let moved = [command(Set, CLIENT, TRAY, &[0; 8]), command(Set, CLIENT, SACK, &words(&[COIN]))].concat();
    let host = furnish(
        visitor("clerk", EVERYTHING).handler(KNOCK, script().call_on("apply", &[], &moved)).add_to(bank()),
    );
    let reply = host.world().transact(|tx| {
        tx.set(entity(CLIENT), Tray { item: wardian_sdk::Owned(entity(COIN)) })?;
        tx.send_now(entity(CLIENT), Knock { amount: 1 })
    });
    assert_eq!(
        (reply.unwrap().failed.len(), host.world().owner_of(entity(COIN))),
        (0, Ok(Some(entity(CLIENT).into())))
    );
    assert_eq!(host.world().get::<Tray>(entity(CLIENT)).unwrap().unwrap().item.0.to_bits(), 0);
}

#[test]
fn a_clone_takes_what_a_spawn_and_a_write_would() {
    let clone = |id| script().call("clone-entity", &[id]);
    assert_refused(EVERYTHING, clone(IN_VAULT), "may not write `bank:Gold`");
    assert_refused(EVERYTHING, clone(COUNTER), "may not write `bank:Vault`");
    assert_refused(EVERYTHING, clone(MARKED_COIN), "may not write `bank:Secret`");
    assert_refused("", clone(COIN), "may not spawn `bank:coin`");
    for id in [COIN, ON_TRAY] {
        assert_eq!(allowed(thief(EVERYTHING, clone(id))).world().entity_count(), 8);
    }
}

#[test]
fn sectors_systems_and_the_games_end_take_the_operators_word() {
    let deeds: [(CommandOp, u64, Vec<u8>, &str); 4] = [
        (Move, CLIENT, words(&[9]), "manage sectors"),
        (Merge, 9, words(&[0]), "manage sectors"),
        (Switch, 0, b"\0bank:interest".into(), "replace `bank:interest`"),
        (Shutdown, 0, Vec::new(), "end the game"),
    ];
    let spawn_in = |sector| script().spawn([0, sector, 1], Some((LOOT, &ONE)));
    assert_refused(EVERYTHING, spawn_in(10), "manage sectors");
    allowed(thief("", spawn_in(9)));
    for (op, target, data, words) in &deeds {
        assert_refused(EVERYTHING, script().apply(*op, *target, 0, data), words);
    }

    let all =
        deeds.iter().fold(spawn_in(10), |script, (op, target, data, _)| script.apply(*op, *target, 0, data));
    let grants = "sectors = true\nshutdown = true\nreplace = ['bank:*']";
    let mut host = furnish(
        visitor("admin", grants)
            .system(all)
            .add_to(bank())
            .policy(policy(&format!("[modules.admin.allow]\n{grants}"))),
    );
    let report = host.tick(DT);
    assert_eq!(
        (report.shutdown.as_deref(), host.system("bank:interest").unwrap().is_on),
        (Some("admin"), false)
    );
    assert_eq!(
        (lines(report).len(), host.world().sector_of(entity(ABROAD))),
        (0, Ok(Some(wardian::Sector(0))))
    );
}

#[test]
fn no_module_declares_a_name_of_anothers() {
    let forger = |name, dependencies: &[&str], schema| {
        Puppet::new(name, dependencies, "", &[component(schema, &[])]).add_to(bank()).build()
    };
    assert_has(forger("forger", &["bank"], "bank:Bond").err().unwrap(), "`bank` declares no `Bond`");
    assert_has(forger("forger", &[], "bank:Gold").err().unwrap(), "not among its `[dependencies]`");
    assert_has(
        forger("forger", &[], "wardian:Undeclared").err().unwrap(),
        "`wardian` declares no `Undeclared`",
    );
    assert_has(forger("bank", &[], "Gold").err().unwrap(), "one of the game's own");
    let named = visitor("forger", "").change(|wat| {
        wat.declare(|all| {
            all.systems.push(wardian_abi::System {
                function: crate::wat::function("bank:interest"),
                stage: "late".into(),
            })
        })
    });
    assert_has(named.add_to(bank()).build().err().unwrap(), "is no name for a system");
}

#[test]
fn the_policy_gives_a_resource_its_first_value() {
    let host = bank().policy(policy("[resources.'bank:Rate']\npercent = 4")).build().unwrap();
    assert_eq!(host.world().resource(), Ok(Rate { percent: 4 }));
}

#[test]
fn a_claim_counts_even_if_the_same_call_gives_it_up() {
    for end in [command(Remove, 0, SACK, &[]), command(Despawn, 0, 0, &[])] {
        let start =
            [command(Spawn, 0, 0, &words(&[0, 0, 1])), command(Add, 0, SACK, &words(&[CLIENT]))].concat();
        let deed = script().with_ids(1, &[&start[..], &end].concat(), &[1, 42, start.len() + 1]);
        assert_refused(EVERYTHING, deed, "takes the right to despawn it");
    }
}

#[test]
fn a_timer_waits_while_its_module_lacks_the_grant() {
    let module = |access| visitor("ringer", access).init(script().timer(CLIENT, KNOCK, [0.0, 0.0], &ONE));
    let mut host = furnish(bank());
    let mut delivered = |access| {
        crate::reload::force(&mut host, module(access).wat().pack()).unwrap();
        host.tick(DT);
        host.tick(DT).delivered
    };
    assert_eq!([delivered(EVERYTHING), delivered(""), delivered(EVERYTHING)], [1, 0, 1]);
}
