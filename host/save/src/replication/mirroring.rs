//! Making a frame's steps in a replica's store.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use wardian_store::{self as store, Binding, Entity, Sector, Transaction};
use wardian_world::{Attempt, Runtime};

use super::catalog::{Catalog, ORIGINS};
use super::steps::Step;
use crate::Error;

/// The authority's entities that the replica has been told of, and their sectors. One that has nothing which is
/// known here, or that was despawned here, is not in the store.
#[derive(Default)]
pub struct Mirror(FxHashMap<Entity, Sector>);

type Steps<'a> = [(Entity, Step<'a>)];

impl Mirror {
    /// Of those of the authority's entities that are in the world now.
    pub fn of(runtime: &Runtime) -> Self {
        let (image, ()) = runtime.store.image(&[], &[], || ());
        let all = image.rows().map(|row| (row.entity(), row.sector()));
        Self(all.filter(|(entity, _)| entity.is_shared()).collect())
    }

    /// Commits the steps together with what `more` does. A full frame also ends all that it does not mention.
    pub fn apply(
        &mut self,
        runtime: &Runtime,
        catalog: &Catalog,
        steps: &Steps,
        is_full: bool,
        more: impl Fn(&mut Attempt) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let come =
            || steps.iter().filter(|(_, step)| matches!(step, Step::Came(_))).map(|(entity, _)| *entity);
        let mut gone: Vec<_> =
            steps.iter().filter(|(_, step)| matches!(step, Step::Went)).map(|(entity, _)| *entity).collect();
        let leaving = FxHashSet::from_iter(gone.iter().filter(|entity| self.0.contains_key(entity))).len();
        let most = runtime.totals.entities;
        if come().count() + if is_full { 0 } else { self.0.len() - leaving } > most {
            return Err(Error::storage(format_args!(
                "it would pass the limit of {most} entities (`entities`)"
            )));
        }
        if is_full {
            let staying: FxHashSet<_> = come().collect();
            gone.extend(self.0.keys().filter(|entity| !staying.contains(entity)));
            gone.sort_unstable();
        }
        let mut retry = runtime.store.retry();
        loop {
            let mut attempt = runtime.begin();
            attempt.store.set_limit(runtime.totals.store_bytes);
            let mut work =
                Work { runtime, catalog, known: &self.0, store: &mut attempt.store, row: Vec::new() };
            work.frame(steps, &gone, is_full).map_err(unfit)?;
            more(&mut attempt)?;
            match runtime.commit(attempt) {
                Err(store::Error::Conflict(_)) => retry.again().map_err(unfit)?,
                committed => break committed.map_err(unfit)?,
            }
        }
        for (entity, step) in steps {
            match step {
                Step::Came(sector) => _ = self.0.insert(*entity, *sector),
                Step::Moved(sector) => _ = self.0.entry(*entity).and_modify(|old| *old = *sector),
                _ => {}
            }
        }
        gone.iter().for_each(|entity| _ = self.0.remove(entity));
        Ok(())
    }
}

fn unfit(why: store::Error) -> Error {
    match why {
        store::Error::Limit(_) | store::Error::Contention => Error::storage(why),
        _ => Error::damaged(why),
    }
}

struct Work<'a> {
    runtime: &'a Runtime,
    catalog: &'a Catalog,
    known: &'a FxHashMap<Entity, Sector>,
    store: &'a mut Transaction,
    row: Vec<u8>,
}

impl<'a> Work<'a> {
    fn bound(&self, place: usize) -> Option<&'a Binding> {
        self.catalog.components[place].as_ref()
    }

    fn frame(&mut self, steps: &Steps, gone: &[Entity], is_full: bool) -> Result<(), store::Error> {
        let bindings = || self.catalog.components.iter().flatten();
        for resource in bindings().filter(|it| is_full && it.schema().is_resource()) {
            self.store.set_resource(resource, resource.view().seen().default_row())?;
        }
        let mut moves = Vec::new();
        for run in steps.chunk_by(|a, b| a.0 == b.0) {
            let entity = run[0].0;
            let sector = run.iter().find_map(|(_, step)| {
                if let Step::Came(to) | Step::Moved(to) = step { Some(*to) } else { None }
            });
            let has_come = matches!(run[0].1, Step::Came(_));
            if entity != Entity::WORLD {
                let stranger = || store::Error::NoEntity(entity);
                let home =
                    sector.filter(|_| has_come).or(self.known.get(&entity).copied()).ok_or_else(stranger)?;
                if !self.store.exists(entity) {
                    self.spawn(entity, sector.unwrap_or(home), run)?;
                    continue;
                }
                moves.extend(sector.map(|sector| (entity, sector)));
            }
            if has_come {
                self.clear(entity, run)?;
            }
            run.iter().try_for_each(|(_, step)| self.change(entity, *step))?;
        }
        for entity in gone {
            // What it owned here may live on at the authority.
            for owning in bindings().filter(|it| it.schema().can_own() && !it.schema().is_resource()) {
                if self.store.has(*entity, owning) {
                    self.store.set(*entity, owning, owning.view().seen().default_row())?;
                }
            }
            if self.store.exists(*entity) {
                self.store.despawn(*entity)?;
            }
        }
        moves.into_iter().try_for_each(|(entity, sector)| match self.store.move_to(entity, sector) {
            // It follows its owner.
            Err(store::Error::Owned(..)) => Ok(()),
            moved => moved,
        })
    }

    /// Takes away what an entity that comes anew no longer has.
    fn clear(&mut self, entity: Entity, run: &Steps) -> Result<(), store::Error> {
        for (place, binding) in self.catalog.components.iter().enumerate().skip(ORIGINS) {
            let Some(binding) = binding.as_ref().filter(|it| !it.schema().is_resource()) else { continue };
            if !self.store.is_enabled(entity, binding)? {
                self.store.set_enabled(entity, binding, true)?;
            }
            if !run.iter().any(|(_, step)| matches!(step, Step::Added(other, _) if *other == place)) {
                self.change(entity, Step::Removed(place))?;
            }
        }
        Ok(())
    }

    /// What does not travel comes from the entity's prefab, unless it refers to the prefab's other entities.
    fn spawn(&mut self, entity: Entity, sector: Sector, run: &Steps) -> Result<(), store::Error> {
        let added = || {
            run.iter().filter_map(|(_, step)| {
                if let Step::Added(place, row) = step { Some((*place, *row)) } else { None }
            })
        };
        let number = |place| {
            added()
                .find(|it| it.0 == place)
                .and_then(|(_, row)| Some(u64::from_le_bytes(*row.first_chunk()?)))
        };
        let template =
            number(0).and_then(|prefab| self.runtime.prefab_entity(prefab, number(1).unwrap_or(0)));
        let local = || template.iter().flat_map(|it| &it.components).filter(|it| it.links.is_none());
        let travels = |index: usize| self.catalog.components.iter().flatten().any(|it| it.index() == index);
        let whole = |index: usize| self.runtime.component_at(index);
        let stays = local().filter(|it| !travels(it.component));
        let mut rows: Vec<_> = stays.map(|it| (whole(it.component), Cow::from(&*it.row))).collect();
        for (binding, row) in added().filter_map(|(place, row)| Some((self.bound(place)?, row))) {
            let base = local().find(|it| it.component == binding.index()).map(|it| &*it.row);
            rows.push((whole(binding.index()), binding.view().write(base, row)?));
        }
        if !rows.is_empty() {
            self.store.spawn_in(
                sector,
                entity,
                1,
                &Vec::from_iter(rows.iter().map(|(binding, row)| (*binding, &**row))),
            )?;
            let bits = run.iter().filter(|(_, step)| matches!(step, Step::Enabled(..)));
            bits.into_iter().try_for_each(|(_, step)| self.change(entity, *step))?;
        }
        Ok(())
    }

    fn change(&mut self, entity: Entity, step: Step) -> Result<(), store::Error> {
        let (Step::Added(place, _)
        | Step::Changed(place, _)
        | Step::Removed(place)
        | Step::Enabled(place, _)) = step
        else {
            return Ok(());
        };
        let Some(binding) = self.bound(place) else { return Ok(()) };
        let (store, row, seen) = (&mut *self.store, &mut self.row, binding.view().seen());
        match (step, entity == Entity::WORLD) {
            (Step::Added(_, row), true) => store.set_resource(binding, row),
            (Step::Added(_, row), false) => store.set(entity, binding, row),
            (Step::Changed(_, patch), true) => {
                store.resource(binding, row)?;
                patch.apply(seen, row);
                store.set_resource(binding, row)
            }
            (Step::Changed(_, patch), false) if store.get(entity, binding, row)? => {
                patch.apply(seen, row);
                store.set(entity, binding, row)
            }
            (Step::Removed(_), true) => store.set_resource(binding, seen.default_row()),
            (Step::Removed(_), false) if store.has(entity, binding) => store.remove(entity, binding),
            (Step::Enabled(_, is_enabled), _) => store.set_enabled(entity, binding, is_enabled),
            _ => Ok(()),
        }
    }
}
