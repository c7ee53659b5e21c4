//! The fields that are not saved.

use std::collections::HashSet;

use super::{DefinitionKind, Field, Place, Schema, Type, Value, member_key};

impl Field {
    fn is_transient(&self) -> bool {
        self.has_attribute("transient")
    }
}

impl Schema {
    /// Whether none of its values is saved.
    pub fn is_transient(&self) -> bool {
        self.attribute("transient").is_some()
    }

    /// Whether some field, of its own or of one of its records, is not saved.
    pub fn has_transient_fields(&self) -> bool {
        self.fields.iter().any(Field::is_transient) || self.has_transient_members()
    }

    /// Itself, or else those of its fields and its records' fields, that `older` saved and this does not.
    pub fn newly_transient(&self, older: &Self) -> Vec<String> {
        match (older.is_transient(), self.is_transient()) {
            (true, _) => return Vec::new(),
            (false, true) => return vec![self.name.clone()],
            (false, false) => {}
        }
        let saved = older.all_fields().filter(|(_, field)| !field.is_transient());
        let saved: HashSet<_> = saved.map(|(record, field)| (record, member_key(&field.name))).collect();
        let was_saved = |(record, field): &(&str, &Field)| {
            field.former_names().chain([&*field.name]).any(|name| saved.contains(&(record, member_key(name))))
        };
        let unsaved = self.all_fields().filter(|(_, field)| field.is_transient()).filter(was_saved);
        unsaved.map(|(_, field)| format!("{}.{}", self.name, field.name)).collect()
    }

    /// Each with the name of its record, which is empty for its own.
    fn all_fields(&self) -> impl Iterator<Item = (&str, &Field)> {
        let records = self.definitions.iter().filter_map(|definition| match &definition.kind {
            DefinitionKind::Record(fields) => Some((&*definition.name, fields)),
            DefinitionKind::Enum(_) => None,
        });
        let all = [("", &self.fields)].into_iter().chain(records);
        all.flat_map(|(record, fields)| fields.iter().map(move |field| (record, field)))
    }

    fn has_transient_members(&self) -> bool {
        self.definitions.iter().any(|definition| {
            matches!(&definition.kind, DefinitionKind::Record(fields) if fields.iter().any(Field::is_transient))
        })
    }

    /// Gives those fields of a valid row their defaults.
    pub fn reset_transient_fields(&self, row: &mut Vec<u8>) {
        let mut decodes = self.has_transient_members();
        for (_, place) in
            self.fields.iter().zip(&self.layout.places).filter(|(field, _)| field.is_transient())
        {
            match *place {
                Place::Fixed { offset, size } => {
                    row[offset..][..size].copy_from_slice(&self.default_row()[offset..][..size]);
                }
                Place::Chunk(_) => decodes = true,
            }
        }
        if let Some(Ok(mut values)) = decodes.then(|| self.decode_row(row)) {
            self.reset_record(&self.fields, &mut values);
            // Defaults may make it too large, and then it is better saved whole.
            self.encode_row(&values).into_iter().for_each(|reset| *row = reset);
        }
    }

    fn reset_record(&self, fields: &[Field], values: &mut [Value]) {
        for (field, value) in fields.iter().zip(values) {
            match field.is_transient() {
                true => *value = self.default_of(field),
                false => self.reset(&field.ty, value),
            }
        }
    }

    /// A map's keys stay, since two might become equal.
    fn reset(&self, ty: &Type, value: &mut Value) {
        match (ty, value) {
            (Type::Option(item), Value::Option(Some(inner))) => self.reset(item, inner),
            (Type::List(item) | Type::Array(item, _), Value::List(items)) => {
                items.iter_mut().for_each(|value| self.reset(item, value));
            }
            (Type::Map(_, item), Value::Map(entries)) => {
                entries.iter_mut().for_each(|(_, value)| self.reset(item, value));
            }
            (Type::Named(index), value) => match (&self.definitions[*index].kind, value) {
                (DefinitionKind::Record(fields), Value::Record(values)) => self.reset_record(fields, values),
                (DefinitionKind::Enum(cases), Value::Enum(case, Some(data))) => {
                    cases[*case as usize].data.iter().for_each(|ty| self.reset(ty, data));
                }
                _ => {}
            },
            _ => {}
        }
    }
}
