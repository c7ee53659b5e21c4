//! The policy as a TOML file.

use std::collections::HashSet;
use std::sync::Arc;

use super::resources::Resource;
use super::rules::{disabled, versions};
use super::{Change, Changes, Policy, Rules, Stated, amount, module_name};
use crate::content::Grant;
use crate::content::manifest::read_access;
use crate::content::reporter::Reporter;
use crate::content::text::{Entry, Kind, Node, Source, Span, Table};
use crate::limits::Key;
use crate::{Limits, Totals};

const SECTIONS: [&str; 5] = ["order", "defaults", "world", "modules", "resources"];
const DEFAULT_KEYS: [&str; 3] = ["allow", "deny", "limits"];
const MODULE_KEYS: [&str; 6] = ["version", "sha256", "allow", "deny", "disable", "limits"];

struct Reader<'a, 'p> {
    source: &'a Arc<Source>,
    reporter: &'a Reporter<'p>,
}

pub(super) fn read(root: Node, source: &Arc<Source>, reporter: &Reporter) -> Policy {
    let reader = Reader { source, reporter };
    let mut policy = reader.sections(&root).unwrap_or_default();
    // A resource's values cannot be read before its module is, so they are kept as they were parsed.
    for section in into_entries(root).filter(|section| section.key.eq_ignore_ascii_case("resources")) {
        let resources = into_entries(section.value).filter_map(|entry| {
            Resource::new(entry, source.clone()).map_err(|problem| reporter.add(*problem)).ok()
        });
        policy.resources.extend(resources.map(Arc::new));
    }
    policy
}

fn into_entries(node: Node) -> impl Iterator<Item = Entry> {
    let entries = if let Kind::Object(entries) = node.kind { entries } else { Box::default() };
    entries.into_iter()
}

impl<'a, 'p> Reader<'a, 'p> {
    fn sections(&self, root: &'a Node) -> Option<Policy> {
        let (source, reporter) = (self.source, self.reporter);
        let root = self.table(root, "the policy", &SECTIONS)?;
        let mut policy = Policy { order: self.order(&root), ..Policy::default() };
        if let Some(table) = root.get("defaults").and_then(|n| self.table(n, "`[defaults]`", &DEFAULT_KEYS)) {
            policy.defaults = self.rules(&table);
        }
        if let Some(table) = root.get("world").and_then(|node| self.table(node, "`[world]`", &["limits"])) {
            policy.totals = self.limits(&table, "`[world.limits]`", Totals::KEYS);
        }
        let name = |entry: &Entry| Some(self.stated(entry.span, module_name(&entry.key))?.value);
        for (name, entry) in source.distinct(root.entries("modules"), reporter, name) {
            let rules = self.module(&name, &entry.value).unwrap_or_default();
            policy.modules.insert(name, self.at(entry.span, rules));
        }
        source.distinct(root.entries("resources"), reporter, |entry| Some(entry.key.to_lowercase()));
        Some(policy)
    }

    fn order(&self, root: &Table) -> Vec<Stated<String>> {
        let mut seen = HashSet::new();
        self.strings(root, "order", |name| {
            let name = module_name(name)?;
            if seen.insert(name.clone()) { Ok(name) } else { Err(format!("`{name}` is in `order` twice")) }
        })
    }

    fn module(&self, name: &str, node: &'a Node) -> Option<Rules> {
        let table = self.table(node, &format!("`[modules.{name}]`"), &MODULE_KEYS)?;
        let mut rules = self.rules(&table);
        rules.version = table.string("version").and_then(|(text, span)| self.stated(span, versions(text)));
        rules.sha256 = table.string("sha256").and_then(|(text, span)| self.stated(span, text.parse()));
        for part in self.strings(&table, "disable", |part| disabled(name, part)) {
            rules.add_disabled(part);
        }
        Some(rules)
    }

    /// What a module's section and `[defaults]` have in common.
    fn rules(&self, table: &Table<'a, 'p>) -> Rules {
        let mut rules = Rules::default();
        (rules.allow, rules.deny) = (self.grants(table, "allow"), self.grants(table, "deny"));
        rules.limits = self.limits(table, "`limits`", Limits::KEYS);
        rules
    }

    fn grants(&self, table: &Table, key: &str) -> Vec<Stated<(Grant, String)>> {
        let read = |node| read_access(node, &format!("`{key}`"), self.source, self.reporter);
        let listed = table.get(key).map(read).unwrap_or_default();
        let each = listed.iter().flat_map(|access| {
            access.places().map(|(pattern, span)| self.at(span, (access.grant, pattern.into())))
        });
        each.collect()
    }

    fn limits<T: 'static>(&self, parent: &Table<'a, 'p>, title: &str, keys: &'static [Key<T>]) -> Changes<T> {
        let names: Vec<_> = keys.iter().map(|key| key.name).collect();
        let table = parent.get("limits").and_then(|node| self.table(node, title, &names));
        let change = |key: &'static Key<T>| {
            let node = table.as_ref()?.get(key.name)?;
            let amount = amount::read(node, key.name, key.unit).and_then(|amount| key.checked(amount));
            let amount = self.stated(node.span, amount)?.value;
            Some(Arc::new(move |limits: &mut T| (key.set)(limits, amount)) as Change<T>)
        };
        Changes(keys.iter().filter_map(change).collect())
    }

    /// Beside the closest key, it suggests the section that an unknown one belongs in.
    fn table(&self, node: &'a Node, title: &str, keys: &[&'static str]) -> Option<Table<'a, 'p>> {
        Table::with_hint(node, title, keys, self.source, self.reporter, |entry| {
            let key = entry.key.to_ascii_lowercase();
            let has_rules = keys.contains(&"allow");
            Some(match key.as_str() {
                "order" => "`order` goes at the top of the file, before any `[section]`".into(),
                "version" | "sha256" | "disable" => format!("`{key}` goes under `[modules.NAME]`"),
                "allow" | "deny" | "limits" => format!("`{key}` goes under `[defaults]` or `[modules.NAME]`"),
                _ if has_rules && Grant::ALL.iter().any(|grant| grant.key() == key) => {
                    format!("a grant goes inside `allow` or `deny`, as in `allow = {{ {key} = … }}`")
                }
                _ if has_rules && Limits::KEYS.iter().any(|limit| limit.name == key) => {
                    format!("a limit goes inside `limits`, as in `limits = {{ {key} = … }}`")
                }
                _ => return None,
            })
        })
    }

    fn strings<T>(
        &self,
        table: &Table,
        key: &str,
        mut read: impl FnMut(&str) -> Result<T, String>,
    ) -> Vec<Stated<T>> {
        let items = table.get(key).map_or(&[][..], Node::items).iter().filter_map(|item| {
            let text = item.as_str().ok_or_else(|| item.mismatch(&format!("a string in quotes in `{key}`")));
            self.stated(item.span, text.and_then(&mut read))
        });
        items.collect()
    }

    fn stated<T>(&self, span: Span, read: Result<T, String>) -> Option<Stated<T>> {
        read.map(|value| self.at(span, value))
            .map_err(|why| self.reporter.add(self.source.error(span, why)))
            .ok()
    }

    fn at<T>(&self, span: Span, value: T) -> Stated<T> {
        Stated { value, place: Some((self.source.clone(), span)) }
    }
}
