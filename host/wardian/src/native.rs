//! The native back end: a linked module calls the world directly.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use wardian_abi::{Declaration, Handled, Imports};
use wardian_sdk::internal::Run;
use wardian_world::{Call, Code, Delivery, Returned, Trap};

use crate::Module;

thread_local! {
    static RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside a native system or handler.
pub(crate) fn is_running() -> bool {
    RUNNING.get()
}

pub(crate) struct Native(pub Module);

impl Code for Native {
    fn describe(&self) -> Result<Declaration, Trap> {
        Ok(self.0.declaration().clone())
    }

    fn run_system(&self, call: &mut Call, system: u32) -> Returned<()> {
        contain(call, |run| self.0.run_system(run, system))
    }

    fn run_handler(&self, call: &mut Call, handler: u32, delivery: Delivery) -> Returned<Handled> {
        let Delivery { target, event, components } = delivery;
        contain(call, |run| self.0.run_handler(run, handler, target, event, components))
    }

    fn run_listener(&self, call: &mut Call, listener: u32, changes: &[u8]) -> Returned<()> {
        contain(call, |run| self.0.run_listener(run, listener, changes))
    }

    fn migrate(&self, migration: u32, rows: &[u8], _: &mut u64) -> Returned<Vec<u8>> {
        catch_unwind(AssertUnwindSafe(|| self.0.migrate(migration, rows)))
            .map_err(|panic| Trap::new(message(&*panic)))
    }
}

/// Makes a panic a fault, as it is in wasm. The run is rolled back, so nothing half-done is seen.
fn contain<T>(call: &mut Call, function: impl FnOnce(Run) -> T) -> Result<T, Trap> {
    let (outer, clock, is_asked) = (RUNNING.replace(true), call.clock, Cell::new(false));
    let context = call.context.map(|lent| (lent as &dyn Any, &is_asked));
    let result = catch_unwind(AssertUnwindSafe(|| function(Run { host: &mut Direct(call), clock, context })));
    RUNNING.set(outer);
    if is_asked.get() {
        call.note_use_of_context();
    }
    result
        .map_err(|payload| payload.downcast().map_or_else(|other| Trap::new(message(&*other)), |trap| *trap))
}

fn message(payload: &dyn Any) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("it panicked")
}

struct Direct<'a, 'b>(&'a mut Call<'b>);

fn or_unwind<T>(result: Result<T, Trap>) -> T {
    result.unwrap_or_else(|trap| resume_unwind(Box::new(trap)))
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $ty),*) -> $result {
            or_unwind(self.0.$name($($argument),*))
        }
    )*};
}

impl Imports for Direct<'_, '_> {
    wardian_abi::plain_imports!(forward);

    fn next_batch(&mut self, query: u32, position: u64, sectors: Option<&[u64]>, batch: &mut Vec<u8>) {
        or_unwind(self.0.next_batch(query, position, sectors)).write_to_vec(batch);
    }
}
