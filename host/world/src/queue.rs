//! What waits to be delivered: a line for each sender, and for what others cause it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wardian_store::Diff;

use crate::Origin;
use crate::trail::Trail;

/// Who has to pay for a delivery: a module, by its id, or the game.
pub(crate) type Sender = Option<usize>;

/// A line of the queue. Each has its own limits, and holds up no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Lane(pub Sender, pub Traffic);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Traffic {
    /// Its own events and timers.
    Sent,
    /// Those that wait for a reload.
    Parked,
    /// What its listeners have yet to hear.
    Changes,
    /// Copies of events for its handlers that could not run in time.
    Late,
    /// Its events, on their way to the game's subscriptions. They never enter the queue.
    Heard,
}

/// An event on its way.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub target: u64,
    /// Its type's place among the world's events.
    pub event: usize,
    /// As its type's owner declares it. Most are short, and take no allocation.
    pub row: SmallVec<[u8; 16]>,
    pub origin: Origin,
    /// If it is a late copy, the key of the handler that could not run when the others did.
    pub only_for: Option<u64>,
}

#[derive(Clone)]
pub(crate) enum Parcel {
    Event(Letter),
    /// A timer that is due. Its event stays with it, since it may yet be cancelled.
    Timer(u64),
    /// A commit's changes that nobody has looked at yet, so that the committer has not paid for them.
    Diff {
        listener: usize,
        news: News,
        trail: Trail,
    },
    /// Some of them, as `run-listener` takes them.
    Changes {
        listener: usize,
        count: usize,
        bytes: Vec<u8>,
        trail: Trail,
    },
}

#[derive(Clone)]
pub(crate) enum News {
    Fresh {
        diff: Arc<Diff>,
        with_sector: bool,
    },
    /// From an image, in which they are cut into batches already. They cost what they would have.
    Restored {
        batches: Vec<(usize, Vec<u8>)>,
        fuel: u64,
        size: usize,
    },
}

impl News {
    pub fn size(&self) -> usize {
        match self {
            Self::Fresh { diff, .. } => diff.size(),
            Self::Restored { size, .. } => *size,
        }
    }
}

impl Parcel {
    pub fn letter(&self) -> Option<&Letter> {
        if let Self::Event(letter) = self { Some(letter) } else { None }
    }

    #[inline]
    pub fn weight(&self) -> Backlog {
        let bytes = match self {
            Self::Event(letter) => letter.row.len(),
            Self::Changes { bytes, .. } => bytes.len(),
            Self::Timer(_) => 0,
            Self::Diff { news, .. } => news.size(),
        };
        Backlog { events: 1, timers: 0, bytes }
    }
}

/// How much one sender has waiting.
#[derive(Clone, Copy, Default)]
pub(crate) struct Backlog {
    pub events: usize,
    pub timers: usize,
    pub bytes: usize,
}

impl Backlog {
    /// The memory that it takes, with what each entry costs beside its bytes.
    pub fn size(self) -> usize {
        self.bytes + (self.events + 2 * self.timers) * size_of::<(u64, Parcel)>()
    }
}

impl AddAssign for Backlog {
    fn add_assign(&mut self, other: Self) {
        self.events += other.events;
        self.timers += other.timers;
        self.bytes += other.bytes;
    }
}

impl SubAssign for Backlog {
    fn sub_assign(&mut self, other: Self) {
        self.events -= other.events;
        self.timers -= other.timers;
        self.bytes -= other.bytes;
    }
}

#[derive(Default)]
struct Line {
    /// Each with its place in the order of all senders' commits.
    parcels: VecDeque<(u64, Parcel)>,
    backlog: Backlog,
}

impl Line {
    fn first_place(&self) -> u64 {
        self.parcels.front().map_or(u64::MAX, |(place, _)| *place)
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    /// Only those that are not empty.
    lines: BTreeMap<Lane, Line>,
    /// Room from a line that has emptied.
    spare: Line,
    pushed: u64,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.lines.values().map(|line| line.parcels.len()).sum()
    }

    /// The lanes that have something waiting.
    pub fn lanes(&self) -> impl Iterator<Item = Lane> {
        self.lines.keys().copied()
    }

    /// How many of them are not held up; at least one.
    pub fn waiting_beside(&self, held_up: &[Lane]) -> usize {
        self.lines.len().saturating_sub(held_up.len()).max(1)
    }

    /// Replaces each parcel with any number of others. It visits them in the order of [`Queue::parcels`].
    pub fn rewrite(&mut self, mut replace: impl FnMut(Parcel) -> Vec<Parcel>) {
        for (lane, line) in std::mem::take(&mut self.lines) {
            for (place, old) in line.parcels {
                replace(old).into_iter().for_each(|new| self.line_for(lane, &new).push_back((place, new)));
            }
        }
    }

    /// Puts the parked parcels back among their senders' others, in their order.
    pub fn unpark(&mut self) {
        let parked: Vec<_> = self.lines.extract_if(.., |lane, _| lane.1 == Traffic::Parked).collect();
        for (Lane(sender, _), parked) in parked {
            let line = self.lines.entry(Lane(sender, Traffic::Sent)).or_default();
            line.backlog += parked.backlog;
            line.parcels.extend(parked.parcels);
            line.parcels.make_contiguous().sort_by_key(|(place, _)| *place);
        }
    }

    pub fn parcels(&self) -> impl Iterator<Item = &Parcel> {
        self.lines.values().flat_map(|line| &line.parcels).map(|(_, parcel)| parcel)
    }

    /// Everything, oldest first.
    pub fn all(&self) -> Vec<(Lane, Parcel)> {
        let all = self
            .lines
            .iter()
            .flat_map(|(lane, line)| line.parcels.iter().map(|(at, it)| (*at, *lane, it.clone())));
        oldest_first(all.collect())
    }

    /// Takes some parcels out, oldest first.
    pub fn extract(&mut self, is_taken: impl Fn(&Parcel) -> bool) -> Vec<(Lane, Parcel)> {
        let mut taken = Vec::new();
        for (lane, line) in std::mem::take(&mut self.lines) {
            for (place, parcel) in line.parcels {
                match is_taken(&parcel) {
                    true => taken.push((place, lane, parcel)),
                    false => self.line_for(lane, &parcel).push_back((place, parcel)),
                }
            }
        }
        oldest_first(taken)
    }

    pub fn backlog(&self, lane: Lane) -> Backlog {
        self.lines.get(&lane).map(|line| line.backlog).unwrap_or_default()
    }

    #[inline]
    fn line_for(&mut self, lane: Lane, parcel: &Parcel) -> &mut VecDeque<(u64, Parcel)> {
        let line = self.lines.entry(lane).or_insert_with(|| std::mem::take(&mut self.spare));
        line.backlog += parcel.weight();
        &mut line.parcels
    }

    #[inline(always)]
    pub fn push(&mut self, lane: Lane, parcel: Parcel) {
        self.pushed += 1;
        let place = self.pushed;
        self.line_for(lane, &parcel).push_back((place, parcel));
    }

    /// Puts a piece of what has just been taken from `place` back in front.
    pub fn put_back(&mut self, lane: Lane, place: u64, parcel: Parcel) {
        self.line_for(lane, &parcel).push_front((place, parcel));
    }

    /// The lane with the oldest parcel among those that `may_go`, and its parcels up to another one's turn.
    pub fn front(&self, may_go: impl Fn(Lane) -> bool) -> Option<(Lane, impl Iterator<Item = &Parcel>)> {
        let ready = || self.lines.iter().filter(|(lane, _)| may_go(**lane));
        let (&lane, line) = ready().min_by_key(|(_, line)| line.first_place())?;
        let others = ready().filter(|(other, _)| **other != lane).map(|(_, line)| line.first_place());
        let end = others.min().unwrap_or(u64::MAX);
        Some((lane, line.parcels.iter().take_while(move |(place, _)| *place < end).map(|(_, parcel)| parcel)))
    }

    /// Takes the oldest parcel of any lane that `may_go`.
    pub fn pop(&mut self, may_go: impl Fn(Lane) -> bool) -> Option<(Lane, u64, Parcel)> {
        let ready = self.lines.iter_mut().filter(|(lane, _)| may_go(**lane));
        let (&lane, line) = ready.min_by_key(|(_, line)| line.first_place())?;
        let (place, parcel) = line.parcels.pop_front()?;
        line.backlog -= parcel.weight();
        if line.parcels.is_empty() {
            self.close(lane);
        }
        Some((lane, place, parcel))
    }

    /// Removes the first so many parcels of a lane, after a last look at each.
    pub fn drop_front(&mut self, lane: Lane, count: usize, mut look: impl FnMut(&Parcel)) {
        let Some(line) = self.lines.get_mut(&lane) else { return };
        for (_, parcel) in line.parcels.drain(..count.min(line.parcels.len())) {
            line.backlog -= parcel.weight();
            look(&parcel);
        }
        if line.parcels.is_empty() {
            self.close(lane);
        }
    }

    fn close(&mut self, lane: Lane) {
        self.spare = self.lines.remove(&lane).unwrap_or_default();
        self.spare.parcels.shrink_to(1 << 16);
    }
}

fn oldest_first(mut parcels: Vec<(u64, Lane, Parcel)>) -> Vec<(Lane, Parcel)> {
    parcels.sort_by_key(|(place, ..)| *place);
    parcels.into_iter().map(|(_, lane, parcel)| (lane, parcel)).collect()
}
