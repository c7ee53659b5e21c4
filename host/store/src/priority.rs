//! Keeps a transaction that loses again and again from starving, and from starving the tick.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::Error;
use crate::store::Shared;

/// The attempts that a transaction makes like any other.
const PLAIN_ATTEMPTS: u32 = 3;
/// The attempts with priority. One fails only if its priority was taken away.
const PRIORITY_ATTEMPTS: u32 = 3;
/// The longest that a tick waits for other threads' priority.
const TICK_PATIENCE: Duration = Duration::from_millis(50);
/// The longest that anyone else does. The holder may be waiting for the very thread that it blocks.
const PATIENCE: Duration = Duration::from_secs(10);

/// While one thread has priority, no other commits.
#[derive(Default)]
pub(crate) struct Priority {
    /// Lets a commit skip the lock.
    held: AtomicBool,
    /// Whether no other thread commits during a tick.
    pub has_exclusive_ticks: AtomicBool,
    turns: Mutex<Turns>,
    changed: Condvar,
}

#[derive(Default)]
struct Turns {
    holder: Option<Holder>,
    ticking: Option<ThreadId>,
    waiting: VecDeque<u64>,
    tickets: u64,
}

struct Holder {
    thread: ThreadId,
    ticket: u64,
    since: Instant,
}

impl Priority {
    #[inline]
    pub fn lets_this_thread_commit(&self) -> bool {
        !(self.held.load(Ordering::SeqCst) && self.turns.lock().other_holder().is_some()
            || self.shuts_out_this_thread())
    }

    #[inline]
    pub fn shuts_out_this_thread(&self) -> bool {
        self.has_exclusive_ticks.load(Ordering::SeqCst)
            && self.turns.lock().ticking.is_some_and(|ticking| ticking != thread::current().id())
    }

    pub fn wait_for_release(&self) {
        let mut turns = self.turns.lock();
        while let Some(deadline) = turns.other_holder().map(|holder| holder.since + PATIENCE) {
            self.wait(&mut turns, deadline);
        }
    }

    /// Waits for a change, and ends a priority that has been held for too long.
    fn wait(&self, turns: &mut MutexGuard<Turns>, deadline: Instant) {
        self.changed.wait_until(turns, deadline);
        if turns.holder.as_ref().is_some_and(|holder| holder.since.elapsed() >= PATIENCE) {
            self.hand_to(turns, None);
        }
    }

    fn hand_to(&self, turns: &mut Turns, holder: Option<Holder>) {
        self.held.store(holder.is_some(), Ordering::SeqCst);
        turns.holder = holder;
        self.changed.notify_all();
    }

    /// Returns the ticket to release, or none if this thread had priority already.
    fn acquire(&self) -> Result<Option<u64>, Error> {
        let (thread, mut turns) = (thread::current().id(), self.turns.lock());
        if turns.holder.as_ref().is_some_and(|holder| holder.thread == thread) {
            return Ok(None);
        }
        turns.tickets += 1;
        let ticket = turns.tickets;
        if turns.ticking != Some(thread) {
            turns.waiting.push_back(ticket);
            let deadline = Instant::now() + 2 * PATIENCE;
            let ready =
                |t: &Turns| t.holder.is_none() && t.ticking.is_none() && t.waiting.front() == Some(&ticket);
            while !ready(&turns) && Instant::now() < deadline {
                self.wait(&mut turns, deadline.min(Instant::now() + PATIENCE));
            }
            let granted = ready(&turns);
            turns.waiting.retain(|waiting| *waiting != ticket);
            if !granted {
                self.changed.notify_all();
                return Err(Error::Contention);
            }
        }
        self.hand_to(&mut turns, Some(Holder { thread, ticket, since: Instant::now() }));
        Ok(Some(ticket))
    }

    fn release(&self, ticket: u64) {
        let mut turns = self.turns.lock();
        if turns.holder.as_ref().is_some_and(|holder| holder.ticket == ticket) {
            self.hand_to(&mut turns, None);
        }
    }

    pub fn begin_tick(&self) -> TickGuard<'_> {
        let mut turns = self.turns.lock();
        // Those who asked during the last tick go first, or back-to-back ticks would starve them.
        let asked = turns.tickets;
        let busy = |t: &Turns| t.holder.is_some() || t.waiting.front().is_some_and(|ticket| *ticket <= asked);
        if busy(&turns) {
            let deadline = Instant::now() + TICK_PATIENCE;
            while busy(&turns) && !self.changed.wait_until(&mut turns, deadline).timed_out() {}
            self.hand_to(&mut turns, None);
        }
        turns.ticking = Some(thread::current().id());
        TickGuard(self)
    }
}

impl Turns {
    fn other_holder(&self) -> Option<&Holder> {
        self.holder.as_ref().filter(|holder| holder.thread != thread::current().id())
    }
}

/// A tick in progress.
#[must_use = "the tick ends when this is dropped"]
pub struct TickGuard<'a>(&'a Priority);

impl Drop for TickGuard<'_> {
    fn drop(&mut self) {
        self.0.turns.lock().ticking = None;
        self.0.changed.notify_all();
    }
}

/// The attempts at one transaction. Keep it until the last has ended.
pub struct Retry<'a> {
    shared: &'a Shared,
    failures: u32,
    ticket: Option<u64>,
}

impl<'a> Retry<'a> {
    pub(crate) fn new(shared: &'a Shared) -> Self {
        Self { shared, failures: 0, ticket: None }
    }

    /// Prepares another attempt after a conflict, with priority once a few have failed.
    pub fn again(&mut self) -> Result<(), Error> {
        self.release();
        self.failures += 1;
        if self.failures >= PLAIN_ATTEMPTS + PRIORITY_ATTEMPTS {
            return Err(Error::Contention);
        }
        if self.failures >= PLAIN_ATTEMPTS {
            self.insist()?;
        }
        Ok(())
    }

    /// Takes priority at once.
    pub fn insist(&mut self) -> Result<(), Error> {
        self.release();
        self.ticket = self.shared.priority.acquire()?;
        // A commit that got past the check must finish before this attempt's snapshot.
        drop(self.shared.state.read());
        Ok(())
    }

    #[inline]
    fn release(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.shared.priority.release(ticket);
        }
    }
}

impl Drop for Retry<'_> {
    #[inline]
    fn drop(&mut self) {
        self.release();
    }
}
