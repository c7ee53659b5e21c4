//! One module's use of another's types.

use test_stage::{Hit, Script, Shielded};
use wardian::Host;
use wardian_sdk::prelude::*;
use wardian_world::content::Package;

use crate::{DT, assert_has, manifest, test_module};

/// `stage` as a later version has it.
mod newer {
    use super::*;

    #[derive(Component, Debug, PartialEq)]
    #[wardian(public = "write")]
    pub struct Purse {
        pub owner: String,
        pub gems: u8,
        pub coins: u32,
    }

    #[derive(Event)]
    #[wardian(public = "intercept")]
    pub struct Hit {
        pub critical: bool,
        pub trace: String,
        pub hop: u32,
        pub amount: f32,
    }
}

#[test]
fn a_compiled_dependent_works_with_a_newer_owner_and_keeps_what_it_does_not_know() {
    let owner = Module::new(&manifest("stage", &[]), |m| {
        m.declare::<newer::Purse>().declare::<newer::Hit>();
        m.declare::<test_stage::Score>().declare::<Script>().declare::<Shielded>();
    });
    let files = [
        (
            "module.toml",
            manifest("old", &["stage"]) + "[access]\nwrite = ['stage:*']\nintercept = ['stage:Hit']",
        ),
        ("prefabs/on_hit.prefab", "{ Script: { steps: [{Add: 1}] } }".into()),
    ];
    let files = files.map(|(path, text)| (path.into(), text.into())).into();
    let code = std::fs::read(test_module("stage")).unwrap();
    let old = Package::from_files("old", files, &mut Vec::new()).unwrap().pack(Some(&code));
    let mut host = Host::builder().native(owner).load_bytes("old.wasm", old).build().unwrap();

    let purse = |owner: &str, gems, coins| newer::Purse { owner: owner.into(), gems, coins };
    host.world().spawn(purse("a", 1, 5)).unwrap();
    host.world().spawn(purse("b", 2, 0)).unwrap();
    host.tick(DT);
    assert_eq!(
        host.world().snapshot().query::<&newer::Purse>().to_vec(),
        Ok(vec![purse("a", 1, 4), purse("b", 2, 1)])
    );

    let reply =
        host.world().send_now(Target::WORLD, newer::Hit { critical: true, ..Default::default() }).unwrap();
    assert_eq!((reply.critical, reply.amount), (true, 1.0));
}

#[derive(Component)]
struct Lamp {
    lit: bool,
}

#[test]
fn the_types_of_an_absent_optional_dependency_match_nothing() {
    fn light(
        cx: &mut Cx,
        lamps: Query<(Entity, Option<&Shielded>), With<Lamp>>,
        shields: Query<&Shielded>,
    ) -> Result<()> {
        let [(lamp, None)] = lamps.to_vec(cx)[..] else { panic!("expected one bare lamp") };
        assert_eq!(shields.count(cx), 0);
        assert_eq!(cx.add(lamp, Shielded).unwrap_err().kind(), ErrorKind::NotLoaded);
        assert_eq!(cx.send_now(lamp, Hit::default()).unwrap_err().kind(), ErrorKind::NotLoaded);
        cx.send(lamp, Hit::default());
        cx.set(lamp, Lamp { lit: true })
    }
    let manifest = manifest("lamps", &[]) + "stage = { version = '1', optional = true }";
    let module = Module::new(&manifest, |m| {
        m.system(Stage::Update, light);
        m.handler(|_: &mut Cx, _: On<Hit>| ()).after("stage:on_hit");
    });
    let mut host = Host::builder().native(module).build().unwrap();
    let lamp = host.world().spawn(Lamp::default()).unwrap();
    assert_eq!(host.tick(DT).faults, []);
    assert!(host.world().get::<Lamp>(lamp).unwrap().unwrap().lit);
}

#[test]
fn a_declaration_that_does_not_fit_fails_the_load_with_the_cause() {
    #[derive(Component)]
    #[wardian(of = "owner")]
    struct Lampe;

    #[derive(Component)]
    #[wardian(of = "owner", name = "Lamp")]
    struct WrongField {
        glow: f32,
    }

    #[derive(Event)]
    #[wardian(of = "owner", name = "Lamp")]
    struct WrongKind;

    fn idle(_: &mut Cx) {}

    type Define = fn(&mut Module);
    let cases: [(Define, &str); 8] = [
        (|m| _ = m.declare::<Shielded>(), "`stage` is not among its `[dependencies]`"),
        (|m| _ = m.declare::<Lampe>(), "`owner` declares no `Lampe` (did you mean `Lamp`?)"),
        (|m| _ = m.declare::<WrongField>(), "`glow`"),
        (|m| _ = m.declare::<WrongKind>(), "used as `event`"),
        (|m| _ = m.declare::<Lamp>(), "both declare the Rust type `Lamp`"),
        (|m| (0..2).for_each(|_| _ = m.system(Stage::Update, idle)), "are called `idle`"),
        (
            |m| _ = m.system(Stage::Update, |_: &mut Cx, _: Query<&mut PersistenceInfo>| ()),
            "only the host writes",
        ),
        (
            |m| _ = m.system(Stage::Update, |_: &mut Cx, _: Query<(&mut Name, &mut Name)>| ()),
            "writes `wardian:Name` twice",
        ),
    ];
    for (define, words) in cases {
        let owner = Module::new(&manifest("owner", &[]), |m| _ = m.declare::<Lamp>());
        let user = Module::new(&manifest("user", &["owner"]), define);
        let error = Host::builder().native(owner).native(user).build().err().unwrap();
        assert_eq!(error.problems().iter().map(|p| p.module.as_deref()).collect::<Vec<_>>(), [Some("user")]);
        assert_has(error, words);
    }
}

#[test]
fn keeping_going_leaves_out_a_broken_module_and_those_that_need_it() {
    let builder = Host::builder()
        .native(Module::new(&manifest("broken", &[]), |m| _ = m.declare::<Shielded>()))
        .native(Module::new(&manifest("needy", &["broken"]), |_| ()))
        .native(Module::new(&manifest("sound", &[]), |_| ()))
        .load_bytes("junk.wasm", "not wasm");
    let host = builder.keep_going(true).build().unwrap();
    assert_eq!(host.modules().iter().map(|module| module.name.as_str()).collect::<Vec<_>>(), ["sound"]);
    let blamed: Vec<_> = host.problems().iter().map(|problem| problem.module.as_deref().unwrap()).collect();
    assert_eq!(blamed, ["junk", "broken"]);
}

mod slips {
    use wardian_sdk::prelude::*;

    #[derive(Component)]
    #[wardian(of = "health")]
    pub struct Helth;

    #[derive(Event)]
    #[wardian(of = "health")]
    pub struct Damage {
        amuont: f32,
    }

    #[derive(Component)]
    pub struct Health {
        current: f32,
    }
}

#[test]
fn a_modders_usual_slips_are_each_named_in_one_pass() {
    let problems = |more: &str, define: fn(&mut Module)| {
        let module = Module::new(&(manifest("pets", &["health"]) + more), define);
        let health = health::module();
        let check = Host::builder().native(module).native(health).check();
        check.problems().iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    let unbound = problems("", |m| _ = m.declare::<slips::Helth>().declare::<slips::Damage>());
    assert_has(&unbound[0], "did you mean `Health`?");
    assert_has(&unbound[1], "no field `amuont` (it has `amount`");
    assert_has(&problems("", |m| _ = m.declare::<slips::Health>())[0], "add `#[wardian(of = \"health\")]`");
    let twice = problems("[components.Health]", |m| _ = m.declare::<slips::Health>());
    assert_has(&twice[0], "in its manifest and in its code");
    let wish = problems("", |m| _ = m.system(Stage::Late, |_: &mut Cx| ()).after("helth:take_damage"));
    assert_has(&wish[0], "did you mean `health:take_damage`?");
}

#[test]
fn a_stale_build_and_a_mistyped_folder_get_warnings() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, bytes: &[u8]| {
        let path = folder.path().join("shapes").join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        std::fs::File::options().write(true).open(path).unwrap()
    };
    write("module.toml", manifest("shapes", &["orchard"]).as_bytes());
    write("../orchard/module.toml", manifest("orchard", &[]).as_bytes());
    write("../orchard/prefabs/tree.prefab", b"{}");
    write("shapes.wasm", &std::fs::read(crate::test_module("shapes")).unwrap());
    write("src/deep/old.rs", b"").set_modified(std::time::UNIX_EPOCH).unwrap();
    let problems = || Host::builder().load(folder.path()).build().unwrap().problems().to_vec();
    assert_eq!(problems(), []);

    write("src/deep/new.rs", b"")
        .set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(60))
        .unwrap();
    write("scene/hill.scene", b"{}");
    write("deltas/orchid/prefabs/tree.prefab", b"{}");
    let all: String = problems().iter().map(ToString::to_string).collect();
    for words in ["new.rs", "newer than `shapes.wasm`", "did you mean `scenes`?", "did you mean `orchard`?"] {
        assert_has(&all, words);
    }
}
