//! The bodies in Wardian, changed by a sandboxed system.

use wardian::Host;

use super::{Motion, Position, Velocity, declare_extras, numbers, scattered};
use crate::{Contender, Result, Side, module};

pub struct Bodies(pub Host);

pub fn wardian<M: Motion>(count: usize) -> Contender {
    Contender::new("wardian", move || Bodies::new(count, M::MODULE))
}

impl Bodies {
    pub fn new(count: usize, module: &str) -> Result<Self> {
        Self::on(1, count, module)
    }

    pub fn on(threads: usize, count: usize, module: &str) -> Result<Self> {
        let host = module::load_on(threads, module, declare_extras)?;
        host.world().transact(|tx| scattered(count).try_for_each(|body| tx.spawn(body).map(drop)))?;
        Ok(Self(host))
    }
}

impl Side for Bodies {
    fn step(&mut self) -> Result {
        module::tick(&mut self.0)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let bodies = self.0.world().snapshot().query::<(&Position, &Velocity)>().to_vec()?;
        Ok(bodies.iter().flat_map(|(position, velocity)| numbers(position, velocity)).collect())
    }
}
