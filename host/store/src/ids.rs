//! The range of counts from which a store hands out ids, so that several can share one world.

use std::ops::Range;
use std::sync::atomic::Ordering;

use crate::state::State;
use crate::{Entity, IdStream, Store};

/// Set in the key of a stream of random numbers, and in that of no stream of ids.
pub(crate) const RANDOM: u64 = 1 << 63;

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
