//! How much one module may use, and how much all of them may together.

use std::time::Duration;

/// What a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Things, or units of fuel.
    Count,
    /// Bytes.
    Bytes,
    /// Microseconds.
    Micros,
}

/// A limit as a number of its [`Unit`].
trait Amount {
    fn of(number: u64) -> Self;
}

impl Amount for u64 {
    fn of(number: u64) -> Self {
        number
    }
}

impl Amount for usize {
    fn of(number: u64) -> Self {
        number.try_into().unwrap_or(Self::MAX)
    }
}

impl Amount for Duration {
    fn of(number: u64) -> Self {
        Self::from_micros(number)
    }
}

impl Amount for Option<Duration> {
    fn of(number: u64) -> Self {
        Some(Duration::of(number))
    }
}

/// One limit of `T`, under the name that it has in a policy.
pub(crate) struct Key<T> {
    pub name: &'static str,
    pub unit: Unit,
    pub set: fn(&mut T, u64),
}

/// Gives each limit its field, its default and its key, so that none can lack one of them.
macro_rules! limits {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty, $unit:ident = $default:expr;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {
            pub(crate) const KEYS: &[Key<Self>] = &[$(Key {
                name: stringify!($field),
                unit: Unit::$unit,
                set: |limits, number| limits.$field = Amount::of(number),
            },)*];
        }
    };
}

/// An unoptimised host is many times slower, and a busy machine must change no test's result.
const fn backstop(millis: u64) -> Duration {
    Duration::from_millis(if cfg!(debug_assertions) { 1000 * millis } else { millis })
}

limits! {
    /// The budgets of one sandboxed module. Fuel counts wasm instructions, and the host's work for
    /// the module at about the same rate; a modern core burns a few units a nanosecond.
    Limits {
        /// The fuel that each run of a system or handler starts with.
        fuel: u64, Count = 150_000_000;
        /// The fuel that a run gains for each row of its queries, however often it walks them.
        fuel_per_row: u64, Count = 500;
        /// The fuel of its systems in one tick, and again of its handlers for each sender. The work
        /// past it is postponed.
        fuel_per_tick: u64, Count = 1_000_000_000;
        /// The same in real time, as a backstop. It is 1,000 times longer in a debug build.
        time: Duration, Micros = backstop(250);
        /// The calls to the host in one run.
        host_calls: u64, Count = 2_000_000;
        /// The bytes of one instance's memories and tables together.
        memory: usize, Bytes = 256 << 20;
        /// The bytes that one run may buffer in its transaction. The default binds the game too.
        transaction: usize, Bytes = 512 << 20;
        /// The bytes by which it may have grown the store.
        store_bytes: usize, Bytes = 1 << 30;
        /// The living entities that it has spawned.
        entities: usize, Count = 4_000_000;
        /// The sectors in use that it was the first to put an entity in.
        sectors: usize, Count = 65_536;
        /// The timers that it may have running.
        timers: usize, Count = 1_000_000;
        /// The events that it may have waiting.
        queued_events: usize, Count = 1_000_000;
        /// The bytes of those events and timers, and of the changes that its listeners have yet to hear.
        queued_bytes: usize, Bytes = 256 << 20;
        /// How deep the events that it sends now may nest.
        depth: usize, Count = 16;
        /// The bytes that it may log in a tick.
        log: usize, Bytes = 64 << 10;
        /// So many faults within `fault_window` quarantine it. With 0, none do.
        faults: usize, Count = 3;
        /// The ticks for which a fault counts, or for which it mutes a handler for its sender.
        fault_window: u64, Count = 600;
        /// The time that compiling it may take.
        compile_time: Duration, Micros = Duration::from_secs(if cfg!(debug_assertions) { 600 } else { 60 });
    }
}

limits! {
    /// The budgets of all sandboxed modules together. Half of each is set aside for them in equal
    /// parts, and the other half goes to whoever needs more.
    Totals {
        /// The fuel of one tick.
        fuel: u64, Count = 4_000_000_000;
        /// The real time of one tick, as a backstop. It is 1,000 times longer in a debug build.
        time: Duration, Micros = backstop(1000);
        /// The bytes of the instances that are kept between runs.
        memory: usize, Bytes = 2 << 30;
        /// The bytes by which they may have grown the store.
        store_bytes: usize, Bytes = 4 << 30;
        /// The living entities that they have spawned.
        entities: usize, Count = 16_000_000;
        /// The bytes of their queued events and timers.
        queued_bytes: usize, Bytes = 1 << 30;
        /// The queued events that one tick delivers, the game's included. The rest wait, in order.
        deliveries: usize, Count = 200_000;
        /// The time that those may take. With this set, a run is no longer repeatable.
        delivery_time: Option<Duration>, Micros = None;
    }
}
