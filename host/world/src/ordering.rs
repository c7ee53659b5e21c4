//! Puts systems or handlers in one order that meets their `before` and `after`.
//!
//! A topological sort would let one module's constraints swap two others' functions. So modules
//! are placed one at a time, each after those that it names, and placing one only ever inserts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};

/// `first` runs before `second`. Items are numbered in the order that they have without constraints.
#[derive(Clone, Copy)]
pub(crate) struct Constraint {
    pub first: usize,
    pub second: usize,
    /// Whichever of the two asked for it.
    pub asker: usize,
}

/// Constraints that cannot all be met.
#[derive(Debug, PartialEq)]
pub(crate) struct Cycle {
    pub module: usize,
    /// Each has to run before the next, and the last is the first again.
    pub items: Vec<usize>,
}

/// The items in order, without those of the modules that have a cycle. `modules` has each item's.
pub(crate) fn order(modules: &[usize], constraints: &[Constraint]) -> (Vec<usize>, Vec<Cycle>) {
    let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
    for (item, module) in modules.iter().enumerate() {
        groups.entry(*module).or_default().items.push(item);
    }
    for constraint in constraints {
        let (first, second) = (modules[constraint.first], modules[constraint.second]);
        for module in BTreeSet::from([first, second]) {
            groups.entry(module).or_default().constraints.push(*constraint);
        }
        groups.entry(modules[constraint.asker]).or_default().names.extend([first, second]);
    }

    let (mut placed, mut cycles) = (Vec::new(), Vec::new());
    for module in named_first(&groups) {
        match groups[&module].insert_into(&placed) {
            Ok(merged) => placed = merged,
            Err(items) => cycles.push(Cycle { module, items }),
        }
    }
    (placed.iter().map(|placed| placed.item).collect(), cycles)
}

/// The modules, each after those that it names. Of two that name each other, the later to load
/// comes last, and so has to give way.
fn named_first(groups: &BTreeMap<usize, Group>) -> Vec<usize> {
    // A module reaches more than any that it names one way, and being named changes nothing for it.
    let reach = |module: &usize| {
        let (mut seen, mut waiting) = (BTreeSet::from([*module]), vec![*module]);
        while let Some(next) = waiting.pop() {
            waiting.extend(groups[&next].names.iter().filter(|named| seen.insert(**named)));
        }
        seen.len()
    };
    let mut order = Vec::from_iter(groups.keys().copied());
    order.sort_by_cached_key(reach);
    order
}

/// One module's part.
#[derive(Default)]
struct Group {
    items: Vec<usize>,
    constraints: Vec<Constraint>,
    names: BTreeSet<usize>,
}

#[derive(Clone, Copy)]
struct Placed {
    item: usize,
    /// Never falls along the list: an item that was moved takes its neighbour's. That keeps it
    /// from bending where later modules' items go.
    rank: usize,
}

/// One of the module's items, while its place is worked out.
#[derive(Default)]
struct Node {
    item: usize,
    rank: usize,
    /// The module's own items that follow this one, and whether this one asked for that.
    followers: Vec<(usize, bool)>,
    /// It goes in front of `placed[slot]`, where `earliest <= slot <= latest`.
    slot: usize,
    earliest: usize,
    latest: usize,
}

impl Group {
    fn insert_into(&self, placed: &[Placed]) -> Result<Vec<Placed>, Vec<usize>> {
        let mut nodes = self.nodes(placed);
        for index in sort(&nodes)?.into_iter().rev() {
            for (follower, asked) in nodes[index].followers.clone() {
                nodes[index].latest = nodes[index].latest.min(nodes[follower].latest);
                if asked {
                    nodes[index].rank = nodes[index].rank.min(nodes[follower].rank);
                }
            }
        }
        let mut order = sort(&nodes)?;
        for &index in &order {
            let node = &mut nodes[index];
            if node.earliest > node.latest {
                let (after, before) = (placed[node.earliest - 1].item, placed[node.latest].item);
                let mut cycle = vec![node.item, before, after, node.item];
                cycle.dedup();
                return Err(cycle);
            }
            let natural = placed.partition_point(|other| other.rank <= node.rank);
            node.slot = natural.max(node.slot).clamp(node.earliest, node.latest);
            let slot = node.slot;
            for (follower, _) in nodes[index].followers.clone() {
                nodes[follower].slot = nodes[follower].slot.max(slot);
            }
        }

        order.sort_by_key(|index| nodes[*index].slot);
        let (mut merged, mut copied) = (Vec::<Placed>::new(), 0);
        for Node { item, rank, slot, .. } in order.iter().map(|index| &nodes[*index]) {
            merged.extend(&placed[std::mem::replace(&mut copied, *slot)..*slot]);
            let lowest = merged.last().map_or(0, |before| before.rank);
            let highest = placed.get(*slot).map_or(usize::MAX, |after| after.rank);
            merged.push(Placed { item: *item, rank: (*rank).clamp(lowest, highest) });
        }
        merged.extend(&placed[copied..]);
        Ok(merged)
    }

    fn nodes(&self, placed: &[Placed]) -> Vec<Node> {
        let node = |item: &usize| Node { item: *item, rank: *item, latest: placed.len(), ..Node::default() };
        let mut nodes: Vec<_> = self.items.iter().map(node).collect();
        let positions: HashMap<_, _> = match self.constraints.is_empty() {
            true => HashMap::new(),
            false => placed.iter().enumerate().map(|(at, placed)| (placed.item, at)).collect(),
        };
        for Constraint { first, second, asker } in &self.constraints {
            match (self.items.binary_search(first), self.items.binary_search(second)) {
                (Ok(own), Ok(follower)) => nodes[own].followers.push((follower, asker == first)),
                (Ok(own), _) => {
                    nodes[own].latest =
                        positions.get(second).map_or(usize::MAX, |at| *at).min(nodes[own].latest);
                }
                (_, Ok(own)) => {
                    nodes[own].earliest =
                        positions.get(first).map_or(0, |at| at + 1).max(nodes[own].earliest);
                }
                _ => {}
            }
        }
        nodes
    }
}

/// The nodes, each before its followers and otherwise by rank, or else a cycle of their items.
fn sort(nodes: &[Node]) -> Result<Vec<usize>, Vec<usize>> {
    let mut leaders = vec![0; nodes.len()];
    nodes.iter().flat_map(|node| &node.followers).for_each(|(follower, _)| leaders[*follower] += 1);
    let key = |index: usize| Reverse((nodes[index].rank, index));
    let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(|index| leaders[*index] == 0).map(key).collect();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(Reverse((_, index))) = ready.pop() {
        order.push(index);
        for (follower, _) in &nodes[index].followers {
            leaders[*follower] -= 1;
            ready.extend((leaders[*follower] == 0).then(|| key(*follower)));
        }
    }
    if order.len() == nodes.len() {
        return Ok(order);
    }

    // Each node that is left has a leader that is left, so walking back must come round.
    let left = nodes.iter().enumerate().filter(|(index, _)| leaders[*index] > 0);
    let leader: BTreeMap<_, _> = left
        .flat_map(|(index, node)| node.followers.iter().map(move |(follower, _)| (*follower, index)))
        .collect();
    let (mut path, mut seen) = (Vec::new(), BTreeSet::new());
    let mut next = leader.keys().next();
    while let Some(&index) = next {
        path.push(nodes[index].item);
        next = leader.get(&index).filter(|_| seen.insert(index));
    }
    let start = path.iter().position(|item| Some(item) == path.last());
    Err(path.drain(start.unwrap_or(0)..).rev().collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn before(asker: usize, other: usize) -> Constraint {
        Constraint { first: asker, second: other, asker }
    }

    fn after(asker: usize, other: usize) -> Constraint {
        Constraint { first: other, second: asker, asker }
    }

    #[test]
    fn only_the_item_that_asks_is_moved() {
        assert_eq!(order(&[0, 1, 2], &[before(2, 0)]).0, [2, 0, 1]);
        assert_eq!(order(&[0, 1, 2], &[after(0, 2)]).0, [1, 2, 0]);
        assert_eq!(order(&[0, 0, 0], &[before(2, 0)]).0, [2, 0, 1]);
        assert_eq!(order(&[0, 0, 0], &[after(0, 2)]).0, [1, 2, 0]);
    }

    #[test]
    fn two_modules_may_agree_on_their_order() {
        assert_eq!(order(&[0, 1], &[after(0, 1), before(1, 0)]), (vec![1, 0], vec![]));
    }

    #[test]
    fn a_module_that_would_swap_two_others_fails_alone() {
        let (items, cycles) = order(&[0, 1, 2], &[after(0, 2), before(0, 1)]);
        assert_eq!((items, cycles), (vec![1, 2], vec![Cycle { module: 0, items: vec![0, 1, 2, 0] }]));
    }

    #[test]
    fn of_two_modules_that_disagree_the_later_fails() {
        let (items, cycles) = order(&[0, 1], &[after(0, 1), after(1, 0)]);
        assert_eq!((items, cycles), (vec![0], vec![Cycle { module: 1, items: vec![1, 0, 1] }]));
    }

    #[test]
    fn a_cycle_within_a_module_is_spelt_out() {
        let (items, cycles) = order(&[0, 0, 0, 0], &[before(1, 2), before(2, 3), before(3, 1), after(0, 1)]);
        assert_eq!((items, cycles), (vec![], vec![Cycle { module: 0, items: vec![1, 2, 3, 1] }]));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::with_cases(20_000)
        })]

        #[test]
        fn constraints_are_met_and_a_newcomer_never_reorders_the_others(
            modules in prop::collection::vec(0..4usize, 8),
            wishes in prop::collection::vec((0..8usize, 0..8usize, any::<bool>()), 0..5),
            newcomer in 0..4usize,
        ) {
            let wishes = wishes.into_iter().filter(|(a, b, _)| modules[*b] != newcomer || modules[*a] == newcomer);
            let all: Vec<_> = wishes.map(|(a, b, first)| if first { before(a, b) } else { after(a, b) }).collect();
            let (items, _) = order(&modules, &all);
            let at = |item| items.iter().position(|placed| *placed == item);
            for constraint in &all {
                prop_assert!(at(constraint.first).zip(at(constraint.second)).is_none_or(|(a, b)| a < b));
            }

            let others: Vec<_> = all.iter().copied().filter(|c| modules[c.asker] != newcomer).collect();
            let without_newcomer = |items: &[usize]| -> Vec<usize> {
                items.iter().copied().filter(|item| modules[*item] != newcomer).collect()
            };
            prop_assert_eq!(without_newcomer(&items), without_newcomer(&order(&modules, &others).0));
        }
    }
}
