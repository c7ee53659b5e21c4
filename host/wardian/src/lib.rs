//! Runs strangers' WebAssembly modules over one transactional entity store.
//!
//! ```
//! use wardian::Host;
//! use wardian_sdk::prelude::*;
//!
//! #[derive(Component)]
//! struct Purse {
//!     coins: u32,
//! }
//!
//! fn interest(cx: &mut Cx, purses: Query<&mut Purse>) {
//!     purses.for_each(cx, |purse| purse.coins += purse.coins / 10);
//! }
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let bank = Module::new("module = { name = 'bank', version = '1.0.0' }", |m| {
//!     m.system(Stage::Update, interest);
//! });
//! // Add `.load("mods/")` for the players' modules.
//! let mut game = Host::builder().native(bank).build()?;
//!
//! let world = game.world().clone();
//! let (buyer, seller) = (world.spawn(Purse { coins: 110 })?, world.spawn(Purse { coins: 0 })?);
//! world.transact(|tx| {
//!     tx.get_mut::<Purse>(buyer)?.coins -= 10;
//!     tx.get_mut::<Purse>(seller)?.coins += 10;
//!     Ok(())
//! })?;
//!
//! let report = game.tick(1.0 / 60.0);
//! assert!(report.faults.is_empty());
//!
//! let mut total = 0;
//! world.snapshot().query::<&Purse>().for_each(|purse| total += purse.coins)?;
//! assert_eq!(total, 121);
//! # Ok(())
//! # }
//! ```
//!
//! The game's own types, systems and handlers are a module like any other, written with
//! `wardian-sdk`. Handlers and transactions may run twice, so they must have no effect outside
//! the world.
//!
//! | Feature | Adds |
//! |---|---|
//! | `inspector`, on by default | `Host::inspect`, a web page about the running world |
//! | `postgres` | `postgres://` addresses for [`Share`] |
//!
//! What this reference shows stays in every later release. Hidden items, and the crates that call
//! themselves internal, may change. The only foreign type in a signature is `serde_json::Value`.

mod assets;
mod builder;
mod check;
mod checkpoint;
mod debug;
mod error;
mod host;
#[cfg(feature = "inspector")]
mod inspector;
mod lineup;
mod native;
mod open;
mod pace;
mod publish;
mod query;
mod reads;
mod recording;
mod reload;
mod replay;
mod replication;
mod resuming;
mod save;
mod scene;
mod sharing;
mod snapshot;
mod sources;
mod subscription;
mod transaction;
mod types;
mod unloading;
mod watch;
mod world;

pub use assets::Asset;
pub use builder::Builder;
pub use check::Check;
pub use checkpoint::Checkpoint;
pub use host::Host;
#[cfg(feature = "inspector")]
pub use inspector::Inspector;
pub use pace::{Clock, FrameRate, RealClock, Step};
pub use publish::publish;
pub use query::Rows;
pub use reload::{Prepared, Reload};
pub use replay::Replay;
pub use replication::{Observer, Replica};
pub use save::{Save, Saved, Saving};
pub use scene::{Progress, SectorChange};
pub use sharing::{Lease, Share};
pub use snapshot::{Cursor, Snapshot};
pub use subscription::{Committed, Subscription};
pub use transaction::{Mut, Transaction};
pub use wardian_sandbox::isolate_compiler;
pub use wardian_sdk::{
    Entity, Error, ErrorKind, Level, Module, Name, Outcome, PersistenceInfo, Prefab, Reply, Result, Sector,
    Target, Timer, reflect,
};
pub use wardian_world::content::{Excerpt, Grant, LoadError, Policy, Problem, Rules, Severity};
pub use wardian_world::tape::Divergence;
pub use wardian_world::{
    Chatter, Fault, Headroom, Limits, LogLine, ModuleReport, ModuleState, Plan, SystemReport, TickReport,
    Totals, Unit, Usage,
};
pub use watch::{Reloaded, Watch};
pub use world::World;
