//! Which modules load, and in what order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::choice::{Found, choose, refuse_impostors};
use super::policy::Stated;
use super::problem::chain;
use super::reporter::Reporter;
use super::{Dependency, Grant, Package, Policy, Problem, Rights, Severity};
use crate::Limits;

/// The module that Terasology's modules depend on without saying so.
const ENGINE: &str = "engine";

/// The modules that can load, each after its dependencies. A module's index is its place in that order.
#[derive(Clone, Debug, Default)]
pub struct Modules {
    packages: Vec<Package>,
    rights: Vec<Rights>,
    limits: Vec<Limits>,
    pub(super) graph: Graph,
    left_out: Vec<String>,
    broken: BTreeSet<usize>,
    /// The modules that are left out, or that a manifest lists as a dependency.
    heard_of: HashSet<String>,
    /// Each entry of the policy's `allow` and `deny`.
    stated_grants: Vec<Stated<(Grant, String)>>,
}

/// The modules' names and who depends on whom.
#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    indices: HashMap<String, usize>,
    /// For each module, a bit for each earlier one that it depends on, directly or not.
    reach: Vec<Vec<u64>>,
}

impl Graph {
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.indices.get(name).or_else(|| self.indices.get(&name.to_ascii_lowercase())).copied()
    }

    pub fn depends_on(&self, a: usize, b: usize) -> bool {
        self.reach.get(a).and_then(|bits| bits.get(b / 64)).is_some_and(|word| word >> (b % 64) & 1 == 1)
    }

    /// Adds a module, whose dependencies are all here already or else absent.
    fn push<'a>(&mut self, name: &str, dependencies: impl Iterator<Item = &'a str>) {
        let mut bits = vec![0; self.reach.len().div_ceil(64)];
        for index in dependencies.filter_map(|name| self.index_of(name)) {
            bits[index / 64] |= 1 << (index % 64);
            bits.iter_mut().zip(&self.reach[index]).for_each(|(word, more)| *word |= more);
        }
        self.indices.insert(name.into(), self.reach.len());
        self.reach.push(bits);
    }
}

impl Modules {
    /// In load order.
    pub(crate) fn packages(&self) -> &[Package] {
        &self.packages
    }

    /// What a module may do.
    pub(crate) fn rights(&self, index: usize) -> &Rights {
        &self.rights[index]
    }

    /// A module's limits, with the policy's laid over the game's.
    pub(crate) fn limits(&self, index: usize) -> &Limits {
        &self.limits[index]
    }

    /// The index of a module, whatever the letter case of `name`.
    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        self.graph.index_of(name)
    }

    /// Whether module `a` depends on `b`, directly or not. None depends on itself.
    pub(crate) fn depends_on(&self, a: usize, b: usize) -> bool {
        self.graph.depends_on(a, b)
    }

    /// An error about a module's code.
    pub(crate) fn blame(&self, index: usize, message: impl AsRef<str>) -> Problem {
        let Package { origin, manifest, .. } = &self.packages[index];
        let message = format!("module `{}`: {}", manifest.name, message.as_ref());
        Problem::error(origin, message).in_module(&manifest.name)
    }

    pub(crate) fn is_broken(&self, index: usize) -> bool {
        self.broken.contains(&index)
    }

    /// Notes that a module's code failed to load. Its components are then unknown, and prefabs that
    /// may mean them get no warning for it.
    pub(crate) fn mark_broken(&mut self, index: usize) {
        self.broken.insert(index);
    }

    /// The names of the modules that had an error or need one that had, sorted.
    pub(crate) fn left_out(&self) -> &[String] {
        &self.left_out
    }

    pub(super) fn knows_of(&self, module: &str) -> bool {
        self.heard_of.contains(module)
    }

    pub(super) fn stated_grants(&self) -> &[Stated<(Grant, String)>] {
        &self.stated_grants
    }

    pub(super) fn broken(&self) -> impl Iterator<Item = usize> {
        self.broken.iter().copied()
    }
}

/// Sorts modules so that each follows its dependencies, and otherwise by the policy's `order` and by name.
///
/// A module whose dependencies cannot be met is left out with an error, and those that need it are
/// left out without one. So are those that need a module that an error already in `problems` names.
/// With `ignore_missing`, an absent dependency is only a warning.
pub(crate) fn load_order(
    mut packages: Vec<Package>,
    policy: &Policy,
    limits: &Limits,
    ignore_missing: bool,
    problems: &mut Vec<Problem>,
) -> Modules {
    refuse_impostors(&mut packages, problems);
    let blamed = problems.iter().filter(|problem| problem.is_error());
    let mut failed: BTreeSet<String> = blamed.filter_map(|problem| problem.module.clone()).collect();
    failed.retain(|name| packages.iter().all(|package| package.manifest.name != *name));
    let reporter = Reporter::new(problems);
    let mut found = choose(packages, policy, &mut failed, &reporter);

    let unmet =
        found.iter().filter(|(_, package)| !is_met(package, &found, &failed, ignore_missing, &reporter));
    let unmet: Vec<_> = unmet.map(|(name, _)| name.clone()).collect();
    failed.extend(unmet);
    let order = sort(&found, policy, &mut failed, &reporter);

    let listed = found.values().flat_map(|package| &package.manifest.dependencies).map(|other| &other.name);
    let rules = policy.modules.values().map(|rules| &rules.value).chain([&policy.defaults]);
    let mut modules = Modules {
        heard_of: listed.chain(&failed).cloned().collect(),
        stated_grants: rules.flat_map(|rules| rules.allow.iter().chain(&rules.deny)).cloned().collect(),
        left_out: failed.into_iter().collect(),
        ..Modules::default()
    };
    for package in order.iter().filter_map(|name| found.remove(name)) {
        modules.graph.push(&package.manifest.name, edges(&package).map(|(name, _)| name));
        modules.rights.push(Rights::new(&package, policy));
        modules.limits.push(policy.limits_for(&package.manifest.name, limits));
        modules.packages.push(package);
    }
    found.values().for_each(|left_out| left_out.check_syntax(&reporter));
    modules
}

/// The modules that must come first if they are there, each with the line that says so.
fn edges(package: &Package) -> impl Iterator<Item = (&str, Option<&Dependency>)> {
    let manifest = &package.manifest;
    let engine = (manifest.terasology && manifest.name != ENGINE).then_some((ENGINE, None));
    manifest.dependencies.iter().map(|dependency| (dependency.name.as_str(), Some(dependency))).chain(engine)
}

fn is_met(
    package: &Package,
    found: &Found,
    failed: &BTreeSet<String>,
    ignore_missing: bool,
    reporter: &Reporter,
) -> bool {
    let (module, errors) = (&package.manifest.name, reporter.errors());
    for Dependency { name, version, optional, place } in &package.manifest.dependencies {
        let needs = format!("`{module}` needs `{name}` {version}");
        let problem = match found.get(name) {
            _ if failed.contains(name) => continue,
            Some(other) if version.matches(&other.manifest.version) => continue,
            Some(Package { manifest, origin, .. }) => place
                .reworded(
                    Severity::Error,
                    format!("{needs}, found version {} in `{origin}`", manifest.version),
                )
                .with_help(format!("load a version of `{name}` that fits, or change this line")),
            None if *optional => continue,
            None if ignore_missing => place.reworded(Severity::Warning, format!("{needs}, which is missing")),
            None => {
                let others = found.keys().map(String::as_str).filter(|other| other != module);
                let close = reporter.may_compare(found.len()).then(|| super::suggest(name, others)).flatten();
                let guess =
                    close.map(|close| format!("did you mean `{close}`? If not, ")).unwrap_or_default();
                place
                    .reworded(Severity::Error, format!("{needs}, which is missing"))
                    .with_help(format!("{guess}add it to the modules to load (for `wardian test` and `dev`, with `--deps`), or pass `--ignore-missing`"))
            }
        };
        reporter.add(problem.in_module(module));
    }
    reporter.errors() == errors
}

/// The names in load order, without those that fail, which it adds to `failed`.
fn sort(found: &Found, policy: &Policy, failed: &mut BTreeSet<String>, reporter: &Reporter) -> Vec<String> {
    let mut waiting: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    let mut dependents: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, package) in found {
        let needs = waiting.entry(name).or_default();
        for (other, _) in edges(package).filter(|(other, _)| found.contains_key(*other)) {
            needs.insert(other);
            dependents.entry(other).or_default().push(name);
        }
    }
    let ranks = ranks(policy, &waiting);
    let ranked = |name| (ranks.get(name).copied().unwrap_or(usize::MAX), name);
    let mut ready: BTreeSet<(usize, &str)> =
        waiting.iter().filter(|(_, needs)| needs.is_empty()).map(|(name, _)| ranked(*name)).collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let Some((_, name)) = ready.pop_first() else {
            let cycle = find_cycle(&waiting);
            reporter.add(cycle_problem(&cycle, found));
            failed.extend(cycle.iter().map(|name| name.to_string()));
            ready.extend(cycle.into_iter().map(ranked));
            continue;
        };
        waiting.remove(name);
        let lacks = |(other, line): (&str, Option<&Dependency>)| {
            failed.contains(other) && line.is_none_or(|dependency| !dependency.optional)
        };
        if failed.contains(name) || edges(&found[name]).any(lacks) {
            failed.insert(name.into());
        } else {
            order.push(name.to_owned());
        }
        for dependent in dependents.remove(name).unwrap_or_default() {
            if waiting.get_mut(dependent).is_some_and(|needs| needs.remove(name) && needs.is_empty()) {
                ready.insert(ranked(dependent));
            }
        }
    }
    order
}

/// The place in the policy's `order` of each module there. What one needs shares its place, or a
/// module that waits for an unlisted dependency would be overtaken by those listed after it.
fn ranks<'a>(policy: &Policy, needs: &BTreeMap<&'a str, BTreeSet<&'a str>>) -> HashMap<&'a str, usize> {
    let mut ranks = HashMap::new();
    for (rank, listed) in policy.order.iter().enumerate() {
        let mut next = Vec::from_iter(needs.get_key_value(listed.value.as_str()).map(|(name, _)| *name));
        while let Some(name) = next.pop() {
            if !ranks.contains_key(name) {
                ranks.insert(name, rank);
                next.extend(&needs[name]);
            }
        }
    }
    ranks
}

/// When no module is ready each waits for another, so any walk among them comes round.
fn find_cycle<'a>(waiting: &BTreeMap<&'a str, BTreeSet<&'a str>>) -> Vec<&'a str> {
    let (mut path, mut seen) = (Vec::new(), HashSet::new());
    let mut next = waiting.keys().next();
    while let Some(&name) = next {
        path.push(name);
        next = waiting[name].first().filter(|_| seen.insert(name));
    }
    let start = path.iter().position(|name| Some(name) == path.last());
    path.split_off(start.unwrap_or(0))
}

fn cycle_problem(cycle: &[&str], found: &Found) -> Problem {
    let message = format!("modules depend on each other in a cycle: {}", chain(cycle));
    let manifest = &found[cycle[0]].manifest;
    let problem = match manifest.dependencies.iter().find(|dependency| dependency.name == cycle[1]) {
        Some(dependency) => dependency.place.reworded(Severity::Error, message),
        None => Problem::error(&manifest.file, message),
    };
    problem.with_help("remove one of these dependencies").in_module(cycle[0])
}
