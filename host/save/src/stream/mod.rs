//! An image as one run of bytes: a save to any writer, a sector in storage, or the start of a recording.

mod frames;

use std::io::{Read, Write};

pub use frames::Format;
pub(crate) use frames::{FrameReader, FrameWriter};
use serde::{Deserialize, Serialize};
use wardian_store::Room;
use wardian_world::image::{Image, Unloaded, encode};

use crate::{Error, Vault};

/// That of saves, in either form, and of the sectors within them.
pub const SAVE: Format = Format { magic: *b"WARDSAVE", version: 1, noun: "save" };
/// The memory that a byte which was really read may take, beyond the limit.
const GROWTH: usize = 64;

/// How to take an image in.
pub struct Intake<'a> {
    /// The bytes of memory that a few bytes of input may be made to take.
    pub limit: usize,
    /// Where its unloaded sectors go.
    pub vault: &'a Vault,
    /// Hears how many parts have been read, and of how many.
    pub progress: &'a dyn Fn(usize, usize),
}

impl<'a> Intake<'a> {
    /// For a world whose modules may store so many bytes.
    pub fn new(store_bytes: usize, vault: &'a Vault) -> Self {
        Self { limit: store_bytes.saturating_mul(2), vault, progress: &|_, _| {} }
    }
}

/// Says which parts follow the catalog and the state.
#[derive(Serialize, Deserialize)]
pub(crate) struct Contents {
    pub pages: usize,
    /// A sector, its number of entities, and its hash.
    unloaded: Vec<(u64, u64, u128)>,
}

impl Contents {
    pub fn of(image: &Image) -> Self {
        let unloaded = image.unloaded.iter().map(|it| (it.sector, it.entities, it.hash)).collect();
        Self { pages: image.store.pages.len(), unloaded }
    }

    /// Makes an image of the parts that `next` gives, in their order.
    pub fn gather(
        self,
        intake: &Intake,
        mut next: impl FnMut() -> Result<Vec<u8>, Error>,
    ) -> Result<Image, Error> {
        let (total, mut done, mut room) =
            (self.pages.saturating_add(self.unloaded.len() + 2), 0, Room(intake.limit));
        let mut next = |room: &mut Room| {
            (intake.progress)(done, total);
            done += 1;
            next().inspect(|bytes| room.0 = room.0.saturating_add(GROWTH * bytes.len()))
        };
        let (catalog, state) = (next(&mut room)?, next(&mut room)?);
        let mut image = Image::decode([&catalog, &state], &mut room).map_err(Error::damaged)?;
        for index in 0..self.pages {
            let decoded = image.store.decode_page(&next(&mut room)?, &mut room);
            decoded.map_err(|why| Error::damaged(format_args!("page {index}: {why}")))?;
        }
        image.check(&mut room).map_err(Error::damaged)?;
        for (sector, entities, hash) in self.unloaded {
            image.unloaded.push(Unloaded {
                sector,
                entities,
                hash,
                bytes: intake.vault.keep(next(&mut room)?),
            });
        }
        Ok(image)
    }
}

pub(crate) fn fetch(unloaded: &Unloaded) -> Result<Vec<u8>, Error> {
    let lost = |why| Error::storage(format_args!("sector {} cannot be fetched: {why}", unloaded.sector));
    unloaded.bytes.read().map_err(lost)
}

impl<W: Write> FrameWriter<W> {
    pub fn put_image(&mut self, image: &Image, is_saved: bool) -> Result<(), Error> {
        self.put(&encode(&Contents::of(image)))?;
        image.encode(is_saved).iter().try_for_each(|part| self.put(part))?;
        let mut buffer = Vec::new();
        for page in &image.store.pages {
            buffer.clear();
            image.store.encode_page(page, &mut buffer);
            self.put(&buffer)?;
        }
        image.unloaded.iter().try_for_each(|unloaded| Ok(self.put(&fetch(unloaded)?)?))
    }
}

impl<R: Read> FrameReader<R> {
    pub fn next_image(&mut self, intake: &Intake) -> Result<Image, Error> {
        postcard::from_bytes::<Contents>(&self.next()?)?.gather(intake, || self.next())
    }
}

/// Writes an image. `is_saved` says whether it came from [`Image::saved`].
pub fn write(image: &Image, is_saved: bool, out: impl Write) -> Result<(), Error> {
    let mut writer = FrameWriter::new(out, SAVE)?;
    writer.put_image(image, is_saved)?;
    Ok(writer.out.flush()?)
}

/// One part of a saved image that was [split](Image::split).
pub(crate) fn sector_bytes(part: &Image) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    write(part, true, &mut bytes).map(|()| bytes)
}

pub(crate) fn whole(image: Image) -> Result<Image, Error> {
    if image.is_whole() { Ok(image) } else { Err(Error::damaged("expected a world, found one sector")) }
}

/// Reads a whole world.
pub fn read(input: impl Read, intake: &Intake) -> Result<Image, Error> {
    whole(FrameReader::new(input, SAVE)?.next_image(intake)?)
}

/// Reads one part of a [split](Image::split) image.
pub(crate) fn read_sector(bytes: &[u8], intake: &Intake) -> Result<Image, Error> {
    let part = FrameReader::new(bytes, SAVE)?.next_image(intake)?;
    let is_sector = !part.is_whole() && part.unloaded.is_empty();
    if is_sector { Ok(part) } else { Err(Error::damaged("expected one sector, found a world")) }
}
