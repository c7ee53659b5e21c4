//! One tick: its clock, its stages and its report.

use std::sync::atomic::Ordering;
use std::time::Instant;

use wardian_abi::Clock;

use crate::ledger::Spend;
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

    /// Runs the `init` systems of the modules that have not begun. The next tick reports their faults and logs.
    pub fn init(&self) {
        let _span = tracing::info_span!("init").entered();
        let _tick = self.store.tick();
        self.framed(None, || self.run_init());
    }

    /// The same, unless all have begun. Then the world stays just as it is.
    pub fn begin_newcomers(&self) {
        if !self.modules.iter().all(|module| module.standing.has_begun.load(Ordering::Relaxed)) {
            self.init();
        }
    }

    fn run_init(&self) {
        let (schedule, runs_here) = (self.schedule_for_tick(), self.runs_init.load(Ordering::Relaxed));
        let is_new = |slot: &&Slot| {
            runs_here && !slot.system.function.module.standing.has_begun.load(Ordering::Relaxed)
        };
        let due = schedule.stages[0]
            .iter()
            .filter(is_new)
            .map(|slot| slot.system.is_overdue.store(true, Ordering::Relaxed));
        let has_work = due.count() > 0;
        self.modules
            .iter()
            .for_each(|module| _ = module.standing.has_begun.fetch_or(runs_here, Ordering::Relaxed));
        // Each module is held to its own limits, and not to the world's: none should start without its `init`.
        if has_work {
            self.open_ledger(Spend::ENDLESS);
            self.run_turns(&turns(&schedule.stages[0], self.clock(), true), None);
        }
        self.open_ledger(Spend::new(self.totals.fuel, self.totals.time));
        if self.clock().tick == 0 {
            self.deliver_all(&mut self.start_deliveries(None), true);
        }
    }

    /// Runs one tick of `dt` seconds. Only one thread may do so at a time.
    pub fn tick(&self, dt: f32, context: Context) -> TickReport {
        let start = Instant::now();
        let Clock { tick, dt: last_dt, elapsed } = self.clock();
        let tick = tick + 1;
        let _span = tracing::info_span!("tick", number = tick).entered();
        let _tick = self.store.tick();
        *self.clock.lock() = Clock { tick, dt, elapsed: elapsed + f64::from(last_dt) };

        let (delivered, dropped) = self.framed(Some(dt), || {
            self.dormant.lock().values_mut().for_each(|dormant| dormant.watcher = None);
            self.conduct.unmute(|_, until| until <= tick);
            self.open_ledger(Spend::new(self.totals.fuel, self.totals.time));
            let deliveries = self.run_stages(&self.schedule_for_tick(), context);
            self.note_peaks();
            self.advance_sector_changes();
            self.pause();
            self.store.compact(COMPACTION);
            deliveries
        });
        TickReport { time: start.elapsed(), delivered, dropped, ..self.take_report() }
    }

    /// The faults and log lines that have not been reported yet.
    pub fn take_report(&self) -> TickReport {
        let journal = std::mem::take(&mut *self.journal.lock());
        let (waiting, shutdown) = {
            let mut post = self.post.lock();
            (post.queue.len(), post.shutdown.take())
        };
        for (module, tally) in
            journal.tallies.iter().filter_map(|(id, tally)| Some((self.module(*id)?, tally)))
        {
            let peaks = &mut module.standing.record.lock().peaks;
            peaks.log = peaks.log.max(tally.log_bytes);
        }
        let shutdown = shutdown.and_then(|id| Some(self.module(id)?.name().into()));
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

    fn open_ledger(&self, total: Spend) {
        self.note_peaks();
        self.ledger.lock().open(total, self.strangers);
    }

    fn note_peaks(&self) {
        for (purse, spend) in &self.ledger.lock().purses {
            if let Some(module) = self.module(purse.module) {
                let peaks = &mut module.standing.record.lock().peaks;
                peaks.tick = peaks.tick.zip(*spend, u64::max);
            }
        }
    }

    /// Returns the deliveries that were made, and those that were dropped.
    fn run_stages(&self, schedule: &Schedule, context: Context) -> (usize, usize) {
        let (clock, mut deliveries) = (self.clock(), self.start_deliveries(context));
        let [init, stages @ ..] = &schedule.stages;
        self.run_turns(&turns(init, clock, true), context);
        for (index, slots) in stages.iter().enumerate() {
            self.next_stage();
            self.run_turns(&turns(slots, clock, false), context);
            self.deliver_all(&mut deliveries, index + 1 == stages.len());
        }
        (deliveries.delivered, deliveries.dropped)
    }
}

fn turns(slots: &[Slot], clock: Clock, only_overdue: bool) -> Vec<Turn<'_>> {
    slots.iter().filter_map(|slot| turn(slot, clock, only_overdue)).collect()
}

fn turn(slot: &Slot, mut clock: Clock, only_overdue: bool) -> Option<Turn<'_>> {
    let system = slot.runner()?;
    let is_overdue =
        system.is_overdue.load(Ordering::Relaxed) && system.is_overdue.swap(false, Ordering::Relaxed);
    if only_overdue && !is_overdue {
        return None;
    } else if is_overdue || slot.gates().any(|gate| gate.options.every.is_some()) {
        let owed = &mut system.record.lock().owed;
        *owed += f64::from(clock.dt);
        (is_overdue || slot.gates().all(|gate| gate.is_due(clock.tick))).then_some(())?;
        clock.dt = std::mem::take(owed) as f32;
    }
    slot.is_on().then_some(Turn { system, clock })
}
