//! Resources: the components of the world itself, kept in a slot that no query visits.

use crate::entity::Slot;
use crate::reads::Read;
use crate::stored::Stored;
use crate::{Binding, Entity, Error, Transaction};

impl Transaction {
    /// Puts the world's value of a component in `row`. It is the default until it is set.
    pub fn resource(&mut self, component: &Binding, row: &mut Vec<u8>) -> Result<(), Error> {
        row.clear();
        self.with_value(Entity::WORLD, component, |_, value| value.append(component.layout(), row))?;
        Ok(component.narrow(row)?)
    }

    /// Replaces the world's value of a component. Fields that the binding does not know keep theirs.
    pub fn set_resource(&mut self, component: &Binding, row: &[u8]) -> Result<(), Error> {
        self.admit(component)?;
        let mut old = None;
        if !component.view.is_whole() {
            old = Some(self.with_value(Entity::WORLD, component, |_, old| old.to_vec(component.layout()))?);
        }
        let row = component.view.write(old.as_deref(), row)?;
        self.write(Entity::WORLD, Slot::WORLD, component.id, Some(&row))
    }

    /// Calls `then` with a resource, if the target is the world, or else with a component that it must have.
    pub(crate) fn with_value<T>(
        &mut self,
        target: Entity,
        component: &Binding,
        then: impl FnOnce(Slot, Stored) -> T,
    ) -> Result<T, Error> {
        if target != Entity::WORLD {
            let found = self.with_row(target, component, |slot, row| row.map(|row| then(slot, row)))?;
            return found.ok_or_else(|| Error::NoComponent(target, component.schema().name.clone()));
        }
        self.admit(component)?;
        Ok(self.look(|sight, reads| {
            reads.note(Read::Row(Slot::WORLD, component.id));
            let row = sight.row(Slot::WORLD, component.id);
            then(Slot::WORLD, row.unwrap_or(Stored::Row(component.schema().default_row())))
        }))
    }
}
