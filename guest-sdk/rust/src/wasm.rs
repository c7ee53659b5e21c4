//! The wasm back end: the contract's exports call the module, and it calls the imports.

use std::marker::PhantomData;
use std::sync::OnceLock;

use wardian_abi::bindings::exports::wardian::module::{bursts, guest};
use wardian_abi::bindings::wardian::module::host;
use wardian_abi::{Clock, Declaration, Handled, Imports};

use crate::Module;
use crate::cx::Run;

/// What `module!` implements.
pub trait Define {
    /// Makes the module.
    fn module() -> Module;
}

/// The exports of the module that `D` defines.
pub struct Exports<D>(PhantomData<D>);

fn module<D: Define>() -> &'static Module {
    static MODULE: OnceLock<Module> = OnceLock::new();
    MODULE.get_or_init(|| {
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(|at| format!(" (at {}:{})", at.file(), at.line()));
            host::panicking(&format!(
                "{}{}",
                panic.payload_as_str().unwrap_or("it panicked"),
                place.unwrap_or_default()
            ));
        }));
        D::module()
    })
}

impl<D: Define> guest::Guest for Exports<D> {
    fn describe() -> Declaration {
        module::<D>().declaration().clone()
    }

    fn run_system(system: u32, clock: Clock) -> Result<(), String> {
        module::<D>().run_system(Run { host: &mut Host, clock, context: None }, system)
    }

    fn run_handler(
        handler: u32,
        clock: Clock,
        target: u64,
        event: Vec<u8>,
        components: Vec<u8>,
    ) -> Result<Handled, String> {
        module::<D>().run_handler(
            Run { host: &mut Host, clock, context: None },
            handler,
            target,
            &event,
            &components,
        )
    }

    fn run_listener(listener: u32, clock: Clock, changes: Vec<u8>) -> Result<(), String> {
        module::<D>().run_listener(Run { host: &mut Host, clock, context: None }, listener, &changes)
    }

    fn migrate(migration: u32, rows: Vec<u8>) -> Result<Vec<u8>, String> {
        module::<D>().migrate(migration, &rows)
    }
}

impl<D: Define> bursts::Guest for Exports<D> {
    fn run_burst(
        handler: u32,
        clock: Clock,
        targets: Vec<u64>,
        events: Vec<u8>,
        components: Vec<u8>,
    ) -> bool {
        let run = Run { host: &mut Host, clock, context: None };
        module::<D>().run_burst(run, handler, &targets, &events, &components)
    }
}

struct Host;

macro_rules! forward {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $ty),*) -> $result {
            host::$name($($argument),*)
        }
    )*};
}

impl Imports for Host {
    wardian_abi::plain_imports!(forward);

    fn next_batch(&mut self, query: u32, position: u64, sectors: Option<&[u64]>, batch: &mut Vec<u8>) {
        // Freed first, the old batch's memory takes the new one while it is still in the cache.
        *batch = Vec::new();
        *batch = host::next_batch(query, position, sectors);
    }
}
