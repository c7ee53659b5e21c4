//! Where unloaded sectors wait between saves: a scratch database that ends with the process.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use wardian_world::image::{Blob, Image, Unloaded};
use xxhash_rust::xxh3::xxh3_64;

use crate::stream::{fetch, read_sector, sector_bytes};
use crate::{Error, Intake};

/// It makes its file when it is first used. Clones share it.
#[derive(Clone, Default)]
pub struct Vault(Arc<Mutex<Option<Connection>>>);

struct Deposit {
    place: Place,
    length: u64,
    checksum: u64,
}

enum Place {
    Row(Vault, i64),
    /// Bytes that the disk has refused are still not lost.
    Memory(Vec<u8>),
}

impl Vault {
    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> rusqlite::Result<T> {
        match &mut *self.0.lock() {
            Some(connection) => work(connection),
            absent => {
                let connection = Connection::open("")?;
                connection
                    .execute_batch("PRAGMA synchronous = OFF; CREATE TABLE blobs (bytes BLOB NOT NULL)")?;
                work(absent.insert(connection))
            }
        }
    }

    pub(crate) fn keep(&self, bytes: Vec<u8>) -> Arc<dyn Blob> {
        let (length, checksum) = (bytes.len() as u64, xxh3_64(&bytes));
        let row = self.with(|it| it.prepare_cached("INSERT INTO blobs VALUES (?)")?.insert([&bytes]));
        let place = row.map_or_else(|_| Place::Memory(bytes), |row| Place::Row(self.clone(), row));
        Arc::new(Deposit { place, length, checksum })
    }

    /// Stores one part of a saved image that was [split](Image::split).
    pub fn put(&self, sector: u64, part: &Image) -> Result<Unloaded, Error> {
        let (entities, bytes) = (part.store.entity_count() as u64, self.keep(sector_bytes(part)?));
        Ok(Unloaded { sector, entities, hash: part.hash(), bytes })
    }
}

impl Intake<'_> {
    /// What an unloaded sector holds.
    pub fn open(&self, unloaded: &Unloaded) -> Result<Image, Error> {
        let quiet = Intake { progress: &|_, _| {}, ..*self };
        let in_sector =
            |why: Error| Error::new(why.kind, format_args!("unloaded sector {}: {why}", unloaded.sector));
        read_sector(&fetch(unloaded)?, &quiet).map_err(in_sector)
    }
}

impl Blob for Deposit {
    fn read(&self) -> Result<Vec<u8>, String> {
        let select = "SELECT bytes FROM blobs WHERE rowid = ?";
        let bytes: Vec<u8> = match &self.place {
            Place::Memory(bytes) => bytes.clone(),
            Place::Row(vault, row) => vault
                .with(|it| it.query_row(select, [row], |row| row.get(0)))
                .map_err(|why| why.to_string())?,
        };
        if xxh3_64(&bytes) == self.checksum { Ok(bytes) } else { Err("its scratch file is damaged".into()) }
    }

    fn summary(&self) -> (u64, u64) {
        (self.length, self.checksum)
    }
}

impl Drop for Deposit {
    fn drop(&mut self) {
        if let Place::Row(vault, row) = &self.place {
            // A row that stays only takes room until the process ends.
            let _ = vault.with(|it| it.execute("DELETE FROM blobs WHERE rowid = ?", [row]));
        }
    }
}
