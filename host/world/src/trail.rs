//! Which strangers had a hand in bringing a run about.

use crate::module::Module;
use crate::queue::Sender;

/// The latest sandboxed module that has sent or changed an event of a chain, after the other one that
/// came first. It outlasts a transaction, in the events, timers and changes that come of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Trail([Option<u32>; 2]);

/// Where an event comes from. The default is the game.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub(crate) sender: Sender,
    pub(crate) trail: Trail,
}

impl Trail {
    #[must_use]
    pub fn through(self, module: &Module) -> Self {
        let id = Some(module.id() as u32);
        match self.0 {
            [first, latest] if module.is_trusted || latest.or(first) == id => self,
            [None, _] => Self([id, None]),
            [first, latest] => Self([if first == id { latest } else { first }, id]),
        }
    }

    /// The others than `module`.
    #[must_use]
    pub fn beside(self, module: &Module) -> Self {
        let mut others = self.0.into_iter().flatten().filter(|id| *id as usize != module.id());
        Self([others.next(), others.next()])
    }

    pub fn modules(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().flatten().map(|id| id as usize)
    }

    pub fn is_empty(self) -> bool {
        self.0[0].is_none()
    }
}
