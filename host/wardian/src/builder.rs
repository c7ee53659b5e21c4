//! Choosing the modules and settings of a host.

use std::path::PathBuf;
use std::sync::Arc;

use wardian_sandbox::Settings;
use wardian_world::Loader;

use crate::lineup::Lineup;
use crate::sources::{Offer, Setup, candidates};
use crate::types::Types;
use crate::{Check, Host, Limits, LoadError, Module, Policy, Problem, Totals, World};

/// Made by [`Host::builder`]. The order in which modules are given does not matter.
#[derive(Default)]
#[must_use]
pub struct Builder {
    native: Vec<Module>,
    offer: Offer,
    loader: Loader,
    cross_platform: bool,
    cache: Option<PathBuf>,
}

impl Builder {
    /// Links in a module. It is trusted: it runs outside the sandbox, and has no budget.
    pub fn native(mut self, module: Module) -> Self {
        self.native.push(module);
        self
    }

    /// Loads a `.wasm` file, a module's folder, or a folder of those.
    pub fn load(mut self, path: impl Into<PathBuf>) -> Self {
        self.offer.paths.push(path.into());
        self
    }

    /// Loads the bytes of a `.wasm` file. `origin` is what messages call it.
    pub fn load_bytes(mut self, origin: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.offer.files.push((origin.into(), wasm.into()));
        self
    }

    /// Keys the modules' random numbers. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.loader.seed = seed;
        self
    }

    /// Runs ticks on so many threads, with the one that calls `tick`. The default is 1, and the most 256.
    /// No result depends on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.loader.threads = threads.min(256);
        self
    }

    /// Sets the budgets of the sandboxed modules.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.loader.limits = limits;
        self
    }

    /// Sets the budgets of all of them together.
    pub fn totals(mut self, totals: Totals) -> Self {
        self.loader.totals = totals;
        self
    }

    /// Sets what the operator decides. Its limits are laid over [`Builder::limits`] and [`Builder::totals`].
    pub fn policy(mut self, policy: Policy) -> Self {
        self.loader.policy = policy;
        self
    }

    /// Makes an absent dependency a warning, and leaves out the prefabs that need it.
    pub fn ignore_missing(mut self, ignore_missing: bool) -> Self {
        self.loader.ignore_missing = ignore_missing;
        self
    }

    /// Starts without the modules that fail to load, and those that need them. Their errors are
    /// in [`Host::problems`].
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.loader.keep_going = keep_going;
        self
    }

    /// Gives the NaNs that sandboxed modules compute the same bits on every processor, which games
    /// in lockstep need. It slows floating-point code.
    pub fn cross_platform(self, cross_platform: bool) -> Self {
        Self { cross_platform, ..self }
    }

    /// Keeps compiled code in this folder, so that the next start is quick. Whoever can write there
    /// can run code in the game, so it must not be a folder that modules are unpacked into.
    pub fn cache(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache: Some(dir.into()), ..self }
    }

    /// Tries each run of a sandboxed module on a fresh instance first, and names in [`ModuleReport::impure`]
    /// a module that then does something else. Ticks take several times as long, and no result changes.
    ///
    /// [`ModuleReport::impure`]: crate::ModuleReport::impure
    pub fn check_purity(mut self, check_purity: bool) -> Self {
        self.loader.check_purity = check_purity;
        self
    }

    /// Loads the modules, and runs their `init` systems.
    pub fn build(self) -> Result<Host, LoadError> {
        let lineup = self.lineup();
        if !lineup.setup.loader.keep_going && lineup.problems.iter().any(Problem::is_error) {
            return Err(lineup.problems.into());
        }
        lineup.runtime.init();
        let world = World::new(lineup);
        Ok(Host { lineup: world.lineup(), world, frames: Default::default() })
    }

    /// Loads the modules only to say what they hold and what is wrong with them. No system runs.
    pub fn check(self) -> Check {
        Check(Arc::new(self.lineup()))
    }

    fn lineup(self) -> Lineup {
        let Self { native, offer, loader, cross_platform, cache } = self;
        let idle_memory = loader.policy.totals(&loader.totals).memory;
        let setup = Setup::new(loader, Settings { canonical_nans: cross_platform, cache, idle_memory });
        let (mut problems, mut types) = (Vec::new(), Types::default());
        let mut sources = setup.read(&offer, &mut problems);
        sources.extend(
            (1..)
                .zip(native)
                .filter_map(|(number, module)| setup.link_in(number, module, &mut types, &mut problems)),
        );
        let runtime = setup.loader.load(candidates(&sources), &mut problems);
        Lineup::new(runtime, types, sources, problems, Arc::new(setup))
    }
}
