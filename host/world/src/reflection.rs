//! Types and values for those who were not compiled against them.

use serde::Serialize;
use wardian_abi::{self as abi, PREFAB_BIT, SchemaKind, WORLD};
use wardian_store::{DefinitionKind, Entity, Field, Schema, Transaction, Type, Value};

use crate::{Bound, ComponentType, Error, Runtime};

/// Every record repeats its fields' names, so a value can be many times the size of its row.
const MAX_DESCRIBED: usize = 64 << 20;

impl Runtime {
    /// A handle for each type, in load order.
    pub fn types(&self) -> Vec<u32> {
        self.types.handles().collect()
    }

    /// The handle for the type called `module:Name`.
    pub fn find_type(&self, name: &str) -> Option<u32> {
        self.types.handle_named(name)
    }

    /// The type behind a handle, as its owner has it.
    pub fn by_handle(&self, handle: u32) -> Option<&Bound> {
        self.types.by_handle(handle)
    }

    /// The handles for a target's components, or for the world's resources, ordered by name.
    pub fn components_of(&self, store: &mut Transaction, target: u64) -> Result<Vec<u32>, Error> {
        let all = &self.types.components;
        let mut found: Vec<usize> = match target {
            WORLD => {
                (0..all.len()).filter(|index| all[*index].schema().kind == SchemaKind::Resource).collect()
            }
            1..PREFAB_BIT => store.components_of(Entity(target))?.iter().map(|one| one.index()).collect(),
            _ => {
                let root = self.prefabs.get(target).map(|prefab| &prefab.entities[prefab.root]);
                root.iter().flat_map(|root| &root.components).map(|one| one.component).collect()
            }
        };
        found.sort_by_key(|index| all.get(*index).map(|component| &component.schema().name));
        Ok(found.into_iter().filter_map(|index| self.types.handle_of(index)).collect())
    }

    /// A target's component or resource, encoded as `get-value` in `wardian.wit` says.
    pub fn get_value(
        &self,
        store: &mut Transaction,
        target: u64,
        component: &ComponentType,
    ) -> Result<Option<Vec<u8>>, Error> {
        let (schema, mut row) = (&**component.binding().view().seen(), Vec::new());
        if !self.get(store, target, component, &mut row)? {
            return Ok(None);
        }
        let mut describer = Describer { schema, out: Vec::new() };
        describer.record(&schema.fields, &schema.decode_row(&row)?)?;
        Ok(Some(describer.out))
    }
}

/// A type as the contract declares one.
pub fn declaration_of(schema: &Schema) -> abi::Schema {
    let spell = |ty: &Type| ty.spelling(&schema.definitions);
    let field = |field: &Field| abi::Field {
        default: field.declared_default().unwrap_or_default().into(),
        attributes: field.attributes.clone(),
        doc: field.doc.clone(),
        ..abi::Field::plain(&field.name, &spell(&field.ty))
    };
    let definitions = schema.definitions.iter().map(|definition| {
        let (kind, members) = match &definition.kind {
            DefinitionKind::Record(fields) => {
                (abi::DefinitionKind::Record, fields.iter().map(field).collect())
            }
            DefinitionKind::Enum(cases) => {
                let cases = cases.iter().map(|case| abi::Field {
                    doc: case.doc.clone(),
                    ..abi::Field::plain(&case.name, &case.data.as_ref().map(spell).unwrap_or_default())
                });
                (abi::DefinitionKind::Enum, cases.collect())
            }
        };
        abi::Definition {
            name: definition.name.clone(),
            kind: kind as u32,
            members,
            doc: definition.doc.clone(),
        }
    });
    abi::Schema {
        name: schema.name.clone(),
        kind: schema.kind as u32,
        fields: schema.fields.iter().map(field).collect(),
        definitions: definitions.collect(),
        attributes: schema.attributes.clone(),
        doc: schema.doc.clone(),
    }
}

struct Describer<'a> {
    schema: &'a Schema,
    out: Vec<u8>,
}

impl Describer<'_> {
    fn put(&mut self, value: impl Serialize) -> Result<(), Error> {
        self.out = postcard::to_extend(&value, std::mem::take(&mut self.out)).expect("a vector has room");
        if self.out.len() > MAX_DESCRIBED {
            let name = &self.schema.name;
            return Err(Error::limit(format!(
                "described, this `{name}` passes the limit of {MAX_DESCRIBED} bytes"
            )));
        }
        Ok(())
    }

    fn record(&mut self, fields: &[Field], values: &[Value]) -> Result<(), Error> {
        self.put((11_u8, fields.len()))?;
        fields.iter().zip(values).try_for_each(|(field, value)| {
            self.put(&field.name)?;
            self.value(&field.ty, value)
        })
    }

    fn optional(&mut self, ty: Option<&Type>, value: Option<&Value>) -> Result<(), Error> {
        self.put(value.is_some())?;
        ty.zip(value).map_or(Ok(()), |(ty, value)| self.value(ty, value))
    }

    fn value(&mut self, ty: &Type, value: &Value) -> Result<(), Error> {
        match (value, ty) {
            (Value::Option(inner), Type::Option(ty)) => {
                self.put(0_u8)?;
                self.optional(Some(ty), inner.as_deref())
            }
            (Value::Bool(flag), _) => self.put((1_u8, flag)),
            (Value::Uint(number), _) => self.put((2_u8, number)),
            (Value::Int(number), _) => self.put((3_u8, number)),
            (Value::F32(number), _) => self.put((4_u8, f64::from(*number))),
            (Value::F64(number), _) => self.put((4_u8, number)),
            (Value::String(text), _) => self.put((5_u8, text)),
            (Value::Bytes(bytes), _) => self.put((6_u8, bytes)),
            (Value::Entity(id), _) => self.put((7_u8, id)),
            (Value::Prefab(id), _) => self.put((8_u8, id)),
            (Value::List(items), Type::List(ty) | Type::Array(ty, _)) => {
                self.put((9_u8, items.len()))?;
                items.iter().try_for_each(|item| self.value(ty, item))
            }
            (Value::Map(entries), Type::Map(of_keys, of_values)) => {
                self.put((10_u8, entries.len()))?;
                entries.iter().try_for_each(|(key, value)| {
                    self.value(of_keys, key)?;
                    self.value(of_values, value)
                })
            }
            (_, Type::Named(index)) => match (value, &self.schema.definitions[*index].kind) {
                (Value::Record(values), DefinitionKind::Record(fields)) => self.record(fields, values),
                (Value::Enum(case, data), DefinitionKind::Enum(cases)) => {
                    let case = &cases[*case as usize];
                    self.put((12_u8, &case.name))?;
                    self.optional(case.data.as_ref(), data.as_deref())
                }
                _ => unreachable!("a decoded value has its type"),
            },
            _ => unreachable!("a decoded value has its type"),
        }
    }
}
