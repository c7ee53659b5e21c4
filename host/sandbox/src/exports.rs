//! Finds the interfaces that a module exports, of which some are optional.

use wasmtime::component::InstancePre;
use wasmtime::{Engine, Result, Store};

use crate::bindings::{bursts, guest};
use crate::instance::State;

pub(crate) const GUEST: &str = "wardian:module/guest@0.1.0";
const BURSTS: &str = "wardian:module/bursts@0.1.0";

/// A linked module, ready to be instantiated.
pub(crate) struct Linked {
    module: InstancePre<State>,
    guest: guest::GuestIndices,
    bursts: Option<bursts::GuestIndices>,
}

/// The functions of one instance.
pub(crate) struct Exports {
    pub guest: guest::Guest,
    pub bursts: Option<bursts::Guest>,
}

impl Linked {
    pub fn new(module: InstancePre<State>) -> Result<Self, String> {
        let unfit = |name, why| format!("its exports do not match `{name}`: {why:#}; rebuild it");
        let guest = guest::GuestIndices::new(&module).map_err(|why| unfit(GUEST, why))?;
        let bursts =
            module.component().get_export_index(None, BURSTS).map(|_| bursts::GuestIndices::new(&module));
        Ok(Self { guest, bursts: bursts.transpose().map_err(|why| unfit(BURSTS, why))?, module })
    }

    pub fn engine(&self) -> &Engine {
        self.module.engine()
    }

    pub fn takes_bursts(&self) -> bool {
        self.bursts.is_some()
    }

    pub fn instantiate(&self, store: &mut Store<State>) -> Result<Exports> {
        let instance = self.module.instantiate(&mut *store)?;
        let guest = self.guest.load(&mut *store, &instance)?;
        let bursts = self.bursts.as_ref().map(|bursts| bursts.load(store, &instance)).transpose()?;
        Ok(Exports { guest, bursts })
    }
}
