//! Loading scenes and discarding sectors.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use wardian_store as store;
use wardian_world::content::Scene;
use wardian_world::{Progress as Inner, Ticket};

use crate::error::refusal;
use crate::{Entity, Error, ErrorKind, Host, Result, Sector, World};

/// A load of a scene, or a discard of a sector, that was asked for. It goes on whether or not this is kept.
#[derive(Clone)]
pub struct SectorChange {
    ticket: Ticket,
    scene: Option<Arc<Scene>>,
}

/// How far a [`SectorChange`] has got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// Nothing of it can be seen yet.
    #[non_exhaustive]
    Waiting {
        /// The scene's entities that are ready to appear.
        built: usize,
        /// All of its entities. A discard has none.
        total: usize,
    },
    /// It has taken effect, all in one commit.
    Done,
    /// The scene's sector was discarded before the scene appeared.
    Cancelled,
    /// It changed nothing, and will not be tried again.
    Failed(Error),
}

impl Host {
    /// Adds a scene's instances to a sector, in one commit at the end of a tick. The scene is
    /// called `module:name`, or by a bare name that only one has.
    ///
    /// With no `budget` that is the next tick, and the result is repeatable. With one, each tick
    /// builds a part out of sight for about so long, and a last tick commits the whole.
    pub fn load_scene(
        &mut self,
        name: &str,
        sector: Sector,
        budget: Option<Duration>,
    ) -> Result<SectorChange> {
        let runtime = &self.lineup.runtime;
        let scene =
            runtime.prefabs.scenes.find(name).map_err(|why| Error::of_kind(ErrorKind::NoScene, why))?;
        let ticket = runtime.load_scene(scene.clone(), store::Sector(sector.0), budget);
        Ok(SectorChange { ticket, scene: Some(scene.clone()) })
    }

    /// Despawns all that is in a sector, in one commit at the end of the next tick. It cancels the
    /// earlier loads into that sector that have not appeared by then.
    pub fn discard_sector(&mut self, sector: Sector) -> SectorChange {
        SectorChange { ticket: self.lineup.runtime.discard_sector(store::Sector(sector.0)), scene: None }
    }

    /// Carries out the waiting loads and discards now, whatever their budgets. No system runs.
    pub fn finish_sector_changes(&mut self) {
        self.lineup.runtime.finish_sector_changes();
    }
}

impl World {
    /// The scenes' names, in the load order of their modules.
    pub fn scenes(&self) -> Vec<String> {
        self.lineup().runtime.prefabs.scenes.iter().map(|scene| scene.name.clone()).collect()
    }
}

impl SectorChange {
    /// How far it has got.
    pub fn progress(&self) -> Progress {
        match self.ticket.lock().clone() {
            Inner::Waiting(built) => {
                Progress::Waiting { built, total: self.scene.as_ref().map_or(0, |scene| scene.entities) }
            }
            Inner::Done(_) => Progress::Done,
            Inner::Cancelled => Progress::Cancelled,
            Inner::Failed(why) => Progress::Failed(refusal(why)),
        }
    }

    /// The roots of the instances that the scene calls `name`. There are none until it is done.
    pub fn named(&self, name: &str) -> Vec<Entity> {
        let Inner::Done(Some(first)) = *self.ticket.lock() else { return Vec::new() };
        let roots = self.scene.iter().flat_map(|scene| scene.named(name)).flatten();
        roots.map(|root| Entity::from_bits(first.offset(root as usize).0)).collect()
    }
}

impl fmt::Debug for SectorChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scene = self.scene.as_ref().map(|scene| &scene.name);
        f.debug_struct("SectorChange").field("scene", &scene).field("progress", &self.progress()).finish()
    }
}
