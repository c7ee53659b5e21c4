//! Ownership among a prefab's entities. The store would refuse each spawn, but could name no line.

use super::resolver::Resolver;
use super::{Link, Mention, Prefab};

/// Fails unless each entity has at most one owner, and none owns itself through others.
pub(super) fn check(resolver: &Resolver, index: usize, prefab: &Prefab) -> Option<()> {
    let name = |entity: usize| &prefab.entities[entity].name;
    let fail = |mention: Mention, message: String| {
        let problem = resolver.misused(index, mention, message);
        resolver
            .reporter
            .fail(problem.with_help("a field that only refers to an entity has the type `entity`"))
    };
    let mut owners: Vec<Option<(usize, Mention)>> = vec![None; prefab.entities.len()];
    for (owner, entity) in prefab.entities.iter().enumerate() {
        for (link, mention) in entity.links() {
            if let (Link::Sibling(owned), true) = (link, mention.owned)
                && let Some((first, _)) = owners[owned].replace((owner, mention))
            {
                let (owned, first, second) = (name(owned), name(first), name(owner));
                return fail(
                    mention,
                    format!("in `{}`, `{owned}` is owned twice: by `{first}` and by `{second}`", prefab.name),
                );
            }
        }
    }
    // Each walk upward stops at an entity that an earlier one passed, so all of them take linear time.
    let mut passed_by = vec![None; owners.len()];
    for start in 0..owners.len() {
        let mut entity = start;
        while let (None, Some((owner, mention))) = (passed_by[entity], owners[entity]) {
            passed_by[entity] = Some(start);
            if passed_by[owner] == Some(start) {
                return fail(mention, format!("in `{}`, `{}` would own itself", prefab.name, name(owner)));
            }
            entity = owner;
        }
    }
    Some(())
}

impl super::PrefabEntity {
    pub(super) fn links(&self) -> impl Iterator<Item = (Link, Mention)> {
        let links = self.components.iter().flat_map(|component| &component.links);
        links.flat_map(|links| links.targets.iter().copied().zip(links.mentions.iter().copied()))
    }
}
