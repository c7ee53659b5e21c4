use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use test_stage::{Hit, Score, Shielded};
use wardian::World;
use wardian_sdk::prelude::*;

use crate::cast::{Play, cast, hit, limits, policy, totals};
use crate::{assert_has, manifest};

#[test]
fn an_event_sent_before_a_conflict_is_delivered_once() {
    // On the system's first try, this commits a rival write to the score that the system has read.
    let (world, tries) = (Arc::new(OnceLock::<World>::new()), Arc::new(AtomicU32::new(0)));
    let (shared, counted) = (world.clone(), tries.clone());
    let rival = Module::new(&manifest("rival", &["stage"]), |m| {
        m.declare::<Score>().handler(move |_: &mut Cx, hit: On<Hit>| {
            let (world, target) = (shared.get().unwrap().clone(), hit.target());
            if hit.amount == 0.0 && counted.fetch_add(1, Ordering::SeqCst) == 0 {
                std::thread::spawn(move || world.set(target, Score { value: 5 }).unwrap()).join().unwrap();
            }
        });
    });
    let roles = [("stage:update", "TraceScore, {Queue: 7}, SendNow"), ("stage:on_hit", "ScoreDigit")];
    let mut play = Play::of(cast(&roles).native(rival));
    world.get_or_init(|| play.host.world().clone());

    assert_eq!(play.tick().delivered, 1);
    assert_eq!(tries.load(Ordering::SeqCst), 2);
    // The rival's 5, the 0 that was sent now, and the queued 7.
    assert_eq!(play.score(), 507);
}

#[test]
fn an_event_sent_before_a_trap_is_never_delivered() {
    let mut play = Play::with(&[("stage:update", "{Queue: 7}, {Panic: no}"), ("stage:on_hit", "ScoreDigit")]);
    let report = play.tick();
    assert_eq!((report.faults.len(), report.delivered, report.waiting, play.score()), (1, 0, 0, 0));
}

#[test]
fn a_handler_that_traps_is_undone_alone() {
    let mut play = Play::with(&[
        ("a:on_hit", "{Score: 1}, {Add: 1}"),
        ("b:on_hit", "{Score: 20}, {Add: 20}, {Queue: 1}, {Panic: oops}"),
        ("c:on_hit", "{Score: 300}, {Add: 300}"),
    ]);
    let reply = play.hit(play.hero);
    assert_eq!((reply.outcome, reply.amount, play.score()), (Outcome::Handled, 311.0, 301));
    assert_eq!(reply.failed, ["b:on_hit"]);
    assert_eq!(play.faults(), [("b".into(), 1)]);

    // `a` has changed the event, so `b` is muted toward it, which has the same result.
    play.host.world().send(play.hero, hit(10.0)).unwrap();
    assert_eq!(play.tick().delivered, 1);
    assert_eq!((play.score(), play.faults()), (602, vec![("b".into(), 1)]));
}

#[test]
fn modifiers_give_one_result_in_any_load_order_and_on_every_path() {
    for (adder, subtracter) in [("a:first", "z:after_multipliers"), ("z:first", "a:after_multipliers")] {
        let mut play = Play::with(&[
            (adder, "{Add: 5}"),
            ("doubler:on_hit", "{Multiply: 2}"),
            (subtracter, "{Add: -4}"),
            ("stage:guard", ""),
            ("stage:prefabs/rock.prefab", "{}"),
        ]);
        assert_eq!(play.hit(play.hero).amount, 26.0);
        assert_eq!(play.hit(play.host.world().prefab("rock").unwrap()).amount, 26.0);
        assert_eq!(play.hit(Target::WORLD).amount, 26.0);
        assert!(play.tick().faults.is_empty());
    }
    let mut play = Play::with(&[
        ("z:first", "{Add: 5}"),
        ("doubler:on_hit", "{Multiply: 2}"),
        ("a:after_multipliers", "{Add: -4}"),
        ("a:guard", "ScoreDigit"),
    ]);
    play.host.world().send(play.hero, hit(10.0)).unwrap();
    play.tick();
    assert_eq!(play.score(), 26);
}

#[test]
fn cancelling_undoes_the_earlier_handlers_and_skips_the_later() {
    let mut play = Play::with(&[
        ("a:first", "{Score: 1}, {Queue: 1}, {Trace: a}"),
        ("a:on_hit", "{Score: 20}, Cancel"),
        ("a:guard", "{Trace: c}"),
    ]);
    let reply = play.hit(play.hero);
    assert_eq!((reply.outcome, reply.trace.as_str(), play.score()), (Outcome::Cancelled, "a", 0));
    assert_eq!(play.tick().delivered, 0);
}

#[test]
fn completing_keeps_what_was_done_and_skips_the_rest() {
    let play = Play::with(&[("stage:first", "{Score: 1}, Complete"), ("stage:on_hit", "{Score: 20}")]);
    assert_eq!((play.hit(play.hero).outcome, play.score()), (Outcome::Completed, 1));
}

#[test]
fn a_required_handler_fails_closed() {
    for (failure, faults) in [("{Panic: no}", 1), ("Spin", 1), ("Fail", 0)] {
        let play = Play::with(&[("stage:on_hit", "{Score: 1}"), ("stage:guard", failure)]);
        let reply = play.hit(play.hero);
        assert_eq!((reply.outcome, play.score(), play.faults().len()), (Outcome::Cancelled, 0, faults));
        assert_eq!(reply.failed, ["stage:guard"]);
    }
}

#[test]
fn a_module_can_be_entered_again_through_another() {
    let play = Play::with(&[
        ("a:on_hit0", "{Score: 1}, SendNow, TraceScore"),
        ("b:on_hit1", "{Score: 20}, SendNow"),
        ("a:on_hit2", "{Score: 300}"),
    ]);
    assert_eq!((play.hit(play.hero).trace.as_str(), play.score()), ("321", 321));
}

#[test]
fn sending_now_works_up_to_the_depth_limit_even_on_a_small_stack() {
    let send = |last: &str| {
        let play = Play::with(&[("stage:on_hit", "{Score: 1}, SendNow"), (last, "{Score: 1}, Recurse")]);
        let (world, hero) = (play.host.world().clone(), play.hero);
        let thread = std::thread::Builder::new().stack_size(128 << 10);
        (thread.spawn(move || world.send_now(hero, hit(0.0))).unwrap().join().unwrap(), play.score())
    };
    let (reply, score) = send("stage:on_hit15");
    assert_eq!((reply.unwrap().outcome, score), (Outcome::Handled, 15));
    let (reply, score) = send("stage:on_hit16");
    assert_eq!((reply.clone().unwrap_err().kind(), score), (ErrorKind::Limit, 0));
    assert_has(reply.unwrap_err(), "deeper than the limit of 16");
}

#[test]
fn a_chain_that_is_too_deep_fails_as_a_whole_even_if_its_handlers_ignore_that() {
    let play = Play::with(&[("stage:on_hit", "{Score: 1}, TrySendNow, TrySendNow")]);
    assert_eq!(play.host.world().send_now(play.hero, hit(0.0)).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!((play.score(), play.faults()), (0, vec![]));
}

#[test]
fn two_modules_that_send_each_other_events_now_for_ever_keep_no_other_event_from_arriving() {
    let even_hops = (0..=16).step_by(2).map(|hop| format!("a:exposed{hop}"));
    let odd_hops = (1..=16).step_by(2).map(|hop| format!("b:exposed{hop}"));
    let names: Vec<_> = even_hops.chain(odd_hops).collect();
    let mut roles: Vec<_> = names.iter().map(|name| (name.as_str(), "{Score: 1}, SendNow")).collect();
    roles.extend([("quiet:update", "{Queue: 7}"), ("quiet:on_hit", "ScoreDigit")]);
    let mut play = Play::with(&roles);
    let world = play.host.world().clone();
    world.add(play.hero, Shielded).unwrap();
    let ball = world.spawn(Score { value: 0 }).unwrap();
    world.send(ball, hit(0.0)).unwrap();

    let report = play.tick();
    assert_has(&report.logs.last().unwrap().message, "had no effect: events that are sent now nest deeper");
    assert_eq!((world.get(ball), play.score(), report.faults), (Ok(Some(Score { value: 0 })), 7, vec![]));
}

#[test]
fn an_event_has_no_effect_if_no_fuel_is_left_for_its_required_handler() {
    // The toil is within one run's budget, and leaves its module's `guard` none of the tick's.
    let roles = [("sender:update", "TrySendNow"), ("a:first", "{Score: 1}"), ("x:on_hit", "{Toil: 1}")];
    let scores = [2_000_000, 1_000_000_000].map(|ceiling| {
        let mut play = Play::of(cast(&roles).limits(limits(|l| l.fuel_per_tick = ceiling)));
        play.tick();
        play.score()
    });
    assert_eq!(scores, [0, 1]);
}

#[test]
fn an_event_has_no_effect_if_its_required_handler_has_no_depth_left_to_ask_a_question() {
    let roles =
        [("stage:update", "TrySendNow"), ("stage:first1", "{Score: 1}"), ("stage:guard1", "TrySendNow")];
    let scores = [1, 2].map(|depth| {
        let mut play = Play::of(cast(&roles).limits(limits(|limits| limits.depth = depth)));
        assert_eq!(play.tick().faults, []);
        play.score()
    });
    assert_eq!(scores, [0, 1]);
}

#[test]
fn a_chain_has_a_budget_of_fuel() {
    let roles = [("stage:update", "SendNow, SendNow, SendNow, {Score: 1}"), ("stage:first", "{Toil: 3}")];
    let mut play = Play::of(cast(&roles).limits(limits(|limits| limits.fuel_per_tick = 10_000_000)));
    let report = play.tick();
    assert_has(&report.logs[0].message, "has used up a whole tick's budget (`fuel_per_tick`");
    assert_eq!((report.faults.len(), play.score()), (0, 0));
}

#[test]
fn queued_events_keep_their_order_and_wait_for_the_next_tick_past_the_budget() {
    let roles = [("stage:on_hit", "ScoreDigit")];
    let mut play = Play::of(cast(&roles).totals(totals(|totals| totals.deliveries = 3)));
    (1..=5).for_each(|digit| play.host.world().send(play.hero, hit(digit as f32)).unwrap());
    assert_eq!((play.tick().waiting, play.score()), (2, 123));
    assert_eq!((play.tick().waiting, play.score()), (0, 12345));
}

#[test]
fn events_that_answer_each_other_for_ever_do_not_stall_a_tick() {
    let roles = [("stage:on_hit", "{Score: 1}, {Queue: 1}, {Queue: 1}")];
    let mut play = Play::of(
        cast(&roles).limits(limits(|l| l.queued_events = 50)).totals(totals(|t| t.deliveries = 100)),
    );
    play.host.world().send(play.hero, hit(0.0)).unwrap();
    let report = play.tick();
    assert_eq!((report.delivered, report.faults.len()), (100, 0));
    assert!((49..=50).contains(&report.waiting));
    assert_has(&report.logs[0].message, "the limit of 50 queued events");
}

#[test]
fn an_event_whose_target_is_gone_is_dropped_and_counted() {
    let mut play = Play::with(&[("stage:update", "{Queue: 1}, Despawn"), ("stage:on_hit", "{Panic: ran}")]);
    play.host.world().send(Entity::NONE, hit(0.0)).unwrap();
    play.host.world().send(Prefab::NONE, hit(0.0)).unwrap();
    let report = play.tick();
    assert_eq!((report.dropped, report.delivered, report.faults.len()), (3, 0, 0));
    assert_eq!(play.host.world().send_now(play.hero, hit(0.0)).unwrap_err().kind(), ErrorKind::NoEntity);
}

#[test]
fn handlers_filter_on_the_components_of_entities_and_prefabs() {
    let play = Play::with(&[
        ("stage:exposed", "TraceScore"),
        ("stage:prefabs/open.prefab", "{ Score: { value: 7 } }"),
        ("stage:prefabs/covered.prefab", "{ parent: open, Shielded: {} }"),
    ]);
    let world = play.host.world();
    let shielded = world.spawn((Score { value: 1 }, Shielded)).unwrap();
    let targets: [Target; 5] = [
        play.hero.into(),
        shielded.into(),
        world.prefab("open").unwrap().into(),
        world.prefab("covered").unwrap().into(),
        Target::WORLD,
    ];
    assert_eq!(targets.map(|target| play.hit(target).event.trace), ["0", "", "7", "", ""]);
}

#[test]
fn a_handler_cannot_change_a_prefab() {
    let roles = [("stage:on_hit", "{Score: 1}"), ("stage:prefabs/rock.prefab", "{ Score: { value: 7 } }")];
    let mut play = Play::with(&roles);
    let rock = play.host.world().prefab("rock").unwrap();
    assert_eq!(play.hit(rock).failed, ["stage:on_hit"]);
    assert_has(&play.tick().logs[0].message, "prefabs never change");
    assert_eq!(play.host.world().get(rock), Ok(Some(Score { value: 7 })));
    assert_eq!(play.host.world().set(rock, Score { value: 1 }).unwrap_err().kind(), ErrorKind::ReadOnly);
}

#[test]
fn completing_an_event_is_no_way_past_a_required_handler() {
    for (guard, outcome, score) in [("Cancel", Outcome::Cancelled, 0), ("{Add: 0}", Outcome::Completed, 1)] {
        let play = Play::with(&[
            ("a:first", "{Score: 1}, Complete"),
            ("a:on_hit", "{Score: 10}"),
            ("b:guard", guard),
        ]);
        assert_eq!((play.hit(play.hero).outcome, play.score()), (outcome, score));
    }
}

#[test]
fn a_handler_that_keeps_faulting_does_not_hold_up_its_sender() {
    for bad in ["Spin", "{Panic: no}"] {
        let roles = [("bad:on_hit", bad), ("good:on_hit", "{Score: 1}")];
        // Once its module is quarantined, a veto would cancel every event.
        let policy = policy().module("bad", wardian::Rules::default().disable("guard")).unwrap();
        let mut play = Play::of(cast(&roles).policy(policy));
        for tick in 1..=2 {
            (0..300).for_each(|_| play.host.world().send(play.hero, hit(0.0)).unwrap());
            assert_eq!((play.tick().waiting, play.score()), (0, 300 * tick));
            assert_eq!(play.faults(), [("bad".into(), 3)]);
        }
    }
}
