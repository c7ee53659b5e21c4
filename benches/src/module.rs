//! Runs the wasm modules that are built from `modules/`.

use std::path::{Path, PathBuf};

use wardian::{Builder, Host, Module};
use wardian_world::content::Package;

use crate::Result;

/// The seconds that a tick covers.
pub const DT: f32 = 1.0 / 60.0;

/// A host with that module, under the default limits. `declare` names the types that only the game has.
pub fn load(name: &str, declare: impl FnOnce(&mut Module)) -> Result<Host> {
    load_on(1, name, declare)
}

/// The same, with ticks on so many threads.
pub fn load_on(threads: usize, name: &str, declare: impl FnOnce(&mut Module)) -> Result<Host> {
    Ok(game(declare).threads(threads).load(built(&format!("bench-modules/{name}.wasm"))?).build()?)
}

/// A file or folder under `target`.
pub fn built(path: &str) -> Result<PathBuf> {
    // The value at run time comes first, since several checkouts may share one build of this program.
    let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    match Path::new(&package).with_file_name("target").join(path) {
        found if found.exists() => Ok(found),
        missing => Err(format!("{} is missing; `cargo xtask bench` builds it", missing.display()).into()),
    }
}

/// The file of a module that has these files, and perhaps the code of another.
pub fn packed(name: &str, files: Vec<(String, Vec<u8>)>, code: Option<&[u8]>) -> Result<Vec<u8>> {
    Ok(Package::from_files(name, files, &mut Vec::new()).ok_or("a module is refused")?.pack(code))
}

/// The `module.toml` of a module that needs nothing, with `more` at its end.
pub fn manifest(name: &str, more: &str) -> (String, Vec<u8>) {
    ("module.toml".into(), format!("module = {{ name = '{name}', version = '1.0.0' }}\n{more}").into())
}

/// A world's hash, as a side's state.
pub fn hash(host: &Host) -> Vec<f64> {
    host.world().hash().to_le_bytes().map(f64::from).into()
}

/// A host with nothing but the types that `declare` names.
pub fn game(declare: impl FnOnce(&mut Module)) -> Builder {
    Host::builder().native(Module::new("module = { name = 'game', version = '1.0.0' }", declare))
}

/// A tick that faults is undone, and its time would mean nothing.
pub fn tick(host: &mut Host) -> Result {
    host.tick(DT).faults.first().map_or(Ok(()), |fault| Err(fault.to_string().into()))
}
