//! Compiles on a thread, where the game has not allowed a child process.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::{Artifact, Job};

/// A thread cannot be stopped, so at the deadline it is left to finish for nobody.
pub(super) fn compile(job: &Job) -> Result<Artifact, String> {
    let own = job.clone();
    within(job.time, move || Artifact::make(&own)).map_err(|why| explain(why, job))?
}

pub(super) fn explain(why: RecvTimeoutError, job: &Job) -> String {
    match why {
        RecvTimeoutError::Timeout => job.too_slow(),
        RecvTimeoutError::Disconnected => {
            "the compiler crashed on it, or could not start; rebuild it, and try again".into()
        }
    }
}

/// Waits for `work`, on a thread of its own, for no longer than `time`.
pub(super) fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RecvTimeoutError> {
    let (sender, receiver) = mpsc::channel();
    // A thread that does not start drops the sender, just as one that panics does.
    let _ = thread::Builder::new().name("wardian-compile".into()).spawn(move || drop(sender.send(work())));
    receiver.recv_timeout(time)
}
