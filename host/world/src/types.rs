//! The component and event types of all loaded modules, and how their users are bound to them.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use wardian_abi::{HANDLE_BIT, SchemaKind};
use wardian_store::{Binding, Schema, Store, View};

use crate::bound::Writability;
use crate::built_in::{self, BUILT_IN, NAME, Origins, PERSISTENCE_INFO};
use crate::content::{VACANT, did_you_mean, suggest};
use crate::{Bound, ComponentType, EventType, declaration_of};

/// A type keeps its index through reloads, and while its module is not loaded.
#[derive(Clone)]
pub(crate) struct Types {
    /// The latest version of each, by the index that prefabs number them by too.
    pub components: Vec<Binding>,
    pub events: Vec<Arc<Schema>>,
    pub origins: Origins,
    /// Their indices, by full name in lower case and whether it is an event.
    indices: FxHashMap<(String, bool), usize>,
    /// Among `components`, by the name of the absent type that each stands for.
    stand_ins: FxHashMap<String, Vec<usize>>,
    /// Each loaded type as its owner has it, by handle and in load order.
    all: IndexMap<u32, Bound, FxBuildHasher>,
    /// Handles, by full name in lower case.
    by_name: FxHashMap<String, u32>,
}

fn handle(index: usize, is_event: bool) -> u32 {
    HANDLE_BIT | (index as u32) << 1 | u32::from(is_event)
}

/// Whether two schemas say just the same.
pub(crate) fn are_equal(a: &Arc<Schema>, b: &Arc<Schema>) -> bool {
    Arc::ptr_eq(a, b) || declaration_of(a) == declaration_of(b)
}

impl Types {
    /// The built-in types, registered in an empty store.
    pub fn new(store: &Store) -> Self {
        let (name, origins) = (built_in::name(store), Origins::register(store));
        let components =
            vec![name, origins.persistence_info.clone(), origins.undeclared.clone(), origins.part.clone()];
        let (events, indices, stand_ins, all, by_name) = Default::default();
        Self { components, events, origins, indices, stand_ins, all, by_name }.afresh()
    }

    /// With only the built-in types loaded.
    pub fn afresh(&self) -> Self {
        let (all, by_name) = Default::default();
        let mut types = Self { all, by_name, ..self.clone() };
        types.add_component(NAME, Writability::Open);
        types.add_component(PERSISTENCE_INFO, Writability::ReadOnly);
        types
    }

    fn add_component(&mut self, index: usize, writability: Writability) -> Bound {
        self.add(Bound::Component(ComponentType::new(self.components[index].clone(), writability)))
    }

    fn add(&mut self, bound: Bound) -> Bound {
        let handle = match &bound {
            Bound::Component(component) => handle(component.binding.index(), false),
            Bound::Event(event) => handle(event.index.unwrap_or_default(), true),
        };
        self.by_name.insert(bound.owner().name.to_lowercase(), handle);
        self.all.insert(handle, bound.clone());
        bound
    }

    pub fn handles(&self) -> impl ExactSizeIterator<Item = u32> {
        self.all.keys().copied()
    }

    pub fn handle_named(&self, name: &str) -> Option<u32> {
        self.by_name.get(&name.to_lowercase()).copied()
    }

    /// None for a component that no loaded module declares.
    pub fn handle_of(&self, component: usize) -> Option<u32> {
        Some(handle(component, false)).filter(|handle| self.all.contains_key(handle))
    }

    /// Whether a loaded module declares the event with this index.
    pub fn has_event(&self, index: usize) -> bool {
        self.all.contains_key(&handle(index, true))
    }

    pub fn by_handle(&self, handle: u32) -> Option<&Bound> {
        self.all.get(&handle)
    }

    /// Adds a type, and returns its owner's handle on it.
    pub fn declare(&mut self, store: &Store, schema: Arc<Schema>) -> Result<Bound, String> {
        if self.by_name.contains_key(&schema.name.to_lowercase()) {
            return Err(format!("it declares `{}` twice, letter case aside; rename one", schema.name));
        }
        let is_event = schema.kind == SchemaKind::Event;
        let next = if is_event { self.events.len() } else { self.components.len() };
        let index = *self.indices.entry((schema.name.to_lowercase(), is_event)).or_insert(next);
        if is_event {
            if self.events.get(index).is_none_or(|old| !are_equal(old, &schema)) {
                self.events.splice(index..next.min(index + 1), [schema]);
            }
            let view = Arc::new(View::whole(self.events[index].clone()));
            return Ok(self.add(Bound::Event(EventType { index: Some(index), view })));
        }
        if self.components.get(index).is_none_or(|old| !are_equal(old.schema(), &schema)) {
            self.components.splice(index..next.min(index + 1), [store.register_as(schema, index)]);
        }
        Ok(self.add_component(index, Writability::Open))
    }

    /// The index of the type of this name and kind, loaded or not. The built-in ones have none.
    pub fn index_of(&self, schema: &Schema) -> Option<usize> {
        self.indices.get(&(schema.name.to_lowercase(), schema.kind == SchemaKind::Event)).copied()
    }

    pub fn stored_named(&self, name: &str) -> Option<&Binding> {
        let built_in = || self.components.iter().take(BUILT_IN).find(|it| it.schema().name == name);
        self.indices
            .get(&(name.to_lowercase(), false))
            .map(|index| &self.components[*index])
            .or_else(built_in)
    }

    pub fn event_named(&self, name: &str) -> Option<usize> {
        self.indices.get(&(name.to_lowercase(), true)).copied()
    }

    /// The components that can have values, loaded or not, by index.
    pub fn stored(&self) -> Vec<Binding> {
        let is_stand_in = |index| self.stand_ins.values().flatten().any(|other| *other == index);
        self.components.iter().filter(|binding| !is_stand_in(binding.index())).cloned().collect()
    }

    /// Adds those of some types that it lacks, as not loaded. Each comes with the rank of its table.
    pub fn keep(&mut self, store: &Store, schemas: impl Iterator<Item = (Arc<Schema>, u32)>) {
        let mut tables = Vec::new();
        for (schema, rank) in schemas {
            let is_event = schema.kind == SchemaKind::Event;
            let next = if is_event { self.events.len() } else { self.components.len() + tables.len() };
            match *self.indices.entry((schema.name.to_lowercase(), is_event)).or_insert(next) == next {
                true if is_event => self.events.push(schema),
                true => tables.push((rank, next, schema)),
                false => {}
            }
        }
        tables.sort_by_key(|(rank, ..)| *rank);
        self.components.extend(tables.into_iter().map(|(_, index, schema)| store.register_as(schema, index)));
        self.components.sort_by_key(Binding::index);
    }

    /// A handle on a type whose owner is not loaded.
    pub fn absent(&mut self, store: &Store, seen: Arc<Schema>) -> Bound {
        if seen.kind == SchemaKind::Event {
            return Bound::Event(EventType { index: None, view: Arc::new(View::whole(seen)) });
        }
        let (known, components) =
            (self.stand_ins.entry(seen.name.clone()).or_default(), &mut self.components);
        let index = known.iter().copied().find(|index| are_equal(components[*index].schema(), &seen));
        let index = index.unwrap_or_else(|| {
            components.push(store.register_as(seen, components.len()));
            *known.push_mut(components.len() - 1)
        });
        Bound::Component(ComponentType::new(components[index].clone(), Writability::Absent))
    }

    /// Binds `seen` to the declared type of the same name.
    pub fn bind(&self, seen: Arc<Schema>) -> Result<Bound, String> {
        let Some(owners) = self.handle_named(&seen.name).and_then(|handle| self.by_handle(handle)) else {
            return Err(self.explain_missing(&seen));
        };
        let bound = match owners {
            Bound::Component(ComponentType { binding, writability, .. }) => binding
                .seen_as(seen)
                .map(|binding| Bound::Component(ComponentType::new(binding, *writability))),
            Bound::Event(EventType { index, view }) => View::bind(view.owner().clone(), seen)
                .map(|view| Bound::Event(EventType { index: *index, view: Arc::new(view) })),
        };
        bound.map_err(|why| why.to_string())
    }

    fn explain_missing(&self, seen: &Schema) -> String {
        let siblings = self.schemas().filter(|schema| schema.module().eq_ignore_ascii_case(seen.module()));
        let close = suggest(seen.short_name(), siblings.map(|schema| schema.short_name()));
        let guess = close.map(|close| format!(" ({})", did_you_mean(close))).unwrap_or_default();
        format!("`{}` declares no `{}`{guess}", seen.module(), seen.short_name())
    }

    /// Every declared type, in load order.
    pub fn schemas(&self) -> impl Iterator<Item = &Arc<Schema>> {
        self.all.values().map(Bound::owner)
    }

    /// By index, with a placeholder for each that is not loaded.
    pub fn component_schemas(&self) -> Vec<Arc<Schema>> {
        let vacant = wardian_abi::Schema::plain("Vacant", SchemaKind::Component, &[]);
        let vacant = Arc::new(Schema::new(VACANT, vacant).expect("it is valid"));
        let schema = |binding: &Binding| self.handle_of(binding.index()).map(|_| binding.schema().clone());
        self.components.iter().map(|binding| schema(binding).unwrap_or_else(|| vacant.clone())).collect()
    }

    pub fn loaded_events(&self) -> Vec<Arc<Schema>> {
        self.schemas().filter(|schema| schema.kind == SchemaKind::Event).cloned().collect()
    }
}
