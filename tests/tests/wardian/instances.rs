//! What the host keeps for a module between runs, and the stack that it needs within one.

use wardian::Totals;
use wardian_abi::{Handler, Schema, SchemaKind};

use crate::cast::limits;
use crate::wat::{SAY, Wat, function, said};
use crate::{DT, assert_has};

/// Says how many runs its instance has seen.
fn counter(name: &str, pages: u32) -> Wat {
    Wat::new(name).items(SAY).items("(global $runs (mut i64) (i64.const 0))").system(&format!(
        "(if (i64.eqz (global.get $runs)) (then (drop (memory.grow (i32.const {pages})))))
         (global.set $runs (i64.add (global.get $runs) (i64.const 1)))
         (call $say (global.get $runs))"
    ))
}

#[test]
fn greedy_modules_cannot_push_out_a_small_ones_instance() {
    let mut totals = Totals::default();
    totals.memory = 25 << 20;
    let modules = ["a", "b", "c", "e", "f", "g"].map(|name| counter(name, 160));
    let builder = modules.iter().fold(counter("d", 0).builder(), |builder, module| module.add_to(builder));
    let mut host = builder.totals(totals).build().unwrap();
    (0..4).for_each(|_| drop(host.tick(DT)));

    let mut runs = said(host.tick(DT));
    assert_eq!(runs.remove(3), 5);
    // There is room for two of the six.
    assert!(runs.iter().filter(|runs| **runs == 1).count() >= 4, "{runs:?}");
}

#[test]
fn sends_that_nest_to_the_limit_with_full_stacks_are_safe_on_a_small_thread() {
    // Each level sends from deep in its stack, and overflows it afterwards.
    let dive = r#"
        (func $dive (param $left i32)
            (if (local.get $left)
                (then (call $dive (i32.sub (local.get $left) (i32.const 1))) (return)))
            (call $say (i64.const 1))
            (call $send-now (i64.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 64)))
        (func $overflow (call $overflow))"#;
    let module = Wat::new("diver")
        .items(SAY)
        .items(dive)
        .declare(|all| {
            all.schemas.push(Schema::plain("Ping", SchemaKind::Event, &[]));
            all.handlers.push(Handler { function: function("on_ping"), event: 0, filter: Vec::new() });
        })
        .system(&format!("(call $dive (i32.const {DEPTH}))"))
        .export("run-handler", &format!("(call $dive (i32.const {DEPTH})) (call $overflow) i32.const 0"));

    let play = move || module.builder().limits(limits(|limits| limits.faults = 0)).build().unwrap().tick(DT);
    let report = std::thread::Builder::new().stack_size(256 << 10).spawn(play).unwrap().join().unwrap();
    let dives = report.logs.iter().filter(|line| line.message == "aaaaaaaaaaaaaaab").count();
    assert_eq!(dives, 17, "{report:?}");
    assert_has(&report.faults[0].message, "overflowed its stack");
}

/// Frames of `$dive` that fill over half of an instance's 512 KiB, and fit on every processor.
const DEPTH: &str = "5000";

#[cfg(target_os = "linux")]
#[test]
fn memory_is_flat_after_ten_thousand_traps() {
    if crate::alone::is_elsewhere("instances::memory_is_flat_after_ten_thousand_traps") {
        return;
    }
    let module = Wat::new("crasher").system(
        "(if (i64.le_u (local.get $tick) (i64.const 11000)) (then
            (i32.store (i32.const 70000) (i32.const 1))
            (call $panicking (i32.const 0) (i32.const 5000))
            unreachable))",
    );
    let mut host = module.builder().limits(limits(|limits| limits.faults = 0)).build().unwrap();
    let kib_after = |host: &mut wardian::Host, traps| {
        (0..traps).for_each(|_| assert_eq!(host.tick(DT).faults.len(), 1));
        crate::alone::kib_in_use()
    };
    let (before, after) = (kib_after(&mut host, 1000), kib_after(&mut host, 10_000));
    // One instance that leaked would take 4 GiB of address space.
    assert!(after[0] < before[0] + 1024 && after[1] < before[1] + (1 << 20), "{before:?} became {after:?}");
    assert_eq!(host.tick(DT).faults, []);
}

#[test]
fn a_module_may_be_composed_of_wasm_components_that_call_each_other() {
    let memory = r#"(core module $m (memory (export "m") 1) (func (export "f") (param i32 i32))
        (func (export "r") (param i32 i32 i32 i32) (result i32) i32.const 0)) (core instance $i (instantiate $m))"#;
    let parts = format!(
        r#"(component $callee {memory} (func (export "f") (param "text" string)
            (canon lift (core func $i "f") (memory (core memory $i "m")) (realloc (core func $i "r")))))
        (component $caller (import "f" (func $f (param "text" string))) {memory}
            (core func $lowered (canon lower (func $f) (memory (core memory $i "m"))))
            (core module $user (import "" "f" (func (param i32 i32))))
            (core instance (instantiate $user (with "" (instance (export "f" (func $lowered)))))))
        (instance $a (instantiate $callee)) (instance (instantiate $caller (with "f" (func $a "f"))))"#
    );
    let module = crate::wat::Wat::new("composed").system("").beside(&parts);
    assert_eq!(module.builder().build().unwrap().tick(crate::DT).faults, []);
}
