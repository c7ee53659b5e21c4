//! Choosing the modules and settings of a host.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_sandbox::Settings;
use wardian_save::recording::{Opening, Player};
use wardian_save::{Intake, Vault};
use wardian_store::Entity;
use wardian_world::Loader;

use crate::lineup::Lineup;
use crate::sources::{Offer, Setup, candidates};
use crate::types::Types;
use crate::{Check, Host, Limits, LoadError, Module, Policy, Problem, Replay, Save, Share, Totals};

/// Made by [`Host::builder`]. The order in which modules are given does not matter.
#[derive(Default)]
#[must_use]
pub struct Builder {
    native: Vec<Module>,
    offer: Offer,
    loader: Loader,
    cross_platform: bool,
    cache: Option<PathBuf>,
    accepts_losses: bool,
    start: Start,
}

/// Where the world's first state comes from.
#[derive(Default)]
enum Start {
    #[default]
    Empty,
    Saved(Box<Save>),
    Shared(Share),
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

    /// The totals with what the policy says of them, as [`Save::open_within`] takes them.
    pub fn chosen_totals(&self) -> Totals {
        self.loader.policy.totals_for(&self.loader.totals)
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

    /// Starts from a saved world, with its seed, and not from an empty one. Its values are upgraded for the loaded
    /// modules, and those of missing modules are kept. [`Host::problems`] tells of both.
    pub fn resume(self, save: Save) -> Self {
        Self { start: Start::Saved(save.into()), ..self }
    }

    /// Runs some sectors of a world that several processes share through a database, and starts from what that
    /// has. Of this and [`resume`](Self::resume), the later counts.
    pub fn share(self, share: Share) -> Self {
        Self { start: Start::Shared(share), ..self }
    }

    /// Lets stored values lose the fields that their modules no longer have. Otherwise that is an error.
    pub fn accept_losses(self, accepts_losses: bool) -> Self {
        Self { accepts_losses, ..self }
    }

    /// Makes a world that mirrors another, through [`World::replica`](crate::World::replica). It runs the systems and
    /// handlers that are for replicas, and the ids of its own entities are none that an authority hands out.
    pub fn replica(mut self, is_replica: bool) -> Self {
        self.loader.is_replica = is_replica;
        self
    }

    /// Loads the modules, and runs the `init` systems of those that are new to the world.
    pub fn build(mut self) -> Result<Host, LoadError> {
        let start = std::mem::take(&mut self.start);
        let save = if let Start::Saved(save) = &start { Some(&**save) } else { None };
        let mut lineup = self.lineup(save, &BTreeMap::new()).unless_refused()?;
        save.map_or(Ok(()), |save| lineup.resume(save))?;
        let mut host = Host::new(lineup);
        match start {
            Start::Empty => host.lineup.runtime.init(),
            Start::Saved(_) => host.lineup.runtime.begin_newcomers(),
            Start::Shared(share) => {
                let origin = share.origin();
                host.join(share).map_err(|why| vec![Problem::quoting(&origin, &why)])?;
            }
        }
        Ok(host)
    }

    /// Loads the modules to run a recording from [`Host::record`] again. Give it the native modules, the policy and
    /// the limits that the recorded game had. The recording has the seed, and the modules that were reloaded.
    pub fn replay(mut self, recording: impl AsRef<Path>) -> Result<Replay, LoadError> {
        let (origin, vault) = (recording.as_ref().display().to_string(), Vault::default());
        let intake = Intake::new(self.chosen_totals().store_bytes, &vault);
        let opened = Player::open(recording.as_ref(), &intake);
        let (mut player, image) = opened.map_err(|why| vec![Problem::error(&origin, why.to_string())])?;
        let Opening { cross_platform, is_replica, removed_systems } = &player.opening;
        (self.cross_platform, self.loader.is_replica, self.accepts_losses) =
            (*cross_platform, *is_replica, true);
        let save = Save { origin, image };
        let mut lineup = self.lineup(Some(&save), &std::mem::take(&mut player.originals)).unless_refused()?;
        lineup.remove_systems(removed_systems.clone());
        lineup.resume(&save)?;
        lineup.warn_of_other_files(&save);
        Ok(Replay::start(Host::new(lineup), save.origin, player))
    }

    /// Loads the modules only to say what they hold and what is wrong with them. No system runs.
    pub fn check(self) -> Check {
        Check(Arc::new(self.lineup(None, &BTreeMap::new())))
    }

    /// Each of `originals` takes the place of the modules of its name.
    fn lineup(self, save: Option<&Save>, originals: &BTreeMap<String, Option<Vec<u8>>>) -> Lineup {
        let Self { native, offer, loader, cross_platform, cache, accepts_losses, .. } = self;
        let idle_memory = loader.policy.totals_for(&loader.totals).memory;
        let setup = Setup::new(
            loader,
            Settings { canonical_nans: cross_platform, cache, idle_memory },
            accepts_losses,
        );
        let (mut problems, mut types) = (Vec::new(), Types::default());
        let mut sources = setup.read(&offer, &mut problems);
        sources.retain(|source| !originals.contains_key(source.name()));
        let files =
            originals.iter().filter_map(|(name, file)| Some((format!("<recorded {name}>"), file.clone()?)));
        sources.extend(setup.read(&Offer { files: files.collect(), paths: Vec::new() }, &mut problems));
        sources.extend(
            (1..)
                .zip(native)
                .filter_map(|(number, module)| setup.link_in(number, module, &mut types, &mut problems)),
        );
        let runtime =
            setup.loader.load_for(save.map(|save| &save.image), candidates(&sources), &mut problems);
        if runtime.is_replica {
            runtime.store.count_within(Entity::FIRST_LOCAL_COUNT..u64::MAX);
        }
        Lineup::new(runtime, types, sources, problems, Arc::new(setup))
    }
}
