//! One set of loaded modules. A reload replaces it whole, and whoever is still using it keeps it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use indexmap::IndexMap;
use wardian_sdk::Event;
use wardian_sdk::internal::TypeInfo;
use wardian_sdk::reflect::Type;
use wardian_world::{Bound, ComponentType, EventType, Runtime, content};

use crate::sources::{Setup, Source};
use crate::types::Types;
use crate::{Error, ErrorKind, LoadError, Problem, Result};

pub(crate) struct Lineup {
    pub runtime: Runtime,
    pub types: Types,
    /// By name, in load order.
    pub sources: IndexMap<String, Source>,
    pub problems: Vec<Problem>,
    /// Shared by all lineups of one world, and so what tells one world from another.
    pub setup: Arc<Setup>,
    /// Set just before the store switches to the next one's types.
    pub is_superseded: AtomicBool,
}

impl Lineup {
    /// Keeps those of `sources` that were loaded.
    pub fn new(
        runtime: Runtime,
        types: Types,
        sources: Vec<Source>,
        problems: Vec<Problem>,
        setup: Arc<Setup>,
    ) -> Self {
        let key = |source: &Source| Arc::as_ptr(&source.candidate.package.manifest);
        let mut offered: HashMap<_, _> = sources.into_iter().map(|source| (key(&source), source)).collect();
        let loaded =
            runtime.manifests().filter_map(|it| Some((it.name.clone(), offered.remove(&Arc::as_ptr(it))?)));
        Self { sources: loaded.collect(), runtime, types, problems, setup, is_superseded: false.into() }
    }

    pub fn unless_refused(self) -> Result<Self, LoadError> {
        let is_refused = !self.setup.loader.keep_going && self.problems.iter().any(Problem::is_error);
        if is_refused { Err(self.problems.into()) } else { Ok(self) }
    }

    pub fn find_prefab(&self, name: &str) -> Result<&content::Prefab> {
        self.runtime.prefabs.find(name, None).map_err(|why| Error::of_kind(ErrorKind::NoPrefab, why))
    }

    #[inline]
    pub fn bind(&self, ty: TypeInfo) -> Result<&Bound> {
        self.types.bind(&self.runtime, ty)
    }

    pub fn by_handle(&self, ty: Type) -> Result<&Bound> {
        let foreign =
            || Error::of_kind(ErrorKind::WrongType, "the type is another world's, or no longer loaded");
        self.runtime.by_handle(ty.0).ok_or_else(foreign)
    }

    pub fn reflected(&self, ty: Type) -> Result<&ComponentType> {
        match self.by_handle(ty)? {
            Bound::Component(component) => Ok(component),
            event => {
                let message = format!("`{}` is an event, which no target has", event.owner().name);
                Err(Error::of_kind(ErrorKind::WrongType, message))
            }
        }
    }

    #[inline]
    pub fn component(&self, ty: TypeInfo) -> Result<&ComponentType> {
        match self.bind(ty)? {
            Bound::Component(component) => Ok(component),
            Bound::Event(_) => unreachable!("a type binds only to one of its own kind"),
        }
    }

    pub fn event<E: Event>(&self) -> Result<&EventType> {
        match self.bind(TypeInfo::of::<E>())? {
            Bound::Event(event) => Ok(event),
            Bound::Component(_) => unreachable!("a type binds only to one of its own kind"),
        }
    }
}
