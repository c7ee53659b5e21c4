//! Drives `tests/modules/bells`.

use test_bells::{Bell, Order, Step};
use wardian::{Entity, Host, Target};

pub fn bells(test: impl Fn(&mut Host)) {
    crate::on_both_builds("bells", test_bells::module, test);
}

/// Runs a tick of a quarter of a second, and gives what was logged in it.
pub fn logs(host: &mut Host) -> Vec<String> {
    let report = host.tick(0.25);
    assert_eq!(report.faults, []);
    report.logs.into_iter().map(|line| line.message).collect()
}

/// A bell that the listener has heard of.
pub fn bell(host: &mut Host, pitch: u32) -> Entity {
    let bell = host.world().spawn(Bell { pitch, ..Bell::default() }).unwrap();
    assert_eq!(logs(host), [format!("Added - {pitch}")]);
    bell
}

/// Returns whether the module obeyed.
pub fn order(host: &Host, target: impl Into<Target> + Copy, steps: &[Step]) -> bool {
    host.world().send_now(target, Order { steps: steps.into() }).unwrap().failed.is_empty()
}
