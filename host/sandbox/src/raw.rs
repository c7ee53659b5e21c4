//! All of the host's `unsafe`: lending a run to the imports, writing a batch in place, loading
//! compiled code, and the few system calls that `std` lacks.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use wardian_store::Batch;
use wardian_world::Call;
use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LowerContext};
use wasmtime::component::{Component, ComponentType, Lower};
use wasmtime::{Engine, Result, ValRaw};

use crate::compile::Artifact;

thread_local! {
    /// The run that this thread's imports serve. A wasmtime store can hold only `'static` data.
    static LENT: Cell<*mut ()> = const { Cell::new(ptr::null_mut()) };
}

/// Puts back what was lent before, even on a panic.
struct Restore(*mut ());

impl Drop for Restore {
    fn drop(&mut self) {
        LENT.set(self.0);
    }
}

/// Makes `call` the one that [`with_lent`] finds, while `body` runs.
pub(crate) fn lend<R>(call: &mut Call, body: impl FnOnce() -> R) -> R {
    let _restore = Restore(LENT.replace(ptr::from_mut(call).cast()));
    body()
}

/// Runs `body` with the innermost lent call, unless there is none or it is in use.
pub(crate) fn with_lent<R>(body: impl FnOnce(&mut Call) -> R) -> Option<R> {
    let taken = Restore(LENT.replace(ptr::null_mut()));
    // SAFETY: a pointer is in `LENT` only while `lend`, on this thread, holds the exclusive
    // reference that it was made from and does not use it. It is out of `LENT` while `body` runs,
    // so this is the only reference made from it. `body` works for every lifetime, so it can
    // neither keep the call nor put something shorter-lived into it.
    unsafe { taken.0.cast::<Call>().as_mut() }.map(body)
}

/// A batch as a `list<u8>`. Returning a `Vec` would copy each column twice.
pub(crate) struct BatchBytes(pub Batch);

impl BatchBytes {
    /// Has the module allocate room, fills it, and returns its address and length.
    fn write<T>(&self, cx: &mut LowerContext<'_, T>) -> Result<[u32; 2]> {
        let len = self.0.size();
        // This fails unless the whole range is inside the module's memory.
        let start = cx.realloc(0, 0, 1, len)?;
        self.0.write_to(&mut cx.as_slice_mut()[start..][..len]);
        Ok([start.try_into()?, len.try_into()?])
    }
}

// SAFETY: the representation and the type check are those of `[u8]`.
unsafe impl ComponentType for BatchBytes {
    type Lower = <[u8] as ComponentType>::Lower;
    const ABI: CanonicalAbiInfo = <[u8]>::ABI;

    fn typecheck(ty: &InterfaceType, types: &InstanceType<'_>) -> Result<()> {
        <[u8]>::typecheck(ty, types)
    }
}

// SAFETY: both methods fill their whole destination with an address and a length, as `[u8]` does.
unsafe impl Lower for BatchBytes {
    fn linear_lower_to_flat<T>(
        &self,
        cx: &mut LowerContext<'_, T>,
        _: InterfaceType,
        dst: &mut MaybeUninit<Self::Lower>,
    ) -> Result<()> {
        dst.write(self.write(cx)?.map(|word| ValRaw::i64(word.into())));
        Ok(())
    }

    fn linear_lower_to_memory<T>(
        &self,
        cx: &mut LowerContext<'_, T>,
        _: InterfaceType,
        offset: usize,
    ) -> Result<()> {
        let [start, len] = self.write(cx)?;
        *cx.get(offset) = start.to_le_bytes();
        *cx.get(offset + 4) = len.to_le_bytes();
        Ok(())
    }
}

/// Makes compiled code runnable.
pub(crate) fn load(engine: &Engine, artifact: &Artifact) -> Result<Component> {
    // SAFETY: wasmtime must be given what it wrote, unchanged. An `Artifact` comes from the compiler
    // in this process, through a pipe from the same program, or from a file that only this user
    // can write and whose checksum holds. wasmtime itself refuses another version's or settings'.
    unsafe { Component::deserialize(engine, artifact.code()) }
}

/// The user that this process acts as.
#[cfg(unix)]
pub(crate) fn user() -> u32 {
    // SAFETY: it takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// Caps this process at `bytes` or half of the machine's memory, has it leave no core file, and
/// lets others go first. What the system refuses is left as it was.
#[cfg(unix)]
pub(crate) fn confine_process(bytes: u64) {
    // SAFETY: `sysconf` takes and gives plain numbers.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let half = u64::try_from(pages).map_or(u64::MAX, |pages| pages.saturating_mul(size as u64) / 2);
    for (resource, most) in [(libc::RLIMIT_DATA, bytes.min(half)), (libc::RLIMIT_CORE, 0)] {
        let most = libc::rlim_t::try_from(most).unwrap_or(libc::RLIM_INFINITY);
        // SAFETY: it only reads the record, which outlives the call.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
    }
    // SAFETY: it takes and gives plain numbers.
    unsafe { libc::nice(5) };
}
