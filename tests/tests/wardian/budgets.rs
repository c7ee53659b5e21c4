//! Each budget at its limit and just past it, and the world's totals.

use wardian::{Builder, Headroom, Host, ModuleState};
use wardian_abi::CommandOp::*;
use wardian_abi::TermOp;

use crate::bank::*;
use crate::puppet::{Puppet, Script, lines, script, words};
use crate::{DT, assert_has};

const ONE: [u8; 4] = [1, 0, 0, 0];

type Deeds = fn(u64) -> Script;

fn headroom(host: &Host, module: &str, limit: &str) -> Headroom {
    let module = host.modules().into_iter().find(|report| report.name == module).unwrap();
    *module.headroom.iter().find(|one| one.name == limit).unwrap()
}

fn guest(limit: &str, module: Puppet) -> Host {
    furnish(
        module
            .add_to(bank())
            .policy(policy(&format!("[modules.guest]\nallow.sectors = true\nlimits = {{ {limit} }}"))),
    )
}

/// All that one tick says.
fn complaints(host: &mut Host) -> String {
    let report = host.tick(DT);
    report
        .logs
        .iter()
        .map(|line| &*line.message)
        .chain(report.faults.iter().map(|fault| &*fault.message))
        .collect()
}

/// A `Graffiti` of so many bytes, which must be from 128 to 16,383.
fn graffiti(len: usize) -> Vec<u8> {
    [&(len as u32 + 2).to_le_bytes()[..], &[len as u8 | 128, (len >> 7) as u8], &vec![b'x'; len]].concat()
}

#[test]
fn each_count_is_allowed_at_its_limit_and_refused_by_name_just_past_it() {
    let cases: [(&str, u64, Deeds); 6] = [
        ("host_calls", 50, |n| script().call("exists", &[1]).times(n)),
        ("entities", 3000, |n| script().spawn([0, 0, n], Some((LOOT, &ONE)))),
        ("sectors", 3, |n| (0..n).fold(script(), |all, n| all.spawn([0, 20 + n, 2], Some((LOOT, &ONE))))),
        ("timers", 40, |n| script().timer(0, SHOUT, [9.0, -1.0], &ONE).times(n)),
        ("queued_events", 40, |n| script().apply(Send, 0, SHOUT, &ONE).times(n)),
        ("queued_bytes", 400, |n| script().timer(0, SHOUT, [9.0, -1.0], &ONE).times(n.div_ceil(4))),
    ];
    for (name, limit, deeds) in cases {
        let host = |count| {
            guest(&format!("{name} = {limit}"), visitor("guest", "sectors = true").system(deeds(count)))
        };
        let mut within = host(limit);
        assert_eq!(complaints(&mut within), "", "{name}");
        // The queue is empty again at the tick's end.
        let used = if name == "queued_events" { 0 } else { limit };
        assert_eq!(
            (headroom(&within, "guest", name).used, headroom(&within, "guest", name).limit),
            (used, limit)
        );
        let said = complaints(&mut host(limit + 1));
        assert_has(&said, &format!("`{name}`"));
        assert_has(&said, &limit.to_string());
    }
}

#[test]
fn each_size_is_allowed_at_what_was_used_and_refused_by_name_below_that() {
    let cases = [
        ("fuel", script().burn(50_000).call("get", &[CLIENT, GRAFFITI.into()]), "fuel"),
        (
            "memory",
            script()
                .call("get-many", &[0, 4000, GRAFFITI.into()])
                .call("get-many", &[0, 16_000, GRAFFITI.into()]),
            "bytes of memory",
        ),
        ("log", script().log("sixteen letters.").times(10), "`log`"),
    ];
    for (name, deeds, words) in cases {
        let host = |limit: String| guest(&limit, visitor("guest", EVERYTHING).system(deeds.clone()));
        let mut unbounded = host(String::new());
        let (said, used) = (complaints(&mut unbounded), headroom(&unbounded, "guest", name).used);
        // A run ends when it has no fuel left, so it needs one more than it burns.
        let enough = used + u64::from(name == "fuel");
        assert_eq!(complaints(&mut host(format!("{name} = {enough}"))), said);
        assert_has(complaints(&mut host(format!("{name} = {}", enough - 1))), words);
    }
}

#[test]
fn a_runs_transaction_is_bounded() {
    let scrawl = (1..=7).fold(script(), |all, id| all.apply(Set, id, GRAFFITI, &graffiti(800)));
    let host = |limit: u64| {
        guest(&format!("transaction = {limit}"), visitor("guest", EVERYTHING).system(scrawl.clone()))
    };
    let mut roomy = host(1 << 20);
    let (said, used) = (complaints(&mut roomy), headroom(&roomy, "guest", "transaction").used);
    assert_eq!((said, complaints(&mut host(used))), Default::default());
    assert_has(complaints(&mut host(used - 400)), "(`transaction`)");
}

#[test]
fn sending_now_nests_as_deep_as_the_senders_limit() {
    let dive = script().log("in").call_on("send-now", &[0, SHOUT.into()], &ONE);
    let mut host = guest("depth = 5", visitor("guest", "").system(dive.clone()).handler(SHOUT, dive));
    let lines = lines(host.tick(DT));
    assert_eq!(lines.iter().filter(|line| *line == "in").count(), 6);
    assert_has(lines.last().unwrap(), "limit of 5 (`depth`)");
}

#[test]
fn the_store_is_billed_to_whoever_grew_it_until_that_is_gone() {
    let scrawl = (1..=7).fold(script(), |all, id| all.apply(Set, id, GRAFFITI, &graffiti(800)));
    let host = |limit: u64| {
        guest(&format!("store_bytes = {limit}"), visitor("guest", EVERYTHING).system(scrawl.clone()))
    };
    let mut roomy = host(1 << 20);
    let (said, used) = (complaints(&mut roomy), headroom(&roomy, "guest", "store_bytes").used);
    assert!(said.is_empty() && (5600..8000).contains(&used), "{said} {used}");

    // Writing the same again adds nothing.
    let mut exact = host(used);
    assert_eq!([complaints(&mut exact), complaints(&mut exact)], ["", ""]);
    assert_has(complaints(&mut host(used - 1)), "`store_bytes`");

    (1..=7).for_each(|id| roomy.world().remove::<Graffiti>(entity(id)).unwrap());
    assert_eq!(headroom(&roomy, "guest", "store_bytes").used, 0);
}

#[test]
fn a_handler_is_billed_for_its_own_growth_and_not_its_senders() {
    let host = guest(
        "entities = 3",
        visitor("guest", EVERYTHING).handler(KNOCK, script().spawn([0, 0, 2], Some((LOOT, &ONE)))),
    );
    let spawned = host.world().transact(|tx| {
        (0..100).try_for_each(|_| tx.spawn(Graffiti { marks: vec![0; 1000] }).map(drop))?;
        (0..2).try_for_each(|_| tx.send_now(entity(CLIENT), Knock { amount: 1 }).map(drop))
    });
    assert_eq!(
        (spawned, host.world().entity_count(), headroom(&host, "guest", "entities").used),
        (Ok(()), 109, 2)
    );
    assert!((1..1000).contains(&headroom(&host, "guest", "store_bytes").used));
}

#[test]
fn what_is_despawned_makes_room_again() {
    let deeds = script().spawn([0, 30, 5], Some((LOOT, &ONE)));
    let mut host = guest("entities = 5, sectors = 1", visitor("guest", "sectors = true").system(deeds));
    assert_eq!(complaints(&mut host), "");
    host.discard_sector(wardian::Sector(30));
    assert_has(complaints(&mut host), "`entities`");
    let [entities, sectors, bytes] =
        ["entities", "sectors", "store_bytes"].map(|name| headroom(&host, "guest", name).used);
    // The empty page keeps its label.
    assert_eq!((entities, sectors, bytes < 200), (0, 0, true));
    assert_eq!(complaints(&mut host), "");
}

fn crowd(count: usize, script: &Script, totals: &str) -> Builder {
    let builder =
        (0..count).fold(bank(), |all, n| visitor(&format!("m{n}"), "").system(script.clone()).add_to(all));
    builder
        .policy(policy(&format!("[defaults.limits]\nfaults = 0\nfuel = 1_000_000\n[world.limits]\n{totals}")))
}

#[test]
fn many_modules_together_hold_no_more_than_the_total_and_leave_a_modest_one_its_share() {
    let cases = [
        ("entities", 1200, script().spawn([0, 0, 50], Some((LOOT, &ONE)))),
        ("store_bytes", 60_000, script().spawn([0, 0, 50], Some((LOOT, &ONE)))),
        ("queued_bytes", 120_000, script().timer(0, SHOUT, [9.0, -1.0], &ONE).times(10)),
    ];
    for (name, total, deeds) in cases {
        let modest = visitor("modest", "").system_with(&[], &[("every", "9")], deeds.clone());
        let mut host =
            modest.add_to(crowd(5, &deeds.times(30), &format!("{name} = {total}"))).build().unwrap();
        let logs: Vec<_> = (0..9).flat_map(|_| host.tick(DT).logs).collect();
        assert_has(&logs[0].message, &format!("world's {total} for `{name}`"));
        assert!(logs.iter().all(|line| line.module != "modest") && headroom(&host, "modest", name).used > 0);
        let held: u64 = (0..5).map(|n| headroom(&host, &format!("m{n}"), name).used).sum();
        assert!(held <= total, "{name}: {held}");
    }
}

#[test]
fn many_modules_together_burn_no_more_than_the_total_and_take_turns() {
    for threads in [1, 4] {
        let modest = visitor("modest", "").system(script().burn(20_000));
        let builder = modest.add_to(crowd(8, &script().burn(900_000).log("done"), "fuel = 4_000_000"));
        let mut host = builder.threads(threads).build().unwrap();
        let turns: Vec<String> =
            (0..6).map(|_| host.tick(DT).logs.iter().map(|line| &line.module[1..]).collect()).collect();
        assert_eq!(turns, ["012", "345", "67", "012", "345", "67"]);

        let modules = host.modules();
        let modest = modules.iter().find(|module| module.name == "modest").unwrap().usage;
        assert_eq!((modest.runs >= 6, modest.postponed), (true, 0));
        assert!(modules.iter().all(|module| module.usage.faults == 0));
        assert!(threads > 1 || modules.iter().map(|module| module.usage.fuel).sum::<u64>() < 6 * 4_000_000);
    }
}

#[test]
fn a_system_past_its_modules_fuel_for_the_tick_waits_and_then_gets_the_time_that_it_missed() {
    let module =
        visitor("guest", "").system_with(&[], &[("every", "2")], script().burn(200_000)).system(script());
    let wat = module.wat().export(
        "run-system",
        "(if (local.get $index) (then
            (call $say (i64.trunc_f32_u (local.get $dt))) (return (i32.const 0))))
         (call $play (i32.const 8000))",
    );
    let mut host =
        wat.add_to(bank()).policy(policy("modules.guest.limits.fuel_per_tick = 100_000")).build().unwrap();
    let seen: Vec<_> = (0..5).map(|_| crate::wat::said(host.tick(1.0))).collect();
    assert_eq!(seen, [vec![1], vec![], vec![2], vec![], vec![2]]);
    assert_eq!((host.modules()[1].usage.postponed, host.modules()[1].state), (2, ModuleState::Running));
}

#[test]
fn each_row_earns_its_run_more_fuel() {
    let walk = script().call("next-batch", &[0, 0]).burn(300_000);
    let module = visitor("guest", EVERYTHING).system_with(&[(TermOp::With, GOLD)], &[], walk);
    assert_eq!(complaints(&mut guest("fuel = 100_000, fuel_per_row = 50_000", module.clone())), "");
    assert_has(
        complaints(&mut guest("fuel = 100_000, fuel_per_row = 10_000", module)),
        "budget of 160000 fuel",
    );
}

#[test]
fn a_wide_entity_in_a_late_slot_does_not_make_room_for_a_thousand() {
    let fields: Vec<_> = (0..64).map(|n| format!("f{n}")).collect();
    let wide = crate::puppet::component(
        "Wide",
        &Vec::from_iter(fields.iter().map(|name| (&**name, "array<u64, 8>"))),
    );
    let add = crate::puppet::command(Add, 0, SHOUT + 1, &[0; 4096]);
    let spawn =
        [crate::puppet::command(Spawn, 0, 0, &words(&[0, 0, 1])), crate::puppet::command(Add, 0, LOOT, &ONE)]
            .concat();
    let noop = crate::puppet::command(CancelTimer, 1, 0, &[]);
    let late =
        script().with_ids(1, &[&spawn[..], &noop, &add].concat(), &[1, 42, spawn.len() + noop.len() + 1]);
    let module = visitor("guest", "").change(|wat| wat.declare(|all| all.schemas.push(wide)));
    let mut host = guest("", module.init(script().spawn([0, 0, 1000], Some((LOOT, &ONE)))).system(late));
    assert_eq!(complaints(&mut host), "");
    assert!(headroom(&host, "guest", "store_bytes").used < 40_000);
}

#[test]
fn what_a_commit_does_for_a_large_family_is_paid_off_over_the_next_ticks() {
    // Giving the head an owner in another sector takes all of the chain there.
    let adopt = script().apply(Set, ABROAD, TRAY, &words(&[1007]));
    let rules = "[modules.guest]\nallow.despawn = true\nlimits.fuel_per_tick = 300_000";
    let mut host = furnish(
        visitor("guest", &format!("{EVERYTHING}\ndespawn = true"))
            .system(adopt)
            .add_to(bank())
            .policy(policy(rules)),
    );
    let mut last = wardian::Entity::NONE;
    (0..1000).for_each(|_| last = host.world().spawn(Vault { item: wardian_sdk::Owned(last) }).unwrap());
    let runs = (0..5).map(|_| (host.tick(DT), host.modules()[1].usage.runs).1);
    assert_eq!(Vec::from_iter(runs), [1, 1, 1, 2, 3]);
}
