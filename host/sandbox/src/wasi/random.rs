//! Random numbers that repeat with the game's seed.
//!
//! A language's runtime seeds its hash tables once for each instance. Which run that falls in depends
//! on threads and on the pool, so it must not move the function's own stream.

use wardian_abi::split_mix;
use wardian_world::Trap;
use wasmtime::Result;

use super::{Defined, Import, Store};
use crate::imports::{charge, in_run};

/// Through preview 1, Rust's `HashMap` asks for its seed as plain random bytes, and for this many.
const HASH_SEED_BYTES: u64 = 16;

const MAX_BYTES: u64 = 1 << 20;

/// The stream for what may be such a seed. It starts anew with each run, and the world has no part in it.
#[derive(Default)]
pub(super) struct Seeds {
    key: u64,
    pub position: u64,
}

impl Seeds {
    /// Sixteen bytes may also be a UUID, so runs should not share their numbers.
    pub fn of(tick: u64, subject: [u64; 2]) -> Self {
        Self { key: subject.into_iter().fold(split_mix(0, tick), split_mix), position: 0 }
    }

    fn draw(&mut self) -> u64 {
        self.position += 1;
        split_mix(self.key, self.position)
    }
}

pub(super) fn define(import: &mut Import) -> Defined {
    Some(match (import.interface, import.name) {
        ("random/random", "get-random-u64") | ("random/insecure", "get-insecure-random-u64") => {
            import.serve(|store, ()| Ok((draw(store)?,)))
        }
        ("random/random", "get-random-bytes") | ("random/insecure", "get-insecure-random-bytes") => {
            import.serve(bytes)
        }
        ("random/insecure-seed", "insecure-seed") => {
            import.serve(|_, ()| Ok(((split_mix(0, 0), split_mix(0, 1)),)))
        }
        _ => return None,
    })
}

fn draw(store: Store) -> Result<u64> {
    Ok(in_run(store, |call, _| call.random())?.unwrap_or_else(|| store.data_mut().wasi.seeds.draw()))
}

fn bytes(store: Store, (len,): (u64,)) -> Result<(Vec<u8>,)> {
    if len > MAX_BYTES {
        let message = format!("it asked for {len} random bytes at once, and the limit is {MAX_BYTES}");
        return Err(Trap::new(message).into());
    }
    charge(store, 4 * len)?;
    let key = if len == HASH_SEED_BYTES { store.data_mut().wasi.seeds.draw() } else { draw(store)? };
    Ok(((0..).flat_map(|position| split_mix(key, position).to_le_bytes()).take(len as usize).collect(),))
}
