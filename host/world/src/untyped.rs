//! Gives living instances the components that their prefabs held as untyped data, once a module declares them.

use wardian_abi::Level;
use wardian_store::{self as store, Entity, Query, Term};

use crate::Runtime;
use crate::built_in::Origins;
use crate::reading::entities_of;

impl Runtime {
    pub(crate) fn declare_untyped(&self, old: &Self) {
        let is_new =
            |index: usize| self.types.handle_of(index).is_some() && old.types.handle_of(index).is_none();
        if !(0..self.types.components.len()).any(is_new) {
            return;
        }
        let marker = &self.types.origins.undeclared;
        let query =
            Query::new([Term::entity(&self.store), Term::new(wardian_abi::TermOp::With, marker.clone())]);
        let declared = self.until_committed(|attempt| {
            attempt.atomically(|attempt| {
                let marked = entities_of(&mut attempt.store, &query)?;
                marked
                    .into_iter()
                    .try_for_each(|entity| self.declare_on(&mut attempt.store, entity, old, is_new))
            })
        });
        if let Err(why) = declared.and_then(|(declared, _)| declared) {
            let message = format!("living entities keep the new modules' components as untyped data: {why}");
            self.log_as_host(Level::Error, message);
        }
    }

    fn declare_on(
        &self,
        transaction: &mut store::Transaction,
        entity: Entity,
        old: &Self,
        is_new: impl Fn(usize) -> bool,
    ) -> Result<(), store::Error> {
        let (marker, mut row) = (&self.types.origins.undeclared, Vec::new());
        transaction.get(entity, marker, &mut row)?;
        let versions = Origins::read_undeclared(&row).and_then(|(id, index)| {
            let was = old.prefabs.get(id)?.entities.get(index)?;
            Some((was, self.prefabs.get(id)?.entities.get(index).filter(|is| is.name == was.name)?))
        });
        let Some((was, is)) = versions else { return Ok(()) };
        let mut has_any = false;
        for component in is.components.iter().filter(|component| is_new(component.component)) {
            let binding = &self.types.components[component.component];
            // One that a patch of the new module's brings was never this entity's.
            let is_meant = |key: &String| names_component(key, binding.schema());
            if was.undeclared.keys().any(is_meant) && !transaction.has(entity, binding) {
                transaction.add(entity, binding, &component.row)?;
                has_any = true;
                if let Some(rank) =
                    self.working_modules.get(binding.schema().module()).filter(|_| component.links.is_some())
                {
                    self.journal.lock().log(&self.modules[*rank], Level::Warning, || {
                        format!(
                            "entity {entity} has got its `{}` without the entities that its prefab names",
                            binding.schema().name
                        )
                    });
                }
            }
        }
        if has_any && is.undeclared.is_empty() { transaction.remove(entity, marker) } else { Ok(()) }
    }
}

/// Whether a key of a prefab's untyped data is a spelling of a type's name.
pub(crate) fn names_component(key: &str, schema: &store::Schema) -> bool {
    let [key, name] = [key.rsplit(':').next().unwrap_or(key), schema.short_name()].map(str::to_lowercase);
    key.trim_end_matches("component") == name.trim_end_matches("component")
}
