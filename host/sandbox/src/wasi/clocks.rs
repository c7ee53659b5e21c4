//! Clocks that give the game's time, and waits that are over at once.

use std::time::Duration;

use wasmtime::Result;
use wasmtime::component::{ComponentType, Lower, WasmList};

use super::{Defined, Handle, Import, Store};
use crate::imports::charge;

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

pub(super) fn define(import: &mut Import) -> Defined {
    Some(match (import.interface, import.name) {
        ("clocks/monotonic-clock", "now") => {
            import.serve(|store, ()| Ok((u64::try_from(now(store).as_nanos()).unwrap_or(u64::MAX),)))
        }
        ("clocks/monotonic-clock", "resolution") => import.serve(|_, ()| Ok((1_u64,))),
        ("clocks/monotonic-clock", "subscribe-instant" | "subscribe-duration") => {
            import.serve(|_, _: (u64,)| Ok((Handle::new_own(0),)))
        }
        ("clocks/wall-clock", "now") => import.serve(|store, ()| Ok((datetime(now(store)),))),
        ("clocks/wall-clock", "resolution") => import.serve(|_, ()| Ok((datetime(Duration::from_nanos(1)),))),
        ("io/poll", "[method]pollable.ready") => import.serve(|_, _: (Handle,)| Ok((true,))),
        ("io/poll", "[method]pollable.block") => import.serve(|_, _: (Handle,)| Ok(())),
        ("io/poll", "poll") => import.serve(poll),
        _ => return None,
    })
}

fn now(store: Store) -> Duration {
    Duration::try_from_secs_f64(store.data().wasi.elapsed).unwrap_or_default()
}

fn datetime(time: Duration) -> Datetime {
    Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() }
}

/// All of them are ready.
fn poll(store: Store, (pollables,): (WasmList<Handle>,)) -> Result<(Vec<u32>,)> {
    charge(store, 4 * pollables.len() as u64)?;
    Ok(((0..pollables.len() as u32).collect(),))
}
