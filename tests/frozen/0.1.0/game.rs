//! A game as it was written against release 0.1.0. It must build and pass unchanged.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use wardian::{
    Builder, Grant, Host, Limits, ModuleState, Policy, Progress, RealClock, Reload, Rules, Save, Step, Totals,
};
use wardian_sdk::prelude::*;
use wardian_sdk::reflect::Value;

type Fallible = Result<(), Box<dyn std::error::Error>>;

#[derive(Component, Clone, Debug, PartialEq)]
#[wardian(public = "write", attribute("precious"))]
struct Purse {
    #[wardian(default = 10, index, replicate, state)]
    coins: u32,
    #[wardian(was = "trinkets")]
    charms: Vec<Owned>,
    notes: Map<String, Option<Metal>>,
    #[wardian(transient)]
    scrap: Bytes,
}

#[derive(Field, Clone, Debug, PartialEq)]
enum Metal {
    Gold,
    Alloy(f32),
}

#[derive(Component)]
struct Frozen;

#[derive(Resource)]
struct Books {
    changes: u64,
    rate: f64,
    audit: Timer,
}

#[derive(Event, Debug, PartialEq)]
#[wardian(public = "intercept")]
struct Pay {
    coins: u32,
}

fn open_books(cx: &mut Cx) {
    let audit = cx.send_every(60.0, Target::WORLD, Pay::default());
    cx.resource_mut::<Books>().audit = audit;
}

fn interest(cx: &mut Cx, purses: Query<(Entity, &mut Purse, Option<&Name>), Without<Frozen>>) {
    let rng = cx.rng();
    purses.for_each_with(cx, |(owner, purse, _), commands| {
        purse.coins += 1 + rng.for_entity(owner).below(1);
        if purse.coins > 1000 {
            commands.add(owner, Frozen);
        }
    });
}

fn ask_the_game(cx: &mut Cx, changed: Query<(StateOf<Purse>, IsEnabled<Purse>), Changed<Purse>>) {
    if let Some(rate) = cx.context::<f64>().filter(|_| changed.count(cx) > 0) {
        cx.resource_mut::<Books>().rate = math::floor(*rate);
    }
}

fn veto(_: &mut Cx, pay: On<Pay, With<Purse>>) -> Flow {
    if pay.coins > 100 { Flow::Cancel } else { Flow::Continue }
}

fn pay(cx: &mut Cx, mut pay: On<Pay, With<Purse>>) -> Result<()> {
    cx.get_mut::<Purse>(pay.target())?.coins += std::mem::take(&mut pay.coins);
    Ok(())
}

fn count(cx: &mut Cx, changes: &[Change<Purse>]) {
    cx.resource_mut::<Books>().changes += changes.iter().filter(|it| it.after.is_some()).count() as u64;
}

fn bank() -> Module {
    Module::new("module = { name = 'bank', version = '1.0.0' }", |m| {
        m.declare::<Books>().declare::<Frozen>();
        m.file("prefabs/saver.prefab", "{ Purse: { coins: 50 }, Name: { value: Ada } }");
        m.file("scenes/hall.scene", "{ instances: [{ prefab: saver, name: first }] }");
        m.file("assets/motto.txt", "thrift");
        m.system(Stage::Init, open_books);
        m.group(Stage::Update, "money");
        m.system("money", interest).per_row().runs_on(Side::Authority);
        m.system(Stage::Late, ask_the_game).after("interest").every(1).if_any();
        m.handler(pay).priority(1);
        m.handler(veto).before("pay").required();
        m.listener(count).only(&[ChangeKind::Added]);
    })
}

fn builder() -> Builder {
    let rules = Rules::default().deny(Grant::Intercept, "bank:Pay").limits(|limits| limits.entities = 1000);
    let policy = Policy::default().order(["bank"]).defaults(rules).unwrap();
    Host::builder().native(bank()).policy(policy).limits(Limits::default()).totals(Totals::default()).seed(7).threads(2)
}

fn coins(game: &Host, of: Entity) -> Option<u32> {
    game.world().get::<Purse>(of).unwrap().map(|purse| purse.coins)
}

pub fn main(folder: &Path) -> Fallible {
    assert_eq!(Vec::from_iter(builder().check().prefabs()), ["bank:saver"]);
    let mut game = builder().cache(folder).load_bytes("bank.wasm", wardian::publish(bank())?).build()?;
    let world = game.world().clone();
    let (mut cursor, mut payments) = (world.cursor::<Purse>()?, world.subscribe::<Pay>()?);

    let load = game.load_scene("hall", Sector(1), None)?;
    game.finish_sector_changes();
    assert_eq!(load.progress(), Progress::Done);
    let (ada, bob) = (load.named("first")[0], world.spawn(Purse::default())?);
    world.transact(|tx| {
        let charm = tx.spawn(Name { value: "Charm".into() })?;
        tx.get_mut::<Purse>(bob)?.charms.push(Owned(charm));
        tx.get_mut::<Purse>(bob)?.notes.insert("ring".into(), Some(Metal::Alloy(0.5)));
        tx.send(bob, Pay { coins: 5 })
    })?;
    assert_eq!(world.owner_of(world.named("Charm")?[0])?, Some(bob.into()));
    assert_eq!(world.add(bob, Purse::default()).unwrap_err().kind(), ErrorKind::AlreadyPresent);
    assert_eq!(world.send_now(ada, Pay { coins: 500 })?.outcome, Outcome::Cancelled);

    game.record(std::fs::File::create(folder.join("run.tape"))?)?;
    let report = game.tick_with(0.5, &2.5_f64);
    game.stop_recording()?;
    assert_eq!((report.tick, report.faults.len(), report.logs.len(), report.shutdown), (1, 0, 0, None));
    assert_eq!([coins(&game, ada), coins(&game, bob)], [Some(51), Some(16)]);
    assert_eq!((world.resource::<Books>()?.changes, world.resource::<Books>()?.rate), (2, 2.0));
    assert_eq!(Vec::from_iter(payments.drain().into_iter().map(|paid| paid.target)), [bob.into()]);
    assert_eq!(cursor.advance().query::<&Purse>().filter::<Added<Purse>>().in_sectors(&[Sector(1)]).count()?, 1);
    assert_eq!(world.find_range(field!(Purse.coins), 20..)?, world.instances_of(world.prefab("saver")?)?);
    assert_eq!((game.modules()[0].state, world.asset("bank", "motto.txt").unwrap().len()), (ModuleState::Running, 6));

    let purse = world.find_type("bank:Purse").unwrap();
    assert_eq!(world.schema(purse)?.attribute("precious"), Some(""));
    assert_eq!(world.value(ada, purse)?.unwrap().field("coins"), Some(&Value::Uint(51)));

    let mut replay = builder().replay(folder.join("run.tape"))?;
    while replay.step()?.is_some() {}
    assert_eq!((replay.host().world().hash(), replay.divergence()), (world.hash(), None));

    let client = builder().replica(true).build()?;
    let (mut observer, mut replica) = (world.observer(1), client.world().replica()?);
    replica.apply(&observer.delta())?;
    observer.receive(&replica.reply())?;
    assert_eq!(coins(&client, bob), Some(16));

    let checkpoint = game.checkpoint();
    game.run(Step::Fixed(Duration::from_millis(1)), &mut RealClock::default(), |_, _| ControlFlow::Break(()));
    assert_eq!((game.unload_sector(Sector(1))?, coins(&game, ada)), (1, None));
    assert_eq!((game.load_sector(Sector(1))?, coins(&game, ada)), (1, Some(52)));
    game.restore(&checkpoint)?;
    assert_eq!(game.save(folder.join("world.save")).wait()?.tick, 1);
    assert_eq!(builder().resume(Save::open(folder.join("world.save"))?).build()?.world().hash(), world.hash());

    std::fs::create_dir(folder.join("guest"))?;
    std::fs::write(folder.join("guest/module.toml"), "module = { name = 'guest', version = '1.0.0' }")?;
    let mut next = game.prepare(Reload::new().load(folder.join("guest")));
    let plan = game.dry_run(&mut next)?;
    game.apply(next.approve(&plan))?;
    assert_eq!((game.modules().len(), game.unload("guest")?.losses.len()), (2, 0));
    assert!(game.load(folder.join("absent")).unwrap_err().problems()[0].is_error());
    Ok(())
}
