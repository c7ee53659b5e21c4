//! `[components.X]`: the schemas of a module that has no code to declare them.

use wardian_abi as abi;
use wardian_store::{MAX_FIELDS, NAME_RULE, Schema, is_valid_name, member_key};

use super::Manifest;
use crate::content::literal::{Literals, Members, References};
use crate::content::prefab::prefab_id;
use crate::content::problem::quoted;
use crate::content::reporter::Reporter;
use crate::content::text::{Entry, Kind, Node, Source, Span, Table};
use crate::limits::MAX_TYPES;

/// A line such as `array<u8, 1000000>` is cheap to write and costly to check.
pub const MAX_DEFAULT_BYTES: usize = 8 << 20;

const COMPONENT_KEYS: [&str; 7] =
    ["fields", "public", "resource", "doc", "attributes", "transient", "replicate"];
const FIELD_KEYS: [&str; 8] =
    ["type", "default", "doc", "attributes", "transient", "replicate", "index", "state"];
const FLAGS: [&str; 4] = ["transient", "replicate", "index", "state"];
const PUBLIC: [&str; 3] = ["none", "read", "write"];

pub(super) fn read(manifest: &mut Manifest, entries: &[Entry], source: &Source, reporter: &Reporter) {
    if let Some(extra) = entries.get(MAX_TYPES) {
        let message = format!("the module has {} components, and the limit is {MAX_TYPES}", entries.len());
        return reporter.add(source.error(extra.span, message));
    }
    let mut reader = Reader { manifest, source, reporter, default_bytes: 0 };
    for entry in source.distinct(entries, reporter, |entry| Some(entry.key.to_lowercase())).into_values() {
        let component = reader.component(entry);
        reader.manifest.components.extend(component);
    }
}

struct Reader<'a, 'p> {
    manifest: &'a mut Manifest,
    source: &'a Source,
    reporter: &'a Reporter<'p>,
    default_bytes: usize,
}

impl Reader<'_, '_> {
    fn component(&mut self, entry: &Entry) -> Option<abi::Schema> {
        let (source, reporter) = (self.source, self.reporter);
        let errors = reporter.errors();
        self.check_name("component", entry)?;
        let title = format!("`[components.{}]`", entry.key);
        let table = Table::new(&entry.value, &title, &COMPONENT_KEYS, source, reporter)?;
        let mut attributes = self.attributes(&table);
        if let Some((level, span)) = table.string("public") {
            match PUBLIC.into_iter().find(|known| known.eq_ignore_ascii_case(level)) {
                Some(level) => attributes.insert(0, ("public".into(), level.into())),
                None => {
                    let message = format!(
                        "expected \"none\", \"read\" or \"write\" for `public`, found {}",
                        quoted(level)
                    );
                    reporter.add(source.error(span, message));
                }
            }
        }
        let fields = table.entries("fields");
        if let Some(extra) = fields.get(MAX_FIELDS) {
            let message =
                format!("`{}` has {} fields, and the limit is {MAX_FIELDS}", entry.key, fields.len());
            return reporter.fail(source.error(extra.span, message));
        }
        let fields = source.distinct(fields, reporter, |field| Some(member_key(&field.key)));
        let fields = fields.into_values().filter_map(|field| self.field(&entry.key, field)).collect();
        let kind =
            if table.flag("resource") { abi::SchemaKind::Resource } else { abi::SchemaKind::Component };
        let declared =
            abi::Schema { kind: kind as u32, attributes, doc: doc(&table), ..component(&entry.key, fields) };
        if reporter.errors() == errors {
            self.check(declared.clone(), entry.span)?;
        }
        Some(declared)
    }

    fn field(&mut self, owner: &str, entry: &Entry) -> Option<abi::Field> {
        let (source, reporter) = (self.source, self.reporter);
        self.check_name("field", entry)?;
        let field = |type_: &str| abi::Field::plain(&entry.key, type_);
        let (mut field, span, default) = match entry.value.as_str() {
            Some(type_) => (field(type_), entry.value.span, None),
            None => {
                let title = format!("the field `{}`", entry.key);
                let table = Table::new(&entry.value, &title, &FIELD_KEYS, source, reporter)?;
                table.require("type", "type = \"f32\"");
                let (attributes, doc) = (self.attributes(&table), doc(&table));
                let (type_, span) = table.string("type")?;
                (abi::Field { attributes, doc, ..field(type_) }, span, table.get("default"))
            }
        };
        // A schema of this field alone ties an error to its line, and gives the type for the default.
        let alone = self.check(component(owner, vec![field.clone()]), span)?;
        self.default_bytes += alone.default_row().len();
        if self.default_bytes > MAX_DEFAULT_BYTES {
            let message =
                format!("the components' defaults are larger than the limit of {MAX_DEFAULT_BYTES} bytes");
            return reporter.fail(source.error(span, message));
        }
        if let Some(node) = default {
            field.default = self.default(&alone, node)?;
        }
        Some(field)
    }

    fn default(&mut self, schema: &Schema, node: &Node) -> Option<Vec<u8>> {
        let (source, reporter) = (self.source, self.reporter);
        let (members, field) = (&Members::new(schema), &schema.fields[0]);
        let value =
            Literals { schema, members, source, reporter, references: self, filled: 0 }.field(field, node)?;
        let mut bytes = Vec::new();
        match schema.encode(&field.ty, &value, &mut bytes) {
            Ok(()) => Some(bytes),
            Err(why) => {
                reporter.fail(source.error(node.span, format!("the default of `{}`: {why}", field.name)))
            }
        }
    }

    fn check(&self, declared: abi::Schema, span: Span) -> Option<Schema> {
        if self.default_bytes > MAX_DEFAULT_BYTES {
            return None;
        }
        let checked = Schema::new(&self.manifest.name, declared);
        checked.map_err(|why| self.reporter.add(self.source.error(span, why.problem))).ok()
    }

    fn check_name(&self, what: &str, entry: &Entry) -> Option<()> {
        if is_valid_name(&entry.key) {
            return Some(());
        }
        let problem =
            self.source.error(entry.span, format!("{} is no valid {what} name", quoted(&entry.key)));
        self.reporter.fail(problem.with_help(NAME_RULE))
    }

    fn attributes(&self, table: &Table) -> Vec<abi::Attribute> {
        let flags =
            FLAGS.into_iter().filter(|flag| table.flag(flag)).map(|flag| (flag.into(), String::new()));
        let open = table.entries("attributes").iter().filter_map(|Entry { key, span, value }| {
            let text = match &value.kind {
                _ if &**key == "public" || FLAGS.contains(&&**key) => {
                    let problem = self.source.error(*span, format!("`{key}` has a key of its own"));
                    return self.reporter.fail(problem.with_help("move it out of `attributes`"));
                }
                Kind::Bool(set) => set.then_some("")?,
                Kind::String(text) | Kind::Number(text) => text,
                _ => {
                    let message = value.mismatch("a string, a number or `true` for an attribute");
                    return self.reporter.fail(self.source.error(value.span, message));
                }
            };
            Some((key.to_string(), text.into()))
        });
        flags.chain(open).collect()
    }
}

impl References for Reader<'_, '_> {
    fn entity(&mut self, name: &str, span: Span, _owned: bool) -> Option<u64> {
        let problem =
            self.source.error(span, format!("a default cannot name an entity, found {}", quoted(name)));
        self.reporter.fail(problem.with_help("set the field in a prefab"))
    }

    fn prefab(&mut self, name: &str, span: Span) -> Option<u64> {
        let name = if name.contains(':') { name.into() } else { format!("{}:{name}", self.manifest.name) };
        let id = prefab_id(&name);
        let absent = self.source.error(span, format!("there is no prefab {}", quoted(&name)));
        self.manifest.default_prefabs.push((name, absent));
        Some(id)
    }
}

fn component(name: &str, fields: Vec<abi::Field>) -> abi::Schema {
    abi::Schema { fields, ..abi::Schema::plain(name, abi::SchemaKind::Component, &[]) }
}

fn doc(table: &Table) -> String {
    table.string("doc").map(|(text, _)| text.into()).unwrap_or_default()
}
