//! One tick: its clock, its stages and its report.

use std::sync::atomic::Ordering;
use std::time::Instant;

use wardian_abi::Clock;

use crate::schedule::{Schedule, Slot};
use crate::stage::Turn;
use crate::{Context, Runtime, TickReport};

/// About how many entities one tick may move out of pages that churn has thinned.
const COMPACTION: usize = 2048;

impl Runtime {
    /// The game's time.
    pub fn clock(&self) -> Clock {
        *self.clock.lock()
    }

    /// Runs the `init` stage. The first tick reports its faults and logs.
    pub fn init(&self) {
        let _span = tracing::info_span!("init").entered();
        let _tick = self.store.tick();
        let schedule = self.schedule_for_tick();
        self.run_stages(&schedule.stages[..1], None);
    }

    /// Runs one tick of `dt` seconds. Only one thread may do so at a time.
    pub fn tick(&self, dt: f32, context: Context) -> TickReport {
        let start = Instant::now();
        let Clock { tick, dt: last_dt, elapsed } = self.clock();
        let tick = tick + 1;
        *self.clock.lock() = Clock { tick, dt, elapsed: elapsed + f64::from(last_dt) };
        let _span = tracing::info_span!("tick", number = tick).entered();
        let _tick = self.store.tick();

        let (delivered, dropped) = self.run_stages(&self.schedule_for_tick().stages[1..], context);
        self.advance_sector_changes();
        self.store.compact(COMPACTION);
        TickReport { time: start.elapsed(), delivered, dropped, ..self.take_report() }
    }

    /// The faults and log lines that have not been reported yet.
    pub fn take_report(&self) -> TickReport {
        let journal = std::mem::take(&mut *self.journal.lock());
        let (waiting, shutdown) = {
            let mut post = self.post.lock();
            (post.queue.len(), post.shutdown.take())
        };
        let shutdown = shutdown.map(|module| self.modules[module].manifest.name.clone());
        TickReport { tick: self.clock().tick, waiting, shutdown, ..journal.into_report() }
    }

    /// The schedule, with the switches that have been thrown since the last tick.
    pub(crate) fn schedule_for_tick(&self) -> std::sync::Arc<Schedule> {
        let schedule = self.schedule.lock().clone();
        for (name, on) in std::mem::take(&mut self.post.lock().switches) {
            schedule.find(&name).into_iter().for_each(|system| system.is_on.store(on, Ordering::Relaxed));
        }
        schedule
    }

    /// Returns the deliveries that were made, and those that were dropped.
    fn run_stages(&self, stages: &[Vec<Slot>], context: Context) -> (usize, usize) {
        self.forgive_strikes();
        let (clock, mut deliveries) = (self.clock(), self.start_deliveries(context));
        for (index, slots) in stages.iter().enumerate() {
            self.run_turns(&Vec::from_iter(slots.iter().filter_map(|slot| turn(slot, clock))), context);
            self.deliver_all(&mut deliveries, index + 1 == stages.len());
        }
        (deliveries.delivered, deliveries.dropped)
    }
}

fn turn(slot: &Slot, mut clock: Clock) -> Option<Turn<'_>> {
    if slot.gates().any(|gate| gate.options.every.is_some()) {
        let owed = &mut slot.system.record.lock().owed;
        *owed += f64::from(clock.dt);
        slot.gates().all(|gate| gate.is_due(clock.tick)).then_some(())?;
        clock.dt = std::mem::take(owed) as f32;
    }
    slot.is_on().then_some(Turn { system: &slot.system, clock })
}
