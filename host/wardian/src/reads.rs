//! The ways of reading that a transaction, a snapshot and the world all have.

use std::ops::{Range, RangeBounds};

use wardian_sdk::internal::{TypeInfo, bounds, from_columns, from_row};
use wardian_sdk::reflect::{Type, Value};
use wardian_sdk::{Component, Data, Field, FieldOf, Resource, Sequence, field};
use wardian_store as store;

use crate::open::Reach;
use crate::{Entity, Name, PersistenceInfo, Prefab, Result, Sector, Snapshot, Target, Transaction, World};

/// What an operation gives, before its error is made public.
pub(crate) type Inner<T> = Result<T, wardian_world::Error>;

/// Each of these types has a `reader()`, with a `lineup()` and `with_store(reach, operation)`, which lends a
/// transaction of the store and room for a row. Inherent methods need no import, as a trait's would.
macro_rules! reads {
    ($($reader:ty)*) => {$(
        impl $reader {
            /// Whether an entity lives, or a prefab is loaded.
            pub fn exists(&self, target: impl Into<Target>) -> Result<bool> {
                let reader = self.reader()?;
                let (runtime, target) = (&reader.lineup().runtime, target.into().to_bits());
                reader.with_store(Reach::Nothing, |store, _| Ok(runtime.exists(store, target)))
            }

            /// A copy of a component of an entity or a prefab, if it has one, enabled or not.
            #[inline]
            pub fn get<T: Component>(&self, target: impl Into<Target>) -> Result<Option<T>> {
                self.get_data(target.into())
            }

            /// A copy of the world's value of a resource.
            pub fn resource<T: Resource>(&self) -> Result<T> {
                self.get_data(Target::WORLD).map(Option::unwrap_or_default)
            }

            #[inline]
            fn get_data<T: Data>(&self, target: Target) -> Result<Option<T>> {
                let reader = self.reader()?;
                let (runtime, component) = (&reader.lineup().runtime, reader.lineup().component(TypeInfo::of::<T>())?);
                reader.with_store(Reach::Component(target, component), |store, row| {
                    Ok(runtime.get(store, target.to_bits(), component, row)?.then(|| from_row(row)))
                })
            }

            /// A copy of one component of each entity.
            pub fn get_many<T: Component>(&self, entities: &[Entity]) -> Result<Vec<Option<T>>> {
                let reader = self.reader()?;
                let component = reader.lineup().component(TypeInfo::of::<T>())?;
                let (entities, mut columns) = (ids(entities), Vec::new());
                reader.with_store(Reach::Type(component), |store, _| {
                    Ok(store.get_many(&entities, component.binding(), &mut columns)?)
                })?;
                Ok(from_columns(&columns, entities.len()).collect())
            }

            /// Whether the target exists and has not disabled `T`, which it need not have.
            pub fn is_enabled<T: Component>(&self, target: impl Into<Target>) -> Result<bool> {
                let reader = self.reader()?;
                let (runtime, component) = (&reader.lineup().runtime, reader.lineup().component(TypeInfo::of::<T>())?);
                let target = target.into().to_bits();
                reader.with_store(Reach::Nothing, |store, _| runtime.is_enabled(store, target, component.binding()))
            }

            /// The entity that holds this one as `Owned`, or the world if a resource does.
            pub fn owner_of(&self, target: impl Into<Target>) -> Result<Option<Target>> {
                let reader = self.reader()?;
                let entity = store::Entity(target.into().to_bits());
                let owner = reader.with_store(Reach::Anything, |store, _| Ok(store.owner_of(entity)?))?;
                Ok(owner.map(|owner| Target::from_bits(owner.0)))
            }

            /// The sector of a living entity.
            pub fn sector_of(&self, target: impl Into<Target>) -> Result<Option<Sector>> {
                let reader = self.reader()?;
                let entity = store::Entity(target.into().to_bits());
                let sector = reader.with_store(Reach::Nothing, |store, _| Ok(store.sector_of(entity)?))?;
                Ok(sector.map(|sector| Sector(sector.0)))
            }

            /// The entities whose field equals `value`, ordered by id, with those that have the
            /// component disabled. The field needs `#[wardian(index)]`.
            pub fn find<T: Component, V: Field>(&self, field: FieldOf<T, V>, value: V) -> Result<Vec<Entity>> {
                self.find_range(field, &value..=&value)
            }

            /// As [`find`](Self::find), for a range of values. They come ordered by value, and then by id.
            pub fn find_range<T: Component, V: Field>(
                &self,
                field: FieldOf<T, V>,
                range: impl RangeBounds<V>,
            ) -> Result<Vec<Entity>> {
                let reader = self.reader()?;
                let (runtime, component) = (&reader.lineup().runtime, reader.lineup().component(TypeInfo::of::<T>())?);
                let ends = bounds(range);
                let found = reader.with_store(Reach::Type(component), |store, _| {
                    runtime.find(store, component.binding(), field.index(), ends.each_ref().map(Option::as_ref))
                })?;
                Ok(found.into_iter().map(|entity| Entity::from_bits(entity.0)).collect())
            }

            /// The entities with this [`Name`], ordered by id.
            pub fn named(&self, name: &str) -> Result<Vec<Entity>> {
                self.find(field!(Name.value), name.into())
            }

            /// The prefabs whose root has the component `T`, ordered by name.
            pub fn prefabs_with<T: Component>(&self) -> Result<Vec<Prefab>> {
                let reader = self.reader()?;
                let component = reader.lineup().component(TypeInfo::of::<T>())?.binding();
                Ok(reader.lineup().runtime.prefabs_with(component).into_iter().map(Prefab::from_bits).collect())
            }

            /// The roots of a prefab's living instances, ordered by id. Those of its children do not count.
            pub fn instances_of(&self, prefab: Prefab) -> Result<Vec<Entity>> {
                let reader = self.reader()?;
                let members = reader.find(field!(PersistenceInfo.prefab), prefab)?;
                let origins = reader.get_many(&members)?;
                Ok(PersistenceInfo::roots(members, origins))
            }

            /// The length of a list or bytes field, and those of its items in `range` that exist.
            /// For a resource, the target is [`Target::WORLD`].
            pub fn read_range<T: Data, V: Sequence>(
                &self,
                target: impl Into<Target>,
                field: FieldOf<T, V>,
                range: Range<usize>,
            ) -> Result<(usize, V)> {
                let reader = self.reader()?;
                let (runtime, component) = (&reader.lineup().runtime, reader.lineup().component(TypeInfo::of::<T>())?);
                let target = target.into();
                let (len, items) = reader.with_store(Reach::Component(target, component), |store, _| {
                    runtime.read_range(store, target.to_bits(), component, field.index(), range)
                })?;
                Ok((len, V::decode(&mut &items[..])))
            }

            /// The components of an entity or a prefab, enabled or not, or the world's resources.
            /// They are ordered by name, and [`World::schema`] describes each.
            pub fn components_of(&self, target: impl Into<Target>) -> Result<Vec<Type>> {
                let reader = self.reader()?;
                let (runtime, target) = (&reader.lineup().runtime, target.into().to_bits());
                let handles = reader.with_store(Reach::Nothing, |store, _| runtime.components_of(store, target))?;
                Ok(handles.into_iter().map(Type).collect())
            }

            /// A target's component or resource of any type, if it has one.
            pub fn value(&self, target: impl Into<Target>, ty: Type) -> Result<Option<Value>> {
                let reader = self.reader()?;
                let (runtime, component, target) = (&reader.lineup().runtime, reader.lineup().reflected(ty)?, target.into());
                let bytes = reader.with_store(Reach::Component(target, component), |store, _| {
                    runtime.get_value(store, target.to_bits(), component)
                })?;
                Ok(bytes.map(|bytes| Value::decode(&mut &bytes[..])))
            }

            /// Whether two targets both lack a component, or have the same bits in every field of it.
            pub fn have_equal(&self, a: impl Into<Target>, b: impl Into<Target>, ty: Type) -> Result<bool> {
                let reader = self.reader()?;
                let (runtime, component) = (&reader.lineup().runtime, reader.lineup().reflected(ty)?);
                let ([a, b], mut other) = ([a.into(), b.into()].map(Target::to_bits), Vec::new());
                reader.with_store(Reach::Type(component), |store, row| {
                    let have = [runtime.get(store, a, component, row)?, runtime.get(store, b, component, &mut other)?];
                    Ok(have[0] == have[1] && *row == other)
                })
            }
        }
    )*};
}

reads!(Transaction Snapshot World);

fn ids(entities: &[Entity]) -> Vec<store::Entity> {
    entities.iter().map(|entity| store::Entity(Target::from(*entity).to_bits())).collect()
}
