//! Modules over the store: loading, prefabs, events and the schedule.
//!
//! Internal to Wardian. It knows a module's code only through [`Code`], and never whether that is
//! wasm or native.

mod attempt;
mod built_in;
mod call;
mod code;
mod commands;
pub mod content;
mod cost;
mod crew;
mod declare;
mod delivery;
mod dispatch;
mod dump;
mod error;
mod journal;
mod lazy;
mod lifecycle;
mod limits;
mod link;
mod load;
mod lookups;
mod module;
mod ordering;
mod outbox;
mod parts;
mod placement;
mod post;
mod queue;
mod reading;
mod reflection;
mod runtime;
mod scene;
mod schedule;
mod shares;
mod spawn;
mod stage;
mod strikes;
mod subscription;
mod switchboard;
mod system;
mod tick;
mod timers;
mod types;
mod writing;

pub use attempt::Attempt;
pub use call::Call;
pub use code::{Code, Context, Delivery, Returned, Trap};
pub use error::Error;
pub use journal::{Fault, LogLine, TickReport};
pub use limits::{Limits, Totals, Unit};
pub use load::{Compile, Loader};
pub use module::{ModuleReport, Usage};
pub use post::Timing;
pub use reflection::declaration_of;
pub use runtime::Runtime;
pub use scene::{Progress, Ticket};
pub use subscription::{Heard, Subscription};
pub use system::SystemReport;
pub use types::{Bound, ComponentType, EventType};
pub use writing::absence;
