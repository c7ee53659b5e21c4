//! A process's hold on its sectors, as the thread that runs its ticks sees it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wardian_store::Sector;
use wardian_world::Runtime;
use wardian_world::image::Image;

use super::Terms;
use super::registry::{Occupied, Registry, Tenure, WORLD};
use super::worker::{Job, News, RETRY, Worker};
use crate::stream::read_sector;
use crate::{Error, Intake, Kind};

/// The longest between two commits, which is also about how long a parcel waits.
const INTERVAL: Duration = Duration::from_millis(250);

/// Some entities for one of the sectors. Until it is [taken](Tenant::took), it stays in the database.
pub struct Arrival {
    /// Its key there.
    pub id: i64,
    /// What it holds.
    pub image: Result<Image, Error>,
}

/// How things stand with the database.
#[derive(Clone, PartialEq)]
pub enum Standing {
    /// The last commit went through.
    Held,
    /// One is being tried again.
    Delayed(Error),
    /// None will be made any more.
    Ended(Error),
}

/// One that is dropped lets its lease run out.
pub struct Tenant {
    /// How things stood at the last poll.
    pub standing: Standing,
    /// How long others wait for it.
    pub lease: Duration,
    sectors: BTreeSet<Sector>,
    jobs: Sender<Job>,
    news: Mutex<Receiver<News>>,
    /// Whether the worker has a job, and when it got the last.
    is_busy: bool,
    last_job: Instant,
    outgoing: Vec<Image>,
    taken: Vec<i64>,
    ids: Range<u64>,
}

fn wait_for_places(registry: &mut Registry) -> Result<Tenure, Error> {
    let (mut last, mut reached) = (None, Instant::now());
    loop {
        match registry.join() {
            Ok(Ok(tenure)) => return Ok(tenure),
            Ok(Err(Occupied { place, holder, pulse })) => {
                let is_alive =
                    last.as_ref().is_some_and(|(other, earlier)| *other == place && *earlier != pulse);
                if is_alive && place != WORLD && !registry.terms.is_standby {
                    let why = format!(
                        "sector {place} is held by `{holder}`, which is running; stop that, or wait as a standby"
                    );
                    return Err(Error::new(Kind::Held, why));
                }
                (last, reached) = (Some((place, pulse)), Instant::now());
            }
            Err(why)
                if why.kind == Kind::Unreachable
                    && (registry.terms.is_standby || reached.elapsed() < 3 * registry.terms.lease) => {}
            Err(why) => return Err(why),
        }
        thread::sleep(RETRY);
    }
}

impl Tenant {
    /// Waits for its sectors, and gives what is stored of them and of the world, to be admitted in that order.
    pub fn join(terms: Terms, runtime: &Runtime, intake: &Intake) -> Result<(Self, Vec<Image>), Error> {
        let (sectors, lease) = (terms.sectors.clone(), terms.lease);
        let mut registry = Registry::open(terms)?;
        let Tenure { fence, mut places, holds_world, ids } = wait_for_places(&mut registry)?;
        // Its own resources come after a copy of the world's, and before the world's if it holds those.
        places.rotate_right(usize::from(!holds_world));
        let mut images = Vec::new();
        for (place, state) in places.iter().filter_map(|(place, state)| Some((place, state.as_ref()?))) {
            for bytes in postcard::from_bytes::<Vec<&[u8]>>(state)? {
                let image = read_sector(bytes, intake)
                    .map_err(|why| Error::new(why.kind, format_args!("`{place}`: {why}")))?;
                let image = images.push_mut(image);
                (place == WORLD && !holds_world).then(|| image.keep_only_values());
            }
        }
        images
            .iter()
            .max_by_key(|image| image.state.tick)
            .into_iter()
            .for_each(|latest| runtime.take_time_of(latest));
        runtime.runs_init.store(holds_world, Ordering::Relaxed);
        runtime.store.count_within(ids.clone());

        let worker = Worker {
            registry,
            fence,
            holds_world,
            store_bytes: runtime.totals.store_bytes,
            stored: Default::default(),
        };
        let ((jobs, inbox), (outbox, news)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().name("wardian-store".into()).spawn(move || {
            worker.run(&inbox, &outbox).err().map(|why| outbox.send(News::Ended(why)));
        })?;
        let tenant = Self {
            standing: Standing::Held,
            lease,
            sectors,
            jobs,
            news: news.into(),
            is_busy: false,
            last_job: Instant::now(),
            outgoing: Vec::new(),
            taken: Vec::new(),
            ids,
        };
        Ok((tenant, images))
    }

    /// Whether a commit is under way.
    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Hears from the database, for up to so long if a commit is under way.
    pub fn poll(&mut self, runtime: &Runtime, patience: Duration) -> Vec<Arrival> {
        let deadline = Instant::now() + patience;
        while self.is_busy {
            let why =
                match self.news.get_mut().recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                    Ok(News::Committed(arrivals, ids)) => {
                        (self.is_busy, self.standing) = (false, Standing::Held);
                        if let Some(ids) = ids {
                            runtime.store.count_within(ids.clone());
                            self.ids = ids;
                        }
                        return arrivals;
                    }
                    Ok(News::Delayed(why)) => {
                        self.standing = Standing::Delayed(why);
                        continue;
                    }
                    Err(RecvTimeoutError::Timeout) => break,
                    Ok(News::Ended(why)) => why,
                    Err(RecvTimeoutError::Disconnected) => Error::storage("its thread has panicked"),
                };
            (self.is_busy, self.standing) = (false, Standing::Ended(why));
            runtime.forget_all();
        }
        Vec::new()
    }

    /// Says that an arrival is in the world.
    pub fn took(&mut self, id: i64) {
        self.taken.push(id);
    }

    /// Takes the entities that are in others' sectors out of the world, and starts a commit if one is due.
    pub fn step(&mut self, runtime: &Runtime) {
        // While the database is away they stay, where the store's limits count them.
        if self.standing == Standing::Held {
            self.send_off(runtime);
        }
        let has_traffic = self.outgoing.len() + self.taken.len() > 0;
        if has_traffic || self.last_job.elapsed() >= INTERVAL.min(self.lease / 4) {
            self.commit(runtime, false);
        }
    }

    fn send_off(&mut self, runtime: &Runtime) {
        let is_foreign = |sector: Sector| !self.sectors.contains(&sector);
        if !matches!(self.standing, Standing::Ended(_)) && runtime.store.sectors().into_iter().any(is_foreign)
        {
            self.outgoing.push(runtime.evict(is_foreign));
        }
    }

    /// Starts a commit of the world as it is, unless one is under way. The last gives up the lease.
    pub fn commit(&mut self, runtime: &Runtime, is_last: bool) {
        if self.is_busy || matches!(self.standing, Standing::Ended(_)) {
            return;
        }
        self.send_off(runtime);
        let wants_ids = runtime.store.highest_count() > self.ids.start.midpoint(self.ids.end);
        let (outgoing, taken) = (std::mem::take(&mut self.outgoing), std::mem::take(&mut self.taken));
        // The next poll tells of a worker that is gone.
        let _ = self.jobs.send(Job { image: runtime.image(), outgoing, taken, wants_ids, is_last });
        (self.is_busy, self.last_job) = (true, Instant::now());
    }
}
