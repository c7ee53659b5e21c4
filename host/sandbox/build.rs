//! Hands the contract to wasmtime's `bindgen!`, which cannot take it from another crate by itself.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let wit = out.join("wit");
    fs::create_dir_all(&wit)?;
    fs::write(wit.join("wardian.wit"), wardian_abi::WIT)?;
    fs::write(wit.join("bursts.wit"), wardian_abi::BURSTS_WIT)?;
    let call = format!("wasmtime::component::bindgen!({{ path: {wit:?}, world: \"full\" }});");
    fs::write(out.join("bindings.rs"), call)
}
