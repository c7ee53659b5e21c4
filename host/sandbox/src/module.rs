//! A compiled module, and the instances of it that are ready to run.

use std::sync::Arc;
use std::time::Instant;

use wardian_abi::{Declaration, Handled, NEEDS_NEWER};
use wardian_world::{Burst, Call, Code, Delivery, Limits, Returned, Trap};
use wasmtime::component::{Component, Linker};

use crate::bindings::wit;
use crate::compile::Compiled;
use crate::engine::with_stack;
use crate::exports::{GUEST, Linked};
use crate::imports::{HOST, TYPES};
use crate::instance::{Export, Instance, State};
use crate::pool::Shelf;
use crate::wasi;

/// A module's code in the sandbox.
pub struct WasmModule {
    module: Linked,
    compiled: Arc<Compiled>,
    limits: Limits,
    /// An instance is out of here while it runs, so none is ever entered twice.
    idle: Shelf<Instance>,
}

impl WasmModule {
    pub(crate) fn link(
        compiled: Arc<Compiled>,
        linker: &Linker<State>,
        idle: Shelf<Instance>,
        limits: Limits,
    ) -> Result<Self, String> {
        let component = &compiled.component;
        if component.get_export_index(None, GUEST).is_none() {
            return Err(lacking_exports(component));
        }
        let module = wasi::extend(linker, component).and_then(|linker| linker.instantiate_pre(component));
        let module = module.map_err(|why| match format!("{why:#}") {
            why if why.contains("`wardian:") => format!("{why}; the module {NEEDS_NEWER}"),
            why => format!("{why}; a module may import only `{HOST}`, `{TYPES}` and WASI 0.2, so rebuild it without the rest"),
        })?;
        Ok(Self { module: Linked::new(module)?, compiled, limits, idle })
    }

    fn instantiate(&self) -> Result<(Box<Instance>, wit::Declaration), Trap> {
        Instance::new(&self.module, &self.compiled, &self.limits)
    }

    fn keep(&self, instance: Box<Instance>) {
        let bytes = instance.memory() + self.compiled.bookkeeping;
        self.idle.put(instance, bytes);
    }

    /// `subject` tells this run from the module's others in its tick, as far as its arguments can.
    fn run<T>(&self, call: &mut Call, subject: [u64; 2], export: impl Export<T>) -> Result<T, Trap> {
        with_stack(|| {
            let ready = if call.is_trial { None } else { self.idle.take() };
            let mut instance = ready.map_or_else(|| self.instantiate_for(call), Ok)?;
            let result = instance.run(call, subject, export)?;
            if !call.is_trial {
                self.keep(instance);
            }
            Ok(result)
        })
    }

    /// Whether a run finds an instance ready must not change its result, so it loses no time by this.
    fn instantiate_for(&self, call: &mut Call) -> Result<Box<Instance>, Trap> {
        let start = Instant::now();
        let made = self.instantiate().inspect_err(|_| call.fuel = 0);
        call.deadline = call.deadline.and_then(|deadline| deadline.checked_add(start.elapsed()));
        Ok(made?.0)
    }
}

fn lacking_exports(component: &Component) -> String {
    let ty = component.component_type();
    match ty.exports(component.engine()).find(|(name, _)| name.starts_with("wardian:module/guest@")) {
        Some((found, _)) => {
            format!("expected the export `{GUEST}`, found `{found}`; the module {NEEDS_NEWER}")
        }
        None => format!(
            "its code does not export `{GUEST}`; in Rust, call `wardian_sdk::module!` and run `wardian build`"
        ),
    }
}

impl Code for WasmModule {
    fn describe(&self) -> Result<Declaration, Trap> {
        with_stack(|| {
            let (instance, declared) = self.instantiate()?;
            // It spares the first tick a start, which for an interpreter is long.
            self.keep(instance);
            Ok(declared.into())
        })
    }

    fn run_system(&self, call: &mut Call, system: u32) -> Returned<()> {
        let clock = call.clock.into();
        self.run(call, [system.into(), 0], |exports, store| {
            exports.guest.call_run_system(store, system, clock)
        })
    }

    fn run_handler(&self, call: &mut Call, handler: u32, delivery: Delivery) -> Returned<Handled> {
        let (clock, Delivery { target, event, components }) = (call.clock.into(), delivery);
        let handled = self.run(call, [1 << 32 | u64::from(handler), target], |exports, store| {
            exports.guest.call_run_handler(store, handler, clock, target, event, components)
        });
        Ok(handled?.map(Into::into))
    }

    fn takes_bursts(&self) -> bool {
        self.module.takes_bursts()
    }

    fn run_burst(&self, call: &mut Call, handler: u32, burst: &Burst) -> Result<bool, Trap> {
        let (clock, Burst { targets, events, components }) = (call.clock.into(), burst);
        self.run(call, [0; 2], |exports, store| {
            let Some(bursts) = &exports.bursts else { return Ok(false) };
            let is_alike = bursts.call_run_burst(&mut *store, handler, clock, targets, events, components)?;
            // Seeds depend on an event's target, which the host does not know here.
            Ok(is_alike && !store.data().wasi.has_drawn_seeds())
        })
    }

    fn run_listener(&self, call: &mut Call, listener: u32, changes: &[u8]) -> Returned<()> {
        let clock = call.clock.into();
        self.run(call, [2 << 32 | u64::from(listener), 0], |exports, store| {
            exports.guest.call_run_listener(store, listener, clock, changes)
        })
    }

    fn migrate(&self, migration: u32, rows: &[u8], fuel: &mut u64) -> Returned<Vec<u8>> {
        with_stack(|| {
            let mut instance = self.idle.take().map_or_else(|| self.instantiate().map(|made| made.0), Ok)?;
            let migrated = instance.run_alone(fuel, self.limits.time, |exports, store| {
                exports.guest.call_migrate(store, migration, rows)
            })?;
            self.keep(instance);
            Ok(migrated)
        })
    }
}
