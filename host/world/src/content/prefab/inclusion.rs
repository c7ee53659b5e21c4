//! Prefabs that spawn other prefabs: an instance must be finite, and of a bounded size.

use std::collections::HashMap;

use wardian_store::MAX_DEPTH;

use super::custody::Custody;
use super::resolver::{Fate, Resolver};
use super::{Link, Mention, Prefab, ownership};
use crate::content::problem::chain;
use crate::limits::raise;

const HELP: &str = "an entity field spawns the prefab that it names, and a `prefab` field only refers to it";

/// All the mentions of one prefab in another.
struct Include {
    prefab: usize,
    times: usize,
    first: Mention,
    /// The first in an owning field.
    owning: Option<Mention>,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    entities: usize,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    /// At this position of the path being walked.
    Open(usize),
    Done(Extent),
}

struct Walk<'a, 'p> {
    resolver: &'a Resolver<'a, 'p>,
    includes: Vec<Vec<Include>>,
    visits: Vec<Visit>,
}

/// Sets each prefab's instance size and custody, and empties the slots of those that cannot be spawned.
pub(super) fn check(resolver: &Resolver, slots: &mut [Option<Prefab>]) {
    let indices = resolver.indices();
    let includes = slots.iter().map(|slot| slot.as_ref().map(|p| includes(p, &indices)).unwrap_or_default());
    let mut walk = Walk { resolver, includes: includes.collect(), visits: vec![Visit::New; slots.len()] };
    for start in 0..slots.len() {
        // Each prefab on the path, and how many of its includes have been entered.
        let mut path = Vec::new();
        walk.enter(start, &mut path);
        while let Some((prefab, entered)) = path.last_mut() {
            let prefab = *prefab;
            if let Some(include) = walk.includes[prefab].get(*entered) {
                *entered += 1;
                walk.enter(include.prefab, &mut path);
                continue;
            }
            path.pop();
            walk.check_owning(prefab, slots);
            let size = walk.leave(prefab, slots[prefab].as_ref().map_or(0, |built| built.entities.len()));
            let kept = slots[prefab].take().filter(|_| resolver.fate(prefab) == Fate::Sound);
            slots[prefab] = kept.map(|built| {
                let custody = Custody::of(&built, resolver, |id| slots[indices[&id]].as_ref()).into();
                Prefab { instance_size: size, custody, ..built }
            });
        }
    }
}

fn includes(prefab: &Prefab, indices: &HashMap<u64, usize>) -> Vec<Include> {
    let mut includes = indexmap::IndexMap::new();
    for (link, first) in prefab.entities.iter().flat_map(|entity| entity.links()) {
        if let Link::Instance(id) = link {
            let include = includes.entry(id).or_insert_with(|| Include {
                prefab: indices[&id],
                times: 0,
                first,
                owning: None,
            });
            include.times += 1;
            include.owning = include.owning.or(first.owned.then_some(first));
        }
    }
    includes.into_values().collect()
}

impl Walk<'_, '_> {
    fn enter(&mut self, prefab: usize, path: &mut Vec<(usize, usize)>) {
        match self.visits[prefab] {
            Visit::New => {
                self.visits[prefab] = Visit::Open(path.len());
                path.push((prefab, 0));
            }
            // One cycle per tangle is enough: showing each would cost the square of its size.
            Visit::Open(position) if self.resolver.fate(prefab) == Fate::Sound => {
                // The module that loads last closed the cycle, so the chain starts at its file.
                let mention = |(member, entered): (usize, usize)| self.includes[member][entered - 1].first;
                let mut cycle = path[position..].to_vec();
                let author = |at: &usize| self.resolver.layers[mention(cycle[*at]).layer].module;
                let start = (0..cycle.len()).rev().max_by_key(author).unwrap_or(0);
                cycle.rotate_left(start);
                let members: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|(member, _)| *member).collect();
                let mention = mention(cycle[0]);
                self.refuse(mention, "prefabs include each other in a cycle", HELP, &members);
                // All that lead here will fail, and failing them now keeps their other cycles quiet.
                let leading = path.iter().rev().map(|(member, _)| *member);
                for member in leading.take_while(|member| self.resolver.fate(*member) == Fate::Sound) {
                    self.resolver.doom(member, Fate::Failed);
                }
            }
            Visit::Open(_) | Visit::Done(_) => {}
        }
    }

    fn check_owning(&self, prefab: usize, slots: &[Option<Prefab>]) {
        let flaw_of = |include: &Include| {
            Some((include.owning?, ownership::flaw_in_owning(slots[include.prefab].as_ref()?)?))
        };
        if self.resolver.fate(prefab) == Fate::Sound
            && let Some((mention, flaw)) = self.includes[prefab].iter().find_map(flaw_of)
        {
            let message = format!("in `{}`, {flaw}", self.resolver.name(prefab));
            self.resolver
                .reporter
                .add(self.resolver.misused(prefab, mention, message).with_help(ownership::HELP));
            self.resolver.doom(prefab, Fate::Failed);
        }
    }

    /// Measures a prefab whose includes have all been visited, and gives the size of an instance.
    fn leave(&mut self, prefab: usize, own_entities: usize) -> usize {
        let mut extent = Extent { entities: own_entities, depth: 0 };
        for include in &self.includes[prefab] {
            let Mention { layer, span, .. } = include.first;
            self.resolver.follow(prefab, include.prefab, &self.resolver.layers[layer], span);
            extent.entities = extent.entities.saturating_add(self.size(include));
            extent.depth = extent.depth.max(self.extent(include).depth + 1);
        }
        if self.resolver.fate(prefab) == Fate::Sound {
            let (name, limit) = (self.resolver.name(prefab), self.resolver.limits(prefab).prefab_entities);
            if extent.entities > limit {
                let message = format!(
                    "an instance of `{name}` has {} entities, and the limit is {limit}",
                    extent.entities
                );
                let help = format!("{HELP}; {}", raise("prefab_entities", limit));
                self.refuse_along(prefab, &message, &help, |include| self.size(include));
            } else if extent.depth > MAX_DEPTH {
                let message = format!("`{name}` includes prefabs deeper than the limit of {MAX_DEPTH}");
                self.refuse_along(prefab, &message, HELP, |include| self.extent(include).depth);
            }
        }
        self.visits[prefab] = Visit::Done(extent);
        extent.entities
    }

    fn extent(&self, include: &Include) -> Extent {
        match self.visits[include.prefab] {
            Visit::Done(extent) => extent,
            Visit::New | Visit::Open(_) => Extent::default(),
        }
    }

    fn size(&self, include: &Include) -> usize {
        self.extent(include).entities.saturating_mul(include.times)
    }

    /// Fails a prefab, and shows the chain of the includes that `measure` most.
    fn refuse_along(&self, prefab: usize, message: &str, help: &str, measure: impl Fn(&Include) -> usize) {
        // The search gives up where it would be slow, and the chain is then shorter.
        let heaviest = |prefab: usize| {
            let includes = &self.includes[prefab];
            let search = self.resolver.reporter.may_compare(includes.len());
            search.then(|| includes.iter().max_by_key(|include| measure(include))).flatten()
        };
        if let Some(first) = self.includes[prefab].iter().max_by_key(|include| measure(include)) {
            let below = std::iter::successors(Some(first.prefab), |prefab| Some(heaviest(*prefab)?.prefab));
            self.refuse(first.first, message, help, &[prefab].into_iter().chain(below).collect::<Vec<_>>());
        }
        self.resolver.doom(prefab, Fate::Failed);
    }

    fn refuse(&self, mention: Mention, message: &str, help: &str, prefabs: &[usize]) {
        let names: Vec<_> = prefabs.iter().map(|prefab| self.resolver.names.full(*prefab)).collect();
        let problem = self.resolver.misused(prefabs[0], mention, format!("{message}: {}", chain(&names)));
        self.resolver.reporter.add(problem.with_help(help));
    }
}
