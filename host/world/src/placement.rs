//! Finds the place of each system, group or handler in a tree whose siblings order themselves.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::content::{chain, did_you_mean, suggest};
use crate::ordering::{Constraint, order};

/// That it runs before (true) or after (false) the function with this full name.
pub(crate) type Wish = (bool, String);

/// Parents come before their children.
pub(crate) struct Node<'a> {
    pub name: &'a str,
    /// None for the host's own.
    pub module: Option<usize>,
    pub parent: Option<usize>,
    pub priority: i32,
    pub wishes: &'a [Wish],
}

/// What is wrong with a module's place in the schedule.
pub(crate) struct Complaint {
    pub module: usize,
    pub message: String,
    pub help: Option<&'static str>,
    pub hint: Option<String>,
    pub is_warning: bool,
    /// The function that made a wish, if all that is wrong is that it names nothing.
    pub wisher: Option<String>,
}

impl Complaint {
    pub fn new(module: usize, message: String) -> Self {
        Self { module, message, help: None, hint: None, is_warning: false, wisher: None }
    }
}

/// The root that has the stages as its children. Each other root stands for an event.
pub(crate) const SCHEDULE: usize = 0;

pub(crate) struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
    /// A node may go by several names.
    pub by_name: HashMap<&'a str, usize>,
    /// The place in the load order of each module that is in working order.
    pub modules: &'a HashMap<String, usize>,
}

const OWN_ONLY: &str = "a module places its own functions, and cannot reorder others'";

impl Tree<'_> {
    /// Each node's children, in order.
    pub fn arrange(&self, complaints: &mut Vec<Complaint>) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            node.parent.into_iter().for_each(|parent| children[parent].push(index));
        }
        let mut places = vec![0_usize; self.nodes.len()];
        let mut note_places =
            |siblings: &[usize]| siblings.iter().zip(0..).for_each(|(node, at)| places[*node] = at);
        for siblings in &mut children {
            siblings.sort_by_key(|node| (Reverse(self.nodes[*node].priority), self.nodes[*node].module));
            note_places(siblings);
        }

        let mut constraints = vec![Vec::<Constraint>::new(); self.nodes.len()];
        // The wishes that would move what their module does not own. They hold already, or fail.
        let mut hopes: Vec<(usize, &Wish, [usize; 2])> = Vec::new();
        for (asker, node) in self.nodes.iter().enumerate() {
            // One complaint is enough to act on, and each costs a search.
            let mut complained = false;
            for wish @ (before, name) in node.wishes {
                match self.by_name.get(name.as_str()).map(|other| self.siblings_above(asker, *other)) {
                    Some(Ok((parent, pair))) => {
                        let [first, second] = if *before { pair } else { [pair[1], pair[0]] };
                        if self.nodes[pair[0]].module == node.module {
                            let [first, second, asker] = [first, second, pair[0]].map(|node| places[node]);
                            constraints[parent].push(Constraint { first, second, asker });
                        } else {
                            hopes.push((asker, wish, pair));
                        }
                    }
                    _ if complained => {}
                    Some(Err(why)) => complained = complain(complaints, self.unmet(asker, wish, why)),
                    None => complained = complain(complaints, self.unknown(asker, wish)),
                }
            }
        }

        for (siblings, constraints) in children.iter_mut().zip(constraints).filter(|(_, all)| !all.is_empty())
        {
            let modules: Vec<_> =
                siblings.iter().map(|node| self.nodes[*node].module.map_or(0, |m| m + 1)).collect();
            let (items, cycles) = order(&modules, &constraints);
            for cycle in cycles {
                let names: Vec<_> = cycle.items.iter().map(|item| self.nodes[siblings[*item]].name).collect();
                let message = format!("its `before` and `after` form a cycle: {}", chain(&names));
                complaints
                    .push(Complaint { help: Some(OWN_ONLY), ..Complaint::new(cycle.module - 1, message) });
            }
            *siblings = items.into_iter().map(|item| siblings[item]).collect();
            siblings.iter().zip(0..).for_each(|(node, at)| places[*node] = at);
        }
        for (asker, wish, pair) in hopes {
            if wish.0 == (places[pair[0]] < places[pair[1]]) {
                continue;
            }
            let [ours, theirs] = pair.map(|node| self.nodes[node].name);
            let why = match self.nodes[pair[0]].parent {
                Some(SCHEDULE) => format!("but they are in the stages `{ours}` and `{theirs}`"),
                _ => format!("but it is in `{ours}`, which is not this module's to move"),
            };
            complaints.extend(self.unmet(asker, wish, &why));
        }
        children
    }

    /// The two siblings that are, or hold, two nodes; and their parent.
    fn siblings_above(&self, asker: usize, other: usize) -> Result<(usize, [usize; 2]), &'static str> {
        let path = |node: usize| {
            let mut path: Vec<_> =
                std::iter::successors(Some(node), |node| self.nodes[*node].parent).collect();
            path.reverse();
            path
        };
        let (ours, theirs) = (path(asker), path(other));
        match ours.iter().zip(&theirs).position(|(a, b)| a != b) {
            Some(0) if ours[0] == SCHEDULE => Err("which is no system"),
            Some(0) => Err("which is no handler of the same event"),
            Some(level) => Ok((ours[level - 1], [ours[level], theirs[level]])),
            None if asker == other => Ok((ours[ours.len() - 2], [asker; 2])),
            None => Err("but one of them is inside the other"),
        }
    }

    fn unmet(&self, asker: usize, (before, name): &Wish, why: &str) -> Option<Complaint> {
        let (asker, word) = (&self.nodes[asker], if *before { "before" } else { "after" });
        Some(Complaint::new(asker.module?, format!("`{}` wants to run {word} `{name}`, {why}", asker.name)))
    }

    /// A wish about an absent module does no harm, unless it looks like one that is loaded, mistyped.
    fn unknown(&self, asker: usize, wish: &Wish) -> Option<Complaint> {
        let (module, name) = wish.1.split_once(':')?;
        let Some(&owner) = self.modules.get(module) else {
            let meant = format!("{}:{name}", suggest(module, self.modules.keys().map(String::as_str))?);
            self.by_name.get(meant.as_str())?;
            let complaint = self.unmet(asker, wish, "whose module is not loaded")?;
            return Some(Complaint { hint: Some(did_you_mean(&meant)), is_warning: true, ..complaint });
        };
        let complaint = self.unmet(asker, wish, "which does not exist")?;
        // A later version of another module may drop a function, and must not break this one.
        Some(Complaint {
            hint: self.guess(&wish.1, owner),
            is_warning: owner != complaint.module,
            wisher: Some(self.nodes[asker].name.into()),
            ..complaint
        })
    }

    pub fn guess(&self, name: &str, owner: usize) -> Option<String> {
        let functions = self.nodes.iter().filter(|node| node.module == Some(owner));
        suggest(name, functions.take(256).map(|node| node.name)).map(did_you_mean)
    }
}

fn complain(complaints: &mut Vec<Complaint>, complaint: Option<Complaint>) -> bool {
    complaint.map(|complaint| complaints.push(complaint)).is_some()
}
