//! A save as an SQLite file: one table of parts, and a head that lists them with their checksums.

mod header;
mod replacement;
mod turn;
mod writer;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::Duration;

pub(crate) use header::SQLITE;
pub use replacement::resolve;
use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use serde::{Deserialize, Serialize};
use wardian_world::image::Image;
pub use writer::{Saved, Writer};
use xxhash_rust::xxh3::xxh3_64;

use crate::stream::{Contents, whole};
use crate::{Error, Intake};

const TABLE: &str = "CREATE TABLE parts (key INTEGER PRIMARY KEY, bytes BLOB NOT NULL)";
const HEAD: i64 = 0;
/// How long to wait for another program that is reading or writing the file.
const PATIENCE: Duration = Duration::from_secs(30);

/// Stored after its own checksum.
#[derive(Serialize, Deserialize)]
struct Head {
    contents: Contents,
    /// The key and the checksum of each part, in order.
    parts: Vec<(i64, [u8; 8])>,
}

/// What a save is kept as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// An SQLite database.
    Database,
    /// What [`write`](crate::write) gives.
    Stream,
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    xxh3_64(bytes).to_le_bytes()
}

/// Opens a save whose header is sound, and runs nothing that the file defines.
fn connect(path: &Path) -> Result<Connection, Error> {
    // An absolute path is never taken for a URI. A file that may not be written is opened for reading.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_SQL_LENGTH, 1000)?;
    // The first read undoes a save that was interrupted, and keeps writers out until the connection ends.
    let tables = connection
        .execute_batch("PRAGMA cell_size_check = ON; PRAGMA synchronous = EXTRA; BEGIN")
        .and_then(|()| {
            let mut statement = connection.prepare("SELECT sql FROM sqlite_schema LIMIT 2")?;
            statement.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()
        });
    if tables.as_ref().is_ok_and(|tables| tables == &[TABLE]) {
        return Ok(connection);
    }
    // SQLite calls a file corrupt that is only short.
    header::check_length(path)?;
    Err(tables.map_or_else(Error::from, |_| Error::damaged("its tables are not those of a save")))
}

fn part(connection: &Connection, key: i64) -> Result<Vec<u8>, Error> {
    let mut select = connection.prepare_cached("SELECT bytes FROM parts WHERE key = ?")?;
    let found = select.query_row([key], |row| row.get(0)).optional()?;
    found.ok_or_else(|| Error::damaged(format_args!("its part {key} is missing")))
}

/// Reads a save of either form, and checks all of it but the insides of its unloaded sectors.
pub fn open(path: &Path, intake: &Intake) -> Result<(Image, Form), Error> {
    let path = &resolve(path)?;
    let _turn = turn::Turn::wait_for(path);
    if header::identify(path)? == Form::Stream {
        return Ok((crate::read(BufReader::new(File::open(path)?), intake)?, Form::Stream));
    }
    let connection = connect(path)?;
    // Looking at the header gives up the connection's lock, so that waits until nothing more is read.
    let image = read_parts(&connection, path.metadata()?.len(), intake);
    match image.and_then(|image| header::check_seal(path).map(|()| image)) {
        Ok(image) => Ok((whole(image)?, Form::Database)),
        Err(why) => header::check_length(path).and(Err(why)),
    }
}

fn read_parts(connection: &Connection, mut unread: u64, intake: &Intake) -> Result<Image, Error> {
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, i32::try_from(unread).unwrap_or(i32::MAX))?;
    let wrong = |key| Error::damaged(format_args!("its part {key} does not match its checksum"));
    let head = part(connection, HEAD)?;
    let (_, head) =
        head.split_first_chunk().filter(|(sum, head)| **sum == checksum(head)).ok_or_else(|| wrong(HEAD))?;
    let Head { contents, parts } = postcard::from_bytes(head)?;
    let mut parts = parts.into_iter();
    contents.gather(intake, || {
        let (key, sum) = parts.next().ok_or_else(|| Error::damaged("its head lists too few parts"))?;
        let bytes = part(connection, key)?;
        unread = unread.checked_sub(bytes.len() as u64).ok_or_else(|| Error::damaged("its parts overlap"))?;
        if checksum(&bytes) == sum { Ok(bytes) } else { Err(wrong(key)) }
    })
}

/// Opening a pipe would wait for ever.
pub(crate) fn expect_file(path: &Path) -> Result<(), Error> {
    match path.metadata()?.is_file() {
        true => Ok(()),
        false => Err(Error::storage("expected a file, found a folder or a device")),
    }
}
