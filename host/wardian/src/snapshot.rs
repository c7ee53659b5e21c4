//! Read-only views of the world, and cursors that give one of what has changed.

use std::sync::Arc;

use wardian_sdk::{Bundle, Terms};
use wardian_store::{self as store, Watcher};

use crate::error::refusal;
use crate::lineup::Lineup;
use crate::open::Reach;
use crate::query::Source;
use crate::reads::Inner;
use crate::{Result, Rows, World};

/// The committed world at one moment. It is cheap to take, never changes, and holds up nobody.
/// While it is kept, so is the old value of whatever is written.
pub struct Snapshot {
    lineup: Arc<Lineup>,
    store: store::Snapshot,
    /// That of the cursor that it came from.
    watcher: Option<Watcher>,
}

/// The game's place in the history of some components, made by [`World::cursor`]. It takes a few
/// bits for each entity that has them, and remembers despawns until it is asked or dropped.
pub struct Cursor {
    world: World,
    watcher: Watcher,
}

impl Snapshot {
    pub(crate) fn open(world: &World) -> Self {
        let (lineup, store) = world.with_lineup(|lineup| lineup.runtime.store.snapshot());
        Self { lineup, store, watcher: None }
    }

    /// The entities that have the components `T`, such as `(Entity, &Position)`.
    pub fn query<T: Terms>(&self) -> Rows<'_, T> {
        Rows::new(&self.lineup, Source::Snapshot(&self.store, self.watcher.as_ref()))
    }

    pub(crate) fn lineup(&self) -> &Lineup {
        &self.lineup
    }

    pub(crate) fn reader(&self) -> Result<&Self> {
        Ok(self)
    }

    pub(crate) fn with_store<T>(
        &self,
        _: Reach,
        operation: impl FnOnce(&mut store::Transaction, &mut Vec<u8>) -> Inner<T>,
    ) -> Result<T> {
        self.store.read(|store| operation(store, &mut Vec::new())).map_err(refusal)
    }
}

impl Cursor {
    pub(crate) fn open<B: Bundle>(world: &World) -> Result<Self> {
        let mut types = Vec::new();
        B::list(&mut types);
        let (_, watcher) = world.with_lineup(|lineup| {
            let components = types.into_iter().map(|ty| Ok(lineup.component(ty)?.binding()));
            lineup.runtime.store.watch(components.collect::<Result<Vec<_>>>()?).map_err(refusal)
        });
        Ok(Self { world: world.clone(), watcher: watcher? })
    }

    /// The world as it is now. In its queries, `Added`, `Changed`, `Removed` and `StateOf` are relative
    /// to the previous call; at the first, all that exists is added. It never conflicts, and never
    /// misses a change or reports one twice.
    pub fn advance(&mut self) -> Snapshot {
        let (lineup, store) = self.world.with_lineup(|_| self.watcher.catch_up());
        Snapshot { lineup, store, watcher: Some(self.watcher.clone()) }
    }
}
