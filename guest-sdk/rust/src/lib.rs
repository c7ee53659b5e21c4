//! Write a Wardian module in Rust. The same source builds as sandboxed wasm, with `wardian build`,
//! and links into a game as a native module.
//!
//! ```
//! use wardian_sdk::prelude::*;
//!
//! /// How much light a lamp has left.
//! #[derive(Component, Clone)]
//! pub struct Oil {
//!     #[wardian(default = 60.0)]
//!     pub seconds: f32,
//! }
//!
//! #[derive(Event)]
//! pub struct Refill {
//!     pub seconds: f32,
//! }
//!
//! fn burn(cx: &mut Cx, lamps: Query<&mut Oil>) {
//!     let dt = cx.dt();
//!     lamps.for_each(cx, |oil| oil.seconds = (oil.seconds - dt).max(0.0));
//! }
//!
//! fn refill(cx: &mut Cx, event: On<Refill, With<Oil>>) -> Result<()> {
//!     cx.get_mut::<Oil>(event.target())?.seconds += event.seconds;
//!     Ok(())
//! }
//!
//! // Without `manifest`, this reads the `module.toml` beside `Cargo.toml`.
//! wardian_sdk::module!(manifest = "module = { name = 'lamps', version = '1.0.0' }", |m| {
//!     m.system(Stage::Update, burn);
//!     m.handler(refill);
//! });
//! # fn main() {}
//! ```
//!
//! Each run of a system or handler is one transaction. Keep all state in components: the host may
//! discard a module's memory between any two runs, and may repeat a run that lost a conflict.

extern crate self as wardian_sdk;

mod behaviour;
mod built_in;
mod bundle;
mod cache;
mod change;
mod collections;
mod commands;
mod cx;
mod data;
mod error;
mod event;
mod field;
mod field_of;
mod filter;
mod function;
mod id;
mod lookups;
mod map;
mod module;
mod options;
mod query;
mod random;
pub mod reflect;
mod term;
#[cfg(target_arch = "wasm32")]
mod wasm;

pub use behaviour::Behaviour;
pub use built_in::{Name, PersistenceInfo};
pub use bundle::Bundle;
pub use cache::{Cache, Token};
pub use change::Change;
pub use collections::Bytes;
pub use commands::Commands;
pub use cx::Cx;
pub use data::{Component, Data, Event, Resource};
pub use error::{Error, ErrorKind, Result};
pub use event::{On, Reply};
pub use field::Field;
pub use field_of::{FieldOf, Sequence};
pub use filter::{Added, Changed, Disabled, EvenDisabled, Filter, Removed, With, Without};
pub use function::{HandlerFn, ListenerFn, SystemFn};
pub use id::{Entity, Owned, Prefab, Sector, Target, Timer};
pub use map::Map;
pub use module::Module;
pub use options::{HandlerOptions, ListenerOptions, Place, Side, Stage, SystemOptions};
pub use query::Query;
pub use random::Rng;
pub use term::{IsEnabled, OrDefault, StateOf, Terms};
pub use wardian_abi::{ChangeKind, Flow, Level, Outcome, RowState};
pub use wardian_sdk_macros::{Component, Event, Field, Resource, module};

/// `sinf`, `expf` and the rest, with the same results in wasm and on every platform. The standard
/// library's differ; its `sqrt` and basic arithmetic do not.
pub mod math {
    pub use libm::{
        acos, acosf, acosh, acoshf, asin, asinf, asinh, asinhf, atan, atan2, atan2f, atanf, atanh, atanhf,
        cbrt, cbrtf, ceil, ceilf, cos, cosf, cosh, coshf, exp, exp2, exp2f, expf, expm1, expm1f, fabs, fabsf,
        floor, floorf, fma, fmaf, fmod, fmodf, hypot, hypotf, log, log1p, log1pf, log2, log2f, log10, log10f,
        logf, pow, powf, round, roundf, sin, sincos, sincosf, sinf, sinh, sinhf, sqrt, sqrtf, tan, tanf,
        tanh, tanhf, trunc, truncf,
    };
}

/// All that a module usually needs.
pub mod prelude {
    pub use crate::{
        Added, Behaviour, Bytes, Cache, Change, ChangeKind, Changed, Commands, Component, Cx, Disabled,
        Entity, Error, ErrorKind, EvenDisabled, Event, Field, Flow, IsEnabled, Level, Map, Module, Name, On,
        OrDefault, Outcome, Owned, PersistenceInfo, Prefab, Query, Removed, Reply, Resource, Result, Rng,
        RowState, Sector, Side, Stage, StateOf, Target, Timer, With, Without, field, math,
    };
}

/// For the macros and for `wardian`. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use {inventory, wardian_abi as abi};

    pub use crate::bundle::Visitor;
    pub use crate::cx::Run;
    pub use crate::data::{
        Registered, TypeHashing, TypeInfo, TypeMap, declare_field, from_columns, from_row, put_row,
    };
    pub use crate::field::{Definitions, Place, read_field, record_size, write_field};
    pub use crate::field_of::{bounds, encoded};
    pub use crate::query::{TermList, batch_values, visit_batch};
    #[cfg(target_arch = "wasm32")]
    pub use crate::wasm::{Define, Exports};
}
