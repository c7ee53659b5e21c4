//! Mirroring a world in others, over a transport that may lose, repeat or reorder messages.
//!
//! The authority keeps an image of what each observer has been sent, and a *frame* is the difference to the next.
//! Frames are numbered. A replica that finds a gap says so in its reply, and gets the frames again, or a full one.

mod catalog;
mod mirroring;
mod observer;
mod replica;
mod steps;

pub use observer::Observer;
pub use replica::Replica;
use serde::{Deserialize, Serialize};
use wardian_world::image::{Declared, encode};

use crate::Error;
use crate::stream::Format;

/// Its version is the first byte of every message.
const DELTA: Format = Format { magic: [0; 8], version: 1, noun: "delta" };
/// The most events in one reply, and the most bytes of one.
const REPLY_EVENTS: usize = 256;
const REPLY_BYTES: usize = 2 << 20;

/// From the authority.
#[derive(Serialize, Deserialize)]
struct Delta<'a> {
    /// Tells one observer from another. It is never 0.
    link: [u8; 4],
    /// How many of the replica's events it has taken.
    taken: u64,
    /// The number of the first of `frames`.
    first: u64,
    #[serde(borrow)]
    frames: Vec<&'a [u8]>,
}

#[derive(Serialize, Deserialize)]
struct Frame<'a> {
    tick: u64,
    /// Only in a full frame, which replaces all that came before: the components and resources, and the events.
    types: Option<[Vec<Declared>; 2]>,
    steps: &'a [u8],
    #[serde(borrow)]
    events: Vec<Letter<'a>>,
}

/// An event's place among the types, its target and its row.
type Letter<'a> = (usize, u64, &'a [u8]);

/// From a replica.
#[derive(Serialize, Deserialize)]
struct Reply<'a> {
    /// 0 before it has joined.
    link: [u8; 4],
    /// The frame that it needs next.
    next: u64,
    is_behind: bool,
    /// The number of the first of `events`, and the full frame whose types they have.
    first: u64,
    joined_at: u64,
    #[serde(borrow)]
    events: Vec<Letter<'a>>,
}

const DOWN: u8 = b'D';
const UP: u8 = b'R';

fn pack(direction: u8, message: &impl Serialize) -> Vec<u8> {
    encode(&(DELTA.version as u8, direction, message))
}

fn unpack<'a, T: Deserialize<'a>>(direction: u8, bytes: &'a [u8]) -> Result<T, Error> {
    match bytes {
        [version, found, rest @ ..] if *found == direction => {
            DELTA.check_version((*version).into())?;
            Ok(postcard::from_bytes(rest)?)
        }
        _ if direction == DOWN => Err(Error::damaged("expected a delta from an observer")),
        _ => Err(Error::damaged("expected a reply from a replica")),
    }
}
