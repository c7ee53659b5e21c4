//! Values whose type is known only at run time.

use super::{DefinitionKind, Field, Schema, Type};

/// A value of any field type. Floats compare by their bits, as the store does.
#[derive(Clone, Debug)]
pub enum Value {
    /// A bool.
    Bool(bool),
    /// Any unsigned integer.
    Uint(u128),
    /// Any signed integer.
    Int(i128),
    /// An f32.
    F32(f32),
    /// An f64.
    F64(f64),
    /// A string.
    String(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// An entity's id, owned or not; 0 is none.
    Entity(u64),
    /// A prefab's id; 0 is none.
    Prefab(u64),
    /// An option.
    Option(Option<Box<Value>>),
    /// A list or an array.
    List(Vec<Value>),
    /// A map's entries.
    Map(Vec<(Value, Value)>),
    /// A record's fields, in the order of its definition.
    Record(Vec<Value>),
    /// The index of a case, and the data that it carries.
    Enum(u32, Option<Box<Value>>),
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Uint(a), Self::Uint(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::F32(a), Self::F32(b)) => a.to_bits() == b.to_bits(),
            (Self::F64(a), Self::F64(b)) => a.to_bits() == b.to_bits(),
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Entity(a), Self::Entity(b)) | (Self::Prefab(a), Self::Prefab(b)) => a == b,
            (Self::Option(a), Self::Option(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Record(a), Self::Record(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Enum(i, a), Self::Enum(j, b)) => i == j && a == b,
            _ => false,
        }
    }
}

impl Value {
    /// How many values it is made of, with each byte of text counted as one.
    pub(super) fn weight(&self) -> usize {
        1 + match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Option(inner) | Self::Enum(_, inner) => inner.as_deref().map_or(0, Self::weight),
            Self::List(items) | Self::Record(items) => items.iter().map(Self::weight).sum(),
            Self::Map(entries) => entries.iter().map(|(key, value)| key.weight() + value.weight()).sum(),
            _ => 0,
        }
    }

    /// Calls `visit` on each value in this one that holds no others.
    pub fn for_each_scalar(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Option(inner) | Self::Enum(_, inner) => {
                inner.iter_mut().for_each(|value| value.for_each_scalar(visit));
            }
            Self::List(items) | Self::Record(items) => {
                items.iter_mut().for_each(|value| value.for_each_scalar(visit));
            }
            Self::Map(entries) => {
                for (key, value) in entries {
                    key.for_each_scalar(visit);
                    value.for_each_scalar(visit);
                }
            }
            scalar => visit(scalar),
        }
    }
}

impl Schema {
    /// The value of a field, of this schema or of one of its records, that nobody has set.
    pub fn default_of(&self, field: &Field) -> Value {
        let declared = field.default.as_ref().and_then(|bytes| self.decode(&field.ty, bytes).ok());
        declared.unwrap_or_else(|| self.zero(&field.ty))
    }

    /// Zero, empty, none, the first case, or a record of defaults.
    pub fn zero(&self, ty: &Type) -> Value {
        match ty {
            Type::Bool => Value::Bool(false),
            Type::Uint(_) => Value::Uint(0),
            Type::Int(_) => Value::Int(0),
            Type::F32 => Value::F32(0.0),
            Type::F64 => Value::F64(0.0),
            Type::String => Value::String(String::new()),
            Type::Bytes => Value::Bytes(Vec::new()),
            Type::Entity | Type::OwnedEntity => Value::Entity(0),
            Type::Prefab => Value::Prefab(0),
            Type::Option(_) => Value::Option(None),
            Type::Array(item, len) => Value::List(vec![self.zero(item); *len as usize]),
            Type::List(_) => Value::List(Vec::new()),
            Type::Map(..) => Value::Map(Vec::new()),
            Type::Named(index) => match &self.definitions[*index].kind {
                DefinitionKind::Record(fields) => {
                    Value::Record(fields.iter().map(|field| self.default_of(field)).collect())
                }
                DefinitionKind::Enum(cases) => {
                    Value::Enum(0, cases[0].data.as_ref().map(|ty| Box::new(self.zero(ty))))
                }
            },
        }
    }
}
