//! A module's types, systems, handlers and listeners.

use std::any::TypeId;

use wardian_abi::{self as abi, ChangeKind, Declaration, Flow, Handled, TermOp, put_chunk, take_chunk};

use crate::cx::{Delivered, Run};
use crate::data::{Data, Registered, TypeInfo, TypeMap, from_row, put_row};
use crate::query::TermList;
use crate::{
    Component, Cx, Event, Filter, HandlerFn, HandlerOptions, ListenerFn, ListenerOptions, Name, On,
    PersistenceInfo, Place, Result, SystemFn, SystemOptions, Target,
};

type System = Box<dyn Fn(&mut Cx) -> Result<()> + Send + Sync>;
type Handle = Box<dyn Fn(&mut Cx, Target, &[u8]) -> Result<Handled> + Send + Sync>;
type Listener = Box<dyn Fn(&mut Cx, &[u8]) -> Result<()> + Send + Sync>;
type Migration = Box<dyn Fn(&[u8], &mut Vec<u8>) -> Result<()> + Send + Sync>;

struct Handler {
    handle: Handle,
    /// The schemas of the components that come with its event.
    with: Vec<u32>,
}

/// What a module is made of. [`module!`](crate::module!) makes one, and a game can load it as it
/// is, as a native module.
pub struct Module {
    files: Vec<(String, Vec<u8>)>,
    declaration: Declaration,
    schemas: TypeMap<u32>,
    systems: Vec<System>,
    handlers: Vec<Handler>,
    listeners: Vec<Listener>,
    migrations: Vec<Migration>,
    /// For each schema of the declaration.
    types: Vec<TypeInfo>,
    /// The system and the listener of each [`Behaviour`](crate::Behaviour).
    behaviours: Vec<(usize, usize)>,
}

impl Module {
    /// A native module, with the text of its `module.toml`. Unlike [`module!`](crate::module!) it
    /// finds no types by itself: [`declare`](Self::declare) those that no signature mentions.
    pub fn new(manifest: &str, define: impl FnOnce(&mut Self)) -> Self {
        Self::assemble(None, &[("module.toml", manifest.as_bytes())], define)
    }

    /// `path` is that of the Rust module whose types, and whose children's, belong to this one.
    #[doc(hidden)]
    pub fn assemble(path: Option<&str>, files: &[(&str, &[u8])], define: impl FnOnce(&mut Self)) -> Self {
        let mut module = Self {
            files: files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect(),
            declaration: Declaration {
                schemas: Vec::new(),
                systems: Vec::new(),
                handlers: Vec::new(),
                listeners: Vec::new(),
                migrations: Vec::new(),
            },
            schemas: TypeMap::default(),
            systems: Vec::new(),
            handlers: Vec::new(),
            listeners: Vec::new(),
            migrations: Vec::new(),
            types: Vec::new(),
            behaviours: Vec::new(),
        };
        module.declare::<Name>().declare::<PersistenceInfo>();
        let is_inside = |ty: &&Registered| {
            path.and_then(|path| ty.path.strip_prefix(path))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
        };
        let mut found: Vec<_> = inventory::iter::<Registered>().filter(is_inside).collect();
        // The linker's order differs between the wasm and the native build.
        found.sort_by_key(|ty| (ty.name, ty.path));
        found.into_iter().for_each(|ty| _ = module.index_of(ty.info));
        define(&mut module);
        let Declaration { systems, listeners, .. } = &mut module.declaration;
        for &(system, listener) in &module.behaviours {
            let sides = systems[system].function.options.iter().filter(|(key, _)| key == "runs-on");
            listeners[listener].function.options.extend(sides.cloned());
        }
        module
    }

    /// Has the next listener run on the same side as the next system.
    pub(crate) fn begin_behaviour(&mut self) {
        self.behaviours.push((self.systems.len(), self.listeners.len()));
    }

    /// Adds a component or event type.
    pub fn declare<T: Data>(&mut self) -> &mut Self {
        self.index_of(TypeInfo::of::<T>());
        self
    }

    /// Adds a file, such as `prefabs/cat.prefab`, to a native module. `wardian build` takes a wasm
    /// module's files from its folder.
    pub fn file(&mut self, path: &str, contents: impl Into<Vec<u8>>) -> &mut Self {
        self.files.push((path.into(), contents.into()));
        self
    }

    /// Adds a system, named after its function, to a stage or a group.
    pub fn system<S: SystemFn<Signature>, Signature>(
        &mut self,
        place: impl Into<Place>,
        system: S,
    ) -> SystemOptions<'_> {
        let (function, stage) = (self.function::<S>(S::queries()), place.into().0);
        self.systems.push(Box::new(move |cx| system.call(cx)));
        SystemOptions(&mut self.declaration.systems.push_mut(abi::System { function, stage }).function)
    }

    /// Adds a group to a stage or another group. Its systems, which may be any module's, are ordered,
    /// paced and switched as one.
    pub fn group(&mut self, place: impl Into<Place>, name: &str) -> SystemOptions<'_> {
        self.system(place, |_: &mut Cx| ()).name(name).with("group", "")
    }

    /// Adds a listener, named after its function. At the end of each stage it hears what each commit
    /// has done to one component, in a transaction of its own.
    pub fn listener<L: ListenerFn<T, Signature>, T: Component, Signature>(
        &mut self,
        listener: L,
    ) -> ListenerOptions<'_> {
        let (function, component) = (self.function::<L>(L::queries()), self.index_of(TypeInfo::of::<T>()));
        self.listeners.push(Box::new(move |cx, changes| listener.call(cx, &crate::change::read(changes))));
        ListenerOptions(self.declaration.listeners.push_mut(abi::Listener {
            function,
            component,
            kinds: ChangeKind::ALL,
        }))
    }

    /// Adds a handler, named after its function.
    pub fn handler<H, E, F, Signature>(&mut self, handler: H) -> HandlerOptions<'_>
    where
        H: HandlerFn<E, F, Signature>,
        E: Event,
        F: Filter,
    {
        let mut filter = TermList::new();
        F::list(&mut filter);
        let (function, filter) = (self.function::<H>(H::queries()), self.terms(filter));
        let with =
            filter.iter().filter(|term| term.op == TermOp::With as u32).map(|term| term.schema).collect();
        let handle: Handle = Box::new(move |cx, target, row| {
            let (mut event, mut changed, mut row) = (from_row::<E>(row), false, None);
            let flow = handler.call(cx, On::new(&mut event, &mut changed, target))?;
            if changed {
                put_row(&event, row.insert(Vec::new()));
            }
            Ok(Handled { flow: flow as u32, event: row })
        });
        self.handlers.push(Handler { handle, with });
        let event = self.index_of(TypeInfo::of::<E>());
        HandlerOptions(
            &mut self.declaration.handlers.push_mut(abi::Handler { function, event, filter }).function,
        )
    }

    /// Adds a step in the history of one of the module's types, for a change that needs more than
    /// adding, renaming or widening a field. `Old` has `#[wardian(former = "Name")]`, and `New` a
    /// higher `version`. Steps chain. If any value fails, the upgrade is called off.
    pub fn migration<Old: Data, New: Data>(
        &mut self,
        migrate: impl Fn(Old) -> Result<New> + Send + Sync + 'static,
    ) -> &mut Self {
        let [before, after] = [TypeInfo::of::<Old>(), TypeInfo::of::<New>()].map(|ty| (ty.schema)());
        self.declaration.migrations.push(abi::Migration { before, after });
        self.migrations.push(Box::new(move |row, out| migrate(from_row(row)).map(|new| put_row(&new, out))));
        self
    }

    fn function<F>(&mut self, queries: Vec<TermList>) -> abi::Function {
        let path = std::any::type_name::<F>();
        let name = match path.split('<').next().and_then(|path| path.rsplit("::").next()) {
            Some(name) if !path.ends_with("{{closure}}") && !name.is_empty() => name.into(),
            _ => format!("unnamed_{}", self.systems.len() + self.handlers.len() + self.listeners.len()),
        };
        let queries = queries.into_iter().map(|terms| self.terms(terms)).collect();
        abi::Function { name, queries, options: Vec::new() }
    }

    fn terms(&mut self, terms: TermList) -> Vec<abi::Term> {
        let term = |(op, ty): (TermOp, Option<_>)| abi::Term {
            op: op as u32,
            schema: ty.map_or(0, |ty| self.index_of(ty)),
        };
        terms.into_iter().map(term).collect()
    }

    fn index_of(&mut self, ty: TypeInfo) -> u32 {
        *self.schemas.entry(ty.id).or_insert_with(|| {
            self.types.push(ty);
            self.declaration.schemas.push((ty.schema)());
            self.declaration.schemas.len() as u32 - 1
        })
    }
}

/// The `guest` interface of `wardian.wit`, for the wasm exports and for a game that links the module.
#[doc(hidden)]
impl Module {
    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    pub fn types(&self) -> &[TypeInfo] {
        &self.types
    }

    pub fn take_files(&mut self) -> Vec<(String, Vec<u8>)> {
        std::mem::take(&mut self.files)
    }

    /// The Rust types that name no other module as their owner, with their names.
    pub fn own_types(&self) -> impl Iterator<Item = (TypeId, &str)> {
        let named =
            self.schemas.iter().map(|(id, index)| (*id, &*self.declaration.schemas[*index as usize].name));
        named.filter(|(_, name)| !name.contains(':'))
    }

    pub fn run_system(&self, run: Run, system: u32) -> Result<(), String> {
        let options = &self.declaration.systems[system as usize].function.options;
        Cx::run(run, &self.schemas, None, |cx| {
            cx.is_per_row = options.iter().any(|(key, _)| key == "per-row");
            self.systems[system as usize](cx)
        })
    }

    pub fn run_handler(
        &self,
        run: Run,
        handler: u32,
        target: u64,
        event: &[u8],
        components: &[u8],
    ) -> Result<Handled, String> {
        let (Handler { handle, with }, target) =
            (&self.handlers[handler as usize], Target::from_bits(target));
        let delivered = Delivered { target, schemas: with, chunks: components };
        Cx::run(run, &self.schemas, Some(delivered), |cx| handle(cx, target, event))
    }

    pub fn run_burst(
        &self,
        run: Run,
        handler: u32,
        targets: &[u64],
        mut events: &[u8],
        mut components: &[u8],
    ) -> bool {
        let Handler { handle, with } = &self.handlers[handler as usize];
        let handled = Cx::run(run, &self.schemas, None, |cx| {
            for target in targets.iter().copied().map(Target::from_bits) {
                let Some((event, chunks)) = take_chunk(&mut events).zip(take_chunk(&mut components)) else {
                    return Ok(false);
                };
                cx.turn_to(Delivered { target, schemas: with, chunks });
                let Handled { flow, event } = handle(cx, target, event)?;
                if flow != Flow::Continue as u32 || event.is_some() || cx.has_strayed() {
                    return Ok(false);
                }
            }
            Ok(true)
        });
        handled.unwrap_or(false)
    }

    pub fn run_listener(&self, run: Run, listener: u32, changes: &[u8]) -> Result<(), String> {
        Cx::run(run, &self.schemas, None, |cx| self.listeners[listener as usize](cx, changes))
    }

    pub fn migrate(&self, migration: u32, mut rows: &[u8]) -> Result<Vec<u8>, String> {
        let (mut migrated, mut result) = (Vec::new(), Ok(()));
        while let Some(row) = take_chunk(&mut rows).filter(|_| result.is_ok()) {
            put_chunk(&mut migrated, |out| result = self.migrations[migration as usize](row, out));
        }
        result.map(|()| migrated).map_err(|error| error.to_string())
    }
}
