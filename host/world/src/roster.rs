//! What a world remembers of each module that it has ever been offered, loaded or not.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use wardian_abi::split_mix;
use wardian_store::{Account, IdStream, Store};

use crate::usage::Record;

/// Half of all that there are, so that a free one is soon found.
const MAX_STREAMS: usize = 1 << 22;

/// The part of a module that a reload keeps.
#[derive(Default)]
pub(crate) struct Standing {
    /// Dense, and never another's.
    pub id: usize,
    pub record: Mutex<Record>,
    pub is_quarantined: AtomicBool,
    /// Whether its `init` systems have been set going.
    pub has_begun: AtomicBool,
    pub release: Mutex<crate::image::Release>,
}

#[derive(Default)]
pub(crate) struct Roster {
    by_name: HashMap<String, Arc<Standing>>,
    /// With the account and the key of the function that has each.
    streams: BTreeMap<IdStream, (Account, u64)>,
}

impl Roster {
    pub fn standing(&mut self, name: &str) -> Arc<Standing> {
        let id = self.by_name.len();
        self.by_name
            .entry(name.into())
            .or_insert_with(|| Arc::new(Standing { id, ..Standing::default() }))
            .clone()
    }

    /// In the order of their ids.
    pub fn all(&self) -> Vec<(String, Arc<Standing>)> {
        let mut all: Vec<_> =
            self.by_name.iter().map(|(name, standing)| (name.clone(), standing.clone())).collect();
        all.sort_by_key(|(_, standing)| standing.id);
        all
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    /// Each one's number, account and key, in rising order.
    pub fn streams_in_use(&self) -> Vec<(u32, u32, u64)> {
        self.streams
            .iter()
            .map(|(stream, (account, key))| (stream.number() as u32, account.0, *key))
            .collect()
    }

    /// Keeps streams for the functions that have had them.
    pub fn reserve_streams(&mut self, store: &Store, streams: &[(u32, u32, u64)]) {
        for (number, account, key) in streams {
            self.streams.insert(IdStream::from_key(u64::from(*number) - 1), (Account(*account), *key));
        }
        store.assign(self.streams.iter().map(|(stream, (account, _))| (*stream, *account)));
    }

    /// A function's streams of ids, which are the same after a reload. Sharing one would let a module use
    /// up another's ids, and despawn what that one spawned.
    pub fn streams(
        &mut self,
        store: &Store,
        holder: (Account, u64),
        count: usize,
    ) -> Result<Vec<IdStream>, String> {
        if self.streams.len() > MAX_STREAMS {
            return Err("the world has too many systems and handlers; load fewer modules".into());
        }
        let (mut claimed, mut candidates) =
            (Vec::new(), (0..).map(|n| IdStream::from_key(split_mix(holder.1, n))));
        while let Some(stream) = candidates.next().filter(|_| claimed.len() < count) {
            if *self.streams.entry(stream).or_insert(holder) == holder && !claimed.contains(&stream) {
                claimed.push(stream);
            }
        }
        store.assign(claimed.iter().map(|stream| (*stream, holder.0)));
        Ok(claimed)
    }
}
