//! Passing the edits of a prefab on to the instances that come out of storage.

use rustc_hash::FxHashMap;
use wardian_abi::Level;
use wardian_store::{self as store, Binding, Entity, Transaction, Value};

use super::baselines::Baseline;
use super::{Image, origin_of};
use crate::Runtime;
use crate::built_in::Origins;
use crate::content::{PrefabComponent, PrefabEntity, Spellings};

/// What has become of one component of a prefab's entity.
struct Edit<'a> {
    binding: &'a Binding,
    row: &'a [u8],
    /// Whether the instances that lack it get it.
    is_new: bool,
    /// Each field that follows, with its old value and its new one.
    fields: Vec<(usize, Value, Value)>,
    /// Whether it only gives back what is transient.
    is_refill: bool,
}

impl Runtime {
    /// Brings the image's instances, which have just been put in the store, up to the loaded prefabs.
    pub(super) fn follow_prefabs(&self, image: &Image) {
        if std::sync::Arc::ptr_eq(&image.prefabs, &self.baselines()) {
            return;
        }
        self.follow_untyped(image);
        let mut edits = FxHashMap::default();
        for (key @ (id, part), old) in &image.prefabs.entities {
            let Some(new) = self.prefab_entity(*id, *part) else { continue };
            let untyped = image.prefabs.untyped((old.undeclared, *id));
            let untyped = Spellings::of(&untyped);
            let all = Vec::from_iter(new.components.iter().filter_map(|it| self.edit(old, it, &untyped)));
            edits.extend((!all.is_empty()).then_some((*key, all)));
        }
        if edits.is_empty() {
            return;
        }
        let edited = image.store.rows().filter_map(|row| Some((row.entity(), edits.get(&origin_of(row)?)?)));
        let edited: Vec<_> = edited.collect();
        let is_silent = edited.iter().all(|(_, edits)| edits.iter().all(|edit| edit.is_refill));
        let followed = self.until_committed(|attempt| {
            attempt.is_silent = is_silent;
            attempt.store.set_limit(self.totals.store_bytes);
            let failures =
                edited.iter().filter_map(|(entity, edits)| follow(&mut attempt.store, *entity, edits).err());
            failures.fold(None, |first, why| first.or(Some(why)))
        });
        if let Some(why) = followed.map_or_else(Some, |(why, _)| why) {
            self.log_as_host(
                Level::Error,
                format!("not every instance has followed the edits of its prefab: {why}"),
            );
        }
    }

    /// The entity of a loaded prefab that `wardian:Part` names.
    pub fn prefab_entity(&self, prefab: u64, part: u64) -> Option<&PrefabEntity> {
        let prefab = self.prefabs.get(prefab)?;
        let index = match part {
            0 => prefab.root,
            _ => *self
                .prefab_parts
                .lock()
                .entry(prefab.id)
                .or_insert_with(|| {
                    (0..prefab.entities.len()).map(|index| (Origins::part_of(prefab, index), index)).collect()
                })
                .get(&part)?,
        };
        Some(&prefab.entities[index])
    }

    fn edit<'a>(&'a self, old: &Baseline, new: &'a PrefabComponent, untyped: &Spellings) -> Option<Edit<'a>> {
        let (binding, row) = (&self.types.components[new.component], &*new.row);
        let schema = binding.schema();
        let Some(old_row) = old.row(schema) else {
            let edit =
                Edit { binding, row, is_new: true, fields: Vec::new(), is_refill: schema.is_transient() };
            // Only the instances that have it as untyped data get it, and they have by now.
            return untyped.find(&schema.name).is_none().then_some(edit);
        };
        if old_row == row {
            return None;
        }
        let values = schema.decode_row(old_row).ok()?.into_iter().zip(schema.decode_row(row).ok()?);
        let follows = |(index, (old, value)): &(usize, (Value, Value))| {
            let field = &schema.fields[*index];
            old != value
                && (!field.has_attribute("state") || field.has_attribute("transient"))
                && new.links.as_ref().is_none_or(|links| links.values[*index] == *value)
        };
        let fields =
            values.enumerate().filter(follows).map(|(index, (old, new))| (index, old, new)).collect();
        let mut saved = row.to_vec();
        schema.reset_transient_fields(&mut saved);
        Some(Edit { binding, row, is_new: false, fields, is_refill: saved == old_row })
    }
}

fn follow(store: &mut Transaction, entity: Entity, edits: &[Edit]) -> Result<(), store::Error> {
    let mut row = Vec::new();
    for Edit { binding, row: new_row, is_new, fields, .. } in edits {
        if !store.get(entity, binding, &mut row)? {
            if *is_new {
                store.add(entity, binding, new_row)?;
            }
        } else if !fields.is_empty() {
            let mut values = binding.schema().decode_row(&row)?;
            for (index, old, new) in fields {
                if values[*index] == *old {
                    values[*index] = new.clone();
                }
            }
            store.set(entity, binding, &binding.schema().encode_row(&values)?)?;
        }
    }
    Ok(())
}
