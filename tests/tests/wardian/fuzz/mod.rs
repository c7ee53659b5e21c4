//! Seeded fuzzing of all that a stranger controls. `WARDIAN_FUZZ_MINUTES` makes each fuzzer go on for
//! so long, and `WARDIAN_FUZZ_SEED` is the seed to start from.

mod imports;
mod loader;
#[cfg(target_os = "linux")]
mod readers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use wardian::Host;

use crate::bank::ABROAD;

/// Far longer than any case needs, on any machine.
const HANG: Duration = Duration::from_secs(300);

pub struct Dice(u64, u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed, 0)
    }

    pub fn bits(&mut self) -> u64 {
        self.1 += 1;
        wardian_abi::split_mix(self.0, self.1)
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.bits() as usize % end.max(1)
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    /// Mostly small or on an edge.
    pub fn number(&mut self) -> u64 {
        match self.below(8) {
            0 => self.bits(),
            1 => (1_u64 << self.below(64)).wrapping_add(self.below(3) as u64).wrapping_sub(1),
            2 => u64::MAX - self.below(2) as u64,
            _ => self.below(5) as u64,
        }
    }

    pub fn garble(&mut self, bytes: &mut Vec<u8>) {
        let at = self.below(bytes.len());
        let span = at..bytes.len().min(at + 1 + self.below(8));
        match self.below(5) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(span)),
            2 => drop(bytes.splice(at..at, self.number().to_le_bytes().into_iter().take(1 + self.below(8)))),
            3 => bytes[span].iter_mut().zip(self.number().to_le_bytes()).for_each(|(byte, new)| *byte = new),
            _ => bytes[span].iter_mut().take(1).for_each(|byte| *byte ^= 1 << self.below(8)),
        }
    }
}

/// Runs `case` with so many seeds, and returns how many it was.
fn drive(cases: u64, mut case: impl FnMut(&mut Dice)) -> u64 {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let until =
        setting("WARDIAN_FUZZ_MINUTES").map(|minutes| Instant::now() + Duration::from_secs(60 * minutes));
    let (first, (started, seeds)) = (setting("WARDIAN_FUZZ_SEED").unwrap_or(0), mpsc::channel());
    std::thread::spawn(move || {
        let last = std::iter::from_fn(|| seeds.recv_timeout(HANG).ok()).last();
        if seeds.recv_timeout(Duration::ZERO) != Err(RecvTimeoutError::Disconnected) {
            eprintln!("the case with seed {last:?} hangs");
            std::process::exit(1);
        }
    });
    let seeds =
        (first..).take_while(|seed| until.map_or(*seed < first + cases, |until| Instant::now() < until));
    let run = |seed| {
        started.send(seed).unwrap();
        assert!(catch_unwind(AssertUnwindSafe(|| case(&mut Dice::new(seed)))).is_ok(), "with seed {seed}");
    };
    seeds.map(run).count() as u64
}

/// All of a furnished bank that a module with every grant that needs no operator must not touch.
fn guarded(host: &Host) -> (Vec<Json>, Json, bool) {
    let is_open = |name: &String| {
        name.starts_with("fuzz:") || ["bank:Graffiti", "bank:Tray", "wardian:Name"].contains(&&**name)
    };
    let mut entities = host.world().dump();
    entities.retain_mut(|entity| {
        let id: u64 = entity["id"].as_str().unwrap().parse().unwrap();
        entity["components"].as_object_mut().unwrap().retain(|name, _| !is_open(name));
        let disabled = entity.as_object_mut().unwrap().remove("disabled").unwrap_or_default();
        let closed =
            disabled.as_array().into_iter().flatten().filter(|name| !is_open(&name.as_str().unwrap().into()));
        entity["disabled"] = closed.cloned().collect();
        // Whatever it has made itself may hold no more of the bank's than a coin does.
        let of_bank =
            entity["components"].as_object().unwrap().iter().filter(|(name, _)| name.starts_with("bank:"));
        let is_coin = of_bank.clone().all(|(name, value)| name == "bank:Gold" && value["coins"] == 1);
        let is_off_the_tray = id == crate::bank::ON_TRAY
            || id > ABROAD
                && of_bank.clone().all(|(name, value)| name == "bank:Gold" && value["coins"] == 100);
        !(is_off_the_tray || id > ABROAD && is_coin)
    });
    entities.sort_by_key(|entity| entity["id"].to_string());
    (
        entities,
        host.world().dump_resources()["bank:Rate"].clone(),
        host.system("bank:interest").is_some_and(|system| system.is_on),
    )
}
