//! What becomes of instances' untyped data when their prefabs change, or a module declares it.
//!
//! It is never read as a value. A component comes from the loaded prefab, whose grants have been checked.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wardian_abi::{Level, TermOp};
use wardian_store::{self as store, Binding, Entity, Query, Term, Transaction};

use super::{Baselines, Image};
use crate::Runtime;
use crate::built_in::{Origins, UNDECLARED};
use crate::content::{PrefabComponent, Spellings, Undeclared, undeclared_key};
use crate::reading::entities_of;

/// An instance's prefab and part, and the place of its untyped data.
type Pedigree = ((u64, u64), Option<(u64, u64)>);

/// The same for all instances of one pedigree.
struct Retyping<'a> {
    gains: Vec<&'a PrefabComponent>,
    /// The place of what stays untyped.
    rest: Option<(u64, u64)>,
}

impl Runtime {
    /// For the living instances, after a reload. They do not follow edits.
    pub(crate) fn declare_untyped(&self, old: &Self) {
        let older = old.baselines();
        if self.with_other_untyped(&older).is_empty() {
            return;
        }
        let Origins { undeclared, persistence_info, part } = &self.types.origins;
        let query = Query::new([Term::entity(&self.store), Term::new(TermOp::With, undeclared.clone())]);
        self.retype(&older, false, |store| {
            let marked = entities_of(store, &query)?.into_iter().map(|entity| {
                let mut read = |binding: &Binding| {
                    let mut row = Vec::new();
                    store.get(entity, binding, &mut row).map(|_| row)
                };
                let origin = Origins::read_origin(&read(persistence_info)?, &read(part)?);
                Ok((entity, (origin, Origins::read_undeclared(&read(undeclared)?))))
            });
            marked.collect()
        });
    }

    /// For an image's instances, which have just been put in the store.
    pub(super) fn follow_untyped(&self, image: &Image) {
        let edited = self.with_other_untyped(&image.prefabs);
        if edited.is_empty() {
            return;
        }
        let instances = Vec::from_iter(image.store.rows().filter_map(|row| {
            let origin = super::origin_of(row).filter(|origin| edited.contains(origin))?;
            let place = row.value(UNDECLARED).and_then(|row| Origins::read_undeclared(&row));
            Some((row.entity(), (origin, place)))
        }));
        self.retype(&image.prefabs, true, |_| Ok(instances.clone()));
    }

    /// The prefabs and parts whose untyped data is not what it was.
    fn with_other_untyped(&self, older: &Baselines) -> FxHashSet<(u64, u64)> {
        let edited = older.entities.iter().filter(|((prefab, part), old)| {
            self.prefab_entity(*prefab, *part).is_some_and(|new| new.undeclared_key != old.undeclared)
        });
        edited.map(|(origin, _)| *origin).collect()
    }

    fn retype(
        &self,
        older: &Baselines,
        follows_edits: bool,
        instances: impl Fn(&mut Transaction) -> Result<Vec<(Entity, Pedigree)>, store::Error>,
    ) {
        let mut plans = FxHashMap::default();
        let retyped = self.until_committed(|attempt| {
            attempt.store.set_limit(self.totals.store_bytes);
            attempt.atomically(|attempt| {
                instances(&mut attempt.store)?.into_iter().try_for_each(|(entity, pedigree)| {
                    let plan =
                        plans.entry(pedigree).or_insert_with(|| self.plan(older, pedigree, follows_edits));
                    plan.as_ref().map_or(Ok(()), |plan| self.carry_out(&mut attempt.store, entity, plan))
                })
            })
        });
        if let Err(why) = retyped.and_then(|(retyped, _)| retyped) {
            self.log_as_host(Level::Error, format!("instances keep their untyped data as it was: {why}"));
        }
    }

    /// None if nothing changes.
    fn plan(&self, older: &Baselines, pedigree: Pedigree, follows_edits: bool) -> Option<Retyping<'_>> {
        let (origin @ (prefab, part), place) = pedigree;
        let (old, new) = (older.entities.get(&origin)?, self.prefab_entity(prefab, part)?);
        let (was, had) = (older.untyped((old.undeclared, prefab)), older.untyped(place.unwrap_or_default()));
        let [in_old, in_new, in_own] = [&was, &new.undeclared, &had].map(|data| Spellings::of(data));
        let (id, mut own, mut gains) =
            (place.map_or(prefab, |(_, id)| id), Undeclared::clone(&had), Vec::new());

        for component in &new.components {
            let name = &self.types.components[component.component].schema().name;
            let Some((old_name, own_name)) = in_old.find(name).zip(in_own.find(name)) else { continue };
            // The prefab's value is not that of an instance which a scene has changed.
            let is_meant = in_new.find(name).is_none() && (id == prefab || was[old_name] == had[own_name]);
            if is_meant && own.shift_remove(own_name).is_some() {
                gains.push(component);
            }
        }
        let typed =
            Undeclared::from_iter(old.rows.iter().map(|(schema, _)| (schema.name.clone(), ().into())));
        let in_typed = Spellings::of(&typed);
        for (name, value) in new.undeclared.iter().filter(|_| follows_edits) {
            let spelling = match (in_old.find(name), in_own.find(name)) {
                (Some(old_name), Some(own_name)) if was[old_name] == had[own_name] => own_name,
                (None, None) if in_typed.find(name).is_none() => name,
                _ => continue,
            };
            own.insert(spelling.into(), value.clone());
        }
        if own == *had {
            return None;
        }
        Some(Retyping { gains, rest: (!own.is_empty()).then(|| self.keep_untyped(id, own)) })
    }

    fn keep_untyped(&self, id: u64, data: Undeclared) -> (u64, u64) {
        let place = (undeclared_key(&data), id);
        if !self.baselines().undeclared.contains_key(&place)
            && let Some(baselines) = &mut *self.baselines.lock()
        {
            Arc::make_mut(baselines).undeclared.insert(place, data.into());
        }
        place
    }

    fn carry_out(
        &self,
        store: &mut Transaction,
        entity: Entity,
        plan: &Retyping,
    ) -> Result<(), store::Error> {
        for component in &plan.gains {
            let binding = &self.types.components[component.component];
            if store.has(entity, binding) {
                continue;
            }
            store.add(entity, binding, &component.row)?;
            let (name, owner) = (&binding.schema().name, self.working_modules.get(binding.schema().module()));
            if let Some(rank) = owner.filter(|_| component.links.is_some()) {
                self.journal.lock().log(&self.modules[*rank], Level::Warning, || {
                    format!("entity {entity} has got its `{name}` without the entities that its prefab names")
                });
            }
        }
        let marker = &self.types.origins.undeclared;
        match plan.rest {
            Some(place) => store.set(entity, marker, &Origins::undeclared_row(place)),
            None => store.remove(entity, marker),
        }
    }
}

impl Baselines {
    /// It is empty if there is none at that place.
    pub(super) fn untyped(&self, place: (u64, u64)) -> Arc<Undeclared> {
        self.undeclared.get(&place).cloned().unwrap_or_default()
    }
}
