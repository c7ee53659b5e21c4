//! The clocks of a run: one that never waits, and one in real time that Ctrl-C cuts short.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use wardian::{Clock, Problem};

use crate::console::{Console, Failure};

pub const TICKS_PER_SECOND: u32 = 60;

pub enum Pace {
    /// Its time passes by sleeping, which it only pretends to do.
    Counted(Cell<Duration>),
    RealTime {
        start: Instant,
        interrupts: Receiver<()>,
    },
}

impl Pace {
    pub fn real_time(console: &Console) -> Result<Self, Failure> {
        let (sender, interrupts) = mpsc::channel();
        let mut sender = Some(sender);
        // The first Ctrl-C closes the channel. A second one does not wait for the summary.
        let handler = move || {
            if sender.take().is_none() {
                std::process::exit(130);
            }
        };
        ctrlc::set_handler(handler).map_err(|why| {
            Problem::error("wardian run", format!("cannot listen for Ctrl-C: {why}"))
                .with_help("pass `--ticks`")
        })?;
        console.note(&format!("Running at {TICKS_PER_SECOND} ticks a second; Ctrl-C ends the run"));
        Ok(Self::RealTime { start: Instant::now(), interrupts })
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self, Self::RealTime { interrupts, .. } if interrupts.recv_timeout(Duration::ZERO) != Err(RecvTimeoutError::Timeout))
    }
}

impl Clock for &Pace {
    fn now(&mut self) -> Duration {
        match self {
            Pace::Counted(now) => now.get(),
            Pace::RealTime { start, .. } => start.elapsed(),
        }
    }

    fn sleep(&mut self, time: Duration) {
        match self {
            Pace::Counted(now) => now.update(|now| now + time),
            Pace::RealTime { interrupts, .. } => _ = interrupts.recv_timeout(time),
        }
    }
}
