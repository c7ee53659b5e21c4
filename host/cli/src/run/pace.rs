//! When the next tick runs, and whether there is one.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use wardian::Problem;

use crate::console::{Console, Failure};

pub const TICKS_PER_SECOND: u32 = 60;

pub enum Pace {
    /// So many more ticks, at once.
    Counted(u64),
    RealTime {
        due: Instant,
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
        Ok(Self::RealTime { due: Instant::now(), interrupts })
    }

    /// False when the run is over.
    pub fn wait_for_tick(&mut self) -> bool {
        match self {
            Self::Counted(left) => left.checked_sub(1).map(|fewer| *left = fewer).is_some(),
            Self::RealTime { due, interrupts } => {
                let now = Instant::now();
                let waited = interrupts.recv_timeout(due.saturating_duration_since(now));
                // A run that has fallen behind slows down, and does not rush to catch up.
                *due = now.max(*due) + Duration::from_secs(1) / TICKS_PER_SECOND;
                waited == Err(RecvTimeoutError::Timeout)
            }
        }
    }
}
