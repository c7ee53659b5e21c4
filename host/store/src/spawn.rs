//! Spawning, and refusing ids that cannot be spawned.

use wardian_abi::PREFAB_BIT;

use crate::nursery::{Nursery, Seed};
use crate::workspace::{BYTES_PER_STEP, Workspace};
use crate::{Binding, Entity, Error, Sector, Transaction};

impl Transaction {
    /// Makes `count` alike entities, with the reserved and unused ids from `first` on.
    pub fn spawn(
        &mut self,
        first: Entity,
        count: u32,
        components: &[(&Binding, &[u8])],
    ) -> Result<(), Error> {
        self.spawn_in(Sector::default(), first, count, components)
    }

    /// As [`Transaction::spawn`], in a given sector.
    pub fn spawn_in(
        &mut self,
        sector: Sector,
        first: Entity,
        count: u32,
        components: &[(&Binding, &[u8])],
    ) -> Result<(), Error> {
        let shared = self.snapshot.shared.clone();
        let mut seeds = Vec::with_capacity(components.len() + 1);
        for (binding, row) in [(&shared.ids, &[0; 8][..])].iter().chain(components) {
            shared.check(binding)?;
            if let Err(place) = seeds.binary_search_by_key(&binding.id, |seed: &Seed| seed.component) {
                let row = binding.view.write(None, row)?;
                seeds.insert(place, Seed { component: binding.id, layout: binding.layout(), row });
            } else {
                return Err(Error::AlreadyPresent(first, binding.schema().name.clone()));
            }
        }
        self.make_room(Nursery::cost(&seeds, count as usize))?;
        self.check_unused(first, count as usize)?;
        self.parts().1.spend(count as usize / BYTES_PER_STEP);
        self.parts().1.nursery.spawn(sector, first, count as usize, &seeds);
        Ok(())
    }

    fn check_unused(&mut self, first: Entity, count: usize) -> Result<(), Error> {
        if first.0 == 0 || first.0.saturating_add(count as u64) > PREFAB_BIT {
            return Err(Error::invalid(format!("{count} ids from {first} on cannot have been reserved")));
        }
        let (snapshot, Workspace { nursery, .. }) = self.parts();
        if !nursery.has_slots_for(count) {
            return Err(Error::Limit(
                "the transaction spawns more than it can number; split the work".into(),
            ));
        }
        let state = snapshot.shared.state.read();
        // After later commits a clash may be a mere conflict over a stream. The commit tells which.
        let committed =
            || state.directory.first_taken(first, count).filter(|_| state.revision == snapshot.at);
        nursery
            .first_taken(first, count)
            .or_else(committed)
            .map_or(Ok(()), |entity| Err(Error::id_in_use(entity)))
    }
}
