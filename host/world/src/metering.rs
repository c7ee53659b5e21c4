//! What a run pays as it goes: fuel for the host's work, and a count of its crossings.

use crate::{Call, Trap, cost};

/// A run's fuel: what it has been given so far, and the most that it may earn.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub granted: u64,
    pub ceiling: u64,
}

impl Budget {
    pub fn split(self, parts: u64) -> Self {
        Self { granted: self.granted / parts.max(1), ceiling: self.ceiling / parts.max(1) }
    }
}

impl Call<'_> {
    pub(crate) fn spent(&self) -> u64 {
        self.budget.granted.saturating_sub(self.fuel)
    }

    /// Adds the allowance for so many rows.
    pub(crate) fn earn(&mut self, rows: u64) {
        let Budget { granted, ceiling } = &mut self.budget;
        let earned = rows
            .saturating_mul(self.function.module.limits.fuel_per_row)
            .min(ceiling.saturating_sub(*granted));
        *granted += earned;
        self.fuel += earned;
    }

    /// Takes `fuel`, and the price of what the store has done for the run since the last charge.
    #[inline]
    pub(crate) fn charge(&mut self, fuel: u64) -> Result<(), Trap> {
        let store = &mut self.attempt.store;
        self.fuel =
            self.fuel.saturating_sub(fuel).saturating_sub(store.take_steps().saturating_mul(cost::STEP));
        if self.part.as_ref().is_some_and(|part| part.is_overfull(store.buffered())) {
            return Err(Trap::new("one part of its rows takes more than its share of a transaction's limit"));
        }
        if self.fuel == 0 { Err(self.out_of_fuel()) } else { Ok(()) }
    }

    /// Counts bytes that cross into or out of a sandbox, and takes their fuel and `more`.
    #[inline]
    pub(crate) fn carry(&mut self, len: usize, more: u64) -> Result<(), Trap> {
        self.crossed.bytes += if self.function.module.is_trusted { 0 } else { len as u64 };
        self.charge(cost::bytes(len) + more)
    }

    /// The same, for a call to the host.
    #[inline]
    pub(crate) fn charge_call(&mut self, len: usize, more: u64) -> Result<(), Trap> {
        self.carry(len, cost::CALL + more)
    }

    /// Counts a call to the host. Whoever runs the code calls this before each.
    pub fn count_call(&mut self) -> Result<(), Trap> {
        self.host_calls += 1;
        self.crossed.times += 1;
        match self.function.module.limits.host_calls {
            limit if self.host_calls > limit => Err(Trap::new(format!(
                "it called the host more than the limit of {limit} times in one run (`host_calls`); work in batches"
            ))),
            _ => Ok(()),
        }
    }

    /// Counts a call into the sandbox.
    pub fn count_entry(&mut self) {
        self.crossed.times += 1;
    }

    /// The trap for a run that has no fuel left.
    pub fn out_of_fuel(&self) -> Trap {
        Trap::out_of_fuel(self.budget.granted)
    }

    /// The trap for a run that has reached its deadline.
    pub fn out_of_time(&self) -> Trap {
        Trap::out_of_time(self.function.module.limits.time)
    }
}
