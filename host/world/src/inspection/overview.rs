//! The loaded types, and what each module needs and may do.

use serde_json::{Value as Json, json};
use wardian_store::Schema;

use crate::Runtime;
use crate::content::{Access, Grant, row_to_json};
use crate::module::Module;

/// What a module has used so far.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Of all its runs together.
    pub nanos: u64,
    /// The same.
    pub fuel: u64,
    /// The bytes of its largest instance.
    pub memory: u64,
}

impl Runtime {
    /// One for each module, with an id that outlasts reloads. This is cheap enough for every tick.
    pub fn readings(&self) -> impl Iterator<Item = (usize, &str, Reading)> {
        self.modules.iter().map(|module| {
            let record = module.standing.record.lock();
            let (nanos, fuel) = (record.usage.time.as_nanos() as u64, record.usage.fuel);
            (module.id(), module.name(), Reading { nanos, fuel, memory: record.peaks.memory as u64 })
        })
    }

    /// Each loaded type, with its fields and their defaults.
    pub fn describe_types(&self) -> Json {
        let describe = |schema: &Schema| {
            let defaults = row_to_json(schema, schema.default_row(), &self.prefabs);
            let fields = schema.fields.iter().map(|field| {
                let ty = field.ty.spelling(&schema.definitions);
                json!({ "name": field.name, "type": ty, "doc": field.doc, "default": defaults[&field.name] })
            });
            json!({ "name": schema.name, "kind": schema.kind.word(), "doc": schema.doc, "fields": Json::from_iter(fields) })
        };
        self.types.schemas().map(|schema| describe(schema)).collect()
    }

    /// What a module's manifest says, and what has come of that.
    pub fn describe_module(&self, name: &str) -> Option<Json> {
        let named = |name: &str| self.modules.iter().find(|module| module.name().eq_ignore_ascii_case(name));
        let module = named(name)?;
        let dependencies = module.manifest.dependencies.iter().map(|it| {
            let loaded = named(&it.name).map(|found| found.manifest.version.to_string());
            json!({ "name": it.name, "version": it.version.to_string(), "optional": it.optional, "loaded": loaded })
        });
        let dependents =
            self.manifests().filter(|it| it.dependencies.iter().any(|it| it.name == module.name()));
        Some(json!({
            "description": module.manifest.description,
            "sha256": module.sha256.to_string(),
            "native": module.is_trusted,
            "dependencies": Json::from_iter(dependencies),
            "dependents": Json::from_iter(dependents.map(|it| &*it.name)),
            "grants": Json::from_iter(module.manifest.access.iter().flat_map(|access| self.grants(module, access))),
        }))
    }

    /// A pattern that stands for many names has no verdict of its own.
    fn grants(&self, module: &Module, Access { grant, patterns, .. }: &Access) -> Vec<Json> {
        let describe = |on: &str| {
            let verdict = match grant {
                _ if on.contains(['*', '@']) => None,
                Grant::Spawn => self
                    .prefabs
                    .lookup(on, None)
                    .map(|it| module.allows(|rights| rights.on_prefab(*grant, it))),
                _ if grant.needs_operator() => Some(module.allows(|rights| rights.on_name(*grant, on))),
                _ => self
                    .find_type(on)
                    .and_then(|handle| self.by_handle(handle))
                    .map(|bound| module.allows(|rights| rights.on_type(*grant, bound.owner()))),
            };
            let (granted, why) = (verdict.as_ref().map(Result::is_ok), verdict.and_then(Result::err));
            json!({ "grant": grant.key(), "on": on, "granted": granted, "why": why.map(|why| why.to_string()) })
        };
        if grant.is_flag() { vec![describe("")] } else { patterns.iter().map(|on| describe(on)).collect() }
    }
}
