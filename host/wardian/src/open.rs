//! A thread's open transaction, which all of its nested handles share.

use std::cell::{Cell, RefCell, RefMut};
use std::mem::take;
use std::rc::Rc;

use wardian_world::{Attempt, ComponentType};

use crate::error::refusal;
use crate::{Error, ErrorKind, Result, Target, World, native};

thread_local! {
    /// At most one for each world.
    static OPEN: RefCell<Vec<Rc<Open>>> = const { RefCell::new(Vec::new()) };
    /// Room for a row and for loans, kept from one transaction to the next.
    static SPARE: Cell<(Vec<u8>, Vec<Loan>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// A component whose working copy is out, by target and index.
type Loan = (Target, usize);

pub(crate) struct Open {
    pub world: World,
    /// None once the last handle has left.
    work: RefCell<Option<Work>>,
    handles: Cell<usize>,
    /// Why it can no longer commit.
    doom: Cell<Option<Error>>,
}

pub(crate) struct Work {
    pub attempt: Attempt,
    pub row: Vec<u8>,
    pub lent: Vec<Loan>,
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
    pub fn join(world: &World) -> Result<Rc<Self>> {
        if native::is_running() {
            return Err(in_use(
                "a system or handler is a transaction already; use its `Cx`, and not the `World`",
            ));
        }
        let open = OPEN.with_borrow_mut(|all| match all.iter().find(|open| open.world.is(world)) {
            Some(open) => open.clone(),
            None => all.push_mut(Rc::new(Self::new(world))).clone(),
        });
        open.handles.update(|handles| handles + 1);
        Ok(open)
    }

    #[inline]
    fn new(world: &World) -> Self {
        let (row, lent) = SPARE.take();
        let work = Work { attempt: world.runtime().begin(), row, lent };
        Self {
            world: world.clone(),
            work: RefCell::new(Some(work)),
            handles: Cell::new(0),
            doom: Cell::new(None),
        }
    }

    /// The transaction's state, unless a handle further up the stack holds what `reach` covers.
    #[inline(always)]
    pub fn work(&self, reach: Reach) -> Result<RefMut<'_, Work>> {
        let work = self.work.try_borrow_mut().map_err(|_| in_use("the transaction is walking a query"))?;
        let work = RefMut::map(work, |work| work.as_mut().expect("it has a handle, so it has not ended"));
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
        self.doom.set(self.doom.take().or(Some(why)));
    }

    /// Takes a handle away. The last one ends the transaction.
    #[inline]
    pub fn leave(self: &Rc<Self>) -> Result<()> {
        self.handles.update(|handles| handles - 1);
        if self.handles.get() > 0 {
            return Ok(());
        }
        // A thread that is ending has forgotten its transactions already.
        let _ = OPEN.try_with(|all| all.borrow_mut().retain(|open| !Rc::ptr_eq(open, self)));
        let mut work = self.work.borrow_mut();
        if let Some(Work { row, lent, .. }) = &mut *work {
            lent.clear();
            let _ = SPARE.try_with(|spare| spare.set((take(row), take(lent))));
        }
        // The attempt is large, so it goes straight to the runtime and is not copied on the way.
        let runtime = self.world.runtime();
        match self.doom.take() {
            None => work.take().map_or(Ok(()), |work| runtime.commit(work.attempt)).map_err(refusal),
            Some(why) => {
                work.take().into_iter().for_each(|work| runtime.abandon(work.attempt));
                Err(why)
            }
        }
    }
}

#[cold]
fn in_use(message: &str) -> Error {
    Error::of_kind(ErrorKind::InUse, message)
}
