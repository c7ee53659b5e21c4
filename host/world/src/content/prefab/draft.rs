//! A prefab in the making: its parent's entities, changed by one layer after another.

use std::collections::HashMap;

use wardian_store::member_key;

use super::edit::{Edit, Key};
use super::layer::{Layer, LayerEntity, Name};
use super::references::{Scope, Siblings};
use super::resolver::{Fate, Resolver};
use super::{Link, Mention, Prefab, PrefabEntity, claims, ownership};
use crate::content::problem::quoted;
use crate::content::text::{Entry, Span};
use crate::limits::raise;

pub(super) const ROOT: &str = "root";

pub(super) struct Draft<'a, 'p> {
    resolver: &'a Resolver<'a, 'p>,
    prefab: usize,
    entities: Vec<PrefabEntity>,
    siblings: Siblings,
    /// For each entity, the layer that added it, unless it is inherited.
    makers: Vec<Option<usize>>,
    root: Option<usize>,
    /// Whether what it builds on is lost to an error. Its own files are still checked.
    orphan: bool,
    /// The layer that is being applied, and whether it is a delta.
    layer: usize,
    is_delta: bool,
    /// The delta that last set each field, by entity, component and field.
    patched: HashMap<(usize, Key, String), usize>,
}

impl<'a, 'p> Draft<'a, 'p> {
    /// `parent` has the parent's index, and the parent itself unless that was dropped.
    pub fn build(
        resolver: &'a Resolver<'a, 'p>,
        prefab: usize,
        parent: Option<(usize, Option<&Prefab>)>,
    ) -> Option<Prefab> {
        if let Some((parent, None)) = parent
            && let Some((layer, name)) = resolver.parent_in(&resolver.stacks[prefab])
        {
            resolver.follow(prefab, parent, &resolver.layers[layer], name.span);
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
            siblings: Siblings::default(),
            makers: Vec::new(),
            root: parent.map(|parent| parent.root),
            orphan: resolver.fate(prefab) == Fate::Failed,
            layer: *stack.first()?,
            is_delta: false,
            patched: HashMap::new(),
        };
        // Asked first, so that a module that is over its budget costs no walk of the parent.
        draft.charge(size_of::<Prefab>())?;
        for entity in parent.iter().flat_map(|parent| &parent.entities) {
            draft.charge(entity.cost_of_copy())?;
            draft.siblings.push(&entity.name);
            draft.entities.push(entity.clone());
            draft.makers.push(None);
        }
        let mut persisted = parent.is_none_or(|parent| parent.persisted);
        for (position, layer) in stack.iter().enumerate() {
            (draft.layer, draft.is_delta) = (*layer, position > 0);
            persisted = draft.layer().persisted.map_or(persisted, |(flag, _)| flag);
            // A delta that is over its own budget does not take another module's prefab with it.
            draft.apply().or(draft.is_delta.then_some(()))?;
        }
        let root = draft.root?;
        if parent.is_some_and(|parent| parent.entities.len() > resolver.limits(prefab).prefab_entities) {
            return draft.too_large(resolver.parent_in(stack).map(|(layer, name)| (layer, name.span))?);
        }
        claims::check(resolver, prefab, &draft.entities, &draft.makers, root)?;
        draft.credit_patcher();
        let owns_root = |(link, mention): (Link, Mention)| mention.owned && link == Link::Sibling(root);
        let root_is_owned = draft.entities.iter().flat_map(PrefabEntity::links).any(owns_root);
        let built = Prefab {
            id: recipe.id,
            name: resolver.names.full(prefab).into(),
            root,
            root_is_owned,
            custody: Default::default(),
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
            let entity = name.as_ref().map_or(self.root, |name| self.siblings.find(&name.text))?;
            let Self { resolver, prefab, orphan, .. } = *self;
            let scope = Scope {
                resolver,
                subject: prefab,
                layer: self.layer,
                siblings: &self.siblings,
                scene: None,
                orphan,
            };
            for (key, entry) in Edit(scope).apply(&mut self.entities[entity], components)? {
                self.note_patches(entity, &key, entry);
            }
        }
        Some(())
    }

    fn add_entity(&mut self, name: &str, span: Span) -> Option<usize> {
        if let Some(index) = self.siblings.find(name) {
            return Some(index);
        }
        if self.entities.len() >= self.resolver.limits(self.prefab).prefab_entities {
            return self.too_large((self.layer, span));
        }
        self.charge(4 * size_of::<PrefabEntity>() + 2 * name.len())?;
        self.siblings.push(name);
        self.entities.push(PrefabEntity::empty(name));
        self.makers.push(Some(self.layer));
        Some(self.entities.len() - 1)
    }

    fn too_large<T>(&self, (layer, span): (usize, Span)) -> Option<T> {
        let Self { resolver, prefab, .. } = *self;
        let limit = resolver.limits(prefab).prefab_entities;
        let message = format!("`{}` has more entities than the limit of {limit}", resolver.name(prefab));
        let problem = resolver.layers[layer].source.error(span, message);
        resolver.reporter.fail(problem.with_help(raise("prefab_entities", limit)))
    }

    /// What comes with a new parent is the patch's doing, and what an override restates is still the author's.
    fn credit_patcher(&mut self) {
        let Some(reshaping) = self.resolver.reshaped.get(&self.prefab) else { return };
        let patcher = self.resolver.layers[reshaping.layer].patcher();
        for component in self.entities.iter_mut().flat_map(|entity| &mut entity.components) {
            let mut mentions = component.links.iter().flat_map(|links| &links.mentions);
            let is_authored = reshaping.authored.contains(&component.component)
                && !mentions.any(|mention| reshaping.brought.contains_key(&mention.layer));
            component.patcher = component.patcher.or(patcher).filter(|_| !is_authored);
        }
    }

    fn choose_root(&mut self) -> Option<()> {
        let (layer, reporter) = (self.layer(), self.resolver.reporter);
        let first_named = layer.entities.iter().find_map(|entity| entity.name.as_ref());
        if let (None, Some(root)) = (first_named, &layer.root)
            && self.entities.is_empty()
        {
            self.add_entity(&root.text, root.span)?;
        }
        let problem = match (&layer.root, self.root.or(self.siblings.find(ROOT)), first_named) {
            (Some(Name { text, span }), ..) => {
                if let Some(root) = self.siblings.find(text) {
                    self.root = Some(root);
                    return Some(());
                }
                let hint = reporter.choices(text, self.siblings.names());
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

    /// Warns where this delta sets a field that another module's delta has set.
    fn note_patches(&mut self, entity: usize, key: &Key, component: &Entry) {
        let (layer, fields) = (self.layer(), component.value.as_object().unwrap_or_default());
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
}
