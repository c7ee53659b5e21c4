//! Puts modules that are in order together: their types, their functions, and then their prefabs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use wardian_abi::Declaration;
use wardian_store::Store;

use crate::content::{Modules, Package, Prefabs, Problem};
use crate::declare::{Mention, bind_type, declare_types, shadowing};
use crate::journal::tame;
use crate::link::{Linked, Linker};
use crate::load::Described;
use crate::migration::Migrations;
use crate::module::Module;
use crate::placement::Complaint;
use crate::runtime::Core;
use crate::schedule::Schedule;
use crate::types::Types;
use crate::{Candidate, Code, Limits, Loader, Runtime};

/// The most errors, and the most warnings, about one module's types.
const MOST_TOLD: usize = 50;

static RUNTIMES: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Assembly {
    core: Arc<Core>,
    types: Types,
    running: Arc<Schedule>,
    linked: Linked,
    migrations: Migrations,
    warnings: Vec<Problem>,
}

impl Assembly {
    pub fn new(core: Arc<Core>, types: Types, running: Option<Arc<Schedule>>) -> Self {
        let (linked, migrations, warnings) = Default::default();
        Self { core, types, running: running.unwrap_or_default(), linked, migrations, warnings }
    }

    pub fn finish(
        mut self,
        loader: &Loader,
        mut modules: Modules,
        candidates: &[Candidate],
        problems: &mut Vec<Problem>,
    ) -> Runtime {
        let codes: HashMap<_, _> =
            candidates.iter().map(|one| (Arc::as_ptr(&one.package.manifest), &one.code)).collect();
        let code_of = |package: &Package| Some(&***codes[&Arc::as_ptr(&package.manifest)].as_ref()?);
        let described: Vec<Option<&Described>> = modules.packages().iter().map(code_of).collect();
        let mut fail = |modules: &mut Modules, rank: usize, why: String| {
            problems.push(modules.blame(rank, tame(&why)));
            modules.mark_broken(rank);
        };

        let mut mentions = Vec::new();
        for (rank, described) in described.iter().enumerate() {
            let (package, limits) = (&modules.packages()[rank], modules.limits(rank));
            let declared = own_types(package, *described, limits, &mut self.types, &self.core.store);
            mentions.push(declared.map_err(|why| fail(&mut modules, rank, why)).ok());
        }
        let mut loaded = Vec::new();
        for (rank, (mentions, described)) in mentions.into_iter().zip(described).enumerate() {
            let module = loaded.push_mut(Arc::new(self.module(&modules, rank, described.is_some())));
            if let Some((mentions, Ok((code, declared)))) = mentions.zip(described) {
                let reasons = self.link(module, &modules, mentions, code, declared).err().unwrap_or_default();
                reasons.into_iter().take(MOST_TOLD).for_each(|why| fail(&mut modules, rank, why));
            }
        }
        problems.append(&mut self.warnings);
        self.into_runtime(loader, &modules, loaded, problems)
    }

    fn module(&self, modules: &Modules, rank: usize, has_code: bool) -> Module {
        let Package { manifest, origin, sha256, is_trusted, .. } = &modules.packages()[rank];
        Module {
            manifest: manifest.clone(),
            origin: origin.clone(),
            sha256: *sha256,
            rank,
            is_trusted: *is_trusted,
            is_stranger: has_code && !is_trusted,
            rights: modules.rights(rank).clone(),
            limits: modules.limits(rank).clone(),
            standing: self.core.roster.lock().standing(&manifest.name),
        }
    }

    fn link(
        &mut self,
        module: &Arc<Module>,
        modules: &Modules,
        mentions: Vec<Mention>,
        code: &Arc<dyn Code>,
        declared: &Declaration,
    ) -> Result<(), Vec<String>> {
        let (of_code, rank) = (mentions.iter().take(declared.schemas.len()), module.rank);
        let shadows =
            of_code.filter_map(|mention| shadowing(mention, rank, modules, &self.types)).take(MOST_TOLD);
        self.warnings.extend(shadows.map(|why| modules.blame(rank, tame(&why)).into_warning()));

        let (mut bound, mut unbound) = (Vec::new(), Vec::new());
        for mention in mentions {
            match bind_type(mention, rank, modules, &mut self.types, &self.core.store) {
                Ok(one) => bound.push(one),
                Err(why) => unbound.push(why),
            }
        }
        if !unbound.is_empty() {
            return Err(unbound);
        }
        let mut linker = Linker::new(module, code, bound, &self.core, &self.running);
        let linked = linker.link(declared).map_err(|why| vec![why])?;
        self.migrations.add(module, code, &declared.migrations, &self.types).map_err(|why| vec![why])?;
        self.warnings.extend(module.rights.unknown_disabled(linker.names.iter().map(String::as_str)));
        self.linked.systems.extend(linked.systems);
        self.linked.handlers.extend(linked.handlers);
        self.linked.listeners.extend(linked.listeners.into_iter().filter(|one| !one.function.is_disabled));
        Ok(())
    }

    fn into_runtime(
        self,
        loader: &Loader,
        modules: &Modules,
        loaded: Vec<Arc<Module>>,
        problems: &mut Vec<Problem>,
    ) -> Runtime {
        let Self { core, types, migrations, linked: Linked { systems, handlers, mut listeners }, .. } = self;
        let working = loaded.iter().filter(|module| !modules.is_broken(module.rank));
        let working_modules: HashMap<_, _> =
            working.map(|module| (module.name().into(), module.rank)).collect();
        // Others may place their functions beside those of a game's module, which its stand-in lacks.
        let mut whole_modules = working_modules.clone();
        whole_modules.retain(|_, rank| !modules.packages()[*rank].is_stand_in());
        let (systems, mut complaints) = (systems.into_iter().map(Arc::new).collect(), Vec::new());
        let of_events = (&Vec::from_iter(&handlers)[..], types.events.len());
        let (schedule, order) = Schedule::plan(systems, of_events, &whole_modules, &mut complaints);
        problems.extend(complaints.into_iter().map(|complaint| explain(complaint, modules)));

        let mut handlers: Vec<_> =
            handlers.into_iter().map(|one| Some(one).filter(|one| !one.function.is_disabled)).collect();
        let handlers =
            order.iter().map(|of_event| of_event.iter().filter_map(|at| handlers[*at].take()).collect());
        listeners.sort_by_key(|listener| listener.component.binding().index());
        let mut ranks = vec![None; loaded.iter().map(|module| module.id() + 1).max().unwrap_or(0)];
        loaded.iter().for_each(|module| ranks[module.id()] = Some(module.rank));

        let (components, planned) = (types.component_schemas(), Arc::new(schedule));
        let prefabs =
            Prefabs::resolve(modules, &components, &types.loaded_events(), loader.ignore_missing, problems);
        Runtime {
            core,
            first_resources: loader.policy.resource_rows(modules, &components, &prefabs, problems),
            prefabs,
            number: RUNTIMES.fetch_add(1, Ordering::Relaxed),
            strangers: loaded.iter().filter(|module| module.is_stranger).count(),
            modules: loaded,
            ranks,
            working_modules,
            migrations,
            schedule: Mutex::new(planned.clone()),
            planned,
            removed_systems: Mutex::default(),
            baselines: Mutex::default(),
            prefab_parts: Mutex::default(),
            handlers: handlers.collect(),
            subscribed: types.events.iter().map(|_| false.into()).collect(),
            listeners,
            types,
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
