//! Sectors that go to storage and come back.

use wardian_save::Intake;
use wardian_store as store;
use wardian_world::image::Image;
use wardian_world::tape::Entry;

use crate::error::{failure, misfit};
use crate::{Error, Host, Result, Sector};

impl Host {
    /// Moves a sector's entities out of memory, with their timers and queued events, and returns how many are kept.
    /// Saves include them. What a save would leave out is gone.
    ///
    /// Until the sector is loaded, their ids read as absent and their timers stand still.
    pub fn unload_sector(&mut self, sector: Sector) -> Result<usize> {
        self.refuse_if_shared("unload a sector")?;
        if self.lineup.runtime.is_replica {
            return Err(Error::new("a replica cannot unload a sector; have its observer stop seeing it"));
        }
        let (runtime, id) = (&self.lineup.runtime, store::Sector(sector.0));
        let _tick = runtime.store.tick();
        let image = runtime.tape.deriving(|| runtime.evict(|other| other == id));
        runtime.tape.add(|| Entry::UnloadSector(sector.0));
        let Some(part) = image.saved().split().remove(&Some(id)) else { return Ok(0) };
        let unloaded =
            self.vault.put(sector.0, &part).map_err(|why| failure("the sector cannot be stored", &why))?;
        runtime.with_unloaded(|all| all.push(unloaded));
        Ok(part.store.entity_count())
    }

    /// Brings back a sector's entities under their ids, upgraded for the loaded modules, and returns how many there
    /// are. Those that are in the sector meanwhile stay. After an error the rest are still in storage.
    pub fn load_sector(&mut self, sector: Sector) -> Result<usize> {
        let (mut count, what) = (0, format!("sector {} cannot be loaded", sector.0));
        let stored = self
            .lineup
            .runtime
            .with_unloaded(|all| Vec::from_iter(all.iter().filter(|it| it.sector == sector.0).cloned()));
        let intake = Intake::new(self.lineup.runtime.totals.store_bytes, &self.vault);
        let images = stored
            .iter()
            .map(|it| intake.open(it))
            .collect::<Result<Vec<_>, _>>()
            .map_err(|why| failure(&what, &why))?;
        images.iter().try_for_each(|image| self.learn_types_of(image, &what))?;

        let runtime = &self.lineup.runtime;
        let _tick = runtime.store.tick();
        let admitted = images.into_iter().try_for_each(|image| {
            let entities = image.store.entity_count();
            runtime
                .tape
                .deriving(|| runtime.admit(image, self.lineup.setup.accepts_losses))
                .map_err(|why| misfit(&what, &why))?;
            runtime.with_unloaded(|all| {
                all.iter().position(|it| it.sector == sector.0).map(|first| all.remove(first))
            });
            count += entities;
            Ok(())
        });
        if count > 0 {
            runtime.tape.add(|| Entry::LoadSector(sector.0));
        }
        admitted.map(|()| count)
    }

    /// The sectors that have entities in storage, in rising order.
    pub fn unloaded_sectors(&self) -> Vec<Sector> {
        let all = self
            .lineup
            .runtime
            .with_unloaded(|all| std::collections::BTreeSet::from_iter(all.iter().map(|it| it.sector)));
        all.into_iter().map(Sector).collect()
    }

    /// Makes a place for the values of modules that this world has never had, so that they are kept.
    pub(crate) fn learn_types_of(&mut self, image: &Image, what: &str) -> Result<()> {
        match self.lineup.runtime.strange_types(image) {
            none if none.is_empty() => Ok(()),
            types => self.relink_with(types).map_err(|why| misfit(what, why.problems())),
        }
    }
}
