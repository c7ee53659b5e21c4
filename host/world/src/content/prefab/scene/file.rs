//! The instances that a scene's file lists, before any name in them is looked up.

use std::ops::Range;

use super::{Cast, MAX_ENTITIES};
use crate::content::prefab::layer::{COMPONENTS_HELP, Layer, Name};
use crate::content::problem::quoted;
use crate::content::reporter::Reporter;
use crate::content::text::{Entry, Kind, Node, Span, Table};
use crate::content::{Problem, suggest};

const KEYS: [&str; 5] = ["prefab", "name", "count", "entity", "entities"];

/// One item of `instances`.
pub(super) struct Item<'a> {
    pub span: Span,
    pub prefab: Option<Name>,
    pub name: Option<Name>,
    pub roots: Range<u32>,
    /// The entities that it changes, where `None` is the root, and their components.
    pub edits: Vec<(Option<&'a Entry>, &'a [Entry])>,
}

/// The items that are objects, and their names. `None` is a file that is no scene, or one far too large.
pub(super) fn read<'a>(
    node: &'a Node,
    layer: &'a Layer,
    reporter: &'a Reporter,
) -> Option<(Vec<Item<'a>>, Cast)> {
    let source = &layer.source;
    if node.as_object().is_none() {
        let problem = source.error(node.span, node.mismatch("an object for a scene"));
        return reporter.fail(problem.with_help("write `{ \"instances\": [ … ] }`"));
    }
    let top = Table::new(node, "a scene", &["instances"], source, reporter)?;
    top.require("instances", "\"instances\": [{ \"prefab\": \"NAME\" }]");
    let (mut items, mut cast) = (Vec::<Item>::new(), Cast::default());
    for node in top.get("instances")?.items() {
        let first_root = items.last().map_or(0, |last| last.roots.end);
        let Some(item) = Item::read(node, first_root, layer, reporter) else { continue };
        if item.roots.end as usize > MAX_ENTITIES {
            return reporter.fail(too_large(layer, item.span));
        }
        if let Some(Name { text, span }) = &item.name
            && let Some((_, earlier)) = cast.0.insert(text.to_lowercase(), (text.clone(), item.roots.clone()))
        {
            let line = source.line(items[with_root(&items, earlier.start)].span);
            let message = format!("the name {} is given twice, first on line {line}", quoted(text));
            reporter.add(source.error(*span, message).with_help("rename one of them"));
        }
        items.push(item);
    }
    Some((items, cast))
}

/// The index of the item that has the root with this number.
pub(super) fn with_root(items: &[Item], root: u32) -> usize {
    items.partition_point(|item| item.roots.end <= root)
}

pub(super) fn too_large(layer: &Layer, span: Span) -> Problem {
    let message = format!("with this the scene has more entities than the limit of {MAX_ENTITIES}");
    layer.source.error(span, message).with_help("split it into several scenes")
}

impl<'a> Item<'a> {
    fn read(node: &'a Node, first_root: u32, layer: &'a Layer, reporter: &'a Reporter) -> Option<Self> {
        let source = &layer.source;
        if node.as_object().is_none() {
            let problem = source.error(node.span, node.mismatch("an object for an instance"));
            return reporter.fail(problem.with_help("write `{ \"prefab\": \"NAME\" }`"));
        }
        let table = Table::with_hint(node, "an instance", &KEYS, source, reporter, |entry| {
            let is_component =
                entry.value.as_object().is_some() && suggest(&entry.key, ["entity", "entities"]).is_none();
            is_component.then(|| COMPONENTS_HELP.into())
        })?;
        table.require("prefab", "\"prefab\": \"NAME\"");
        let name_at = |key, expected| {
            let node = table.get(key)?;
            let is_text = matches!(node.kind, Kind::String(_));
            let empty = || is_text.then(|| Name { text: String::new(), span: node.span });
            layer.name(node, expected, reporter).or_else(empty)
        };
        let prefab = name_at("prefab", "a prefab's name");
        let name = name_at("name", "a name for the instance")
            .filter(|name| layer.accepts_name(&name.text, name.span, "instance", reporter));
        if let Some(Name { span, .. }) = name.as_ref().filter(|name| name.text == "0") {
            let problem =
                source.error(*span, "`0` is no valid instance name, since in a field it means no entity");
            reporter.add(problem.with_help("start the name with a letter"));
        }
        let count = table.get("count").and_then(|node| {
            let expected = || node.mismatch(&format!("a whole number from 1 to {MAX_ENTITIES} for `count`"));
            count(node).or_else(|| reporter.fail(source.error(node.span, expected())))
        });

        let object = |node: &'a Node, expected| {
            node.as_object().or_else(|| reporter.fail(source.error(node.span, node.mismatch(expected))))
        };
        let components = |node| object(node, "an object of components for an entity");
        let mut edits = Vec::from_iter(table.get("entity").and_then(components).map(|root| (None, root)));
        if let Some(node) = table.get("entities") {
            if !edits.is_empty() {
                let problem = source.error(node.span, "expected `entity` or `entities`, found both");
                reporter
                    .add(problem.with_help("move the single entity into `entities`, under the root's name"));
                edits.clear();
            }
            let entries = object(node, "an object of entities by name").unwrap_or_default();
            let entries = source.distinct(entries, reporter, |entry| Some(entry.key.to_lowercase()));
            edits.extend(
                entries.into_values().filter_map(|entry| Some((Some(entry), components(&entry.value)?))),
            );
        }
        Some(Self {
            span: node.span,
            prefab,
            name,
            roots: first_root..first_root + count.unwrap_or(1),
            edits,
        })
    }
}

fn count(node: &Node) -> Option<u32> {
    let (Kind::Number(text) | Kind::String(text)) = &node.kind else { return None };
    let count: f64 = text.trim().parse().ok()?;
    (count.fract() == 0.0 && (1.0..=MAX_ENTITIES as f64).contains(&count)).then_some(count as u32)
}
