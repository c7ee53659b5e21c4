//! One instance of a module, in a wasmtime store of its own.

use wardian_world::{Call, Limits, Trap};
use wasmtime::{Result, Store};

use crate::bindings::{Exports, ExportsPre};
use crate::failure::explain;
use crate::memory::MemoryBudget;
use crate::raw::lend;

/// The most bytes that a module may hand over in one call or result.
const MAX_TRANSFER: usize = 64 << 20;

pub(crate) struct State {
    memory: MemoryBudget,
    /// The message of the trap that is about to follow.
    pub panic: Option<String>,
}

/// A trap poisons the whole wasmtime store, so an instance that has had one must be dropped.
pub(crate) struct Instance {
    store: Store<State>,
    exports: Exports,
    /// What making it cost.
    startup_fuel: u64,
}

impl Instance {
    /// Starts on a budget of its own: whether a run finds an instance ready must not change its result.
    pub fn new(
        module: &ExportsPre<State>,
        limits: &Limits,
    ) -> Result<(Self, wardian_abi::Declaration), Trap> {
        let mut store =
            Store::new(module.engine(), State { memory: MemoryBudget::new(limits.memory), panic: None });
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(MAX_TRANSFER);
        // An SDK sets itself up at its first call, so that is made here and not in a run.
        let started = store
            .set_fuel(limits.fuel)
            .and_then(|()| module.instantiate(&mut store))
            .and_then(|exports| Ok((exports.wardian_module_guest().call_describe(&mut store)?, exports)));
        match started {
            Ok((declared, exports)) => {
                Ok((Self { startup_fuel: limits.fuel - fuel_left(&store), store, exports }, declared.into()))
            }
            Err(error) => Err(explain(error, store.data_mut().panic.take(), Trap::out_of_fuel(limits.fuel))),
        }
    }

    /// Calls an export as a run, on the run's fuel.
    pub fn run<T>(&mut self, call: &mut Call, export: impl Export<T>) -> Result<T, Trap> {
        let fuel = call.fuel;
        let result = lend(call, || self.enter(fuel, export));
        call.fuel = fuel_left(&self.store);
        result.map_err(|error| {
            call.fuel = call.fuel.saturating_sub(self.startup_fuel);
            self.explain(error, call.out_of_fuel())
        })
    }

    /// Calls an export that may not use the host.
    pub fn run_alone<T>(&mut self, fuel: u64, export: impl Export<T>) -> Result<T, Trap> {
        self.enter(fuel, export).map_err(|error| self.explain(error, Trap::out_of_fuel(fuel)))
    }

    fn enter<T>(&mut self, fuel: u64, export: impl Export<T>) -> Result<T> {
        self.store.data_mut().panic = None;
        self.store.set_fuel(fuel)?;
        export(&self.exports, &mut self.store)
    }

    fn explain(&mut self, error: wasmtime::Error, out_of_fuel: Trap) -> Trap {
        explain(error, self.store.data_mut().panic.take(), out_of_fuel)
    }
}

/// A call of one of a module's exports.
pub(crate) trait Export<T>: FnOnce(&Exports, &mut Store<State>) -> Result<T> {}

impl<T, F: FnOnce(&Exports, &mut Store<State>) -> Result<T>> Export<T> for F {}

fn fuel_left(store: &Store<State>) -> u64 {
    store.get_fuel().unwrap_or(0)
}
