//! Prefabs and rows as JSON, spelt the way that a prefab file would spell them.

use std::sync::Arc;

use serde_json::{Map, Value as Json, json};
use wardian_store::{DefinitionKind, Field, Schema, Type, Value};

use super::{Link, Prefab, PrefabComponent, Prefabs};

/// A row as an object of its fields, or null if it is no row of `schema`.
///
/// An entity is its id as a string, and a prefab its name; either is null if there is none.
/// Numbers that JSON cannot hold are strings.
pub(crate) fn row_to_json(schema: &Schema, row: &[u8], prefabs: &Prefabs) -> Json {
    row_to_json_with(schema, row, &|id| prefabs.name_to_json(id))
}

/// The same, given how to spell a prefab.
pub(crate) fn row_to_json_with(schema: &Schema, row: &[u8], prefab: &dyn Fn(u64) -> Json) -> Json {
    let printer = Printer { schema, prefab, entity: &|id| id.to_string().into() };
    schema.decode_row(row).map_or(Json::Null, |values| printer.fields(&schema.fields, &values))
}

impl Prefabs {
    /// `{ name, root, persisted, entities }`, with every field of every component.
    /// `components` is what the prefabs were resolved against.
    pub fn to_json(&self, prefab: &Prefab, components: &[Arc<Schema>]) -> Json {
        let entities = prefab.entities.iter().map(|entity| {
            let declared = entity.components.iter().map(|component| {
                let schema = &components[component.component];
                (schema.name.clone(), self.component_to_json(prefab, component, schema))
            });
            (entity.name.clone(), declared.chain((*entity.undeclared).clone()).collect::<Json>())
        });
        json!({
            "name": prefab.name,
            "root": prefab.entities[prefab.root].name,
            "persisted": prefab.persisted,
            "entities": entities.collect::<Json>(),
        })
    }

    fn component_to_json(&self, prefab: &Prefab, component: &PrefabComponent, schema: &Schema) -> Json {
        let Some(links) = &component.links else { return row_to_json(schema, &component.row, self) };
        let entity = |number: u64| match links.targets[number as usize - 1] {
            Link::Sibling(index) => format!("this:{}", prefab.entities[index].name).into(),
            Link::Instance(id) => self.name_to_json(id),
            Link::Entity(id) => id.to_string().into(),
        };
        Printer { schema, prefab: &|id| self.name_to_json(id), entity: &entity }
            .fields(&schema.fields, &links.values)
    }

    fn name_to_json(&self, id: u64) -> Json {
        self.get(id).map(|prefab| prefab.name.as_str()).into()
    }
}

impl Prefab {
    /// The file that set each field, as `sources[entity][component][field]`, under the same keys as
    /// the `entities` of [`Prefabs::to_json`]. A field that has its default is absent.
    pub fn sources(&self, components: &[Arc<Schema>]) -> Json {
        let entities = self.entities.iter().map(|entity| {
            let declared = entity.components.iter().map(|component| {
                let schema = &components[component.component];
                let fields = schema.fields.iter().zip(component.files.iter());
                let set = fields.filter_map(|(field, file)| Some((field.name.as_str(), file.as_deref()?)));
                (schema.name.as_str(), set.collect::<Json>())
            });
            let undeclared = entity.undeclared.iter().map(|(name, values)| {
                let file = |field| Some(&**entity.provenance.files.get(name)?.get(field)?);
                let fields = values.as_object().into_iter().flat_map(Map::keys);
                (
                    name.as_str(),
                    fields.filter_map(|field| Some((field.as_str(), file(field)?))).collect::<Json>(),
                )
            });
            (entity.name.as_str(), declared.chain(undeclared).collect::<Json>())
        });
        entities.collect()
    }
}

struct Printer<'a> {
    schema: &'a Schema,
    prefab: &'a dyn Fn(u64) -> Json,
    entity: &'a dyn Fn(u64) -> Json,
}

impl Printer<'_> {
    fn fields(&self, fields: &[Field], values: &[Value]) -> Json {
        fields
            .iter()
            .zip(values)
            .map(|(field, value)| (field.name.as_str(), self.value(&field.ty, value)))
            .collect()
    }

    fn value(&self, ty: &Type, value: &Value) -> Json {
        match (value, ty) {
            (Value::Bool(flag), _) => (*flag).into(),
            (Value::Uint(n), _) => u64::try_from(*n).map_or_else(|_| n.to_string().into(), Json::from),
            (Value::Int(n), _) => i64::try_from(*n).map_or_else(|_| n.to_string().into(), Json::from),
            // Widening by way of the shortest digits keeps 0.85 from becoming 0.8500000238418579.
            (Value::F32(x), _) => float(x.to_string().parse().unwrap_or(f64::from(*x))),
            (Value::F64(x), _) => float(*x),
            (Value::String(text), _) => text.as_str().into(),
            (Value::Bytes(bytes), _) => bytes.as_slice().into(),
            (Value::Entity(id @ 1..), _) => (self.entity)(*id),
            (Value::Prefab(id), _) => (self.prefab)(*id),
            (Value::Option(Some(inner)), Type::Option(item)) => self.value(item, inner),
            (Value::List(items), Type::List(item) | Type::Array(item, _)) => {
                items.iter().map(|value| self.value(item, value)).collect()
            }
            (Value::Map(entries), Type::Map(key_type, value_type)) => {
                let pairs = entries.iter().map(|(k, v)| (self.value(key_type, k), self.value(value_type, v)));
                match **key_type {
                    Type::String => pairs
                        .map(|(key, value)| (key.as_str().unwrap_or_default().to_owned(), value))
                        .collect(),
                    _ => pairs.map(|(key, value)| json!({ "key": key, "value": value })).collect(),
                }
            }
            (_, Type::Named(index)) => match (value, &self.schema.definitions[*index].kind) {
                (Value::Record(values), DefinitionKind::Record(fields)) => self.fields(fields, values),
                (Value::Enum(number, data), DefinitionKind::Enum(cases)) => {
                    let case = &cases[*number as usize];
                    match case.data.as_ref().zip(data.as_deref()) {
                        Some((ty, data)) => json!({ &case.name: self.value(ty, data) }),
                        None => case.name.as_str().into(),
                    }
                }
                _ => Json::Null,
            },
            _ => Json::Null,
        }
    }
}

fn float(x: f64) -> Json {
    if x.is_finite() { x.into() } else { x.to_string().into() }
}
