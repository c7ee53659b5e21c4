//! A game loop, for a game that has none of its own.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::{Host, TickReport};

/// The ticks that a fixed step runs back to back. A game that is further behind slows down.
const CATCH_UP: u32 = 5;
/// How often a paused world looks whether it may go on.
const PAUSE: Duration = Duration::from_millis(5);
/// The weight of each frame in the average, which so covers about the last 60.
const SMOOTHING: f64 = 1.0 / 60.0;

/// Where [`Host::run`] gets its time. A test can give one that only pretends to sleep.
pub trait Clock {
    /// The time since any fixed moment.
    fn now(&mut self) -> Duration;

    /// Waits. It may return early.
    fn sleep(&mut self, time: Duration);
}

/// The machine's monotonic clock.
#[derive(Debug)]
pub struct RealClock(Instant);

impl Default for RealClock {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Clock for RealClock {
    fn now(&mut self) -> Duration {
        self.0.elapsed()
    }

    fn sleep(&mut self, time: Duration) {
        std::thread::sleep(time);
    }
}

/// How [`Host::run`] cuts time into ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Each tick covers exactly this, so a run is repeatable. After a slow one, up to five run back to back.
    Fixed(Duration),
    /// Each tick covers the time that has passed, which is at least this.
    AtLeast(Duration),
}

/// In frames a second, and 0 before the first frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FrameRate {
    /// That of the last frame that took any time.
    pub last: f64,
    /// Over about the last 60 frames.
    pub average: f64,
}

/// The lengths of frames, in seconds.
#[derive(Default)]
pub(crate) struct Frames {
    last: f64,
    average: f64,
    count: u32,
}

impl Frames {
    pub fn record(&mut self, seconds: f64) {
        if (0.0..f64::INFINITY).contains(&seconds) {
            self.count = self.count.saturating_add(1);
            self.average += (seconds - self.average) * SMOOTHING.max(1.0 / f64::from(self.count));
            self.last = if seconds > 0.0 { seconds } else { self.last };
        }
    }

    pub fn rate(&self) -> FrameRate {
        let [last, average] =
            [self.last, self.average].map(|seconds| if seconds > 0.0 { 1.0 / seconds } else { 0.0 });
        FrameRate { last, average }
    }
}

impl Host {
    /// Ticks until `after_tick` breaks or a module asks for shutdown, and returns the last report.
    pub fn run(
        &mut self,
        step: Step,
        clock: &mut impl Clock,
        mut after_tick: impl FnMut(&mut Self, &TickReport) -> ControlFlow<()>,
    ) -> TickReport {
        let (Step::Fixed(length) | Step::AtLeast(length)) = step;
        let mut last = clock.now();
        let mut due = last + length;
        loop {
            let mut now = clock.now();
            while now < due {
                clock.sleep(due - now);
                now = clock.now();
            }
            let passed = now.saturating_sub(std::mem::replace(&mut last, now));
            let dt = if step == Step::Fixed(length) { length } else { passed };
            due = match step {
                Step::Fixed(_) => (due + length).max(now.saturating_sub(length * (CATCH_UP - 2))),
                Step::AtLeast(_) => now + length,
            };
            self.frames.record(passed.as_secs_f64());
            let report = self.step(dt.as_secs_f32(), None);
            if after_tick(self, &report).is_break() || report.shutdown.is_some() {
                return report;
            } else if report.is_paused {
                // The clock may be one that only pretends to sleep.
                std::thread::sleep(PAUSE);
            }
        }
    }
}
