//! Wraps a core wasm module as a wasm component.

use std::path::Path;

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata, metadata};

use crate::console::Failure;
use crate::files::{self, error};

/// The Rust SDK leaves a section with its WIT.
pub fn wrap_crate(wasm: Vec<u8>, dir: &Path) -> Result<Vec<u8>, Failure> {
    let unfit = |why: String| {
        let message = format!("the compiled code cannot become a wasm component: {why}");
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
    let (_, found) = metadata::decode(&wasm).map_err(|why| unfit(format!("{why:#}")))?;
    if found.resolve.worlds[found.world].exports.is_empty() {
        return Err(exports_nothing().into());
    }
    Ok(encode(&wasm).map_err(unfit)?)
}

/// For a file from tools that are not known here.
pub fn wrap_any(file: &Path) -> Result<Vec<u8>, Failure> {
    let wasm = files::read(file)?;
    if Parser::is_component(&wasm) {
        return Ok(wasm);
    }
    Ok(wrap_bare(wasm)
        .map_err(|why| error(file, format!("expected wasm that has Wardian's exports: {why}")))?)
}

/// For code that names the contract's imports and exports, and has no WIT.
pub fn wrap_bare(mut wasm: Vec<u8>) -> Result<Vec<u8>, String> {
    let mut resolve = wit_parser::Resolve::new();
    let package = resolve.push_str("wardian.wit", wardian_abi::WIT);
    let world = package.and_then(|package| resolve.select_world(&[package], None));
    let embedded =
        world.and_then(|world| embed_component_metadata(&mut wasm, &resolve, world, StringEncoding::UTF8));
    embedded.map_err(|why| format!("{why:#}")).and_then(|()| encode(&wasm))
}

/// Without DWARF, unless that is wanted. Zig's own stripping would take the functions' names too.
pub fn stripped(wasm: &[u8], keeps_dwarf: bool) -> Vec<u8> {
    let mut module = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        let is_dwarf =
            matches!(&payload, Payload::CustomSection(custom) if custom.name().starts_with(".debug"));
        if let Some((id, range)) = payload.as_section().filter(|_| keeps_dwarf || !is_dwarf) {
            module.section(&wasm_encoder::RawSection { id, data: &wasm[range] });
        }
    }
    module.finish()
}

fn encode(wasm: &[u8]) -> Result<Vec<u8>, String> {
    // Only as much of the adapter is kept as the module imports.
    let encoded = ComponentEncoder::default()
        .validate(true)
        .module(wasm)
        .and_then(|with| {
            with.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)
        })
        .and_then(|mut with| with.encode());
    encoded.map_err(|why| format!("{why:#}"))
}
