//! Hashes of an image. Modules' versions, their faults, and what is billed to whom, are no part of them.

use std::collections::BTreeMap;

use wardian_abi::Change;
use wardian_store::Hasher;

use super::{Image, Waiting};
use crate::Runtime;
use crate::queue::Letter;

impl Runtime {
    /// A hash of all that a save would hold of the world.
    pub fn hash(&self) -> u128 {
        self.image().saved().hash()
    }
}

impl Image {
    /// One hash of it all.
    pub fn hash(&self) -> u128 {
        join(&self.digests())
    }

    /// A hash for each type that has a value, by its name, and one for each other part of the world.
    pub(crate) fn digests(&self) -> BTreeMap<String, u128> {
        let [mut events, mut timers, mut systems, mut clock, mut unloaded] =
            [(); 5].map(|()| Hasher::default());
        self.state.queue.iter().for_each(|(_, waiting)| self.hash_waiting(&mut events, waiting));
        for (id, _, timer) in &self.state.timers {
            [*id, timer.due.to_bits(), timer.period.unwrap_or(-1.0).to_bits()]
                .into_iter()
                .for_each(|n| timers.number(n));
            self.hash_letter(&mut timers, &timer.letter);
        }
        // A replay has none of the systems that the game added.
        for system in self.state.systems.iter().filter(|system| !system.is_added) {
            systems.bytes(system.name.as_bytes());
            let switched = system.switched.map_or(2, u64::from);
            [switched, system.is_overdue.into(), system.owed.to_bits()]
                .into_iter()
                .for_each(|n| systems.number(n));
        }
        [self.state.seed, self.state.tick, self.state.seconds().to_bits()]
            .into_iter()
            .for_each(|n| clock.number(n));
        for sector in &self.unloaded {
            unloaded.number(sector.sector);
            unloaded.bytes(&sector.hash.to_le_bytes());
        }
        let rest = [
            ("events", events),
            ("timers", timers),
            ("systems", systems),
            ("clock", clock),
            ("unloaded sectors", unloaded),
        ];
        let mut digests = self.store.digests();
        digests.extend(rest.map(|(name, hasher)| (name.into(), hasher.finish())));
        digests
    }

    fn hash_letter(&self, hasher: &mut Hasher, Letter { target, event, row, only_for, .. }: &Letter) {
        [*target].into_iter().chain(*only_for).for_each(|number| hasher.number(number));
        hasher.row(&self.events[*event], row);
    }

    fn hash_waiting(&self, hasher: &mut Hasher, waiting: &Waiting) {
        match waiting {
            Waiting::Event(letter) => self.hash_letter(hasher, letter),
            Waiting::Timer(id) => hasher.number(*id),
            Waiting::Changes { listener, batches, .. } => {
                for mut bytes in batches.iter().map(|(_, bytes)| &bytes[..]) {
                    while let Some(Change { entity, kind, rows, with_sector }) = Change::take(&mut bytes) {
                        hasher.bytes(self.state.listeners[*listener].name.as_bytes());
                        [entity, kind as u64, with_sector.into()].into_iter().for_each(|n| hasher.number(n));
                        rows.iter().flatten().for_each(|row| hasher.row(&self.seen[*listener], row));
                    }
                }
            }
        }
    }
}

pub(crate) fn join(digests: &BTreeMap<String, u128>) -> u128 {
    let mut hasher = Hasher::default();
    for (name, digest) in digests {
        hasher.bytes(name.as_bytes());
        hasher.bytes(&digest.to_le_bytes());
    }
    hasher.finish()
}
