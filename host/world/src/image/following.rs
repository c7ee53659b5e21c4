//! Passing the edits of a prefab on to the instances that come out of storage.

use rustc_hash::FxHashMap;
use wardian_abi::Level;
use wardian_store::{self as store, Binding, Entity, Transaction, Value};

use super::Image;
use super::baselines::Baseline;
use crate::Runtime;
use crate::built_in::{Origins, PART, PERSISTENCE_INFO, UNDECLARED};
use crate::content::{PrefabComponent, PrefabEntity};
use crate::untyped::names_component;

/// What has become of one component of a prefab's entity.
struct Edit<'a> {
    binding: &'a Binding,
    row: &'a [u8],
    gain: Gain,
    /// Each field that follows, with its old value and its new one.
    fields: Vec<(usize, Value, Value)>,
    /// Whether it only gives back what is transient.
    is_refill: bool,
}

/// Which instances get the component, if they lack it.
#[derive(PartialEq)]
enum Gain {
    None,
    /// Those that were spawned while no module declared it.
    Untyped,
    All,
}

impl Runtime {
    /// Brings the image's instances, which have just been put in the store, up to the loaded prefabs.
    pub(super) fn follow_prefabs(&self, image: &Image, types: &[Binding]) {
        if std::sync::Arc::ptr_eq(&image.prefabs, &self.baselines()) {
            return;
        }
        let mut edits = FxHashMap::default();
        for (key @ (id, part), old) in &image.prefabs.entities {
            let Some(new) = self.prefab_entity(*id, *part) else { continue };
            let all: Vec<_> =
                new.components.iter().filter_map(|component| self.edit(old, component)).collect();
            edits.extend((!all.is_empty()).then_some((*key, (all, new))));
        }
        if edits.is_empty() {
            return;
        }
        let number =
            |bytes: Option<Vec<u8>>| bytes.and_then(|bytes| Some(u64::from_le_bytes(*bytes.first_chunk()?)));
        let edited = image.store.rows().filter_map(|row| {
            Some((
                row.entity(),
                edits.get(&(number(row.value(PERSISTENCE_INFO))?, number(row.value(PART)).unwrap_or(0)))?,
            ))
        });
        let edited: Vec<_> = edited.collect();
        let is_silent = edited.iter().all(|(_, (edits, _))| edits.iter().all(|edit| edit.is_refill));
        let followed = self.until_committed(|attempt| {
            attempt.is_silent = is_silent;
            attempt.store.set_limit(usize::MAX);
            let marker = &types[UNDECLARED];
            let follow = |(entity, (edits, new)): &(Entity, &(Vec<Edit>, &PrefabEntity))| {
                follow(&mut attempt.store, *entity, edits, (marker, new.undeclared.is_empty())).err()
            };
            edited.iter().filter_map(follow).fold(None, |first, why| first.or(Some(why)))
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

    fn edit<'a>(&'a self, old: &Baseline, new: &'a PrefabComponent) -> Option<Edit<'a>> {
        let (binding, row) = (&self.types.components[new.component], &*new.row);
        let schema = binding.schema();
        let Some(old_row) = old.row(schema) else {
            return Some(Edit {
                binding,
                row,
                gain: Gain::All,
                fields: Vec::new(),
                is_refill: schema.is_transient(),
            });
        };
        let was_untyped = old.undeclared.iter().any(|key| names_component(key, schema));
        if old_row == row && !was_untyped {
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
        let gain = if was_untyped { Gain::Untyped } else { Gain::None };
        Some(Edit { binding, row, gain, fields, is_refill: saved == old_row && !was_untyped })
    }
}

fn follow(
    store: &mut Transaction,
    entity: Entity,
    edits: &[Edit],
    (marker, is_all_declared): (&Binding, bool),
) -> Result<(), store::Error> {
    let (is_untyped, mut row, mut has_gained) = (store.has(entity, marker), Vec::new(), false);
    for Edit { binding, row: new_row, gain, fields, .. } in edits {
        if !store.get(entity, binding, &mut row)? {
            if *gain == Gain::All || *gain == Gain::Untyped && is_untyped {
                store.add(entity, binding, new_row)?;
                has_gained = true;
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
    if has_gained && is_untyped && is_all_declared { store.remove(entity, marker) } else { Ok(()) }
}
