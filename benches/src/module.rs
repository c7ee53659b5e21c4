//! Runs the wasm modules that are built from `modules/`.

use std::path::Path;

use wardian::{Builder, Host, Module};

use crate::Result;

/// The seconds that a tick covers.
pub const DT: f32 = 1.0 / 60.0;

/// A host with that module, under the default limits. `declare` names the types that only the game has.
pub fn load(name: &str, declare: impl FnOnce(&mut Module)) -> Result<Host> {
    // The value at run time comes first, since several checkouts may share one build of this program.
    let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    let file = Path::new(&package).with_file_name("target").join(format!("bench-modules/{name}.wasm"));
    if !file.exists() {
        return Err(format!("{} is missing; `cargo xtask bench` builds it", file.display()).into());
    }
    Ok(game(declare).load(file).build()?)
}

/// A host with nothing but the types that `declare` names.
pub fn game(declare: impl FnOnce(&mut Module)) -> Builder {
    Host::builder().native(Module::new("module = { name = 'game', version = '1.0.0' }", declare))
}

/// A tick that faults is undone, and its time would mean nothing.
pub fn tick(host: &mut Host) -> Result {
    host.tick(DT).faults.first().map_or(Ok(()), |fault| Err(fault.to_string().into()))
}
