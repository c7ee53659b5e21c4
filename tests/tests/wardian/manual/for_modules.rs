// The examples that are a module's code.

example!(readme {
    let mut host = Host::builder().native(module()).build().unwrap();
    let lamp = host.world().spawn(Oil::default()).unwrap();
    host.tick(1.5);
    assert_eq!(host.world().get::<Oil>(lamp).unwrap().unwrap().seconds, 58.5);
});

example!(store_types {
    let world = host(|m| _ = m.declare::<Chest>().declare::<Weather>()).world().clone();
    let chest = world.spawn(Chest { lock: Lock::Password("sesame".into()), ..Chest::default() }).unwrap();
    assert_eq!(world.find(field!(Chest.weight), 10), Ok(vec![chest]));
    assert_eq!(world.resource::<Weather>().unwrap().rain, 0.3);
});

example!(store_queries {
    let mut host = host(|m| _ = m.system(Stage::Update, grow));
    let [low, tall] = [0.0, 50.0].map(|metres| host.world().spawn(Height { metres }).unwrap());
    let frozen = host.world().spawn((Height { metres: 50.0 }, Frozen)).unwrap();
    host.tick(1.0);
    let height = |tree| host.world().get::<Height>(tree).unwrap().map(|height| height.metres);
    assert_eq!([low, tall, frozen].map(height), [Some(0.1), None, Some(50.0)]);
});

example!(store_indexes {
    let count = |cx: &mut Cx| muster(cx).map(|found| cx.log(Level::Info, found.len()));
    let mut host = host(|m| _ = m.declare::<Rank>().system(Stage::Update, count));
    (3..7).for_each(|level| _ = host.world().spawn(Rank { level }).unwrap());
    host.world().spawn(Name { value: "Ada".into() }).unwrap();
    assert_eq!(logged(1, &mut host), ["3"]);
});

example!(store_reflection {
    #[derive(Component)]
    #[wardian(attribute("hereditary"))]
    struct Freckles;

    let pass_on = |cx: &mut Cx| {
        let (parent, heir) = (cx.spawn(Freckles)?, cx.spawn(Name::default())?);
        bequeath(cx, parent, heir)
    };
    let host = host(|m| _ = m.declare::<Freckles>().system(Stage::Init, pass_on));
    assert_eq!(host.world().snapshot().query::<&Freckles>().count(), Ok(2));
});

example!(store_caching {
    let mut host = host(|m| _ = m.system(Stage::Update, survey));
    host.world().spawn(Road { length: 2.0 }).unwrap();
    assert_eq!(logged(2, &mut host), ["2", "2"]);
    host.world().spawn(Road { length: 3.0 }).unwrap();
    assert_eq!(logged(1, &mut host), ["5"]);
});

example!(schedule_placing_a_system {
    let mut host = host(define);
    logged(30, &mut host);
    let runs = ["accelerate", "collide", "plan"].map(|name| host.system(&format!("manual:{name}")).unwrap().runs);
    assert_eq!(runs, [30, 30, 1]);
});

example!(schedule_behaviours {
    let mut host = host(define);
    let spark = host.world().spawn(Spark::default()).unwrap();
    let lives_after = |ticks| (logged(ticks, &mut host), host.world().exists(spark).unwrap()).1;
    assert_eq!([25, 100].map(lives_after), [true, false]);
});

example!(events_handlers {
    let world = host(define).world().clone();
    let door = world.spawn((Door::default(), Lock { strength: 5 })).unwrap();
    let push = |force| (world.send_now(door, Open { force }).unwrap().outcome, world.get::<Door>(door).unwrap().unwrap().is_open);
    assert_eq!([4, 5].map(push), [(Outcome::Cancelled, false), (Outcome::Handled, true)]);
});

example!(events_asking_now {
    let coins_after = |flow: Flow| {
        let host = host(|m| {
            m.handler(sell);
            m.handler(move |_: &mut Cx, _: On<Deliver>| flow);
        });
        let buyer = host.world().spawn(Purse { coins: 10 }).unwrap();
        host.world().send_now(buyer, Buy { price: 3 }).unwrap();
        host.world().get::<Purse>(buyer).unwrap().unwrap().coins
    };
    assert_eq!([Flow::Continue, Flow::Cancel].map(coins_after), [7, 10]);
});

example!(events_timers {
    let light_two = |cx: &mut Cx| {
        let bombs = [cx.spawn(Name::default())?, cx.spawn(Name::default())?];
        bombs.into_iter().try_for_each(|bomb| light(cx, bomb)).map(|()| snuff(cx, bombs[0]))
    };
    let mut host = host(|m| {
        m.declare::<Fuse>().system(Stage::Init, light_two);
        m.handler(|cx: &mut Cx, _: On<Explode>| cx.log(Level::Info, "bang"));
    });
    assert_eq!([170, 20].map(|ticks| logged(ticks, &mut host).len()), [0, 1]);
});

example!(events_listeners {
    let mut host = host(define);
    host.world().despawn(host.world().spawn(Purse { coins: 7 }).unwrap()).unwrap();
    assert_eq!(logged(1, &mut host), ["7 coins are gone"]);
});

example!(prefabs_use_prefabs_from_a_module {
    let count = |cx: &mut Cx| {
        let kinds = sweet_kinds(cx).len();
        cx.log(Level::Info, format!("{kinds} sweet"));
    };
    let planter = Module::new(&manifest("planter", &["orchard"]), |m| {
        m.declare::<Fruit>().declare::<Tree>().system(Stage::Update, plant);
        m.system(Stage::Update, count);
    });
    assert_eq!(logged(1, &mut orchard().native(planter).build().unwrap()), ["501 trees", "1 sweet"]);
});

example!(reloading_changing_a_type {
    let old = manifest("manual", &[]) + "[components.Purse]\nfields.coins = { type = 'f32', default = 1.5 }";
    let old = Module::new(&old, |m| _ = m.file("prefabs/purse.prefab", "{ Purse: {} }"));
    let old = Host::builder().native(old).build().unwrap();
    let purse = old.world().spawn_prefab("purse").unwrap();
    let save = wardian::Save::read(&crate::storage::bytes(&old)[..]).unwrap();
    let new = with("manual", |m| define(m.declare::<Purse>())).resume(save).build().unwrap();
    assert_eq!(new.world().get::<Purse>(purse).unwrap().unwrap().cents, 150);
});
