//! From the items of a scene's file to placements.

use std::collections::HashMap;
use std::sync::Arc;

use super::file::{self, Item};
use super::{MAX_ENTITIES, Placement, Scene, owners};
use crate::content::prefab::catalog::File;
use crate::content::prefab::edit::Edit;
use crate::content::prefab::layer::{Layer, Name};
use crate::content::prefab::references::{Scope, Siblings};
use crate::content::prefab::resolver::{Fate, Resolver};
use crate::content::prefab::{Link, Prefab, PrefabEntity, Undeclared, ownership, prefab_id};
use crate::content::problem::quoted;
use crate::content::text::{Node, Span};

/// The resolved prefabs, as all scenes look at them.
struct Stock<'a> {
    slots: &'a [Option<Prefab>],
    indices: HashMap<u64, usize>,
    /// One for each slot.
    siblings: Vec<Siblings>,
}

/// One scene in the making.
struct Placing<'a, 'p> {
    /// With no siblings, since those depend on the instance.
    scope: Scope<'a, 'p>,
    stock: &'a Stock<'a>,
    id: u64,
    undeclared: Vec<(u64, Arc<Undeclared>)>,
}

/// One for each of `files`. A scene with an error is left out, since a part of a level is of no use.
pub(in crate::content::prefab) fn resolve(
    resolver: &mut Resolver,
    files: &[File],
    slots: &[Option<Prefab>],
) -> Vec<Option<Arc<Scene>>> {
    if files.is_empty() {
        return Vec::new();
    }
    let siblings_of = |slot: &Option<Prefab>| {
        let mut siblings = Siblings::default();
        slot.iter().flat_map(|prefab| &prefab.entities).for_each(|entity| siblings.push(&entity.name));
        siblings
    };
    let stock =
        Stock { slots, indices: resolver.indices(), siblings: slots.iter().map(siblings_of).collect() };
    let resolve_one = |(subject, file): (usize, &File)| {
        let errors = resolver.reporter.errors();
        let (layer, node) = Layer::open(*file, &resolver.budget, resolver.reporter)?;
        resolver.layers.push(layer);
        let scene = build(resolver, subject, &node, &stock)?;
        (resolver.reporter.errors() == errors && resolver.fate(subject) == Fate::Sound)
            .then(|| Arc::new(scene))
    };
    (slots.len()..).zip(files).map(resolve_one).collect()
}

/// The scene of the resolver's last layer.
fn build(resolver: &Resolver, subject: usize, node: &Node, stock: &Stock) -> Option<Scene> {
    let (name, layer) = (resolver.name(subject), resolver.layers.len() - 1);
    let (items, cast) = file::read(node, &resolver.layers[layer], resolver.reporter)?;
    let siblings = &Siblings::default();
    let scope = Scope { resolver, subject, layer, siblings, scene: Some(&cast), orphan: false };
    // No prefab's name holds a slash, so no prefab has this id.
    let mut placing = Placing { scope, stock, id: prefab_id(&format!("{name}/")), undeclared: Vec::new() };

    let (mut placed, mut entities) = (Vec::new(), 0usize);
    for item in &items {
        let Some((prefab, siblings)) = placing.prefab_of(item) else {
            placing.check_orphan(item)?;
            continue;
        };
        let placement = placing.place(item, prefab, siblings)?;
        entities = entities.saturating_add(placement.instance_size.saturating_mul(item.roots.len()));
        if entities > MAX_ENTITIES {
            return resolver.reporter.fail(file::too_large(scope.layer(), item.span));
        }
        placed.push((placement, prefab));
    }
    (placed.len() == items.len()).then_some(())?;
    owners::check(scope, &items, &placed)?;

    let Placing { id, undeclared, .. } = placing;
    let placements = placed.into_iter().map(|(placement, _)| placement).collect();
    let instances = items.last().map_or(0, |last| last.roots.end);
    Some(Scene { name: name.into(), placements, instances, entities, id, cast, undeclared })
}

impl<'a> Placing<'a, '_> {
    fn prefab_of(&self, item: &Item) -> Option<(&'a Prefab, &'a Siblings)> {
        let (Scope { resolver, subject, .. }, layer) = (self.scope, self.scope.layer());
        let Name { text, span } = item.prefab.as_ref()?;
        let found = resolver.find(text, layer, *span);
        let index = found.map_err(|miss| resolver.lacks(subject, text, &miss, true, layer, *span)).ok()?;
        resolver.follow(subject, index, layer, *span);
        let prefab = self.stock.slots[index].as_ref()?;
        self.check_spawn(prefab, *span);
        Some((prefab, &self.stock.siblings[index]))
    }

    fn check_spawn(&self, prefab: &Prefab, span: Span) {
        let (resolver, layer) = (self.scope.resolver, self.scope.layer());
        if let Err(denial) = resolver.may_spawn(layer, &prefab.name, prefab) {
            resolver.refuse(layer, span, None, &denial);
        }
    }

    /// Finds the other problems of an item that has no prefab. `None` is a spent budget.
    fn check_orphan(&self, item: &Item) -> Option<()> {
        let edit = Edit(Scope { orphan: true, ..self.scope });
        item.edits
            .iter()
            .try_for_each(|(_, entries)| edit.apply(&mut PrefabEntity::empty(""), entries).map(drop))
    }

    /// `None` is a spent budget.
    fn place(&mut self, item: &Item, prefab: &Prefab, siblings: &Siblings) -> Option<Placement> {
        let (scope, reporter) = (Scope { siblings, ..self.scope }, self.scope.resolver.reporter);
        scope.charge(size_of::<Placement>())?;
        let (mut changed, mut instance_size) = (Vec::with_capacity(item.edits.len()), prefab.instance_size);
        for (name, entries) in &item.edits {
            let index = name.map_or(Some(prefab.root), |name| {
                siblings.find(&name.key).or_else(|| {
                    let message = format!("`{}` has no entity {}", prefab.name, quoted(&name.key));
                    let hint = reporter.choices(&name.key, siblings.names());
                    reporter.fail(scope.layer().source.error(name.span, message).with_hint(hint))
                })
            });
            let Some(index) = index else { continue };
            let original = &prefab.entities[index];
            scope.charge(original.cost_of_copy())?;
            let mut entity = original.clone();
            Edit(scope).apply(&mut entity, entries)?;
            if !Arc::ptr_eq(&entity.undeclared, &original.undeclared) {
                entity.kept_in_scene = Some(self.id);
                self.undeclared.push((entity.undeclared_key, entity.undeclared.clone()));
            }
            instance_size = (instance_size - self.included(original)).saturating_add(self.included(&entity));
            changed.push((index, entity));
        }
        Some(Placement { prefab: prefab.id, roots: item.roots.clone(), instance_size, changed })
    }

    /// Checks the prefabs that one entity includes, and counts their entities.
    fn included(&self, entity: &PrefabEntity) -> usize {
        let Scope { resolver, subject, .. } = self.scope;
        let sizes = entity.links().filter_map(|(link, mention)| {
            let Link::Instance(id) = link else { return None };
            let (index, layer) = (self.stock.indices[&id], &resolver.layers[mention.layer]);
            resolver.follow(subject, index, layer, mention.span);
            let included = self.stock.slots[index].as_ref()?;
            if mention.layer == self.scope.layer {
                self.check_spawn(included, mention.span);
            }
            if let Some(flaw) = mention.owned.then(|| ownership::flaw_in_owning(included)).flatten() {
                resolver.reporter.add(layer.source.error(mention.span, flaw).with_help(ownership::HELP));
            }
            Some(included.instance_size)
        });
        sizes.fold(0, usize::saturating_add)
    }
}
