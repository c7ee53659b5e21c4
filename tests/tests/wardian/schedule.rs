use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use test_bells::{Seed, Step};
use test_stage::Hit;
use wardian::Host;
use wardian_sdk::prelude::*;
use wardian_sdk::{Place, SystemOptions};

use crate::bells::{bells, logs, order};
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

/// Adds a system that logs its own name.
fn say<'a>(m: &'a mut Module, place: impl Into<Place>, name: &'static str) -> SystemOptions<'a> {
    m.system(place, move |cx: &mut Cx| cx.log(Level::Info, name)).name(name)
}

fn physics() -> Module {
    Module::new(&manifest("physics", &[]), |m| {
        say(m, Stage::Early, "e");
        say(m, Stage::Update, "a");
        m.group(Stage::Update, "outer");
        m.group("outer", "inner").every(2);
        say(m, "inner", "i");
        say(m, "outer", "o").before("i");
        say(m, Stage::Update, "z");
        say(m, Stage::Collect, "c");
    })
}

fn beside_physics(define: impl FnOnce(&mut Module)) -> Result<Host, wardian::LoadError> {
    Host::builder().native(physics()).native(Module::new(&manifest("x", &[]), define)).build()
}

#[test]
fn groups_nest_and_are_ordered_paced_and_switched_as_one() {
    let mut host = beside_physics(|m| {
        say(m, "physics:inner", "J").before("physics:i").before("physics:z");
        say(m, Stage::Update, "K").after("physics:o").before("physics:z");
    })
    .unwrap();
    assert_eq!([order_of(&mut host), order_of(&mut host)], ["ceaoKz", "ceaoJiKz"]);
    assert_eq!(host.system("x:J").unwrap().path, ["update", "physics:outer", "physics:inner"]);

    host.switch("physics:outer", false).unwrap();
    assert!(!host.system("x:J").unwrap().is_on);
    assert_eq!([order_of(&mut host), order_of(&mut host)], ["ceaKz"; 2]);
    assert_eq!(["physics:a", "physics:i"].map(|name| host.system(name).unwrap().runs), [4, 1]);
    assert_has(host.switch("physics:outr", true).unwrap_err(), "did you mean `physics:outer`?");
}

#[test]
fn a_replacement_takes_the_place_and_the_name_of_its_system() {
    let mut host = beside_physics(|m| {
        say(m, Stage::Late, "R").replaces("physics:a");
        say(m, Stage::Update, "B").before("physics:a");
        say(m, Stage::Late, "L").replaces("absent:system");
    })
    .unwrap();
    assert_eq!(order_of(&mut host), "ceBRozL");
    assert_eq!(
        (host.system("physics:a"), host.system("x:R").unwrap().replaces),
        (None, Some("physics:a".into()))
    );
    host.switch("physics:a", false).unwrap();
    assert!(!host.system("x:R").unwrap().is_on);
    host.switch("physics:a", true).unwrap();
    host.remove_system("x:R").unwrap();
    assert_eq!(order_of(&mut host), "ceBaoizL");
}

#[test]
fn a_place_that_cannot_be_had_fails_its_module() {
    type Case = (fn(&mut Module), &'static str);
    let cases: [Case; 9] = [
        (
            |m| _ = say(m, "physics:inner", "s").before("physics:a"),
            "`physics:outer`, which is not this module's to move",
        ),
        (|m| _ = say(m, "physics:inner", "s").after("physics:outer"), "one of them is inside the other"),
        (|m| _ = say(m, "physics:iner", "s"), "does not exist; did you mean `physics:inner`?"),
        (|m| _ = say(m, "physics:a", "s"), "a system and no group"),
        (|m| _ = m.group("g", "g"), "which has no place"),
        (|m| _ = say(m, Stage::Late, "s").replaces("physics:outer"), "which is a group"),
        (
            |m| ["s", "t"].into_iter().for_each(|s| _ = say(m, Stage::Late, s).replaces("physics:a")),
            "both replace",
        ),
        (|m| _ = say(m, Stage::Late, "s").every(0), "expected 1 or more ticks"),
        (|m| _ = say(m, Stage::Late, "s").per_row(), "has no query"),
    ];
    for (define, words) in cases {
        let error = beside_physics(define).err().unwrap();
        assert_eq!(error.problems()[0].module.as_deref(), Some("x"));
        assert_has(error, words);
    }
}

#[test]
fn the_game_adds_and_removes_systems_between_ticks() {
    let mut host = Host::builder().native(physics()).load(crate::test_module("bells")).build().unwrap();
    let bell = host.world().spawn(Seed::default()).unwrap();
    let count = |cx: &mut Cx, seeds: Query<&Seed, Added<Seed>>| {
        let added = seeds.count(cx);
        cx.log(Level::Info, added);
    };
    host.add_systems("physics", |m| _ = m.system("outer", count).name("count").before("o")).unwrap();
    assert_eq!([order_of(&mut host), order_of(&mut host)], ["cea1oz", "cea0oiz"]);

    assert_has(host.add_systems("physics", |m| _ = say(m, Stage::Late, "a")).unwrap_err(), "called `a`");
    assert_has(
        host.add_systems("physics", |m| _ = say(m, Stage::Late, "n").before("a")).unwrap_err(),
        "stages",
    );
    assert_has(host.remove_system("physics:inner").unwrap_err(), "`physics:i` takes its place from");
    // `o` has a wish about `i`, which goes with it.
    ["physics:i", "physics:count"].into_iter().for_each(|name| host.remove_system(name).unwrap());
    assert_eq!((order_of(&mut host), host.world().exists(bell)), ("ceaoz".into(), Ok(true)));
}

#[test]
fn a_module_switches_a_system_on_and_asks_for_shutdown_only_if_its_run_commits() {
    bells(|host| {
        let wake = || Step::SwitchOn("sleeper".into());
        assert!(!order(host, Target::WORLD, &[wake(), Step::Shutdown, Step::SwitchOn("nobody".into())]));
        let report = host.tick(DT);
        assert_eq!((report.logs.len(), report.shutdown), (1, None));
        assert_has(&report.logs[0].message, "there is no system or group `bells:nobody`");

        assert!(order(host, Target::WORLD, &[wake(), Step::Shutdown]));
        assert_eq!(host.tick(DT).shutdown.as_deref(), Some("bells"));
        assert_eq!(logs(host), ["awake"]);
    });
}

#[test]
fn the_game_lends_its_state_to_a_native_handler_that_wasm_asks() {
    struct Gravity(f32);

    let answer = |cx: &mut Cx, hit: On<Hit>| {
        let gravity = cx.context::<Gravity>().map(|gravity| gravity.0);
        cx.log(Level::Info, format!("{} {gravity:?};", hit.amount));
    };
    let game = Module::new(&manifest("game", &["stage"]), |m| _ = m.handler(answer));
    let mut host = cast(&[("a:update", "SendNow, {Queue: 1}")]).native(game).build().unwrap();
    let lent: String = host.tick_with(DT, &Gravity(9.5)).logs.into_iter().map(|line| line.message).collect();
    assert_eq!([lent, order_of(&mut host)], ["0 Some(9.5);1 Some(9.5);", "0 None;1 None;"]);
}

/// Its time passes only while it sleeps, or when the test says so.
#[derive(Clone, Default)]
struct Pretend(Rc<Cell<Duration>>);

impl wardian::Clock for Pretend {
    fn now(&mut self) -> Duration {
        self.0.get()
    }

    fn sleep(&mut self, time: Duration) {
        self.0.update(|now| now + time.min(Duration::from_millis(30)));
    }
}

/// Each tick's start and `dt` in milliseconds, when the third tick takes a second and the others nothing.
fn paced(step: wardian::Step) -> (Vec<(u128, u32)>, wardian::FrameRate) {
    let system = |cx: &mut Cx| {
        cx.log(Level::Info, (cx.dt() * 1000.0).round());
        if cx.tick() == 10 {
            cx.shutdown();
        }
    };
    let module = Module::new(&manifest("paced", &[]), |m| _ = m.system(Stage::Update, system));
    let (mut host, clock, mut ticks) =
        (Host::builder().native(module).build().unwrap(), Pretend::default(), Vec::new());
    let last = host.run(step, &mut clock.clone(), |_, report| {
        ticks.push((clock.0.get().as_millis(), report.logs[0].message.parse().unwrap()));
        clock.0.update(|now| now + Duration::from_secs((report.tick == 3).into()));
        ControlFlow::Continue(())
    });
    assert_eq!(last.shutdown.as_deref(), Some("paced"));
    (ticks, host.frame_rate())
}

#[test]
fn a_fixed_step_catches_up_a_little_and_a_variable_one_covers_the_time() {
    let tenth = Duration::from_millis(100);
    let (ticks, rate) = paced(wardian::Step::Fixed(tenth));
    assert_eq!(ticks, [100, 200, 300, 1300, 1300, 1300, 1300, 1300, 1400, 1500].map(|start| (start, 100)));
    assert!((rate.last - 10.0).abs() < 1e-9 && (rate.average - 10.0 / 1.5).abs() < 1e-9);
    assert_eq!(paced(wardian::Step::AtLeast(tenth)).0[2..5], [(300, 100), (1300, 1000), (1400, 100)]);
}

#[test]
fn a_system_does_not_inherit_the_switch_of_a_removed_one_of_its_name() {
    let mut host = Host::builder().native(Module::new(&manifest("game", &[]), |_| ())).build().unwrap();
    let define = |m: &mut Module| _ = m.system(Stage::Update, |_: &mut Cx| ()).name("menu");
    host.add_systems("game", define).unwrap();
    host.switch("game:menu", false).unwrap();
    host.remove_system("game:menu").unwrap();
    host.add_systems("game", define).unwrap();
    assert!(host.system("game:menu").unwrap().is_on);
}
