//! The components that the host owns.

use std::sync::Arc;

use wardian_abi::{self as abi, BUILT_IN_MODULE, SchemaKind};
use wardian_store::{Binding, Entity, Schema, Store};

use crate::content::Prefab;

/// The indices of the built-in types, with which every world and image starts.
pub(crate) const NAME: usize = 0;
pub(crate) const PERSISTENCE_INFO: usize = 1;
pub(crate) const UNDECLARED: usize = 2;
pub(crate) const PART: usize = 3;
/// How many there are.
pub(crate) const BUILT_IN: usize = 4;

/// Of a type that others can see, the first field is indexed.
fn schema(name: &str, fields: &[(&str, &str)], public: &str) -> Arc<Schema> {
    let mut declared = abi::Schema::plain(name, SchemaKind::Component, fields);
    declared.fields[0].attributes.extend((public != "none").then(|| ("index".into(), String::new())));
    declared.attributes.push(("public".into(), public.into()));
    Arc::new(Schema::new(BUILT_IN_MODULE, declared).expect("the built-in schemas are valid"))
}

pub(crate) fn name(store: &Store) -> Binding {
    store.register(schema("Name", &[("value", "string")], "write"))
}

/// Where an instance of a prefab came from.
#[derive(Clone)]
pub(crate) struct Origins {
    pub persistence_info: Binding,
    /// Marks an instance whose prefab has components that no module declares. It points at them
    /// and holds no copy, since real prefabs have kilobytes of them. No module can name it.
    pub undeclared: Binding,
    /// Says which of its prefab's entities one is, unless it is the root. No module can name it either.
    pub part: Binding,
}

impl Origins {
    /// Where `persisted` lies in a row of `PersistenceInfo`.
    pub const PERSISTED: usize = 16;

    pub fn register(store: &Store) -> Self {
        let fields = [("prefab", "prefab"), ("parent", "entity"), ("persisted", "bool"), ("root", "bool")];
        Self {
            persistence_info: store.register_bookkeeping(schema("PersistenceInfo", &fields, "read")),
            undeclared: store.register(schema("Undeclared", &[("key", "u64"), ("prefab", "prefab")], "none")),
            part: store.register_bookkeeping(schema("Part", &[("key", "u64")], "none")),
        }
    }

    pub fn holds(&self, component: &Binding) -> bool {
        [&self.persistence_info, &self.undeclared, &self.part].into_iter().any(|own| component.is_same(own))
    }

    /// 0 for the root, and else a hash of the entity's name, which outlasts edits of the prefab.
    pub fn part_of(prefab: &Prefab, entity: usize) -> u64 {
        let letters = prefab.entities[entity].name.chars().flat_map(char::to_lowercase);
        if entity == prefab.root { 0 } else { letters.fold(0, |key, c| abi::split_mix(key, c.into())) | 1 }
    }

    pub fn persistence_row(prefab: &Prefab, entity: usize, parent: Entity) -> Vec<u8> {
        let flags = [prefab.persisted, entity == prefab.root].map(u8::from);
        [&prefab.id.to_le_bytes()[..], &parent.0.to_le_bytes(), &flags].concat()
    }

    /// An instance's prefab and part, from its rows of `persistence_info` and `part`. A root's second is empty.
    pub fn read_origin(persistence_info: &[u8], part: &[u8]) -> (u64, u64) {
        [persistence_info, part].map(|row| row.first_chunk().copied().map_or(0, u64::from_le_bytes)).into()
    }

    pub fn undeclared_row((key, id): (u64, u64)) -> Vec<u8> {
        [key, id].map(u64::to_le_bytes).concat()
    }

    /// The place that a row of `undeclared` points at.
    pub fn read_undeclared(row: &[u8]) -> Option<(u64, u64)> {
        let [key, id] = row.as_chunks().0 else { return None };
        Some((u64::from_le_bytes(*key), u64::from_le_bytes(*id)))
    }
}
