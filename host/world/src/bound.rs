//! The handles through which a module or the game uses a type.

use std::sync::Arc;

use wardian_abi::SchemaKind;
use wardian_store::{Binding, Entity, Schema, View};

use crate::Error;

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
    pub(crate) binding: Binding,
    pub(crate) writability: Writability,
    is_resource: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Writability {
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
    pub(crate) fn new(binding: Binding, writability: Writability) -> Self {
        Self { is_resource: binding.schema().kind == SchemaKind::Resource, binding, writability }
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
        match self.writability {
            Writability::Open => Ok(&self.binding),
            Writability::ReadOnly => Err(Error::ReadOnly(format!("only the host writes `{}`", name()))),
            Writability::Absent => Err(Error::NotLoaded(name())),
        }
    }
}

impl EventType {
    /// Translates between the owner's rows and its user's.
    pub fn view(&self) -> &View {
        &self.view
    }

    pub(crate) fn loaded(&self) -> Result<usize, Error> {
        self.index.ok_or_else(|| Error::NotLoaded(self.view.owner().name.clone()))
    }
}

impl Bound {
    /// The type as its user was compiled against it.
    pub(crate) fn seen(&self) -> &Arc<Schema> {
        match self {
            Self::Component(component) => component.binding.view().seen(),
            Self::Event(event) => event.view.seen(),
        }
    }

    pub(crate) fn is_absent(&self) -> bool {
        match self {
            Self::Component(component) => component.writability == Writability::Absent,
            Self::Event(event) => event.index.is_none(),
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
