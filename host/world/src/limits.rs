//! How much one module may use, and how much all of them may together.

use std::time::Duration;

use wardian_store::{MAX_DEPTH, MAX_FIELDS};

pub(crate) const MAX_TYPES: usize = 4096;
const OFFSETS: &str = "places in a file are counted in 32 bits";
const STACK: &str = "it protects the host's stack";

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

impl Unit {
    /// An amount as a policy would write it.
    pub(crate) fn spell(self, amount: u64) -> String {
        let scales: &[(&str, u64)] = match self {
            Self::Count => &[("", 1)],
            Self::Bytes => &[(" GiB", 1 << 30), (" MiB", 1 << 20), (" KiB", 1 << 10), (" bytes", 1)],
            Self::Micros => &[(" s", 1_000_000), (" ms", 1_000), (" us", 1)],
        };
        let fitting = scales.iter().find(|(_, scale)| amount.is_multiple_of(*scale));
        fitting.map_or_else(String::new, |(name, scale)| format!("{}{name}", amount / scale))
    }
}

/// A limit as a number of its [`Unit`].
trait Amount {
    fn of(number: u64) -> Self;
    fn number(&self) -> u64;
}

impl Amount for u64 {
    fn of(number: u64) -> Self {
        number
    }

    fn number(&self) -> u64 {
        *self
    }
}

impl Amount for usize {
    fn of(number: u64) -> Self {
        number.try_into().unwrap_or(Self::MAX)
    }

    fn number(&self) -> u64 {
        *self as u64
    }
}

impl Amount for Duration {
    fn of(number: u64) -> Self {
        Self::from_micros(number)
    }

    fn number(&self) -> u64 {
        self.as_micros().try_into().unwrap_or(u64::MAX)
    }
}

impl Amount for Option<Duration> {
    fn of(number: u64) -> Self {
        Some(Duration::of(number))
    }

    fn number(&self) -> u64 {
        self.as_ref().map_or(u64::MAX, Amount::number)
    }
}

/// One limit of `T`, under the name that it has in a policy.
pub(crate) struct Key<T> {
    pub name: &'static str,
    pub unit: Unit,
    pub set: fn(&mut T, u64),
    get: fn(&T) -> u64,
    /// The most that it can be set to, and what sets that bound.
    ceiling: Option<(usize, &'static str)>,
}

impl<T> Key<T> {
    /// The amount, if the limit can be set to it.
    pub fn checked(&self, amount: u64) -> Result<u64, String> {
        let Some((most, why)) = self.ceiling.filter(|(most, _)| amount > *most as u64) else {
            return Ok(amount);
        };
        let [most, amount] = [most as u64, amount].map(|amount| self.unit.spell(amount));
        Err(format!(
            "expected at most {most} for `{}`, found {amount}; it cannot go higher, since {why}",
            self.name
        ))
    }
}

impl Limits {
    /// The unit and amount of the limit with this name.
    pub(crate) fn amount(&self, name: &str) -> Option<(Unit, u64)> {
        Self::KEYS.iter().find(|key| key.name == name).map(|key| (key.unit, (key.get)(self)))
    }

    /// What is wrong with each limit that is above its ceiling.
    pub(crate) fn excesses(&self) -> impl Iterator<Item = String> {
        Self::KEYS.iter().filter_map(|key| key.checked((key.get)(self)).err())
    }
}

/// Refuses a module that has more of something than a limit allows.
pub(crate) fn at_most(what: &str, found: usize, limit: usize) -> Result<(), String> {
    if found > limit { Err(format!("it has {found} {what}, and the limit is {limit}")) } else { Ok(()) }
}

/// Help for a module that has gone past the limit `key`, which stands at `limit`.
pub(crate) fn raise(key: &str, limit: usize) -> String {
    let can_rise =
        Limits::KEYS.iter().any(|known| known.name == key && known.checked(limit as u64 + 1).is_ok());
    match can_rise {
        true => format!("the operator can raise `{key}` in the policy's `limits`"),
        false => format!("that limit is `{key}`, and it cannot be raised"),
    }
}

/// Gives each limit its field, its default and its key, so that none can lack one of them.
macro_rules! limits {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty, $unit:ident = $default:expr $(, at most $most:expr, $why:expr)?;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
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
                get: |limits| limits.$field.number(),
                ceiling: [$(Some(($most, $why)),)? None][0],
            },)*];

            /// The same, with none above its ceiling.
            pub(crate) fn capped(mut self) -> Self {
                for key in Self::KEYS {
                    if let Some((most, _)) = key.ceiling.filter(|(most, _)| (key.get)(&self) > *most as u64) {
                        (key.set)(&mut self, most as u64);
                    }
                }
                self
            }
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
        fuel_per_row: u64, Count = 20_000;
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
        /// The bytes of its `.wasm` file, or of all the files of its folder. At most 2 GiB.
        module_file: usize, Bytes = 64 << 20, at most 2 << 30, OFFSETS;
        /// The bytes of its manifest. At most 1 GiB.
        manifest_file: usize, Bytes = 1 << 20, at most 1 << 30, OFFSETS;
        /// The bytes of one of its prefabs, deltas, overrides, redirects or scenes. At most 1 GiB.
        prefab_file: usize, Bytes = 16 << 20, at most 1 << 30, OFFSETS;
        /// How deep its prefab and scene files, and the types of its fields, may nest. It can only be lowered.
        nesting: usize, Count = MAX_DEPTH, at most MAX_DEPTH, STACK;
        /// The ancestors of one of its prefabs.
        inheritance: usize, Count = 64;
        /// The entities of one instance of one of its prefabs, with those of included prefabs.
        prefab_entities: usize, Count = 100_000;
        /// The types that its code and manifest declare or use. It can only be lowered.
        types: usize, Count = MAX_TYPES, at most MAX_TYPES, "the host's tables of types are sized for that";
        /// The fields of one of its types or records. It can only be lowered.
        fields: usize, Count = MAX_FIELDS, at most MAX_FIELDS, "the format of a schema holds no more";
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

#[cfg(test)]
mod tests {
    use super::*;

    fn check_listed<T: Default>(keys: &[Key<T>], table: &str) {
        for key in keys {
            let default = match key.unit {
                // They depend on the build.
                Unit::Micros => String::new(),
                unit => unit.spell((key.get)(&T::default())) + " |",
            };
            let row = format!("| `{}` | {default}", key.name);
            assert!(table.replace(',', "").contains(&row), "{row}");
        }
    }

    #[test]
    fn the_manual_has_each_limit_with_its_default() {
        let (module, world) = include_str!("../../../docs/policy.md").split_once("### The world's").unwrap();
        check_listed(Limits::KEYS, module);
        check_listed(Totals::KEYS, world);
    }
}
