//! A header, and then frames that each have a length and a checksum.

use std::io::{self, Read, Write};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Error, Kind};

/// One kind of thing that Wardian writes.
#[derive(Clone, Copy)]
pub struct Format {
    /// Its first bytes.
    pub magic: [u8; 8],
    /// The latest, which is written.
    pub version: u32,
    pub(crate) noun: &'static str,
}

impl Format {
    pub(crate) fn check_version(&self, found: u32) -> Result<(), Error> {
        let Self { version, noun, .. } = *self;
        match found {
            0 => Err(Error::damaged("its format has the number 0")),
            _ if found <= version => Ok(()),
            _ => Err(Error::new(
                Kind::Newer,
                format_args!(
                    "it is a {noun} of the newer format {found}, and this host reads up to {version}; use a newer Wardian"
                ),
            )),
        }
    }

    pub(crate) fn stranger(&self, start: &[u8]) -> Error {
        let other =
            [super::SAVE, crate::recording::RECORDING].into_iter().find(|it| start.starts_with(&it.magic));
        let found = match other {
            Some(other) => format!("a {}", other.noun),
            None if start.starts_with(crate::file::SQLITE) => "an SQLite database".into(),
            None => "something else, or one whose first bytes are damaged".into(),
        };
        Error::new(Kind::Damaged, format_args!("expected a Wardian {}, found {found}", self.noun))
    }
}

/// The length has a check of its own, so that damage to it does not look like an early end.
fn frame_header(number: u64, length: u32, checksum: u64) -> [u8; 16] {
    let check = xxh3_64_with_seed(&length.to_le_bytes(), number) as u32;
    (u128::from(length) | u128::from(check) << 32 | u128::from(checksum) << 64).to_le_bytes()
}

pub(crate) struct FrameWriter<W> {
    pub out: W,
    count: u64,
}

impl<W: Write> FrameWriter<W> {
    pub fn new(mut out: W, format: Format) -> io::Result<Self> {
        out.write_all(&[&format.magic[..], &format.version.to_le_bytes()].concat())?;
        Ok(Self { out, count: 0 })
    }

    pub fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        let length =
            u32::try_from(bytes.len()).map_err(|_| io::Error::other("one part of it is over 4 GiB"))?;
        self.count += 1;
        self.out.write_all(&frame_header(self.count, length, xxh3_64_with_seed(bytes, self.count)))?;
        self.out.write_all(bytes)
    }
}

/// It reads no byte past the frames that it is asked for.
pub(crate) struct FrameReader<R> {
    input: R,
    count: u64,
}

fn up_to(input: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    input.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

impl<R: Read> FrameReader<R> {
    pub fn new(mut input: R, format: Format) -> Result<Self, Error> {
        let start = up_to(&mut input, 12)?;
        if start.iter().zip(&format.magic).any(|(found, expected)| found != expected) {
            return Err(format.stranger(&start));
        }
        let version = start.get(8..).and_then(|rest| rest.first_chunk());
        let version =
            version.ok_or_else(|| Error::cut_short(format_args!("it has only {} bytes", start.len())))?;
        format.check_version(u32::from_le_bytes(*version))?;
        Ok(Self { input, count: 0 })
    }

    /// How many frames it has read.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn next(&mut self) -> Result<Vec<u8>, Error> {
        self.count += 1;
        let number = self.count;
        let early = || Error::cut_short(format_args!("it ends before its part {number} does"));
        let header: [u8; 16] = up_to(&mut self.input, 16)?.try_into().map_err(|_| early())?;
        let length = u128::from_le_bytes(header) as u32;
        let wrong = || Error::damaged(format_args!("its part {number} does not match its checksum"));
        if frame_header(number, length, 0)[..8] != header[..8] {
            return Err(wrong());
        }
        let bytes = up_to(&mut self.input, length.into())?;
        match bytes.len() == length as usize {
            false => Err(early()),
            true if frame_header(number, length, xxh3_64_with_seed(&bytes, number)) == header => Ok(bytes),
            true => Err(wrong()),
        }
    }
}
