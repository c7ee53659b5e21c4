//! Running some sectors of a world that several processes share.

use std::collections::BTreeSet;
use std::time::Duration;

use wardian_save::Intake;
use wardian_save::cluster::{MAX_ARRIVALS, Standing, Tenant, Terms, name_of};
use wardian_store as store;
use wardian_world::image::Image;

use crate::error::{failure, misfit};
use crate::lineup::Lineup;
use crate::{Error, ErrorKind, Host, Level, Result, Sector};

const MAX_SECTORS: usize = 4096;
/// How long to wait for a database that does not answer, unless the lease is longer.
const PATIENCE: Duration = Duration::from_secs(10);

/// Which sectors of which shared world to run, for [`Builder::share`](crate::Builder::share).
#[derive(Clone)]
#[must_use]
pub struct Share(Terms);

impl Share {
    /// `url` is `postgres://USER@HOST/DATABASE`, with the cargo feature `postgres`, or `sqlite:FILE`.
    /// There may be up to 4,096 sectors.
    pub fn new(url: impl Into<String>, sectors: impl IntoIterator<Item = Sector>) -> Self {
        let sectors =
            sectors.into_iter().take(MAX_SECTORS + 1).map(|sector| store::Sector(sector.0)).collect();
        let (lease, name) = (Duration::from_secs(10), format!("process {}", std::process::id()));
        Self(Terms { url: url.into(), sectors, lease, is_standby: false, name })
    }

    /// How long after this process's last commit another may take its sectors. Only ticks and [`Host::sync`] commit.
    /// The default is 10 seconds, and it is kept between 0.1 seconds and a day.
    pub fn lease(self, lease: Duration) -> Self {
        Self(Terms { lease: lease.clamp(Duration::from_millis(100), Duration::from_hours(24)), ..self.0 })
    }

    /// Waits for the sectors while their holder runs. Otherwise only a holder that has stopped is waited for.
    pub fn standby(self, is_standby: bool) -> Self {
        Self(Terms { is_standby, ..self.0 })
    }

    /// What the database and the other processes call this one.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self(Terms { name: name.into(), ..self.0 })
    }

    pub(crate) fn origin(&self) -> String {
        name_of(&self.0.url)
    }
}

/// How a host stands with the database of its shared world.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lease {
    /// Its last commit went through.
    Held,
    /// A commit keeps failing, and is tried again. Ticks go on.
    Delayed(Error),
    /// Another process has taken over. This world has been emptied, and is stored no more.
    Lost(Error),
}

pub(crate) struct Sharing {
    tenant: Tenant,
    origin: String,
}

impl Sharing {
    fn lease(&self) -> Lease {
        match &self.tenant.standing {
            Standing::Held => Lease::Held,
            Standing::Delayed(why) => Lease::Delayed(failure(&self.origin, why)),
            Standing::Ended(why) => Lease::Lost(failure(&self.origin, why)),
        }
    }
}

impl Host {
    /// Takes up the stored sectors in a world that is still empty, and runs `init` if that falls to this process.
    pub(crate) fn join(&mut self, share: Share) -> Result<()> {
        let (origin, runtime) = (share.origin(), &self.lineup.runtime);
        if !(1..=MAX_SECTORS).contains(&share.0.sectors.len()) {
            return Err(Error::of_kind(
                ErrorKind::Limit,
                format!("{origin}: expected 1 to {MAX_SECTORS} sectors"),
            ));
        }
        let joined = Tenant::join(share.0, runtime, &Intake::new(runtime.totals.store_bytes, &self.vault));
        let (tenant, images) = joined.map_err(|why| failure(&origin, &why))?;
        // Until all is in, a commit would lose the rest.
        self.take_in(images, &origin)?;
        self.lineup.runtime.begin_newcomers();
        self.sharing = Some(Sharing { tenant, origin });
        self.sync()
    }

    fn take_in(&mut self, images: Vec<Image>, what: &str) -> Result<()> {
        let strange =
            Vec::from_iter(images.iter().flat_map(|image| self.lineup.runtime.strange_types(image)));
        let absent = BTreeSet::from_iter(strange.iter().map(|schema| schema.module()));
        for module in absent.into_iter().filter(|module| !self.lineup.sources.contains_key(*module)) {
            let message = format!("`{module}` is not loaded here; its data is kept");
            self.lineup.runtime.log_as_host(Level::Warning, message);
        }
        for image in images {
            self.learn_types_of(&image, what)?;
            let Lineup { runtime, setup, .. } = &*self.lineup;
            runtime.admit(image, setup.accepts_losses).map_err(|why| misfit(what, &why))?;
        }
        Ok(())
    }

    /// None unless the world is shared.
    pub fn lease(&self) -> Option<Lease> {
        self.sharing.as_ref().map(Sharing::lease)
    }

    /// Waits until the database of a shared world has all that has happened here, and takes in the entities that
    /// are waiting there. Ticks do the same in the background, a few times a second.
    pub fn sync(&mut self) -> Result<()> {
        let synced = self.with_sharing(|host, sharing| {
            while host.commit_now(sharing, false)? == MAX_ARRIVALS {}
            Ok(())
        });
        synced.unwrap_or(Ok(()))
    }

    /// Stores the sectors of a shared world for the last time, and frees them for another process at once. This
    /// world is then empty, and cannot be saved. If the database is away it is kept, and you can try again.
    /// Dropping the host leaves too, but cannot tell of an error.
    pub fn leave(&mut self) -> Result<()> {
        let Some(committed) = self.with_sharing(|host, sharing| host.commit_now(sharing, true)) else {
            return Ok(());
        };
        if committed.is_ok() || self.saves.is_emptied {
            (self.sharing, self.saves.is_emptied) = (None, true);
            self.lineup.runtime.forget_all();
        }
        committed.map(drop)
    }

    pub(crate) fn exchange(&mut self) {
        self.with_sharing(|host, sharing| {
            host.hear(sharing, Duration::ZERO);
            sharing.tenant.step(&host.lineup.runtime);
        });
    }

    pub(crate) fn refuse_if_shared(&self, action: &str) -> Result<()> {
        self.sharing.as_ref().map_or(Ok(()), |_| {
            Err(Error::new(format!("a world that other processes share cannot {action}")))
        })
    }

    fn with_sharing<T>(&mut self, work: impl FnOnce(&mut Self, &mut Sharing) -> T) -> Option<T> {
        let mut sharing = self.sharing.take()?;
        let done = work(self, &mut sharing);
        self.sharing = Some(sharing);
        Some(done)
    }

    fn commit_now(&mut self, sharing: &mut Sharing, is_last: bool) -> Result<usize> {
        self.await_commit(sharing)?;
        sharing.tenant.commit(&self.lineup.runtime, is_last);
        self.await_commit(sharing)
    }

    fn await_commit(&mut self, sharing: &mut Sharing) -> Result<usize> {
        let arrivals = self.hear(sharing, PATIENCE.max(sharing.tenant.lease));
        match sharing.lease() {
            Lease::Delayed(why) | Lease::Lost(why) => Err(why),
            Lease::Held if sharing.tenant.is_busy() => {
                Err(Error::of_kind(ErrorKind::Storage, format!("{}: it does not answer", sharing.origin)))
            }
            Lease::Held => Ok(arrivals),
        }
    }

    /// Returns how many parcels have come.
    fn hear(&mut self, sharing: &mut Sharing, patience: Duration) -> usize {
        let before = std::mem::discriminant(&sharing.tenant.standing);
        let arrivals = sharing.tenant.poll(&self.lineup.runtime, patience);
        self.saves.is_emptied |= matches!(sharing.tenant.standing, Standing::Ended(_));
        let count = arrivals.len();
        for arrival in arrivals {
            let what = format!("parcel {} stays in the database until this process starts again", arrival.id);
            match arrival
                .image
                .map_err(|why| failure(&what, &why))
                .and_then(|image| self.take_in(vec![image], &what))
            {
                Ok(()) => sharing.tenant.took(arrival.id),
                Err(why) => self.lineup.runtime.log_as_host(Level::Error, why.to_string()),
            }
        }
        if before != std::mem::discriminant(&sharing.tenant.standing) {
            let (level, message) = match sharing.lease() {
                Lease::Held => (Level::Info, format!("{}: commits go through again", sharing.origin)),
                Lease::Delayed(why) => (Level::Warning, format!("{why}; trying again")),
                Lease::Lost(why) => (Level::Error, why.to_string()),
            };
            self.lineup.runtime.log_as_host(level, message);
        }
        count
    }
}
