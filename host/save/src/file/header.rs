//! The first hundred bytes of an SQLite file, which tell more of what is wrong than SQLite does.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::{Form, expect_file};
use crate::{Error, SAVE};

pub(crate) const SQLITE: &[u8] = b"SQLite forma";
pub(super) const APPLICATION_ID: u32 = u32::from_be_bytes(*b"Ward");
const LENGTH: usize = 100;

/// Where its numbers are.
const PAGE_SIZE: usize = 16;
const PAGE_COUNT: usize = 28;
const COOKIE: usize = 40;
const USER_VERSION: usize = 60;
const APPLICATION: usize = 68;
const CHANGE_COUNTERS: [usize; 2] = [24, 92];

/// While a change counter is this, SQLite has not written to the file since it was sealed.
const SEALED: u32 = u32::from_be_bytes(*b"Seal");
/// In a larger file, few bytes are outside the parts and their checksums.
const MAX_SEALED: u64 = 8 << 20;

fn start(path: &Path) -> Result<Vec<u8>, Error> {
    expect_file(path)?;
    let mut bytes = Vec::new();
    File::open(path)?.take(LENGTH as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn number(header: &[u8], at: usize) -> u32 {
    header.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_be_bytes(*bytes))
}

/// Fails unless it starts as a save that this host can read.
pub(super) fn identify(path: &Path) -> Result<Form, Error> {
    let header = start(path)?;
    if header.starts_with(&SAVE.magic) && header.len() >= SAVE.magic.len() + 4 {
        return SAVE.check_version(number(&header, SAVE.magic.len()).swap_bytes()).map(|()| Form::Stream);
    }
    let begins_as = |magic: &[u8]| header.iter().zip(magic).all(|(found, expected)| found == expected);
    if header.len() < LENGTH && (begins_as(SQLITE) || begins_as(&SAVE.magic)) {
        Err(Error::cut_short(format_args!("it has only {} bytes", header.len())))
    } else if begins_as(SQLITE) && number(&header, APPLICATION) == APPLICATION_ID {
        SAVE.check_version(number(&header, USER_VERSION)).map(|()| Form::Database)
    } else {
        Err(SAVE.stranger(&header))
    }
}

pub(super) fn check_length(path: &Path) -> Result<(), Error> {
    let (header, found) = (start(path)?, fs::metadata(path)?.len());
    let page_size =
        Some(u64::from(number(&header, PAGE_SIZE) >> 16)).filter(|size| *size != 1).unwrap_or(1 << 16);
    match page_size * u64::from(number(&header, PAGE_COUNT)) {
        expected if found < expected && page_size.is_power_of_two() => {
            Err(Error::cut_short(format_args!("expected {expected} bytes, found {found}")))
        }
        _ => Ok(()),
    }
}

fn seal_of(bytes: &mut [u8]) -> u32 {
    bytes[COOKIE..][..4].fill(0);
    xxh3_64(bytes) as u32
}

/// Puts a checksum of a whole, closed file where SQLite takes any number, so that damage to its unused bytes shows too.
pub(super) fn seal(mut file: &File) -> Result<(), Error> {
    if file.metadata()?.len() <= MAX_SEALED {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        CHANGE_COUNTERS.iter().for_each(|at| bytes[*at..][..4].copy_from_slice(&SEALED.to_be_bytes()));
        let seal = seal_of(&mut bytes);
        bytes[COOKIE..][..4].copy_from_slice(&seal.to_be_bytes());
        file.rewind()?;
        file.write_all(&bytes[..LENGTH])?;
    }
    Ok(())
}

pub(super) fn check_seal(path: &Path) -> Result<(), Error> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    let is_sealed =
        |bytes: &[u8]| bytes.len() >= LENGTH && CHANGE_COUNTERS.iter().any(|at| number(bytes, *at) == SEALED);
    (&file).take(LENGTH as u64).read_to_end(&mut bytes)?;
    if is_sealed(&bytes) {
        file.take(MAX_SEALED).read_to_end(&mut bytes)?;
    }
    match is_sealed(&bytes) && number(&bytes, COOKIE) != seal_of(&mut bytes) {
        true => Err(Error::damaged("the file does not match its checksum")),
        false => Ok(()),
    }
}

/// SQLite deletes whatever has the name of a file's journal. Its own begins with zeros until it is complete.
pub(super) fn check_journal(journal: &Path) -> Result<(), Error> {
    const MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];
    let is_ours = |bytes: Vec<u8>| bytes.iter().zip(MAGIC).all(|(found, magic)| [0, magic].contains(found));
    match start(journal).map_or_else(|_| !journal.is_dir(), is_ours) {
        true => Ok(()),
        false => Err(Error::storage(format_args!(
            "it needs the name {} for its journal; move that away",
            journal.display()
        ))),
    }
}
