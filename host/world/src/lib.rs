//! Modules over the store: loading, prefabs, events and the schedule.
//!
//! Internal to Wardian. It knows a module's code only through [`Code`], and never whether that is
//! wasm or native.
//!
//! Where to start, with `docs/architecture.md` at hand:
//!
//! - Loading: [`content`] reads the files, and `load` has `assembly` make a [`Runtime`] of them, through
//!   `declare` for types, `link` for functions and `schedule` for their order.
//! - A tick: `tick` calls `stage` for the systems and `delivery` for the queue, and `dispatch` passes one
//!   event along its handlers.
//! - One run: `run` gives it a budget within an [`Attempt`], and a [`Call`] serves the module.
//! - A reload: `handover`, with `upgrading` and `migration` for the values.
//! - Saves and replays: [`image`] and [`tape`].

mod assembly;
mod attempt;
mod authority;
mod batches;
mod bound;
mod built_in;
mod burst;
mod call;
mod code;
mod commands;
mod conduct;
pub mod content;
mod cost;
mod crew;
mod declare;
mod delivery;
mod dispatch;
mod error;
mod handover;
pub mod image;
pub mod inspection;
mod journal;
mod lazy;
mod ledger;
mod lifecycle;
mod limits;
mod link;
mod load;
mod lookups;
mod metering;
mod migration;
mod module;
mod ordering;
mod outbox;
mod parts;
mod placement;
mod post;
mod purity;
mod queue;
mod reading;
mod reflection;
mod roster;
mod run;
mod runtime;
pub mod scenario;
mod scene;
mod schedule;
mod shares;
mod spawn;
mod stage;
mod subscription;
mod switchboard;
mod system;
pub mod tape;
mod tick;
mod timers;
mod trail;
mod types;
mod upgrading;
mod usage;
mod writing;

pub use attempt::Attempt;
pub use bound::{Bound, ComponentType, EventType};
pub use call::Call;
pub use code::{Burst, Code, Context, Delivery, Returned, Trap};
pub use error::Error;
pub use handover::{Handover, Plan};
pub use journal::{Fault, LogLine, TickReport};
pub use limits::{Limits, Totals, Unit};
pub use load::{Candidate, Loader};
pub use post::Timing;
pub use reflection::declaration_of;
pub use runtime::{Core, Runtime};
pub use scene::{Progress, Ticket};
pub use subscription::{Heard, Subscription, Tap};
pub use system::SystemReport;
pub use trail::Origin;
pub use usage::{Chatter, Headroom, ModuleReport, ModuleState, Usage};
pub use writing::absence;
