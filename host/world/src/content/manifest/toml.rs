//! `module.toml`.

use semver::VersionReq;

use super::{Dependency, Manifest, access, components, module_name, version};
use crate::content::problem::{printable, quoted};
use crate::content::reporter::Reporter;
use crate::content::text::{Entry, Node, Source, Table};

const SECTIONS: [&str; 4] = ["module", "dependencies", "access", "components"];
const MODULE_KEYS: [&str; 5] = ["name", "version", "description", "authors", "license"];

pub(super) fn read(manifest: &mut Manifest, root: &Node, source: &Source, reporter: &Reporter) {
    let Some(root) = Table::new(root, "the manifest", &SECTIONS, source, reporter) else { return };
    root.require("module", "[module]");
    if let Some(module) =
        root.get("module").and_then(|n| Table::new(n, "`[module]`", &MODULE_KEYS, source, reporter))
    {
        module.require("name", "name = \"my-module\"");
        module.require("version", "version = \"1.0.0\"");
        if let Some(name) = module.string("name").and_then(|name| module_name(name, source, reporter)) {
            manifest.name = name;
        }
        if let Some(version) = module.string("version").and_then(|text| version(text, source, reporter)) {
            manifest.version = version;
        }
        if let Some((description, _)) = module.string("description") {
            manifest.description = printable(description.trim());
        }
    }

    let name = |entry: &Entry| module_name((&entry.key, entry.span), source, reporter);
    for (name, entry) in source.distinct(root.entries("dependencies"), reporter, name) {
        if let Some(dependency) = dependency(name, entry, source, reporter) {
            manifest.add_dependency(dependency, reporter);
        }
    }
    if let Some(node) = root.get("access") {
        manifest.access = access::read(node, "`[access]`", source, reporter);
    }
    components::read(manifest, root.entries("components"), source, reporter);
}

fn dependency(name: String, entry: &Entry, source: &Source, reporter: &Reporter) -> Option<Dependency> {
    let node = &entry.value;
    let ((text, span), optional) = match (node.as_str(), node.as_object()) {
        (Some(text), _) => ((text, node.span), false),
        (_, Some(_)) => {
            let title = format!("the dependency `{name}`");
            let table = Table::new(node, &title, &["version", "optional"], source, reporter)?;
            table.require("version", "version = \"^1.0\"");
            let optional = table.flag("optional");
            (table.string("version")?, optional)
        }
        _ => {
            return reporter
                .fail(source.error(node.span, node.mismatch("versions in quotes, such as \"^1.0\"")));
        }
    };
    match VersionReq::parse(text) {
        Ok(version) => Some(Dependency { name, version, optional, place: source.error(entry.span, "") }),
        Err(why) => {
            let message =
                format!("expected versions such as \"^1.0\" or \">=1.2, <3\", found {}", quoted(text));
            reporter.fail(source.error(span, message).with_help(why.to_string()))
        }
    }
}
