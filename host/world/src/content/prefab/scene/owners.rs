//! Ownership in a scene, where an instance may also own others.

use std::collections::BTreeSet;

use super::Placement;
use super::file::{Item, with_root};
use crate::content::prefab::ownership::{Claim, HELP, check_forest};
use crate::content::prefab::references::Scope;
use crate::content::prefab::{Link, Prefab, PrefabEntity};
use crate::content::problem::quoted;

/// `placed` has one for each of `items`.
pub(super) fn check(scope: Scope, items: &[Item], placed: &[(Placement, &Prefab)]) -> Option<()> {
    let (source, reporter) = (&scope.layer().source, scope.resolver.reporter);
    let involved = involved(scope, items, placed)?;

    // The entities of the involved items are numbered one item after another.
    let (mut starts, mut total) = (Vec::new(), 0);
    for item in &involved {
        starts.push(total);
        total += placed[*item].1.entities.len();
    }
    let root_of = |item: usize| starts[involved.partition_point(|other| *other < item)] + placed[item].1.root;
    let (mut inherited, mut written) = (Vec::new(), Vec::new());
    for (&item, &start) in involved.iter().zip(&starts) {
        let (placement, prefab) = &placed[item];
        let mut entities: Vec<&PrefabEntity> = prefab.entities.iter().collect();
        placement.changed.iter().for_each(|(index, entity)| entities[*index] = entity);
        for (owner, entity) in (start..).zip(entities) {
            scope.charge(entity.cost_of_copy())?;
            for (link, mention) in entity.links().filter(|(_, mention)| mention.owned) {
                let owned = match link {
                    Link::Sibling(index) => start + index,
                    Link::Entity(root) => root_of(with_root(items, root as u32)),
                    Link::Instance(_) => continue,
                };
                match mention.layer == scope.layer {
                    true => written.push(Claim { owner, owned, place: mention.span }),
                    false => inherited.push(Claim { owner, owned, place: items[item].span }),
                }
            }
        }
    }

    let name = |number: usize| {
        let at = starts.partition_point(|start| *start <= number) - 1;
        let (item, prefab, entity) = (&items[involved[at]], placed[involved[at]].1, number - starts[at]);
        let unnamed = || format!("the `{}` on line {}", prefab.name, source.line(item.span));
        let instance = item.name.as_ref().map_or_else(unnamed, |name| quoted(&name.text));
        match entity == prefab.root {
            true => instance,
            false => format!("`{}` of {instance}", prefab.entities[entity].name),
        }
    };
    // Of two claims the later is blamed, and the prefabs are sound by themselves.
    let Err((span, flaw)) = check_forest(total, inherited.into_iter().chain(written), name) else {
        return Some(());
    };
    reporter.fail(source.error(span, flaw).with_help(HELP))
}

/// The items in which the scene itself names something in an owning field, and those that it names there.
fn involved(scope: Scope, items: &[Item], placed: &[(Placement, &Prefab)]) -> Option<Vec<usize>> {
    let mut involved = BTreeSet::new();
    for (item, (placement, _)) in placed.iter().enumerate() {
        let links = placement.changed.iter().flat_map(|(_, entity)| entity.links());
        for (link, mention) in links.filter(|(_, mention)| mention.owned && mention.layer == scope.layer) {
            match (link, placement.roots.len()) {
                (Link::Instance(_), _) => {}
                (Link::Sibling(_), _) => involved.extend([item]),
                (Link::Entity(root), 1) => involved.extend([item, with_root(items, root as u32)]),
                (Link::Entity(_), count) => {
                    let message =
                        format!("an instance can have one owner, and `count` gives this one {count}");
                    let problem = scope.layer().source.error(mention.span, message);
                    let help = "name a prefab here, and each owner gets an instance of its own";
                    return scope.resolver.reporter.fail(problem.with_help(help));
                }
            }
        }
    }
    Some(involved.into_iter().collect())
}
