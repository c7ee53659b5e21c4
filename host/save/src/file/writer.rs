//! Writing a save: all of it to a new file, or what has changed into the old one.

use std::collections::HashMap;
use std::fs;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, params};
use wardian_store::Page;
use wardian_world::image::{Image, Unloaded, encode};

use super::header::{self, APPLICATION_ID};
use super::replacement::{Replacement, beside, resolve};
use super::turn::Turn;
use super::{Form, HEAD, Head, TABLE, checksum, connect, part};
use crate::stream::{Contents, fetch};
use crate::{Error, Kind, SAVE};

const CATALOG: i64 = 1;
const STATE: i64 = 2;
const FIRST_PAGE: i64 = 16;
/// A smaller file is written anew in about the time that changing it takes.
const LEAST_CHANGED: u64 = 1 << 20;
/// The files whose contents one writer remembers.
const MAX_FILES: usize = 16;

/// A save that is on the disk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saved {
    /// The file, as it was named.
    pub path: PathBuf,
    /// The tick after which its snapshot was taken.
    pub tick: u64,
    /// The bytes of the world that had to be written.
    pub written: u64,
    /// How long that took.
    pub time: Duration,
}

/// Writes the images of one world.
#[derive(Default)]
pub struct Writer(HashMap<PathBuf, OnDisk>);

/// What a file held when it was last written.
#[derive(Default)]
struct OnDisk {
    head: Vec<u8>,
    parts: HashMap<i64, Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    stamp: u64,
    checksum: [u8; 8],
    length: u64,
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Encoded(i64, &'a [u8]),
    Page(&'a Page),
    Unloaded(&'a Unloaded),
}

impl Part<'_> {
    /// Its key, and a number that changes whenever its bytes do.
    fn identity(self) -> (i64, u64) {
        match self {
            Self::Encoded(key, bytes) => (key, u64::from_le_bytes(checksum(bytes))),
            Self::Page(page) => (FIRST_PAGE + i64::from(page.number), page.stamp),
            Self::Unloaded(it) => (it.bytes.summary().1 as i64 | i64::MIN, it.bytes.summary().1),
        }
    }
}

impl OnDisk {
    fn unchanged(&self, part: Part) -> Option<Entry> {
        let (key, stamp) = part.identity();
        self.parts.get(&key).copied().filter(|entry| entry.stamp == stamp)
    }

    /// The catalog gives the pages their meaning. Writing in place goes through a journal, and so costs double.
    fn is_worth_changing(&self, parts: &[Part]) -> bool {
        let kept: u64 = parts.iter().filter_map(|part| self.unchanged(*part)).map(|entry| entry.length).sum();
        let all: u64 = self.parts.values().map(|entry| entry.length).sum();
        self.unchanged(parts[0]).is_some() && all >= LEAST_CHANGED && kept > all / 2
    }

    /// Brings the table from this to an image, and commits. Returns what it then holds, and the bytes written.
    fn update(&self, connection: &Connection, image: &Image, parts: &[Part]) -> Result<(Self, u64), Error> {
        let mut insert = connection.prepare("REPLACE INTO parts VALUES (?, ?)")?;
        let (mut next, mut listed, mut buffer, mut written) = (Self::default(), Vec::new(), Vec::new(), 0);
        for part in parts {
            let (key, stamp) = part.identity();
            let entry = match self.unchanged(*part) {
                Some(entry) => entry,
                None => {
                    buffer.clear();
                    match part {
                        Part::Encoded(_, bytes) => buffer.extend_from_slice(bytes),
                        Part::Page(page) => image.store.encode_page(page, &mut buffer),
                        Part::Unloaded(unloaded) => buffer = fetch(unloaded)?,
                    }
                    insert.execute(params![key, buffer])?;
                    written += buffer.len() as u64;
                    Entry { stamp, checksum: checksum(&buffer), length: buffer.len() as u64 }
                }
            };
            listed.push((key, entry.checksum));
            next.parts.insert(key, entry);
        }
        for key in self.parts.keys().filter(|key| !next.parts.contains_key(key)) {
            connection.prepare_cached("DELETE FROM parts WHERE key = ?")?.execute([key])?;
        }
        let head = encode(&Head { contents: Contents::of(image), parts: listed });
        next.head = [&checksum(&head)[..], &head].concat();
        insert.execute(params![HEAD, next.head])?;
        connection.execute_batch("COMMIT")?;
        Ok((next, written))
    }
}

/// Opens the save that is there, if any, which also undoes a write to it that was interrupted.
fn predecessor(path: &Path) -> Result<Option<Connection>, Error> {
    header::check_journal(&beside(path, "-journal"))?;
    if !path.try_exists()? {
        return Ok(None);
    } else if fs::metadata(path)?.permissions().readonly() {
        return Err(Error::storage("the file is read-only"));
    }
    match header::identify(path) {
        Ok(Form::Stream) | Err(Error { kind: Kind::CutShort, .. }) => Ok(None),
        Ok(Form::Database) => match connect(path) {
            Err(Error { kind: Kind::CutShort | Kind::Damaged, .. }) => Ok(None),
            connection => connection.map(Some),
        },
        Err(why) => Err(Error::new(why.kind, format_args!("the file that is there is left alone: {why}"))),
    }
}

impl Writer {
    /// Says now whether a save to this path could start.
    pub fn probe(path: &Path) -> Result<(), Error> {
        let path = resolve(path)?;
        let _turn = Turn::wait_for(&path);
        predecessor(&path).and_then(|_| Ok(Replacement::new(&path).map(drop)?))
    }

    /// Writes what [`Image::saved`] gave, and syncs it. After an error or a crash the old save is whole.
    pub fn write(&mut self, named: &Path, image: &Image, form: Form) -> Result<Saved, Error> {
        let (start, path, [catalog, state]) = (Instant::now(), resolve(named)?, image.encode(true));
        let _turn = Turn::wait_for(&path);
        let mut parts = vec![Part::Encoded(CATALOG, &catalog), Part::Encoded(STATE, &state)];
        parts.extend(
            image.store.pages.iter().map(Part::Page).chain(image.unloaded.iter().map(Part::Unloaded)),
        );
        let is_ours = |(known, connection): &(OnDisk, Connection)| {
            form == Form::Database
                && known.is_worth_changing(&parts)
                && part(connection, HEAD).is_ok_and(|head| head == known.head)
        };
        // The filter closes a file that is to be replaced. Windows renames over none that SQLite has open.
        let (on_disk, written) = match self.0.remove(&path).zip(predecessor(&path)?).filter(is_ours) {
            Some((known, connection)) => known.update(&connection, image, &parts)?,
            None => replace(&path, image, &parts, form)?,
        };
        if self.0.len() == MAX_FILES {
            self.0.clear();
        }
        self.0.insert(path.clone(), on_disk);
        Ok(Saved { path: named.into(), tick: image.state.tick, written, time: start.elapsed() })
    }
}

fn replace(path: &Path, image: &Image, parts: &[Part], form: Form) -> Result<(OnDisk, u64), Error> {
    let new = Replacement::new(path)?;
    let done = if form == Form::Stream {
        crate::write(image, true, BufWriter::new(&new.file))?;
        (OnDisk::default(), new.file.metadata()?.len())
    } else {
        let (connection, version) = (Connection::open(&new.path)?, SAVE.version);
        // Large pages take fewer writes.
        let page_size = if parts.len() > 64 { 32_768 } else { 4096 };
        connection.execute_batch(&format!(
            "PRAGMA page_size = {page_size}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version}; {TABLE}"
        ))?;
        let done = OnDisk::default().update(&connection, image, parts)?;
        drop(connection);
        header::seal(&new.file)?;
        done
    };
    // SQLite would play the journal of a file that is gone into the new one.
    let journal = beside(path, "-journal");
    if journal.exists() {
        fs::remove_file(journal)?;
    }
    new.complete(path)?;
    Ok(done)
}
