use test_stage::Score;

use crate::assert_has;
use crate::cast::{Play, cast, limits};

#[test]
fn a_fault_leaves_no_trace_and_the_game_goes_on() {
    let cases = [
        ("{Panic: 'the moon is wrong'}", "the moon is wrong (at "),
        ("Spin", "fuel; is it in an endless loop?"),
        ("Recurse", "overflowed its stack"),
        ("{Allocate: 256}", "bytes of memory, and the limit is 268435456"),
    ];
    let honest = [("good:late", "{Score: 1}"), ("stage:prefabs/rock.prefab", "{ Shielded: {} }")];
    let mut control = Play::with(&honest);
    (0..2).for_each(|_| drop(control.tick()));

    for (step, words) in cases {
        let steps = format!("{{Score: 100}}, {{Spawn: 'stage:rock'}}, Roll, {{Queue: 1}}, {step}");
        let mut play = Play::with(&[honest[0], honest[1], ("bad:update", &steps)]);
        play.tick();
        let [fault] = &play.tick().faults[..] else { panic!("expected one fault from {step}") };
        assert_eq!((fault.module.as_str(), fault.function.as_str(), fault.tick), ("bad", "update", 2));
        assert_has(&fault.message, words);
        assert_eq!((play.score(), play.host.world().hash()), (2, control.host.world().hash()));
    }
}

#[test]
fn a_panic_has_a_backtrace_that_starts_in_the_module() {
    let fault = Play::with(&[("stage:update", "{Panic: no}")]).tick().faults.remove(0);
    assert!(fault.backtrace[0].starts_with("test_stage::perform"), "{:?}", fault.backtrace);
}

#[test]
fn memory_just_below_the_limit_is_granted() {
    let mut play = Play::of(
        cast(&[("stage:update", "{Allocate: 14}, {Score: 1}")]).limits(limits(|l| l.memory = 16 << 20)),
    );
    assert_eq!((play.tick().faults, play.score()), (vec![], 1));
}

#[test]
fn a_returned_error_is_undone_but_is_no_fault() {
    let mut play = Play::with(&[("stage:update", "{Score: 1}, {Queue: 1}, Fail")]);
    let report = play.tick();
    assert_eq!(
        report.logs[0].message,
        "`stage:update` returned an error and was undone: it was told to fail"
    );
    assert_eq!((play.score(), report.delivered, report.faults.len()), (0, 0, 0));
    assert_eq!(play.host.modules()[0].usage.errors, 1);
}

#[test]
fn a_native_panic_is_a_fault_too() {
    let module = wardian::Module::new(&crate::manifest("stage", &[]), |m| {
        test_stage::define(m);
        m.file("prefabs/update.prefab", "{ Script: { steps: [{Score: 1}, {Panic: 'native oops'}] } }");
    });
    let mut play = Play::of(wardian::Host::builder().native(module));
    assert_eq!(play.tick().faults[0].message, "native oops");
    assert_eq!(play.host.world().get(play.hero), Ok(Some(Score { value: 0 })));
}

#[test]
fn what_a_module_says_cannot_steer_a_terminal() {
    let report = Play::with(&[("stage:update", r#"{Log: "a\u001b[2Jb\nc"}, {Panic: "\u202ex\r"}"#)]).tick();
    assert_eq!(report.logs[0].message, r"a\u{1b}[2Jb\nc");
    assert_has(&report.faults[0].message, r"\u{202e}x\r");
}
