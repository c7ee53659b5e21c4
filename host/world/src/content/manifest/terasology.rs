//! Terasology's `module.txt` and gestalt's `module.json`, which are one format.

use std::collections::HashSet;

use semver::{Comparator, Op, Version, VersionReq};

use super::{Dependency, Manifest, module_name, version};
use crate::content::problem::printable;
use crate::content::reporter::Reporter;
use crate::content::text::{Node, Source, Table};

pub(super) fn read(manifest: &mut Manifest, root: &Node, source: &Source, reporter: &Reporter) {
    let keys = ["id", "version", "description", "dependencies"];
    let Some(root) = Table::new(root, "the manifest", &keys, source, reporter) else { return };
    root.require("id", "\"id\": \"MyModule\"");
    if let Some(name) = root.string("id").and_then(|id| module_name(id, source, reporter)) {
        manifest.name = name;
    }
    if let Some(version) = release(&root, "version", source, reporter) {
        manifest.version = version;
    }
    manifest.description = printable(root.get("description").and_then(english).unwrap_or_default().trim());

    let listed = root.get("dependencies").map_or(&[][..], Node::items);
    let mut seen = HashSet::new();
    // Backwards, because the last of two with one id is the one that counts.
    for node in listed.iter().rev().filter(|node| !node.is_null()) {
        match dependency(node, source, reporter) {
            Some(dependency) if seen.insert(dependency.name.clone()) => {
                manifest.add_dependency(dependency, reporter)
            }
            Some(Dependency { name, .. }) => {
                source.repeated(node.span, format!("the dependency `{name}` is given twice"), reporter);
            }
            None => {}
        }
    }
    manifest.dependencies.reverse();
}

/// A text, or the English one of its translations.
fn english(node: &Node) -> Option<&str> {
    node.as_str().or_else(|| {
        node.as_object()?.iter().find(|entry| entry.key.eq_ignore_ascii_case("en"))?.value.as_str()
    })
}

fn release(table: &Table, key: &str, source: &Source, reporter: &Reporter) -> Option<Version> {
    let mut version = version(table.string(key)?, source, reporter)?;
    if version.pre.eq_ignore_ascii_case("SNAPSHOT") {
        version.pre = semver::Prerelease::EMPTY;
    }
    Some(version)
}

fn dependency(node: &Node, source: &Source, reporter: &Reporter) -> Option<Dependency> {
    let table =
        Table::new(node, "a dependency", &["id", "minVersion", "maxVersion", "optional"], source, reporter)?;
    table.require("id", "\"id\": \"OtherModule\"");
    let min = release(&table, "minVersion", source, reporter).unwrap_or(Version::new(1, 0, 0));
    let max = release(&table, "maxVersion", source, reporter).unwrap_or(match min.major {
        0 => Version::new(0, min.minor.saturating_add(1), 0),
        major => Version::new(major.saturating_add(1), 0, 0),
    });
    let bound = |op, Version { major, minor, patch, pre, .. }| Comparator {
        op,
        major,
        minor: Some(minor),
        patch: Some(patch),
        pre,
    };
    let version = VersionReq { comparators: vec![bound(Op::GreaterEq, min), bound(Op::Less, max)] };
    let (optional, id) = (table.flag("optional"), table.string("id")?);
    Some(Dependency {
        name: module_name(id, source, reporter)?,
        version,
        optional,
        place: source.error(id.1, ""),
    })
}
