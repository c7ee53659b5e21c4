//! A native module as a file for modders.

use wardian_world::content::Package;

use crate::{LoadError, Module};

/// The bytes of a `.wasm` file that stands in for a native module. It has the module's manifest, types,
/// comments and prefabs, and none of its code or assets.
///
/// Modders build and test against it in any language. A game that has the real module ignores the file.
pub fn publish(mut module: Module) -> Result<Vec<u8>, LoadError> {
    let mut problems = Vec::new();
    let package = Package::from_files("<native module>", module.take_files(), &mut problems);
    let file = package.map(|package| package.stand_in(&module.declaration().schemas));
    // Reading it checks the types.
    file.filter(|file| Package::from_wasm("<native module>", file, &mut problems).is_some())
        .ok_or_else(|| problems.into())
}
