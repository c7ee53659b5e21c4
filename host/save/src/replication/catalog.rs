//! Which types and fields travel, and matching them between two worlds.

use std::sync::Arc;

use wardian_abi::{self as abi, SchemaKind};
use wardian_store::{Binding, Field, Schema, Type};
use wardian_world::{Bound, EventType, Runtime, declaration_of};

use crate::{Error, Kind};

/// The two types that say which prefab an entity came from have the first places, and are never listed.
pub const ORIGINS: usize = 2;

/// The field in which an event from a replica is stamped. Such an event travels only that way.
pub fn origin_field(schema: &Schema) -> Option<usize> {
    let is_stamp = |field: &Field| field.has_attribute("origin") && field.ty == Type::Uint(8);
    schema.fields.iter().position(is_stamp).filter(|_| schema.kind == SchemaKind::Event)
}

/// The part of a type that travels, if any does.
fn travelling(schema: &Schema) -> Option<abi::Schema> {
    let is_whole = schema.attribute("replicate").is_some() || origin_field(schema).is_some();
    let mut declared = declaration_of(schema);
    declared.fields.retain(|field| is_whole || field.attributes.iter().any(|(key, _)| key == "replicate"));
    declared.attributes.clear();
    declared.fields.iter_mut().for_each(|field| field.attributes.clear());
    (is_whole || !declared.fields.is_empty()).then_some(declared)
}

/// The types that travel, each bound as it does so. A replica has `None` for those that it lacks.
pub struct Catalog {
    pub components: Vec<Option<Binding>>,
    pub events: Vec<Option<EventType>>,
}

impl Catalog {
    fn new(runtime: &Runtime) -> Self {
        Self { components: runtime.origin_types().map(|it| Some(it.clone())).into(), events: Vec::new() }
    }

    /// All that travels from or to a world.
    pub fn of(runtime: &Runtime) -> Self {
        let mut catalog = Self::new(runtime);
        let owners = runtime.types().into_iter().filter_map(|handle| runtime.by_handle(handle));
        for bound in owners.filter_map(|bound| runtime.bind(travelling(bound.owner())?).ok()) {
            match bound {
                Bound::Component(component) => catalog.components.push(Some(component.binding().clone())),
                Bound::Event(event) => catalog.events.push(Some(event)),
            }
        }
        catalog
    }

    /// Binds the authority's types by name. It may set only what this world lets travel too.
    pub fn matching(runtime: &Runtime, [components, events]: &[Vec<Arc<Schema>>; 2]) -> Result<Self, Error> {
        let bind = |theirs: &Schema| {
            let found = runtime.find_type(&theirs.name).and_then(|handle| runtime.by_handle(handle));
            let Some(ours) = found.map(Bound::owner) else { return Ok(None) };
            let open = travelling(ours).ok_or_else(|| misfit(theirs, "it is not replicated here"))?;
            let key = wardian_store::member_key;
            match theirs
                .fields
                .iter()
                .find(|field| open.fields.iter().all(|it| key(&it.name) != key(&field.name)))
            {
                Some(field) => {
                    Err(misfit(theirs, &format!("there is no replicated field `{}` here", field.name)))
                }
                None => runtime.bind(declaration_of(theirs)).map(Some).map_err(|why| misfit(theirs, &why)),
            }
        };
        let mut catalog = Self::new(runtime);
        for theirs in components {
            catalog.components.push(match bind(theirs)? {
                Some(Bound::Component(component)) => Some(component.binding().clone()),
                Some(Bound::Event(_)) => return Err(misfit(theirs, "it is an event here")),
                None => None,
            });
        }
        for theirs in events {
            catalog.events.push(match bind(theirs)? {
                Some(Bound::Event(event)) => Some(event),
                Some(Bound::Component(_)) => return Err(misfit(theirs, "it is no event here")),
                None => None,
            });
        }
        Ok(catalog)
    }

    /// Those of its events that go up from replicas, or those that go down, with their places.
    pub fn events_going(&self, up: bool) -> impl Iterator<Item = (usize, &EventType)> {
        let known =
            self.events.iter().enumerate().filter_map(|(place, event)| Some((place, event.as_ref()?)));
        known.filter(move |(_, event)| origin_field(event.view().owner()).is_some() == up)
    }

    /// A committed event as it travels, with its place.
    pub fn letter(&self, heard: &wardian_world::Heard) -> Option<(usize, u64, Vec<u8>)> {
        let is_its = |event: &Option<EventType>| {
            event.as_ref().is_some_and(|it| Arc::ptr_eq(it.view().owner(), &heard.schema))
        };
        let place = self.events.iter().position(is_its)?;
        Some((place, heard.target, self.events[place].as_ref()?.view().read(&heard.row).ok()?.into_owned()))
    }
}

fn misfit(theirs: &Schema, why: &str) -> Error {
    let (name, module) = (&theirs.name, theirs.module());
    Error::new(
        Kind::Mismatch,
        format_args!("the authority's `{name}` does not fit: {why}; load the same version of `{module}`"),
    )
}
