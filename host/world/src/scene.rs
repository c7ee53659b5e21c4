//! Loading scenes into sectors and discarding sectors, at the end of a tick.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wardian_store::{self as store, Entity, IdStream, Query, Sector, Staged, Term};

use crate::content::Scene;
use crate::reading::entities_of;
use crate::spawn::Spawner;
use crate::{Attempt, Error, Runtime};

/// About how many entities are built between two looks at the clock.
const STEP: usize = 64;

/// How far a request has got.
#[derive(Clone, Debug)]
pub enum Progress {
    /// So many entities are built, and none can be seen yet.
    Waiting(usize),
    /// It has been committed. A scene's roots have consecutive ids from this one on.
    Done(Option<Entity>),
    /// Its sector was discarded first, or a checkpoint restored.
    Cancelled,
    /// It changed nothing.
    Failed(Error),
}

/// Where a request's progress is told.
pub type Ticket = Arc<Mutex<Progress>>;

/// Those that have not ended, oldest first.
pub(crate) type Requests = Mutex<Vec<Request>>;

pub(crate) struct Request {
    sector: Sector,
    /// `None` discards the sector.
    load: Option<Load>,
    ticket: Ticket,
}

struct Load {
    scene: Arc<Scene>,
    budget: Option<Duration>,
    /// Reserved in the load's first tick.
    first_root: Option<Entity>,
    /// The placement and the root that are next to be built.
    next: (usize, u32),
    built: usize,
    staged: Staged,
}

impl Runtime {
    /// Asks for a scene to be loaded, with at most about `budget` of each tick.
    pub fn load_scene(&self, scene: Arc<Scene>, sector: Sector, budget: Option<Duration>) -> Ticket {
        let load =
            Load { scene, budget, first_root: None, next: (0, 0), built: 0, staged: Staged::default() };
        self.request(sector, Some(load))
    }

    /// Asks for all in a sector to be despawned.
    pub fn discard_sector(&self, sector: Sector) -> Ticket {
        self.request(sector, None)
    }

    /// Carries out all requests now, whatever their budgets. No tick may be running.
    pub fn finish_sector_changes(&self) {
        let _tick = self.store.tick();
        let mut requests = self.sector_changes.lock();
        requests.iter_mut().flat_map(|request| &mut request.load).for_each(|load| load.budget = None);
        drop(requests);
        self.advance_sector_changes();
    }

    pub(crate) fn cancel_sector_changes(&self) {
        self.sector_changes.lock().drain(..).for_each(|request| *request.ticket.lock() = Progress::Cancelled);
    }

    fn request(&self, sector: Sector, load: Option<Load>) -> Ticket {
        let ticket = Arc::new(Mutex::new(Progress::Waiting(0)));
        self.sector_changes.lock().push(Request { sector, load, ticket: ticket.clone() });
        ticket
    }

    /// Gives each request its turn. All budgets count from one start, so they do not add up.
    pub(crate) fn advance_sector_changes(&self) {
        let mut requests = self.sector_changes.lock();
        if requests.is_empty() {
            return;
        }
        let (start, _span) = (Instant::now(), tracing::debug_span!("sectors").entered());
        for mut request in std::mem::take(&mut *requests) {
            let sector = request.sector;
            let progress = match &mut request.load {
                Some(load) => self.advance(load, sector, start),
                None => {
                    let overtaken = requests.extract_if(.., |earlier| earlier.sector == sector);
                    overtaken.for_each(|earlier| *earlier.ticket.lock() = Progress::Cancelled);
                    self.discard(sector).map(|()| Progress::Done(None)).map_err(Error::from)
                }
            };
            let progress = progress.unwrap_or_else(Progress::Failed);
            let is_waiting = matches!(progress, Progress::Waiting(_));
            *request.ticket.lock() = progress;
            requests.extend(is_waiting.then_some(request));
        }
    }

    fn advance(&self, load: &mut Load, sector: Sector, start: Instant) -> Result<Progress, Error> {
        let mut attempt = self.begin();
        attempt.store.resume(std::mem::take(&mut load.staged));
        let first_root = match load.first_root {
            Some(reserved) => reserved,
            None => *load.first_root.insert(attempt.store.reserve(IdStream::HOST, load.scene.instances)?),
        };
        let built_before = load.built;
        while load.built < load.scene.entities {
            self.build_step(&mut attempt, load, sector, first_root)?;
            // The commit cannot be split, so a load that needs several ticks gives it one of its own.
            let rests = built_before > 0 && load.built == load.scene.entities;
            if load.budget.is_some_and(|budget| rests || start.elapsed() >= budget) {
                load.staged = attempt.store.into_staged();
                return Ok(Progress::Waiting(load.built));
            }
        }
        attempt.with_sector = true;
        // It has read nothing, so it cannot lose a conflict.
        self.commit(attempt)?;
        Ok(Progress::Done(Some(first_root)))
    }

    /// Builds some instances of the next placement, and at least one.
    fn build_step(
        &self,
        attempt: &mut Attempt,
        load: &mut Load,
        sector: Sector,
        first_root: Entity,
    ) -> Result<(), Error> {
        let (index, root) = load.next;
        let placement = &load.scene.placements[index];
        let prefab = self.prefabs.get(placement.prefab).ok_or_else(|| Error::no_prefab(placement.prefab))?;
        let count = (STEP.div_ceil(placement.instance_size) as u32).min(placement.roots.end - root);
        let mut spawner = Spawner { runtime: self, attempt, ids: IdStream::HOST, sector, fuel: u64::MAX };
        spawner.instances(&placement.apply(prefab, first_root.0), first_root.offset(root as usize), count)?;
        load.built += count as usize * placement.instance_size;
        load.next = (index + usize::from(root + count == placement.roots.end), root + count);
        Ok(())
    }

    fn discard(&self, sector: Sector) -> Result<(), store::Error> {
        let query = Query::new([Term::entity(&self.store)]).in_sectors([sector]);
        let discarded = self.until_committed(|attempt| {
            attempt.with_sector = true;
            // The walk ends before the first despawn, since each batch would sort the writes made so far.
            attempt.atomically(|Attempt { store, .. }| {
                entities_of(store, &query)?.into_iter().try_for_each(|entity| store.despawn(entity))
            })
        });
        discarded?.0
    }
}
