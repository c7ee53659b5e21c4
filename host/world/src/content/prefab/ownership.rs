//! Ownership among a prefab's or scene's entities. The store would refuse them, but could name no line.

use super::resolver::Resolver;
use super::{Link, Mention, Prefab};

pub(super) const HELP: &str = "a field that only refers to an entity has the type `entity`";

/// One entity owns another, as a file says at `place`.
pub(super) struct Claim<P> {
    pub owner: usize,
    pub owned: usize,
    pub place: P,
}

pub(super) fn check(resolver: &Resolver, index: usize, prefab: &Prefab) -> Option<()> {
    let claims = prefab.entities.iter().enumerate().flat_map(|(owner, entity)| {
        entity.links().filter_map(move |(link, place)| match link {
            Link::Sibling(owned) if place.owned => Some(Claim { owner, owned, place }),
            _ => None,
        })
    });
    let name = |entity: usize| format!("`{}`", prefab.entities[entity].name);
    let Err((mention, flaw)) = check_forest(prefab.entities.len(), claims, name) else { return Some(()) };
    let problem = resolver.misused(index, mention, format!("in `{}`, {flaw}", prefab.name));
    resolver.reporter.fail(problem.with_help(HELP))
}

/// What is wrong with naming `included` in an owning field, if anything is.
pub(super) fn flaw_in_owning(included: &Prefab) -> Option<String> {
    let name = &included.name;
    included.root_is_owned.then(|| format!("the root of `{name}` is owned twice: here, and within `{name}`"))
}

/// Fails unless each of so many entities has at most one owner, and none owns itself through others.
pub(super) fn check_forest<P: Copy>(
    entities: usize,
    claims: impl IntoIterator<Item = Claim<P>>,
    name: impl Fn(usize) -> String,
) -> Result<(), (P, String)> {
    let mut owners: Vec<Option<(usize, P)>> = vec![None; entities];
    for Claim { owner, owned, place } in claims {
        if let Some((first, _)) = owners[owned].replace((owner, place)) {
            let [owned, first, second] = [owned, first, owner].map(&name);
            return Err((place, format!("{owned} is owned twice: by {first} and by {second}")));
        }
    }
    // Each walk upward stops at an entity that an earlier one passed, so all of them take linear time.
    let mut passed_by = vec![None; entities];
    for start in 0..entities {
        let mut entity = start;
        while let (None, Some((owner, place))) = (passed_by[entity], owners[entity]) {
            passed_by[entity] = Some(start);
            if passed_by[owner] == Some(start) {
                return Err((place, format!("{} would own itself", name(owner))));
            }
            entity = owner;
        }
    }
    Ok(())
}

impl super::PrefabEntity {
    pub(super) fn links(&self) -> impl Iterator<Item = (Link, Mention)> {
        let links = self.components.iter().flat_map(|component| &component.links);
        links.flat_map(|links| links.targets.iter().copied().zip(links.mentions.iter().copied()))
    }
}
