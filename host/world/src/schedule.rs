//! Which systems and handlers run, and in what order.

use std::collections::HashMap;
use std::sync::Arc;

use crate::module::Handler;
use crate::placement::{Complaint, Node, SCHEDULE, Tree};
use crate::system::{System, SystemReport};

/// In the order in which they run.
pub(crate) const STAGES: [&str; 4] = ["init", "early", "update", "late"];
/// The host's own group, which starts `early`.
pub(crate) const COLLECT: &str = "collect";
const MAX_NESTING: usize = 16;

#[derive(Default)]
pub(crate) struct Schedule {
    /// Every system and group that has been declared, in load order.
    pub declared: Vec<Arc<System>>,
    by_name: HashMap<String, usize>,
    pub stages: [Vec<Slot>; STAGES.len()],
}

/// A system in its place.
pub(crate) struct Slot {
    pub system: Arc<System>,
    /// The modules' groups that it is in.
    pub groups: Vec<Arc<System>>,
    /// The system whose place this was. Switching that one off stops its replacement too.
    original: Option<Arc<System>>,
    path: Vec<String>,
}

impl Slot {
    pub fn is_on(&self) -> bool {
        self.gates().chain(self.original.as_deref()).all(System::is_on)
    }

    /// The system that is to run here. A quarantined replacement gives the place back.
    pub fn runner(&self) -> Option<&System> {
        let mut candidates = [&self.system].into_iter().chain(&self.original);
        candidates.find(|system| !system.function.module.is_quarantined()).map(|system| &**system)
    }

    pub fn gates(&self) -> impl Iterator<Item = &System> {
        self.groups.iter().chain([&self.system]).map(|system| &**system)
    }
}

impl Schedule {
    /// One in which no system has a place yet.
    pub fn unplanned(declared: Vec<Arc<System>>) -> Self {
        let by_name =
            declared.iter().enumerate().map(|(index, system)| (system.name().into(), index)).collect();
        Self { declared, by_name, ..Self::default() }
    }

    /// Gives each system its place. Also gives the order of `handlers`, by their indices, for each of so
    /// many events.
    pub fn plan(
        declared: Vec<Arc<System>>,
        (handlers, events): (&[&Handler], usize),
        modules: &HashMap<String, usize>,
        complaints: &mut Vec<Complaint>,
    ) -> (Self, Vec<Vec<usize>>) {
        let mut schedule = Self::unplanned(declared);
        let mut planner = Planner::new(&schedule, modules, complaints);
        planner.add_systems();
        let first_event = planner.tree.nodes.len();
        let first_handler = planner.add_handlers(handlers, events);

        let children = planner.tree.arrange(planner.complaints);
        let stages = std::array::from_fn(|stage| {
            let mut slots = Vec::new();
            planner.flatten(SCHEDULE + 1 + stage, &children, &mut Vec::new(), &mut slots);
            slots
        });
        let of_event =
            |event: usize| children[first_event + event].iter().map(|node| node - first_handler).collect();
        let handlers = (0..events).map(of_event).collect();
        schedule.stages = stages;
        (schedule, handlers)
    }

    pub fn find(&self, name: &str) -> Option<&Arc<System>> {
        self.by_name.get(name).map(|index| &self.declared[*index])
    }

    /// In the order in which they run.
    pub fn reports(&self) -> Vec<SystemReport> {
        let report = |slot: &Slot| {
            let record = slot.system.record.lock();
            SystemReport {
                name: slot.system.name().into(),
                path: slot.path.clone(),
                replaces: slot.system.options.replaces.clone().filter(|name| self.find(name).is_some()),
                is_on: slot.is_on() && !slot.system.function.module.is_quarantined(),
                runs: record.runs,
                early_runs: record.early_runs,
                last_time: record.last_time,
                time: record.time,
            }
        };
        self.stages.iter().flatten().map(report).collect()
    }
}

struct Planner<'a> {
    schedule: &'a Schedule,
    tree: Tree<'a>,
    /// By node, the system or group that has its place.
    holders: HashMap<usize, &'a Arc<System>>,
    complaints: &'a mut Vec<Complaint>,
}

impl<'a> Planner<'a> {
    fn new(
        schedule: &'a Schedule,
        modules: &'a HashMap<String, usize>,
        complaints: &'a mut Vec<Complaint>,
    ) -> Self {
        let tree = Tree { nodes: Vec::new(), by_name: HashMap::new(), modules };
        let mut planner = Self { schedule, tree, holders: HashMap::new(), complaints };
        planner.add_hosts("", None);
        STAGES.into_iter().for_each(|stage| planner.add_hosts(stage, Some(SCHEDULE)));
        planner.add_hosts(COLLECT, Some(planner.tree.by_name["early"]));
        planner
    }

    fn add_hosts(&mut self, name: &'a str, parent: Option<usize>) {
        self.add(Node { name, module: None, parent, priority: 0, wishes: &[] });
    }

    fn add(&mut self, node: Node<'a>) -> usize {
        self.tree.by_name.insert(node.name, self.tree.nodes.len());
        self.tree.nodes.push(node);
        self.tree.nodes.len() - 1
    }

    /// Each round places those whose group, or whose predecessor, the rounds before have placed.
    fn add_systems(&mut self) {
        let mut waiting: Vec<_> = self.schedule.declared.iter().collect();
        for _ in 0..MAX_NESTING {
            let ready: Vec<_> = waiting
                .extract_if(.., |system| self.tree.by_name.contains_key(self.anchor(system)))
                .collect();
            ready.into_iter().for_each(|system| self.place(system));
        }
        for system in waiting {
            let (anchor, module) = (self.anchor(system), system.function.module.rank);
            let owner = anchor.split_once(':').and_then(|(owner, _)| self.tree.modules.get(owner));
            let why = match (self.schedule.find(anchor), owner) {
                (Some(_), _) => {
                    format!("which has no place, or nests deeper than the limit of {MAX_NESTING}")
                }
                (None, Some(_)) => "which does not exist".into(),
                (None, None) => "whose module is not loaded, so it never runs".into(),
            };
            self.complaints.push(Complaint {
                hint: owner.and_then(|owner| self.tree.guess(anchor, *owner)),
                is_warning: owner.is_none(),
                ..Complaint::new(
                    module,
                    format!("`{}` takes its place from `{anchor}`, {why}", system.name()),
                )
            });
        }
    }

    /// The system that it replaces, if that one's module is loaded, or else its stage or group.
    fn anchor(&self, system: &'a System) -> &'a str {
        let is_loaded = |name: &&str| {
            name.split_once(':').is_some_and(|(owner, _)| self.tree.modules.contains_key(owner))
        };
        system.options.replaces.as_deref().filter(is_loaded).unwrap_or(&system.options.parent)
    }

    fn place(&mut self, system: &'a Arc<System>) {
        let (name, module, anchor) = (system.name(), system.function.module.rank, self.anchor(system));
        let node = self.tree.by_name[anchor];
        let holder = self.holders.get(&node).copied();
        let problem = if system.options.replaces.as_deref() == Some(anchor) {
            match holder {
                Some(holder) if holder.options.is_group => {
                    format!("`{name}` replaces `{anchor}`, which is a group")
                }
                Some(holder) if holder.name() != anchor => {
                    format!("`{name}` and `{}` both replace `{anchor}`; load only one of them", holder.name())
                }
                _ => {
                    self.tree.by_name.insert(name, node);
                    self.holders.insert(node, system);
                    return;
                }
            }
        } else if holder.is_some_and(|holder| !holder.options.is_group) {
            format!("`{name}` wants to be in `{anchor}`, which is a system and no group")
        } else {
            let wishes = &system.options.wishes;
            let node = self.add(Node { name, module: Some(module), parent: Some(node), priority: 0, wishes });
            self.holders.insert(node, system);
            return;
        };
        self.complaints.push(Complaint::new(module, problem));
    }

    /// Returns the node of the first. Those of an event whose owner is absent go under a root that is never used.
    fn add_handlers(&mut self, handlers: &[&'a Handler], events: usize) -> usize {
        let first_event = self.tree.nodes.len();
        (0..=events).for_each(|_| self.add_hosts("", None));
        for Handler { function, event, priority, wishes, .. } in handlers {
            self.add(Node {
                name: &function.name,
                module: Some(function.module.rank),
                parent: Some(first_event + event.index.unwrap_or(events)),
                priority: *priority,
                wishes: if event.index.is_some() { wishes } else { &[] },
            });
        }
        first_event + events + 1
    }

    fn flatten(&self, node: usize, children: &[Vec<usize>], above: &mut Vec<usize>, slots: &mut Vec<Slot>) {
        if let Some(system) = self.holders.get(&node).filter(|system| !system.options.is_group) {
            return slots.push(Slot {
                system: Arc::clone(system),
                original: self.schedule.find(self.tree.nodes[node].name).cloned(),
                groups: above.iter().filter_map(|node| self.holders.get(node).copied().cloned()).collect(),
                path: above.iter().map(|node| self.tree.nodes[*node].name.into()).collect(),
            });
        }
        above.push(node);
        children[node].iter().for_each(|child| self.flatten(*child, children, above, slots));
        above.pop();
    }
}
