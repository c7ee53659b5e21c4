//! The one log of despawned entities that watchers have yet to hear about.

use crate::entity::{ComponentId, Entity, Revision};
use crate::mask::bits_of;

/// One despawn has several of these only if its watches fall in several groups.
struct Entry {
    serial: u64,
    revision: Revision,
    entity: Entity,
    /// The watches that knew the entity to have their component, as bits of a group of 64 tables.
    group: u32,
    watches: u64,
}

#[derive(Default)]
pub(crate) struct Despawns {
    entries: Vec<Entry>,
    /// Counts every despawn, watched or not, so that a walk's position depends on no other watcher.
    count: u64,
    /// The work that trimming may spend.
    credit: usize,
}

fn split(watch: ComponentId) -> (u32, u64) {
    (watch.0 / 64, 1 << (watch.0 % 64))
}

fn concerns(entries: &[Entry], (group, bit): (u32, u64)) -> bool {
    entries.iter().any(|entry| entry.group == group && entry.watches & bit != 0)
}

impl Despawns {
    pub fn record(&mut self, entity: Entity, revision: Revision, watches: &[ComponentId]) {
        self.count += 1;
        for (group, bit) in watches.iter().copied().map(split) {
            let mut own = self.entries.iter_mut().rev().take_while(|entry| entry.serial == self.count);
            match own.find(|entry| entry.group == group) {
                Some(entry) => entry.watches |= bit,
                None => {
                    self.entries.push(Entry { serial: self.count, revision, entity, group, watches: bit });
                    self.credit += 2;
                }
            }
        }
    }

    /// The despawns in `after + 1..=until` that concern all `watches`.
    pub fn between(
        &self,
        (after, until): (Revision, Revision),
        watches: impl Iterator<Item = ComponentId> + Clone,
    ) -> impl Iterator<Item = (u64, Entity)> {
        let start = self.entries.partition_point(|entry| entry.revision <= after);
        let despawns = self.entries[start..].chunk_by(|a, b| a.serial == b.serial);
        despawns
            .take_while(move |entries| entries[0].revision <= until)
            .filter(move |entries| watches.clone().all(|watch| concerns(entries, split(watch))))
            .map(|entries| (entries[0].serial, entries[0].entity))
    }

    /// The despawns that some watches, each given with its last advance, have yet to hear of. Each comes with
    /// the places of those watches.
    pub fn unheard(&self, watches: &[(ComponentId, Revision)]) -> Vec<(u64, Vec<u32>)> {
        let earliest = watches.iter().map(|(_, advance)| *advance).min().unwrap_or(Revision::MAX);
        let start = self.entries.partition_point(|entry| entry.revision <= earliest);
        let unheard = |entries: &[Entry]| {
            let is_news = |(watch, advance): &(ComponentId, Revision)| {
                *advance < entries[0].revision && concerns(entries, split(*watch))
            };
            let places: Vec<_> =
                (0..).zip(watches).filter(|(_, watch)| is_news(watch)).map(|(at, _)| at).collect();
            (!places.is_empty()).then_some((entries[0].entity.0, places))
        };
        self.entries[start..].chunk_by(|a, b| a.serial == b.serial).filter_map(unheard).collect()
    }

    /// Brings the next trim nearer, since a watcher has just stopped needing its entries.
    pub fn hasten_trim(&mut self) {
        self.credit += 1024;
    }

    /// Drops what no watch needs, once enough has happened to pay for the search.
    #[inline]
    pub fn trim(&mut self, needs: impl Fn(ComponentId, Revision) -> bool) {
        if self.credit == 0 || self.credit < self.entries.len() {
            return;
        }
        self.credit = 0;
        self.entries.retain(|entry| {
            bits_of(entry.watches)
                .any(|bit| needs(ComponentId(entry.group * 64 + bit as u32), entry.revision))
        });
        self.entries.shrink_to(4 * self.entries.len() + 1024);
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }
}
