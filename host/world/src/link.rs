//! Checks the systems, handlers and listeners that a module's code declares, and makes them ready to run.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use wardian_abi::{self as abi, ChangeKind, TermOp};
use wardian_store::{Binding, IdStream, NAME_RULE, Query, Term, Watcher, excerpt, is_valid_name};

use crate::content::{Digest, Grant};
use crate::lifecycle::Listener;
use crate::limits::at_most;
use crate::module::{Function, Granted, Handler, Module, full_name};
use crate::parts::MAX_PARTS;
use crate::runtime::Core;
use crate::schedule::{COLLECT, STAGES, Schedule};
use crate::system::{Options, System};
use crate::{Bound, Code, ComponentType, Error};

const MAX_FUNCTIONS: usize = 4096;
const MAX_STREAMS: usize = 16 << 10;
/// Each adds to the cost of every event of its type, whoever sends it.
const MAX_HANDLERS_OF_EVENT: usize = 32;
const MAX_FILTER_TERMS_OF_EVENT: usize = 128;
const MAX_QUERIES: usize = 32;
const MAX_TERMS: usize = 64;
const MAX_OPTIONS: usize = 64;
/// Each adds to the cost of every write of its component, whoever makes it.
const MAX_WATCHES: usize = 256;

/// A module's functions, ready to get their places.
#[derive(Default)]
pub(crate) struct Linked {
    pub systems: Vec<System>,
    pub handlers: Vec<Handler>,
    pub listeners: Vec<Listener>,
}

pub(crate) struct Linker<'a> {
    module: &'a Arc<Module>,
    code: &'a Arc<dyn Code>,
    /// One for each schema of the declaration.
    types: Arc<[Granted]>,
    core: &'a Core,
    /// The one that is running, whose systems pass on their watchers.
    running: &'a Schedule,
    /// The full names that functions have taken.
    pub names: HashSet<String>,
    /// How many components its functions track or listen to so far.
    watches: usize,
    /// How many streams of ids they have.
    claimed: usize,
    /// By event, how many handlers it has, and how many terms their filters.
    handled: HashMap<usize, (usize, usize)>,
}

impl<'a> Linker<'a> {
    pub fn new(
        module: &'a Arc<Module>,
        code: &'a Arc<dyn Code>,
        types: Vec<Bound>,
        core: &'a Core,
        running: &'a Schedule,
    ) -> Self {
        let granted = |bound: Bound| {
            let levels: &[_] = match bound {
                Bound::Component(_) => &[Grant::Write, Grant::Read],
                Bound::Event(_) => &[Grant::Intercept, Grant::Send, Grant::Listen],
            };
            // There is nothing to see of an absent type, and a write to one has an error of its own.
            let has = |grant: &Grant| {
                module.is_trusted || bound.is_absent() || module.rights.on_type(*grant, bound.owner()).is_ok()
            };
            Granted { most: levels.iter().copied().find(has), bound }
        };
        let (types, (names, watches, claimed, handled)) =
            (types.into_iter().map(granted).collect(), Default::default());
        Self { module, code, types, core, running, names, watches, claimed, handled }
    }

    pub fn link(&mut self, declared: &abi::Declaration) -> Result<Linked, String> {
        let abi::Declaration { systems, handlers, listeners, .. } = declared;
        at_most(
            "systems, handlers and listeners",
            systems.len() + handlers.len() + listeners.len(),
            MAX_FUNCTIONS,
        )?;
        Ok(Linked {
            systems: self.systems((0..).zip(systems))?,
            handlers: self.each("handler", (0..).zip(handlers), |one| &mut one.function, Self::handler)?,
            listeners: self.each(
                "listener",
                (0..).zip(listeners),
                |one| &mut one.function,
                Self::listener,
            )?,
        })
    }

    /// Each comes with its index in its code's declaration.
    pub fn systems<'d>(
        &mut self,
        declared: impl Iterator<Item = (u32, &'d abi::System)>,
    ) -> Result<Vec<System>, String> {
        self.each("system", declared, |one| &mut one.function, Self::system)
    }

    fn each<'d, D: Clone + 'd, T>(
        &mut self,
        role: &str,
        declared: impl Iterator<Item = (u32, &'d D)>,
        function_of: fn(&mut D) -> &mut abi::Function,
        link: fn(&mut Self, &D, Function) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let link_one = |(index, one): (u32, &D)| {
            let mut one = one.clone();
            let name = function_of(&mut one).name.clone();
            if !is_valid_name(&name) {
                return Err(format!("`{}` is no name for a {role}; {NAME_RULE}", excerpt(&name)));
            }
            if !self.names.insert(full_name(self.module.name(), &name)) {
                return Err(format!("two of its systems and handlers are called `{name}`; rename one"));
            }
            let linked =
                self.function(function_of(&mut one), index).and_then(|function| link(self, &one, function));
            linked.map_err(|why| format!("{role} `{name}`: {why}"))
        };
        declared.map(link_one).collect()
    }

    fn function(&mut self, declared: &mut abi::Function, index: u32) -> Result<Function, String> {
        let name = full_name(self.module.name(), &declared.name);
        let is_disabled = !self.runs_here(declared)? || self.module.rights.disables(&name);
        if is_disabled {
            declared.queries.clear();
            declared
                .options
                .retain(|(key, _)| matches!(key.as_str(), "before" | "after" | "priority" | "group"));
        }
        at_most("queries", declared.queries.len(), MAX_QUERIES)?;
        at_most("options", declared.options.len(), MAX_OPTIONS)?;
        let queries = declared.queries.iter().map(|terms| self.query(terms)).collect::<Result<_, _>>()?;
        let (queries, watcher) = self.watched(&name, queries)?;
        let key = Digest::of(name.as_bytes()).prefix();
        let ids = self.claim_streams(key, 1)?[0];
        let (module, code, types) = (self.module.clone(), self.code.clone(), self.types.clone());
        Ok(Function { name, module, code, types, index, queries, watcher, key, ids, is_disabled })
    }

    /// Takes the option `runs-on` off a function. Without it a group runs everywhere, and the rest on the authority.
    fn runs_here(&self, declared: &mut abi::Function) -> Result<bool, String> {
        let is_group = declared.options.iter().any(|(key, _)| key == "group");
        let side = declared.options.extract_if(.., |(key, _)| key == "runs-on").last();
        match side.as_ref().map_or(if is_group { "both" } else { "authority" }, |(_, side)| side) {
            "authority" => Ok(!self.core.is_replica),
            "replicas" => Ok(self.core.is_replica),
            "both" => Ok(true),
            other => Err(format!(
                "expected `authority`, `replicas` or `both` for `runs-on`, found `{}`",
                excerpt(other)
            )),
        }
    }

    /// Gives a function's queries one watcher, if any of them tracks changes.
    fn watched(&mut self, name: &str, queries: Vec<Query>) -> Result<(Vec<Query>, Option<Watcher>), String> {
        let tracked: HashSet<_> = queries.iter().flat_map(Query::tracked).map(Binding::index).collect();
        if tracked.is_empty() {
            return Ok((queries, None));
        }
        self.count_watches(tracked.len())?;
        let former = self.running.find(name).and_then(|system| system.function.watcher.as_ref());
        let dormant = self.core.dormant.lock().get(name).and_then(|dormant| dormant.watcher.clone());
        let watcher =
            self.core.store.watch_after(former.or(dormant.as_ref()), queries.iter().flat_map(Query::tracked));
        let watched = watcher.and_then(|watcher| {
            let queries = queries.iter().map(|query| query.watched_by(&watcher)).collect::<Result<_, _>>()?;
            Ok((queries, Some(watcher)))
        });
        watched.map_err(|why| why.to_string())
    }

    fn claim_streams(&mut self, key: u64, count: usize) -> Result<Vec<IdStream>, String> {
        self.claimed += count;
        at_most("functions, with each that runs per row counted as 66", self.claimed, MAX_STREAMS)?;
        self.core.roster.lock().streams(&self.core.store, (self.module.account(), key), count)
    }

    fn count_watches(&mut self, more: usize) -> Result<(), String> {
        self.watches += more;
        at_most("listeners and tracked components, counted for each system", self.watches, MAX_WATCHES)
    }

    fn query(&self, declared: &[abi::Term]) -> Result<Query, String> {
        at_most("terms in one query", declared.len(), MAX_TERMS)?;
        let (mut terms, mut written) = (Vec::new(), HashSet::new());
        for term in declared {
            let op =
                TermOp::from_code(term.op).ok_or_else(|| too_new(format_args!("query term {}", term.op)))?;
            if op == TermOp::Entity {
                terms.push(Term::entity(&self.core.store));
                continue;
            }
            let component = self.component(term.schema)?;
            let binding = component.binding();
            if op.writes() {
                if let Err(why @ Error::ReadOnly(_)) = component.writable() {
                    return Err(why.to_string());
                }
                if !written.insert(binding.index()) {
                    return Err(format!("a query writes `{}` twice; name it once", binding.schema().name));
                }
            }
            self.allow(term.schema, if op.writes() { Grant::Write } else { Grant::Read })?;
            terms.push(Term::new(op, binding.clone()));
        }
        Ok(Query::new(terms))
    }

    fn system(&mut self, declared: &abi::System, function: Function) -> Result<System, String> {
        let mut options = Options { parent: self.place(&declared.stage)?, ..Options::default() };
        for (key, value) in &declared.function.options {
            match key.as_str() {
                "before" | "after" => options.wishes.push((
                    key == "before",
                    if value == COLLECT { value.clone() } else { self.other(value)? },
                )),
                "replace" => {
                    let other = options.replaces.insert(self.other(value)?);
                    self.module
                        .allows(|rights| rights.on_name(Grant::Replace, other))
                        .map_err(|why| why.to_string())?;
                }
                "every" => {
                    let found =
                        || format!("expected 1 or more ticks for `every`, found `{}`", excerpt(value));
                    options.every = Some(value.parse().ok().filter(|ticks| *ticks > 0).ok_or_else(found)?);
                }
                "group" => options.is_group = true,
                "off" => options.starts_off = true,
                "if-any" => options.if_any = true,
                "per-row" => options.per_row = true,
                _ => return Err(unknown_option(key)),
            }
        }

        let queries = &declared.function.queries;
        let writes = |term: &&abi::Term| TermOp::from_code(term.op).is_some_and(TermOp::writes);
        if options.is_group && (options.replaces.is_some() || !queries.is_empty()) {
            return Err("a group has no queries, and replaces nothing".into());
        } else if (options.if_any || options.per_row) && queries.is_empty() {
            return Err("it runs by the rows of its first query, and has no query".into());
        } else if options.per_row && queries[1..].iter().flatten().any(|term| writes(&term)) {
            return Err(
                "it runs per row, so only its first query may write; use commands for the rest".into()
            );
        }
        let part_ids = if options.per_row {
            self.claim_streams(function.key, 1 + MAX_PARTS)?.split_off(1)
        } else {
            Vec::new()
        };
        let terms = || queries.iter().flatten().filter(|term| term.op != TermOp::Entity as u32);
        let index = |term: &abi::Term| Some(self.component(term.schema).ok()?.binding().index());
        Ok(System {
            reads: terms().filter_map(index).collect(),
            writes: terms().filter(writes).filter_map(index).collect(),
            is_on: (!options.starts_off).into(),
            is_overdue: false.into(),
            record: Default::default(),
            added: None,
            part_ids,
            function,
            options,
        })
    }

    fn handler(&mut self, declared: &abi::Handler, function: Function) -> Result<Handler, String> {
        let Some(Bound::Event(event)) = self.types.get(declared.event as usize).map(|ty| ty.bound.clone())
        else {
            return Err(format!("expected an event as schema {}", declared.event));
        };
        untracked(&function)?;
        at_most("terms in its filter", declared.filter.len(), MAX_TERMS)?;
        let filter = if function.is_disabled { &[] } else { &declared.filter[..] };
        if let Some(index) = event.index.filter(|_| !function.is_disabled && !self.module.is_trusted) {
            self.allow(declared.event, Grant::Listen)?;
            let (handlers, terms) = self.handled.entry(index).or_default();
            (*handlers, *terms) = (*handlers + 1, *terms + filter.len());
            at_most("handlers of one event", *handlers, MAX_HANDLERS_OF_EVENT)?;
            at_most("terms in its filters on one event", *terms, MAX_FILTER_TERMS_OF_EVENT)?;
        }
        let (with, without, even_disabled, wishes, priority, required) = Default::default();
        let intercepts = self.allow(declared.event, Grant::Intercept).is_ok();
        let mut handler =
            Handler { function, event, with, without, even_disabled, wishes, priority, required, intercepts };
        for term in filter {
            let component = self
                .component(term.schema)
                .and_then(|one| self.allow(term.schema, Grant::Read).map(|()| one));
            match TermOp::from_code(term.op) {
                Some(TermOp::With) => handler.with.push(component?.clone()),
                Some(TermOp::Without) => handler.without.push(component?.clone()),
                Some(TermOp::EvenDisabled) => handler.even_disabled.push(component?.binding().index()),
                known => {
                    let found = known.map_or(format!("term {}", term.op), |op| format!("`{op:?}`"));
                    return Err(format!(
                        "a filter takes only `With`, `Without` and `EvenDisabled`, found {found}"
                    ));
                }
            }
        }
        for (key, value) in &declared.function.options {
            match key.as_str() {
                "before" | "after" => handler.wishes.push((key == "before", self.other(value)?)),
                "priority" => {
                    let found = |_| format!("expected an i32 as its priority, found `{}`", excerpt(value));
                    handler.priority = value.parse().map_err(found)?;
                }
                // Its failure cancels the event.
                "required" => {
                    handler.required = self.allow(declared.event, Grant::Intercept).map(|()| true)?
                }
                _ => return Err(unknown_option(key)),
            }
        }
        Ok(handler)
    }

    fn listener(&mut self, declared: &abi::Listener, function: Function) -> Result<Listener, String> {
        untracked(&function)?;
        self.count_watches(1)?;
        if let Some((key, _)) = declared.function.options.first() {
            return Err(unknown_option(key));
        } else if declared.kinds & !ChangeKind::ALL != 0 {
            return Err(too_new(format_args!("kinds of change {:#b}", declared.kinds)));
        }
        let component = self.component(declared.component)?.clone();
        if !function.is_disabled {
            self.allow(declared.component, Grant::Read)?;
        }
        Ok(Listener { function, component, kinds: declared.kinds })
    }

    fn allow(&self, schema: u32, grant: Grant) -> Result<(), String> {
        match &self.types[schema as usize] {
            Granted { most: Some(most), .. } if most.includes(grant) => Ok(()),
            Granted { bound, .. } => {
                self.module.rights.on_type(grant, bound.owner()).map_err(|why| why.to_string())
            }
        }
    }

    /// One of the host's names as it is, or else a function's full name.
    fn place(&self, name: &str) -> Result<String, String> {
        if STAGES.contains(&name) || name == COLLECT { Ok(name.into()) } else { self.other(name) }
    }

    /// The full name of a function or group that one of the module's own refers to.
    fn other(&self, name: &str) -> Result<String, String> {
        match name.split_once(':').unwrap_or((self.module.name(), name)) {
            (module, bare) if is_valid_name(bare) && module.len() <= 64 => {
                Ok(full_name(self.module.name(), name))
            }
            _ => Err(format!("expected the name of a function or group, found `{}`", excerpt(name))),
        }
    }

    fn component(&self, schema: u32) -> Result<&ComponentType, String> {
        match self.types.get(schema as usize).map(|ty| &ty.bound) {
            Some(Bound::Component(resource)) if resource.is_resource() => {
                Err(format!("`{}` is a resource, so no entity has it", resource.binding().schema().name))
            }
            Some(Bound::Component(component)) => Ok(component),
            _ => Err(format!("expected a component as schema {schema}")),
        }
    }
}

/// A commit moves a watcher past all of its transaction, which may go on after a handler.
fn untracked(function: &Function) -> Result<(), String> {
    match function.watcher {
        Some(_) => Err("only a system's queries can track changes; move that query to a system".into()),
        None => Ok(()),
    }
}

fn unknown_option(key: &str) -> String {
    too_new(format_args!("option `{}`", excerpt(key)))
}

fn too_new(what: std::fmt::Arguments) -> String {
    format!("this host does not know the {what}; the module {}", abi::NEEDS_NEWER)
}
