//! What one file does to the components of one entity.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use wardian_store::Value;

use super::components::{Meaning, stem};
use super::layer::MAIN_KEYS;
use super::references::{Gatherer, Scope};
use super::resolver::Resolver;
use super::undeclared::{self, Change};
use super::{PrefabComponent, PrefabEntity};
use crate::content::literal::{Literals, weight, without_entities};
use crate::content::problem::{listing, quoted};
use crate::content::suggest;
use crate::content::suggestion::did_you_mean;
use crate::content::text::{Entry, Span};

pub(super) struct Edit<'a, 'p>(pub Scope<'a, 'p>);

/// What tells an entity's components apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Declared(usize),
    Undeclared(String),
}

impl Edit<'_, '_> {
    /// Sets and drops the components that `entries` name, and returns those entries by what they
    /// mean. `None` is a spent budget.
    pub fn apply<'e>(
        &self,
        entity: &mut PrefabEntity,
        entries: &'e [Entry],
    ) -> Option<IndexMap<Key, &'e Entry>> {
        let (layer, reporter) = (self.0.layer(), self.0.resolver.reporter);
        self.0.charge(entity.components.len() * size_of::<PrefabComponent>())?;
        let entries = layer.source.distinct(entries, reporter, |entry| self.component_key(entry));
        let mut components: BTreeMap<_, _> =
            entity.components.iter().map(|c| (c.component, c.clone())).collect();

        let mut changes = Vec::new();
        let nulls = entries.iter().filter(|(_, entry)| entry.value.is_null());
        let nulls = nulls.map(|(key, entry)| (&*entry.key, entry.span, Some(key.clone())));
        let listed =
            layer.removed.iter().map(|name| (&*name.text, name.span, self.key(&name.text, name.span, false)));
        for (name, span, key) in listed.chain(nulls) {
            if let Some(Key::Declared(id)) = key {
                components.remove(&id);
            }
            // The parent's module may not have seen the declaration that this one sees.
            changes.push(Change::Drop { name, span, declared: !matches!(key, Some(Key::Undeclared(_))) });
        }
        for (key, &entry) in &entries {
            let Some(fields) = entry.value.as_object() else { continue };
            match *key {
                Key::Declared(id) => {
                    let merged = self.merge(id, components.get(&id), entry.span, fields)?;
                    components.extend(merged.map(|merged| (id, merged)));
                }
                Key::Undeclared(_) => changes.push(Change::Set { entry, fields }),
            }
        }
        entity.components = components.into_values().collect();
        undeclared::apply(entity, &changes, layer, self.0.resolver, self.0.orphan)?;
        Some(entries)
    }

    /// The component that an entry sets or drops, if it does.
    fn component_key(&self, Entry { key, span, value }: &Entry) -> Option<Key> {
        let (layer, reporter) = (self.0.layer(), self.0.resolver.reporter);
        if value.as_object().is_some() || (value.is_null() && !layer.flat) {
            return self.key(key, *span, !value.is_null());
        }
        let mismatch = value.mismatch(&format!("an object of fields for {}", quoted(key)));
        if !layer.flat {
            let problem = layer.source.error(value.span, mismatch);
            return reporter
                .fail(problem.with_help("`{}` keeps every default, and `null` drops the component"));
        }
        // The flat form ignores such a key. That deserves a word only if it looks like a slip.
        if layer.source.tolerant || (key.eq_ignore_ascii_case("name") && value.as_str().is_some()) {
            return None;
        }
        let help = match self.0.resolver.components.find(key, layer) {
            Meaning::Undeclared(_) => did_you_mean(suggest(key, MAIN_KEYS)?),
            _ if value.is_null() => {
                "to drop a component in the flat form, list it in `removedComponents`".into()
            }
            _ => mismatch,
        };
        reporter.fail(layer.source.warning(*span, format!("{} is ignored", quoted(key))).with_help(help))
    }

    fn key(&self, name: &str, span: Span, is_set: bool) -> Option<Key> {
        let (layer, Resolver { components, reporter, .. }) = (self.0.layer(), self.0.resolver);
        match components.find(name, layer) {
            Meaning::Declared(id) if components.is_read_only(id) => {
                let problem =
                    layer.source.error(span, format!("`{}` is read-only", components.schemas[id].name));
                let help = "the host sets it; `\"persisted\": false` keeps instances out of saves";
                reporter.fail(problem.with_help(help))
            }
            Meaning::Declared(id) if components.schemas[id].kind == wardian_abi::SchemaKind::Resource => {
                let message =
                    format!("`{}` is a resource, which only the world has", components.schemas[id].name);
                reporter.fail(layer.source.error(span, message).with_help("set it in an `init` system"))
            }
            Meaning::Declared(id) => {
                let verdict = self.0.resolver.may_write(layer, self.0.subject, id);
                verdict.map_err(|denial| self.0.resolver.refuse(layer, span, None, &denial)).ok()?;
                Some(Key::Declared(id))
            }
            Meaning::Ambiguous(ids) => {
                let all = listing(ids.iter().map(|id| components.schemas[*id].name.as_str()), "or");
                let problem =
                    layer.source.error(span, format!("the component {} could be {all}", quoted(name)));
                reporter.fail(problem.with_help("write the one you mean in full"))
            }
            Meaning::Undeclared(unseen) => {
                if is_set {
                    undeclared::warn(name, span, &unseen, layer, self.0.resolver);
                }
                Some(Key::Undeclared(stem(name)))
            }
        }
    }

    /// `old`, or the defaults, with `fields` set. The outer `None` is a spent budget, the inner an error.
    fn merge(
        &self,
        id: usize,
        old: Option<&PrefabComponent>,
        span: Span,
        fields: &[Entry],
    ) -> Option<Option<PrefabComponent>> {
        let (Resolver { components, reporter, .. }, source) = (self.0.resolver, &self.0.layer().source);
        let schema = &components.schemas[id];
        let patcher = self.0.layer().patcher().and_then(|module| old.map_or(Some(module), |old| old.patcher));
        if let Some(old) = old.filter(|_| fields.is_empty()) {
            return Some(Some(PrefabComponent { patcher, ..old.clone() }));
        }
        let mut gatherer = Gatherer { scope: self.0, found: Vec::new() };
        let start = match old.map(|old| (&old.row, &old.links)) {
            Some((_, Some(links))) => {
                gatherer.found.extend(links.targets.iter().copied().zip(links.mentions.iter().copied()));
                Ok(links.values.clone())
            }
            Some((row, None)) => schema.decode_row(row),
            // A module may declare any number as an entity's default, which must not pass for a link.
            None => {
                schema.decode_row(schema.default_row()).map(|row| row.iter().map(without_entities).collect())
            }
        };
        let refuse = |why: wardian_store::Invalid| reporter.add(source.error(span, why.to_string()));
        let Ok(mut values) = start.map_err(refuse) else { return Some(None) };
        self.0.charge(values.iter().map(cost).sum::<usize>() + 2 * size_of::<PrefabComponent>())?;

        let mut files = old.map_or_else(|| vec![None; values.len()], |old| old.files.to_vec());
        let members = components.members(id);
        let mut literals =
            Literals { schema, members, source, reporter, references: &mut gatherer, filled: 0 };
        for (index, entry) in literals.fields(fields) {
            if let Some(value) = literals.field(&schema.fields[index], &entry.value) {
                (values[index], files[index]) = (value, Some(source.file.clone()));
            }
        }
        self.0.charge(literals.filled * size_of::<Value>())?;

        let links = gatherer.finish(values);
        let (row, links) = match links.targets.is_empty() {
            true => (schema.encode_row(&links.values), None),
            false => {
                let plain: Vec<_> = links.values.iter().map(without_entities).collect();
                (
                    schema.encode_row(&links.values).and_then(|_| schema.encode_row(&plain)),
                    Some(Arc::new(links)),
                )
            }
        };
        Some(row.map_err(refuse).ok().map(|row| PrefabComponent {
            component: id,
            row: row.into(),
            links,
            files: files.into(),
            patcher,
        }))
    }
}

/// About the memory that a decoded value takes.
fn cost(value: &Value) -> usize {
    match value {
        Value::String(_) | Value::Bytes(_) => size_of::<Value>() + weight(value),
        _ => size_of::<Value>() * weight(value),
    }
}
