//! Choosing the modules and settings of a host.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use wardian_sandbox::{Sandbox, Settings};
use wardian_world::content::Reader;
use wardian_world::{Code, Loader};

use crate::assets::Assets;
use crate::native::Native;
use crate::types::Types;
use crate::{Check, Host, Limits, LoadError, Module, Policy, Problem, Totals, World};

/// Made by [`Host::builder`]. The order in which modules are given does not matter.
#[derive(Default)]
#[must_use]
pub struct Builder {
    native: Vec<Module>,
    paths: Vec<PathBuf>,
    files: Vec<(String, Vec<u8>)>,
    limits: Limits,
    totals: Totals,
    policy: Policy,
    seed: u64,
    threads: usize,
    ignore_missing: bool,
    keep_going: bool,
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
        self.paths.push(path.into());
        self
    }

    /// Loads the bytes of a `.wasm` file. `origin` is what messages call it.
    pub fn load_bytes(mut self, origin: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.files.push((origin.into(), wasm.into()));
        self
    }

    /// Keys the modules' random numbers. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs ticks on so many threads, with the one that calls `tick`. The default is 1, and the most 256.
    /// No result depends on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.min(256), ..self }
    }

    /// Sets the budgets of the sandboxed modules.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets the budgets of all of them together.
    pub fn totals(self, totals: Totals) -> Self {
        Self { totals, ..self }
    }

    /// Sets what the operator decides. Its limits are laid over [`Builder::limits`] and [`Builder::totals`].
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Makes an absent dependency a warning, and leaves out the prefabs that need it.
    pub fn ignore_missing(self, ignore_missing: bool) -> Self {
        Self { ignore_missing, ..self }
    }

    /// Starts without the modules that fail to load, and those that need them. Their errors are
    /// in [`Host::problems`].
    pub fn keep_going(self, keep_going: bool) -> Self {
        Self { keep_going, ..self }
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

    /// Loads the modules, and runs their `init` systems.
    pub fn build(self) -> Result<Host, LoadError> {
        let keep_going = self.keep_going;
        let Check { world, problems } = self.check();
        if !keep_going && problems.iter().any(Problem::is_error) {
            return Err(problems.into());
        }
        world.runtime().init();
        Ok(Host { world, problems, frames: Default::default() })
    }

    /// Loads the modules only to say what they hold and what is wrong with them. No system runs.
    pub fn check(self) -> Check {
        let Self {
            native: linked,
            paths,
            files,
            limits,
            totals,
            policy,
            seed,
            threads,
            ignore_missing,
            keep_going,
            cross_platform,
            cache,
        } = self;
        let mut problems = Vec::new();
        let reader = Reader::new(&policy, &limits);
        let mut packages = reader.discover(&paths, &mut problems);
        packages.extend(files.iter().filter_map(|(origin, wasm)| reader.wasm(origin, wasm, &mut problems)));

        let (mut native, mut types) = (HashMap::new(), Types::default());
        for (number, mut module) in (1..).zip(linked) {
            let origin = format!("<native module {number}>");
            let Some(mut package) = reader.files(&origin, module.take_files(), &mut problems) else {
                continue;
            };
            package.is_trusted = true;
            let name = &package.manifest.name;
            if let Err(why) = types.claim(name, &module) {
                problems.push(Problem::error(&origin, why).in_module(name));
                continue;
            }
            native.insert(origin, Arc::new(Native(module)) as Arc<dyn Code>);
            packages.push(package);
        }

        let settings =
            Settings { canonical_nans: cross_platform, cache, idle_memory: policy.totals(&totals).memory };
        let sandbox = LazyCell::new(|| Sandbox::new(settings));
        let compile = &|wasm: &[u8]| Ok(Arc::new(sandbox.as_ref()?.compile(wasm, &limits)?) as Arc<dyn Code>);
        let assets = Assets::take(&mut packages, &policy);
        let loader = Loader {
            compile,
            native,
            limits: limits.clone(),
            totals,
            policy,
            seed,
            threads,
            ignore_missing,
            keep_going,
        };
        let runtime = loader.load(packages, &mut problems);
        let assets = assets.of_loaded(&runtime.modules());
        Check { world: World::new(runtime, types, assets), problems }
    }
}
