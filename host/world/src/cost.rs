//! What the host's work costs a module, in fuel.

/// Any call to the host.
pub const CALL: u64 = 300;
/// One command of `apply`.
pub const COMMAND: u64 = 200;
/// One spawn, of however many alike entities.
pub const ENTITY: u64 = 200;
/// One page that a query looks at, or one prefab that a search does.
pub const VISIT: u64 = 50;
/// One row that has to be converted between two versions of its type.
pub const CONVERSION: u64 = 200;
/// One byte that is decoded to values and encoded again.
pub const DECODED_BYTE: u64 = 50;
/// A bound on all that one byte of a cloned entity comes to, in checks and copies.
pub const CLONED_BYTE: u64 = 32;
/// One of the steps in which the store counts the work that no size shows.
pub const STEP: u64 = 20;
/// One entity that a commit moves, or looks at, because of who owns it.
pub const FOLLOW: u64 = 1000;
/// One descent of an index.
pub const SEARCH: u64 = 500;
/// Deciding a grant that was not decided at the load, and wording a refusal.
pub const GRANT: u64 = 2000;
/// What a sender pays for an event that it sends now, whatever its handlers do.
pub const DELIVERY: u64 = 500;
/// Replacing an instance that has trapped.
pub const FAULT: u64 = 1_000_000;

/// What reading one row through a binding costs beside its bytes.
pub fn conversion(binding: &wardian_store::Binding) -> u64 {
    if binding.view().decodes() { CONVERSION } else { 0 }
}

/// Spawning alike entities, each of which is so large.
pub fn spawn(count: u32, size: usize) -> u64 {
    ENTITY + u64::from(count) * (VISIT + bytes(size))
}

/// Copying and checking so many bytes.
pub fn bytes(len: usize) -> u64 {
    len as u64 / 4
}
