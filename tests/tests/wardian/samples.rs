//! Loads the sample modules, and reads what they did.

use std::path::PathBuf;

use wardian::{Builder, Entity, Host};
use wardian_sdk::Component;
use wardian_world::content::Package;

use crate::root;

/// The built module from `modules/NAME`.
pub fn built(name: &str) -> PathBuf {
    root().join(format!("target/modules/{name}.wasm"))
}

pub fn samples(names: &[&str]) -> Builder {
    names.iter().map(|name| built(name)).fold(Host::builder(), Builder::load)
}

/// Adds a module that is made of these files, and perhaps of another's code.
pub fn with_module(builder: Builder, name: &str, files: &[(&str, &str)], code: Option<&[u8]>) -> Builder {
    let files: Vec<_> =
        files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect();
    let package = Package::from_files(name, files, &mut Vec::new()).unwrap();
    builder.load_bytes(format!("{name}.wasm"), package.pack(code))
}

/// `health`, and a prefab `beast`, whose instances it may therefore bury.
pub fn with_beast() -> Builder {
    let manifest = crate::manifest("beasts", &["health"]) + "[access]\nwrite = ['health:Health']";
    let files = [("module.toml", &*manifest), ("prefabs/beast.prefab", "{ Health: {} }")];
    with_module(samples(&["health"]), "beasts", &files, None)
}

#[track_caller]
pub fn get<T: Component>(host: &Host, entity: Entity) -> T {
    host.world().get(entity).unwrap().unwrap()
}

pub fn points(host: &Host, creature: Entity) -> f32 {
    get::<health::Health>(host, creature).current
}

#[track_caller]
pub fn assert_no_run_failed(host: &Host) {
    for module in host.modules() {
        assert_eq!((module.usage.faults, module.usage.errors), (0, 0), "{}", module.name);
    }
}
