//! Values to and from bytes, led by their type: postcard, or the leaves of a fixed field.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{DefinitionKind, MAX_DEPTH, MAX_VALUE_SIZE, Schema, Type, Value};

/// Records take no bytes of their own, so a chain of them could make each byte cost 64 values.
const PARTS_PER_BYTE: usize = 8;

/// Why bytes are no value of their type, or a value does not fit its type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{why}")]
pub struct Invalid {
    pub(crate) why: String,
    /// Whether it is well formed, as far as it was read, and only too large.
    pub(crate) is_past_limit: bool,
}

impl Invalid {
    pub(crate) fn new(why: String) -> Self {
        Self { why, is_past_limit: false }
    }

    pub(super) fn past_limit(why: String) -> Self {
        Self { why, is_past_limit: true }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Postcard,
    Leaves,
}

impl Schema {
    /// Checks that `bytes` are exactly one postcard value of `ty`, without building it.
    pub(super) fn validate(&self, ty: &Type, bytes: &[u8]) -> Result<(), Invalid> {
        self.read(ty, bytes, Encoding::Postcard, false).map(drop)
    }

    /// Reads one postcard value.
    pub fn decode(&self, ty: &Type, bytes: &[u8]) -> Result<Value, Invalid> {
        self.read(ty, bytes, Encoding::Postcard, true)
    }

    /// Appends one value as postcard.
    pub fn encode(&self, ty: &Type, value: &Value, out: &mut Vec<u8>) -> Result<(), Invalid> {
        self.write(ty, value, Encoding::Postcard, out)
    }

    pub(super) fn read(
        &self,
        ty: &Type,
        bytes: &[u8],
        encoding: Encoding,
        build: bool,
    ) -> Result<Value, Invalid> {
        check_size(bytes.len())?;
        let parts_left = match encoding {
            Encoding::Postcard => 1024 + PARTS_PER_BYTE * bytes.len(),
            Encoding::Leaves => usize::MAX,
        };
        let mut reader = Reader { schema: self, rest: bytes, encoding, build, parts_left };
        let value = reader.value(ty, 0)?;
        match reader.rest.len() {
            0 => Ok(value),
            extra => Err(Invalid::new(format!("{extra} bytes are left over after the value"))),
        }
    }

    /// The bytes that the first `count` of some valid postcard values take.
    pub(super) fn size_of_values(&self, ty: &Type, bytes: &[u8], count: usize) -> Result<usize, Invalid> {
        let mut reader = Reader {
            schema: self,
            rest: bytes,
            encoding: Encoding::Postcard,
            build: false,
            parts_left: usize::MAX,
        };
        reader.values((0..count).map(|_| ty), 0)?;
        Ok(bytes.len() - reader.rest.len())
    }

    pub(super) fn write(
        &self,
        ty: &Type,
        value: &Value,
        encoding: Encoding,
        out: &mut Vec<u8>,
    ) -> Result<(), Invalid> {
        let start = out.len();
        Writer { schema: self, out, encoding }.value(ty, value, 0)?;
        check_size(out.len() - start)
    }
}

pub(super) fn check_size(size: usize) -> Result<(), Invalid> {
    if size > MAX_VALUE_SIZE {
        return Err(Invalid::past_limit(format!(
            "the value takes {size} bytes, and the limit is {MAX_VALUE_SIZE}"
        )));
    }
    Ok(())
}

fn check_depth(depth: usize) -> Result<(), Invalid> {
    if depth > MAX_DEPTH {
        return Err(Invalid::past_limit(format!("the value nests deeper than the limit of {MAX_DEPTH}")));
    }
    Ok(())
}

fn cut_short() -> Invalid {
    Invalid::new("the value is cut short".into())
}

fn fits(value: u128, width: u8) -> bool {
    width == 16 || value >> (8 * width) == 0
}

fn zigzag(value: i128) -> u128 {
    ((value << 1) ^ (value >> 127)) as u128
}

struct Reader<'a> {
    schema: &'a Schema,
    rest: &'a [u8],
    encoding: Encoding,
    /// When false, containers come back empty, so that checking a value allocates next to nothing.
    build: bool,
    parts_left: usize,
}

impl<'a> Reader<'a> {
    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value, Invalid> {
        check_depth(depth)?;
        self.parts_left = self.parts_left.checked_sub(1).ok_or_else(|| {
            Invalid::past_limit(format!(
                "the value has more than the limit of {PARTS_PER_BYTE} parts per byte"
            ))
        })?;
        Ok(match ty {
            Type::Bool => Value::Bool(self.flag()?),
            Type::Uint(width) => Value::Uint(self.uint(*width)?),
            Type::Int(width) => Value::Int(self.int(*width)?),
            Type::F32 => Value::F32(f32::from_bits(self.raw(4)? as u32)),
            Type::F64 => Value::F64(f64::from_bits(self.raw(8)? as u64)),
            Type::Entity | Type::OwnedEntity => Value::Entity(self.uint(8)? as u64),
            Type::Prefab => Value::Prefab(self.uint(8)? as u64),
            Type::String => {
                let text = str::from_utf8(self.bytes()?)
                    .map_err(|_| Invalid::new("a string is not UTF-8".into()))?;
                Value::String(if self.build { text.into() } else { String::new() })
            }
            Type::Bytes => {
                let bytes = self.bytes()?;
                Value::Bytes(if self.build { bytes.into() } else { Vec::new() })
            }
            Type::Option(item) => {
                let present = self.flag()?;
                Value::Option(self.boxed(present.then_some(item), depth)?)
            }
            Type::Array(item, len) => Value::List(self.values((0..*len).map(|_| &**item), depth)?),
            Type::List(item) => {
                let len = self.len()?;
                Value::List(self.values((0..len).map(|_| &**item), depth)?)
            }
            Type::Map(key, value) => Value::Map(self.entries(key, value, depth)?),
            Type::Named(index) => match &self.schema.definitions[*index].kind {
                DefinitionKind::Record(fields) => {
                    Value::Record(self.values(fields.iter().map(|f| &f.ty), depth)?)
                }
                DefinitionKind::Enum(cases) => {
                    let index = self.uint(4)? as u32;
                    let case =
                        cases.get(index as usize).ok_or_else(|| bad_choice(index, cases.len() as u32))?;
                    Value::Enum(index, self.boxed(case.data.as_ref(), depth)?)
                }
            },
        })
    }

    fn boxed(&mut self, ty: Option<&Type>, depth: usize) -> Result<Option<Box<Value>>, Invalid> {
        let value = ty.map(|ty| self.value(ty, depth + 1)).transpose()?;
        Ok(value.filter(|_| self.build).map(Box::new))
    }

    fn values<'t>(
        &mut self,
        types: impl Iterator<Item = &'t Type>,
        depth: usize,
    ) -> Result<Vec<Value>, Invalid> {
        let mut values = Vec::with_capacity(if self.build { types.size_hint().0.min(64) } else { 0 });
        for ty in types {
            let value = self.value(ty, depth + 1)?;
            values.extend(self.build.then_some(value));
        }
        Ok(values)
    }

    fn entries(&mut self, key: &Type, value: &Type, depth: usize) -> Result<Vec<(Value, Value)>, Invalid> {
        let (mut entries, mut keys) = (Vec::new(), HashSet::new());
        for _ in 0..self.len()? {
            let start = self.rest;
            let key = self.value(key, depth + 1)?;
            if !keys.insert(&start[..start.len() - self.rest.len()]) {
                return Err(Invalid::new("a map has the same key twice".into()));
            }
            let value = self.value(value, depth + 1)?;
            entries.extend(self.build.then_some((key, value)));
        }
        Ok(entries)
    }

    fn flag(&mut self) -> Result<bool, Invalid> {
        match self.raw(1)? {
            flag @ (0 | 1) => Ok(flag == 1),
            other => Err(bad_choice(other as u32, 2)),
        }
    }

    /// Every element takes at least a byte, so a length can be refused before any is read.
    fn len(&mut self) -> Result<usize, Invalid> {
        usize::try_from(self.uint(8)?).ok().filter(|len| *len <= self.rest.len()).ok_or_else(cut_short)
    }

    fn bytes(&mut self) -> Result<&'a [u8], Invalid> {
        let len = self.len()?;
        self.rest.split_off(..len).ok_or_else(cut_short)
    }

    fn raw(&mut self, width: u8) -> Result<u128, Invalid> {
        let bytes = self.rest.split_off(..usize::from(width)).ok_or_else(cut_short)?;
        let mut wide = [0; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        Ok(u128::from_le_bytes(wide))
    }

    fn uint(&mut self, width: u8) -> Result<u128, Invalid> {
        if width == 1 || self.encoding == Encoding::Leaves {
            return self.raw(width);
        }
        let value: u128 = self.varint()?;
        if fits(value, width) { Ok(value) } else { Err(Invalid::new("an integer is out of range".into())) }
    }

    fn int(&mut self, width: u8) -> Result<i128, Invalid> {
        let bits = self.uint(width)?;
        Ok(if width == 1 || self.encoding == Encoding::Leaves {
            let unused = 128 - 8 * u32::from(width);
            ((bits << unused) as i128) >> unused
        } else {
            (bits >> 1) as i128 ^ -((bits & 1) as i128)
        })
    }

    fn varint<T: Deserialize<'a>>(&mut self) -> Result<T, Invalid> {
        let (value, rest) = postcard::take_from_bytes(self.rest).map_err(|_| cut_short())?;
        // Postcard accepts padding, but the store needs equal values to have equal bytes.
        if let [_, .., 0] = self.rest[..self.rest.len() - rest.len()] {
            return Err(Invalid::new("an integer is not in its shortest form".into()));
        }
        self.rest = rest;
        Ok(value)
    }
}

pub(super) fn bad_choice(found: u32, choices: u32) -> Invalid {
    Invalid::new(format!("expected a bool or enum case below {choices}, found {found}"))
}

struct Writer<'a> {
    schema: &'a Schema,
    out: &'a mut Vec<u8>,
    encoding: Encoding,
}

impl Writer<'_> {
    fn value(&mut self, ty: &Type, value: &Value, depth: usize) -> Result<(), Invalid> {
        check_depth(depth)?;
        match (ty, value) {
            (Type::Bool, Value::Bool(flag)) => self.out.push(u8::from(*flag)),
            (Type::Uint(width), Value::Uint(n)) if fits(*n, *width) => self.integer(n, *n, *width),
            (Type::Int(width), Value::Int(n)) if fits(zigzag(*n), *width) => {
                self.integer(n, *n as u128, *width)
            }
            (Type::F32, Value::F32(x)) => self.out.extend(x.to_le_bytes()),
            (Type::F64, Value::F64(x)) => self.out.extend(x.to_le_bytes()),
            (Type::Entity | Type::OwnedEntity, Value::Entity(id)) | (Type::Prefab, Value::Prefab(id)) => {
                self.integer(id, u128::from(*id), 8);
            }
            (Type::String, Value::String(text)) => self.postcard(text),
            (Type::Bytes, Value::Bytes(bytes)) => self.postcard(bytes),
            (Type::Option(item), Value::Option(inner)) => {
                self.out.push(u8::from(inner.is_some()));
                inner.iter().try_for_each(|value| self.value(item, value, depth + 1))?;
            }
            (Type::Array(item, len), Value::List(items)) if items.len() == *len as usize => {
                items.iter().try_for_each(|value| self.value(item, value, depth + 1))?;
            }
            (Type::List(item), Value::List(items)) => {
                self.postcard(&items.len());
                items.iter().try_for_each(|value| self.value(item, value, depth + 1))?;
            }
            (Type::Map(key_type, value_type), Value::Map(entries)) => {
                self.postcard(&entries.len());
                for (key, value) in entries {
                    self.value(key_type, key, depth + 1)?;
                    self.value(value_type, value, depth + 1)?;
                }
            }
            (Type::Named(index), _) => match (&self.schema.definitions[*index].kind, value) {
                (DefinitionKind::Record(fields), Value::Record(values)) if fields.len() == values.len() => {
                    fields
                        .iter()
                        .zip(values)
                        .try_for_each(|(f, value)| self.value(&f.ty, value, depth + 1))?;
                }
                (DefinitionKind::Enum(cases), Value::Enum(index, data)) => {
                    self.integer(index, u128::from(*index), 4);
                    match (cases.get(*index as usize).map(|case| &case.data), data) {
                        (Some(Some(ty)), Some(data)) => self.value(ty, data, depth + 1)?,
                        (Some(None), None) => {}
                        _ => return Err(self.mismatch(ty)),
                    }
                }
                _ => return Err(self.mismatch(ty)),
            },
            _ => return Err(self.mismatch(ty)),
        }
        Ok(())
    }

    fn mismatch(&self, ty: &Type) -> Invalid {
        Invalid::new(format!("the value is no `{}`", ty.spelling(&self.schema.definitions)))
    }

    fn integer(&mut self, value: &impl Serialize, bits: u128, width: u8) {
        if width == 1 || self.encoding == Encoding::Leaves {
            self.out.extend_from_slice(&bits.to_le_bytes()[..usize::from(width)]);
        } else {
            self.postcard(value);
        }
    }

    fn postcard(&mut self, value: &impl Serialize) {
        *self.out = postcard::to_extend(value, std::mem::take(self.out))
            .expect("postcard can write any number, string or bytes to a Vec");
    }
}
