//! Checks what a module's code declares, and binds it to the world's types.

use std::collections::HashSet;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use wardian_abi::{self as abi, BUILT_IN_MODULE, TermOp};
use wardian_store::{
    Binding, IdStream, NAME_RULE, Query, Schema, Store, Term, Watcher, excerpt, is_valid_name,
};

use crate::content::Modules;
use crate::module::{Function, Handler};
use crate::schedule::{Entry, Role, STAGES};
use crate::types::Types;
use crate::{Bound, Code, ComponentType, Error};

const MAX_TYPES: usize = 4096;
/// A few bytes of declaration can describe a large default.
const MAX_DEFAULT_BYTES: usize = 16 << 20;
const MAX_FUNCTIONS: usize = 4096;
const MAX_QUERIES: usize = 32;
const MAX_TERMS: usize = 64;
const MAX_OPTIONS: usize = 64;
/// Each adds to the cost of every write of its component, whoever makes it.
const MAX_WATCHES: usize = 256;

/// A schema of a module's declaration, between the two passes of linking.
pub(crate) enum Mention {
    Own(Bound),
    Foreign(Arc<Schema>),
}

/// The first pass: adds a module's own types to the world's.
pub(crate) fn declare_types(
    module: &str,
    declared: Vec<abi::Schema>,
    types: &mut Types,
    store: &Store,
) -> Result<Vec<Mention>, String> {
    at_most("types", declared.len(), MAX_TYPES)?;
    let mut default_bytes = 0;
    let mention = |mut declared: abi::Schema| {
        if let Some((owner, name)) = declared.name.split_once(':') {
            declared.name = format!("{}:{name}", owner.to_ascii_lowercase());
        }
        let schema = Arc::new(Schema::new(module, declared).map_err(|why| why.to_string())?);
        default_bytes += schema.default_row().len();
        at_most("bytes of defaults", default_bytes, MAX_DEFAULT_BYTES)?;
        match schema.module() == module {
            true => types.declare(store, schema).map(Mention::Own),
            false => Ok(Mention::Foreign(schema)),
        }
    };
    declared.into_iter().map(mention).collect()
}

/// The second pass, for one module.
pub(crate) struct Linker<'a> {
    pub module: usize,
    pub modules: &'a Modules,
    pub types: &'a Types,
    pub store: &'a Store,
    /// The streams of ids that functions have taken.
    pub streams: &'a mut HashSet<IdStream>,
    /// How many components its functions track so far.
    pub watches: usize,
}

impl Linker<'_> {
    pub fn bind(&self, mention: Mention) -> Result<Bound, String> {
        let seen = match mention {
            Mention::Own(bound) => return Ok(bound),
            Mention::Foreign(seen) => seen,
        };
        let (name, owner) = (excerpt(&seen.name), seen.module());
        let listed =
            self.modules.packages()[self.module].manifest.dependencies.iter().any(|d| d.name == owner);
        let loaded = match self.modules.index_of(owner) {
            _ if owner == BUILT_IN_MODULE => true,
            Some(index) if self.modules.depends_on(self.module, index) => !self.modules.is_broken(index),
            None if listed => false,
            _ => {
                let owner = excerpt(owner);
                return Err(format!(
                    "it uses `{name}`, but `{owner}` is not among its `[dependencies]`; add it"
                ));
            }
        };
        if !loaded {
            return Ok(Bound::absent(self.store, seen));
        }
        let rebuild =
            |why| format!("it was built against another `{name}`: {why}; rebuild it against this one");
        self.types.bind(seen).map_err(rebuild)
    }

    pub fn entries(
        &mut self,
        code: &Arc<dyn Code>,
        types: &[Bound],
        systems: &[abi::System],
        handlers: &[abi::Handler],
    ) -> Result<Vec<Entry>, String> {
        at_most("systems and handlers", systems.len() + handlers.len(), MAX_FUNCTIONS)?;
        let mut names = HashSet::new();
        for function in systems.iter().map(|s| &s.function).chain(handlers.iter().map(|h| &h.function)) {
            let name = &function.name;
            if !is_valid_name(name) {
                return Err(format!("`{}` is no name for a system or handler; {NAME_RULE}", excerpt(name)));
            }
            if !names.insert(name) {
                return Err(format!("two of its systems and handlers are called `{name}`; rename one"));
            }
        }

        let mut entries = Vec::new();
        for (system, index) in systems.iter().zip(0..) {
            let entry =
                self.function(code, types, &system.function, index).and_then(|f| self.system(system, f));
            entries.push(entry.map_err(|why| format!("system `{}`: {why}", system.function.name))?);
        }
        for (handler, index) in handlers.iter().zip(0..) {
            let function = self.function(code, types, &handler.function, index);
            let entry = function.and_then(|function| self.handler(handler, types, function));
            entries.push(entry.map_err(|why| format!("handler `{}`: {why}", handler.function.name))?);
        }
        Ok(entries)
    }

    fn name(&self) -> &str {
        &self.modules.packages()[self.module].manifest.name
    }

    fn function(
        &mut self,
        code: &Arc<dyn Code>,
        types: &[Bound],
        declared: &abi::Function,
        index: u32,
    ) -> Result<Function, String> {
        at_most("queries", declared.queries.len(), MAX_QUERIES)?;
        let queries = declared.queries.iter().map(|terms| self.query(types, terms));
        let (queries, watcher) = self.watched(queries.collect::<Result<_, _>>()?)?;
        let name = format!("{}:{}", self.name(), declared.name);
        let key = Sha256::digest(&name)[..8].iter().fold(0, |key, byte| key << 8 | u64::from(*byte));
        // Sharing a stream would let one module use up another's ids.
        let mut candidates = (0..).map(|n| IdStream::from_key(abi::split_mix(key, n)));
        let ids = candidates.find(|stream| self.streams.insert(*stream)).expect("the candidates never end");
        Ok(Function { name, module: self.module, code: code.clone(), index, queries, watcher, key, ids })
    }

    /// Gives a function's queries one watcher, if any of them tracks changes.
    fn watched(&mut self, queries: Vec<Query>) -> Result<(Vec<Query>, Option<Watcher>), String> {
        let tracked: HashSet<_> = queries.iter().flat_map(Query::tracked).map(Binding::index).collect();
        if tracked.is_empty() {
            return Ok((queries, None));
        }
        self.watches += tracked.len();
        at_most("tracked components, counted for each system", self.watches, MAX_WATCHES)?;
        let watched = self.store.watch(queries.iter().flat_map(Query::tracked)).and_then(|watcher| {
            let queries = queries.iter().map(|query| query.watched_by(&watcher)).collect::<Result<_, _>>()?;
            Ok((queries, Some(watcher)))
        });
        watched.map_err(|why| why.to_string())
    }

    fn query(&self, types: &[Bound], declared: &[abi::Term]) -> Result<Query, String> {
        at_most("terms in one query", declared.len(), MAX_TERMS)?;
        let (mut terms, mut written) = (Vec::new(), HashSet::new());
        for term in declared {
            let op =
                TermOp::from_code(term.op).ok_or_else(|| too_new(format_args!("query term {}", term.op)))?;
            if op == TermOp::Entity {
                terms.push(Term::entity(self.store));
                continue;
            }
            let component = component(types, term.schema)?;
            let binding = component.binding();
            if op.writes() {
                if let Err(why @ Error::ReadOnly(_)) = component.writable() {
                    return Err(why.to_string());
                }
                if !written.insert(binding.index()) {
                    return Err(format!("a query writes `{}` twice; name it once", binding.schema().name));
                }
            }
            terms.push(Term::new(op, binding.clone()));
        }
        Ok(Query::new(terms))
    }

    fn system(&self, declared: &abi::System, function: Function) -> Result<Entry, String> {
        let stage = STAGES.iter().position(|stage| *stage == declared.stage);
        let stage = stage.ok_or_else(|| too_new(format_args!("stage `{}`", excerpt(&declared.stage))))?;
        self.entry(Role::System(stage, function), &declared.function.options)
    }

    fn handler(&self, declared: &abi::Handler, types: &[Bound], function: Function) -> Result<Entry, String> {
        let Some(Bound::Event(event)) = types.get(declared.event as usize).cloned() else {
            return Err(format!("expected an event as schema {}", declared.event));
        };
        // A commit moves a watcher past all of its transaction, which may go on after the handler.
        if function.watcher.is_some() {
            return Err("only a system's queries can track changes; move that query to a system".into());
        }
        at_most("terms in its filter", declared.filter.len(), MAX_TERMS)?;
        let (with, without, even_disabled) = Default::default();
        let mut handler = Handler { function, event, with, without, even_disabled, required: false };
        for term in &declared.filter {
            let component = component(types, term.schema);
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
        self.entry(Role::Handler(handler), &declared.function.options)
    }

    fn entry(&self, role: Role, options: &[abi::Attribute]) -> Result<Entry, String> {
        at_most("options", options.len(), MAX_OPTIONS)?;
        let mut entry = Entry { role, priority: 0, wishes: Vec::new() };
        for (key, value) in options {
            match (key.as_str(), &mut entry.role) {
                ("before" | "after", _) => {
                    let (module, name) = value.split_once(':').unwrap_or((self.name(), value));
                    if !is_valid_name(name) || module.len() > 64 {
                        return Err(format!("expected a name after `{key}`, found `{}`", excerpt(value)));
                    }
                    entry.wishes.push((key == "before", format!("{}:{name}", module.to_ascii_lowercase())));
                }
                ("priority", Role::Handler(_)) => {
                    let found = |_| format!("expected an i32 as its priority, found `{}`", excerpt(value));
                    entry.priority = value.parse().map_err(found)?;
                }
                ("required", Role::Handler(handler)) => handler.required = true,
                _ => return Err(too_new(format_args!("option `{}`", excerpt(key)))),
            }
        }
        Ok(entry)
    }
}

fn component(types: &[Bound], schema: u32) -> Result<&ComponentType, String> {
    match types.get(schema as usize) {
        Some(Bound::Component(resource)) if resource.is_resource() => {
            Err(format!("`{}` is a resource, so no entity has it", resource.binding().schema().name))
        }
        Some(Bound::Component(component)) => Ok(component),
        _ => Err(format!("expected a component as schema {schema}")),
    }
}

fn at_most(what: &str, found: usize, limit: usize) -> Result<(), String> {
    if found > limit { Err(format!("it has {found} {what}, and the limit is {limit}")) } else { Ok(()) }
}

fn too_new(what: std::fmt::Arguments) -> String {
    format!("this host does not know the {what}; the module may need a newer Wardian")
}
