//! How far long work has got, on standard error. Short work shows nothing.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const QUIET: Duration = Duration::from_millis(500);

pub struct Progress {
    label: String,
    next: Cell<Instant>,
    /// Whether a line is on the terminal, to be drawn over.
    is_drawn: Cell<bool>,
}

impl Progress {
    pub fn new(label: String) -> Self {
        Self {
            label: wardian_world::content::printable(&label),
            next: (Instant::now() + QUIET).into(),
            is_drawn: false.into(),
        }
    }

    pub fn show(&self, done: usize, total: usize) {
        let now = Instant::now();
        if now >= self.next.get() {
            let is_terminal = io::stderr().is_terminal();
            let (end, pause) = if is_terminal { ('\r', 100) } else { ('\n', 2000) };
            let _ = write!(
                io::stderr(),
                "{}: {:.0}%{end}",
                self.label,
                100.0 * done as f64 / total.max(1) as f64
            );
            self.next.set(now + Duration::from_millis(pause));
            self.is_drawn.set(is_terminal);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn.get() {
            let _ = write!(io::stderr(), "\x1b[K");
        }
    }
}
