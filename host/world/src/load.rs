//! From modules' files to a world that is ready to run.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use wardian_abi::{Clock, Declaration};
use wardian_store::{Schema, Store};

use crate::assembly::Assembly;
use crate::content::{Package, Policy, Problem, load_order};
use crate::crew::Crew;
use crate::image::Image;
use crate::runtime::Core;
use crate::types::Types;
use crate::{Code, Limits, Runtime, Totals};

pub(crate) type Described = Result<(Arc<dyn Code>, Declaration), String>;
type LazyCode = LazyLock<Described, Box<dyn FnOnce() -> Described + Send>>;

/// A module that may be loaded. Clones share its code.
#[derive(Clone)]
pub struct Candidate {
    /// Its files.
    pub package: Package,
    pub(crate) code: Option<Arc<LazyCode>>,
}

impl Candidate {
    /// One that has no code.
    pub fn data(package: Package) -> Self {
        Self { package, code: None }
    }

    /// `code` is called only if the module is chosen, so a file that the policy refuses never runs.
    pub fn with_code(
        package: Package,
        code: impl FnOnce() -> Result<Arc<dyn Code>, String> + Send + 'static,
    ) -> Self {
        let describe = || {
            let code = code()?;
            let declared =
                code.describe().map_err(|trap| format!("its code failed to describe itself: {trap}"))?;
            Ok((code, declared))
        };
        Self { package, code: Some(Arc::new(LazyLock::new(Box::new(describe)))) }
    }
}

/// The settings of a load.
#[derive(Clone, Default)]
pub struct Loader {
    /// The modules' budgets.
    pub limits: Limits,
    /// Those of all of them together.
    pub totals: Totals,
    /// What the operator decides. Its limits are laid over those above.
    pub policy: Policy,
    /// Keys every stream of random numbers.
    pub seed: u64,
    /// The threads that run a tick, with the one that calls it.
    pub threads: usize,
    /// Makes an absent dependency a warning.
    pub ignore_missing: bool,
    /// Leaves out each module that has an error, and those that need it.
    pub keep_going: bool,
    /// Tries each run on a fresh instance too.
    pub check_purity: bool,
    /// Runs the functions that are for replicas, in place of those for the authority.
    pub is_replica: bool,
}

impl Loader {
    /// Loads what it can and reports all that is wrong, without running any system.
    ///
    /// `problems` must be the list that reading the modules added to. Unless `keep_going`, a
    /// result that comes with an error is fit only to be looked at.
    pub fn load(&self, candidates: Vec<Candidate>, problems: &mut Vec<Problem>) -> Runtime {
        self.load_for(None, candidates, problems)
    }

    /// The same, for a world that is to [restore](Runtime::restore) a whole image. It has that one's seed.
    pub fn load_for(
        &self,
        image: Option<&Image>,
        mut candidates: Vec<Candidate>,
        problems: &mut Vec<Problem>,
    ) -> Runtime {
        loop {
            let (known, core) =
                (problems.len(), self.core(image.map_or(self.seed, |image| image.state.seed)));
            let mut types = Types::new(&core.store);
            image.into_iter().for_each(|image| image.furnish(&core, &mut types));
            let runtime = self.assemble(Assembly::new(Arc::new(core), types, None), &candidates, problems);
            let blamed = problems[known..].iter().filter(|problem| self.keep_going && problem.is_error());
            let blamed: BTreeSet<_> = blamed.filter_map(|problem| problem.module.clone()).collect();
            if candidates.extract_if(.., |one| blamed.contains(&one.package.manifest.name)).count() == 0 {
                let switched = runtime.store.switch(Vec::new(), &runtime.types.components, || true);
                switched.expect("it converts nothing, so nothing can be stale");
                runtime.take_up_store(None);
                return runtime;
            }
            // The next round gives the warnings that still hold.
            problems.extract_if(known.., |problem| !problem.is_error()).for_each(drop);
        }
    }

    /// Makes the successor of a runtime, which may go on running meanwhile. Nothing can be seen of it
    /// before its [`Handover`](crate::Handover). It also has a place for values of the types `kept`.
    pub fn relink(
        &self,
        running: &Runtime,
        candidates: &[Candidate],
        kept: &[Arc<Schema>],
        problems: &mut Vec<Problem>,
    ) -> Runtime {
        let mut types = running.types.afresh();
        types.keep(&running.store, kept.iter().map(|schema| (schema.clone(), 0)));
        let assembly = Assembly::new(running.core.clone(), types, Some(running.planned.clone()));
        self.assemble(assembly, candidates, problems)
    }

    fn assemble(&self, assembly: Assembly, candidates: &[Candidate], problems: &mut Vec<Problem>) -> Runtime {
        let packages = candidates.iter().map(|candidate| candidate.package.clone()).collect();
        let modules = load_order(packages, &self.policy, &self.limits, self.ignore_missing, problems);
        assembly.finish(self, modules, candidates, problems)
    }

    fn core(&self, seed: u64) -> Core {
        Core {
            store: Store::new(self.limits.transaction),
            limits: self.limits.clone(),
            totals: self.policy.totals_for(&self.totals),
            seed,
            is_replica: self.is_replica,
            runs_init: true.into(),
            restores: 0.into(),
            dormant: Mutex::default(),
            tape: Default::default(),
            probe: Default::default(),
            checks_purity: self.check_purity,
            crew: Crew::new(self.threads),
            roster: Mutex::default(),
            sector_changes: Mutex::default(),
            conduct: Default::default(),
            ledger: Mutex::default(),
            clock: Mutex::new(Clock { tick: 0, dt: 0.0, elapsed: 0.0 }),
            post: Mutex::default(),
            journal: Mutex::default(),
        }
    }
}
