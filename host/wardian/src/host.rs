//! The game's handle on its modules.

use std::any::Any;
use std::sync::Arc;

use wardian_save::Vault;
use wardian_world::{Code, Context};

use crate::error::refusal;
use crate::lineup::Lineup;
use crate::native::Native;
use crate::pace::Frames;
use crate::recording::Recording;
use crate::save::Saves;
use crate::sharing::Sharing;
use crate::{
    Builder, Error, FrameRate, Module, ModuleReport, Problem, Result, SystemReport, TickReport, World,
};

/// The loaded modules, and the schedule that runs them.
pub struct Host {
    pub(crate) world: World,
    /// The world's, which only the host replaces.
    pub(crate) lineup: Arc<Lineup>,
    pub(crate) frames: Frames,
    pub(crate) saves: Saves,
    pub(crate) vault: Vault,
    pub(crate) recording: Option<Recording>,
    pub(crate) sharing: Option<Sharing>,
    #[cfg(feature = "inspector")]
    pub(crate) inspector: Option<crate::Inspector>,
}

impl Drop for Host {
    fn drop(&mut self) {
        // A game that wants to know calls these itself. One that has panicked may be between two steps of its own.
        let _ = self.stop_recording();
        if !std::thread::panicking() {
            let _ = self.leave();
        }
    }
}

impl Host {
    pub(crate) fn new(lineup: Lineup) -> Self {
        let (world, (frames, saves, vault, recording, sharing)) = (World::new(lineup), Default::default());
        Self {
            lineup: world.lineup(),
            world,
            frames,
            saves,
            vault,
            recording,
            sharing,
            #[cfg(feature = "inspector")]
            inspector: None,
        }
    }

    /// Starts choosing modules.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Runs each system once, for a tick of `dt` seconds, and delivers the queued events. A module's
    /// fault is undone and reported, and the tick goes on. A `dt` that is negative or not finite
    /// counts as 0.
    pub fn tick(&mut self, dt: f32) -> TickReport {
        self.frames.record(dt.into());
        self.step(dt, None)
    }

    /// As [`tick`](Self::tick), and lends the game's own state, such as its physics, to native systems
    /// and handlers through `Cx::context`.
    pub fn tick_with(&mut self, dt: f32, context: &(impl Any + Sync)) -> TickReport {
        self.frames.record(dt.into());
        self.step(dt, Some(context))
    }

    pub(crate) fn step(&mut self, dt: f32, context: Context) -> TickReport {
        let dt = if dt.is_finite() { dt.max(0.0) } else { 0.0 };
        #[cfg(feature = "inspector")]
        if !self.heed_inspector() {
            // A shared world's lease has to be kept up.
            self.exchange();
            let mut report = self.take_report();
            report.is_paused = true;
            return report;
        }
        let report = self.lineup.runtime.tick(dt, context);
        #[cfg(feature = "inspector")]
        self.inspector.iter().for_each(|inspector| inspector.note(self, &report, true));
        self.flush_recording();
        self.exchange();
        self.save_if_due(dt);
        report
    }

    /// How many ticks the world has had, with those before it was saved.
    pub fn ticks(&self) -> u64 {
        self.lineup.runtime.clock().tick
    }

    /// What keys the modules' random numbers.
    pub fn seed(&self) -> u64 {
        self.lineup.runtime.seed
    }

    /// The frames a second: by the clock within [`run`](Self::run), and otherwise by the `dt` of each tick.
    pub fn frame_rate(&self) -> FrameRate {
        self.frames.rate()
    }

    /// The systems in the order in which they run, with their times.
    pub fn systems(&self) -> Vec<SystemReport> {
        self.lineup.runtime.systems()
    }

    /// The system called `module:name`, unless it has been replaced.
    pub fn system(&self, name: &str) -> Option<SystemReport> {
        self.systems().into_iter().find(|system| system.name == name)
    }

    /// Switches the system or group called `module:name` on or off.
    pub fn switch(&mut self, name: &str, on: bool) -> Result<()> {
        self.lineup.runtime.switch(name, on).map_err(refusal)
    }

    /// Adds native systems and groups, all or none, under the name of a loaded module. They can use any
    /// loaded type; [`declare`](Module::declare) those that no signature mentions.
    pub fn add_systems(&mut self, module: &str, define: impl FnOnce(&mut Module)) -> Result<()> {
        let added = Module::new("", define);
        let declared = added.declaration().clone();
        if !(declared.handlers.is_empty() && declared.listeners.is_empty()) {
            return Err(Error::new("only systems and groups can be added to a running game"));
        } else if declared.systems.iter().any(|system| system.stage == "init") {
            return Err(Error::new("the `init` stage is over, so a system in it would never run"));
        }
        let types = added.types().iter().map(|ty| self.lineup.bind(*ty).cloned()).collect::<Result<_>>()?;
        let code: Arc<dyn Code> = Arc::new(Native(added));
        self.lineup.runtime.add_systems(module, &code, types, &declared.systems).map_err(refusal)
    }

    /// Removes the system, or the empty group, called `module:name`. One that it replaced runs again.
    pub fn remove_system(&mut self, name: &str) -> Result<()> {
        self.lineup.runtime.remove_system(name).map_err(refusal)
    }

    /// The faults and log lines that the next tick would report, such as those of the `init` stage.
    pub fn take_report(&mut self) -> TickReport {
        let report = self.lineup.runtime.take_report();
        #[cfg(feature = "inspector")]
        self.inspector.iter().for_each(|inspector| inspector.note(self, &report, false));
        report
    }

    /// For the `wardian` command's scenarios. It may change in any release.
    #[doc(hidden)]
    pub fn runtime(&self) -> &wardian_world::Runtime {
        &self.lineup.runtime
    }

    /// The entities.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The modules in load order, with what each has used.
    pub fn modules(&self) -> Vec<ModuleReport> {
        self.lineup.runtime.modules()
    }

    /// The warnings of the latest load or reload, and with [`Builder::keep_going`] the first load's errors.
    pub fn problems(&self) -> &[Problem] {
        &self.lineup.problems
    }
}
