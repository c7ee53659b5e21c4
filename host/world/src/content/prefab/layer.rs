//! One prefab, override or delta file, in either form, before any name in it is looked up.
//! A scene's file is a layer too, but keeps its instances to itself.

use super::budget::{Budget, NODE_COST};
use super::catalog::File;
use crate::content::problem::{is_unprintable, quoted};
use crate::content::reporter::Reporter;
use crate::content::suggestion::did_you_mean;
use crate::content::text::{Entry, Kind, Node, Source, Span};
use crate::content::{Role, suggest};

const GESTALT_KEYS: [&str; 6] = ["inherit", "entity", "entities", "root", "persisted", "alwaysRelevant"];
const FLAT_KEYS: [&str; 4] = ["parent", "persisted", "alwaysRelevant", "removedComponents"];
/// The keys that a slip would turn into something ignored or undeclared.
pub(super) const MAIN_KEYS: [&str; 6] =
    ["inherit", "entity", "entities", "parent", "persisted", "removedComponents"];

pub(super) const COMPONENTS_HELP: &str =
    "components go inside `entity`, as in `\"entity\": { \"Health\": {} }`";

pub(super) struct Layer {
    /// The module that the file belongs to, whose dependencies its bare names see.
    pub module: usize,
    /// Whether it is a delta or an override.
    is_patch: bool,
    pub is_delta: bool,
    pub source: Source,
    /// Terasology's form, and not gestalt's.
    pub flat: bool,
    pub parent: Option<Name>,
    pub root: Option<Name>,
    pub persisted: Option<(bool, Span)>,
    /// The components that the flat form drops from the root.
    pub removed: Vec<Name>,
    pub entities: Vec<LayerEntity>,
}

pub(super) struct Name {
    pub text: String,
    pub span: Span,
}

pub(super) struct LayerEntity {
    /// `None` is the root, whatever that is called.
    pub name: Option<Name>,
    pub components: Vec<Entry>,
}

impl Layer {
    /// A layer that says nothing yet, and its file's values.
    pub fn open(file: File, budget: &Budget, reporter: &Reporter) -> Option<(Self, Node)> {
        budget.charge(file.module, &file.name(), size_of::<Self>())?;
        let source = file.decode(reporter)?;
        let node = source.parse_json().map_err(|problem| reporter.add(*problem)).ok()?;
        budget.charge(file.module, &source.file, node.count() * NODE_COST + 2 * source.text.len())?;
        let layer = Self {
            module: file.module,
            is_patch: matches!(file.role(), Role::Delta { .. } | Role::Override { .. }),
            is_delta: matches!(file.role(), Role::Delta { .. }),
            source,
            flat: false,
            parent: None,
            root: None,
            persisted: None,
            removed: Vec::new(),
            entities: Vec::new(),
        };
        Some((layer, node))
    }

    pub fn read(file: File, budget: &Budget, reporter: &Reporter) -> Option<Self> {
        let (mut layer, node) = Self::open(file, budget, reporter)?;
        let source = &layer.source;
        let entries = into_entries(node, "an object", source, reporter)?;
        let marks_gestalt = |entry: &Entry| match key_among(entry, &GESTALT_KEYS) {
            Some("inherit") => entry.value.as_object().is_none(),
            Some("entity" | "entities") => !source.tolerant || entry.value.as_object().is_some(),
            _ => false,
        };
        let flat = !entries.iter().any(marks_gestalt);
        layer.flat = flat;

        let keys: &[_] = if flat { &FLAT_KEYS } else { &GESTALT_KEYS };
        let (reserved, others): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|e| key_among(e, keys).is_some());
        for entry in last_of_each(reserved, &layer.source, reporter) {
            layer.read_reserved(key_among(&entry, keys).unwrap_or_default(), entry, reporter);
        }
        if flat {
            layer.entities.push(LayerEntity { name: None, components: others });
        } else {
            others.iter().for_each(|entry| layer.refuse(entry, reporter));
        }
        Some(layer)
    }

    /// Its module, if it changes another's prefab.
    pub fn patcher(&self) -> Option<usize> {
        self.is_patch.then_some(self.module)
    }

    fn read_reserved(&mut self, key: &str, Entry { span, value, .. }: Entry, reporter: &Reporter) {
        match key {
            _ if value.is_null() => {}
            "inherit" | "parent" => self.parent = self.name(&value, "a prefab's name", reporter),
            "root" => self.root = self.name(&value, "an entity's name", reporter),
            "removedComponents" => {
                let names =
                    value.items().iter().filter_map(|item| self.name(item, "a component's name", reporter));
                self.removed = names.collect();
            }
            "entity" | "entities" if !self.entities.is_empty() => {
                let problem = self.source.error(span, "expected `entity` or `entities`, found both");
                reporter.add(problem.with_help("move the single entity into `entities`, as `root`"));
            }
            "entity" => self.add_entity(None, value, reporter),
            "entities" => {
                let entries = into_entries(value, "an object of entities by name", &self.source, reporter);
                for Entry { key, span, value } in
                    last_of_each(entries.unwrap_or_default(), &self.source, reporter)
                {
                    if self.accepts_name(&key, span, "entity", reporter) {
                        self.add_entity(Some(Name { text: key.into(), span }), value, reporter);
                    }
                }
            }
            _ => match value.as_bool() {
                Some(flag) if key == "persisted" => self.persisted = Some((flag, span)),
                Some(_) => {}
                None => reporter.add(
                    self.source.error(value.span, value.mismatch(&format!("`true` or `false` for `{key}`"))),
                ),
            },
        }
    }

    fn add_entity(&mut self, name: Option<Name>, value: Node, reporter: &Reporter) {
        let components = into_entries(value, "an object of components for an entity", &self.source, reporter);
        self.entities.push(LayerEntity { name, components: components.unwrap_or_default() });
    }

    /// Whether an entity or an instance may be called `name`. If not, that is reported.
    pub fn accepts_name(&self, name: &str, span: Span, noun: &str, reporter: &Reporter) -> bool {
        let is_valid = (1..=128).contains(&name.len()) && !name.contains(|c| c == ':' || is_unprintable(c));
        if !is_valid {
            let problem = self.source.error(span, format!("{} is no valid {noun} name", quoted(name)));
            reporter.add(problem.with_help("use 1 to 128 bytes, with no `:` or control character"));
        }
        is_valid
    }

    pub fn name(&self, node: &Node, expected: &str, reporter: &Reporter) -> Option<Name> {
        match &node.kind {
            Kind::String(text) | Kind::Number(text) => {
                Some(Name { text: text.trim().into(), span: node.span }).filter(|name| !name.text.is_empty())
            }
            _ => reporter.fail(self.source.error(node.span, node.mismatch(expected))),
        }
    }

    /// Reports a key that gestalt's form does not have.
    fn refuse(&self, entry: &Entry, reporter: &Reporter) {
        let help = match (key_among(entry, &FLAT_KEYS), suggest(&entry.key, GESTALT_KEYS)) {
            (Some("parent"), _) => did_you_mean("inherit"),
            (Some(_), _) => "in this form, `\"Component\": null` drops a component".into(),
            (None, Some(close)) => did_you_mean(close),
            (None, None) => COMPONENTS_HELP.into(),
        };
        let message =
            format!("expected `inherit`, `entity`, `entities` or `root`, found {}", quoted(&entry.key));
        reporter.add(self.source.untidy(entry.span, message).with_help(help));
    }
}

fn key_among(entry: &Entry, keys: &[&'static str]) -> Option<&'static str> {
    keys.iter().copied().find(|key| key.eq_ignore_ascii_case(&entry.key))
}

fn into_entries(node: Node, expected: &str, source: &Source, reporter: &Reporter) -> Option<Vec<Entry>> {
    match node.kind {
        Kind::Object(entries) => Some(entries.into()),
        _ => reporter.fail(source.error(node.span, node.mismatch(expected))),
    }
}

fn last_of_each(mut entries: Vec<Entry>, source: &Source, reporter: &Reporter) -> Vec<Entry> {
    let distinct = source.distinct(&entries, reporter, |entry| Some(entry.key.to_lowercase()));
    let mut kept: Vec<_> = distinct.values().map(|entry| entry.span.start).collect();
    kept.sort_unstable();
    entries.retain(|entry| kept.binary_search(&entry.span.start).is_ok());
    entries
}
