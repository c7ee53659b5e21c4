//! Which strangers had a hand in bringing a run about.

use serde::{Deserialize, Serialize};

use crate::module::Module;
use crate::queue::{Lane, Sender, Traffic};

/// The sandboxed modules that have sent or changed an event of a chain. It outlasts a transaction, in
/// the events, timers and changes that come of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Trail {
    /// The first that is not the latest, if there is one, and then the latest.
    ends: [Option<u32>; 2],
    /// A bit for each, so that a detour through a third makes another trail. Past 64 modules, some share one.
    all: u64,
}

/// Where an event comes from. The default is the game.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub(crate) sender: Sender,
    pub(crate) trail: Trail,
}

impl Origin {
    pub(crate) fn lane(self) -> Lane {
        Lane(self.sender, Traffic::Sent)
    }
}

fn bit(module: &Module) -> u64 {
    1 << (module.id() % 64)
}

impl Trail {
    #[must_use]
    pub fn through(self, module: &Module) -> Self {
        let id = Some(module.id() as u32);
        let ends = match self.ends {
            _ if module.is_trusted => return self,
            [first, latest] if latest.or(first) == id => self.ends,
            [None, _] => [id, None],
            [first, latest] => [if first == id { latest } else { first }, id],
        };
        Self { ends, all: self.all | bit(module) }
    }

    /// The others than `module`.
    #[must_use]
    pub fn beside(self, module: &Module) -> Self {
        let mut others = self.ends.into_iter().flatten().filter(|id| *id as usize != module.id());
        Self { ends: [others.next(), others.next()], all: self.all & !bit(module) }
    }

    /// The same in a world that gives the modules other ids. Only its ends are sure to be kept.
    #[must_use]
    pub fn renumbered(self, id: impl Fn(usize) -> Option<usize>) -> Self {
        let mut ends = self.modules().filter_map(&id).map(|id| id as u32);
        let others = (0..64).filter(|old| self.all >> old & 1 == 1).chain(self.modules()).filter_map(&id);
        Self { ends: [ends.next(), ends.next()], all: others.fold(0, |all, id| all | 1 << (id % 64)) }
    }

    /// Those at its ends.
    pub fn modules(self) -> impl Iterator<Item = usize> {
        self.ends.into_iter().flatten().map(|id| id as usize)
    }

    pub fn is_empty(self) -> bool {
        self.ends[0].is_none()
    }
}
