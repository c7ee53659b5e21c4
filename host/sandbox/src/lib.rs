//! Runs a module's code in wasmtime, within its budgets.
//!
//! Internal to Wardian, and the only crate that names wasmtime. It moves bytes and fuel across the
//! boundary; what a call means, and whether its arguments are valid, is the world's business.

mod bindings;
mod compiler;
mod failure;
mod imports;
mod instance;
mod memory;
mod module;
#[allow(unsafe_code)]
mod raw;

use std::path::PathBuf;

pub use module::WasmModule;
use wardian_world::{Limits, Totals};
use wasmtime::component::Linker;

use crate::instance::State;

/// The native stack that one instance may use. Nested instances each get as much.
const WASM_STACK: usize = 512 << 10;

/// What holds for all the modules of one [`Sandbox`].
#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether every NaN that arithmetic gives has the same bits on every processor.
    pub canonical_nans: bool,
    /// The folder that keeps compiled code between processes.
    pub cache: Option<PathBuf>,
    /// The bytes that all instances together may keep between runs.
    pub idle_memory: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { canonical_nans: false, cache: None, idle_memory: Totals::default().memory }
    }
}

/// A compiler, and the host's side of the contract.
pub struct Sandbox {
    linker: Linker<State>,
}

impl Sandbox {
    /// Fails only on a machine that wasmtime cannot run on.
    pub fn new(settings: Settings) -> Result<Self, String> {
        let linker = compiler::engine(settings.canonical_nans).and_then(imports::linker);
        Ok(Self { linker: linker.map_err(|why| format!("the sandbox cannot start: {why:#}"))? })
    }

    /// Compiles a wasm component, and checks its imports and exports against the contract.
    pub fn compile(&self, wasm: &[u8], limits: &Limits) -> Result<WasmModule, String> {
        WasmModule::compile(&self.linker, wasm, limits.clone())
    }
}
