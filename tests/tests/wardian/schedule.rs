use std::sync::{Arc, Mutex};

use wardian::Host;
use wardian_sdk::prelude::*;

use crate::cast::{Play, cast};
use crate::{DT, assert_has, manifest};

#[test]
fn stages_run_in_order_and_each_delivers_its_events_at_its_end() {
    let mut play = Play::with(&[
        ("z:init", "{Log: init}"),
        ("z:early", "{Queue: 0}, {Log: early}"),
        ("a:update", "{Log: update}"),
        ("z:late", "{Log: late}"),
        ("z:on_hit", "{Log: event}"),
    ]);
    let mut tick = || play.tick().logs.into_iter().map(|line| line.message).collect::<Vec<_>>();
    assert_eq!(tick(), ["init", "early", "event", "update", "late"]);
    assert_eq!(tick(), ["early", "event", "update", "late"]);
}

#[test]
fn random_numbers_follow_the_seed_and_no_other_module() {
    let rolls = |seed, roles: &[_]| {
        let mut play = Play::of(cast(roles).seed(seed));
        [(); 2].map(|()| (play.tick(), play.score()).1)
    };
    let alone = rolls(1, &[("z:late", "Roll")]);
    assert_ne!(alone[0], alone[1]);
    assert_eq!(alone, rolls(1, &[("z:late", "Roll"), ("a:update", "Roll")]));
    assert_ne!(alone, rolls(2, &[("z:late", "Roll")]));
}

/// A module with one system, `run`, which logs its module's name.
fn ordered(name: &'static str, stage: Stage, before: &[&str], after: &[&str]) -> Module {
    Module::new(&manifest(name, &[]), |m| {
        let system = m.system(stage, move |cx: &mut Cx| cx.log(Level::Info, name)).name("run");
        let system = before.iter().fold(system, |system, other| system.before(other));
        after.iter().fold(system, |system, other| system.after(other));
    })
}

fn order_of(host: &mut Host) -> String {
    host.tick(DT).logs.into_iter().map(|line| line.message).collect()
}

#[test]
fn systems_order_themselves_among_modules_that_they_do_not_depend_on() {
    let builder = Host::builder()
        .native(ordered("c", Stage::Update, &["b:run", "absent:run"], &[]))
        .native(ordered("a", Stage::Update, &[], &["b:run", "d:run"]))
        .native(ordered("d", Stage::Early, &[], &[]))
        .native(ordered("b", Stage::Update, &[], &[]));
    assert_eq!(order_of(&mut builder.build().unwrap()), "dcba");
}

#[test]
fn a_module_whose_order_cannot_be_met_is_refused_alone() {
    let builder = |newcomer| {
        let (a, b) = (ordered("a", Stage::Update, &[], &[]), ordered("b", Stage::Update, &[], &["a:run"]));
        Host::builder().native(a).native(b).native(newcomer)
    };
    let cases = [
        (ordered("n", Stage::Update, &["a:run"], &["b:run"]), "cycle: n:run -> a:run -> b:run -> n:run"),
        (ordered("n", Stage::Update, &["run"], &[]), "cycle: n:run -> n:run"),
        (ordered("n", Stage::Late, &["a:run"], &[]), "in the stages `late` and `update`"),
        (ordered("n", Stage::Update, &["runn"], &[]), "does not exist; did you mean `n:run`?"),
    ];
    for (newcomer, words) in cases {
        let mut host = builder(newcomer).keep_going(true).build().unwrap();
        let [problem] = host.problems() else { panic!("{:?}", host.problems()) };
        assert_eq!((problem.is_error(), problem.module.as_deref()), (true, Some("n")));
        assert_has(problem, words);
        assert_eq!(order_of(&mut host), "ab");
    }
    assert!(builder(ordered("n", Stage::Update, &["run"], &[])).build().is_err());
}

#[test]
fn a_system_reads_the_games_clock() {
    let clock = |cx: &mut Cx| cx.log(Level::Info, format!("{} {} {};", cx.tick(), cx.dt(), cx.elapsed()));
    let module = Module::new(&manifest("clock", &[]), |m| _ = m.system(Stage::Update, clock));
    let mut host = Host::builder().native(module).build().unwrap();
    let seen: String = [0.5, 0.25, f32::NAN, 1.0].map(|dt| host.tick(dt).logs.remove(0).message).concat();
    assert_eq!(seen, "1 0.5 0;2 0.25 0.5;3 0 0.75;4 1 0.75;");
}

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_tick_its_systems_and_their_transactions_are_tracing_spans() {
    let system = |_: &mut Cx| tracing::info!("inside");
    let module = Module::new(&manifest("traced", &[]), |m| _ = m.system(Stage::Update, system).name("run"));
    let (mut host, captured) = (Host::builder().native(module).build().unwrap(), Captured::default());
    let writer = captured.clone();
    let subscriber =
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(move || writer.clone());
    // With a single subscriber, `tracing` lets another test's thread decide that a span is unwanted.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::default());
    tracing::subscriber::with_default(subscriber.finish(), || host.tick(DT));
    let output = String::from_utf8(captured.0.lock().unwrap().clone()).unwrap();
    assert_has(output, r#"tick{number=1}:system{name="traced:run"}:transaction{"#);
}
