//! Modules that are built and tested against a game's published types.

use wardian_sdk::prelude::*;

use crate::languages::can_build;
use crate::project::{Project, assert_says};

/// Lights up its target.
#[derive(Event)]
#[wardian(public = "send")]
struct Flash {
    #[wardian(default = 3)]
    times: u32,
}

#[derive(Component)]
#[wardian(public = "write")]
struct Glow {
    #[wardian(default = 0.5)]
    level: f32,
}

fn dim(cx: &mut Cx, all: Query<&mut Glow>) {
    all.for_each(cx, |glow| glow.level = 0.0);
}

fn engine() -> Module {
    Module::new("module = { name = 'engine', version = '2.1.0' }", |m| {
        m.declare::<Flash>()
            .file("prefabs/light.prefab", "{ Glow: {} }")
            .file("assets/secret.txt", "unpublished");
        m.system(Stage::Late, dim);
    })
}

#[test]
fn each_language_builds_and_tests_against_the_file() {
    let ports = [
        ("rust", "lib.rs", "deps.rs", "mod deps; use wardian_sdk::prelude::*;
            fn shine(cx: &mut Cx, all: Query<&mut deps::engine::Glow>) { all.for_each(cx, |glow| glow.level += 1.0); }
            wardian_sdk::module!(|m| { m.system(Stage::Update, shine).before(\"engine:dim\"); });"),
        ("c", "main.c", "deps/engine.h", "#include \"deps/engine.h\"\nWD_QUERY(all, WD_WRITE(engine_Glow));
            static void shine(void) { WD_WALK(batch, all) { WD_COLUMN_MUT(batch, engine_Glow, level)[0] += 1; } }
            WD_SYSTEM(shine, .queries = {&all});"),
        ("python", "main.py", "deps/engine.py", "from deps.engine import Glow\nfrom wardian import Cx, Mut, Query, system
@system\ndef shine(cx: Cx, all: Query[Mut[Glow]]) -> None:\n    for glow in all:\n        glow.level += 1\n"),
        ("js", "main.ts", "deps/engine.ts", "import { mut, query, system } from 'wardian'; import { Glow } from './deps/engine';
            system('shine', { queries: { all: query(mut(Glow)) } }, (_, { all }) => { all.forEach((glow) => { glow.level += 1; }); });"),
    ];
    for (language, main, bindings, code) in ports.into_iter().filter(|port| can_build(port.0)) {
        let manifest = "module = { name = 'lamps', version = '1.0.0' }\ndependencies.engine = '2'\naccess = { write = ['engine:Glow'], spawn = ['engine:*'] }";
        let project = Project::lamps(language)
            .with("sdk/engine.wasm", wardian::publish(engine()).unwrap())
            .with("lamps/module.toml", manifest)
            .with(&format!("lamps/src/{main}"), code)
            .with("lamps/prefabs/lamp.prefab", "{ inherit: 'engine:light', entity: {} }")
            .with("lamps/tests/lamp.test", "{ it: [{ spawn: 'lamp', as: 'a' }, { tick: 2 }, { expect: { a: { Glow: { level: 2.5 } } } }] }");
        let output = project.run_sharing("test lamps --deps sdk").succeeds();
        assert!(!output.stderr.contains("warning"), "{}", output.stderr);
        assert_says(
            &String::from_utf8(project.read(&format!("lamps/src/{bindings}"))).unwrap(),
            &["Lights up its target."],
        );
    }
}

#[test]
fn the_file_says_what_it_is_and_a_damaged_one_is_refused() {
    let file = wardian::publish(engine()).unwrap();
    assert!(!String::from_utf8_lossy(&file).contains("unpublished"));
    let project = Project::empty().with("engine.wasm", &file);
    assert_says(
        &project.run("info engine.wasm").succeeds().stdout,
        &["in place of a game's own", "engine:Flash { times: u32 } (an event)"],
    );

    let start = file.windows(12).position(|name| name == b"module.types").unwrap() + 12;
    let mut refused = 0;
    for (at, byte) in (start..file.len()).flat_map(|at| [0, 0x3a, 0x7f, 0xff].map(|byte| (at, byte))) {
        let damaged = [&file[..at], &[byte], &file[at + 1..]].concat();
        refused += usize::from(wardian::Host::builder().load_bytes("engine.wasm", damaged).build().is_err());
    }
    assert!(refused > 100, "{refused}");
}

#[test]
#[cfg(unix)]
fn the_embedding_guide_ends_in_a_running_module() {
    use crate::page::{blocks, type_in};

    let (project, blocks) = (Project::empty(), blocks("docs/embedding.md"));
    // Its game is an example too, which spares building wasmtime again. `release.rs` builds it as a crate.
    let example = std::fs::read_to_string(crate::languages::root().join("host/wardian/examples/arcade.rs"));
    assert!(example.unwrap().ends_with(&blocks[2].body));
    let mut said = type_in("arcade", &project.path(""));
    for block in &blocks[3..] {
        match &*block.kind {
            "sh" => said += &type_in(&block.body.replace("cargo run", "arcade"), &project.path("")),
            _ => block.write(&project.path("")),
        }
    }
    assert!(said.starts_with("0 points"), "{said}");
    assert_says(&said, &["1 test: 1 passed", "\n60 points\n"]);
}
