//! The stand-ins for WASI: preview 1 through its adapter, as compilers use it, and 0.2 directly.

use wardian::{Level, TickReport};

use crate::cast::limits;
use crate::wat::{SAY, Wat, data, said};
use crate::{DT, assert_has};

const PREVIEW_1: [(&str, &str); 9] = [
    ("fd_write", "i32 i32 i32 i32"),
    ("fd_read", "i32 i32 i32 i32"),
    ("fd_prestat_get", "i32 i32"),
    ("path_open", "i32 i32 i32 i32 i32 i64 i64 i32 i32"),
    ("clock_time_get", "i32 i64 i32"),
    ("poll_oneoff", "i32 i32 i32 i32"),
    ("random_get", "i32 i32"),
    ("environ_sizes_get", "i32 i32"),
    ("args_sizes_get", "i32 i32"),
];

const HELPERS: &str = r#"
    (func $print (param $fd i32) (param $text i32) (param $len i32)
        (loop
            (i32.store (i32.const 64) (local.get $text))
            (i32.store (i32.const 68) (local.get $len))
            (if (call $fd_write (local.get $fd) (i32.const 64) (i32.const 1) (i32.const 72)) (then unreachable))
            (local.set $text (i32.add (local.get $text) (i32.load (i32.const 72))))
            (br_if 0 (local.tee $len (i32.sub (local.get $len) (i32.load (i32.const 72)))))))
    (func $say32 (param i32) (call $say (i64.extend_i32_u (local.get 0))))
    (func $say-time (param $clock i32)
        (drop (call $clock_time_get (local.get $clock) (i64.const 0) (i32.const 64)))
        (call $say (i64.load (i32.const 64))))
    (func $say-random (param $len i32)
        (drop (call $random_get (i32.const 64) (local.get $len)))
        (call $say (i64.load (i32.const 64))))"#;

fn preview_1() -> Wat {
    let import = |name, ty| format!(r#"(import "wasi_snapshot_preview1" "{name}" (func ${name} {ty}))"#);
    let imports = PREVIEW_1.map(|(name, params)| import(name, format!("(param {params}) (result i32)")));
    let module =
        Wat::new("guest").imports(&imports.concat()).imports(&import("proc_exit", "(param i32)".into()));
    module.items(SAY).items(HELPERS)
}

fn tick(module: &Wat) -> TickReport {
    module.builder().build().unwrap().tick(DT)
}

fn lines(report: &TickReport) -> Vec<(Level, &str)> {
    report.logs.iter().map(|line| (line.level, line.message.as_str())).collect()
}

const PRINTS: &str = "(call $print (i32.const 1) (i32.const 1000) (i32.const 7))
                      (call $print (i32.const 2) (i32.const 1000) (i32.const 5))
                      (call $print (i32.const 1) (i32.const 1007) (i32.const 8))";

#[test]
fn prints_become_lines_of_the_log_even_if_the_run_traps() {
    for (end, faults) in [("", 0), ("unreachable", 1)] {
        let module =
            preview_1().items(&data(1000, b"one\r\ntwo\n\xffthree")).system(&format!("{PRINTS} {end}"));
        let report = tick(&module);
        let expected = [
            (Level::Info, "one"),
            (Level::Warning, "one"),
            (Level::Info, "two"),
            (Level::Info, "\u{fffd}three"),
        ];
        assert_eq!((lines(&report), report.faults.len()), (expected.into(), faults));
    }
}

#[test]
fn a_line_without_end_is_broken_between_characters() {
    let text = "€".repeat(3000);
    let module = preview_1().items(&data(1000, &text));
    let report = tick(&module.system("(call $print (i32.const 1) (i32.const 1000) (i32.const 9000))"));
    let parts: Vec<_> = report.logs.iter().map(|line| line.message.as_str()).collect();
    assert_eq!((parts.len(), parts.concat()), (3, text));
}

#[test]
fn wasi_works_while_a_module_starts_and_its_prints_are_dropped() {
    let describe =
        format!("{PRINTS} (drop (call $random_get (i32.const 64) (i32.const 32))) i32.const 0x20000");
    let mut host = preview_1().export("describe", &describe).system("").builder().build().unwrap();
    let report = host.tick(DT);
    assert_eq!((report.logs, report.faults, host.modules()[0].usage.runs), (vec![], vec![], 1));
}

#[test]
fn clocks_give_game_time_and_a_sleep_takes_none() {
    // A subscription to the monotonic clock, for 146 years from now.
    let module = preview_1().system(
        "(i32.store (i32.const 1016) (i32.const 1))
         (i64.store (i32.const 1024) (i64.const 0x4000_0000_0000_0000))
         (call $say32 (call $poll_oneoff (i32.const 1000) (i32.const 2000) (i32.const 1) (i32.const 64)))
         (call $say32 (i32.load (i32.const 64)))
         (call $say-time (i32.const 0))
         (call $say-time (i32.const 1))",
    );
    let mut host = module.builder().build().unwrap();
    assert_eq!(said(host.tick(1.25)), [0, 1, 0, 0]);
    assert_eq!(said(host.tick(1.25)), [0, 1, 1_250_000_000, 1_250_000_000]);
}

#[test]
fn random_bytes_follow_the_seed() {
    let module = preview_1().system("(call $say-random (i32.const 8)) (call $say-random (i32.const 8))");
    let [first, again, other] =
        [1, 1, 2].map(|seed| said(module.builder().seed(seed).build().unwrap().tick(DT)));
    assert!(first == again && first != other && first[0] != first[1], "{first:?} {again:?} {other:?}");
}

#[test]
fn seeding_a_hash_table_moves_no_other_number() {
    let draws = "(call $say (call $random)) (call $say-random (i32.const 8))";
    let seeded = format!("(drop (call $random_get (i32.const 64) (i32.const 16))) {draws}");
    assert_eq!(said(tick(&preview_1().system(&seeded))), said(tick(&preview_1().system(draws))));
}

#[test]
fn there_is_no_environment_no_input_and_no_file() {
    let module = preview_1().items(&data(1000, "/")).system(
        "(i64.store (i32.const 64) (i64.const -1))
         (drop (call $environ_sizes_get (i32.const 64) (i32.const 72)))
         (drop (call $args_sizes_get (i32.const 68) (i32.const 72)))
         (call $say (i64.load (i32.const 64)))
         (i64.store (i32.const 64) (i64.const 0x10_0000_0800))
         (drop (call $fd_read (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 68)))
         (call $say32 (i32.load (i32.const 68)))
         (call $say32 (call $fd_prestat_get (i32.const 3) (i32.const 64)))
         (call $say32 (call $path_open (i32.const 3) (i32.const 0) (i32.const 1000) (i32.const 1)
             (i32.const 0) (i64.const 0) (i64.const 0) (i32.const 0) (i32.const 64)))",
    );
    let bad_descriptor = 8;
    assert_eq!(said(tick(&module)), [0, 0, bad_descriptor, bad_descriptor]);
}

#[test]
fn leaving_and_flooding_are_faults() {
    let cases = [
        ("(call $proc_exit (i32.const 0))", "it called `exit` with status 0"),
        ("(call $say-random (i32.const 0x100001))", "1048577 random bytes at once, and the limit is 1048576"),
        ("(loop (call $print (i32.const 1) (i32.const 0) (i32.const 60000)) br 0)", "fuel"),
        ("(loop (drop (call $random_get (i32.const 64) (i32.const 60000))) br 0)", "fuel"),
    ];
    for (body, words) in cases {
        let builder = preview_1().system(body).builder().limits(limits(|limits| limits.fuel = 2_000_000));
        assert_has(&builder.build().unwrap().tick(DT).faults[0].message, words);
    }
}

/// Imports one function of one WASI interface as `$it`.
fn importing(interface: &str, version: &str, wit: &str, name: &str, ty: &str) -> Wat {
    let (package, short) = interface.split_once('/').unwrap();
    let full = format!("wasi:{interface}@{version}");
    Wat::new("guest")
        .wit(&format!("package wasi:{package}@{version}; interface {short} {{ {wit} }}"), &[&full])
        .imports(&format!(r#"(import "{full}" "{name}" (func $it {ty}))"#))
        .items(SAY)
}

#[test]
fn any_release_of_wasi_0_2_links_and_no_other() {
    let clock = |version| {
        importing(
            "clocks/monotonic-clock",
            version,
            "resolution: func() -> u64;",
            "resolution",
            "(result i64)",
        )
        .system("(call $say (call $it))")
    };
    for version in ["0.2.0", "0.2.6", "0.2.999"] {
        assert_eq!(said(tick(&clock(version))), [1]);
    }
    let error = clock("0.3.0").builder().build().err().unwrap();
    assert_has(&error, "wasi:clocks/monotonic-clock@0.3.0");
    assert_has(&error, "and WASI 0.2");
}

#[test]
fn a_socket_is_refused_with_an_error_value() {
    let wit = "resource tcp-socket; enum family { ipv4, ipv6 } enum error-code { unknown, access-denied }
               create-tcp-socket: func(family: family) -> result<tcp-socket, error-code>;";
    let module = importing("sockets/tcp-create-socket", "0.2.3", wit, "create-tcp-socket", "(param i32 i32)")
        .system("(call $it (i32.const 0) (i32.const 64)) (call $say (i64.load (i32.const 64)))");
    assert_eq!(said(tick(&module)), [1 << 32 | 1]);
}

#[test]
fn an_unknown_function_loads_and_is_a_fault_when_called() {
    let module = importing("moon/phases", "0.2.0", "wane: func();", "wane", "").system("(call $it)");
    assert_has(&tick(&module).faults[0].message, "`wasi:moon/phases#wane`, which the sandbox does not offer");
}

#[test]
fn handles_cannot_be_hoarded() {
    let wit = "resource output-stream; get-stdout: func() -> output-stream;";
    let module = importing("cli/stdout", "0.2.0", wit, "get-stdout", "(result i32)");
    assert_has(&tick(&module.system("(loop (drop (call $it)) br 0)")).faults[0].message, "handle limit");
}
