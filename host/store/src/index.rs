//! Finding entities by the value of a field.

use std::ops::{Bound, RangeBounds};

use crate::own_entries::IndexId;
use crate::reads::Read;
use crate::schema::{Key, Keying};
use crate::{Binding, DefinitionKind, Entity, Error, Schema, Transaction, Type, Value, member_key};

/// A field that its owner gave the attribute `index`, as one module sees it.
#[derive(Clone, Debug)]
pub struct Index {
    binding: Binding,
    id: IndexId,
    seen_field: usize,
    owner_field: usize,
}

impl Binding {
    /// The index on a field, given by its place among those that this binding sees.
    pub fn index_on(&self, seen_field: usize) -> Result<Index, Error> {
        let seen = self.view.seen();
        let field = seen.fields.get(seen_field).map(|field| &field.name);
        let field =
            field.ok_or_else(|| Error::invalid(format!("`{}` has no field {seen_field}", seen.name)))?;
        let owner_field = self.view.owner_field(seen_field);
        let number = self.layout().keyings.iter().position(|keying| *keying == Keying::Field(owner_field));
        let number = number.ok_or_else(|| {
            let name = &self.schema().name;
            Error::WrongType(format!(
                "field `{field}` of `{name}` has no index; its owner can give it the attribute `index`"
            ))
        })?;
        Ok(Index { binding: self.clone(), id: (self.id, number), seen_field, owner_field })
    }
}

impl Index {
    /// Reads a postcard value of the field's type, as a module sends a bound.
    pub fn decode(&self, bytes: &[u8]) -> Result<Value, Error> {
        let seen = self.binding.view.seen();
        Ok(seen.decode(&seen.fields[self.seen_field].ty, bytes)?)
    }

    fn key(&self, bound: Bound<&Value>) -> Result<Bound<Key>, Error> {
        let (Bound::Included(value) | Bound::Excluded(value)) = bound else { return Ok(Bound::Unbounded) };
        let (seen, owner) = (self.binding.view.seen(), self.binding.schema());
        let mut key = seen.key_of(self.seen_field, value)?;
        if let Value::Enum(case, _) = value {
            let name = case_names(seen, self.seen_field).nth(*case as usize);
            let case = case_names(owner, self.owner_field).position(|other| Some(other) == name);
            key = Key::Number(case.unwrap_or_default() as u128);
        }
        Ok(bound.map(|_| key))
    }
}

fn case_names(schema: &Schema, field: usize) -> impl Iterator<Item = String> {
    let cases = match schema.fields[field].ty {
        Type::Named(index) => match &schema.definitions[index].kind {
            DefinitionKind::Enum(cases) => cases.as_slice(),
            DefinitionKind::Record(_) => &[],
        },
        _ => &[],
    };
    cases.iter().map(|case| member_key(&case.name))
}

impl Transaction {
    /// The entities whose field equals `value`, ordered by id. Disabled components count.
    pub fn find(&mut self, index: &Index, value: &Value) -> Result<Vec<Entity>, Error> {
        self.find_range(index, value..=value)
    }

    /// The entities whose field lies in `range`, ordered by value and then by id.
    /// Strings sort by their bytes, enums in their owner's order, and NaN above all numbers.
    pub fn find_range(
        &mut self,
        index: &Index,
        range: impl RangeBounds<Value>,
    ) -> Result<Vec<Entity>, Error> {
        self.admit(&index.binding)?;
        let range = (index.key(range.start_bound())?, index.key(range.end_bound())?);
        let (snapshot, workspace) = self.parts();
        let state = snapshot.shared.state.read();
        workspace.index_own_writes(&state, snapshot, &[index.id])?;
        let mut found = workspace.indexes.find(workspace.sight(&state, snapshot.at), index.id, &range);
        found.retain(|entity| *entity != Entity::WORLD);
        workspace.reads.note(Read::Range(index.id, Box::new(range)));
        Ok(found)
    }
}
