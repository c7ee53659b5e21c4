//! The grants that a module's files need. [`Rights`] decides, and this says where a refusal lands.

use super::layer::Layer;
use super::resolver::Resolver;
use crate::content::rights::Cause;
use crate::content::text::Span;
use crate::content::{Denial, Grant, Rights};

impl Resolver<'_, '_> {
    fn rights(&self, layer: &Layer) -> &Rights {
        self.modules.rights(layer.module)
    }

    /// Whether `layer`, a file of the prefab or scene `subject`, may set, add or drop a component.
    pub fn may_write(&self, layer: &Layer, subject: usize, component: usize) -> Result<(), Denial> {
        let rights = self.rights(layer);
        rights.in_files(rights.on_type(Grant::Write, &self.components.schemas[component])).or_else(|denial| {
            // A dependency's redirect can aim a delta at its author's own prefab, over which it has
            // every right. That must not pass for the operator's permission.
            let is_foreign = layer.patcher().is_some() && self.recipes[subject].owner != layer.module;
            let is_lifted =
                is_foreign && denial.cause != Cause::Denied && self.may_patch(layer, subject).is_ok();
            if is_lifted { Ok(()) } else { Err(denial) }
        })
    }

    pub fn may_patch(&self, layer: &Layer, prefab: usize) -> Result<(), Denial> {
        let rights = self.rights(layer);
        rights.in_files(rights.on_name(Grant::Patch, self.names.full(prefab)))
    }

    /// Whether `layer` may inherit, include or place the prefab `name`, which holds what `like` does.
    pub fn may_spawn(&self, layer: &Layer, name: &str, like: &super::Prefab) -> Result<(), Denial> {
        let rights = self.rights(layer);
        rights.in_files(rights.on_spawn(name, like))
    }

    /// Reports a refusal. `deed` says what the file does, where its line does not show that.
    pub fn refuse(&self, layer: &Layer, span: Span, deed: Option<String>, denial: &Denial) {
        let deed = deed.map(|deed| format!("{deed}, but ")).unwrap_or_default();
        let problem = layer.source.error(span, format!("{deed}{}", denial.message()));
        self.reporter.add(problem.with_help(denial.help()));
    }
}
