//! What stops a module that fuel does not, and what fuel must stop by itself.

use std::time::Duration;

use wardian::{Limits, Totals};
use wardian_sandbox::{Sandbox, Settings};
use wardian_world::Code;

use crate::cast::limits;
use crate::wat::Wat;
use crate::{DT, assert_has};

/// Fuel that would last for years.
fn only_time(time: Duration) -> Limits {
    limits(|limits| {
        (limits.fuel, limits.fuel_per_tick, limits.host_calls) = (1 << 60, 1 << 60, 1 << 60);
        limits.time = time;
    })
}

#[test]
fn a_run_ends_at_its_deadline_wherever_it_spends_its_time() {
    let cases = [
        "(loop br 0)",
        "(loop (drop (call $exists (i64.const 1))) br 0)",
        "(loop (call $panicking (i32.const 0) (i32.const 0)) br 0)",
        "(call $forever)",
        // No loop and no function, so only the import can notice.
        &format!(
            "(drop (memory.grow (i32.const 1000))) {}",
            "(call $panicking (i32.const 0x40000) (i32.const 60000000))".repeat(3000)
        ),
    ];
    for body in cases {
        let module = Wat::new("slow").items("(func $forever (return_call $forever))").system(body);
        let mut totals = Totals::default();
        totals.fuel = 1 << 62;
        let builder = module.builder().limits(only_time(Duration::from_millis(200))).totals(totals);
        let report = builder.build().unwrap().tick(DT);
        assert_has(&report.faults[0].message, "longer than the limit of 200ms (`time`)");
    }
}

#[test]
fn starting_has_a_deadline_too() {
    let modules = [
        Wat::new("slow").export("describe", "(loop br 0) unreachable"),
        Wat::new("slow").items("(func $start (loop br 0)) (start $start)"),
    ];
    for module in modules {
        let error = module.builder().limits(only_time(Duration::from_millis(5))).build().err().unwrap();
        assert_has(error, "longer than the limit of 100ms (`time`)");
    }
}

#[test]
fn a_migration_has_a_deadline_too() {
    let wasm = Wat::new("slow").export("migrate", "(loop br 0) unreachable").pack();
    let code =
        Sandbox::new(Settings::default()).unwrap().compile(&wasm, &only_time(Duration::from_millis(200)));
    assert_has(
        code.unwrap().migrate(0, &[], &mut (1 << 60)).unwrap_err(),
        "longer than the limit of 200ms (`time`)",
    );
}

#[test]
fn bulk_operations_cost_fuel_by_their_size() {
    let operations = [
        "(memory.fill (i32.const 0x40000) (i32.const 1) (global.get $size))",
        "(memory.copy (i32.const 0x40000) (i32.const 0) (global.get $size))",
        "(table.fill (i32.const 0) (ref.null func) (global.get $size))",
        "(table.copy (i32.const 0) (i32.const 1) (global.get $size))",
    ];
    for operation in operations {
        let faults = |times: usize| {
            let module = Wat::new("bulky")
                .items("(table 1000001 funcref) (global $size (mut i32) (i32.const 1000000))")
                .system(&format!("(drop (memory.grow (i32.const 16))) {}", operation.repeat(times)));
            module.builder().limits(limits(|limits| limits.fuel = 3_500_000)).build().unwrap().tick(DT).faults
        };
        assert_eq!(faults(3), []);
        assert_has(&faults(4)[0].message, "budget of 3500000 fuel");
    }
}

#[test]
fn filling_all_of_a_large_memory_for_ever_is_stopped_by_fuel() {
    let module = Wat::new("bulky").system(
        "(drop (memory.grow (i32.const 1000)))
         (loop (memory.fill (i32.const 0) (i32.const 0) (i32.shl (memory.size) (i32.const 16))) br 0)",
    );
    assert_has(&module.builder().build().unwrap().tick(DT).faults[0].message, "fuel");
}
