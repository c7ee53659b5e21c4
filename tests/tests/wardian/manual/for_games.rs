// The examples that are a game's code.

/// Has the module that `prefabs.md` writes.
fn orchard() -> Builder {
    let files = files_of("prefabs.md").into_iter().map(|(path, bytes)| (path.replace("orchard/", ""), bytes));
    let package = wardian_world::content::Package::from_files("orchard", files.collect(), &mut Vec::new());
    Host::builder().load_bytes("orchard.wasm", package.unwrap().pack(None))
}

fn empty_module(name: &str) -> (String, Vec<u8>) {
    (format!("mods/{name}.wasm"), crate::reload::data(name, &[], "", &[]))
}

/// Has a game end in a tick.
fn ending_in(tick: u32, m: &mut Module) {
    m.system(Stage::Late, |cx: &mut Cx| cx.shutdown()).every(tick);
}

example!(store_transactions { main().unwrap() });
example!(replication { main().unwrap() });

example!(store_tracking {
    let world = host(|m| _ = m.declare::<Height>()).world().clone();
    let (mut cursor, mut drawn) = (world.cursor::<Height>().unwrap(), HashMap::new());
    let [felled, standing] = [1.0, 2.0].map(|metres| world.spawn(Height { metres }).unwrap());
    mirror(&mut cursor, &mut drawn).unwrap();
    world.despawn(felled).unwrap();
    mirror(&mut cursor, &mut drawn).unwrap();
    assert_eq!(drawn, HashMap::from([(standing, 2.0)]));
});

example!(schedule_ticking {
    let mut game = host(|m| ending_in(2, m));
    serve(&mut game);
    assert_eq!(game.ticks(), 2);
});

example!(events_subscriptions {
    let Some(printed) = printed_among(&[empty_module("pets")]) else {
        let mut game = host(|m| ending_in(3, m.declare::<Explode>()));
        return game.world().send(Target::WORLD, Explode).and_then(|()| play(&mut game)).unwrap();
    };
    assert_eq!(printed.matches("boom at").count(), 1);
});

example!(prefabs_use_prefabs_from_the_game {
    let world = orchard().build().unwrap().world().clone();
    plant_forest(&world).unwrap();
    assert_eq!(world.entity_count(), 501 * 4);
});

example!(prefabs_scenes {
    let mut game = orchard().build().unwrap();
    let elder = walk_up(&mut game, Sector(1), Sector(2)).unwrap();
    assert_eq!((game.world().sector_of(elder), game.world().entity_count()), (Ok(Some(Sector(2))), 22 * 4));
});

example!(prefabs_assets {
    let host = with("orchard", |m| _ = m.file("assets/sounds/rustle.ogg", "OggS")).build().unwrap();
    assert_eq!(rustle(host.world()).as_deref(), Some(&b"OggS"[..]));
});

example!(inspector {
    let mut game = host(|_| ());
    show(&mut game).unwrap();
    assert_has(game.inspector().unwrap().url(), "http://127.0.0.1:");
});

example!(policy_from_rust {
    if printed_among(&files_of("policy.md")).is_none() {
        assert_eq!(Host::builder().policy(policy().unwrap()).chosen_totals().entities, 2_000_000);
    }
});

example!(sandbox_compiling {
    // It returns in any process but the compiler's.
    if let Some(printed) = printed_among(&[empty_module("pets")]) {
        return assert_has(printed, "1 modules");
    }
    main().unwrap();
});

example!(saves {
    if printed_among(&[empty_module("pets")]).is_none() {
        play().and_then(|()| play()).unwrap();
        assert_eq!(Save::open("world.save").unwrap().tick(), 2 * 7200);
    }
});

example!(saves_recording {
    if printed_among(&[empty_module("pets")]).is_none() {
        record_and_replay().unwrap();
        assert_eq!(Host::builder().load("mods").replay("run.tape").unwrap().ticks(), 600);
    }
});

example!(reloading {
    if printed_among(&[empty_module("pets"), empty_module("weather")]).is_none() {
        let mut game = Host::builder().load("mods/weather.wasm").build().unwrap();
        switch_modules(&mut game);
        assert_eq!(Vec::from_iter(game.modules().into_iter().map(|module| module.name)), ["pets"]);
    }
});

example!(reloading_following_a_folder {
    if printed_among(&[empty_module("weather")]).is_none() {
        let ((mut watch, mut game), (path, file)) = (start().unwrap(), empty_module("pets"));
        std::fs::write(path, file).unwrap();
        let has_both = |_| {
            frame(&mut watch, &mut game);
            std::thread::sleep(std::time::Duration::from_millis(10));
            game.modules().len() == 2
        };
        assert!((0..60_000).any(has_both));
    }
});
