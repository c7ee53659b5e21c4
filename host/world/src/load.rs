//! From packages to a world that is ready to run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use wardian_abi::{Clock, Declaration};
use wardian_store::Store;

use crate::content::{Modules, Package, Policy, Prefabs, Problem, load_order};
use crate::crew::Crew;
use crate::declare::{Mention, bind_type, declare_types, shadowing};
use crate::journal::tame;
use crate::link::{Linked, Linker};
use crate::module::Module;
use crate::placement::Complaint;
use crate::schedule::Schedule;
use crate::types::Types;
use crate::{Code, Limits, Runtime};

/// Turns a module's `.wasm` file into code, or says what is wrong with it.
pub type Compile<'a> = &'a dyn Fn(&[u8]) -> Result<Arc<dyn Code>, String>;

/// The settings of a load.
pub struct Loader<'a> {
    /// What makes code of wasm.
    pub compile: Compile<'a>,
    /// The code of the modules that are linked into the game, by their packages' origins.
    pub native: HashMap<String, Arc<dyn Code>>,
    /// The modules' budgets.
    pub limits: Limits,
    /// Those of all of them together.
    pub totals: crate::Totals,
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
}

/// The most errors, and the most warnings, about one module's types.
const MOST_TOLD: usize = 50;

static WORLDS: AtomicU64 = AtomicU64::new(0);

type Described = Result<(Arc<dyn Code>, Declaration), String>;

impl Loader<'_> {
    /// Loads what it can and reports all that is wrong, without running any system.
    ///
    /// `problems` must be the list that reading the packages added to. Unless `keep_going`, a
    /// result that comes with an error is fit only to be looked at.
    pub fn load(&self, mut packages: Vec<Package>, problems: &mut Vec<Problem>) -> Runtime {
        let described: HashMap<_, _> =
            packages.iter_mut().filter_map(|p| Some((p.origin.clone(), self.describe(p)?))).collect();
        if !self.keep_going {
            return self.assemble(
                load_order(packages, &self.policy, &self.limits, self.ignore_missing, problems),
                &described,
                problems,
            );
        }
        loop {
            let known = problems.len();
            let modules =
                load_order(packages.clone(), &self.policy, &self.limits, self.ignore_missing, problems);
            let runtime = self.assemble(modules, &described, problems);
            let blamed = problems[known..].iter().filter(|problem| problem.is_error());
            let blamed: BTreeSet<_> = blamed.filter_map(|problem| problem.module.clone()).collect();
            if packages.extract_if(.., |package| blamed.contains(&package.manifest.name)).count() == 0 {
                return runtime;
            }
            // The next round gives the warnings that still hold.
            problems.extract_if(known.., |problem| !problem.is_error()).for_each(drop);
        }
    }

    fn describe(&self, package: &mut Package) -> Option<Described> {
        let code = match self.native.get(&package.origin) {
            Some(native) => Ok(native.clone()),
            None => (self.compile)(&package.code.take()?),
        };
        Some(code.and_then(|code| match code.describe() {
            Ok(declaration) => Ok((code, declaration)),
            Err(trap) => Err(format!("its code failed to describe itself: {trap}")),
        }))
    }

    fn assemble(
        &self,
        mut modules: Modules,
        described: &HashMap<String, Described>,
        problems: &mut Vec<Problem>,
    ) -> Runtime {
        let store = Store::new(self.limits.transaction);
        let mut types = Types::new(&store);
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        let mut fail = |modules: &mut Modules, index: usize, why: String| {
            errors.push(modules.blame(index, tame(&why)));
            modules.mark_broken(index);
        };

        let mut mentions = Vec::new();
        for index in 0..modules.packages().len() {
            let package = &modules.packages()[index];
            let declared =
                own_types(package, described.get(&package.origin), modules.limits(index), &mut types, &store);
            mentions.push(declared.map_err(|why| fail(&mut modules, index, why)).ok());
        }
        let origins = types.seal(&store);

        let (mut loaded, mut all, mut streams) = (Vec::new(), Linked::default(), HashSet::new());
        for (index, mentions) in mentions.into_iter().enumerate() {
            let Package { manifest, origin, .. } = &modules.packages()[index];
            let module =
                Module { manifest: (**manifest).clone(), origin: origin.clone(), usage: Mutex::default() };
            if let Some((mentions, Ok((code, declared)))) = mentions.zip(described.get(&module.origin)) {
                let of_code = mentions.iter().take(declared.schemas.len());
                let shadows =
                    of_code.filter_map(|mention| shadowing(mention, index, &modules, &types)).take(MOST_TOLD);
                warnings.extend(shadows.map(|why| modules.blame(index, tame(&why)).into_warning()));

                let (mut bound, mut unbound) = (Vec::new(), Vec::new());
                for mention in mentions {
                    match bind_type(mention, index, &modules, &types, &store) {
                        Ok(one) => bound.push(one),
                        Err(why) => unbound.push(why),
                    }
                }
                let linked = match unbound.is_empty() {
                    true => Linker::new(index, &module.manifest.name, code, bound, &store, &mut streams)
                        .link(declared)
                        .map_err(|why| vec![why]),
                    false => Err(unbound),
                };
                let linked = linked.unwrap_or_else(|reasons| {
                    reasons.into_iter().take(MOST_TOLD).for_each(|why| fail(&mut modules, index, why));
                    Linked::default()
                });
                all.systems.extend(linked.systems);
                all.handlers.extend(linked.handlers);
                all.listeners.extend(linked.listeners);
            }
            loaded.push(module);
        }

        problems.extend(errors.into_iter().chain(warnings));

        let working = loaded.iter().enumerate().filter(|(index, _)| !modules.is_broken(*index));
        let working_modules = working.map(|(index, module)| (module.manifest.name.clone(), index)).collect();
        let (systems, mut complaints) = (all.systems.into_iter().map(Arc::new).collect(), Vec::new());
        let handlers = (&Vec::from_iter(&all.handlers)[..], types.events.len());
        let (schedule, order) = Schedule::plan(systems, handlers, &working_modules, &mut complaints);
        problems.extend(complaints.into_iter().map(|complaint| explain(complaint, &modules)));
        let mut handlers: Vec<_> = all.handlers.into_iter().map(Some).collect();
        let handlers =
            order.iter().map(|of_event| of_event.iter().filter_map(|at| handlers[*at].take()).collect());
        all.listeners.sort_by_key(|listener| listener.component.binding().index());
        all.listeners.iter().for_each(|listener| store.report_changes(listener.component.binding()));

        Runtime {
            schedule: Mutex::new(Arc::new(schedule)),
            handlers: handlers.collect(),
            listeners: all.listeners,
            subscribed: types.events.iter().map(|_| false.into()).collect(),
            prefabs: Prefabs::resolve(
                &modules,
                &types.component_schemas(),
                &types.events,
                self.ignore_missing,
                problems,
            ),
            store,
            limits: self.limits.clone(),
            totals: self.policy.totals(&self.totals),
            seed: self.seed,
            number: WORLDS.fetch_add(1, Ordering::Relaxed),
            modules: loaded,
            working_modules,
            types,
            origins,
            sector_changes: Mutex::default(),
            crew: Crew::new(self.threads),
            clock: Mutex::new(Clock { tick: 0, dt: 0.0, elapsed: 0.0 }),
            post: Mutex::default(),
            strikes: Mutex::default(),
            has_strikes: false.into(),
            journal: Mutex::default(),
        }
    }
}

fn explain(
    Complaint { module, message, help, hint, is_warning, .. }: Complaint,
    modules: &Modules,
) -> Problem {
    let problem = help.into_iter().fold(modules.blame(module, message).with_hint(hint), Problem::with_help);
    if is_warning { problem.into_warning() } else { problem }
}

/// Declares the types of a module's code and then of its manifest, so that the code's keep their indices.
fn own_types(
    package: &Package,
    described: Option<&Described>,
    limits: &Limits,
    types: &mut Types,
    store: &Store,
) -> Result<Vec<Mention>, String> {
    let of_code = described.map(|described| described.as_ref().map_err(String::clone)).transpose()?;
    let of_code = of_code.map_or(&[][..], |(_, declared)| &declared.schemas);
    let in_code: HashSet<_> = of_code.iter().map(|schema| schema.name.to_lowercase()).collect();
    if let Some(both) =
        package.manifest.components.iter().find(|schema| in_code.contains(&schema.name.to_lowercase()))
    {
        return Err(format!(
            "it declares `{}` twice, in its manifest and in its code; keep one of them",
            both.name
        ));
    }
    let schemas = of_code.iter().chain(&package.manifest.components).cloned().collect();
    declare_types(&package.manifest.name, schemas, limits, types, store)
}
