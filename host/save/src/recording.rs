//! A recording as bytes: the world that it starts from, and then a frame for each thing that happened.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use wardian_world::image::{Image, encode};
use wardian_world::tape::Entry;

use crate::file::expect_file;
use crate::stream::{Format, FrameReader, FrameWriter, whole};
use crate::{Error, Intake, Kind};

/// That of recordings.
pub const RECORDING: Format = Format { magic: *b"WARDTAPE", version: 1, noun: "recording" };

/// What a recording starts with, beside the world.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    /// Whether computed NaNs were made alike.
    pub cross_platform: bool,
    /// Whether the world was a replica.
    pub is_replica: bool,
    /// The systems that the game had removed.
    pub removed_systems: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Item {
    /// A module that the next reload is the first to change, and its file until then, if it was loaded.
    Original(String, Option<Vec<u8>>),
    Entry(Entry),
    End,
}

/// Writes a recording.
pub struct Recorder(FrameWriter<BufWriter<Box<dyn Write + Send + Sync>>>);

impl Recorder {
    /// Starts with a world as it is, with all that is transient.
    pub fn start(out: Box<dyn Write + Send + Sync>, opening: &Opening, image: &Image) -> Result<Self, Error> {
        let mut writer = FrameWriter::new(BufWriter::new(out), RECORDING)?;
        writer.put(&encode(opening))?;
        writer.put_image(image, false)?;
        writer.out.flush()?;
        Ok(Self(writer))
    }

    fn put(&mut self, items: impl IntoIterator<Item = Item>) -> Result<(), Error> {
        items.into_iter().try_for_each(|item| self.0.put(&encode(&item)))?;
        Ok(self.0.out.flush()?)
    }

    /// Adds entries, which then outlast a crash of the process.
    pub fn add(&mut self, entries: Vec<Entry>) -> Result<(), Error> {
        self.put(entries.into_iter().map(Item::Entry))
    }

    /// Keeps the file with which a module began, since a reload is apt to come from overwriting that.
    pub fn keep_original(&mut self, module: String, file: Option<Vec<u8>>) -> Result<(), Error> {
        self.put([Item::Original(module, file)])
    }

    /// Marks it as complete.
    pub fn finish(mut self) -> Result<(), Error> {
        self.put([Item::End])
    }
}

/// Reads a recording.
pub struct Player {
    /// How it starts.
    pub opening: Opening,
    /// The modules that it reloads, each with its first file, or none for one that came later.
    pub originals: BTreeMap<String, Option<Vec<u8>>>,
    /// How many ticks it has.
    pub ticks: u64,
    /// Whether it was ended, and not cut off.
    pub is_complete: bool,
    reader: FrameReader<BufReader<File>>,
    entries: u64,
}

impl Player {
    /// Checks the whole file, and gives the world that it starts from.
    pub fn open(path: &Path, intake: &Intake) -> Result<(Self, Image), Error> {
        expect_file(path)?;
        let start = || FrameReader::new(BufReader::new(File::open(path)?), RECORDING);
        let (mut survey, mut reader) = (start()?, start()?);
        let opening = postcard::from_bytes(&survey.next()?)?;
        let image = whole(survey.next_image(intake)?)?;
        (0..survey.count()).try_for_each(|_| reader.next().map(drop))?;
        let mut player =
            Self { opening, originals: BTreeMap::new(), ticks: 0, is_complete: false, reader, entries: 0 };
        while !player.is_complete {
            let frame = match survey.next() {
                Err(Error { kind: Kind::CutShort, .. }) => break,
                frame => frame?,
            };
            match postcard::from_bytes(&frame)? {
                Item::Original(module, file) => _ = player.originals.entry(module).or_insert(file),
                Item::Entry(entry) => {
                    player.entries += 1;
                    player.ticks += u64::from(matches!(entry, Entry::Tick(..)));
                }
                Item::End => player.is_complete = true,
            }
        }
        Ok((player, image))
    }

    /// The next thing that happened.
    pub fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        while self.entries > 0 {
            if let Item::Entry(entry) = postcard::from_bytes(&self.reader.next()?)? {
                self.entries -= 1;
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }
}
