//! What manifests ask for, against what is loaded and what the policy allows.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wardian_abi::{BUILT_IN_MODULE, SchemaKind};
use wardian_store::Schema;

use super::problem::quoted;
use super::reporter::Reporter;
use super::rights::Cause;
use super::suggestion::did_you_mean;
use super::{Grant, Modules, Prefab, Prefabs, Problem, Severity, suggest};

struct Loaded<'a, 'p> {
    modules: &'a Modules,
    prefabs: &'a Prefabs,
    /// By module, and then by full name in lower case.
    types: HashMap<&'a str, BTreeMap<String, &'a Schema>>,
    reporter: &'a Reporter<'p>,
}

/// What one entry of a list of grants stands for.
enum Named<'a> {
    Type(&'a Schema),
    Prefab(&'a Prefab),
    /// A pattern, or a name that cannot be looked up here.
    Other,
    /// Something of a module that is not loaded, which needs no grant until it is.
    Absent,
}

/// A warning's message and help.
type Slip = (String, Option<String>);

/// Reports each need that is not granted, and each name in a manifest or the policy that means nothing.
pub(super) fn check<'a>(
    modules: &Modules,
    schemas: impl Iterator<Item = &'a Arc<Schema>>,
    prefabs: &Prefabs,
    reporter: &Reporter,
) {
    let mut loaded = Loaded { modules, prefabs, types: HashMap::new(), reporter };
    for schema in schemas {
        loaded.types.entry(schema.module()).or_default().insert(schema.name.to_lowercase(), schema);
    }
    (0..modules.packages().len()).for_each(|module| loaded.check_manifest(module));
    for stated in modules.stated_grants() {
        if let Err((message, hint)) = loaded.find(stated.value.0, &stated.value.1) {
            reporter.add(stated.problem(Severity::Warning, message).with_hint(hint));
        }
    }
}

impl<'a> Loaded<'a, '_> {
    fn check_manifest(&self, module: usize) {
        let (manifest, rights) = (&self.modules.packages()[module].manifest, self.modules.rights(module));
        let Some(source) = &manifest.source else { return };
        let report = |problem: Problem| self.reporter.add(problem.in_module(&manifest.name));
        for access in &manifest.access {
            for (pattern, span) in access.places() {
                let verdict = match self.find(access.grant, pattern) {
                    Ok(Named::Absent) => continue,
                    Ok(_) if access.grant.needs_operator() => rights.on_request(access.grant, pattern),
                    Ok(Named::Type(schema)) => rights.on_type(access.grant, schema),
                    Ok(Named::Prefab(prefab)) => rights.on_prefab(access.grant, prefab),
                    Ok(Named::Other) => continue,
                    Err((message, hint)) => {
                        report(source.warning(span, message).with_hint(hint));
                        continue;
                    }
                };
                // The operator who denies something has chosen to run the module without it.
                if let Some(denial) = verdict.err().filter(|denial| denial.cause != Cause::Denied) {
                    report(source.error(span, denial.message()).with_help(denial.help()));
                }
            }
        }
    }

    fn find(&self, grant: Grant, pattern: &str) -> Result<Named<'a>, Slip> {
        let Some((module, name)) = pattern.split_once(':') else { return Ok(Named::Other) };
        let owner = self.modules.index_of(module);
        if owner.is_none() && module != BUILT_IN_MODULE {
            return self.mistyped(module, name).map_or(Ok(Named::Absent), Err);
        }
        match grant {
            _ if name == "*" || grant == Grant::Replace => Ok(Named::Other),
            Grant::Spawn | Grant::Patch => self.prefab(pattern),
            _ if owner.is_some_and(|owner| self.modules.is_broken(owner)) => Ok(Named::Absent),
            _ => self.schema(grant, module, pattern),
        }
    }

    /// A module may be absent, unless no manifest knows of it and its name is close to a loaded one's.
    fn mistyped(&self, module: &str, name: &str) -> Option<Slip> {
        let packages = self.modules.packages();
        let search = !self.modules.knows_of(module) && self.reporter.may_compare(packages.len());
        let close = search.then(|| suggest(module, packages.iter().map(|p| p.manifest.name.as_str())))??;
        Some((format!("no module `{module}` is loaded"), Some(did_you_mean(&format!("{close}:{name}")))))
    }

    fn prefab(&self, name: &str) -> Result<Named<'a>, Slip> {
        match self.prefabs.explained(name, self.reporter)? {
            Some(prefab) if prefab.name.to_lowercase() == name.to_lowercase() => Ok(Named::Prefab(prefab)),
            Some(prefab) => {
                let message = format!("{} is a redirect, and a grant follows none", quoted(name));
                Err((message, Some(format!("write `{}`", prefab.name))))
            }
            None => Ok(Named::Absent),
        }
    }

    fn schema(&self, grant: Grant, module: &str, name: &str) -> Result<Named<'a>, Slip> {
        let wants_event = !matches!(grant, Grant::Read | Grant::Write);
        let fits = |schema: &Schema| (schema.kind == SchemaKind::Event) == wants_event;
        let types = self.types.get(module);
        let hint = match types.and_then(|types| types.get(&name.to_lowercase())) {
            Some(schema) if fits(schema) => return Ok(Named::Type(schema)),
            Some(_) if wants_event => Some("it is a component, which goes under `read` or `write`".into()),
            Some(_) => Some("it is an event, which goes under `listen`, `send` or `intercept`".into()),
            None => types.filter(|types| self.reporter.may_compare(types.len())).and_then(|types| {
                let names = types.values().filter(|schema| fits(schema)).map(|schema| schema.short_name());
                Some(did_you_mean(&format!("{module}:{}", suggest(&name[module.len() + 1..], names)?)))
            }),
        };
        let noun = if wants_event { "event" } else { "component" };
        Err((format!("there is no {noun} {}", quoted(name)), hint))
    }
}
