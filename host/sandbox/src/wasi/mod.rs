//! Stand-ins for WASI 0.2, so that ordinary toolchains work. None of them reaches outside the game.

mod clocks;
mod output;
mod random;
mod refusals;
mod streams;

use wardian_abi::Clock;
use wardian_world::Trap;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentNamedList, Lift, Linker, LinkerInstance, Lower, Resource, ResourceType,
};
use wasmtime::{Result, StoreContextMut};

use self::output::Output;
use self::random::Seeds;
use crate::imports::charge;
use crate::instance::State;

/// The fuel of any call, as for the host's own functions.
const CALL: u64 = 300;

/// What an instance's stand-ins remember. None of it outlasts a run.
#[derive(Default)]
pub(crate) struct Wasi {
    pub output: Output,
    seeds: Seeds,
    /// The game's time in seconds, or 0 outside a run.
    elapsed: f64,
}

impl Wasi {
    pub fn begin(&mut self, clock: Clock, subject: [u64; 2]) {
        (self.elapsed, self.seeds) = (clock.elapsed, Seeds::of(clock.tick, subject));
    }

    pub fn has_drawn_seeds(&self) -> bool {
        self.seeds.position > 0
    }
}

/// Every kind of WASI resource. The host keeps nothing for one: only an output stream's number
/// has a meaning.
struct Thing;

type Handle = Resource<Thing>;
type Store<'a, 'b> = &'a mut StoreContextMut<'b, State>;

/// One function that a module imports.
struct Import<'a, 'b> {
    instance: &'a mut LinkerInstance<'b, State>,
    /// As in `io/streams`.
    interface: &'a str,
    name: &'a str,
}

/// None if the function is not of this family.
type Defined = Option<Result<()>>;

impl Import<'_, '_> {
    fn serve<Params, Results>(
        &mut self,
        serve: impl Fn(Store, Params) -> Result<Results> + Send + Sync + 'static,
    ) -> Result<()>
    where
        Params: ComponentNamedList + Lift + 'static,
        Results: ComponentNamedList + Lower + 'static,
    {
        self.instance.func_wrap(self.name, move |mut store, params| {
            charge(&mut store, CALL)?;
            serve(&mut store, params)
        })
    }

    /// A toolchain imports all that its library might use, so only a call is a fault.
    fn trap(&mut self) -> Result<()> {
        let name = format!("wasi:{}#{}", self.interface, self.name);
        self.instance.func_new(self.name, move |_, _, _, _| {
            let message =
                format!("it called `{name}`, which the sandbox does not offer; use the host's functions");
            Err(Trap::new(message).into())
        })
    }
}

/// Adds the WASI that `component` imports, under the very names that it uses, so any 0.2.x links.
pub(crate) fn extend(linker: &Linker<State>, component: &Component) -> Result<Linker<State>> {
    let (engine, mut linker) = (component.engine(), linker.clone());
    for (full_name, import) in component.component_type().imports(engine) {
        let versioned = full_name.strip_prefix("wasi:").and_then(|rest| rest.split_once("@0.2."));
        let (Some((interface, _)), ComponentItem::ComponentInstance(items)) = (versioned, import.ty) else {
            continue;
        };
        let instance = &mut linker.instance(full_name)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Thing>(), |mut store, _| {
                        charge(&mut store, CALL)
                    })?;
                }
                ComponentItem::ComponentFunc(_) => {
                    let mut import = Import { instance, interface, name };
                    let families = [streams::define, clocks::define, random::define, refusals::define];
                    let defined = families.into_iter().find_map(|define| define(&mut import));
                    defined.unwrap_or_else(|| import.trap())?;
                }
                _ => {}
            }
        }
    }
    Ok(linker)
}
