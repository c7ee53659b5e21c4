//! Writing to a target, be it an entity or the world. Modules and the game share this.

use std::ops::Range;

use wardian_abi::{PREFAB_BIT, WORLD};
use wardian_store::{Entity, Transaction};

use crate::{ComponentType, Error, Runtime};

impl Runtime {
    /// The entity that a write to `target` goes to.
    #[inline]
    pub fn writable(&self, target: u64) -> Result<Entity, Error> {
        if target & PREFAB_BIT == 0 {
            return Ok(Entity(target));
        }
        let name = &self.prefabs.get(target).ok_or_else(|| Error::no_prefab(target))?.name;
        Err(Error::ReadOnly(format!("`{name}` is a prefab, and prefabs never change")))
    }

    /// Adds or replaces an entity's component, or replaces a resource of the world.
    #[inline]
    pub fn set(
        &self,
        store: &mut Transaction,
        target: u64,
        component: &ComponentType,
        row: &[u8],
    ) -> Result<(), Error> {
        match target {
            WORLD if component.is_resource() => Ok(store.set_resource(component.unlocked()?, row)?),
            _ => Ok(store.set(self.writable(target)?, component.writable()?, row)?),
        }
    }

    /// Replaces one field, given as postcard, of a value that exists. Returns the bytes of the row.
    pub(crate) fn set_field(
        &self,
        store: &mut Transaction,
        target: u64,
        component: &ComponentType,
        field: u32,
        value: &[u8],
    ) -> Result<usize, Error> {
        let (schema, holder, mut row) =
            (component.binding().view().seen(), self.writable(target)?, Vec::new());
        if !self.get(store, target, component, &mut row)? {
            return Err(absence(store, holder, component));
        }
        let mut values = schema.decode_row(&row)?;
        let Some((field, old)) = schema.fields.get(field as usize).zip(values.get_mut(field as usize)) else {
            return Err(Error::WrongType(format!("`{}` has no field {field}", schema.name)));
        };
        *old = schema.decode(&field.ty, value)?;
        let new = schema.encode_row(&values)?;
        self.set(store, target, component, &new).map(|()| row.len() + new.len())
    }

    /// Replaces `range` of a list or bytes field. Returns the bytes of the row that this makes.
    pub fn write_range(
        &self,
        store: &mut Transaction,
        target: u64,
        component: &ComponentType,
        field: u32,
        range: Range<usize>,
        items: &[u8],
    ) -> Result<usize, Error> {
        let holder = component.holder(self.writable(target)?)?;
        Ok(store.write_range(holder, component.unlocked()?, field as usize, range, items)?)
    }
}

/// Why an entity has no value of a component.
pub fn absence(store: &mut Transaction, entity: Entity, component: &ComponentType) -> Error {
    Error::Store(match store.exists(entity) {
        true => wardian_store::Error::NoComponent(entity, component.binding().schema().name.clone()),
        false => wardian_store::Error::NoEntity(entity),
    })
}
