//! The thread that writes saves while ticks go on.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};
use wardian_world::image::Image;

use crate::{Error, Form, Saved, Writer};

/// Set when its save has ended.
pub type Ticket = Arc<OnceLock<Result<Saved, Error>>>;

/// Writes one world's saves in order. Dropping it waits for them.
#[derive(Default)]
pub struct Saver {
    queue: Arc<(Mutex<Queue>, Condvar)>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<(PathBuf, Image, Ticket)>,
    is_closed: bool,
}

impl Saver {
    /// A save to the same file that has not begun takes this image instead, so snapshots cannot pile up.
    pub fn save(&mut self, path: PathBuf, image: Image) -> Ticket {
        if self.thread.is_none() {
            let queue = self.queue.clone();
            match thread::Builder::new().name("wardian-save".into()).spawn(move || work(&queue.0, &queue.1)) {
                Ok(thread) => self.thread = Some(thread),
                Err(why) => return Arc::new(Err(why.into()).into()),
            }
        }
        let jobs = &mut self.queue.0.lock().jobs;
        self.queue.1.notify_one();
        // It goes to the back, since a job in between may name the same file in another way.
        let waiting = jobs.iter().position(|(other, ..)| *other == path).and_then(|at| jobs.remove(at));
        let ticket = waiting.map(|(.., ticket)| ticket).unwrap_or_default();
        jobs.push_back((path, image, ticket.clone()));
        ticket
    }
}

fn work(queue: &Mutex<Queue>, wake: &Condvar) {
    let mut writer = Writer::default();
    loop {
        let mut guard = queue.lock();
        wake.wait_while(&mut guard, |queue| queue.jobs.is_empty() && !queue.is_closed);
        let Some((path, image, ticket)) = guard.jobs.pop_front() else { return };
        drop(guard);
        let _span = tracing::info_span!("save", tick = image.state.tick).entered();
        // Whoever waits for the ticket would otherwise wait for ever.
        let written = catch_unwind(AssertUnwindSafe(|| writer.write(&path, &image.saved(), Form::Database)));
        ticket.get_or_init(|| written.unwrap_or_else(|_| Err(Error::storage("its thread has panicked"))));
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        self.queue.0.lock().is_closed = true;
        self.queue.1.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}
