//! Finding a prefab or scene by what a file, a module or a user calls it.

use std::collections::HashMap;

use crate::content::order::Graph;
use crate::content::problem::{listing, quoted};
use crate::content::suggest;
use crate::content::suggestion::did_you_mean;

/// No path in a module is this long, so a guest cannot make a miss costly.
const MAX_NAME_LEN: usize = 1024;

/// The names of all prefabs, or of all scenes, each with an index.
#[derive(Debug, Default)]
pub(super) struct Names {
    /// What messages call one.
    noun: &'static str,
    graph: Graph,
    full: Vec<String>,
    /// By bare name in lower case: each module that has it, in load order, and the prefab that it means.
    bare: HashMap<String, Vec<(usize, usize)>>,
}

/// Which modules a bare name is looked for in.
#[derive(Clone, Copy)]
pub(super) enum Viewpoint {
    /// This one, then its dependencies.
    Module(usize),
    All,
    /// That of a module that is not loaded.
    Nowhere,
}

pub(super) enum Miss {
    Unknown,
    Ambiguous(Vec<usize>),
}

impl Names {
    pub fn new(noun: &'static str, graph: Graph) -> Self {
        Self { noun, graph, ..Self::default() }
    }

    /// Gives `module:name` the next index.
    pub fn add(&mut self, module: usize, module_name: &str, name: &str) {
        self.alias(module, name, self.full.len());
        self.full.push(format!("{module_name}:{name}"));
    }

    pub fn alias(&mut self, module: usize, name: &str, prefab: usize) {
        let owners = self.bare.entry(name.to_lowercase()).or_default();
        owners.insert(owners.partition_point(|(other, _)| *other < module), (module, prefab));
    }

    pub fn len(&self) -> usize {
        self.full.len()
    }

    pub fn full(&self, prefab: usize) -> &str {
        &self.full[prefab]
    }

    pub fn viewpoint(&self, module: Option<&str>) -> Viewpoint {
        module.map_or(Viewpoint::All, |name| {
            self.graph.index_of(name).map_or(Viewpoint::Nowhere, Viewpoint::Module)
        })
    }

    /// The prefab that one module has under a bare name.
    pub fn in_module(&self, module: usize, name: &str) -> Option<usize> {
        let owners = self.owners(name);
        owners.binary_search_by_key(&module, |(owner, _)| *owner).ok().map(|at| owners[at].1)
    }

    pub fn find(&self, name: &str, from: Viewpoint) -> Result<usize, Miss> {
        if name.len() > MAX_NAME_LEN {
            return Err(Miss::Unknown);
        }
        if let Some((module, name)) = name.split_once(':') {
            return self
                .graph
                .index_of(module)
                .and_then(|module| self.in_module(module, name))
                .ok_or(Miss::Unknown);
        }
        if let Viewpoint::Module(module) = from
            && let Some(own) = self.in_module(module, name)
        {
            return Ok(own);
        }
        let visible = self.owners(name).iter().filter(|(owner, _)| match from {
            Viewpoint::Module(module) => self.graph.depends_on(module, *owner),
            Viewpoint::All => true,
            Viewpoint::Nowhere => false,
        });
        let mut matches: Vec<_> = visible.map(|(_, prefab)| *prefab).collect();
        // A redirect and its target are one match.
        matches.sort_unstable();
        matches.dedup();
        match matches[..] {
            [] => Err(Miss::Unknown),
            [one] => Ok(one),
            _ => Err(Miss::Ambiguous(matches)),
        }
    }

    /// What `name` means among `slots`, which has one for each name, or else what to tell the user.
    pub fn pick<'s, T>(&self, slots: &'s [Option<T>], name: &str, from: Viewpoint) -> Result<&'s T, String> {
        match self.find(name, from) {
            Ok(index) => slots[index].as_ref().ok_or_else(|| {
                format!("the {} `{}` was left out; `wardian check` says why", self.noun, self.full(index))
            }),
            Err(miss) => Err(match self.explain(name, &miss, true) {
                (message, Some(help)) => format!("{message}; {help}"),
                (message, None) => message,
            }),
        }
    }

    /// The message and the help for a miss. `search` allows a comparison with every name.
    pub fn explain(&self, name: &str, miss: &Miss, search: bool) -> (String, Option<String>) {
        if let Miss::Ambiguous(matches) = miss {
            let all = listing(matches.iter().map(|prefab| self.full(*prefab)), "or");
            return (
                format!("the {} {} could be {all}", self.noun, quoted(name)),
                Some("write the one you mean in full".into()),
            );
        }
        let (module, bare) = name.split_once(':').map_or((None, name), |(module, bare)| (Some(module), bare));
        let close = || suggest(bare, self.full.iter().filter_map(|full| Some(full.split_once(':')?.1)));
        let meant = match self.owners(bare) {
            [] if search => close().map_or(&[][..], |close| self.owners(close)),
            exact => exact,
        };
        let wanted = module.and_then(|module| self.graph.index_of(module));
        let meant = meant.iter().find(|(owner, _)| Some(*owner) == wanted).or(meant.first());
        let absent = module.filter(|_| wanted.is_none());
        let cause =
            absent.map(|module| format!(": no module {} is loaded", quoted(module))).unwrap_or_default();
        (
            format!("there is no {} {}{cause}", self.noun, quoted(name)),
            meant.map(|(_, prefab)| did_you_mean(self.full(*prefab))),
        )
    }

    fn owners(&self, name: &str) -> &[(usize, usize)] {
        self.bare.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }
}
