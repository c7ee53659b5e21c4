//! The bodies in bevy_ecs, changed by a scheduled system.

use bevy_ecs::prelude::*;

use super::{Motion, Position, Vector, Velocity, numbers, scattered};
use crate::module::DT;
use crate::{Contender, Result, Side};

struct Bodies {
    world: World,
    schedule: Schedule,
}

#[derive(Resource)]
struct Dt(f32);

pub fn bevy<M: Motion>(count: usize) -> Contender {
    Contender::new("bevy_ecs", move || {
        let (mut world, mut schedule) = (World::new(), Schedule::default());
        world.insert_resource(Dt(DT));
        world.spawn_batch(scattered(count));
        schedule.add_systems(system::<M>);
        Ok(Bodies { world, schedule })
    })
}

/// Walks slices, which is what bevy's docs give for work that can use SIMD.
fn system<M: Motion>(dt: Res<Dt>, mut bodies: Query<(&mut M::Written, &M::Read)>) {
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
