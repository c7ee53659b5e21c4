//! A world, or some sectors of one, as plain data: all that decides its future, and what that is made of.
//!
//! A checkpoint is an image kept in memory. A save, an unloaded sector and an entity on its way to another
//! process are images as bytes. The types that derive `Serialize`, here and in what they hold, are the format
//! of saves: changing one takes a new version of it.

mod adoption;
mod baselines;
mod capture;
mod codec;
mod declared;
mod digest;
mod dump;
mod following;
mod omission;
mod restore;
mod sectors;
mod untyped;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use baselines::Baselines;
pub use codec::encode;
pub use declared::Declared;
pub(crate) use digest::join;
pub(crate) use restore::Dormant;
use serde::{Deserialize, Serialize};
use wardian_store::{self as store, Schema};

use crate::built_in::{Origins, PART, PERSISTENCE_INFO};
use crate::ledger::Ledger;
use crate::queue::{Lane, Letter, Sender};
use crate::timers::Timer;
use crate::trail::Trail;

/// A world at one moment. Clones share its values.
#[derive(Clone, Default)]
pub struct Image {
    /// The entities and resources.
    pub store: store::Image,
    /// The types of events, which letters name by their places here.
    pub events: Vec<Arc<Schema>>,
    /// What its prefabs were.
    pub prefabs: Arc<Baselines>,
    /// The rest.
    pub state: State,
    /// The sectors that are in storage, in the order in which they went there.
    pub unloaded: Vec<Unloaded>,
    /// The types of components as `state.listeners` see them.
    seen: Vec<Arc<Schema>>,
    /// By type, its table's rank.
    ranks: Vec<u32>,
    /// A stream of ids, its account, and the key of its function.
    streams: Vec<(u32, u32, u64)>,
}

/// All of a world that is neither a type nor a value of one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// Keys the random numbers.
    pub seed: u64,
    /// The number of the last tick.
    pub tick: u64,
    dt: f32,
    elapsed: f64,
    /// Each that the world has ever had, by its id.
    pub modules: Vec<Member>,
    /// Those that are not as they were declared, by name.
    systems: Vec<SystemState>,
    listeners: Vec<Audience>,
    /// Oldest first.
    queue: Vec<(Lane, Waiting)>,
    /// In rising order of their ids.
    timers: Vec<(u64, Sender, Timer)>,
    /// A module, the key of its function, the cause, and the tick in which it may run again.
    mutes: Vec<(usize, u64, Trail, u64)>,
    ledger: Ledger,
    /// The losses that the operator has agreed to, which sectors in storage may yet suffer.
    approved: BTreeSet<String>,
}

/// A module, loaded or not.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// What it was when it was last loaded.
    pub release: Release,
    /// Whether it is loaded.
    pub is_loaded: bool,
    has_begun: bool,
    /// Whether its code has been stopped for its faults.
    pub is_quarantined: bool,
    strikes: Vec<u64>,
}

/// One version of a module.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// As its manifest says. It is empty for a module that has never been loaded.
    pub version: String,
    /// Of its file.
    pub sha256: [u8; 32],
    /// Whether it is linked into the game.
    pub is_native: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SystemState {
    name: String,
    /// Whether it is on, if that is not how it starts.
    switched: Option<bool>,
    is_overdue: bool,
    owed: f64,
    /// Whether the game added it to the running world.
    is_added: bool,
}

/// A listener that has yet to hear some changes.
#[derive(Clone, Serialize, Deserialize)]
struct Audience {
    name: String,
    /// The version of its component's owner.
    version: u64,
}

#[derive(Clone, Serialize, Deserialize)]
enum Waiting {
    Event(Letter),
    Timer(u64),
    /// Each batch has its count. Unless they have been cut apart already, `uncut` has the fuel that doing so is
    /// worth, and the bytes that they are billed at until then.
    Changes {
        listener: usize,
        trail: Trail,
        batches: Vec<(usize, Vec<u8>)>,
        uncut: Option<(u64, usize)>,
    },
}

/// The entities that one sector had when it was unloaded.
#[derive(Clone)]
pub struct Unloaded {
    /// The sector.
    pub sector: u64,
    /// How many there are.
    pub entities: u64,
    /// That of their image.
    pub hash: u128,
    /// The image.
    pub bytes: Arc<dyn Blob>,
}

/// Bytes that are kept somewhere else than in memory.
pub trait Blob: Send + Sync {
    /// Fetches them.
    fn read(&self) -> Result<Vec<u8>, String>;

    /// Their length, and their checksum.
    fn summary(&self) -> (u64, u64);
}

/// The prefab and the part that an entity is an instance of.
fn origin_of(row: store::Row) -> Option<(u64, u64)> {
    Some(Origins::read_origin(&row.value(PERSISTENCE_INFO)?, &row.value(PART).unwrap_or_default()))
}

impl State {
    /// The seconds that its ticks have covered.
    pub fn seconds(&self) -> f64 {
        self.elapsed + f64::from(self.dt)
    }

    /// The numbers of queued events and batches of changes, and of timers.
    pub fn waiting(&self) -> [usize; 2] {
        [self.queue.len(), self.timers.len()]
    }

    fn letters_mut(&mut self) -> impl Iterator<Item = &mut Letter> {
        let queued = self.queue.iter_mut().filter_map(|(_, waiting)| match waiting {
            Waiting::Event(letter) => Some(letter),
            _ => None,
        });
        queued.chain(self.timers.iter_mut().map(|(.., timer)| &mut timer.letter))
    }

    /// Keeps the events and timers that pass a test.
    fn retain_letters(&mut self, is_kept: impl Fn(Sender, &Letter) -> bool) {
        self.timers.retain(|(_, sender, timer)| is_kept(*sender, &timer.letter));
        self.queue.retain(|(lane, waiting)| match waiting {
            Waiting::Event(letter) => is_kept(lane.0, letter),
            Waiting::Timer(id) => self.timers.binary_search_by_key(id, |(id, ..)| *id).is_ok(),
            Waiting::Changes { .. } => true,
        });
    }
}
