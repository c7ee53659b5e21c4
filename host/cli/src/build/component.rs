//! Wraps a core wasm module as a wasm component, by the WIT section that the SDK left in it.

use std::path::Path;

use wit_component::{ComponentEncoder, metadata};

use super::error;
use crate::console::Failure;

pub fn wrap(core: &[u8], dir: &Path) -> Result<Vec<u8>, Failure> {
    let unfit = |why| {
        let message = format!("the compiled code cannot become a wasm component: {why:#}");
        let help = "a module can call only Wardian, so look for a crate that needs JavaScript or a C library";
        error(&dir.join("Cargo.toml"), message).with_help(help)
    };
    let (_, found) = metadata::decode(core).map_err(unfit)?;
    if found.resolve.worlds[found.world].exports.is_empty() {
        let problem = error(&dir.join("src/lib.rs"), "the crate does not call `wardian_sdk::module!`");
        return Err(problem.with_help("add `wardian_sdk::module!(|m| { … });` to list its systems").into());
    }
    let encoded = ComponentEncoder::default().validate(true).module(core).and_then(|mut with| with.encode());
    Ok(encoded.map_err(unfit)?)
}
