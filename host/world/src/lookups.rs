//! The calls through which a module reads without a query, and what each costs it.

use wardian_abi::{self as abi, MAX_IDS, PREFAB_BIT, Token, split_mix};
use wardian_store::{self as store, Binding, Entity};

use crate::call::{Answer, unanswerable};
use crate::content::Grant;
use crate::error::Stop;
use crate::{Call, ComponentType, Trap, cost, declaration_of};

/// Longer than any type's name, so a miss stays cheap.
const MAX_NAME: usize = 1024;

#[allow(missing_docs)]
impl<'a> Call<'a> {
    /// Serves a call that reads a component.
    #[inline]
    fn reading<T>(
        &mut self,
        schema: u32,
        read: impl FnOnce(&mut Self, &'a ComponentType) -> Result<T, Stop>,
    ) -> Answer<T> {
        self.answer(|call| call.component(schema, Grant::Read).and_then(|component| read(call, component)))
    }

    pub fn get(&mut self, target: u64, schema: u32) -> Answer<Option<Vec<u8>>> {
        self.reading(schema, |call, component| {
            let mut row = Vec::new();
            let found = call
                .runtime
                .get(&mut call.attempt.store, target, component, &mut row)
                .map_err(unanswerable)?;
            call.charge_call(row.len(), cost::conversion(component.binding()))?;
            Ok(found.then_some(row))
        })
    }

    pub fn get_many(&mut self, entities: &[u64], schema: u32) -> Answer<Vec<u8>> {
        if entities.len() > MAX_IDS as usize {
            return Err(Trap::breach(format_args!(
                "expected at most {MAX_IDS} ids, found {}",
                entities.len()
            )));
        }
        self.charge(cost::CALL + entities.len() as u64 * cost::VISIT)?;
        self.reading(schema, |call, component| {
            let (component, mut values) = (component.binding(), Vec::new());
            call.charge(entities.len() as u64 * cost::conversion(component))?;
            let entities: Vec<_> = entities.iter().copied().map(Entity).collect();
            call.attempt.store.get_many(&entities, component, &mut values).map_err(unanswerable)?;
            call.carry(values.len(), 0)?;
            Ok(values)
        })
    }

    pub fn exists(&mut self, target: u64) -> Result<bool, Trap> {
        self.charge(cost::CALL)?;
        Ok(self.runtime.exists(&mut self.attempt.store, target))
    }

    pub fn is_enabled(&mut self, target: u64, schema: u32) -> Answer<bool> {
        self.charge(cost::CALL)?;
        self.reading(schema, |call, component| {
            Ok(call.runtime.is_enabled(&mut call.attempt.store, target, component.binding())?)
        })
    }

    pub fn owner_of(&mut self, entity: u64) -> Result<Option<u64>, Trap> {
        self.charge(cost::CALL + cost::SEARCH)?;
        Ok(self.attempt.store.owner_of(Entity(entity)).map_err(unanswerable)?.map(|owner| owner.0))
    }

    pub fn sector_of(&mut self, entity: u64) -> Result<Option<u64>, Trap> {
        self.charge(cost::CALL)?;
        Ok(self.attempt.store.sector_of(Entity(entity)).map_err(unanswerable)?.map(|sector| sector.0))
    }

    pub fn find(
        &mut self,
        schema: u32,
        field: u32,
        low: Option<&abi::Bound>,
        high: Option<&abi::Bound>,
    ) -> Answer<Vec<u64>> {
        let given: usize = low.iter().chain(&high).map(|end| end.value.len()).sum();
        self.charge(cost::CALL + cost::SEARCH + given as u64)?;
        self.reading(schema, |call, component| {
            let found =
                call.runtime.find(&mut call.attempt.store, component.binding(), field, [low, high])?;
            call.charge(found.len() as u64 * cost::VISIT)?;
            Ok(found.into_iter().map(|entity| entity.0).collect())
        })
    }

    pub fn read_range(
        &mut self,
        target: u64,
        schema: u32,
        field: u32,
        start: u32,
        end: u32,
    ) -> Answer<(u32, Vec<u8>)> {
        self.charge(cost::CALL)?;
        self.reading(schema, |call, component| {
            let range = start as usize..end as usize;
            let (len, items) =
                call.runtime.read_range(&mut call.attempt.store, target, component, field, range)?;
            // Items of uneven size are found by walking past those before them.
            let is_even = component.binding().view().seen().has_even_items(field as usize);
            let skipped = if is_even { 0 } else { len.min(end as usize) };
            call.charge(skipped as u64 * cost::VISIT + cost::bytes(items.len()))?;
            Ok((len as u32, items))
        })
    }

    pub fn type_token(&mut self, schema: u32) -> Answer<Token> {
        self.charge(cost::CALL + cost::SEARCH)?;
        self.reading(schema, |call, component| {
            let revision = call.attempt.store.token(component.binding()).map_err(unanswerable)?;
            Ok((revision, call.scope(component.binding(), PREFAB_BIT)))
        })
    }

    pub fn value_token(&mut self, target: u64, schema: u32) -> Answer<Option<Token>> {
        self.charge(cost::CALL)?;
        self.reading(schema, |call, component| {
            let binding = component.binding();
            let revision = match component.holder(Entity(target)) {
                _ if target & PREFAB_BIT != 0 => call.runtime.prefab_row(target, binding).map(|_| 0),
                Err(_) => None,
                Ok(holder) => match call.attempt.store.value_token(holder, binding) {
                    Err(store::Error::NoEntity(_) | store::Error::NoComponent(..)) => None,
                    revision => Some(revision.map_err(unanswerable)?),
                },
            };
            Ok(revision.map(|revision| (revision, call.scope(binding, target))))
        })
    }

    /// The half of a token that says which data it stands for.
    fn scope(&self, component: &Binding, target: u64) -> u64 {
        split_mix(split_mix(split_mix(0, self.runtime.number), component.index() as u64), target)
    }

    pub fn find_prefab(&mut self, name: &str) -> Result<Option<u64>, Trap> {
        self.charge(cost::CALL + 4 * name.len() as u64)?;
        Ok(self.runtime.prefabs.lookup(name, Some(self.function.module.name())).map(|prefab| prefab.id))
    }

    pub fn prefabs_with(&mut self, schema: u32) -> Answer<Vec<u64>> {
        self.charge(cost::CALL + self.runtime.prefabs.len() as u64 * cost::VISIT)?;
        self.reading(schema, |call, component| Ok(call.runtime.prefabs_with(component.binding())))
    }

    pub fn types(&mut self) -> Result<Vec<u32>, Trap> {
        let handles = self.runtime.types();
        self.charge(cost::CALL + handles.len() as u64).map(|()| handles)
    }

    pub fn find_type(&mut self, name: &str) -> Result<Option<u32>, Trap> {
        self.charge(cost::CALL + 4 * name.len() as u64)?;
        Ok((name.len() <= MAX_NAME).then(|| self.runtime.find_type(name)).flatten())
    }

    pub fn components_of(&mut self, target: u64) -> Result<Vec<u32>, Trap> {
        let mut handles =
            self.runtime.components_of(&mut self.attempt.store, target).map_err(unanswerable)?;
        let (types, module) = (&self.runtime.types, &self.function.module);
        self.charge(
            cost::CALL + types.components.len() as u64 + handles.len() as u64 * (cost::SEARCH + cost::CALL),
        )?;
        handles.retain(|handle| {
            types
                .by_handle(*handle)
                .is_some_and(|ty| module.allows(|rights| rights.on_type(Grant::Read, ty.owner())).is_ok())
        });
        Ok(handles)
    }

    pub fn schema_of(&mut self, schema: u32) -> Result<abi::Schema, Trap> {
        let bound =
            self.bound(schema).ok_or_else(|| Trap::breach(format_args!("it has no schema {schema}")))?;
        let declared = declaration_of(bound.owner());
        self.charge(cost::CALL + weight(&declared)).map(|()| declared)
    }

    pub fn get_value(&mut self, target: u64, schema: u32) -> Answer<Option<Vec<u8>>> {
        self.reading(schema, |call, component| {
            let value =
                call.runtime.get_value(&mut call.attempt.store, target, component).map_err(unanswerable)?;
            call.charge(cost::CALL + value.as_ref().map_or(0, Vec::len) as u64 * cost::DECODED_BYTE)?;
            Ok(value)
        })
    }
}

/// The cost of handing a schema to a module, each of whose strings is a call into it.
fn weight(schema: &abi::Schema) -> u64 {
    let texts = |doc: &str, attributes: &[abi::Attribute]| {
        let pairs = attributes.iter().map(|(key, value)| cost::CALL + cost::bytes(key.len() + value.len()));
        4 * cost::CALL + cost::bytes(doc.len()) + pairs.sum::<u64>()
    };
    let members = schema.fields.iter().chain(schema.definitions.iter().flat_map(|one| &one.members));
    let members = members.map(|one| texts(&one.doc, &one.attributes) + cost::bytes(one.default.len()));
    let definitions = schema.definitions.iter().map(|one| texts(&one.doc, &[]));
    texts(&schema.doc, &schema.attributes) + members.chain(definitions).sum::<u64>()
}
