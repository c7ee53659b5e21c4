//! Modules that were written against the WIT, and give the host bytes that the SDK never would.

use wardian::Host;
use wardian_sdk::prelude::*;

use crate::cast::limits;
use crate::wat::Wat;
use crate::{DT, assert_has, licensed};

#[derive(Component, Debug, PartialEq)]
struct Cell {
    number: u32,
    lit: bool,
}

#[derive(Event)]
struct Ping {
    loud: bool,
}

fn raw() -> Host {
    licensed("raw").limits(limits(|limits| limits.fuel = 5_000_000)).build().unwrap()
}

#[test]
fn each_breach_of_the_contract_is_a_fault_that_changes_nothing() {
    let mut host = raw();
    let cell = host.world().spawn(Cell { number: 1, lit: false }).unwrap();
    let before = host.world().dump();
    for (words, _) in test_raw::BREACHES {
        let report = host.tick(DT);
        let [fault] = &report.faults[..] else { panic!("expected a fault with `{words}`") };
        assert_has(&fault.message, words);
        assert_eq!((host.world().dump(), report.delivered), (before.clone(), 0));
        assert!(report.logs.iter().map(|line| line.message.len()).sum::<usize>() <= 64 << 10);
    }
    // With no breach left, the same write stands.
    assert_eq!(host.tick(DT).faults, []);
    assert_eq!(host.world().get(cell), Ok(Some(Cell { number: 0x0909_0909, lit: true })));
}

#[test]
fn an_invalid_answer_from_a_handler_is_its_fault() {
    let mut host = raw();
    for (loud, words) in [(true, "field `loud`"), (false, "77 is no flow")] {
        let reply = host.world().send_now(Target::WORLD, Ping { loud }).unwrap();
        assert_eq!(
            (reply.loud, reply.outcome, reply.failed),
            (loud, Outcome::Unhandled, vec!["raw:answer".into()])
        );
        assert_has(&host.take_report().faults[0].message, words);
    }
}

/// The error from loading a core module that has the contract's exports, `describe` as given, and `more`.
fn load_error(describe: &str, more: &str) -> String {
    Wat::new("odd").export("describe", describe).items(more).builder().build().err().unwrap().to_string()
}

#[test]
fn code_that_misbehaves_while_it_loads_fails_the_load() {
    let empty = "i32.const 0";
    let cases = [
        ("(loop br 0) unreachable", "", "fuel"),
        (empty, "(func $start (loop br 0)) (start $start)", "fuel"),
        ("call $random drop i32.const 0", "", "it called `random` outside any system or handler"),
        ("(loop (memory.fill (i32.const 0) (i32.const 0) (i32.const 65536)) br 0) unreachable", "", "fuel"),
        ("(memory.grow (i32.const 4096))", "", "the limit is 268435456"),
        (empty, "(table 100000000 funcref)", "the limit is 268435456"),
        ("i32.const 262140", "", "out of bounds"),
        (empty, r#"(data (i32.const 4) "\ff\ff\ff\ff")"#, "failed to describe itself"),
        (
            "(drop (f32x4.relaxed_min (v128.const i64x2 0 0) (v128.const i64x2 0 0))) i32.const 0",
            "",
            "relaxed SIMD",
        ),
    ];
    for (describe, more, words) in cases {
        let error = load_error(describe, more);
        assert_has(&error, "odd.wasm: module `odd`");
        assert_has(&error, words);
    }
}
