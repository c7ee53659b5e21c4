//! What a world remembers of each module that it has ever been offered, loaded or not.

use std::collections::HashMap;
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
}

#[derive(Default)]
pub(crate) struct Roster {
    by_name: HashMap<String, Arc<Standing>>,
    /// With the account and the key of the function that has each.
    streams: HashMap<IdStream, (Account, u64)>,
}

impl Roster {
    pub fn standing(&mut self, name: &str) -> Arc<Standing> {
        let id = self.by_name.len();
        self.by_name
            .entry(name.into())
            .or_insert_with(|| Arc::new(Standing { id, ..Standing::default() }))
            .clone()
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
