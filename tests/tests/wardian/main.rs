//! End-to-end tests, through the public API and with real wasm. `cargo xtask test` builds their modules.

#[cfg(target_os = "linux")]
mod alone;
mod assets;
mod backstop;
mod bank;
mod bells;
mod blame;
mod budgets;
mod bursts;
mod cache;
mod cast;
mod chaos;
mod contact_damage;
mod contract;
mod counts;
mod damage;
mod determinism;
mod events;
mod examples;
mod faults;
mod frozen;
mod fuzz;
mod grants;
mod healing;
mod hostile;
mod instances;
mod items;
mod lifecycle;
mod lines;
mod linking;
mod manual;
mod nans;
mod newer;
mod policy;
mod prefabs;
mod puppet;
mod purity;
mod queries;
mod reload;
mod samples;
mod scenes;
mod schedule;
mod storage;
mod store;
mod terasology;
mod terrarium;
mod threads;
mod timers;
mod tracking;
mod transactions;
mod upgrades;
mod wasi;
mod wat;

use std::path::{Path, PathBuf};

use wardian::{Builder, Host, Module, Rules};
use wardian_world::content::Package;

const DT: f32 = 1.0 / 60.0;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The built module from `tests/modules/NAME`.
fn test_module(name: &str) -> PathBuf {
    let file = root().join(format!("target/test-modules/{name}.wasm"));
    assert!(file.exists(), "{} is missing; run the tests with `cargo xtask test`", file.display());
    file
}

/// That module with all that the operator can grant, and never quarantined, as if it were native.
fn licensed(name: &str) -> Builder {
    let code = std::fs::read(test_module(name)).unwrap();
    let mut files = (*Package::from_wasm(name, &code, &mut Vec::new()).unwrap().files).clone();
    files
        .get_mut("module.toml")
        .unwrap()
        .extend(b"[access]\ndespawn = true\nsectors = true\nshutdown = true");
    let wasm =
        Package::from_files(name, files.into_iter().collect(), &mut Vec::new()).unwrap().pack(Some(&code));
    let policy = cast::policy().defaults(Rules::default().limits(|limits| limits.faults = 0)).unwrap();
    Host::builder().load_bytes(format!("{name}.wasm"), wasm).policy(policy)
}

/// Runs a test on a module's wasm build and on its native one, which must also end alike.
fn on_both_builds(name: &str, native: fn() -> Module, test: impl Fn(&mut Host)) {
    let builders = [licensed(name), Host::builder().native(native())];
    let [wasm, native] = builders.map(|builder| {
        let mut host = builder.build().unwrap();
        test(&mut host);
        let usage = host.modules()[0].usage;
        (host.world().hash(), usage.faults, usage.errors)
    });
    assert_eq!(wasm, native);
}

/// A native module's manifest.
fn manifest(name: &str, dependencies: &[&str]) -> String {
    let dependencies: String = dependencies.iter().map(|name| format!("{name} = '1'\n")).collect();
    format!("[module]\nname = '{name}'\nversion = '1.0.0'\n[dependencies]\n{dependencies}")
}

#[track_caller]
fn assert_has(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "expected `{words}` in: {text}");
}
