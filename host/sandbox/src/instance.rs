//! One instance of a module, in a wasmtime store of its own.

use std::sync::Arc;
use std::time::Duration;

use wardian_world::{Call, Limits, Trap};
use wasmtime::{Result, Store};

use crate::backstop::{self, Watch};
use crate::bindings::wit;
use crate::compile::Compiled;
use crate::exports::{Exports, Linked};
use crate::failure::explain;
use crate::memory::MemoryBudget;
use crate::raw::lend;
use crate::wasi::Wasi;

/// The most bytes that a module may hand over in one call or result.
const MAX_TRANSFER: usize = 64 << 20;

/// The most resource handles, which live in the host's memory.
const MAX_HANDLES: usize = 4096;

/// Starting may take this many times `limits.time`. An interpreter first has megabytes to page in.
const STARTUP_TIMES: u32 = 20;

pub(crate) struct State {
    memory: MemoryBudget,
    /// The message of the trap that is about to follow.
    pub panic: Option<String>,
    pub watch: Watch,
    pub wasi: Wasi,
}

/// A trap poisons the whole wasmtime store, so an instance that has had one must be dropped.
pub(crate) struct Instance {
    store: Store<State>,
    exports: Exports,
    compiled: Arc<Compiled>,
    /// What making it cost.
    startup_fuel: u64,
}

impl Instance {
    /// Starts on a budget of its own: whether a run finds an instance ready must not change its result.
    pub fn new(
        module: &Linked,
        compiled: &Arc<Compiled>,
        limits: &Limits,
    ) -> Result<(Box<Self>, wit::Declaration), Trap> {
        let (panic, watch, wasi) = Default::default();
        let state = State { memory: MemoryBudget::new(limits.memory), panic, watch, wasi };
        let mut store = Store::new(module.engine(), state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(MAX_TRANSFER);
        store.set_max_component_handles(MAX_HANDLES);
        backstop::install(&mut store);
        backstop::arm(&mut store, Some(limits.time.saturating_mul(STARTUP_TIMES)));
        // An SDK sets itself up at its first call, so that is made here and not in a run.
        let started = store
            .set_fuel(limits.fuel)
            .and_then(|()| module.instantiate(&mut store))
            .and_then(|exports| Ok((exports.guest.call_describe(&mut store)?, exports)));
        let panic = store.data_mut().panic.take();
        let (declared, exports) = started
            .map_err(|error| explain(error, panic, Trap::out_of_fuel(limits.fuel), &compiled.lines))?;
        let startup_fuel = limits.fuel - fuel_left(&store);
        Ok((Box::new(Self { store, exports, compiled: compiled.clone(), startup_fuel }), declared))
    }

    /// The bytes of its memories and tables.
    pub fn memory(&self) -> usize {
        self.store.data().memory.used()
    }

    /// Calls an export as a run, on the run's fuel and until its deadline.
    pub fn run<T>(&mut self, call: &mut Call, subject: [u64; 2], export: impl Export<T>) -> Result<T, Trap> {
        let fuel = call.fuel;
        call.count_entry();
        self.store.data_mut().wasi.begin(call.clock, subject);
        let result = lend(call, || self.enter(fuel, None, export));
        (call.fuel, call.memory) = (fuel_left(&self.store), self.memory());
        let flushed = self.store.data_mut().wasi.output.flush(call);
        let result = result.map_err(|error| self.explain(error, call.out_of_fuel()));
        let result = result.and_then(|value| flushed.map(|()| value));
        result.inspect_err(|_| call.fuel = call.fuel.saturating_sub(self.startup_fuel))
    }

    /// Calls an export that may not use the host.
    pub fn run_alone<T>(
        &mut self,
        fuel: &mut u64,
        time: Duration,
        export: impl Export<T>,
    ) -> Result<T, Trap> {
        let result = self.enter(*fuel, Some(time), export);
        let granted = std::mem::replace(fuel, fuel_left(&self.store));
        result.map_err(|error| self.explain(error, Trap::out_of_fuel(granted)))
    }

    fn enter<T>(&mut self, fuel: u64, time: Option<Duration>, export: impl Export<T>) -> Result<T> {
        self.store.data_mut().panic = None;
        self.store.set_fuel(fuel)?;
        backstop::arm(&mut self.store, time);
        export(&self.exports, &mut self.store)
    }

    fn explain(&mut self, error: wasmtime::Error, out_of_fuel: Trap) -> Trap {
        explain(error, self.store.data_mut().panic.take(), out_of_fuel, &self.compiled.lines)
    }
}

/// A call of one of a module's exports.
pub(crate) trait Export<T>: FnOnce(&Exports, &mut Store<State>) -> Result<T> {}

impl<T, F: FnOnce(&Exports, &mut Store<State>) -> Result<T>> Export<T> for F {}

fn fuel_left(store: &Store<State>) -> u64 {
    store.get_fuel().unwrap_or(0)
}
