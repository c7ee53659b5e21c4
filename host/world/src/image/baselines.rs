//! What each prefab's values were, so that a later load can tell which of them an instance has changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_store::Schema;

use crate::Runtime;
use crate::built_in::Origins;
use crate::content::Undeclared;
use crate::types::are_equal;
use crate::upgrading::Upgrading;

/// The loaded prefabs, and those that the world has had before.
#[derive(Clone, Default)]
pub struct Baselines {
    /// By id.
    pub names: BTreeMap<u64, String>,
    /// By prefab and part.
    pub(super) entities: BTreeMap<(u64, u64), Baseline>,
    /// By the place that `wardian:Undeclared` names. A place follows from its data, and so outlasts any edit.
    pub(super) undeclared: BTreeMap<(u64, u64), Arc<Undeclared>>,
}

/// One entity of a prefab.
#[derive(Clone, Default)]
pub(super) struct Baseline {
    pub rows: Vec<(Arc<Schema>, Arc<[u8]>)>,
    /// The key of its undeclared components.
    pub undeclared: u64,
}

impl Baseline {
    pub fn row(&self, of: &Schema) -> Option<&[u8]> {
        self.rows.iter().find(|(schema, _)| schema.name.eq_ignore_ascii_case(&of.name)).map(|(_, row)| &**row)
    }
}

impl Baselines {
    /// Takes from `older` what these lack because a module is not loaded. Returns whether there was any.
    fn fill_from(&mut self, older: &Self, runtime: &Runtime) -> bool {
        let size = |all: &Self| all.names.len() + all.entities.len() + all.undeclared.len();
        let (before, mut has_more_rows) = (size(self), false);
        for (id, name) in &older.names {
            self.names.entry(*id).or_insert_with(|| name.clone());
        }
        for (place, data) in &older.undeclared {
            self.undeclared.entry(*place).or_insert_with(|| data.clone());
        }
        for (key, old) in &older.entities {
            let new = self.entities.entry(*key).or_insert_with(|| old.clone());
            for (schema, row) in
                old.rows.iter().filter(|(schema, _)| runtime.find_type(&schema.name).is_none())
            {
                if new.row(schema).is_none() {
                    new.rows.push((schema.clone(), row.clone()));
                    has_more_rows = true;
                }
            }
        }
        has_more_rows || size(self) > before
    }

    /// Brings its rows to the world's types, and forgets those that do not get there.
    pub(super) fn upgrade(&mut self, runtime: &Runtime, work: &mut Upgrading) {
        let mut targets = rustc_hash::FxHashMap::default();
        for baseline in self.entities.values_mut() {
            baseline.rows.retain_mut(|(schema, row)| {
                let target = targets.entry(Arc::as_ptr(schema)).or_insert_with(|| {
                    let loaded = runtime.types.components[runtime.types.index_of(schema)?].schema();
                    // Holding the old schema keeps its address from being used again.
                    Some((loaded, are_equal(schema, loaded), schema.clone()))
                });
                let Some((loaded, is_same, _)) = target else { return false };
                let upgraded = if *is_same {
                    Some(row.clone())
                } else {
                    work.one_row([schema, loaded], row).map(Arc::from)
                };
                upgraded.map(|upgraded| (*schema, *row) = (loaded.clone(), upgraded)).is_some()
            });
        }
    }
}

impl Runtime {
    pub(crate) fn baselines(&self) -> Arc<Baselines> {
        self.baselines
            .lock()
            .get_or_insert_with(|| {
                let mut all =
                    Baselines { undeclared: self.prefabs.all_undeclared().collect(), ..Baselines::default() };
                for prefab in self.prefabs.iter() {
                    all.names.insert(prefab.id, prefab.name.clone());
                    for (index, entity) in prefab.entities.iter().enumerate() {
                        let schema = |component: usize| self.types.components[component].schema().clone();
                        let rows = entity
                            .components
                            .iter()
                            .map(|it| (schema(it.component), it.row.clone()))
                            .collect();
                        let baseline = Baseline { rows, undeclared: entity.undeclared_key };
                        all.entities.insert((prefab.id, Origins::part_of(prefab, index)), baseline);
                    }
                }
                Arc::new(all)
            })
            .clone()
    }

    /// Keeps, of what the prefabs once were, all that is no longer loaded.
    pub(crate) fn inherit(&self, older: Arc<Baselines>) {
        let mut current = self.baselines();
        let is_known = |(key, old): (&(u64, u64), &Baseline)| {
            current
                .entities
                .get(key)
                .is_some_and(|new| old.rows.iter().all(|(schema, _)| new.row(schema).is_some()))
        };
        let adds_nothing = Arc::ptr_eq(&older, &current)
            || older.entities.iter().all(is_known)
                && older.names.keys().all(|id| current.names.contains_key(id))
                && older.undeclared.keys().all(|place| current.undeclared.contains_key(place));
        if !adds_nothing && Arc::make_mut(&mut current).fill_from(&older, self) {
            *self.baselines.lock() = Some(current);
        }
    }
}
