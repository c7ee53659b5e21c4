//! Mirroring a world in others. The game carries the bytes.

use wardian_save::replication as inner;
use wardian_store as store;

use crate::error::failure;
use crate::{Entity, Error, Result, Sector, World};

/// The authority's end of the link to one replica, made by [`World::observer`].
pub struct Observer {
    world: World,
    inner: inner::Observer,
}

/// A replica's end of the link to its authority, made by [`World::replica`].
pub struct Replica {
    world: World,
    inner: inner::Replica,
}

impl World {
    /// Starts following this world for one replica. The events that come from that one get `origin`, such as a
    /// player's number, in their `origin` field.
    pub fn observer(&self, origin: u64) -> Observer {
        Observer {
            world: self.clone(),
            inner: self.with_lineup(|lineup| inner::Observer::new(&lineup.runtime, origin)).1,
        }
    }

    /// Makes this world follow an authority. It must have been built as a [replica](crate::Builder::replica).
    /// Keep it for as long as the world, since it joins a new observer by itself.
    pub fn replica(&self) -> Result<Replica> {
        let (lineup, inner) = self.with_lineup(|lineup| inner::Replica::new(&lineup.runtime));
        match lineup.runtime.is_replica {
            true => Ok(Replica { world: self.clone(), inner }),
            false => Err(Error::new("this world is an authority; build it with `.replica(true)`")),
        }
    }
}

impl Observer {
    /// Shows it only the entities in these sectors from now on.
    pub fn see_sectors(&mut self, sectors: impl IntoIterator<Item = Sector>) {
        self.inner.sectors = Some(sectors.into_iter().map(|sector| store::Sector(sector.0)).collect());
    }

    /// Shows it every sector, as at first.
    pub fn see_all_sectors(&mut self) {
        self.inner.sectors = None;
    }

    /// The message that brings its replica up to now: a full state at first, and then what has changed since
    /// the last. It also repeats what the replica has said that it lacks.
    pub fn delta(&mut self) -> Vec<u8> {
        let (image, tick) = self.look();
        self.inner.delta(image, tick)
    }

    /// The same, for only those entities that pass a test. One that stops passing is despawned in the replica.
    pub fn delta_where(&mut self, mut is_visible: impl FnMut(Entity) -> bool) -> Vec<u8> {
        let (mut image, tick) = self.look();
        image.retain(|entity| is_visible(Entity::from_bits(entity.0)));
        self.inner.delta(image, tick)
    }

    fn look(&mut self) -> (store::Image, u64) {
        self.world.with_lineup(|lineup| (self.inner.look(&lineup.runtime), lineup.runtime.clock().tick)).1
    }

    /// Takes a [reply](Replica::reply), and queues each event in it once. After an error nothing has changed.
    pub fn receive(&mut self, reply: &[u8]) -> Result<()> {
        self.inner.receive(&self.world.lineup().runtime, reply).map_err(|why| failure("the reply", &why))
    }
}

impl Replica {
    /// Applies a [delta](Observer::delta) in one transaction, and queues its events. One that it has had is ignored.
    ///
    /// After [`MissedDelta`](crate::ErrorKind::MissedDelta) just go on: the next reply asks for what was lost.
    pub fn apply(&mut self, delta: &[u8]) -> Result<()> {
        self.inner.apply(&self.world.lineup().runtime, delta).map_err(|why| failure("the delta", &why))
    }

    /// The message for the authority: how far this has got, and the events with an `origin` field that were sent
    /// here. Send one about as often as deltas come. Each repeats what has not been confirmed, so any may be lost.
    pub fn reply(&mut self) -> Vec<u8> {
        self.world.with_lineup(|lineup| self.inner.reply(&lineup.runtime)).1
    }

    /// The authority's tick at the last delta that was applied.
    pub fn tick(&self) -> u64 {
        self.inner.tick
    }
}
