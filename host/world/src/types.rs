//! The component and event types of all loaded modules, and each module's handles on them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wardian_abi::{HANDLE_BIT, SchemaKind};
use wardian_store::{Binding, Entity, Schema, Store, View};

use crate::Error;
use crate::built_in::{self, Origins};
use crate::content::suggest;

/// A type as one module, or the game, was compiled against it.
#[derive(Clone, Debug)]
pub enum Bound {
    /// A component or a resource.
    Component(ComponentType),
    /// An event.
    Event(EventType),
}

/// A handle on a component or resource type.
#[derive(Clone, Debug)]
pub struct ComponentType {
    binding: Binding,
    standing: Standing,
    is_resource: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    Open,
    ReadOnly,
    /// Its owner is not loaded. The binding is to a stand-in that no entity ever has.
    Absent,
}

/// A handle on an event type.
#[derive(Clone, Debug)]
pub struct EventType {
    /// Its place among the world's events, unless its owner is not loaded.
    pub(crate) index: Option<usize>,
    pub(crate) view: Arc<View>,
}

impl ComponentType {
    fn new(binding: Binding, standing: Standing) -> Self {
        Self { is_resource: binding.schema().kind == SchemaKind::Resource, binding, standing }
    }

    /// The binding to read through.
    #[inline]
    pub fn binding(&self) -> &Binding {
        &self.binding
    }

    /// Whether the world has the one value, and no entity has any.
    #[inline]
    pub fn is_resource(&self) -> bool {
        self.is_resource
    }

    /// The binding to write an entity's value through.
    #[inline]
    pub fn writable(&self) -> Result<&Binding, Error> {
        if self.is_resource() {
            let name = &self.binding.schema().name;
            return Err(Error::WrongType(format!("`{name}` is a resource, which only the world has")));
        }
        self.unlocked()
    }

    /// Refuses the world as the holder of a component, and an entity as that of a resource.
    pub(crate) fn holder(&self, target: Entity) -> Result<Entity, Error> {
        match target == Entity::WORLD {
            true if !self.is_resource() => Err(wardian_store::Error::NoEntity(target).into()),
            false if self.is_resource() => self.writable().map(|_| target),
            _ => Ok(target),
        }
    }

    /// The binding to write through, if its values may be written at all.
    #[inline]
    pub fn unlocked(&self) -> Result<&Binding, Error> {
        let name = || self.binding.schema().name.clone();
        match self.standing {
            Standing::Open => Ok(&self.binding),
            Standing::ReadOnly => Err(Error::ReadOnly(format!("only the host writes `{}`", name()))),
            Standing::Absent => Err(Error::NotLoaded(name())),
        }
    }
}

impl EventType {
    pub(crate) fn loaded(&self) -> Result<usize, Error> {
        self.index.ok_or_else(|| Error::NotLoaded(self.view.owner().name.clone()))
    }
}

impl Bound {
    /// A handle on a type whose owner is not loaded. Call it only once [`Types::seal`] has been.
    pub(crate) fn absent(store: &Store, seen: Arc<Schema>) -> Self {
        match seen.kind {
            SchemaKind::Event => Self::Event(EventType { index: None, view: Arc::new(View::whole(seen)) }),
            _ => Self::Component(ComponentType::new(store.register(seen), Standing::Absent)),
        }
    }

    /// The type as its owner declares it.
    pub fn owner(&self) -> &Arc<Schema> {
        match self {
            Self::Component(component) => component.binding.schema(),
            Self::Event(event) => event.view.owner(),
        }
    }
}

pub(crate) struct Types {
    /// In the store's order, which is also the one that prefabs number them by.
    pub components: Vec<Binding>,
    pub events: Vec<Arc<Schema>>,
    /// Each type as its owner has it, in load order. A handle is a place here, with [`HANDLE_BIT`].
    all: Vec<Bound>,
    /// The handle for each of `components`.
    handles: Vec<u32>,
    /// Handles, by full name in lower case.
    by_name: FxHashMap<String, u32>,
    persistence_info: Binding,
}

impl Types {
    /// The built-in types, registered in an empty store.
    pub fn new(store: &Store) -> Self {
        let (name, persistence_info) = (built_in::name(store), Origins::persistence_info(store));
        let mut types = Self {
            components: Vec::new(),
            events: Vec::new(),
            all: Vec::new(),
            handles: Vec::new(),
            by_name: FxHashMap::default(),
            persistence_info: persistence_info.clone(),
        };
        types.add_component(name, Standing::Open);
        types.add_component(persistence_info, Standing::ReadOnly);
        types
    }

    fn add_component(&mut self, binding: Binding, standing: Standing) -> Bound {
        self.components.push(binding.clone());
        self.handles.push(self.all.len() as u32 | HANDLE_BIT);
        self.add(Bound::Component(ComponentType::new(binding, standing)))
    }

    fn add(&mut self, bound: Bound) -> Bound {
        self.by_name.insert(bound.owner().name.to_lowercase(), self.all.len() as u32 | HANDLE_BIT);
        self.all.push(bound.clone());
        bound
    }

    pub fn handles(&self) -> impl ExactSizeIterator<Item = u32> {
        (0..self.all.len() as u32).map(|index| index | HANDLE_BIT)
    }

    pub fn handle_named(&self, name: &str) -> Option<u32> {
        self.by_name.get(&name.to_lowercase()).copied()
    }

    /// None for what the store has registered since [`Types::seal`].
    pub fn handle_of(&self, component: usize) -> Option<u32> {
        self.handles.get(component).copied()
    }

    pub fn by_handle(&self, handle: u32) -> Option<&Bound> {
        self.all.get((handle ^ HANDLE_BIT) as usize)
    }

    /// Adds a type, and returns its owner's handle on it.
    pub fn declare(&mut self, store: &Store, schema: Arc<Schema>) -> Result<Bound, String> {
        if self.by_name.contains_key(&schema.name.to_lowercase()) {
            return Err(format!("it declares `{}` twice, letter case aside; rename one", schema.name));
        }
        if schema.kind != SchemaKind::Event {
            return Ok(self.add_component(store.register(schema), Standing::Open));
        }
        let index = Some(self.events.len());
        self.events.push(schema.clone());
        Ok(self.add(Bound::Event(EventType { index, view: Arc::new(View::whole(schema)) })))
    }

    /// Ends the declarations. Whatever the store registers from here on has no name in the world.
    pub fn seal(&self, store: &Store) -> Origins {
        Origins { persistence_info: self.persistence_info.clone(), undeclared: Origins::undeclared(store) }
    }

    /// Binds `seen` to the declared type of the same name.
    pub fn bind(&self, seen: Arc<Schema>) -> Result<Bound, String> {
        let Some(owners) = self.handle_named(&seen.name).and_then(|handle| self.by_handle(handle)) else {
            return Err(self.explain_missing(&seen));
        };
        let bound = match owners {
            Bound::Component(ComponentType { binding, standing, .. }) => {
                binding.seen_as(seen).map(|binding| Bound::Component(ComponentType::new(binding, *standing)))
            }
            Bound::Event(EventType { index, view }) => View::bind(view.owner().clone(), seen)
                .map(|view| Bound::Event(EventType { index: *index, view: Arc::new(view) })),
        };
        bound.map_err(|why| why.to_string())
    }

    fn explain_missing(&self, seen: &Schema) -> String {
        let siblings = self.schemas().filter(|schema| schema.module().eq_ignore_ascii_case(seen.module()));
        let close = suggest(seen.short_name(), siblings.map(|schema| schema.short_name()));
        let guess = close.map(|close| format!(" (did you mean `{close}`?)")).unwrap_or_default();
        format!("`{}` declares no `{}`{guess}", seen.module(), seen.short_name())
    }

    /// Every declared type, in load order.
    pub fn schemas(&self) -> impl Iterator<Item = &Arc<Schema>> {
        self.all.iter().map(Bound::owner)
    }

    pub fn component_schemas(&self) -> Vec<Arc<Schema>> {
        self.components.iter().map(|binding| binding.schema().clone()).collect()
    }
}
