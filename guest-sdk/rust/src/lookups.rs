//! Finding entities and parts of values without a query.

use std::ops::{Range, RangeBounds};

use crate::data::{Data, from_columns};
use crate::field_of::{bounds, encoded, narrowed};
use crate::{
    Component, Cx, Entity, Field, FieldOf, Name, PersistenceInfo, Prefab, Result, Sector, Sequence, Target,
    field,
};

/// So that the ids and the values stay in the cache.
const IDS_PER_CROSSING: usize = 4096;

impl Cx<'_> {
    /// A copy of one component of each entity, in one crossing for thousands of them.
    pub fn get_many<T: Component>(&mut self, entities: &[Entity]) -> Vec<Option<T>> {
        let (commands, mut values) = (self.settle(), Vec::with_capacity(entities.len()));
        for entities in entities.chunks(IDS_PER_CROSSING) {
            let ids: Vec<_> = entities.iter().map(|entity| entity.to_bits()).collect();
            let schema = commands.schema::<T>();
            match commands.ask(|host| host.get_many(&ids, schema).map(Some)) {
                Some(columns) => values.extend(from_columns(&columns, ids.len())),
                None => values.extend(ids.iter().map(|_| None)),
            }
        }
        values
    }

    /// Whether the target exists and has not disabled `T`, which it need not have.
    pub fn is_enabled<T: Component>(&mut self, target: impl Into<Target>) -> bool {
        let commands = self.settle();
        let schema = commands.schema::<T>();
        commands.ask(|host| host.is_enabled(target.into().to_bits(), schema))
    }

    /// The entity that holds this one as [`Owned`](crate::Owned), or the world if a resource does.
    pub fn owner_of(&mut self, target: impl Into<Target>) -> Option<Target> {
        self.settle().host.owner_of(target.into().to_bits()).map(Target::from_bits)
    }

    /// The sector of a living entity.
    pub fn sector_of(&mut self, target: impl Into<Target>) -> Option<Sector> {
        self.settle().host.sector_of(target.into().to_bits()).map(Sector)
    }

    /// The entities whose field equals `value`, ordered by id, with those that have the component
    /// disabled. The field needs `#[wardian(index)]`.
    pub fn find<T: Component, V: Field>(&mut self, field: FieldOf<T, V>, value: V) -> Result<Vec<Entity>> {
        self.find_range(field, &value..=&value)
    }

    /// As [`find`](Self::find), for a range of values. They come ordered by value, and then by id.
    pub fn find_range<T: Component, V: Field>(
        &mut self,
        field: FieldOf<T, V>,
        range: impl RangeBounds<V>,
    ) -> Result<Vec<Entity>> {
        let (commands, [low, high]) = (self.settle(), bounds(range));
        let found = commands.host.find(commands.schema::<T>(), field.index(), low.as_ref(), high.as_ref())?;
        Ok(found.into_iter().map(Entity::from_bits).collect())
    }

    /// The entities with this [`Name`], ordered by id.
    pub fn named(&mut self, name: &str) -> Vec<Entity> {
        self.find(field!(Name.value), name.into()).unwrap_or_default()
    }

    /// The roots of a prefab's living instances, ordered by id. Those of its children do not count.
    pub fn instances_of(&mut self, prefab: Prefab) -> Vec<Entity> {
        let members = self.find(field!(PersistenceInfo.prefab), prefab).unwrap_or_default();
        let origins = self.get_many(&members);
        PersistenceInfo::roots(members, origins)
    }

    /// The length of a list or bytes field, and those of its items in `range` that exist. Only they
    /// cross to the module. For a resource, the target is [`Target::WORLD`].
    pub fn read_range<T: Data, V: Sequence>(
        &mut self,
        target: impl Into<Target>,
        field: FieldOf<T, V>,
        range: Range<usize>,
    ) -> Result<(usize, V)> {
        let (commands, [start, end]) = (self.settle(), narrowed(range));
        let (target, schema) = (target.into().to_bits(), commands.schema::<T>());
        let (len, items) = commands.host.read_range(target, schema, field.index(), start, end)?;
        Ok((len as usize, V::decode(&mut &items[..])))
    }

    /// Replaces `range` of a list or bytes field with any number of items, as `Vec::splice` does.
    pub fn write_range<T: Data, V: Sequence>(
        &mut self,
        target: impl Into<Target>,
        field: FieldOf<T, V>,
        range: Range<usize>,
        items: &V,
    ) -> Result<()> {
        let (commands, [start, end]) = (self.before_writing(), narrowed(range));
        let (target, schema) = (target.into().to_bits(), commands.schema::<T>());
        Ok(commands.host.write_range(target, schema, field.index(), start, end, &encoded(items))?)
    }
}
