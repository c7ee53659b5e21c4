//! The sides whose whole state is a sum of what their systems have read.

use wardian::Host;

use crate::bodies::in_bevy;
use crate::{Result, Side, module};

#[derive(bevy_ecs::resource::Resource, wardian_sdk::Resource)]
pub struct Total {
    pub height: f64,
}

pub struct InWardian(pub Host);

impl Side for InWardian {
    fn step(&mut self) -> Result {
        module::tick(&mut self.0)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(vec![self.0.world().resource::<Total>()?.height])
    }
}

pub struct InBevy(pub in_bevy::Bodies);

impl Side for InBevy {
    fn step(&mut self) -> Result {
        self.0.step()
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(vec![self.0.world.resource::<Total>().height])
    }
}
