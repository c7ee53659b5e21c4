//! Where and when a module's functions run.

use wardian_abi::{self as abi, ChangeKind};

/// When a system runs. Events that it queues are delivered at the end of its stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Once, when the module first joins a world.
    Init,
    /// The group that starts `Early`, for gathering input.
    Collect,
    /// First in each tick.
    Early,
    /// After `Early`.
    Update,
    /// Last in each tick.
    Late,
}

/// Where a function runs when the world is replicated. A world that is not is its own authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Side {
    /// Only in the world that the others mirror.
    Authority,
    /// Only in the mirrors.
    Replicas,
    /// In all of them.
    Both,
}

impl Side {
    fn word(self) -> &'static str {
        match self {
            Self::Authority => "authority",
            Self::Replicas => "replicas",
            Self::Both => "both",
        }
    }
}

/// A [`Stage`], or the name of a group: `module:name`, or a bare name in this module.
pub struct Place(pub(crate) String);

impl From<Stage> for Place {
    fn from(stage: Stage) -> Self {
        Self::from(match stage {
            Stage::Init => "init",
            Stage::Collect => "collect",
            Stage::Early => "early",
            Stage::Update => "update",
            Stage::Late => "late",
        })
    }
}

impl From<&str> for Place {
    fn from(group: &str) -> Self {
        Self(group.into())
    }
}

/// Names, orders and paces a system or a group.
pub struct SystemOptions<'a>(pub(crate) &'a mut abi::Function);

/// Names and orders a handler. Handlers run by `before` and `after`, then by priority, and then in
/// their modules' load order.
pub struct HandlerOptions<'a>(pub(crate) &'a mut abi::Function);

macro_rules! options {
    ($($options:ident)*) => {$(
        impl $options<'_> {
            /// Gives it a name other than its function's.
            pub fn name(self, name: &str) -> Self {
                self.0.name = name.into();
                self
            }

            /// Runs it before `module:name`, or a bare name in this module. It need not be a
            /// dependency, and if it is not loaded this does nothing.
            pub fn before(self, other: &str) -> Self {
                self.with("before", other)
            }

            /// Runs it after another, which is named as for [`before`](Self::before).
            pub fn after(self, other: &str) -> Self {
                self.with("after", other)
            }

            /// Says where it runs when the world is replicated. The default is the authority alone.
            pub fn runs_on(self, side: Side) -> Self {
                self.with("runs-on", side.word())
            }

            pub(crate) fn with(self, key: &str, value: &str) -> Self {
                self.0.options.push((key.into(), value.into()));
                self
            }
        }
    )*};
}

options!(SystemOptions HandlerOptions);

impl HandlerOptions<'_> {
    /// Higher runs earlier. The default is 0.
    pub fn priority(self, priority: i32) -> Self {
        self.with("priority", &priority.to_string())
    }

    /// Cancels the event if this handler faults or returns an error, as a permission check should.
    pub fn required(self) -> Self {
        self.with("required", "")
    }
}

impl SystemOptions<'_> {
    /// Runs it only in the ticks whose number `ticks` divides. Its `dt` covers the ticks between.
    pub fn every(self, ticks: u32) -> Self {
        self.with("every", &ticks.to_string())
    }

    /// Starts it switched off.
    pub fn off(self) -> Self {
        self.with("off", "")
    }

    /// Runs it in the place of another system, which then never runs. Its own stage, `before` and
    /// `after` count only if that one's module is not loaded.
    pub fn replaces(self, other: &str) -> Self {
        self.with("replace", other)
    }

    /// Skips it, without entering the module, while its first query has no row.
    pub fn if_any(self) -> Self {
        self.with("if-any", "")
    }

    /// Promises that the rows of its first query are independent. The host then calls it once for each
    /// part of them, on several threads, and not at all for none. All the calls are one transaction.
    ///
    /// Only that query may write. Other writes take effect after the last call, and a refusal of one
    /// undoes the run. It cannot send now, clone, write by range, or use `get_mut` or `resource_mut`. For random numbers, use
    /// [`Rng::for_entity`](crate::Rng::for_entity).
    pub fn per_row(self) -> Self {
        self.with("per-row", "")
    }
}

/// Names a listener, and chooses what it hears.
pub struct ListenerOptions<'a>(pub(crate) &'a mut abi::Listener);

impl ListenerOptions<'_> {
    /// Gives it a name other than its function's.
    pub fn name(self, name: &str) -> Self {
        self.0.function.name = name.into();
        self
    }

    /// Says where it runs when the world is replicated. The default is the authority alone.
    pub fn runs_on(self, side: Side) -> Self {
        self.0.function.options.push(("runs-on".into(), side.word().into()));
        self
    }

    /// Leaves out the other kinds, which then cost it nothing.
    pub fn only(self, kinds: &[ChangeKind]) -> Self {
        self.0.kinds = kinds.iter().fold(0, |all, kind| all | kind.bit());
        self
    }
}
