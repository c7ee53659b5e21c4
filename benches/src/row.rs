//! What a benchmark is made of.

use crate::Result;

/// One implementation of a row's work, set up and ready to run.
pub trait Side {
    /// Does the work once. Nothing else is timed.
    fn step(&mut self) -> Result;

    /// All that the steps so far have produced, in an order that the row's sides share.
    fn state(&mut self) -> Result<Vec<f64>>;
}

/// One piece of work, and those who do it.
pub struct Row {
    /// Such as `move-100k`.
    pub name: &'static str,
    /// What a time is divided by, such as `entity`.
    pub item: &'static str,
    /// How many of those one step covers.
    pub items: usize,
    /// The steps in one sample: enough to take about a millisecond on the fastest side.
    pub steps: usize,
    /// Wardian's side.
    pub ours: Contender,
    /// The sides that it is compared with.
    pub peers: Vec<Contender>,
}

/// A side that has not been set up yet, so that a row which is filtered out costs nothing.
pub struct Contender {
    /// Such as `bevy_ecs`.
    pub name: &'static str,
    /// The highest acceptable ratio of Wardian's time to this one's.
    pub target: Option<f64>,
    /// How far its state may be from Wardian's: relative for values above 1, and absolute below.
    pub tolerance: f64,
    set_up: Box<dyn Fn() -> Result<Box<dyn Side>>>,
}

impl Contender {
    /// One that has no target, and has to match Wardian's state exactly.
    pub fn new<S: Side + 'static>(name: &'static str, set_up: impl Fn() -> Result<S> + 'static) -> Self {
        Self { name, target: None, tolerance: 0.0, set_up: Box::new(move || Ok(Box::new(set_up()?))) }
    }

    /// Sets the target.
    pub fn target(self, ratio: f64) -> Self {
        Self { target: Some(ratio), ..self }
    }

    /// Allows for a peer that rounds differently.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Makes the side, with its own world.
    pub fn set_up(&self) -> Result<Box<dyn Side>> {
        (self.set_up)().map_err(|why| format!("`{}` cannot be set up: {why}", self.name).into())
    }
}

impl Row {
    /// Wardian's side, then the peers.
    pub fn contenders(&self) -> impl Iterator<Item = &Contender> {
        [&self.ours].into_iter().chain(&self.peers)
    }
}
