//! The contract's types as wasmtime lifts and lowers them, and as the rest of the host knows them.

use wardian_abi as abi;

#[allow(unsafe_code, missing_docs, dead_code, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}

pub(crate) use generated::exports::wardian::module::{bursts, guest};
pub(crate) use generated::wardian::module::types as wit;

/// Converts a record field by field. Those after the `;` are lists of other records.
macro_rules! convert {
    ($($from:ident => $to:ident::$name:ident { $($field:ident),* $(; $($list:ident),*)? })*) => {$(
        impl From<$from::$name> for $to::$name {
            fn from(value: $from::$name) -> Self {
                Self {
                    $($field: value.$field.into(),)*
                    $($($list: value.$list.into_iter().map(Into::into).collect(),)*)?
                }
            }
        }
    )*};
}

convert! {
    wit => abi::Declaration { ; schemas, systems, handlers, listeners, migrations }
    wit => abi::Migration { before, after }
    wit => abi::Listener { function, component, kinds }
    wit => abi::Schema { name, kind, attributes, doc; fields, definitions }
    wit => abi::Definition { name, kind, doc; members }
    wit => abi::Field { name, type_, default, attributes, doc }
    wit => abi::System { function, stage }
    wit => abi::Handler { function, event; filter }
    wit => abi::Term { op, schema }
    wit => abi::Handled { flow, event }
    wit => abi::Bound { value, inclusive }
    abi => wit::Schema { name, kind, attributes, doc; fields, definitions }
    abi => wit::Definition { name, kind, doc; members }
    abi => wit::Field { name, type_, default, attributes, doc }
    abi => wit::Clock { tick, dt, elapsed }
    abi => wit::Error { code, message }
    abi => wit::Reply { outcome, event, failed }
}

impl From<wit::Function> for abi::Function {
    fn from(wit::Function { name, queries, options }: wit::Function) -> Self {
        let queries = queries.into_iter().map(|terms| terms.into_iter().map(Into::into).collect());
        Self { name, queries: queries.collect(), options }
    }
}
