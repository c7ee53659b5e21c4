//! Parts of a large list or bytes field, so that the whole need not cross into a module.

use std::ops::Range;

use crate::workspace::BYTES_PER_STEP;
use crate::{Binding, Entity, Error, Transaction};

impl Binding {
    /// The owner's number for a seen field whose bytes need no converting.
    fn unconverted_field(&self, field: usize) -> Result<usize, Error> {
        self.view.unchanged_field(field).ok_or_else(|| {
            let name = &self.schema().name;
            Error::WrongType(format!(
                "`{name}` has no field {field} that is as its owner declares it; use the whole row"
            ))
        })
    }
}

impl Transaction {
    /// Puts the items of a field that are in `range` in `items`, as a postcard value of the field's
    /// type, and returns the field's whole length. The target [`Entity::WORLD`] means the resource.
    pub fn read_range(
        &mut self,
        target: Entity,
        component: &Binding,
        field: usize,
        range: Range<usize>,
        items: &mut Vec<u8>,
    ) -> Result<usize, Error> {
        let field = component.unconverted_field(field)?;
        items.clear();
        let (len, skipped) =
            self.with_value(target, component, |_, row| component.schema().slice(row, field, range, items))??;
        self.parts().1.spend(skipped);
        Ok(len)
    }

    /// Replaces `range` of a field with any number of `items`, given as a postcard value of its type.
    /// Returns the size of the row, all of which is copied.
    pub fn write_range(
        &mut self,
        target: Entity,
        component: &Binding,
        field: usize,
        range: Range<usize>,
        items: &[u8],
    ) -> Result<usize, Error> {
        let field = component.unconverted_field(field)?;
        let (slot, old) =
            self.with_value(target, component, |slot, row| (slot, row.to_vec(component.layout())))?;
        // A refusal costs as much as a write, and items of varying size are all looked at.
        let per_step = if component.schema().has_even_items(field) { BYTES_PER_STEP } else { 1 };
        self.parts().1.spend(old.len() / per_step);
        let row = component.schema().splice(&old, field, range, items)?;
        self.write(target, slot, component.id, Some(&row)).map(|()| row.len())
    }
}
