//! Runs a module's code in wasmtime, within its budgets.
//!
//! Internal to Wardian, and the only crate that names wasmtime. It moves bytes and fuel across the
//! boundary; what a call means, and whether its arguments are valid, is the world's business.

mod backstop;
mod bindings;
mod compile;
mod engine;
mod exports;
mod failure;
mod imports;
mod instance;
mod lines;
mod memory;
mod module;
mod pool;
#[allow(unsafe_code)]
mod raw;
mod wasi;

use std::path::PathBuf;
use std::sync::Arc;

pub use compile::isolate_compiler;
pub use module::WasmModule;
use wardian_world::{Limits, Totals};
use wasmtime::component::Linker;

use crate::compile::Compiler;
use crate::engine::with_stack;
use crate::instance::{Instance, State};
use crate::pool::Pool;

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
    compiler: Compiler,
    linker: Linker<State>,
    pool: Arc<Pool<Instance>>,
}

impl Sandbox {
    /// Fails only on a machine that wasmtime cannot run on, or that gives no more threads.
    pub fn new(settings: Settings) -> Result<Self, String> {
        let Settings { canonical_nans, cache, idle_memory } = settings;
        let start = || -> wasmtime::Result<Self> {
            let linker = imports::linker(engine::get(canonical_nans)?)?;
            backstop::start()?;
            let compiler = Compiler::new(linker.engine(), canonical_nans, cache);
            Ok(Self { compiler, linker, pool: Arc::new(Pool::new(idle_memory)) })
        };
        with_stack(start).map_err(|why| format!("the sandbox cannot start: {why:#}"))
    }

    /// Compiles a wasm component, and checks its imports and exports against the contract. It
    /// returns within about `limits.compile_time`.
    pub fn compile(&self, wasm: &[u8], limits: &Limits) -> Result<WasmModule, String> {
        with_stack(|| {
            let compiled = self.compiler.compile(wasm, limits.compile_time)?;
            WasmModule::link(compiled, &self.linker, self.pool.shelf(), limits.clone())
        })
    }
}
