//! Ends a run at its deadline, for the code whose fuel says too little about its time.
//!
//! One thread counts beats. Compiled code compares the count in each loop and function, and the
//! imports do in each call. Only when it has moved does anyone read the clock.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wardian_world::Trap;
use wasmtime::{Result, Store, UpdateDeadline};

use crate::engine;
use crate::instance::State;
use crate::raw::with_lent;

const BEAT: Duration = Duration::from_millis(5);

/// The beats after the last request, so that a game which ticks never has to wake the thread.
const LINGER: u32 = 40;

/// wasmtime arms a store after its callback has asked for a beat. If the system stalls it between
/// the two for all of `LINGER`, only a beat that nobody asked for can reach it.
const RESTING_BEAT: Duration = Duration::from_secs(1);

static BEATS: AtomicU64 = AtomicU64::new(0);
static IS_WANTED: AtomicBool = AtomicBool::new(false);
static COUNTER: OnceLock<Thread> = OnceLock::new();

/// An instance's view of the time.
#[derive(Default)]
pub(crate) struct Watch {
    seen: u64,
    /// For a call that is no run: when it has to end, and the limit to blame.
    alone: Option<(Instant, Duration)>,
}

/// Starts the process's one counting thread, unless it has been.
pub(crate) fn start() -> io::Result<()> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _starting = STARTING.lock();
    if COUNTER.get().is_none() {
        let counter = thread::Builder::new().name("wardian-backstop".into()).spawn(count)?;
        COUNTER.get_or_init(|| counter.thread().clone());
    }
    Ok(())
}

fn count() {
    let mut unwanted = LINGER;
    loop {
        if unwanted < LINGER {
            thread::sleep(BEAT)
        } else {
            thread::park_timeout(RESTING_BEAT)
        }
        unwanted = if IS_WANTED.swap(false, SeqCst) { 0 } else { LINGER.min(unwanted + 1) };
        BEATS.fetch_add(1, Relaxed);
        engine::in_use().for_each(wasmtime::Engine::increment_epoch);
    }
}

fn want_a_beat() {
    // Reading first keeps the threads of a tick from passing the flag's cache line around.
    if !IS_WANTED.load(SeqCst) && !IS_WANTED.swap(true, SeqCst) {
        COUNTER.get().into_iter().for_each(Thread::unpark);
    }
}

/// Once for each store.
pub(crate) fn install(store: &mut Store<State>) {
    store.epoch_deadline_callback(|mut store| check(store.data_mut()).map(|()| UpdateDeadline::Continue(1)));
}

/// Before each entry into the module. A run has its own deadline, and any other call has `time`.
pub(crate) fn arm(store: &mut Store<State>, time: Option<Duration>) {
    let alone = time.and_then(|time| Some((Instant::now().checked_add(time)?, time)));
    store.data_mut().watch = Watch { seen: BEATS.load(Relaxed), alone };
    store.set_epoch_deadline(1);
    want_a_beat();
}

/// For the imports: a long row of calls to them has no loop and enters no function.
#[inline]
pub(crate) fn check_when_due(state: &mut State) -> Result<()> {
    if state.watch.seen == BEATS.load(Relaxed) { Ok(()) } else { check(state) }
}

#[cold]
fn check(state: &mut State) -> Result<()> {
    state.watch.seen = BEATS.load(Relaxed);
    want_a_beat();
    let now = Instant::now();
    let overdue = match state.watch.alone {
        Some((deadline, time)) => (now >= deadline).then(|| Trap::out_of_time(time)),
        None => {
            with_lent(|call| call.deadline.is_some_and(|at| now >= at).then(|| call.out_of_time())).flatten()
        }
    };
    overdue.map_or(Ok(()), |trap| Err(trap.into()))
}
