//! The `spawn` grant, for each prefab that another inherits or includes.

use std::collections::{BTreeSet, HashSet};

use super::resolver::{Fate, Resolver};
use super::{Link, Prefab};
use crate::content::Denial;
use crate::content::rights::Cause;
use crate::content::text::Span;

/// A file of the prefab `user` names the prefab `used`.
struct Use {
    user: usize,
    used: usize,
    layer: usize,
    span: Span,
}

/// Empties the slot of each prefab that uses one that it may not, and of all that use it in turn.
/// `parents` is what [`super::lineage::order`] gave.
pub(super) fn check(resolver: &Resolver, parents: &[(usize, Option<usize>)], slots: &mut [Option<Prefab>]) {
    let (mut users, mut refused) = (vec![Vec::new(); slots.len()], Vec::new());
    let indices = resolver.indices();
    for &(user, parent) in parents {
        let Some(prefab) = &slots[user] else { continue };
        let inherited = parent.zip(resolver.parent_in(&resolver.stacks[user]));
        let inherited = inherited.map(|(used, (layer, name))| Use { user, used, layer, span: name.span });
        let mut seen = HashSet::new();
        let included = prefab.entities.iter().flat_map(|entity| entity.links()).filter_map(|(link, at)| {
            let Link::Instance(id) = link else { return None };
            let (used, layer, span) = (indices[&id], at.layer, at.span);
            seen.insert((used, layer)).then_some(Use { user, used, layer, span })
        });
        for found in inherited.into_iter().chain(included) {
            users[found.used].push(user);
            // An inherited mention is checked with the ancestor that has it.
            if resolver.stacks[user].binary_search(&found.layer).is_ok()
                || parent.is_some_and(|p| slots[p].is_none())
            {
                // A parent can be lost for an include that its heir replaces.
                let like = slots[found.used].as_ref().unwrap_or(prefab);
                let verdict =
                    resolver.may_spawn(&resolver.layers[found.layer], resolver.name(found.used), like);
                refused.extend(verdict.err().map(|denial| (found, denial)));
            }
        }
    }

    let mut next: Vec<_> = refused.iter().map(|(found, _)| found.user).collect();
    while let Some(prefab) = next.pop() {
        resolver.doom(prefab, Fate::Failed);
        slots[prefab] = None;
        next.append(&mut users[prefab]);
    }
    report(resolver, &refused, slots);
}

/// A prefab that was refused may be guarded only by what it should not hold. Its users are not blamed
/// for that, or one module could have others left out.
fn report(resolver: &Resolver, refused: &[(Use, Denial)], slots: &[Option<Prefab>]) {
    let is_cause = |(found, denial): &&(Use, Denial)| {
        slots[found.used].is_some() || !matches!(denial.cause, Cause::Guarded(_))
    };
    let mut causes: Vec<_> = refused.iter().filter(is_cause).collect();
    if causes.is_empty() {
        // They refuse each other in a ring, which the module that loads last has closed.
        causes.extend(refused.iter().max_by_key(|(found, _)| resolver.layers[found.layer].module));
    }
    let mut told = BTreeSet::new();
    for (Use { used, layer, span, .. }, denial) in causes {
        if told.insert((used, layer)) {
            resolver.refuse(&resolver.layers[*layer], *span, None, denial);
        }
    }
}
