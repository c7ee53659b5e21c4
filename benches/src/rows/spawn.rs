//! Many instances of a prefab with four components, in a world that has just been emptied.

use bench_nursery::BODIES;
use bevy_ecs::prelude::{Component, Entity, With, World};
use wardian::Host;

use crate::bodies::{Position, Velocity};
use crate::{Contender, Gauge, Result, Row, Side, module};

pub fn spawn() -> Row {
    let ours = Contender::new("wardian", || Ok(InWardian(module::load("nursery", |_| ())?)));
    let peers = vec![Contender::new("bevy_ecs", || Ok(InBevy(World::new()))).tuned(1.5)];
    Row {
        name: "spawn",
        item: "entity",
        items: BODIES as usize,
        gauge: Gauge::Time { steps: 1 },
        ours,
        peers,
    }
}

#[derive(Component, wardian_sdk::Component)]
struct Mass {
    kilograms: f32,
}

#[derive(Component, wardian_sdk::Component)]
struct Team {
    number: u32,
}

fn sum((position, velocity, mass, team): (&Position, &Velocity, &Mass, &Team)) -> f64 {
    f64::from(position.value.iter().chain(&velocity.value).sum::<f32>() + mass.kilograms)
        + f64::from(team.number)
}

struct InWardian(Host);

impl Side for InWardian {
    fn prepare(&mut self) -> Result {
        self.0.discard_sector(wardian::Sector::default());
        self.0.finish_sector_changes();
        Ok(())
    }

    fn step(&mut self) -> Result {
        module::tick(&mut self.0)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let mut sums = Vec::new();
        self.0
            .world()
            .snapshot()
            .query::<(&Position, &Velocity, &Mass, &Team)>()
            .for_each(|body| sums.push(sum(body)))?;
        Ok(sums)
    }
}

struct InBevy(World);

impl Side for InBevy {
    fn prepare(&mut self) -> Result {
        let bodies: Vec<_> = self.0.query_filtered::<Entity, With<Team>>().iter(&self.0).collect();
        bodies.into_iter().for_each(|body| _ = self.0.despawn(body));
        Ok(())
    }

    fn step(&mut self) -> Result {
        let body = |_| {
            let motion = (Position { value: [1.0, 2.0, 3.0] }, Velocity { value: [4.0, 5.0, 6.0] });
            (motion, Mass { kilograms: 7.0 }, Team { number: 8 })
        };
        self.0.spawn_batch((0..BODIES).map(body));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(self.0.query::<(&Position, &Velocity, &Mass, &Team)>().iter(&self.0).map(sum).collect())
    }
}
