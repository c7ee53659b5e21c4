//! Wraps a core wasm module as a wasm component, by the WIT section that the SDK left in it.

use std::path::Path;

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, metadata};

use super::error;
use crate::console::Failure;

pub fn wrap(wasm: Vec<u8>, dir: &Path) -> Result<Vec<u8>, Failure> {
    let unfit = |why| {
        let message = format!("the compiled code cannot become a wasm component: {why:#}");
        let help = "a module can call only Wardian and WASI, so look for a crate that needs JavaScript or a C library";
        error(&dir.join("Cargo.toml"), message).with_help(help)
    };
    let exports_nothing = || {
        error(&dir.join("src/lib.rs"), "the crate does not call `wardian_sdk::module!`")
            .with_help("add `wardian_sdk::module!(|m| { … });` to list its systems")
    };
    // For `wasm32-wasip2` the linker has done the wrapping.
    if Parser::is_component(&wasm) {
        let is_export = |payload| matches!(payload, Ok(Payload::ComponentExportSection(_)));
        let has_exports = Parser::new(0).parse_all(&wasm).any(is_export);
        return if has_exports { Ok(wasm) } else { Err(exports_nothing().into()) };
    }
    let (_, found) = metadata::decode(&wasm).map_err(unfit)?;
    if found.resolve.worlds[found.world].exports.is_empty() {
        return Err(exports_nothing().into());
    }
    // Only as much of the adapter is kept as the module imports.
    let encoded = ComponentEncoder::default()
        .validate(true)
        .module(&wasm)
        .and_then(|with| {
            with.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)
        })
        .and_then(|mut with| with.encode());
    Ok(encoded.map_err(unfit)?)
}
