//! Compiles each module once, for all the worlds in a process that use it at the same time.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::component::Component;
use wasmtime::{Config, Engine, WasmBacktraceDetails, WasmFeatures};

use crate::WASM_STACK;

/// Compiled code runs only on the engine that made it. Budgets belong to instances, so one serves all.
pub(crate) fn engine(canonical_nans: bool) -> wasmtime::Result<&'static Engine> {
    static ENGINES: [OnceLock<wasmtime::Result<Engine>>; 2] = [const { OnceLock::new() }; 2];
    let engine = ENGINES[usize::from(canonical_nans)]
        .get_or_init(|| Engine::new(config().cranelift_nan_canonicalization(canonical_nans)));
    engine.as_ref().map_err(|why| wasmtime::Error::msg(format!("{why:#}")))
}

/// The code is shared for as long as someone holds it.
pub(crate) fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Arc<Component>> {
    // A weaker hash would let a module be made to collide with another, and run in its place.
    static IN_USE: LazyLock<Mutex<HashMap<[u8; 32], Weak<Component>>>> = LazyLock::new(Mutex::default);
    let digest: [u8; 32] = Sha256::digest(wasm).into();
    if let Some(component) = IN_USE.lock().get(&digest).and_then(Weak::upgrade)
        && Engine::same(component.engine(), engine)
    {
        return Ok(component);
    }
    // The lock is not held meanwhile, so that a slow module keeps no other world waiting.
    let component = Arc::new(Component::from_binary(engine, wasm)?);
    let mut in_use = IN_USE.lock();
    in_use.retain(|_, other| other.strong_count() > 0);
    in_use.insert(digest, Arc::downgrade(&component));
    Ok(component)
}

fn config() -> Config {
    // What today's compilers emit by default. Threads and relaxed SIMD are not repeatable, and
    // every other proposal is more surface to attack.
    let allowed = WasmFeatures::LIME1 | WasmFeatures::WASM2 | WasmFeatures::TAIL_CALL;
    let mut config = Config::new();
    config
        .wasm_features(WasmFeatures::WASM3 - allowed, false)
        .concurrency_support(false)
        .consume_fuel(true)
        .max_wasm_stack(WASM_STACK)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(NonZeroUsize::new(48));
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY: &[u8] = b"\0asm\x0d\0\x01\0";

    #[test]
    fn equal_bytes_share_their_code_until_nobody_holds_it() {
        let with_a_custom_section = [EMPTY, b"\0\x02\x01x"].concat();
        let [first, second, other] =
            [EMPTY, EMPTY, &with_a_custom_section].map(|wasm| compile(engine(false).unwrap(), wasm).unwrap());
        assert!(Arc::ptr_eq(&first, &second) && !Arc::ptr_eq(&first, &other));

        let code = Arc::downgrade(&first);
        drop((first, second));
        assert_eq!(code.strong_count(), 0);
    }
}
