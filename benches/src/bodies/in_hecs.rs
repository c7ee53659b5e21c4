//! The bodies in hecs.

use std::hint::black_box;

use hecs::World;

use super::{Motion, Position, Vector, Velocity, numbers, scattered};
use crate::module::DT;
use crate::{Contender, Result, Side};

pub struct Bodies {
    pub world: World,
    system: fn(&mut World, f32),
}

pub fn hecs<M: Motion>(count: usize) -> Contender {
    Contender::new("hecs", move || Ok(Bodies::new(count, system::<M>)))
}

impl Bodies {
    pub fn new(count: usize, system: fn(&mut World, f32)) -> Self {
        let mut world = World::new();
        world.spawn_batch(scattered(count)).for_each(drop);
        Self { world, system }
    }
}

/// Walks each archetype's columns as slices. Unlike a loop over `query_mut`, that can use SIMD.
pub fn system<M: Motion>(world: &mut World, dt: f32) {
    for archetype in world.archetypes() {
        let columns = archetype.get::<&mut M::Written>().zip(archetype.get::<&M::Read>());
        let Some((mut written, read)) = columns else { continue };
        for (written, read) in written.iter_mut().zip(read.iter()) {
            M::apply(written.get_mut(), read.get(), dt);
        }
    }
}

impl Side for Bodies {
    fn step(&mut self) -> Result {
        (self.system)(&mut self.world, black_box(DT));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let bodies = self.world.query_mut::<(&Position, &Velocity)>().into_iter();
        Ok(bodies.flat_map(|(position, velocity)| numbers(position, velocity)).collect())
    }
}
