//! The wasm back end: the contract's exports call the module, and it calls the imports.

use std::marker::PhantomData;
use std::sync::OnceLock;

use wardian_abi::bindings::exports::wardian::module::guest::Guest;
use wardian_abi::bindings::wardian::module::host;
use wardian_abi::{Clock, Declaration, Error, Handled, Imports, Reply};

use crate::Module;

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

impl<D: Define> Guest for Exports<D> {
    fn describe() -> Declaration {
        module::<D>().declaration().clone()
    }

    fn run_system(system: u32, clock: Clock) -> Result<(), String> {
        module::<D>().run_system(&mut Host, system, clock)
    }

    fn run_handler(
        handler: u32,
        clock: Clock,
        target: u64,
        event: Vec<u8>,
        components: Vec<u8>,
    ) -> Result<Handled, String> {
        module::<D>().run_handler(&mut Host, handler, clock, target, &event, &components)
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
    forward! {
        get(target: u64, schema: u32) -> Option<Vec<u8>>;
        exists(target: u64) -> bool;
        apply(commands: &[u8]) -> Result<(), Error>;
        reserve_ids(count: u32) -> Result<u64, Error>;
        send_now(target: u64, schema: u32, event: &[u8]) -> Result<Reply, Error>;
        write_batch(query: u32, term: u32, data: &[u8]) -> Result<(), Error>;
        find_prefab(name: &str) -> Option<u64>;
        prefabs_with(schema: u32) -> Vec<u64>;
        random() -> u64;
        log(level: u32, message: &str) -> ();
    }

    fn next_batch(&mut self, query: u32, position: u64, batch: &mut Vec<u8>) {
        // Freed first, the old batch's memory takes the new one while it is still in the cache.
        *batch = Vec::new();
        *batch = host::next_batch(query, position);
    }
}
