//! A compiled module, and the instances of it that are ready to run.

use std::sync::Arc;

use parking_lot::Mutex;
use wardian_abi::{Declaration, Handled};
use wardian_world::{Call, Code, Delivery, Limits, Returned, Trap};
use wasmtime::component::{Component, Linker};

use crate::bindings::ExportsPre;
use crate::imports::{HOST, TYPES};
use crate::instance::{Export, Instance, State};
use crate::{WASM_STACK, compiler};

const GUEST: &str = "wardian:module/guest@0.1.0";

/// Enough for A→B→A, or for one system on eight threads. Another takes only microseconds to make.
const IDLE_INSTANCES: usize = 8;

/// A module's code in the sandbox.
pub struct WasmModule {
    module: ExportsPre<State>,
    /// Held so that other worlds find it compiled.
    _component: Arc<Component>,
    limits: Limits,
    /// An instance is out of here while it runs, so none is ever entered twice.
    idle: Mutex<Vec<Instance>>,
}

impl WasmModule {
    pub(crate) fn compile(linker: &Linker<State>, wasm: &[u8], limits: Limits) -> Result<Self, String> {
        let component = compiler::compile(linker.engine(), wasm)
            .map_err(|why| format!("its code is no valid wasm component: {why:#}; rebuild it"))?;
        if component.get_export_index(None, GUEST).is_none() {
            return Err(format!(
                "its code does not export `{GUEST}`; in Rust, call `wardian_sdk::module!` and run `wardian build`"
            ));
        }
        let module = linker.instantiate_pre(&component).map_err(|why| {
            format!(
                "{why:#}; a module may import only `{HOST}` and `{TYPES}`, so build it for \
                 wasm32-unknown-unknown, or get a Wardian as new as its SDK"
            )
        })?;
        let module = ExportsPre::new(module)
            .map_err(|why| format!("its exports do not match `{GUEST}`: {why:#}; rebuild it"))?;
        Ok(Self { module, _component: component, limits, idle: Mutex::default() })
    }

    fn run<T>(&self, call: &mut Call, export: impl Export<T>) -> Result<T, Trap> {
        with_stack(|| {
            let ready = self.idle.lock().pop();
            let mut instance = ready
                .map_or_else(|| Instance::new(&self.module, &self.limits).map(|(new, _)| new), Ok)
                .inspect_err(|_| call.fuel = 0)?;
            let result = instance.run(call, export)?;
            let mut idle = self.idle.lock();
            if idle.len() < IDLE_INSTANCES {
                idle.push(instance);
            }
            Ok(result)
        })
    }
}

/// wasmtime trusts that the thread has the stack that it was promised, and the process aborts if
/// not. The game may call from any thread, and events nest, so make sure each time.
fn with_stack<T>(body: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(2 * WASM_STACK, 8 * WASM_STACK, body)
}

impl Code for WasmModule {
    fn describe(&self) -> Result<Declaration, Trap> {
        with_stack(|| Instance::new(&self.module, &self.limits).map(|(_, declared)| declared))
    }

    fn run_system(&self, call: &mut Call, system: u32) -> Returned<()> {
        let clock = call.clock.into();
        self.run(call, |exports, store| exports.wardian_module_guest().call_run_system(store, system, clock))
    }

    fn run_handler(&self, call: &mut Call, handler: u32, delivery: Delivery) -> Returned<Handled> {
        let (clock, Delivery { target, event, components }) = (call.clock.into(), delivery);
        let handled = self.run(call, |exports, store| {
            exports.wardian_module_guest().call_run_handler(store, handler, clock, target, event, components)
        });
        Ok(handled?.map(Into::into))
    }

    fn run_listener(&self, call: &mut Call, listener: u32, changes: &[u8]) -> Returned<()> {
        let clock = call.clock.into();
        self.run(call, |exports, store| {
            exports.wardian_module_guest().call_run_listener(store, listener, clock, changes)
        })
    }

    fn migrate(&self, migration: u32, rows: &[u8], fuel: u64) -> Returned<Vec<u8>> {
        with_stack(|| {
            let (mut instance, _) = Instance::new(&self.module, &self.limits)?;
            instance.run_alone(fuel, |exports, store| {
                exports.wardian_module_guest().call_migrate(store, migration, rows)
            })
        })
    }

    fn is_trusted(&self) -> bool {
        false
    }
}
