//! What a patch may own. Whoever owns an entity can despawn it, so that is only what the patch adds.

use super::resolver::Resolver;
use super::{Link, PrefabEntity};

/// `makers` has the layer that added each entity, unless that is inherited.
pub(super) fn check(
    resolver: &Resolver,
    prefab: usize,
    entities: &[PrefabEntity],
    makers: &[Option<usize>],
    root: usize,
) -> Option<()> {
    let (stack, layers) = (&resolver.stacks[prefab], &resolver.layers);
    let brought = resolver.reshaped.get(&prefab).map(|reshaping| &reshaping.brought);
    for (link, mention) in entities.iter().flat_map(PrefabEntity::links) {
        let (Link::Sibling(owned), true) = (link, mention.owned) else { continue };
        let (patch, span) = match brought.and_then(|brought| brought.get(&mention.layer)) {
            Some(patch) => (&layers[*patch], layers[*patch].parent.as_ref().map(|name| name.span)),
            None if stack.binary_search(&mention.layer).is_err() => continue,
            None if makers[owned] == Some(mention.layer) && owned != root => continue,
            None => (&layers[mention.layer], Some(mention.span)),
        };
        if patch.patcher().is_some()
            && let Err(denial) = resolver.may_patch(patch, prefab)
        {
            let deed = format!("this gives the entity `{}` an owner", entities[owned].name);
            resolver.refuse(patch, span.unwrap_or_default(), Some(deed), &denial);
            return None;
        }
    }
    Some(())
}
