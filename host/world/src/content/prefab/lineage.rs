//! Who inherits from whom.

use super::layer::Layer;
use super::resolver::{Fate, Resolver};
use crate::content::problem::chain;
use crate::content::text::Span;
use crate::limits::raise;

#[derive(Clone, Copy)]
struct Parent<'a> {
    prefab: usize,
    layer: &'a Layer,
    span: Span,
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    /// At this position of the path being walked.
    Open(usize),
    /// With so many ancestors.
    Done(usize),
}

/// Every prefab with its parent, parents first. Dooms those whose line of parents is broken.
pub(super) fn order(resolver: &Resolver) -> Vec<(usize, Option<usize>)> {
    let parents: Vec<_> = (0..resolver.stacks.len()).map(|prefab| parent(resolver, prefab)).collect();
    let mut visits = vec![Visit::New; parents.len()];
    let mut order = Vec::new();
    for start in 0..parents.len() {
        // A loop and not recursion, since the line is as long as a stranger likes.
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(prefab) = next {
            match visits[prefab] {
                Visit::New => {
                    visits[prefab] = Visit::Open(path.len());
                    path.push(prefab);
                    next = parents[prefab].map(|parent| parent.prefab);
                }
                Visit::Open(position) => {
                    // The module that loads last closed the cycle, so the chain starts at its file.
                    let cycle: &[usize] = &path[position..];
                    let author = |member: &usize| parents[*member].map(|parent| parent.layer.module);
                    let first = cycle.iter().copied().rev().max_by_key(author).unwrap_or(prefab);
                    refuse(
                        resolver,
                        &parents,
                        first,
                        cycle.len() + 1,
                        "prefabs inherit from each other in a cycle",
                        None,
                    );
                    cycle.iter().for_each(|member| resolver.doom(*member, Fate::Failed));
                    break;
                }
                Visit::Done(_) => break,
            }
        }
        for prefab in path.into_iter().rev() {
            let mut ancestors = 0;
            if let Some(parent) = parents[prefab] {
                resolver.follow(prefab, parent.prefab, parent.layer, parent.span);
                if let Visit::Done(above) = visits[parent.prefab] {
                    ancestors = above + 1;
                }
            }
            let limit = resolver.limits(prefab).inheritance;
            if ancestors > limit && resolver.fate(prefab) == Fate::Sound {
                let message = format!("inheritance is deeper than the limit of {limit}");
                refuse(
                    resolver,
                    &parents,
                    prefab,
                    ancestors + 1,
                    &message,
                    Some(raise("inheritance", limit)),
                );
            }
            visits[prefab] = Visit::Done(ancestors);
            order.push((prefab, parents[prefab].map(|parent| parent.prefab)));
        }
    }
    order
}

fn parent<'a>(resolver: &'a Resolver, prefab: usize) -> Option<Parent<'a>> {
    let (layer, name) = resolver.parent_in(&resolver.stacks[prefab])?;
    let layer = &resolver.layers[layer];
    let found = resolver.find(&name.text, layer, name.span);
    let found = found.map_err(|miss| resolver.lacks(prefab, &name.text, &miss, true, layer, name.span));
    Some(Parent { prefab: found.ok()?, layer, span: name.span })
}

/// Fails `prefab`, and shows `length` prefabs of the line that starts with it.
fn refuse(
    resolver: &Resolver,
    parents: &[Option<Parent>],
    prefab: usize,
    length: usize,
    message: &str,
    hint: Option<String>,
) {
    let line = std::iter::successors(Some(prefab), |child| Some(parents[*child]?.prefab));
    let names: Vec<_> = line.take(length).map(|prefab| resolver.names.full(prefab)).collect();
    if let Some(Parent { layer, span, .. }) = parents[prefab] {
        resolver
            .reporter
            .add(layer.source.error(span, format!("{message}: {}", chain(&names))).with_hint(hint));
    }
    resolver.doom(prefab, Fate::Failed);
}
