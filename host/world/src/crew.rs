//! The threads that help the one that ticks.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Enough that a module's stack seldom needs a segment of its own.
const STACK: usize = 8 << 20;

pub(crate) struct Crew(Option<ThreadPool>);

impl Crew {
    /// `threads` counts the caller's. If the system gives no more, that one does all the work.
    pub fn new(threads: usize) -> Self {
        let builder =
            ThreadPoolBuilder::new().stack_size(STACK).thread_name(|index| format!("wardian-{index}"));
        Self((threads > 1).then(|| builder.num_threads(threads - 1).build().ok()).flatten())
    }

    pub fn threads(&self) -> usize {
        1 + self.0.as_ref().map_or(0, ThreadPool::current_num_threads)
    }

    /// Starts the jobs in order, and gives their results in order. The caller works too, so short
    /// jobs are done before a helper has woken.
    pub fn map<T: Send>(&self, jobs: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let Some(pool) = self.0.as_ref().filter(|_| jobs > 1) else { return (0..jobs).map(job).collect() };
        let (next, results, span) = (AtomicUsize::new(0), Mutex::new(Vec::new()), tracing::Span::current());
        let work = || {
            while let Some(index) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < jobs) {
                let result = job(index);
                results.lock().push((index, result));
            }
        };
        pool.in_place_scope(|scope| {
            (1..jobs.min(self.threads())).for_each(|_| scope.spawn(|_| span.in_scope(work)));
            work();
        });
        let mut results = results.into_inner();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
