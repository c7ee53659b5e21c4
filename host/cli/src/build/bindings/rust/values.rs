//! Types and values as Rust spells them.

use std::collections::BTreeSet;

use wardian_store::{DefinitionKind, Schema, Type, Value};

use crate::build::bindings::definitions::{Named, reach};
use crate::build::bindings::text::joined;

/// Spells the types and values of one schema.
pub struct Speller<'a> {
    pub schema: &'a Schema,
    pub named: Vec<Named>,
    holds: Vec<BTreeSet<usize>>,
}

/// Where a type stands, which decides whether it needs a `Box` to have a size.
#[derive(Clone, Copy)]
pub enum Site {
    /// In a component, a list or a map.
    Free,
    /// In a field of the definition with this index.
    Within(usize),
    /// There, and in an option or a case. Every loop of types passes such a site.
    Optional(usize),
}

impl Site {
    fn optional(self) -> Self {
        if let Self::Within(index) = self { Self::Optional(index) } else { self }
    }
}

impl<'a> Speller<'a> {
    pub fn new(schema: &'a Schema, named: Vec<Named>) -> Self {
        Self { schema, named, holds: reach(schema, false) }
    }

    fn is_boxed(&self, index: usize, site: Site) -> bool {
        matches!(site, Site::Optional(outer) if self.holds[index].contains(&outer))
    }

    pub fn ty(&self, ty: &Type, site: Site) -> String {
        match ty {
            Type::Bool | Type::Uint(_) | Type::Int(_) | Type::F32 | Type::F64 => ty.spelling(&[]),
            Type::String => "String".into(),
            Type::Bytes => "Bytes".into(),
            Type::Entity => "Entity".into(),
            Type::OwnedEntity => "Owned".into(),
            Type::Prefab => "Prefab".into(),
            Type::Option(item) => format!("Option<{}>", self.ty(item, site.optional())),
            Type::Array(item, len) => format!("[{}; {len}]", self.ty(item, site)),
            Type::List(item) => format!("Vec<{}>", self.ty(item, Site::Free)),
            Type::Map(key, value) => {
                format!("Map<{}, {}>", self.ty(key, Site::Free), self.ty(value, Site::Free))
            }
            Type::Named(index) if self.is_boxed(*index, site) => format!("Box<{}>", self.named[*index].name),
            Type::Named(index) => self.named[*index].name.clone(),
        }
    }

    pub fn value(&self, ty: &Type, value: &Value, site: Site) -> String {
        match (value, ty) {
            (Value::Bool(flag), _) => flag.to_string(),
            (Value::Uint(number), _) => number.to_string(),
            (Value::Int(number), _) => number.to_string(),
            (Value::F32(x), _) if x.is_finite() => format!("{x:?}"),
            (Value::F64(x), _) if x.is_finite() => format!("{x:?}"),
            (Value::F32(x), _) => format!("f32::from_bits({:#x})", x.to_bits()),
            (Value::F64(x), _) => format!("f64::from_bits({:#x})", x.to_bits()),
            (Value::String(text), _) => format!("String::from({text:?})"),
            (Value::Bytes(bytes), _) => format!("Bytes(vec!{bytes:?})"),
            (Value::Prefab(id @ 1..), _) => format!("Prefab::from_bits({id:#x})"),
            (Value::Option(None), _) => "None".into(),
            (Value::Option(Some(inner)), Type::Option(item)) => {
                format!("Some({})", self.value(item, inner, site.optional()))
            }
            (Value::List(items), Type::Array(item, _)) => {
                format!("[{}]", joined(items.iter().map(|value| self.value(item, value, site))))
            }
            (Value::List(items), Type::List(item)) => {
                format!("vec![{}]", joined(items.iter().map(|value| self.value(item, value, Site::Free))))
            }
            (Value::Map(entries), Type::Map(key, item)) if !entries.is_empty() => {
                let pair = |(k, v): &(Value, Value)| {
                    format!("({}, {})", self.value(key, k, Site::Free), self.value(item, v, Site::Free))
                };
                format!("Map::from_iter([{}])", joined(entries.iter().map(pair)))
            }
            (_, Type::Named(index)) if self.is_boxed(*index, site) => {
                format!("Box::new({})", self.named_value(*index, value))
            }
            (_, Type::Named(index)) => self.named_value(*index, value),
            // No entity exists when a type is declared, so a default holds none.
            _ => "Default::default()".into(),
        }
    }

    fn named_value(&self, index: usize, value: &Value) -> String {
        let Named { name, members, .. } = &self.named[index];
        match (value, &self.schema.definitions[index].kind) {
            (Value::Record(values), DefinitionKind::Record(fields)) => {
                let set = members.iter().zip(fields).zip(values).map(|((member, field), value)| {
                    format!("{member}: {}", self.value(&field.ty, value, Site::Within(index)))
                });
                format!("{name} {{ {} }}", joined(set))
            }
            (Value::Enum(case, data), DefinitionKind::Enum(cases)) => {
                let (member, case) = (&members[*case as usize], &cases[*case as usize]);
                match case.data.as_ref().zip(data.as_deref()) {
                    Some((ty, data)) => {
                        format!("{name}::{member}({})", self.value(ty, data, Site::Optional(index)))
                    }
                    None => format!("{name}::{member}"),
                }
            }
            _ => "Default::default()".into(),
        }
    }
}
