//! Running the schedule.

use std::time::Instant;

use wardian_abi::{Clock, Level};
use wardian_store as store;

use crate::journal::Journal;
use crate::module::Function;
use crate::queue::Queued;
use crate::{Attempt, Error, Fault, LogLine, Runtime, TickReport, Trap};

/// About how many entities one tick may move out of pages that churn has thinned.
const COMPACTION: usize = 2048;

/// What a tick has done about queued events so far.
#[derive(Default)]
struct Deliveries {
    delivered: usize,
    dropped: usize,
    fuel: u64,
}

impl Runtime {
    /// The game's time.
    pub fn clock(&self) -> Clock {
        *self.clock.lock()
    }

    /// Runs the `init` stage. The first tick reports its faults and logs.
    pub fn init(&self) {
        let _span = tracing::info_span!("init").entered();
        let _tick = self.store.tick();
        self.run_stage(&self.schedule.init, &mut Deliveries::default());
    }

    /// Runs one tick of `dt` seconds. Only one thread may do so at a time.
    pub fn tick(&self, dt: f32) -> TickReport {
        let start = Instant::now();
        let Clock { tick, dt: last_dt, elapsed } = self.clock();
        let tick = tick + 1;
        *self.clock.lock() = Clock { tick, dt, elapsed: elapsed + f64::from(last_dt) };
        let _span = tracing::info_span!("tick", number = tick).entered();
        let _tick = self.store.tick();

        let mut deliveries = Deliveries::default();
        self.schedule.stages.iter().for_each(|systems| self.run_stage(systems, &mut deliveries));
        self.advance_sector_changes();
        self.store.compact(COMPACTION);

        let Deliveries { delivered, dropped, .. } = deliveries;
        TickReport { time: start.elapsed(), delivered, dropped, ..self.take_report() }
    }

    /// The faults and log lines that have not been reported yet.
    pub fn take_report(&self) -> TickReport {
        let journal = std::mem::take(&mut *self.journal.lock());
        let waiting = self.queue.lock().len();
        TickReport { tick: self.clock().tick, waiting, ..journal.into_report() }
    }

    fn run_stage(&self, systems: &[Function], deliveries: &mut Deliveries) {
        systems.iter().for_each(|system| self.run_system(system));
        while deliveries.delivered + deliveries.dropped < self.limits.deliveries
            && deliveries.fuel < self.limits.fuel_ceiling
        {
            let Some(event) = self.queue.lock().pop() else { break };
            self.deliver(&event, deliveries);
        }
    }

    fn run_system(&self, system: &Function) {
        let _span = tracing::debug_span!("system", name = system.name).entered();
        let run =
            |attempt: &mut _| self.run(attempt, system, |call| system.code.run_system(call, system.index));
        if let Err(why) = self.until_committed(run) {
            let mut journal = Journal::default();
            let trap = Trap::new(format!("it could not commit: {why}"));
            journal.fault(system.module, Fault::new(&system.name, self.clock().tick, &trap));
            self.record(journal);
        }
    }

    fn deliver(&self, queued: &Queued, deliveries: &mut Deliveries) {
        let Queued { sender, target, event, row } = queued;
        let dispatch =
            |attempt: &mut _| (self.dispatch(attempt, *target, *event, row.clone()), attempt.chain.fuel);
        let (result, fuel) = self.until_committed(dispatch).unwrap_or_else(|why| (Err(why.into()), 0));
        deliveries.fuel += fuel;
        match result {
            Err(Error::NoPrefab(_) | Error::Store(store::Error::NoEntity(_))) => deliveries.dropped += 1,
            Ok(_) => deliveries.delivered += 1,
            Err(why) => {
                deliveries.delivered += 1;
                let module = sender.map_or("wardian", |sender| &self.modules[sender].manifest.name).into();
                let message = format!("its queued `{}` had no effect: {why}", self.types.events[*event].name);
                let line = || LogLine { module, level: Level::Error, message };
                self.journal.lock().log(sender.unwrap_or(usize::MAX), self.limits.log, line);
            }
        }
    }

    /// Runs `work` in a transaction of its own, again after each conflict.
    fn until_committed<T>(&self, mut work: impl FnMut(&mut Attempt) -> T) -> Result<T, store::Error> {
        let mut retry = self.store.retry();
        loop {
            let mut attempt = self.begin();
            let result = work(&mut attempt);
            match self.commit(attempt) {
                Err(store::Error::Conflict(_)) => retry.again()?,
                committed => return committed.map(|()| result),
            }
        }
    }
}
