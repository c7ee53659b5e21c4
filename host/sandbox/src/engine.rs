//! wasmtime's settings, and the stack that they promise it.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use wasmtime::{Config, Engine, OperatorCost, Result, WasmBacktraceDetails, WasmFeatures};

/// The native stack that one instance may use. Nested instances each get as much.
const WASM_STACK: usize = 512 << 10;

/// Without and with canonical NaNs. Budgets belong to instances, so these serve every world.
static ENGINES: [OnceLock<Result<Engine>>; 2] = [const { OnceLock::new() }; 2];

pub(crate) fn get(canonical_nans: bool) -> Result<&'static Engine> {
    let engine = ENGINES[usize::from(canonical_nans)].get_or_init(|| Engine::new(&config(canonical_nans)));
    engine.as_ref().map_err(|why| wasmtime::Error::msg(format!("{why:#}")))
}

pub(crate) fn in_use() -> impl Iterator<Item = &'static Engine> {
    ENGINES.iter().filter_map(|engine| engine.get()?.as_ref().ok())
}

/// wasmtime trusts that the thread has the stack that it was promised, and the process aborts if
/// not. The game may call from any thread, and events nest, so make sure each time.
pub(crate) fn with_stack<T>(body: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(2 * WASM_STACK, 8 * WASM_STACK, body)
}

fn config(canonical_nans: bool) -> Config {
    // What today's compilers emit by default. Threads and relaxed SIMD are not repeatable, and
    // every other proposal is more surface to attack. wasmtime itself needs several memories in a
    // module, to copy between nested wasm components.
    let allowed =
        WasmFeatures::LIME1 | WasmFeatures::WASM2 | WasmFeatures::TAIL_CALL | WasmFeatures::MULTI_MEMORY;
    let mut config = Config::new();
    config
        .wasm_features(WasmFeatures::WASM3 - allowed, false)
        .concurrency_support(false)
        .consume_fuel(true)
        .operator_cost(costs())
        .epoch_interruption(true)
        .cranelift_nan_canonicalization(canonical_nans)
        // Two bytes of data, far apart, would otherwise become 16 MiB of compiled code.
        .memory_guaranteed_dense_image_size(1 << 20)
        .max_wasm_stack(WASM_STACK)
        // wasmtime would parse a stranger's DWARF at each trap, within the tick. `lines` does it once.
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(NonZeroUsize::new(48));
    config
}

/// Bulk operations cost one for each byte or element already. These leave the compiled code even
/// when they have nothing to do. New pages cost nothing until they are written, since whether a
/// run has to grow its memory depends on the instance that it finds.
fn costs() -> OperatorCost {
    OperatorCost { MemoryGrow: 100, TableGrow: 100, RefFunc: 20, ..OperatorCost::new() }
}
