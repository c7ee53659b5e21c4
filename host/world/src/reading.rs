//! Reading from a target, be it an entity, a prefab or the world. Modules and the game share this.

use std::ops::{self, Range};

use wardian_abi::{self as abi, BatchHeader, PREFAB_BIT, WORLD};
use wardian_store::{Binding, Entity, Query, Transaction};

use crate::content::Prefab;
use crate::{ComponentType, Error, Runtime};

impl Runtime {
    /// Whether a target is the world, a living entity or a loaded prefab.
    pub fn exists(&self, store: &mut Transaction, target: u64) -> bool {
        match target & PREFAB_BIT {
            0 => target == WORLD || store.exists(Entity(target)),
            _ => self.prefabs.get(target).is_some(),
        }
    }

    /// Puts a target's component or resource in `row`, if it has one.
    #[inline]
    pub fn get(
        &self,
        store: &mut Transaction,
        target: u64,
        component: &ComponentType,
        row: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        let binding = component.binding();
        match target {
            WORLD if component.is_resource() => Ok(store.resource(binding, row).map(|()| true)?),
            _ if target & PREFAB_BIT == 0 => Ok(store.get(Entity(target), binding, row)?),
            _ => {
                row.clear();
                let Some(stored) = self.prefab_row(target, binding) else { return Ok(false) };
                row.extend_from_slice(&binding.view().read(stored)?);
                Ok(true)
            }
        }
    }

    pub(crate) fn has(&self, store: &mut Transaction, target: u64, component: &Binding) -> bool {
        match target & PREFAB_BIT {
            0 => store.has(Entity(target), component),
            _ => self.prefab_row(target, component).is_some(),
        }
    }

    /// Whether a target exists and has not disabled a component. Only an entity can.
    pub fn is_enabled(
        &self,
        store: &mut Transaction,
        target: u64,
        component: &Binding,
    ) -> Result<bool, Error> {
        match target {
            1..PREFAB_BIT => Ok(store.is_enabled(Entity(target), component)?),
            _ => Ok(self.exists(store, target)),
        }
    }

    /// The entities whose indexed field lies between two bounds.
    pub fn find(
        &self,
        store: &mut Transaction,
        component: &Binding,
        field: u32,
        ends: [Option<&abi::Bound>; 2],
    ) -> Result<Vec<Entity>, Error> {
        let index = component.index_on(field as usize)?;
        let [low, high] = ends.map(|end| match end {
            None => Ok(ops::Bound::Unbounded),
            Some(end) if end.inclusive => index.decode(&end.value).map(ops::Bound::Included),
            Some(end) => index.decode(&end.value).map(ops::Bound::Excluded),
        });
        Ok(store.find_range(&index, (low?, high?))?)
    }

    /// The whole length of a list or bytes field, and its items in `range`.
    pub fn read_range(
        &self,
        store: &mut Transaction,
        target: u64,
        component: &ComponentType,
        field: u32,
        range: Range<usize>,
    ) -> Result<(usize, Vec<u8>), Error> {
        if target & PREFAB_BIT != 0 {
            return Err(Error::WrongType("a prefab is read whole, and not by range; use `get`".into()));
        }
        let (holder, mut items) = (component.holder(Entity(target))?, Vec::new());
        let len = store.read_range(holder, component.binding(), field as usize, range, &mut items)?;
        Ok((len, items))
    }

    /// The prefabs whose root has a component, ordered by name.
    pub fn prefabs_with(&self, component: &Binding) -> Vec<u64> {
        self.prefabs.iter().filter(|prefab| root_row(prefab, component).is_some()).map(|p| p.id).collect()
    }

    pub(crate) fn prefab_row(&self, prefab: u64, component: &Binding) -> Option<&[u8]> {
        root_row(self.prefabs.get(prefab)?, component)
    }
}

fn root_row<'a>(prefab: &'a Prefab, component: &Binding) -> Option<&'a [u8]> {
    Some(&prefab.entities[prefab.root].component(component.index())?.row)
}

/// The entities that match `query`, of whose terms only the entity's id may have data.
pub(crate) fn entities_of(
    transaction: &mut Transaction,
    query: &Query,
) -> Result<Vec<Entity>, wardian_store::Error> {
    let (mut entities, mut bytes, mut position) = (Vec::new(), Vec::new(), 0);
    loop {
        let batch = transaction.batch(query, position)?;
        batch.write_to_vec(&mut bytes);
        let ids = abi::take_chunk(&mut &bytes[BatchHeader::SIZE..]).unwrap_or_default();
        entities.extend(ids.as_chunks().0.iter().map(|id| Entity(u64::from_le_bytes(*id))));
        position = batch.header().next;
        if position == 0 {
            return Ok(entities);
        }
    }
}
