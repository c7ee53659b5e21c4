//! What a row is indexed under: its `index` fields, and the entities that it owns.

use std::sync::Arc;

use super::codec::Encoding;
use super::layout::LeafKind;
use super::{DefinitionKind, Field, Invalid, Place, Schema, Type, Value};
use crate::Entity;
use crate::stored::Stored;

/// The most bytes of an indexed string or bytes, since each look-up compares many.
pub(crate) const MAX_KEY_SIZE: usize = 1024;

/// Sorts as its value does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    Number(u128),
    Bytes(Arc<[u8]>),
}

/// Where one index gets its keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keying {
    Field(usize),
    /// Each entity that the row owns. Finding an owner is a look-up like any other.
    Owned,
}

impl Key {
    pub fn of_entity(entity: Entity) -> Self {
        Self::Number(entity.0.into())
    }

    pub fn entity(&self) -> Entity {
        Entity(if let Self::Number(id) = self { *id as u64 } else { 0 })
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + if let Self::Bytes(bytes) = self { bytes.len() } else { 0 }
    }

    /// `bytes` are the field's one leaf, or its chunk.
    fn new(ty: &Type, bytes: &[u8]) -> Self {
        if let Type::String | Type::Bytes = ty {
            return Self::Bytes(after_length(bytes).into());
        }
        let mut wide = [0; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        let bits = u128::from_le_bytes(wide);
        Self::Number(match ty {
            Type::Int(width) => bits ^ 1 << (8 * width - 1),
            Type::F32 => float_order(f32::from_bits(bits as u32).into()),
            Type::F64 => float_order(f64::from_bits(bits as u64)),
            _ => bits,
        })
    }
}

/// Both zeros are one key, and all NaNs are another, above infinity.
fn float_order(x: f64) -> u128 {
    let bits = (x + 0.0).to_bits();
    u128::from(match x {
        _ if x.is_nan() => u64::MAX,
        ..0.0 => !bits,
        _ => bits | 1 << 63,
    })
}

/// A valid postcard list, string or bytes without its length.
pub(super) fn after_length(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().position(|byte| byte & 0x80 == 0).map_or(0, |last| last + 1)..]
}

impl Field {
    /// Whether it has the attribute `index`.
    pub(super) fn is_indexed(&self) -> bool {
        self.has_attribute("index")
    }
}

impl Schema {
    /// Finds the fields that are indexed or may own entities.
    pub(super) fn find_keys(&mut self) -> Result<(), String> {
        for (index, field) in self.fields.iter().enumerate() {
            let is_fixed = matches!(self.layout.places[index], Place::Fixed { .. });
            if !is_fixed && self.may_own(&field.ty) {
                self.layout.owning_chunks.push(index);
            }
            if !field.is_indexed() {
                continue;
            }
            let sorts = match &field.ty {
                Type::Named(i) => is_fixed && matches!(self.definitions[*i].kind, DefinitionKind::Enum(_)),
                other => !matches!(other, Type::Option(_) | Type::Array(..) | Type::List(_) | Type::Map(..)),
            };
            if !sorts {
                return Err(format!(
                    "field `{}` cannot have an index; expected a bool, number, string, bytes, entity, \
                     prefab or an enum without data, found `{}`",
                    field.name,
                    field.ty.spelling(&self.definitions)
                ));
            }
            self.layout.keyings.push(Keying::Field(index));
        }
        let layout = &mut self.layout;
        if !layout.owning_chunks.is_empty() || layout.leaves.iter().any(|leaf| leaf.kind == LeafKind::Owned) {
            layout.keyings.push(Keying::Owned);
        }
        Ok(())
    }

    fn may_own(&self, ty: &Type) -> bool {
        let (mut waiting, mut met) = (vec![ty], vec![false; self.definitions.len()]);
        while let Some(ty) = waiting.pop() {
            match ty {
                Type::OwnedEntity => return true,
                Type::Option(item) | Type::List(item) | Type::Array(item, _) => waiting.push(item),
                Type::Map(key, value) => waiting.extend([&**key, value]),
                Type::Named(index) if !std::mem::replace(&mut met[*index], true) => {
                    match &self.definitions[*index].kind {
                        DefinitionKind::Record(fields) => waiting.extend(fields.iter().map(|f| &f.ty)),
                        DefinitionKind::Enum(cases) => waiting.extend(cases.iter().flat_map(|c| &c.data)),
                    }
                }
                _ => {}
            }
        }
        false
    }

    /// Replaces `keys` with those of a row, in rising order and each once.
    pub(crate) fn keys(&self, keying: Keying, row: Option<Stored>, keys: &mut Vec<Key>) {
        keys.clear();
        let Some(row) = row else { return };
        match keying {
            Keying::Field(field) => keys.push(Key::new(&self.fields[field].ty, self.field_bytes(field, row))),
            Keying::Owned => {
                self.for_each_owned(row, |entity| keys.push(Key::of_entity(entity)));
                keys.sort_unstable();
                keys.dedup();
            }
        }
    }

    /// The bytes of a field that is one leaf, or a chunk.
    pub(crate) fn field_bytes<'a>(&self, field: usize, row: Stored<'a>) -> &'a [u8] {
        match self.layout.places[field] {
            Place::Fixed { offset, size } => row.leaf(offset, size),
            Place::Chunk(index) => row.chunk(&self.layout, index),
        }
    }

    pub(crate) fn key_of(&self, field: usize, value: &Value) -> Result<Key, Invalid> {
        let (ty, mut bytes) = (&self.fields[field].ty, Vec::new());
        self.write(ty, value, Encoding::Leaves, &mut bytes)?;
        Ok(Key::new(ty, &bytes))
    }

    pub(crate) fn for_each_owned(&self, row: Stored, mut visit: impl FnMut(Entity)) {
        let mut found = |id: u64| {
            if id != 0 {
                visit(Entity(id));
            }
        };
        let leaves = self.layout.leaves.iter().filter(|leaf| leaf.kind == LeafKind::Owned);
        leaves.for_each(|leaf| found(row.number(leaf.offset)));
        for field in &self.layout.owning_chunks {
            let ty = &self.fields[*field].ty;
            if let Ok(mut value) = self.decode(ty, self.field_bytes(*field, row)) {
                self.for_each_id(ty, &mut value, &mut |id, owned| found(if owned { *id } else { 0 }));
            }
        }
    }

    /// Calls `visit` on each entity's id in a value, with whether it is owned.
    pub(crate) fn for_each_id(&self, ty: &Type, value: &mut Value, visit: &mut dyn FnMut(&mut u64, bool)) {
        match (ty, value) {
            (_, Value::Entity(id)) => visit(id, *ty == Type::OwnedEntity),
            (Type::Option(item), Value::Option(Some(inner))) => self.for_each_id(item, inner, visit),
            (Type::List(item) | Type::Array(item, _), Value::List(items)) => {
                items.iter_mut().for_each(|value| self.for_each_id(item, value, visit));
            }
            (Type::Map(key_type, value_type), Value::Map(entries)) => {
                for (key, value) in entries {
                    self.for_each_id(key_type, key, visit);
                    self.for_each_id(value_type, value, visit);
                }
            }
            (Type::Named(index), value) => match (&self.definitions[*index].kind, value) {
                (DefinitionKind::Record(fields), Value::Record(values)) => {
                    fields.iter().zip(values).for_each(|(f, value)| self.for_each_id(&f.ty, value, visit));
                }
                (DefinitionKind::Enum(cases), Value::Enum(case, Some(data))) => {
                    cases[*case as usize].data.iter().for_each(|ty| self.for_each_id(ty, data, visit));
                }
                _ => {}
            },
            _ => {}
        }
    }
}
