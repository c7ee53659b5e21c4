//! Streams of ids and random numbers. A store may be held to a range of their counts, so that several
//! can share one world.

use std::ops::Range;
use std::sync::atomic::Ordering;

use crate::state::State;
use crate::{Entity, Error, IdStream, Store, Transaction};

/// Set in the key of a stream of random numbers, and in that of no stream of ids.
const RANDOM: u64 = 1 << 63;

impl Entity {
    /// The counts from this one on are for a replica's own entities.
    pub const FIRST_LOCAL_COUNT: u64 = 1 << (IdStream::COUNT_BITS - 1);

    /// Whether an authority can have handed it out.
    pub fn is_shared(self) -> bool {
        self.0 < wardian_abi::NO_ENTITY && (1..=Self::FIRST_LOCAL_COUNT).contains(&IdStream::split(self).1)
    }
}

impl State {
    /// How far a stream has got.
    #[inline]
    pub fn counter(&self, key: u64) -> u64 {
        self.counters.get(&key).copied().unwrap_or(0).max(self.id_floor)
    }
}

impl Store {
    /// Moves each stream, of ids or random numbers, on to `counts`. Ids past its end are refused.
    pub fn count_within(&self, counts: Range<u64>) {
        let state = &mut *self.shared.lock_for_commit();
        // It is a commit, so that a transaction which has drawn from the old range conflicts.
        self.shared.edit(state, None, &mut Vec::new(), |editor| {
            (editor.state.id_floor, editor.state.id_ceiling) = (counts.start, Some(counts.end));
        });
        self.shared.host_ids.fetch_max(counts.start, Ordering::Relaxed);
    }

    /// The highest count that a stream of ids has reached.
    pub fn highest_count(&self) -> u64 {
        let state = self.shared.state.read();
        let counts = state.counters.iter().filter(|(key, _)| *key & RANDOM == 0).map(|(_, count)| *count);
        counts.fold(self.shared.host_ids.load(Ordering::Relaxed), u64::max)
    }
}

impl Transaction {
    /// The first of `count` consecutive unused ids.
    pub fn reserve(&mut self, stream: IdStream, count: u32) -> Result<Entity, Error> {
        let count = u64::from(count);
        let drawn = (stream != IdStream::HOST).then(|| self.draw_many(stream.number(), count));
        let shared = &self.snapshot.shared;
        let state = shared.state.read();
        let before = drawn.unwrap_or_else(|| shared.host_ids.fetch_add(count, Ordering::Relaxed));
        if before.saturating_add(count) >> IdStream::COUNT_BITS != 0 {
            return Err(Error::Limit(format!(
                "its stream has handed out all 2^{} ids",
                IdStream::COUNT_BITS
            )));
        } else if state.id_ceiling.is_some_and(|ceiling| before + count > ceiling) {
            return Err(Error::Limit(
                "this process has used up its lease of ids; try again in a later tick".into(),
            ));
        }
        Ok(Entity((stream.number() << IdStream::COUNT_BITS) + before + 1))
    }

    /// How many draws the stream of random numbers `key` has had before this one.
    pub fn draw(&mut self, key: u64) -> u64 {
        self.draw_many(key | RANDOM, 1)
    }

    /// Advances a stream by `count`, and returns where it stood.
    pub(crate) fn draw_many(&mut self, key: u64, count: u64) -> u64 {
        let (snapshot, workspace) = self.parts();
        let committed = || snapshot.shared.state.read().counter(key);
        workspace.counters.draw(key, count, committed)
    }
}
