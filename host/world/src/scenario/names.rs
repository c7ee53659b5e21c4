//! What the names and values in a step stand for.

use indexmap::IndexMap;
use wardian_abi::{SchemaKind, WORLD};
use wardian_store::Schema;

use super::Play;
use crate::content::literal::{References, lay_over};
use crate::content::quoted;
use crate::content::text::{Entry, Node, Span};
use crate::{Bound, ComponentType, EventType};

/// A row with some fields replaced, and the entries that named them.
pub(super) struct Written<'n> {
    pub row: Vec<u8>,
    pub fields: IndexMap<usize, &'n Entry>,
}

impl Play<'_, '_> {
    /// An entity that a step has named, the world, or a prefab.
    pub(super) fn target(&self, name: &str, span: Span) -> Option<u64> {
        if name.eq_ignore_ascii_case("world") {
            return Some(WORLD);
        }
        let prefab = self.venue.runtime().prefabs.lookup(name, Some(self.module)).map(|prefab| prefab.id);
        let is_entity = self.entities.contains_key(&name.to_lowercase());
        prefab.filter(|_| !is_entity).or_else(|| Names(self).entity(name, span, false))
    }

    pub(super) fn prefab(&self, name: &str, span: Span) -> Option<u64> {
        let prefabs = &self.venue.runtime().prefabs;
        let found =
            prefabs.find(name, Some(self.module)).or_else(|why| prefabs.lookup(name, None).ok_or(why));
        found.map(|prefab| prefab.id).map_err(|why| self.reporter.add(self.source.error(span, why))).ok()
    }

    /// Gives an entity the name under a step's `as`, if it has one.
    pub(super) fn name(&mut self, name: Option<&Node>, entity: u64) -> Option<()> {
        let Some(node) = name else { return Some(()) };
        match self.text(node, "a name for the entity")?.to_lowercase() {
            name if name == "world" => self.fail(node, "`world` stands for the world; choose another name"),
            name => Some(_ = self.entities.insert(name, entity)),
        }
    }

    fn bound(&self, name: &str, span: Span, kind: SchemaKind) -> Option<Bound> {
        let runtime = self.venue.runtime();
        let of_kind = || runtime.types.schemas().filter(|schema| schema.kind == kind);
        let is_called = |wanted: &str, found: &str| wanted.to_lowercase() == found.to_lowercase();
        let own = format!("{}:{name}", self.module);
        let exact = of_kind().find(|schema| is_called(name, &schema.name) || is_called(&own, &schema.name));
        let bare: Vec<_> = of_kind().filter(|schema| is_called(name, schema.short_name())).collect();
        let problem = match (exact, &bare[..]) {
            (Some(one), _) | (_, &[one]) => return runtime.by_handle(runtime.find_type(&one.name)?).cloned(),
            (_, [first, second, ..]) => {
                let message = format!("{} could be `{}` or `{}`", quoted(name), first.name, second.name);
                self.source.error(span, message).with_help("write its module too")
            }
            _ => {
                let known = of_kind()
                    .map(|schema| if name.contains(':') { &schema.name } else { schema.short_name() });
                let message = format!("there is no {} {}", kind.word(), quoted(name));
                self.source
                    .error(span, message)
                    .with_hint(self.reporter.choices(name, Vec::from_iter(known).into_iter()))
            }
        };
        self.reporter.fail(problem)
    }

    /// A component, or for the world a resource.
    pub(super) fn component(&self, name: &str, span: Span, target: u64) -> Option<ComponentType> {
        let kind = if target == WORLD { SchemaKind::Resource } else { SchemaKind::Component };
        if let Bound::Component(component) = self.bound(name, span, kind)? { Some(component) } else { None }
    }

    pub(super) fn event(&self, entry: &Entry) -> Option<EventType> {
        if let Bound::Event(event) = self.bound(&entry.key, entry.span, SchemaKind::Event)? {
            Some(event)
        } else {
            None
        }
    }

    /// `row` with the fields that `node` gives.
    pub(super) fn over<'n>(&self, row: &[u8], schema: &Schema, node: &'n Node) -> Option<Written<'n>> {
        let entries = (node.span, self.entries(node, &format!("the fields of `{}`", schema.name))?);
        let (row, fields) = lay_over((schema, row), entries, self.source, self.reporter, &mut Names(self))?;
        Some(Written { row, fields })
    }
}

struct Names<'b, 'a, 'p>(&'b Play<'a, 'p>);

impl References for Names<'_, '_, '_> {
    fn entity(&mut self, name: &str, span: Span, _owned: bool) -> Option<u64> {
        let (Play { entities, source, reporter, .. }, key) = (self.0, name.to_lowercase());
        entities.get(key.strip_prefix("this:").unwrap_or(&key)).copied().or_else(|| {
            let mut known = Vec::from_iter(entities.keys().map(String::as_str));
            known.sort_unstable();
            let problem = source.error(span, format!("no entity is called {}", quoted(name)));
            let problem = problem
                .with_help("name one with `as` in a `spawn` or `find` step; resources are under `world`");
            reporter.fail(problem.with_hint(reporter.choices(name, known.into_iter())))
        })
    }

    fn prefab(&mut self, name: &str, span: Span) -> Option<u64> {
        self.0.prefab(name, span)
    }
}
