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

pub use module::WasmModule;
use wardian_world::Limits;
use wasmtime::component::Linker;

use crate::instance::State;

/// The native stack that one instance may use. Nested instances each get as much.
const WASM_STACK: usize = 512 << 10;

/// A compiler, and the host's side of the contract.
pub struct Sandbox {
    linker: Linker<State>,
    limits: Limits,
}

impl Sandbox {
    /// Fails only on a machine that wasmtime cannot run on.
    pub fn new(limits: Limits) -> Result<Self, String> {
        let linker = compiler::engine().and_then(imports::linker);
        Ok(Self { linker: linker.map_err(|why| format!("the sandbox cannot start: {why:#}"))?, limits })
    }

    /// Compiles a wasm component, and checks its imports and exports against the contract.
    pub fn compile(&self, wasm: &[u8]) -> Result<WasmModule, String> {
        WasmModule::compile(&self.linker, wasm, self.limits.clone())
    }
}
