//! The first values that a policy gives to resources.

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_abi::SchemaKind;
use wardian_store::Schema;

use super::{IN_CODE, Policy};
use crate::content::literal::{Literals, Members, References};
use crate::content::problem::quoted;
use crate::content::reporter::Reporter;
use crate::content::suggestion::did_you_mean;
use crate::content::text::{Entry, Source, Span};
use crate::content::{Modules, Prefabs, Problem, is_valid_module_name, suggest};

/// One `[resources."module:Name"]`.
#[derive(Debug)]
pub(super) struct Resource {
    module: String,
    entry: Entry,
    source: Arc<Source>,
}

impl Resource {
    pub fn new(entry: Entry, source: Arc<Source>) -> Result<Self, Box<Problem>> {
        let Some((module, _)) = entry.key.split_once(':').filter(|(module, _)| is_valid_module_name(module))
        else {
            let message = format!("expected a resource's full name, found {}", quoted(&entry.key));
            return Err(source
                .error(entry.span, message)
                .with_help("write `[resources.\"module:Name\"]`")
                .into());
        };
        if entry.value.as_object().is_none() {
            let message = entry.value.mismatch(&format!("fields and values for {}", quoted(&entry.key)));
            return Err(source.error(entry.value.span, message).into());
        }
        Ok(Self { module: module.to_ascii_lowercase(), entry, source })
    }

    pub fn in_code(name: &str, fields: &serde_json::Value) -> Result<Self, Box<Problem>> {
        let source = Source::decode(IN_CODE, fields.to_string().as_bytes(), None, false)?;
        let value = source.parse_json()?;
        Self::new(Entry { key: name.into(), span: value.span, value }, Arc::new(source))
    }

    fn find(&self, modules: &Modules, components: &[Arc<Schema>], reporter: &Reporter) -> Option<usize> {
        let (Self { module, entry, source }, name) = (self, quoted(&self.entry.key));
        let Some(owner) = modules.index_of(module) else {
            modules.left_out().binary_search(module).err()?;
            let loaded = modules.packages().iter().map(|package| package.manifest.name.as_str());
            let problem =
                source.warning(entry.span, format!("{name} is not set: no module `{module}` is loaded"));
            return reporter.fail(problem.with_hint(suggest(module, loaded).map(did_you_mean)));
        };
        let resources = components
            .iter()
            .enumerate()
            .filter(|(_, schema)| schema.kind == SchemaKind::Resource && schema.module() == module);
        let resources: Vec<_> = resources.map(|(id, schema)| (id, schema.name.as_str())).collect();
        let found = resources.iter().find(|(_, name)| name.to_lowercase() == entry.key.to_lowercase());
        if found.is_none() && !modules.is_broken(owner) {
            let hint = reporter.choices(&entry.key, resources.iter().map(|(_, name)| *name));
            let problem = source.error(entry.span, format!("there is no resource {name}"));
            reporter.add(problem.with_help(format!("`{module}` declares no resources")).with_hint(hint));
        }
        found.map(|(id, _)| *id)
    }

    /// `row` with this section's fields set.
    fn over(&self, row: &[u8], schema: &Schema, prefabs: &Prefabs, reporter: &Reporter) -> Option<Vec<u8>> {
        let (source, errors) = (&*self.source, reporter.errors());
        let refuse =
            |why: wardian_store::Invalid| reporter.add(source.error(self.entry.span, why.to_string()));
        let mut values = schema.decode_row(row).map_err(refuse).ok()?;
        let (members, references) = (&Members::new(schema), &mut Names { resource: self, prefabs, reporter });
        let mut literals = Literals { schema, members, source, reporter, references, filled: 0 };
        for (index, entry) in literals.fields(self.entry.value.as_object()?) {
            if let Some(value) = literals.field(&schema.fields[index], &entry.value) {
                values[index] = value;
            }
        }
        schema.encode_row(&values).map_err(refuse).ok().filter(|_| reporter.errors() == errors)
    }
}

impl Policy {
    /// Each resource that it sets: its index in `components`, and its defaults with the policy's values
    /// laid over them. A section with an error sets nothing.
    pub(crate) fn resource_rows(
        &self,
        modules: &Modules,
        components: &[Arc<Schema>],
        prefabs: &Prefabs,
        problems: &mut Vec<Problem>,
    ) -> Vec<(usize, Vec<u8>)> {
        let (reporter, mut rows) = (Reporter::new(problems), BTreeMap::<_, Vec<u8>>::new());
        for resource in &self.resources {
            let Some(id) = resource.find(modules, components, &reporter) else { continue };
            let row = rows.get(&id).map_or(components[id].default_row(), Vec::as_slice);
            let row = resource.over(row, &components[id], prefabs, &reporter);
            rows.extend(row.map(|row| (id, row)));
        }
        rows.into_iter().collect()
    }
}

struct Names<'a, 'p> {
    resource: &'a Resource,
    prefabs: &'a Prefabs,
    reporter: &'a Reporter<'p>,
}

impl References for Names<'_, '_> {
    fn entity(&mut self, name: &str, span: Span, _owned: bool) -> Option<u64> {
        let message = format!("a policy cannot name an entity, found {}", quoted(name));
        self.reporter.fail(self.resource.source.error(span, message).with_help("remove this field"))
    }

    fn prefab(&mut self, name: &str, span: Span) -> Option<u64> {
        match self.prefabs.find(name, Some(&self.resource.module)) {
            Ok(prefab) => Some(prefab.id),
            Err(why) => self.reporter.fail(self.resource.source.error(span, why)),
        }
    }
}
