//! Schemas: what a component or event holds, checked once and laid out as columns.

mod codec;
mod convert;
mod declare;
mod keys;
mod layout;
mod row;
mod sequence;
#[cfg(test)]
mod tests;
mod transient;
mod types;
mod upgrade;
mod value;
mod view;

pub use codec::Invalid;
pub use declare::SchemaError;
#[cfg(test)]
pub(crate) use keys::MAX_KEY_SIZE;
pub(crate) use keys::{Key, Keying};
pub(crate) use layout::{Layout, Leaf, LeafKind, Place};
pub use types::Type;
pub use upgrade::Upgrade;
pub use value::Value;
pub use view::View;
use wardian_abi::{Attribute, SchemaKind};

/// The deepest that a type or a value may nest.
pub const MAX_DEPTH: usize = 64;
/// The most fields of one schema or record.
pub const MAX_FIELDS: usize = 256;
/// The most bytes of one encoded value.
pub const MAX_VALUE_SIZE: usize = 1 << 20;

/// A component, resource or event type that has passed every check. Made by [`Schema::new`].
#[derive(Debug)]
pub struct Schema {
    /// `module:Name`.
    pub name: String,
    /// Component, resource or event.
    pub kind: SchemaKind,
    /// In declared order.
    pub fields: Vec<Field>,
    /// The records and enums that [`Type::Named`] refers to.
    pub definitions: Vec<Definition>,
    /// Open key/value pairs.
    pub attributes: Vec<Attribute>,
    /// For people.
    pub doc: String,
    pub(crate) layout: Layout,
    default_row: Vec<u8>,
}

/// A field of a schema or a record.
#[derive(Debug)]
pub struct Field {
    /// As declared.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Open key/value pairs.
    pub attributes: Vec<Attribute>,
    /// For people.
    pub doc: String,
    /// Postcard, which is far smaller than a [`Value`].
    default: Option<Vec<u8>>,
}

/// A named record or enum.
#[derive(Debug)]
pub struct Definition {
    /// Unique within its schema.
    pub name: String,
    /// Its members.
    pub kind: DefinitionKind,
    /// For people.
    pub doc: String,
}

/// The members of a [`Definition`], of which there is at least one.
#[derive(Debug)]
pub enum DefinitionKind {
    /// All of these.
    Record(Vec<Field>),
    /// One of these.
    Enum(Vec<Case>),
}

/// A case of an enum.
#[derive(Debug)]
pub struct Case {
    /// As declared.
    pub name: String,
    /// The type of the data that it carries.
    pub data: Option<Type>,
    /// For people.
    pub doc: String,
}

impl Field {
    /// Whether it has an attribute.
    pub fn has_attribute(&self, key: &str) -> bool {
        self.attributes.iter().any(|(other, _)| other == key)
    }

    /// The postcard of its default, if it declares one.
    pub fn declared_default(&self) -> Option<&[u8]> {
        self.default.as_deref()
    }

    /// The names that it has had before.
    fn former_names(&self) -> impl Iterator<Item = &str> {
        self.attributes.iter().filter(|(key, _)| key == "was").map(|(_, name)| name.as_str())
    }
}

impl Schema {
    /// The module that owns the type.
    pub fn module(&self) -> &str {
        self.name.split_once(':').map_or("", |(module, _)| module)
    }

    /// The name without its module.
    pub fn short_name(&self) -> &str {
        self.name.split_once(':').map_or(&self.name, |(_, name)| name)
    }

    /// The value of an attribute of the type.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Whether the world has the one value of it.
    pub fn is_resource(&self) -> bool {
        self.kind == SchemaKind::Resource
    }

    /// Where each scalar of its fixed fields lies in a row. The chunks follow the last.
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> + Clone {
        self.layout.leaves.iter().map(|leaf| leaf.offset..leaf.offset + leaf.width)
    }

    /// The number of fields that are chunks.
    pub fn chunk_count(&self) -> usize {
        self.layout.chunks
    }

    /// Whether a value of it can own an entity.
    pub fn can_own(&self) -> bool {
        self.layout.owned_keying().is_some()
    }

    /// The row in which every field has its default.
    pub fn default_row(&self) -> &[u8] {
        &self.default_row
    }
}

/// The form in which the names of fields and cases are compared: `jumpSpeed` is `jump_speed`.
pub fn member_key(name: &str) -> String {
    name.chars().filter(|c| *c != '_').flat_map(char::to_lowercase).collect()
}

/// Whether a module may give this name to a type, field, case, system or handler.
pub fn is_valid_name(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The rule of [`is_valid_name`], for messages.
pub const NAME_RULE: &str = "use up to 128 letters, digits and underscores, with no digit first";

/// The start of a stranger's text, escaped, for a message that has to quote it.
pub fn excerpt(text: &str) -> String {
    let mut shown: String = text.chars().take(80).flat_map(char::escape_debug).collect();
    if text.chars().nth(80).is_some() {
        shown.push('…');
    }
    shown
}
