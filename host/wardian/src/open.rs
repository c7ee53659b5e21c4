//! A thread's open transaction, which all of its nested handles share.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use wardian_world::{Attempt, ComponentType, Runtime};

use crate::error::refusal;
use crate::lineup::Lineup;
use crate::{Error, ErrorKind, Result, Target, World, native};

thread_local! {
    /// At most one for each world has handles. The others wait to be used again, with their buffers.
    static OPEN: RefCell<Vec<Rc<Open>>> = const { RefCell::new(Vec::new()) };
}

/// A component whose working copy is out, by target and index.
type Loan = (Target, usize);

#[derive(Default)]
pub(crate) struct Open {
    /// The identity of its world, which its handles keep alive.
    world: Cell<usize>,
    /// Its handles keep this alive too. Kept for the next transaction, it spares that a lock.
    lineup: RefCell<Weak<Lineup>>,
    work: RefCell<Work>,
    handles: Cell<usize>,
    /// Why it can no longer commit.
    doom: RefCell<Option<Error>>,
}

#[derive(Default)]
pub(crate) struct Work {
    /// None while it has no handle.
    attempt: Option<Attempt>,
    row: Vec<u8>,
    lent: Vec<Loan>,
}

impl Work {
    /// The attempt, room for a row, and the loans.
    #[inline]
    pub fn parts(&mut self) -> (&mut Attempt, &mut Vec<u8>, &mut Vec<Loan>) {
        (self.attempt.as_mut().expect("it has a handle, so it has not ended"), &mut self.row, &mut self.lent)
    }

    #[inline]
    pub fn attempt(&mut self) -> &mut Attempt {
        self.parts().0
    }
}

/// What an operation may read or write.
#[derive(Clone, Copy)]
pub(crate) enum Reach<'a> {
    /// Nothing that a working copy could hold.
    Nothing,
    Component(Target, &'a ComponentType),
    /// One component of any target.
    Type(&'a ComponentType),
    Entity(Target),
    Anything,
}

impl Open {
    /// Adds a handle to this thread's transaction on `world`, which it starts if there is none.
    #[inline]
    pub fn join(world: &World) -> Result<(Rc<Self>, Arc<Lineup>)> {
        if native::is_running() {
            return Err(in_use(
                "a system or handler is a transaction already; use its `Cx`, and not the `World`",
            ));
        }
        let open = OPEN.with_borrow_mut(|all| {
            let joined =
                all.iter().find(|open| open.handles.get() > 0 && open.world.get() == world.identity());
            let found = joined.or_else(|| all.iter().find(|open| Rc::strong_count(open) == 1)).cloned();
            found.unwrap_or_else(|| all.push_mut(Rc::default()).clone())
        });
        let is_first = open.handles.replace(open.handles.get() + 1) == 0;
        let known = open
            .lineup
            .borrow()
            .upgrade()
            .filter(|lineup| Arc::as_ptr(&lineup.setup).addr() == world.identity());
        let lineup = match known {
            Some(lineup) if !is_first || open.begin(&lineup) => lineup,
            _ => open.begin_anew(world),
        };
        open.world.set(world.identity());
        Ok((open, lineup))
    }

    /// Returns whether the snapshot is sure to be from before any later lineup.
    #[inline]
    fn begin(&self, lineup: &Lineup) -> bool {
        self.work.borrow_mut().attempt = Some(lineup.runtime.begin());
        !lineup.is_superseded.load(Ordering::SeqCst)
    }

    #[cold]
    fn begin_anew(&self, world: &World) -> Arc<Lineup> {
        let (lineup, _) = world.with_lineup(|lineup| self.begin(lineup));
        self.lineup.replace(Arc::downgrade(&lineup));
        lineup
    }

    /// The transaction's state, unless a handle further up the stack holds what `reach` covers.
    #[inline(always)]
    pub fn work(&self, reach: Reach) -> Result<RefMut<'_, Work>> {
        let work = self.work.try_borrow_mut().map_err(|_| in_use("the transaction is walking a query"))?;
        let is_reached = |(target, index): &Loan| match reach {
            Reach::Nothing => false,
            Reach::Component(other, component) => (*target, *index) == (other, component.binding().index()),
            Reach::Type(component) => *index == component.binding().index(),
            Reach::Entity(other) => *target == other,
            Reach::Anything => true,
        };
        if work.lent.iter().any(is_reached) {
            return Err(in_use("an outer transaction holds a component from `get_mut`; drop that first"));
        }
        Ok(work)
    }

    /// Keeps the transaction from committing. The first reason is the one that is told.
    pub fn doom(&self, why: Error) {
        self.doom.borrow_mut().get_or_insert(why);
    }

    /// Takes a handle away. The last one ends the transaction.
    #[inline]
    pub fn leave(&self, runtime: &Runtime) -> Result<()> {
        if self.handles.replace(self.handles.get() - 1) > 1 {
            return Ok(());
        }
        let mut work = self.work.borrow_mut();
        work.lent.clear();
        // The attempt is large, so it goes straight to the runtime and is not copied on the way.
        match self.doom.take() {
            None => work.attempt.take().map_or(Ok(()), |attempt| runtime.commit(attempt)).map_err(refusal),
            Some(why) => {
                work.attempt.take().into_iter().for_each(|attempt| runtime.abandon(attempt));
                Err(why)
            }
        }
    }
}

#[cold]
fn in_use(message: &str) -> Error {
    Error::of_kind(ErrorKind::InUse, message)
}
