//! Finding a component by what a prefab calls it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use wardian_abi::{BUILT_IN_MODULE, SchemaKind};
use wardian_store::Schema;

use super::layer::Layer;
use crate::content::literal::Members;
use crate::content::{Modules, suggest};

/// The module of the schemas that keep the places of unloaded types.
pub(crate) const VACANT: &str = "-";

pub(super) struct Components<'a> {
    modules: &'a Modules,
    pub schemas: &'a [Arc<Schema>],
    members: Vec<OnceCell<Members>>,
    /// By the [`stem`] of the bare name: each component's id, and its module unless it is built in.
    by_stem: HashMap<String, Vec<(usize, Option<usize>)>>,
}

pub(super) enum Meaning {
    Declared(usize),
    Ambiguous(Vec<usize>),
    /// With the components of that name that the file's module cannot see.
    Undeclared(Vec<usize>),
}

/// The form in which components' names are compared.
pub(super) fn stem(name: &str) -> String {
    let mut name = name.to_lowercase();
    if let Some(rest) = name.strip_suffix("component").filter(|rest| !rest.is_empty() && !rest.ends_with(':'))
    {
        name.truncate(rest.len());
    }
    name
}

impl<'a> Components<'a> {
    pub fn new(modules: &'a Modules, schemas: &'a [Arc<Schema>]) -> Self {
        let mut by_stem: HashMap<_, Vec<_>> = HashMap::new();
        let is_usable = |schema: &Schema| schema.kind != SchemaKind::Event && schema.module() != VACANT;
        for (id, schema) in schemas.iter().enumerate().filter(|(_, schema)| is_usable(schema)) {
            by_stem
                .entry(stem(schema.short_name()))
                .or_default()
                .push((id, modules.index_of(schema.module())));
        }
        Self { modules, schemas, members: schemas.iter().map(|_| OnceCell::new()).collect(), by_stem }
    }

    pub fn members(&self, id: usize) -> &Members {
        self.members[id].get_or_init(|| Members::new(&self.schemas[id]))
    }

    pub fn is_read_only(&self, id: usize) -> bool {
        self.schemas[id].module() == BUILT_IN_MODULE && self.schemas[id].short_name() == "PersistenceInfo"
    }

    pub fn find(&self, name: &str, layer: &Layer) -> Meaning {
        let (module, bare) = name.split_once(':').map_or((None, name), |(module, bare)| (Some(module), bare));
        let all = self.by_stem.get(&stem(bare)).map_or(&[][..], Vec::as_slice);
        let among = |wanted: &dyn Fn(&Schema, Option<usize>) -> bool| {
            let ids = all.iter().filter(|(id, owner)| wanted(&self.schemas[*id], *owner));
            Some(ids.map(|(id, _)| *id).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
        };
        let sees = |schema: &Schema, owner: Option<usize>| match owner {
            Some(owner) => self.modules.depends_on(layer.module, owner),
            None => schema.module() == BUILT_IN_MODULE,
        };
        let matches = match module {
            Some(module) => among(&|schema, _| schema.module().eq_ignore_ascii_case(module)),
            None => among(&|_, owner| owner == Some(layer.module))
                .or_else(|| among(&sees))
                .or_else(|| among(&|_, _| layer.flat && all.iter().all(|(_, owner)| *owner == all[0].1))),
        };
        let Some(mut ids) = matches else {
            return Meaning::Undeclared(among(&|_, _| module.is_none()).unwrap_or_default());
        };
        // One module may declare both `Door` and `DoorComponent`.
        let is_exact = |id: &usize| self.schemas[*id].short_name().to_lowercase() == bare.to_lowercase();
        if matches!(ids[..], [a, b] if self.schemas[a].module() == self.schemas[b].module())
            && ids.iter().any(is_exact)
        {
            ids.retain(is_exact);
        }
        match ids[..] {
            [id] => Meaning::Declared(id),
            _ => Meaning::Ambiguous(ids),
        }
    }

    /// The full name of the declared component that is closest to `name`.
    pub fn closest(&self, name: &str) -> Option<&str> {
        let bare = name.split_once(':').map_or(name, |(_, bare)| bare);
        let close = suggest(&stem(bare), self.by_stem.keys().map(String::as_str))?;
        Some(&self.schemas[self.by_stem[close][0].0].name)
    }
}
