//! A handle on a component type.

use std::sync::Arc;

use crate::Error;
use crate::entity::ComponentId;
use crate::schema::{Layout, Schema, SchemaError, View, excerpt, member_key};

/// A component of one store, as one module sees it. Rows that pass through it are that module's.
#[derive(Clone, Debug)]
pub struct Binding {
    pub(crate) store: u32,
    pub(crate) id: ComponentId,
    pub(crate) number: u32,
    pub(crate) view: Arc<View>,
}

impl Binding {
    /// The same component, as a module that was compiled against `seen` sees it.
    pub fn seen_as(&self, seen: Arc<Schema>) -> Result<Self, SchemaError> {
        Ok(Self { view: Arc::new(View::bind(self.schema().clone(), seen)?), ..*self })
    }

    /// The owner's schema.
    pub fn schema(&self) -> &Arc<Schema> {
        self.view.owner()
    }

    /// Translates between the owner's rows and the module's.
    pub fn view(&self) -> &Arc<View> {
        &self.view
    }

    /// The number that it was registered under.
    pub fn index(&self) -> usize {
        self.number as usize
    }

    /// Whether both are the same version of the same type.
    pub fn is_same(&self, other: &Self) -> bool {
        self.id == other.id
    }

    /// The place of a field among those that the binding sees.
    pub fn field(&self, name: &str) -> Result<usize, Error> {
        let (seen, key) = (self.view.seen(), member_key(name));
        let found = seen.fields.iter().position(|field| member_key(&field.name) == key);
        found.ok_or_else(|| Error::invalid(format!("`{}` has no field `{}`", seen.name, excerpt(name))))
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.schema().layout
    }

    /// Turns the owner's row in `row` into the module's.
    #[inline]
    pub(crate) fn narrow(&self, row: &mut Vec<u8>) -> Result<(), crate::Invalid> {
        if !self.view.is_whole() {
            *row = self.view.read(row)?.into_owned();
        }
        Ok(())
    }
}
