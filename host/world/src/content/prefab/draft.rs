//! A prefab in the making: its parent's entities, changed by one layer after another.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wardian_store::{Value, member_key};

use super::components::{Meaning, stem};
use super::inclusion::MAX_ENTITIES;
use super::layer::{Layer, LayerEntity, MAIN_KEYS, Name};
use super::references::Linker;
use super::resolver::{Fate, Resolver};
use super::undeclared::{self, Change};
use super::{Prefab, PrefabComponent, PrefabEntity, ownership};
use crate::content::literal::{Literals, weight, without_entities};
use crate::content::problem::{listing, quoted};
use crate::content::suggest;
use crate::content::suggestion::did_you_mean;
use crate::content::text::{Entry, Span};

const ROOT: &str = "root";

pub(super) struct Draft<'a, 'p> {
    resolver: &'a Resolver<'a, 'p>,
    prefab: usize,
    entities: Vec<PrefabEntity>,
    /// The entities by name in lower case.
    siblings: HashMap<String, usize>,
    root: Option<usize>,
    /// Whether what it builds on is lost to an error. Its own files are still checked.
    orphan: bool,
    /// The layer that is being applied, and whether it is a delta.
    layer: usize,
    is_delta: bool,
    /// The delta that last set each field, by entity, component and field.
    patched: HashMap<(usize, Key, String), usize>,
}

/// What tells an entity's components apart.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Declared(usize),
    Undeclared(String),
}

impl<'a, 'p> Draft<'a, 'p> {
    /// `parent` has the parent's index, and the parent itself unless that was dropped.
    pub fn build(
        resolver: &'a Resolver<'a, 'p>,
        prefab: usize,
        parent: Option<(usize, Option<&Prefab>)>,
    ) -> Option<Prefab> {
        let layers = || resolver.stacks[prefab].iter().map(|index| (*index, &resolver.layers[*index]));
        if let Some((parent, None)) = parent
            && let Some((layer, name)) =
                layers().rev().find_map(|(_, layer)| Some((layer, layer.parent.as_ref()?)))
        {
            resolver.follow(prefab, parent, layer, name.span);
        }
        if resolver.fate(prefab) == Fate::LeftOut {
            return None;
        }
        let built = Self::apply_all(resolver, prefab, parent.and_then(|(_, parent)| parent));
        if built.is_none() {
            resolver.doom(prefab, Fate::Failed);
        }
        built.filter(|_| resolver.fate(prefab) == Fate::Sound)
    }

    fn apply_all(resolver: &'a Resolver<'a, 'p>, prefab: usize, parent: Option<&Prefab>) -> Option<Prefab> {
        let (recipe, stack) = (&resolver.recipes[prefab], &resolver.stacks[prefab]);
        let mut draft = Self {
            resolver,
            prefab,
            entities: Vec::new(),
            siblings: HashMap::new(),
            root: parent.map(|parent| parent.root),
            orphan: resolver.fate(prefab) == Fate::Failed,
            layer: *stack.first()?,
            is_delta: false,
            patched: HashMap::new(),
        };
        // Asked first, so that a module that is over its budget costs no walk of the parent.
        draft.charge(size_of::<Prefab>())?;
        for entity in parent.iter().flat_map(|parent| &parent.entities) {
            let links: usize =
                entity.components.iter().flat_map(|c| &c.links).map(|links| links.targets.len()).sum();
            let components = entity.components.len() * size_of::<PrefabComponent>();
            // Links are shared, but each heir's are walked again.
            draft.charge(2 * (size_of::<PrefabEntity>() + entity.name.len()) + components + 16 * links)?;
            draft.siblings.insert(entity.name.to_lowercase(), draft.entities.len());
            draft.entities.push(entity.clone());
        }
        let mut persisted = parent.is_none_or(|parent| parent.persisted);
        for (position, layer) in stack.iter().enumerate() {
            (draft.layer, draft.is_delta) = (*layer, position > 0);
            persisted = draft.layer().persisted.unwrap_or(persisted);
            // A delta that is over its own budget does not take another module's prefab with it.
            draft.apply().or(draft.is_delta.then_some(()))?;
        }
        let built = Prefab {
            id: recipe.id,
            name: resolver.names.full(prefab).into(),
            root: draft.root?,
            persisted,
            instance_size: draft.entities.len(),
            entities: draft.entities,
            file: recipe.base.name(),
        };
        ownership::check(resolver, prefab, &built).map(|()| built)
    }

    fn layer(&self) -> &'a Layer {
        &self.resolver.layers[self.layer]
    }

    fn charge(&self, bytes: usize) -> Option<()> {
        self.resolver.budget.charge(self.layer().module, &self.layer().source.file, bytes)
    }

    fn apply(&mut self) -> Option<()> {
        let layer = self.layer();
        // All entities come first, since a field may name one that is further down.
        for Name { text, span } in layer.entities.iter().flat_map(|entity| &entity.name) {
            self.add_entity(text, *span)?;
        }
        self.choose_root()?;
        for LayerEntity { name, components } in &layer.entities {
            let entity = name
                .as_ref()
                .map_or(self.root, |name| self.siblings.get(&name.text.to_lowercase()).copied())?;
            self.apply_entity(entity, components)?;
        }
        Some(())
    }

    fn add_entity(&mut self, name: &str, span: Span) -> Option<usize> {
        let key = name.to_lowercase();
        if let Some(index) = self.siblings.get(&key) {
            return Some(*index);
        }
        if self.entities.len() == MAX_ENTITIES {
            let prefab = self.resolver.names.full(self.prefab);
            let message = format!("`{prefab}` has more entities than the limit of {MAX_ENTITIES}");
            return self.resolver.reporter.fail(self.layer().source.error(span, message));
        }
        self.charge(4 * size_of::<PrefabEntity>() + 2 * name.len())?;
        self.siblings.insert(key, self.entities.len());
        self.entities.push(PrefabEntity {
            name: name.into(),
            components: Vec::new(),
            undeclared: Arc::default(),
            provenance: Arc::default(),
        });
        Some(self.entities.len() - 1)
    }

    fn choose_root(&mut self) -> Option<()> {
        let (layer, reporter) = (self.layer(), self.resolver.reporter);
        let first_named = layer.entities.iter().find_map(|entity| entity.name.as_ref());
        if let (None, Some(root)) = (first_named, &layer.root)
            && self.entities.is_empty()
        {
            self.add_entity(&root.text, root.span)?;
        }
        let problem = match (&layer.root, self.root.or(self.siblings.get(ROOT).copied()), first_named) {
            (Some(Name { text, span }), ..) => {
                if let Some(root) = self.siblings.get(&text.to_lowercase()) {
                    self.root = Some(*root);
                    return Some(());
                }
                let hint = reporter.choices(text, self.entities.iter().map(|entity| entity.name.as_str()));
                layer
                    .source
                    .error(*span, format!("the root {} is none of the entities", quoted(text)))
                    .with_hint(hint)
            }
            (None, None, Some(Name { text, span })) => layer
                .source
                .error(*span, "expected an entity called `root`, found none")
                .with_help(format!("rename one, or add `\"root\": \"{text}\"` beside `entities`")),
            (None, root, _) => {
                self.root = Some(root.or_else(|| self.add_entity(ROOT, Span::default()))?);
                return Some(());
            }
        };
        if !self.orphan {
            reporter.add(problem);
        }
        // Any root will do for finding the file's other problems.
        self.root.get_or_insert(0);
        Some(())
    }

    fn apply_entity(&mut self, entity: usize, entries: &'a [Entry]) -> Option<()> {
        let (layer, reporter) = (self.layer(), self.resolver.reporter);
        self.charge(self.entities[entity].components.len() * size_of::<PrefabComponent>())?;
        let entries = layer.source.distinct(entries, reporter, |entry| self.component_key(entry));
        let mut components: BTreeMap<_, _> =
            self.entities[entity].components.iter().map(|c| (c.component, c.clone())).collect();

        let mut changes = Vec::new();
        let nulls =
            entries.values().filter(|entry| entry.value.is_null()).map(|entry| (&*entry.key, entry.span));
        for (name, span) in layer.removed.iter().map(|name| (name.text.as_str(), name.span)).chain(nulls) {
            let key = self.key(name, span, false);
            if let Some(Key::Declared(id)) = key {
                components.remove(&id);
            }
            // The parent's module may not have seen the declaration that this one sees.
            changes.push(Change::Drop { name, span, declared: !matches!(key, Some(Key::Undeclared(_))) });
        }
        for (key, entry) in entries {
            let Some(fields) = entry.value.as_object() else { continue };
            self.note_patches(entity, &key, entry, fields);
            match key {
                Key::Declared(id) => {
                    let merged = self.merge(id, components.get(&id), entry.span, fields)?;
                    components.extend(merged.map(|merged| (id, merged)));
                }
                Key::Undeclared(_) => changes.push(Change::Set { entry, fields }),
            }
        }
        self.entities[entity].components = components.into_values().collect();
        undeclared::apply(&mut self.entities[entity], &changes, layer, self.resolver, self.orphan)
    }

    /// The component that an entry sets or drops, if it does.
    fn component_key(&self, Entry { key, span, value }: &Entry) -> Option<Key> {
        let (layer, reporter) = (self.layer(), self.resolver.reporter);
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
        let help = match self.resolver.components.find(key, layer) {
            Meaning::Undeclared(_) => did_you_mean(suggest(key, MAIN_KEYS)?),
            _ if value.is_null() => {
                "to drop a component in the flat form, list it in `removedComponents`".into()
            }
            _ => mismatch,
        };
        reporter.fail(layer.source.warning(*span, format!("{} is ignored", quoted(key))).with_help(help))
    }

    fn key(&self, name: &str, span: Span, is_set: bool) -> Option<Key> {
        let (layer, Resolver { components, reporter, .. }) = (self.layer(), self.resolver);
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
            Meaning::Declared(id) => Some(Key::Declared(id)),
            Meaning::Ambiguous(ids) => {
                let all = listing(ids.iter().map(|id| components.schemas[*id].name.as_str()), "or");
                let problem =
                    layer.source.error(span, format!("the component {} could be {all}", quoted(name)));
                reporter.fail(problem.with_help("write the one you mean in full"))
            }
            Meaning::Undeclared(unseen) => {
                if is_set {
                    undeclared::warn(name, span, &unseen, layer, self.resolver);
                }
                Some(Key::Undeclared(stem(name)))
            }
        }
    }

    /// Warns where this delta sets a field that another module's delta has set.
    fn note_patches(&mut self, entity: usize, key: &Key, component: &Entry, fields: &[Entry]) {
        let layer = self.layer();
        for field in fields.iter().filter(|_| self.is_delta) {
            // A name's length is the author's choice, and it is copied here for each field.
            if self.charge(component.key.len() + 128).is_none() {
                return;
            }
            let earlier = self.patched.insert((entity, key.clone(), member_key(&field.key)), self.layer);
            if let Some(earlier) =
                earlier.map(|index| &self.resolver.layers[index]).filter(|e| e.module != layer.module)
            {
                let [first, last] =
                    [earlier, layer].map(|l| &self.resolver.modules.packages()[l.module].manifest.name);
                let (what, prefab) = (
                    quoted(&format!("{}.{}", component.key, field.key)),
                    self.resolver.names.full(self.prefab),
                );
                let message = format!(
                    "`{first}` and `{last}` both patch {what} of `{prefab}`; `{last}` loads later and wins"
                );
                let help = format!("the other patch is `{}`", earlier.source.file);
                self.resolver.reporter.add(layer.source.warning(field.span, message).with_help(help));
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
        let (Resolver { components, reporter, .. }, source) = (self.resolver, &self.layer().source);
        let schema = &components.schemas[id];
        if old.is_some() && fields.is_empty() {
            return Some(old.cloned());
        }
        let mut linker = Linker {
            resolver: self.resolver,
            prefab: self.prefab,
            layer: self.layer,
            entities: &self.entities,
            siblings: &self.siblings,
            orphan: self.orphan,
            found: Vec::new(),
        };
        let start = match old.map(|old| (&old.row, &old.links)) {
            Some((_, Some(links))) => {
                linker.found.extend(links.targets.iter().copied().zip(links.mentions.iter().copied()));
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
        self.charge(values.iter().map(cost).sum::<usize>() + 2 * size_of::<PrefabComponent>())?;

        let mut files = old.map_or_else(|| vec![None; values.len()], |old| old.files.to_vec());
        let members = components.members(id);
        let mut literals = Literals { schema, members, source, reporter, references: &mut linker, filled: 0 };
        for (index, entry) in literals.fields(fields) {
            if let Some(value) = literals.field(&schema.fields[index], &entry.value) {
                (values[index], files[index]) = (value, Some(source.file.clone()));
            }
        }
        self.charge(literals.filled * size_of::<Value>())?;

        let links = linker.finish(values);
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
