//! Whose components a prefab holds, which decides who may spawn it and despawn its instances.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::resolver::Resolver;
use super::{Link, Prefab};
use crate::content::rights::public_level;

#[derive(Clone, Debug, Default)]
pub(super) struct Custody {
    /// The modules whose components its author, or an ancestor's, put in it.
    entrusted: BTreeSet<Box<str>>,
    /// By module, one of the components in an instance that it keeps to itself.
    guarded: BTreeMap<Box<str>, Arc<str>>,
}

impl Custody {
    /// `included` gives the prefabs that this one includes, whose custody is known.
    ///
    /// What a stranger's patch brings of its own guards nothing. Otherwise any module could keep all
    /// others from spawning a prefab, by adding a private tag to it.
    pub fn of<'a>(
        prefab: &Prefab,
        resolver: &Resolver,
        included: impl Fn(u64) -> Option<&'a Prefab>,
    ) -> Self {
        let is_own_patch = |patcher: Option<usize>, owner: &str| {
            let patcher = patcher.map(|index| &resolver.modules.packages()[index]);
            patcher.is_some_and(|patcher| !patcher.is_trusted && patcher.manifest.name == owner)
        };
        let (mut custody, mut held, mut includes) = (Self::default(), BTreeSet::new(), BTreeSet::new());
        for component in prefab.entities.iter().flat_map(|entity| &entity.components) {
            held.insert((component.component, component.patcher));
            if let Some(links) = &component.links {
                includes.extend(links.targets.iter().zip(&links.mentions).filter_map(|(link, mention)| {
                    let Link::Instance(id) = link else { return None };
                    Some((*id, resolver.layers[mention.layer].patcher().or(component.patcher)))
                }));
            }
        }
        for (component, patcher) in held {
            let schema = &resolver.components.schemas[component];
            custody.entrusted.extend(patcher.is_none().then(|| schema.module().into()));
            if public_level(schema).unwrap_or(None).is_none() && !is_own_patch(patcher, schema.module()) {
                custody.guarded.entry(schema.module().into()).or_insert_with(|| schema.name.as_str().into());
            }
        }
        for (id, patcher) in includes {
            for (owner, name) in included(id).iter().flat_map(|prefab| &prefab.custody.guarded) {
                if !is_own_patch(patcher, owner) && !custody.guarded.contains_key(owner) {
                    custody.guarded.insert(owner.clone(), name.clone());
                }
            }
        }
        custody
    }
}

impl Prefab {
    /// Whether it holds a component of `module` that its author, or an ancestor's, put there. What a
    /// delta or an override adds does not count.
    pub(crate) fn is_entrusted_to(&self, module: &str) -> bool {
        self.custody.entrusted.contains(module)
    }

    /// A component of an instance that a module other than `spawner` keeps to itself.
    pub(in crate::content) fn guarded_from(&self, spawner: &str) -> Option<&Arc<str>> {
        self.custody.guarded.iter().find(|(owner, _)| ***owner != *spawner).map(|(_, name)| name)
    }
}
