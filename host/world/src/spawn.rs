//! Instances of prefabs.

use std::borrow::Cow;

use wardian_store::{Entity, IdStream, Sector, Value};

use crate::built_in::Origins;
use crate::content::{Link, Links, Prefab};
use crate::cost;
use crate::types::Types;
use crate::{Attempt, Error, Runtime};

const NO_PARENT: Entity = Entity(0);

impl Runtime {
    /// Spawns `count` instances for the game, all or none. Their roots have consecutive ids, and
    /// this returns the first.
    pub fn spawn(
        &self,
        attempt: &mut Attempt,
        sector: Sector,
        prefab: u64,
        count: u32,
    ) -> Result<Entity, Error> {
        let prefab = self.prefabs.get(prefab).ok_or_else(|| Error::no_prefab(prefab))?;
        let first = attempt.store.reserve(IdStream::HOST, count)?;
        attempt.atomically(|attempt| {
            let mut spawner = Spawner { runtime: self, attempt, ids: IdStream::HOST, sector, fuel: u64::MAX };
            spawner.instances(prefab, first, count).map(|()| first)
        })
    }
}

/// Leaves a partial instance behind if it fails, so it runs under a savepoint.
pub(crate) struct Spawner<'a> {
    pub runtime: &'a Runtime,
    pub attempt: &'a mut Attempt,
    /// Where the entities other than the roots get their ids.
    pub ids: IdStream,
    pub sector: Sector,
    /// What is left to pay for the work with.
    pub fuel: u64,
}

impl Spawner<'_> {
    pub fn instances(&mut self, prefab: &Prefab, first: Entity, count: u32) -> Result<(), Error> {
        match &prefab.entities[..] {
            [only] if only.components.iter().all(|component| component.links.is_none()) => {
                self.entities(prefab, 0, &[first], NO_PARENT, count)
            }
            _ => (0..count as usize).try_for_each(|n| self.instance(prefab, first.offset(n), NO_PARENT)),
        }
    }

    fn instance(&mut self, prefab: &Prefab, root: Entity, parent: Entity) -> Result<(), Error> {
        let others = prefab.entities.len() - 1;
        let first = self.attempt.store.reserve(self.ids, others as u32)?;
        let mut ids: Vec<_> = (0..others).map(|n| first.offset(n)).collect();
        ids.insert(prefab.root, root);
        let parent_of = |index| if index == prefab.root { parent } else { root };
        (0..ids.len()).try_for_each(|index| self.entities(prefab, index, &ids, parent_of(index), 1))
    }

    /// Spawns the prefab's entity `index`, `count` times from its id on.
    fn entities(
        &mut self,
        prefab: &Prefab,
        index: usize,
        ids: &[Entity],
        parent: Entity,
        count: u32,
    ) -> Result<(), Error> {
        let (Types { components, origins, .. }, entity) = (&self.runtime.types, &prefab.entities[index]);
        let mut rows = Vec::with_capacity(entity.components.len() + 3);
        for component in &entity.components {
            let binding = &components[component.component];
            let row = match &component.links {
                None => Cow::from(&*component.row),
                Some(links) => {
                    binding.schema().encode_row(&self.linked(links, ids, ids[prefab.root])?)?.into()
                }
            };
            rows.push((binding, row));
        }
        rows.push((&origins.persistence_info, Origins::persistence_row(prefab, index, parent).into()));
        if index != prefab.root {
            rows.push((&origins.part, Origins::part_of(prefab, index).to_le_bytes().to_vec().into()));
        }
        if !entity.undeclared.is_empty() {
            rows.push((
                &origins.undeclared,
                Origins::undeclared_row(prefab.place_of_undeclared(index)).into(),
            ));
        }

        let rows: Vec<_> = rows.iter().map(|(binding, row)| (*binding, &**row)).collect();
        let size = rows.iter().map(|(_, row)| row.len()).sum();
        self.fuel = self.fuel.saturating_sub(rows.len() as u64 * cost::VISIT + cost::spawn(count, size));
        if self.fuel == 0 {
            return Err(Error::limit(format!("no fuel is left to spawn `{}`", prefab.name)));
        }
        Ok(self.attempt.store.spawn_in(self.sector, ids[index], count, &rows)?)
    }

    /// The values with real ids in them, once the instances that they include are spawned.
    fn linked(&mut self, links: &Links, ids: &[Entity], root: Entity) -> Result<Vec<Value>, Error> {
        let resolve = |link: &Link| match *link {
            Link::Sibling(index) => Ok(ids[index]),
            Link::Entity(id) => Ok(Entity(id)),
            Link::Instance(id) => {
                let included = self.runtime.prefabs.get(id).ok_or_else(|| Error::no_prefab(id))?;
                let entity = self.attempt.store.reserve(self.ids, 1)?;
                self.instance(included, entity, root).map(|()| entity)
            }
        };
        let targets = links.targets.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
        let mut values = links.values.clone();
        for value in &mut values {
            value.for_each_scalar(&mut |scalar| {
                if let Value::Entity(mention @ 1..) = scalar {
                    *mention = targets[*mention as usize - 1].0;
                }
            });
        }
        Ok(values)
    }
}
