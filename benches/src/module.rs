//! Runs the wasm modules that are built from `modules/`.

use std::path::Path;

use wardian::Host;

use crate::Result;

/// The seconds that a tick covers.
pub const DT: f32 = 1.0 / 60.0;

/// A host with that one module, under the default limits.
pub fn load(name: &str) -> Result<Host> {
    // The value at run time comes first, since several checkouts may share one build of this program.
    let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    let file = Path::new(&package).with_file_name("target").join(format!("bench-modules/{name}.wasm"));
    if !file.exists() {
        return Err(format!("{} is missing; `cargo xtask bench` builds it", file.display()).into());
    }
    Ok(Host::builder().load(file).build()?)
}

/// A tick that faults is undone, and its time would mean nothing.
pub fn tick(host: &mut Host) -> Result {
    host.tick(DT).faults.first().map_or(Ok(()), |fault| Err(fault.to_string().into()))
}
