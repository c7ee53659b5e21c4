//! Components that no loaded module declares, which are kept as JSON.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value as Json};
use wardian_store::{Hasher, member_key};

use super::budget::NODE_COST;
use super::components::stem;
use super::layer::{Layer, MAIN_KEYS};
use super::resolver::Resolver;
use super::{PrefabEntity, Undeclared};
use crate::content::problem::{listing, quoted};
use crate::content::reporter::Reporter;
use crate::content::suggest;
use crate::content::suggestion::did_you_mean;
use crate::content::text::{Entry, Kind, Node, Source, Span};

/// Where an entity's undeclared data came from.
#[derive(Clone, Debug, Default)]
pub(super) struct Provenance {
    /// The file that set each field, by component and field as they are spelt in the data.
    pub files: HashMap<String, HashMap<String, Arc<str>>>,
    /// At least what a copy of the data costs.
    cost: usize,
}

pub(super) enum Change<'a> {
    /// `declared` says that the name is known to be right, even if there is nothing to drop here.
    Drop {
        name: &'a str,
        span: Span,
        declared: bool,
    },
    Set {
        entry: &'a Entry,
        fields: &'a [Entry],
    },
}

/// Drops come first in `changes`. The first spelling of a name stays. `None` is a spent budget.
pub(super) fn apply(
    entity: &mut PrefabEntity,
    changes: &[Change],
    layer: &Layer,
    resolver: &Resolver,
    orphan: bool,
) -> Option<()> {
    if changes.is_empty() {
        return Some(());
    }
    let (source, reporter) = (&layer.source, resolver.reporter);
    let added = changes.iter().map(|change| match change {
        Change::Set { entry: Entry { key, value, .. }, .. } => {
            2 * (NODE_COST * value.count() + key.len() + (value.span.end - value.span.start) as usize)
        }
        Change::Drop { .. } => 0,
    });
    let cost = entity.provenance.cost + added.sum::<usize>();
    resolver.budget.charge(layer.module, &source.file, cost)?;
    let (data, provenance) = (Arc::make_mut(&mut entity.undeclared), Arc::make_mut(&mut entity.provenance));
    provenance.cost = cost;

    let mut spellings: HashMap<_, _> = data.keys().map(|name| (stem(name), name.clone())).collect();
    for change in changes {
        let Change::Drop { name, span, declared } = change else { continue };
        if spellings.remove(&stem(name)).is_none() && !(*declared || orphan || source.tolerant) {
            let close = reporter
                .may_compare(resolver.components.schemas.len())
                .then(|| resolver.components.closest(name));
            let problem = source.warning(*span, format!("there is no component {} to drop", quoted(name)));
            reporter.add(problem.with_hint(close.flatten().map(did_you_mean)));
        }
    }
    data.retain(|name, _| spellings.contains_key(&stem(name)));
    provenance.files.retain(|name, _| data.contains_key(name));

    for change in changes {
        let Change::Set { entry, fields } = change else { continue };
        let name = spellings.remove(&stem(&entry.key)).unwrap_or_else(|| entry.key.to_string());
        let files = provenance.files.entry(name.clone()).or_default();
        let Json::Object(values) = data.entry(name).or_insert_with(|| Map::new().into()) else { continue };
        let mut spellings: HashMap<_, _> =
            values.keys().map(|name| (member_key(name), name.clone())).collect();
        for (key, field) in source.distinct(fields, reporter, |field| Some(member_key(&field.key))) {
            let name = spellings.remove(&key).unwrap_or_else(|| field.key.to_string());
            files.insert(name.clone(), source.file.clone());
            values.insert(name, to_json(&field.value, source, reporter));
        }
    }
    entity.undeclared_key = undeclared_key(data);
    Some(())
}

/// Finds a component among some undeclared ones, however each is spelt.
pub(crate) struct Spellings<'a> {
    by_stem: HashMap<String, &'a str>,
    /// Those that name a module, by the rest of their stem. It is none where two share that.
    by_bare_stem: HashMap<String, Option<&'a str>>,
}

impl<'a> Spellings<'a> {
    pub fn of(data: &'a Undeclared) -> Self {
        let mut by_bare_stem = HashMap::new();
        for (name, (_, bare)) in data.keys().filter_map(|name| Some((name, name.split_once(':')?))) {
            by_bare_stem.entry(stem(bare)).and_modify(|only| *only = None).or_insert(Some(name.as_str()));
        }
        Self { by_stem: data.keys().map(|name| (stem(name), name.as_str())).collect(), by_bare_stem }
    }

    /// A bare name stands for any module's, and `a:Mana` never for `b:Mana`.
    pub fn find(&self, name: &str) -> Option<&'a str> {
        self.by_stem.get(&stem(name)).copied().or_else(|| match name.split_once(':') {
            Some((_, bare)) => self.by_stem.get(&stem(bare)).copied(),
            None => *self.by_bare_stem.get(&stem(name))?,
        })
    }
}

/// A hash by which saves name some undeclared components. It is 0 for none.
pub(crate) fn undeclared_key(data: &Undeclared) -> u64 {
    let mut hasher = Hasher::default();
    hash_object(data, &mut hasher);
    if data.is_empty() { 0 } else { hasher.finish() as u64 | 1 }
}

fn hash_object(object: &Undeclared, hasher: &mut Hasher) {
    hasher.number(object.len() as u64);
    for (key, value) in object {
        hasher.bytes(key.as_bytes());
        hash_value(value, hasher);
    }
}

/// Not by its text, since a library may come to print numbers in another way.
fn hash_value(value: &Json, hasher: &mut Hasher) {
    match value {
        Json::Null => hasher.number(0),
        Json::Bool(flag) => hasher.number(1 + u64::from(*flag)),
        Json::Number(number) => {
            hasher.number(3);
            hasher.number(number.as_f64().unwrap_or_default().to_bits());
            hasher.number(number.as_i128().unwrap_or_default() as u64);
        }
        Json::String(text) => {
            hasher.number(4);
            hasher.bytes(text.as_bytes());
        }
        Json::Array(items) => {
            [5, items.len() as u64].into_iter().for_each(|number| hasher.number(number));
            items.iter().for_each(|item| hash_value(item, hasher));
        }
        Json::Object(object) => {
            hasher.number(6);
            hash_object(object, hasher);
        }
    }
}

fn to_json(node: &Node, source: &Source, reporter: &Reporter) -> Json {
    match &node.kind {
        Kind::Null => Json::Null,
        Kind::Bool(flag) => (*flag).into(),
        Kind::String(text) => (**text).into(),
        Kind::Number(digits) => {
            // Digits that no JSON number holds stay as a string, which a numeric field reads just as well.
            let is_whole = !digits.contains(['.', 'e', 'E']);
            let float = || digits.parse().ok().filter(|_| !is_whole).and_then(serde_json::Number::from_f64);
            let whole =
                digits.parse::<i64>().map(Json::from).or_else(|_| digits.parse::<u64>().map(Json::from));
            whole.ok().or_else(|| float().map(Json::Number)).unwrap_or_else(|| (**digits).into())
        }
        Kind::List(items) => items.iter().map(|item| to_json(item, source, reporter)).collect(),
        Kind::Object(entries) => {
            let entries = source.distinct(entries, reporter, |entry| Some(&*entry.key));
            entries.into_iter().map(|(key, entry)| (key, to_json(&entry.value, source, reporter))).collect()
        }
    }
}

/// Tells a module, once, that a component is undeclared. `unseen` are those of that name in modules
/// that it does not depend on.
pub(super) fn warn(name: &str, span: Span, unseen: &[usize], layer: &Layer, resolver: &Resolver) {
    let Resolver { modules, components, reporter, .. } = resolver;
    let module = name.split_once(':').map(|(module, _)| module.to_ascii_lowercase());
    let may_declare = |broken: usize| match &module {
        Some(module) => modules.index_of(module) == Some(broken),
        None => layer.flat || broken == layer.module || modules.depends_on(layer.module, broken),
    };
    if !resolver.is_news(layer.module, format!("component {}", stem(name)))
        || modules.broken().any(may_declare)
    {
        return;
    }
    let kept = "so it is kept as untyped data";
    let problem = match unseen {
        [] => {
            let search = reporter.may_compare(components.schemas.len());
            let close = search.then(|| components.closest(name)).flatten();
            let key =
                || suggest(name, MAIN_KEYS).filter(|key| layer.flat && key.len().abs_diff(name.len()) <= 2);
            let message = format!("no loaded module declares the component {}, {kept}", quoted(name));
            layer.source.warning(span, message).with_hint(close.or_else(key).map(did_you_mean))
        }
        [first, ..] => {
            let author = &modules.packages()[layer.module].manifest.name;
            let all = listing(unseen.iter().map(|id| components.schemas[*id].name.as_str()), "and");
            let message = format!(
                "neither `{author}` nor its dependencies declare the component {}, {kept}",
                quoted(name)
            );
            let add = resolver.add_dependency(layer, components.schemas[*first].module());
            layer.source.warning(span, message).with_help(format!("other modules declare {all}; {add}"))
        }
    };
    reporter.add(problem);
}
