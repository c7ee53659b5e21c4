//! The files that modules bring for the game.

use std::fs;

use wardian::{Host, Module};
use wardian_world::content::Package;

use crate::manifest;

const FILES: [(&str, &[u8]); 5] = [
    ("assets/sounds/purr.ogg", b"\0\xffpurr"),
    ("assets/empty", b""),
    ("assets/prefabs/cat.prefab", b"{}"),
    ("prefabs/dog.prefab", b"{}"),
    ("scenes/yard.scene", b"{ instances: [{ prefab: cat }, { prefab: dog }] }"),
];

fn with_icon(name: &str, dependencies: &[&str]) -> Module {
    Module::new(&manifest(name, dependencies), |m| _ = m.file("assets/icon.png", name))
}

#[test]
fn a_folder_a_file_and_a_native_module_bring_the_same_assets_and_scenes() {
    let (folder, manifest) = (tempfile::tempdir().unwrap(), manifest("pets", &[]));
    for (path, bytes) in FILES.into_iter().chain([("module.toml", manifest.as_bytes())]) {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let packed = Package::from_folder(&folder, &mut Vec::new()).unwrap().pack(None);
    let native = Module::new(&manifest, |m| FILES.iter().for_each(|(path, bytes)| _ = m.file(path, *bytes)));

    for builder in [
        Host::builder().load(folder.path()),
        Host::builder().load_bytes("pets.wasm", packed),
        Host::builder().native(native),
    ] {
        let world = builder.build().unwrap().world().clone();
        let assets = world.assets();
        let listed: Vec<_> = assets.iter().map(|it| (&*it.module, &*it.path, &*it.bytes)).collect();
        assert_eq!(listed, [("pets", "empty", FILES[1].1), ("pets", "sounds/purr.ogg", FILES[0].1)]);
        assert_eq!(world.asset("Pets", "sounds/purr.ogg").as_deref(), Some(FILES[0].1));
        assert_eq!([world.asset("pets", "../module.toml"), world.asset("dogs", "empty")], [None, None]);
        assert_eq!(world.scenes(), ["pets:yard"]);
    }
}

#[test]
fn assets_come_in_load_order_and_only_from_the_modules_that_loaded() {
    let modules = [with_icon("a", &["z"]), with_icon("broken", &["absent"]), with_icon("z", &[])];
    let host = modules.into_iter().fold(Host::builder(), |builder, module| builder.native(module));
    let host = host.keep_going(true).build().unwrap();
    assert_eq!(Vec::from_iter(host.world().assets().iter().map(|asset| &*asset.bytes)), [b"z", b"a"]);
}
