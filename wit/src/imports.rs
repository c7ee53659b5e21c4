//! The `host` interface as a trait, so that a native module can call it directly.

use crate::Error;

/// The answer to a call that the host may refuse.
pub type Refusable<T> = Result<T, Error>;

/// Calls `$then!` with the signature of each function that both back ends pass on as it is.
#[macro_export]
macro_rules! plain_imports {
    ($then:ident) => {
        $then! {
            get(target: u64, schema: u32) -> $crate::Refusable<Option<Vec<u8>>>;
            get_many(entities: &[u64], schema: u32) -> $crate::Refusable<Vec<u8>>;
            is_enabled(target: u64, schema: u32) -> $crate::Refusable<bool>;
            owner_of(entity: u64) -> Option<u64>;
            sector_of(entity: u64) -> Option<u64>;
            find(schema: u32, field: u32, low: Option<&$crate::Bound>, high: Option<&$crate::Bound>)
                -> $crate::Refusable<Vec<u64>>;
            read_range(target: u64, schema: u32, field: u32, start: u32, end: u32)
                -> $crate::Refusable<(u32, Vec<u8>)>;
            write_range(target: u64, schema: u32, field: u32, start: u32, end: u32, items: &[u8])
                -> $crate::Refusable<()>;
            type_token(schema: u32) -> $crate::Refusable<$crate::Token>;
            value_token(target: u64, schema: u32) -> $crate::Refusable<Option<$crate::Token>>;
            exists(target: u64) -> bool;
            apply(commands: &[u8]) -> $crate::Refusable<()>;
            reserve_ids(count: u32) -> $crate::Refusable<u64>;
            clone_entity(entity: u64) -> $crate::Refusable<u64>;
            send_now(target: u64, schema: u32, event: &[u8]) -> $crate::Refusable<$crate::Reply>;
            write_batch(query: u32, term: u32, data: &[u8]) -> $crate::Refusable<()>;
            find_prefab(name: &str) -> Option<u64>;
            prefabs_with(schema: u32) -> $crate::Refusable<Vec<u64>>;
            types() -> Vec<u32>;
            find_type(name: &str) -> Option<u32>;
            components_of(target: u64) -> Vec<u32>;
            schema_of(schema: u32) -> $crate::Schema;
            get_value(target: u64, schema: u32) -> $crate::Refusable<Option<Vec<u8>>>;
            sender() -> Option<String>;
            random() -> u64;
            log(level: u32, message: &str) -> ();
        }
    };
}

macro_rules! declare {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {
        $(fn $name(&mut self, $($argument: $ty),*) -> $result;)*
    };
}

/// What a running system or handler may ask of the host. Each method is the
/// function of the same name in `wardian.wit`.
#[allow(missing_docs)]
pub trait Imports {
    plain_imports!(declare);

    /// Replaces what `batch` holds, so that a direct caller can reuse one buffer.
    fn next_batch(&mut self, query: u32, position: u64, sectors: Option<&[u64]>, batch: &mut Vec<u8>);
}
