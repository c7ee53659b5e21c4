//! The bodies in bevy_ecs, changed by a scheduled system.

use bevy_ecs::prelude::*;
use bevy_ecs::system::ScheduleSystem;

use super::{Motion, Position, Vector, Velocity, numbers, scattered};
use crate::module::DT;
use crate::{Contender, Result, Side};

pub struct Bodies {
    pub world: World,
    schedule: Schedule,
}

#[derive(Resource)]
pub struct Dt(pub f32);

pub fn bevy<M: Motion>(count: usize) -> Contender {
    Contender::new("bevy_ecs", move || Ok(Bodies::new(count, system::<M>)))
}

impl Bodies {
    pub fn new<Marker>(count: usize, systems: impl IntoScheduleConfigs<ScheduleSystem, Marker>) -> Self {
        let (mut world, mut schedule) = (World::new(), Schedule::default());
        world.insert_resource(Dt(DT));
        world.spawn_batch(scattered(count));
        schedule.add_systems(systems);
        Self { world, schedule }
    }
}

/// Walks slices, which is what bevy's docs give for work that can use SIMD.
pub fn system<M: Motion>(dt: Res<Dt>, mut bodies: Query<(&mut M::Written, &M::Read)>) {
    let dt = dt.0;
    for (mut written, read) in bodies.contiguous_iter_mut().expect("both components are stored in tables") {
        for (written, read) in written.iter_mut().zip(read) {
            M::apply(written.get_mut(), read.get(), dt);
        }
    }
}

impl Side for Bodies {
    fn step(&mut self) -> Result {
        self.schedule.run(&mut self.world);
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let mut bodies = self.world.query::<(&Position, &Velocity)>();
        Ok(bodies.iter(&self.world).flat_map(|(position, velocity)| numbers(position, velocity)).collect())
    }
}
