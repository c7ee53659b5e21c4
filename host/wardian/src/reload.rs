//! Loading, replacing and unloading modules while the game runs.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use wardian_store::Schema;
use wardian_world::Handover;
use wardian_world::content::{printable, suggest};

use crate::lineup::Lineup;
use crate::recording::reload_entry;
use crate::sources::{Offer, Source, candidates};
use crate::{Host, LoadError, Plan, Problem};

/// What messages call the reload as a whole.
const RELOAD: &str = "reload";
/// As much as a main thread has, on which the first load runs.
pub(crate) const STACK: usize = 8 << 20;

/// Changes to the set of modules, which take effect together or not at all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reload {
    offer: Offer,
    /// Those that may replace nothing.
    additions: Offer,
    unloads: Vec<String>,
    /// Types that no module declares, whose values are to have a place.
    kept: Vec<Arc<Schema>>,
}

impl Reload {
    /// One that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads a `.wasm` file, a module's folder, or a folder of those. Each replaces the loaded module of its name.
    pub fn load(mut self, path: impl Into<PathBuf>) -> Self {
        self.offer.paths.push(path.into());
        self
    }

    /// As [`load`](Self::load), but it is an error if a module of that name stays loaded. Use this for a file
    /// whose author should not be able to take another module's place, and with it its data and grants.
    pub fn load_new(mut self, path: impl Into<PathBuf>) -> Self {
        self.additions.paths.push(path.into());
        self
    }

    /// Loads the bytes of a `.wasm` file. `origin` is what messages call it.
    pub fn load_bytes(mut self, origin: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.offer.files.push((origin.into(), wasm.into()));
        self
    }

    /// Unloads a module. Its data, timers and queued events stay, and are there when it is loaded again.
    pub fn unload(mut self, module: &str) -> Self {
        self.unloads.push(module.to_ascii_lowercase());
        self
    }

    fn link(self, running: &Lineup) -> Linked {
        let (setup, mut problems) = (&running.setup, Vec::new());
        let offered = setup.read(&self.offer, &mut problems);
        let is_replaced =
            |name: &String| offered.iter().any(|new| new.candidate.package.manifest.name == *name);
        let stays = |(name, source): &(&String, &Source)| {
            source.candidate.package.is_trusted || !(is_replaced(name) || self.unloads.contains(name))
        };
        let mut sources: Vec<_> =
            running.sources.iter().filter(stays).map(|(_, source)| source.clone()).collect();
        sources.extend(offered.iter().cloned().chain(setup.read(&self.additions, &mut problems)));
        let is_back = |name: &&String| {
            sources
                .iter()
                .map(|source| &source.candidate.package)
                .any(|it| !it.is_trusted && it.manifest.name == **name)
        };
        let unloads = self.unloads.iter().filter(|name| !is_back(name));
        problems.extend(unloads.filter_map(|name| {
            check_unload(name, running, &sources).err().map(|why| Problem::error(RELOAD, why))
        }));

        let runtime = (!problems.iter().any(Problem::is_error))
            .then(|| setup.loader.relink(&running.runtime, &candidates(&sources), &self.kept, &mut problems));
        match runtime.filter(|_| !problems.iter().any(Problem::is_error)) {
            Some(runtime) => {
                Ok(Arc::new(Lineup::new(runtime, running.types.afresh(), sources, problems, setup.clone())))
            }
            None => Err(problems
                .into_iter()
                .filter(|one| one.is_error() || !running.problems.contains(one))
                .collect::<Vec<_>>()
                .into()),
        }
    }
}

fn check_unload(name: &str, running: &Lineup, staying: &[Source]) -> Result<(), String> {
    let Some(source) = running.sources.get(name) else {
        let guess = suggest(name, running.sources.keys().map(String::as_str))
            .map(|close| format!("; did you mean `{close}`?"));
        return Err(format!("no module `{}` is loaded{}", printable(name), guess.unwrap_or_default()));
    };
    if source.candidate.package.is_trusted {
        return Err(format!("`{name}` is linked into the game, and cannot be unloaded"));
    }
    let manifests = staying.iter().map(|source| &source.candidate.package.manifest);
    let dependents =
        manifests.filter(|it| it.dependencies.iter().any(|needed| needed.name == name && !needed.optional));
    match Vec::from_iter(dependents.map(|manifest| format!("`{}`", manifest.name))).join(", ") {
        none if none.is_empty() => Ok(()),
        names => {
            Err(format!("`{name}` cannot be unloaded, since it is needed by {names}; unload those with it"))
        }
    }
}

type Linked = Result<Arc<Lineup>, LoadError>;

/// A [`Reload`] that another thread reads, compiles and links while ticks go on. Dropping it calls it off.
#[must_use = "nothing changes until it is given to `Host::apply`"]
pub struct Prepared {
    /// The lineup that it is to follow.
    base: Weak<Lineup>,
    thread: Option<JoinHandle<Linked>>,
    /// Until the thread has been joined, what to say if it gives nothing.
    linked: Linked,
    /// The new access and the losses that the operator has agreed to.
    pub(crate) approved: HashSet<String>,
    held_back: Option<Plan>,
}

impl Prepared {
    pub(crate) fn start(running: &Arc<Lineup>, reload: Reload) -> Self {
        let (base, running) = (Arc::downgrade(running), running.clone());
        let thread = thread::Builder::new()
            .name("wardian-reload".into())
            .stack_size(STACK)
            .spawn(move || reload.link(&running));
        let linked = Err(refused(match &thread {
            Ok(_) => "the thread that prepared it has panicked".into(),
            Err(why) => format!("no thread can be started for it: {why}"),
        }));
        Self { base, thread: thread.ok(), linked, approved: HashSet::new(), held_back: None }
    }

    /// Whether [`Host::apply`] would not have to wait for it.
    pub fn is_ready(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// What to show the operator, if the last [`Host::apply`] failed only for want of approval. New access
    /// is asked about first, so there may be losses to approve after that.
    pub fn awaits_approval(&self) -> Option<&Plan> {
        self.held_back.as_ref()
    }

    /// Agrees to the [new access](Plan::new_access) and the [losses](Plan::losses) of a plan, and to no others.
    pub fn approve(&mut self, plan: &Plan) -> &mut Self {
        self.approved.extend(plan.new_access.iter().chain(&plan.losses).cloned());
        self
    }

    fn wait(&mut self, running: &Arc<Lineup>) -> Linked {
        if let Some(Ok(linked)) = self.thread.take().map(JoinHandle::join) {
            self.linked = linked;
        }
        match self.base.as_ptr() == Arc::as_ptr(running) {
            true => self.linked.clone(),
            false => Err(refused("the modules have changed since it was prepared; prepare it again".into())),
        }
    }

    pub(crate) fn dry_run(&mut self, running: &Arc<Lineup>) -> Result<Plan, LoadError> {
        let next = self.wait(running)?;
        Ok(hand_over(running, &next)?.plan)
    }

    /// Fails with an error for each thing in the plan that the operator has not agreed to.
    fn check_approval(&mut self, plan: &Plan) -> Result<(), LoadError> {
        let is_open = |what: &&String| !self.approved.contains(*what);
        let access = plan.new_access.iter().filter(is_open).map(|what| {
            let problem = Problem::error(RELOAD, format!("{what}, which its running version did not"));
            problem.with_help("it waits for the operator's approval")
        });
        let losses = plan.losses.iter().filter(is_open).map(|what| {
            let help = "keep the field as it was, rename it with `was`, write a migration, or have the operator approve the loss";
            Problem::error(RELOAD, what).with_help(help)
        });
        let objections: Vec<_> = access.chain(losses).collect();
        self.held_back = (!objections.is_empty()).then(|| plan.clone());
        if objections.is_empty() { Ok(()) } else { Err(objections.into()) }
    }
}

fn refused(why: String) -> LoadError {
    vec![Problem::error(RELOAD, why)].into()
}

fn hand_over<'a>(running: &'a Lineup, next: &'a Lineup) -> Result<Handover<'a>, LoadError> {
    let mut handover = Handover::new(&running.runtime, &next.runtime)?;
    handover
        .plan
        .warnings
        .extend(next.problems.iter().filter(|one| !running.problems.contains(one)).cloned());
    Ok(handover)
}

impl Host {
    /// Starts on a reload in the background. Go on ticking until it [is ready](Prepared::is_ready).
    pub fn prepare(&self, reload: Reload) -> Prepared {
        Prepared::start(&self.lineup, reload)
    }

    /// Says what a reload would change and what would be lost. It runs the migrations on copies, so it
    /// fails where [`apply`](Self::apply) would.
    pub fn dry_run(&mut self, prepared: &mut Prepared) -> Result<Plan, LoadError> {
        prepared.dry_run(&self.lineup)
    }

    /// Switches to the prepared modules, upgrades their data in one transaction, and runs the `init`
    /// systems of those that are new to this world. After an error the old ones go on, with their data untouched.
    ///
    /// Scenes that are still loading are finished first, and an open transaction loses a conflict.
    pub fn apply(&mut self, prepared: &mut Prepared) -> Result<Plan, LoadError> {
        prepared.held_back = None;
        let (running, next) = (self.lineup.clone(), prepared.wait(&self.lineup)?);
        prepared.check_approval(&running.runtime.plan_for(&next.runtime))?;
        running.runtime.finish_sector_changes();
        let handover = hand_over(&running, &next)?;
        prepared.check_approval(&handover.plan)?;
        let plan = self.switch_to(&next, handover)?;
        prepared.linked = Err(refused("it has been applied already".into()));
        self.lineup.runtime.init();
        Ok(plan)
    }

    fn switch_to(&mut self, next: &Arc<Lineup>, handover: Handover) -> Result<Plan, LoadError> {
        let plan = self.world.supersede(next, || handover.complete(|| reload_entry(&self.lineup, next)))?;
        let former = std::mem::replace(&mut self.lineup, next.clone());
        self.keep_originals(&former);
        Ok(plan)
    }

    /// Needs no approval, and runs no `init`.
    pub(crate) fn reload_unasked(&mut self, reload: Reload) -> Result<(), LoadError> {
        let (running, next) = (self.lineup.clone(), self.prepare(reload).wait(&self.lineup)?);
        running.runtime.finish_sector_changes();
        self.switch_to(&next, hand_over(&running, &next)?).map(drop)
    }

    pub(crate) fn relink_with(&mut self, kept: Vec<Arc<Schema>>) -> Result<(), LoadError> {
        self.reload_unasked(Reload { kept, ..Reload::default() })
    }

    /// Loads or reloads a `.wasm` file, a module's folder, or a folder of those, and waits for that.
    /// What needs approval is refused.
    pub fn load(&mut self, path: impl Into<PathBuf>) -> Result<Plan, LoadError> {
        self.apply(&mut self.prepare(Reload::new().load(path)))
    }

    /// Unloads a module, unless others need it. Its data stays.
    pub fn unload(&mut self, module: &str) -> Result<Plan, LoadError> {
        self.apply(&mut self.prepare(Reload::new().unload(module)))
    }
}
