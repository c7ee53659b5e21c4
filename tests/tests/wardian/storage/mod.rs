//! Worlds that leave their process: saves, unloaded sectors, recordings, replicas and shared worlds.

mod files;
mod replay;
mod replication;
mod saves;
mod sharing;
mod unloading;
mod untyped;

use wardian::{Builder, Host, Save};

use crate::{DT, test_module};

/// `tests/modules/churn`, linked in.
pub fn churn() -> Builder {
    Host::builder().native(test_churn::module())
}

fn sandboxed_churn() -> Builder {
    Host::builder().load(test_module("churn")).policy(crate::cast::policy())
}

/// The world after so many more ticks, in which nothing fails.
#[track_caller]
pub fn after(ticks: u32, mut host: Host) -> Host {
    for _ in 0..ticks {
        let report = host.tick(DT);
        assert_eq!((report.faults, report.logs), (vec![], vec![]));
    }
    host
}

pub fn bytes(host: &Host) -> Vec<u8> {
    let mut bytes = Vec::new();
    host.save_to(&mut bytes).unwrap();
    bytes
}

/// What `builder` makes of a save of `host`.
#[track_caller]
fn resumed(host: &Host, builder: Builder) -> Host {
    builder.resume(Save::read(&bytes(host)[..]).unwrap()).build().unwrap()
}

fn warnings(host: &Host) -> String {
    host.problems().iter().map(|problem| format!("{problem}\n")).collect()
}
