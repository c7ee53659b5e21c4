//! The tables, and the two transactions on them: joining and committing.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use wardian_store::{Entity, Sector};

use super::Terms;
use super::database::Cell::{self, Bytes, Number, Text};
use super::database::{Database, Dialect, Rows, connect};
use crate::stream::Format;
use crate::{Error, Kind};

/// The place of the resources.
pub const WORLD: &str = "world";
const TABLES: Format = Format { magic: [0; 8], version: 1, noun: "shared world" };
/// The ids of each stream that one process leases at a time.
const ID_RANGE: u64 = 1 << 22;
/// The most parcels that one commit fetches.
pub const MAX_ARRIVALS: usize = 512;

/// One process's view of the database.
pub struct Registry {
    pub terms: Terms,
    connection: Option<Box<dyn Database>>,
}

/// The places that a process has been given.
pub struct Tenure {
    /// Higher than that of any earlier tenure.
    pub fence: i64,
    /// What is stored for each, the world last.
    pub places: Vec<(String, Option<Vec<u8>>)>,
    pub holds_world: bool,
    pub ids: Range<u64>,
}

/// A place that has to be waited for.
pub struct Occupied {
    pub place: String,
    pub holder: String,
    /// Its fence and its last commit, which change while the holder lives.
    pub pulse: (i64, i64),
}

/// All that one commit does. Making it again changes nothing.
pub struct Commit {
    pub fence: i64,
    pub held: usize,
    pub number: i64,
    /// Each is a place and its bytes.
    pub states: Vec<[Cell; 2]>,
    pub parcels: Vec<[Cell; 2]>,
    pub taken: Vec<i64>,
    pub wants_ids: bool,
    pub is_last: bool,
}

/// What a commit brings back.
#[derive(Default)]
pub struct Receipt {
    pub parcels: Vec<(i64, Vec<u8>)>,
    pub ids: Option<Range<u64>>,
}

fn foreign() -> Error {
    Error::damaged("its tables are not those of a shared world")
}

fn number(rows: &Rows) -> Result<i64, Error> {
    if let Some(Number(number)) = rows.first().and_then(|row| row.first()) {
        Ok(*number)
    } else {
        Err(foreign())
    }
}

fn bytes(mut rows: Rows) -> Option<Vec<u8>> {
    if let Bytes(bytes) = rows.pop()?.pop()? { Some(bytes) } else { None }
}

fn count(db: &mut dyn Database, counter: &str) -> Result<i64, Error> {
    number(&db.run(
        "UPDATE wardian_counters SET value = value + 1 WHERE name = $1 RETURNING value",
        &[Text(counter.into())],
    )?)
}

fn lease_ids(db: &mut dyn Database) -> Result<Range<u64>, Error> {
    let end = u64::try_from(count(db, "ids")?).ok().and_then(|count| count.checked_mul(ID_RANGE));
    let end = end.filter(|end| (1..=Entity::FIRST_LOCAL_COUNT).contains(end));
    end.map(|end| end - ID_RANGE..end)
        .ok_or_else(|| Error::storage("it has leased out all its ranges of ids"))
}

/// The world stays with the sector of the process that ran `init`. Another one that took it would lose its own resources.
fn take_world(db: &mut dyn Database, terms: &Terms, take: &str, claim: &[Cell]) -> Result<Rows, Error> {
    db.run("SAVEPOINT world", &[])?;
    let taken = db.run(take, claim)?;
    let home = number(&db.run("SELECT value FROM wardian_counters WHERE name = 'home'", &[])?)?;
    match (taken.first().and_then(|row| row.first()), terms.sectors.first()) {
        (Some(Bytes(_)), _) if !terms.sectors.contains(&Sector(home as u64)) => {
            return db.run("ROLLBACK TO world", &[]).map(|_| Rows::new());
        }
        (Some(Bytes(_)) | None, _) | (_, None) => {}
        (Some(_), Some(first)) => {
            db.run("UPDATE wardian_counters SET value = $1 WHERE name = 'home'", &[Number(first.0 as i64)])?;
        }
    }
    Ok(taken)
}

impl Registry {
    /// Connects, and makes the tables if there are none.
    pub fn open(terms: Terms) -> Result<Self, Error> {
        let mut registry = Self { terms, connection: None };
        registry.transact(|db, _| {
            let (Dialect { lock_schema, bytes, serial, .. }, version) = (db.dialect(), TABLES.version);
            db.run(lock_schema, &[])?;
            db.run("CREATE TABLE IF NOT EXISTS wardian_counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL)", &[])?;
            if let found @ [_] = &db.run("SELECT value FROM wardian_counters WHERE name = 'format'", &[])?[..] {
                return TABLES.check_version(number(&found.to_vec())?.try_into().map_err(|_| foreign())?);
            }
            let statements = [
                format!("INSERT INTO wardian_counters VALUES ('format', {version}), ('fence', 0), ('ids', 0), ('home', 0)"),
                format!(
                    "CREATE TABLE wardian_places (place TEXT PRIMARY KEY, holder TEXT NOT NULL, fence BIGINT NOT NULL,
                     expires BIGINT NOT NULL, commits BIGINT NOT NULL, state {bytes})"
                ),
                format!("CREATE TABLE wardian_parcels (id {serial}, place TEXT NOT NULL, bytes {bytes} NOT NULL)"),
                "CREATE INDEX wardian_places_by_fence ON wardian_places (fence)".into(),
                "CREATE INDEX wardian_parcels_by_place ON wardian_parcels (place)".into(),
            ];
            statements.iter().try_for_each(|sql| db.run(sql, &[]).map(drop))
        })?;
        Ok(registry)
    }

    /// After an error nobody knows whether it has committed, and the next one connects anew.
    fn transact<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Database, &Terms) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let patience = self.terms.lease.max(Duration::from_secs(2));
        let mut db = self.connection.take().map_or_else(|| connect(&self.terms.url, patience), Ok)?;
        db.run(db.dialect().begin, &[])?;
        let done = work(&mut *db, &self.terms)?;
        db.run("COMMIT", &[])?;
        self.connection = Some(db);
        Ok(done)
    }

    /// Takes all of its sectors or none, and the world too if that goes with one of them.
    pub fn join(&mut self) -> Result<Result<Tenure, Occupied>, Error> {
        self.transact(|db, terms| {
            db.run("SAVEPOINT joining", &[])?;
            let (fence, now) = (count(db, "fence")?, db.dialect().now);
            let take = format!(
                "INSERT INTO wardian_places VALUES ($1, $2, $3, {now} + $4, 0, NULL) ON CONFLICT (place) DO UPDATE
                 SET holder = $2, fence = $3, expires = {now} + $4, commits = 0 WHERE wardian_places.expires <= {now} RETURNING state"
            );
            let (mut places, mut holds_world) = (Vec::new(), true);
            for place in terms.sectors.iter().map(|sector| sector.0.to_string()).chain([WORLD.into()]) {
                let claim = [Text(place.clone()), Text(terms.name.clone()), Number(fence), Number(terms.lease.as_millis() as i64)];
                let taken = if place == WORLD { take_world(db, terms, &take, &claim)? } else { db.run(&take, &claim)? };
                if !taken.is_empty() {
                    places.push((place, bytes(taken)));
                    continue;
                }
                // The world is only copied, once its holder has run `init`.
                let copy = db.run("SELECT state FROM wardian_places WHERE place = $1 AND place = 'world'", &claim[..1])?;
                if let Some(state) = bytes(copy) {
                    places.push((place, Some(state)));
                    holds_world = false;
                    continue;
                }
                let rows = db.run("SELECT holder, fence, commits FROM wardian_places WHERE place = $1", &claim[..1])?;
                let [Text(holder), Number(fence), Number(commits)] = &rows.concat()[..] else { return Err(foreign()) };
                db.run("ROLLBACK TO joining", &[])?;
                return Ok(Err(Occupied { place, holder: holder.clone(), pulse: (*fence, *commits) }));
            }
            Ok(Ok(Tenure { fence, places, holds_world, ids: lease_ids(db)? }))
        })
    }

    /// Also renews the lease, and fetches parcels but those that it has `seen`.
    pub fn commit(&mut self, commit: &Commit, seen: &HashSet<i64>) -> Result<Receipt, Error> {
        self.transact(|db, terms| {
            let (fence, now) = ([Number(commit.fence)], db.dialect().now);
            let lease = if commit.is_last { 0 } else { terms.lease.as_millis() as i64 };
            // This locks the rows, so nobody takes a place between the check and the writes.
            let renew = format!("UPDATE wardian_places SET expires = {now} + $2 WHERE fence = $1 RETURNING commits");
            let held = db.run(&renew, &[Number(commit.fence), Number(lease)])?;
            if held.len() != commit.held {
                return Err(Error::new(Kind::Held, "another process has taken over, after this one's lease ran out"));
            }
            if number(&held)? < commit.number {
                db.run("UPDATE wardian_places SET commits = $2 WHERE fence = $1", &[Number(commit.fence), Number(commit.number)])?;
                let mut run = |sql: &str, parameters: &[Cell]| db.run(sql, parameters).map(drop);
                commit.states.iter().try_for_each(|it| run("UPDATE wardian_places SET state = $2 WHERE place = $1", it))?;
                commit.parcels.iter().try_for_each(|it| run("INSERT INTO wardian_parcels (place, bytes) VALUES ($1, $2)", it))?;
                commit.taken.iter().try_for_each(|id| run("DELETE FROM wardian_parcels WHERE id = $1", &[Number(*id)]))?;
            }
            if commit.is_last {
                return Ok(Receipt::default());
            }
            let mut receipt = Receipt { ids: commit.wants_ids.then(|| lease_ids(db)).transpose()?, parcels: Vec::new() };
            let waiting = db.run("SELECT id FROM wardian_parcels JOIN wardian_places USING (place) WHERE fence = $1 ORDER BY id", &fence)?;
            let ids = waiting.iter().flatten().filter_map(|cell| if let Number(id) = cell { Some(*id) } else { None });
            for id in ids.filter(|id| !seen.contains(id)).take(MAX_ARRIVALS) {
                let found = db.run("SELECT bytes FROM wardian_parcels WHERE id = $1", &[Number(id)])?;
                receipt.parcels.extend(bytes(found).map(|bytes| (id, bytes)));
            }
            Ok(receipt)
        })
    }
}
