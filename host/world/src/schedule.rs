//! Which systems and handlers run, and in what order.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::content::{Modules, Problem, chain, suggest};
use crate::module::{Function, Handler};
use crate::ordering::{Constraint, order};

/// In the order in which they run.
pub(crate) const STAGES: [&str; 4] = ["init", "early", "update", "late"];

pub(crate) struct Schedule {
    pub init: Vec<Function>,
    /// The stages of a tick.
    pub stages: Vec<Vec<Function>>,
    /// By event.
    pub handlers: Vec<Vec<Handler>>,
}

/// A system or handler that has yet to get its place.
pub(crate) struct Entry {
    pub role: Role,
    pub priority: i32,
    /// The full names of those that it runs before (true) or after (false).
    pub wishes: Vec<(bool, String)>,
}

pub(crate) enum Role {
    /// With its index in [`STAGES`].
    System(usize, Function),
    Handler(Handler),
}

/// The functions that are ordered among each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Stage(usize),
    /// The handlers of an event whose owner is absent have none, and never run.
    Event(Option<usize>),
}

impl Entry {
    fn function(&self) -> &Function {
        match &self.role {
            Role::System(_, function) | Role::Handler(Handler { function, .. }) => function,
        }
    }

    fn list(&self) -> List {
        match &self.role {
            Role::System(stage, _) => List::Stage(*stage),
            Role::Handler(handler) => List::Event(handler.event.index),
        }
    }
}

impl Schedule {
    /// `entries` come in load order, and within a module as it declared them.
    pub fn new(
        mut entries: Vec<Entry>,
        events: usize,
        modules: &Modules,
        problems: &mut Vec<Problem>,
    ) -> Self {
        entries.sort_by_key(|entry| (entry.list(), Reverse(entry.priority)));
        let indices =
            entries.iter().enumerate().map(|(index, entry)| (entry.function().name.as_str(), index));
        let mut planner = Planner { entries: &entries, by_name: indices.collect(), modules, problems };
        let (mut ordered, mut start) = (Vec::new(), 0);
        for list in entries.chunk_by(|a, b| a.list() == b.list()) {
            ordered.extend(planner.order(list, start));
            start += list.len();
        }

        let mut entries: Vec<_> = entries.into_iter().map(Some).collect();
        let mut stages: Vec<Vec<_>> = STAGES.iter().map(|_| Vec::new()).collect();
        let mut handlers: Vec<Vec<_>> = (0..events).map(|_| Vec::new()).collect();
        for entry in ordered.into_iter().filter_map(|index| entries[index].take()) {
            match entry.role {
                Role::System(stage, function) => stages[stage].push(function),
                Role::Handler(handler) => {
                    if let Some(event) = handler.event.index {
                        handlers[event].push(handler);
                    }
                }
            }
        }
        Self { init: stages.remove(0), stages, handlers }
    }
}

struct Planner<'a> {
    entries: &'a [Entry],
    by_name: HashMap<&'a str, usize>,
    modules: &'a Modules,
    problems: &'a mut Vec<Problem>,
}

impl Planner<'_> {
    /// The indices of `list`, which is the entries from `start` on, in order.
    fn order(&mut self, list: &[Entry], start: usize) -> Vec<usize> {
        let mut constraints = Vec::new();
        for (asker, entry) in list.iter().enumerate() {
            // One complaint is enough to act on, and each costs a search.
            let mut complained = false;
            for (before, name) in &entry.wishes {
                match self.by_name.get(name.as_str()).map(|index| (index, self.entries[*index].list())) {
                    Some((other, theirs)) if theirs == entry.list() => {
                        let (first, second) =
                            if *before { (asker, other - start) } else { (other - start, asker) };
                        constraints.push(Constraint { first, second, asker });
                    }
                    _ if complained => {}
                    found => {
                        complained = self.check_outsider(entry, *before, name, found.map(|(_, list)| list))
                    }
                }
            }
        }
        let modules: Vec<_> = list.iter().map(|entry| entry.function().module).collect();
        let (items, cycles) = order(&modules, &constraints);
        for cycle in cycles {
            let names: Vec<_> = cycle.items.iter().map(|item| list[*item].function().name.as_str()).collect();
            let message = format!("its `before` and `after` form a cycle: {}", chain(&names));
            let help = "drop one of them; a module places its own functions, and cannot reorder others'";
            self.problems.push(self.modules.blame(cycle.module, message).with_help(help));
        }
        items.into_iter().map(|item| start + item).collect()
    }

    /// Reports a wish about a function in another list, or in none, unless it does no harm.
    fn check_outsider(&mut self, entry: &Entry, before: bool, name: &str, theirs: Option<List>) -> bool {
        let asker = entry.function();
        let wish =
            format!("`{}` wants to run {} `{name}`", asker.name, if before { "before" } else { "after" });
        let blame = |why: &str| self.modules.blame(asker.module, format!("{wish}, {why}"));
        let problem = match (entry.list(), theirs) {
            (List::Event(None), _) => return false,
            (List::Stage(ours), Some(List::Stage(theirs))) if before == (ours < theirs) => return false,
            (List::Stage(ours), Some(List::Stage(theirs))) => {
                blame(&format!("but they are in the stages `{}` and `{}`", STAGES[ours], STAGES[theirs]))
            }
            (List::Stage(_), Some(_)) => blame("which is a handler and no system"),
            (List::Event(_), Some(_)) => blame("which is no handler of the same event"),
            (_, None) => {
                let owner = self.modules.index_of(name.split_once(':').unwrap_or_default().0);
                let Some(owner) = owner.filter(|owner| !self.modules.is_broken(*owner)) else { return false };
                let functions =
                    self.entries.iter().map(Entry::function).filter(|other| other.module == owner);
                let close = suggest(name, functions.take(256).map(|other| other.name.as_str()));
                let problem =
                    blame("which does not exist").with_hint(close.map(|c| format!("did you mean `{c}`?")));
                // A later version of another module may drop a function, and must not break this one.
                if owner == asker.module { problem } else { problem.into_warning() }
            }
        };
        self.problems.push(problem);
        true
    }
}
