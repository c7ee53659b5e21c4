//! What a benchmark is made of.

use crate::Result;

/// One implementation of a row's work, set up and ready to run.
pub trait Side {
    /// Gives the next step something to do, such as changes to find.
    fn prepare(&mut self) -> Result {
        Ok(())
    }

    /// Does the work once. Nothing else is timed.
    fn step(&mut self) -> Result;

    /// How many bytes the last step has produced, for [`Gauge::Size`].
    fn size(&self) -> usize {
        0
    }

    /// All that the steps so far have produced, in an order that the row's sides share.
    fn state(&mut self) -> Result<Vec<f64>>;
}

/// One piece of work, and those who do it.
pub struct Row {
    /// Such as `move-100k`.
    pub name: &'static str,
    /// What a figure is divided by, such as `entity`.
    pub item: &'static str,
    /// How many of those one step covers.
    pub items: usize,
    /// What is measured.
    pub gauge: Gauge,
    /// Wardian's side.
    pub ours: Contender,
    /// The sides that it is compared with.
    pub peers: Vec<Contender>,
}

/// What a row measures.
#[derive(Clone, Copy)]
pub enum Gauge {
    /// Nanoseconds.
    Time {
        /// The steps in one sample: enough to take about a millisecond on the slower of Wardian and bevy.
        steps: usize,
    },
    /// Nanoseconds of sides that differ by some percent, which takes many short turns to tell from noise.
    Fine,
    /// Nanoseconds of a step that takes so long that a few samples have to do.
    Slow,
    /// The nanoseconds that one step in a hundred exceeds.
    Tail {
        /// The steps in one sample.
        steps: usize,
    },
    /// The bytes that a step produces.
    Size,
    /// Resident bytes.
    Memory {
        /// The same row with one item, whose memory is what a side needs at any size.
        baseline: fn() -> Row,
    },
}

/// A side that has not been set up yet, so that a row which is filtered out costs nothing.
pub struct Contender {
    /// Such as `bevy_ecs`.
    pub name: &'static str,
    /// The highest acceptable ratio of Wardian's figure to this one's.
    pub target: Option<f64>,
    /// The ratio that Wardian aims for in the end.
    pub tuned: Option<f64>,
    /// How far its state may be from Wardian's: relative for values above 1, and absolute below.
    pub tolerance: f64,
    set_up: Box<dyn Fn() -> Result<Box<dyn Side>>>,
}

impl Contender {
    /// One that has no target, and has to match Wardian's state exactly.
    pub fn new<S: Side + 'static>(name: &'static str, set_up: impl Fn() -> Result<S> + 'static) -> Self {
        let set_up = Box::new(move || Ok(Box::new(set_up()?) as Box<dyn Side>));
        Self { name, target: None, tuned: None, tolerance: 0.0, set_up }
    }

    /// Sets the ratio that must be met, and the one that is aimed for.
    pub fn targets(self, target: f64, tuned: f64) -> Self {
        Self { target: Some(target), tuned: Some(tuned), ..self }
    }

    /// Sets only the ratio that must be met.
    pub fn target(self, target: f64) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Sets only the ratio that is aimed for.
    pub fn tuned(self, tuned: f64) -> Self {
        Self { tuned: Some(tuned), ..self }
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
    /// One with a single peer.
    pub fn pair(
        name: &'static str,
        (item, items): (&'static str, usize),
        gauge: Gauge,
        [ours, peer]: [Contender; 2],
    ) -> Self {
        Self { name, item, items, gauge, ours, peers: vec![peer] }
    }

    /// Wardian's side, then the peers.
    pub fn contenders(&self) -> impl Iterator<Item = &Contender> {
        [&self.ours].into_iter().chain(&self.peers)
    }

    /// The same work with each side's preparation timed too, which shows any cost that a side has
    /// moved there. It has no targets.
    pub fn with_preparation(self, name: &'static str) -> Self {
        let whole = |part: Contender| {
            let tolerance = part.tolerance;
            Contender::new(part.name, move || (part.set_up)().map(Whole)).tolerance(tolerance)
        };
        Self { name, ours: whole(self.ours), peers: self.peers.into_iter().map(whole).collect(), ..self }
    }
}

struct Whole(Box<dyn Side>);

impl Side for Whole {
    fn step(&mut self) -> Result {
        self.0.prepare()?;
        self.0.step()
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.0.state()
    }
}
