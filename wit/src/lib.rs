//! `wardian.wit` in Rust: its types, the meaning of its numbers, and its byte framing.
//!
//! Internal to Wardian. Games use `wardian`, and modules use `wardian-sdk`.

mod codes;
mod framing;
mod imports;

#[doc(hidden)]
#[allow(unsafe_code, missing_docs, clippy::all)]
pub mod bindings {
    wit_bindgen::generate!({
        path: ".",
        world: "full",
        pub_export_macro: true,
        default_bindings_module: "wardian_abi::bindings",
        additional_derives: [PartialEq],
    });
}

pub use bindings::wardian::module::types::{
    Attribute, Bound, Clock, Declaration, Definition, Error, Field, Function, Handled, Handler, Listener,
    Migration, Reply, Schema, System, Term, Token,
};
pub use codes::{
    ChangeKind, CommandOp, DefinitionKind, ErrorCode, Flow, Level, Outcome, RowState, SchemaKind, TermOp,
};
pub use framing::{BatchHeader, Change, Command, put_chunk, take_chunk};
pub use imports::{Imports, Refusable};

/// The text of the contract, without its optional interfaces.
pub const WIT: &str = include_str!("../wardian.wit");

/// The text of the optional interface for bursts of events.
pub const BURSTS_WIT: &str = include_str!("../bursts.wit");

/// How a message ends that is about something which a later release may have brought.
pub const NEEDS_NEWER: &str = concat!("needs a newer Wardian than ", env!("CARGO_PKG_VERSION"));

/// The module that owns the built-in components.
pub const BUILT_IN_MODULE: &str = "wardian";

/// The target that stands for the world as a whole.
pub const WORLD: u64 = 0;

/// Set in a target that is a prefab, and in no entity's id.
pub const PREFAB_BIT: u64 = 1 << 63;

/// An id that no entity has. An SDK sends it for "none", since a target of 0 is the world.
pub const NO_ENTITY: u64 = PREFAB_BIT - 1;

/// An array or record of more bytes than this is postcard, and not columns.
pub const MAX_FIXED_SIZE: usize = 256;

/// Set in a schema argument that is a handle, and no index into the module's declaration.
pub const HANDLE_BIT: u32 = 1 << 31;

/// The most ids that one call reserves, or gets a component of.
pub const MAX_IDS: u32 = 1 << 16;

/// The most sectors that one walk names.
pub const MAX_SECTORS: usize = 4096;

/// The message for a target that is no living entity.
pub fn no_entity(target: u64) -> String {
    match target {
        WORLD => "expected an entity, found the world".into(),
        NO_ENTITY => "expected an entity, found none".into(),
        _ => format!("there is no entity {target}"),
    }
}

/// The number at `position` in the SplitMix64 sequence that starts from `key`.
pub fn split_mix(key: u64, position: u64) -> u64 {
    let mut bits = key.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

impl Schema {
    /// A schema of fields given by name and type, with no defaults, attributes or definitions.
    pub fn plain(name: &str, kind: SchemaKind, fields: &[(&str, &str)]) -> Self {
        Self {
            name: name.into(),
            kind: kind as u32,
            fields: fields.iter().map(|(name, ty)| Field::plain(name, ty)).collect(),
            definitions: Vec::new(),
            attributes: Vec::new(),
            doc: String::new(),
        }
    }
}

impl Field {
    /// A field with no default or attributes.
    pub fn plain(name: &str, ty: &str) -> Self {
        Self {
            name: name.into(),
            type_: ty.into(),
            default: Vec::new(),
            attributes: Vec::new(),
            doc: String::new(),
        }
    }
}
