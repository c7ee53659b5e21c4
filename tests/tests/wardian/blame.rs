//! Quarantine, and that a module's misdeeds cost no other.

use wardian::{Builder, ErrorKind, Host, ModuleState, Outcome, Reload};
use wardian_abi::CommandOp::*;
use wardian_abi::TermOp;

use crate::bank::*;
use crate::puppet::{Puppet, Script, lines, script, words};
use crate::{DT, assert_has};

const ONE: [u8; 4] = [1, 0, 0, 0];

fn together(modules: &[Puppet], limits: &str) -> Builder {
    modules
        .iter()
        .fold(bank(), |all, one| one.add_to(all))
        .policy(policy(&format!("defaults.limits = {{ {limits} }}")))
}

fn quarantined(host: &Host) -> Vec<String> {
    host.modules()
        .into_iter()
        .filter(|module| module.state == ModuleState::Quarantined)
        .map(|module| module.name)
        .collect()
}

fn faults(host: &Host, module: &str) -> u64 {
    host.modules().into_iter().find(|report| report.name == module).unwrap().usage.faults
}

fn now(event: u32) -> Script {
    script().call_on("send-now", &[CLIENT, event.into()], &ONE)
}

#[test]
fn the_third_fault_in_the_window_stops_a_modules_code_until_it_is_reloaded() {
    let module = |every| {
        let module = visitor("shaky", EVERYTHING).init(script().spawn([0, 0, 1], Some((LOOT, &ONE))));
        module
            .system_with(&[], &[("every", every)], script().trap())
            .system(script().log("ran"))
            .handler(KNOCK, script())
    };
    let mut seldom = furnish(together(&[module("5")], "fault_window = 10"));
    assert!((0..40).all(|_| seldom.tick(DT).quarantined.is_empty()));

    let heir = Puppet::new("heir", &["shaky"], "", &[]).system(script().log("heir"));
    let mut host = furnish(together(&[module("5"), heir], "fault_window = 11"));
    let ticks: Vec<_> = (0..16).map(|_| host.tick(DT)).collect();
    assert_eq!(
        Vec::from_iter(ticks.iter().map(|report| report.quarantined.len())),
        [&[0; 14][..], &[1, 0]].concat()
    );
    assert_eq!(
        (lines(host.tick(DT)), quarantined(&host), host.world().entity_count()),
        (vec!["heir".into()], vec!["shaky".into()], 8)
    );
    assert_eq!(
        host.world().send_now(entity(CLIENT), Knock { amount: 1 }).unwrap().failed,
        ["shaky:handler3"]
    );

    host.apply(&mut host.prepare(Reload::new().load_bytes("shaky.wasm", module("999").wat().pack())))
        .unwrap();
    assert_eq!(
        (lines(host.tick(DT)), quarantined(&host), host.world().entity_count()),
        (vec!["ran".into(), "heir".into()], vec![], 8)
    );
}

#[test]
fn a_quarantined_veto_fails_closed_and_a_quarantined_replacement_gives_way() {
    let guard = visitor("guard", &format!("{EVERYTHING}\nreplace = ['bank:interest']"))
        .system_with(&[], &[("replace", "bank:interest")], script().trap())
        .handler_with(HAGGLE, &[], &[("required", "")], script());
    let builder =
        guard.add_to(bank_with(|m| _ = m.system(wardian_sdk::Stage::Late, |_: &mut wardian_sdk::Cx| {})));
    let mut host = furnish(builder.policy(policy("modules.guard.allow.replace = ['*']")));
    let haggle = |host: &Host| host.world().send_now(entity(CLIENT), Haggle { amount: 1 }).unwrap().outcome;
    assert_eq!(haggle(&host), Outcome::Handled);
    (0..5).for_each(|_| drop(host.tick(DT)));
    // Five runs of the bank's other system, and two of the one that has its place back.
    assert_eq!((haggle(&host), host.modules()[0].usage.runs), (Outcome::Cancelled, 7));
}

#[test]
fn what_a_stranger_sends_mutes_a_handler_for_that_stranger_and_never_quarantines() {
    let poisons = [
        now(KNOCK).times(10),
        script().apply(Send, CLIENT, KNOCK, &ONE).times(10),
        script().timer(CLIENT, KNOCK, [0.0, -1.0], &ONE),
        // The victim passes this one on to itself.
        script().apply(Send, CLIENT, HAGGLE, &ONE),
    ];
    for poison in poisons {
        let victim = visitor("victim", EVERYTHING)
            .handler_with(KNOCK, &[(TermOp::With, GOLD)], &[], script().trap())
            .handler(HAGGLE, script().apply(Send, CLIENT, KNOCK, &ONE));
        let mut host =
            furnish(together(&[victim, visitor("enemy", EVERYTHING).system(poison)], "fault_window = 4"));
        let logs: Vec<_> = (0..12).flat_map(|_| host.tick(DT).logs).collect();
        assert_eq!((faults(&host, "victim"), quarantined(&host)), (3, vec![]));
        assert_has(&logs[0].message, "`victim:handler0` faulted on what came from `enemy`");

        host.world().send_now(entity(CLIENT), Knock { amount: 1 }).unwrap();
        assert_eq!(faults(&host, "victim"), 4, "it still runs for the game");
    }
}

#[test]
fn nor_does_what_a_stranger_makes_of_the_games_event_a_change_or_an_answer() {
    let meddler = visitor("enemy", EVERYTHING).handler(HAGGLE, script().answer(0, Some(&[9, 0, 0, 0])));
    let mut host = furnish(together(
        &[meddler.clone(), visitor("victim", EVERYTHING).handler(HAGGLE, script().trap())],
        "fault_window = 1",
    ));
    let mut asker =
        furnish(together(&[meddler, visitor("victim", EVERYTHING).system(now(HAGGLE).trap())], ""));
    let scrawl = script().apply(Set, CLIENT, TRAY, &[0; 8]).apply(Send, CLIENT, SHOUT, &ONE);
    let scrawler =
        visitor("enemy", EVERYTHING).system(scrawl).handler(SHOUT, script().apply(Remove, CLIENT, TRAY, &[]));
    let mut hearer = furnish(together(
        &[scrawler, visitor("victim", EVERYTHING).listener(TRAY, script().trap())],
        "fault_window = 2",
    ));
    for _ in 0..8 {
        (0..4).for_each(|_| drop(host.world().send_now(entity(CLIENT), Haggle { amount: 1 }).unwrap()));
        [&mut host, &mut asker, &mut hearer].into_iter().for_each(|host| drop(host.tick(DT)));
    }
    for host in [host, asker, hearer] {
        assert!(faults(&host, "victim") >= 4 && quarantined(&host).is_empty());
    }
}

#[test]
fn a_handler_burns_its_own_fuel_and_room_and_not_its_senders() {
    let hoard =
        (1..=7).fold(script(), |all, id| all.call("get", &[id, GOLD.into()]).apply(Set, id, LOOT, &ONE));
    let glutton = visitor("glutton", EVERYTHING).handler(KNOCK, hoard.burn(90_000));
    let sender =
        visitor("sender", EVERYTHING).system(now(KNOCK).times(20).apply(Set, CLIENT, LOOT, &ONE).log("done"));
    let rules = "defaults.limits.fuel = 120_000\nmodules.sender.limits.transaction = 3000";
    let mut host = furnish(glutton.add_to(sender.add_to(bank())).policy(policy(rules)));
    assert_eq!(lines(host.tick(DT)), ["done"]);
    assert_eq!(host.modules()[1].usage.runs, 20);
}

#[test]
fn a_sender_that_exhausts_a_veto_gets_an_error_and_stops_it_for_nobody_else() {
    let guard = visitor("guard", EVERYTHING).handler_with(
        HAGGLE,
        &[],
        &[("required", "")],
        script().burn(80_000).answer(2, None),
    );
    let payer = visitor("a-payer", EVERYTHING).handler(HAGGLE, script().apply(Set, CLIENT, LOOT, &ONE));
    let sneak = visitor("sneak", EVERYTHING).system(now(HAGGLE).times(4));
    let mut host = furnish(together(
        &[guard, payer, sneak, visitor("tenant", EVERYTHING).system(now(HAGGLE))],
        "fuel_per_tick = 100_000",
    ));
    let (before, logs) = (host.world().dump(), host.tick(DT).logs);
    assert_eq!(Vec::from_iter(logs.iter().map(|line| &*line.module)), ["sneak"]);
    assert_has(&logs[0].message, "`guard:handler0` has used up");
    assert_eq!((host.world().dump(), host.modules()[2].usage.runs), (before, 4));
}

#[test]
fn queued_events_past_a_handlers_budget_wait_in_order() {
    let slow = visitor("slow", EVERYTHING).handler(HAGGLE, script().burn(60_000));
    let mut host = furnish(together(&[slow], "fuel_per_tick = 100_000"));
    let mut heard = host.world().subscribe::<Haggle>().unwrap();
    (0..5).for_each(|amount| host.world().send(entity(CLIENT), Haggle { amount }).unwrap());
    let mut tick = || {
        assert_eq!(host.tick(DT).faults, []);
        Vec::from_iter(heard.drain().into_iter().map(|one| one.event.amount))
    };
    assert_eq!([tick(), tick(), tick()], [vec![0, 1], vec![2, 3], vec![4]]);

    let sent: Vec<_> = (0..2).map(|_| host.world().send_now(entity(CLIENT), Haggle { amount: 0 })).collect();
    assert_eq!(sent[1].as_ref().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_listener_has_no_veto_by_being_slow_or_deep() {
    let slow = visitor("snoop", EVERYTHING).handler(PAID, script().burn(60_000).log("heard"));
    let mut host = furnish(together(&[slow], "fuel_per_tick = 100_000"));
    let mut heard = host.world().subscribe::<Paid>().unwrap();
    (0..5).for_each(|amount| drop(host.world().send_now(entity(CLIENT), Paid { amount }).unwrap()));
    let counts =
        [host.take_report(), host.tick(DT), host.tick(DT), host.tick(DT)].map(|report| lines(report).len());
    assert_eq!((counts, heard.drain().len()), ([2, 2, 1, 0], 5));

    let deep = visitor("snoop", EVERYTHING).handler(PAID, now(SHOUT)).handler(SHOUT, now(SHOUT));
    let mut host = furnish(together(&[deep], ""));
    assert_eq!(host.world().send_now(entity(CLIENT), Paid { amount: 1 }).map(drop), Ok(()));
    assert_eq!([host.tick(DT).delivered, host.tick(DT).delivered], [1, 0]);
}

#[test]
fn a_quarantine_in_mid_tick_is_the_same_on_any_number_of_threads() {
    let play = |threads| {
        let shaky = (0..5).fold(visitor("shaky", ""), |module, n| {
            module.system(
                script()
                    .burn(400_000)
                    .spawn([0, 0, 1], Some((LOOT, &ONE)))
                    .times(1)
                    .call("reserve-ids", &[n % 3]),
            )
        });
        let mut host = together(&[shaky], "faults = 4").threads(threads).build().unwrap();
        Vec::from_iter((0..4).map(|_| (host.tick(DT).faults.len(), host.world().hash())))
    };
    assert_eq!(Vec::from_iter(play(1).iter().map(|(faults, _)| *faults)), [2, 2, 0, 0]);
    assert_eq!(play(4), play(1));
}

#[test]
fn a_flood_at_a_modules_handlers_and_listeners_holds_up_none_of_its_own_events() {
    let victim = visitor("victim", EVERYTHING)
        .handler(KNOCK, script().burn(200_000))
        .listener(GRAFFITI, script().burn(200_000))
        .handler(SHOUT, script().log("on time"))
        .system_with(&[], &[("stage", "late")], script().apply(Send, 0, SHOUT, &ONE));
    let scrawl = script().apply(Remove, CLIENT, GRAFFITI, &[]);
    let flood = now(KNOCK).times(30).apply(Set, CLIENT, GRAFFITI, &[1, 0, 0, 0, 0]);
    let enemy = visitor("enemy", EVERYTHING).system(flood).system(scrawl);
    let mut host = furnish(together(&[victim, enemy], "fuel_per_tick = 100_000, queued_events = 10"));
    for report in (0..4).map(|_| host.tick(DT)) {
        assert!(report.waiting > 0 && report.logs.iter().any(|line| line.message == "on time"), "{report:?}");
    }
}

#[test]
fn a_mute_for_a_detour_through_a_stranger_leaves_the_honest_way_open() {
    let knock = || script().apply(Send, CLIENT, KNOCK, &ONE);
    let modules = [
        visitor("first", EVERYTHING).system(script().apply(Send, CLIENT, SHOUT, &ONE)).system_with(
            &[],
            &[("every", "3")],
            knock(),
        ),
        Puppet::new("enemy", &["bank", "first"], EVERYTHING, &{
            let mut schemas = schemas();
            schemas[SHOUT as usize].name = "first:Shout".into();
            schemas
        })
        .handler(SHOUT, knock()),
        visitor("relay", EVERYTHING).handler(KNOCK, script().apply(Send, CLIENT, HAGGLE, &ONE)),
        visitor("victim", EVERYTHING).handler(HAGGLE, script().trap()),
    ];
    let mut host = furnish(together(&modules, ""));
    assert_eq!(Vec::from_iter((0..4).map(|_| host.tick(DT).faults.len())), [1, 0, 1, 0]);
}

#[test]
fn a_sender_cannot_pass_a_veto_by_leaving_it_no_room() {
    let long = [&2002_u32.to_le_bytes()[..], &[0xd0, 0x0f], &[0; 2000]].concat();
    let fill = |id| script().apply(Set, id, GRAFFITI, &long);
    let guard = visitor("guard", EVERYTHING).handler(
        HAGGLE,
        (1..=7).fold(script(), |all, id| all.call("get", &[id, GOLD.into()])).times(4).answer(2, None),
    );
    let sneak = visitor("sneak", EVERYTHING).system(fill(1).call_on("send-now", &[0, SHOUT.into()], &ONE));
    let sneak = sneak.handler(SHOUT, fill(2).call_on("send-now", &[CLIENT, HAGGLE.into()], &ONE));
    let outcome = |transaction| {
        let limits = crate::cast::limits(|limits| limits.transaction = transaction);
        let builder = guard.add_to(sneak.add_to(bank())).limits(limits);
        let mut host = furnish(builder);
        let mut heard = host.world().subscribe::<Haggle>().unwrap();
        let report = host.tick(DT);
        assert_eq!((heard.drain().len(), faults(&host, "guard")), (0, 0), "with {transaction}");
        report.logs.iter().any(|line| line.message.contains("`guard:handler0` no room"))
    };
    assert!((20..40).filter(|hundreds| outcome(100 * hundreds)).count() > 0);
}

#[test]
fn types_that_could_own_cost_others_next_to_nothing() {
    let fuel = |owners: usize| {
        let sacks = Vec::from_iter(
            (0..owners).map(|n| crate::puppet::component(&format!("S{n}"), &[("it", "owned-entity")])),
        );
        let busy = script().spawn([0, 0, 1], Some((LOOT, &ONE))).times(500).call("owner-of", &[ON_TRAY]);
        let modules = [visitor("busy", "").system(busy), Puppet::new("enemy", &[], "", &sacks)];
        together(&modules, "").build().map(|mut host| {
            host.tick(DT);
            host.modules()[1].usage.fuel
        })
    };
    assert!(fuel(64).unwrap() < fuel(0).unwrap() * 101 / 100);
    assert_has(fuel(65).unwrap_err(), "65 components that can own entities, and the limit is 64");
}

#[test]
fn a_handler_that_takes_back_what_its_sender_has_given_away_fails_alone() {
    let spoiler =
        visitor("spoiler", EVERYTHING).handler(PAID, script().apply(Set, COUNTER, TRAY, &words(&[ON_TRAY])));
    let host = furnish(together(&[spoiler], ""));
    let reply = host.world().transact(|tx| {
        tx.set(entity(COUNTER), Tray { item: Default::default() })?;
        tx.set(entity(CLIENT), Vault { item: wardian_sdk::Owned(entity(ON_TRAY)) })?;
        tx.send_now(entity(CLIENT), Paid { amount: 1 })
    });
    assert_eq!(reply.unwrap().failed, ["spoiler:handler0"]);
    assert_eq!(host.world().owner_of(entity(ON_TRAY)), Ok(Some(entity(CLIENT).into())));
}

#[test]
fn an_entity_that_another_has_made_too_large_to_clone_is_refused_and_no_fault() {
    let cloner = visitor("cloner", EVERYTHING).system(script().call("clone-entity", &[ON_TRAY]));
    let mut host = furnish(together(&[cloner], "fuel = 1_000_000"));
    assert_eq!((lines(host.tick(DT)).len(), host.world().entity_count()), (0, 8));
    host.world().set(entity(ON_TRAY), Graffiti { marks: vec![0; 1_000_000] }).unwrap();
    assert_has(lines(host.tick(DT)).concat(), "takes more fuel than the run can spare");
}

#[test]
fn a_strangers_filters_take_none_of_the_senders_room() {
    let filter = [GRAFFITI, VAULT, TRAY, LOOT, SACK, GOLD].map(|it| (TermOp::Without, it));
    let enemy =
        (0..7).fold(visitor("enemy", EVERYTHING), |all, _| all.handler_with(KNOCK, &filter, &[], script()));
    let sender = visitor("sender", EVERYTHING).system(now(KNOCK).times(20).log("done"));
    let rules = policy("modules.sender.limits.transaction = 3000");
    let mut host = furnish(enemy.add_to(sender.add_to(bank())).policy(rules));
    assert_eq!(lines(host.tick(DT)), ["done"]);
}

#[test]
fn large_timers_pay_for_being_copied() {
    let delivered = |size: usize| {
        let large = crate::puppet::event("Large", &[("pad", &format!("array<u8, {size}>"))]);
        let timers = script().timer(0, 0, [0.0, 0.0], &vec![0; size]).times(1000);
        let module = Puppet::new("enemy", &[], "", &[large]).init(timers);
        let mut host = module
            .builder()
            .policy(policy("world.limits = { deliveries = 1000, fuel = 4_000_000 }"))
            .build()
            .unwrap();
        host.tick(DT);
        host.tick(DT).delivered
    };
    assert_eq!(delivered(1), 1000);
    assert!(delivered(7000) < 1000);
}
