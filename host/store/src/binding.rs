//! A handle on a component type.

use std::sync::Arc;

use crate::entity::ComponentId;
use crate::schema::{Layout, Schema, SchemaError, View};

/// A component of one store, as one module sees it. Rows that pass through it are that module's.
#[derive(Clone, Debug)]
pub struct Binding {
    pub(crate) store: u32,
    pub(crate) id: ComponentId,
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

    /// How many components the store had registered before this one.
    pub fn index(&self) -> usize {
        self.id.index() - 1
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
