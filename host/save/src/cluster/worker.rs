//! The thread that talks to the database, so that no tick waits for it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use wardian_world::image::{Image, encode};
use xxhash_rust::xxh3::xxh3_128;

use super::Arrival;
use super::database::Cell::{Bytes, Text};
use super::registry::{Commit, Registry, WORLD};
use crate::stream::{read_sector, sector_bytes};
use crate::{Error, Intake, Kind, Vault};

pub const RETRY: Duration = Duration::from_millis(100);

/// The world at one moment, with what has left it and which parcels have entered it since the last job.
pub struct Job {
    pub image: Image,
    pub outgoing: Vec<Image>,
    pub taken: Vec<i64>,
    pub wants_ids: bool,
    pub is_last: bool,
}

pub enum News {
    Committed(Vec<Arrival>, Option<Range<u64>>),
    /// It is being tried again.
    Delayed(Error),
    Ended(Error),
}

pub struct Worker {
    pub registry: Registry,
    pub fence: i64,
    pub holds_world: bool,
    pub store_bytes: usize,
    /// By place, a hash of what is stored.
    pub stored: HashMap<String, u128>,
}

impl Worker {
    /// Runs until its last job, or until nobody is left to give it one.
    pub fn run(mut self, jobs: &Receiver<Job>, news: &Sender<News>) -> Result<(), Error> {
        let (vault, mut seen) = (Vault::default(), HashSet::new());
        for (number, job) in (1..).zip(jobs) {
            let commit = self.prepare(number, job)?;
            let receipt = loop {
                match self.registry.commit(&commit, &seen) {
                    Ok(receipt) => break receipt,
                    Err(why) if why.kind == Kind::Held => return Err(why),
                    Err(why) => _ = news.send(News::Delayed(why)),
                }
                if let Err(RecvTimeoutError::Disconnected) = jobs.recv_timeout(RETRY) {
                    return Ok(());
                }
            };
            commit.taken.iter().for_each(|id| _ = seen.remove(id));
            seen.extend(receipt.parcels.iter().map(|(id, _)| *id));
            let intake = Intake::new(self.store_bytes, &vault);
            let arrivals = receipt
                .parcels
                .iter()
                .map(|(id, bytes)| Arrival { id: *id, image: read_sector(bytes, &intake) });
            let _ = news.send(News::Committed(arrivals.collect(), receipt.ids));
        }
        Ok(())
    }

    fn prepare(&mut self, number: i64, job: Job) -> Result<Commit, Error> {
        let sectors = &self.registry.terms.sectors;
        let held =
            sectors.iter().map(|sector| sector.0.to_string()).chain(self.holds_world.then(|| WORLD.into()));
        let mut places: BTreeMap<_, _> = held.map(|place| (place, Vec::new())).collect();
        for (sector, part) in job.image.saved().split() {
            // The first sector keeps what has no place here: this process's own resources, or an entity that
            // another thread has moved away since the tick.
            let home = sector
                .filter(|it| sectors.contains(it))
                .or(sectors.first().copied().filter(|_| sector.is_some() || !self.holds_world));
            places
                .entry(home.map_or(WORLD.into(), |it| it.0.to_string()))
                .or_default()
                .push(sector_bytes(&part)?);
        }
        let (held, mut states, mut parcels) = (places.len(), Vec::new(), Vec::new());
        for (place, state) in places.into_iter().map(|(place, parts)| (place, encode(&parts))) {
            let hash = xxh3_128(&state);
            if self.stored.insert(place.clone(), hash) != Some(hash) {
                states.push([Text(place), Bytes(state)]);
            }
        }
        for (sector, part) in job.outgoing.into_iter().flat_map(|image| image.saved().split()) {
            let Some(sector) = sector else { continue };
            parcels.push([Text(sector.0.to_string()), Bytes(sector_bytes(&part)?)]);
        }
        let Job { taken, wants_ids, is_last, .. } = job;
        Ok(Commit { fence: self.fence, held, number, states, parcels, taken, wants_ids, is_last })
    }
}
