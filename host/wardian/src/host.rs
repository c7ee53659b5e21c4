//! The game's handle on its modules.

use crate::{Builder, ModuleReport, Problem, TickReport, World};

/// The loaded modules, and the schedule that runs them.
pub struct Host {
    pub(crate) world: World,
    pub(crate) problems: Vec<Problem>,
}

impl Host {
    /// Starts choosing modules.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Runs each system once, for a tick of `dt` seconds, and delivers the queued events. A module's
    /// fault is undone and reported, and the tick goes on. A `dt` that is negative or not finite
    /// counts as 0.
    pub fn tick(&mut self, dt: f32) -> TickReport {
        self.world.runtime().tick(if dt.is_finite() { dt.max(0.0) } else { 0.0 })
    }

    /// The faults and log lines that the next tick would report, such as those of the `init` stage.
    pub fn take_report(&mut self) -> TickReport {
        self.world.runtime().take_report()
    }

    /// The entities.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The modules in load order, with what each has used.
    pub fn modules(&self) -> Vec<ModuleReport> {
        self.world.runtime().modules()
    }

    /// The warnings of the load, and with [`Builder::keep_going`] its errors.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}
