//! Values as files write them, read by the type of their field.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;

use indexmap::IndexMap;
use wardian_store::{
    Case, DefinitionKind, Field, MAX_DEPTH, MAX_VALUE_SIZE, Schema, Type, Value, member_key,
};

use super::problem::quoted;
use super::reporter::Reporter;
use super::scalar::{scalar, unused_bits};
use super::text::{Entry, Kind, Node, Source, Span};

/// What the names in entity and prefab fields stand for. `None` means that a problem was reported.
pub(crate) trait References {
    fn entity(&mut self, name: &str, span: Span, owned: bool) -> Option<u64>;
    fn prefab(&mut self, name: &str, span: Span) -> Option<u64>;
}

/// A schema's fields and cases by name, since an enum may have thousands.
pub(crate) struct Members {
    fields: HashMap<String, usize>,
    definitions: Vec<HashMap<String, usize>>,
}

impl Members {
    pub fn new(schema: &Schema) -> Self {
        fn index<'a>(names: impl Iterator<Item = &'a String>) -> HashMap<String, usize> {
            names.enumerate().map(|(index, name)| (member_key(name), index)).collect()
        }
        let definitions = schema.definitions.iter().map(|definition| match &definition.kind {
            DefinitionKind::Record(fields) => index(fields.iter().map(|field| &field.name)),
            DefinitionKind::Enum(cases) => index(cases.iter().map(|case| &case.name)),
        });
        Self {
            fields: index(schema.fields.iter().map(|field| &field.name)),
            definitions: definitions.collect(),
        }
    }
}

/// Reads the values of one component. A method that gives `None` has reported why.
pub(crate) struct Literals<'a, 'p> {
    pub schema: &'a Schema,
    pub members: &'a Members,
    pub source: &'a Source,
    pub reporter: &'a Reporter<'p>,
    pub references: &'a mut dyn References,
    /// The [`weight`] of the defaults filled in so far. Two bytes of a file, `{}`, can ask for a huge one.
    pub filled: usize,
}

/// Where in a component a value stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    field: &'a str,
    depth: usize,
}

/// A multiple of the limit on one value, because a component holds many.
const MAX_FILLED: usize = 4 * MAX_VALUE_SIZE;

/// A row with the fields that `entries` give, and by index the entries that named them.
pub(crate) fn lay_over<'n>(
    (schema, row): (&Schema, &[u8]),
    (span, entries): (Span, &'n [Entry]),
    source: &Source,
    reporter: &Reporter,
    references: &mut dyn References,
) -> Option<(Vec<u8>, IndexMap<usize, &'n Entry>)> {
    let (errors, members) = (reporter.errors(), &Members::new(schema));
    let refuse = |why: wardian_store::Invalid| reporter.add(source.error(span, why.to_string()));
    let mut values = schema.decode_row(row).map_err(refuse).ok()?;
    let mut literals = Literals { schema, members, source, reporter, references, filled: 0 };
    let fields = literals.fields(entries);
    for (index, entry) in &fields {
        values[*index] = literals.field(&schema.fields[*index], &entry.value)?;
    }
    let row = schema.encode_row(&values).map_err(refuse).ok()?;
    (reporter.errors() == errors).then_some((row, fields))
}

impl<'a> Literals<'a, '_> {
    /// The component's fields that `entries` name, by index.
    pub fn fields<'n>(&self, entries: &'n [Entry]) -> IndexMap<usize, &'n Entry> {
        self.named(entries, &self.schema.name, &self.schema.fields, &self.members.fields)
    }

    pub fn field(&mut self, field: &Field, node: &Node) -> Option<Value> {
        self.value(&field.ty, node, Place { field: &field.name, depth: 0 })
    }

    fn named<'n>(
        &self,
        entries: &'n [Entry],
        owner: &str,
        fields: &[Field],
        indices: &HashMap<String, usize>,
    ) -> IndexMap<usize, &'n Entry> {
        self.source.distinct(entries, self.reporter, |entry| {
            indices.get(&member_key(&entry.key)).copied().or_else(|| {
                let problem =
                    self.source.untidy(entry.span, format!("`{owner}` has no field {}", quoted(&entry.key)));
                let hint = self.reporter.choices(&entry.key, fields.iter().map(|field| field.name.as_str()));
                self.reporter.fail(problem.with_help("it is a tag, so write `{}`").with_hint(hint))
            })
        })
    }

    fn value(&mut self, ty: &Type, node: &Node, place: Place) -> Option<Value> {
        if place.depth > MAX_DEPTH {
            let message = format!("`{}` nests deeper than the limit of {MAX_DEPTH}", place.field);
            return self.reporter.fail(self.source.error(node.span, message));
        }
        let inner = Place { depth: place.depth + 1, ..place };
        match (ty, &node.kind) {
            (Type::Option(_), Kind::Null) => Some(Value::Option(None)),
            (Type::Option(item), _) => Some(Value::Option(match self.value(item, node, inner)? {
                Value::Entity(0) | Value::Prefab(0) => None,
                value => Some(Box::new(value)),
            })),
            (Type::Entity | Type::OwnedEntity, _) if is_nothing(node) => Some(Value::Entity(0)),
            (Type::Entity | Type::OwnedEntity, Kind::String(name)) => {
                self.references.entity(name.trim(), node.span, *ty == Type::OwnedEntity).map(Value::Entity)
            }
            (Type::Prefab, _) if is_nothing(node) => Some(Value::Prefab(0)),
            // A prefab's name may be all digits.
            (Type::Prefab, Kind::String(name) | Kind::Number(name)) => {
                self.references.prefab(name.trim(), node.span).map(Value::Prefab)
            }
            (_, Kind::Null) => self.mismatch(ty, node, place),
            (Type::Bytes, _) => {
                let bytes =
                    node.items().iter().map(|item| match self.value(&Type::Uint(1), item, place)? {
                        Value::Uint(byte) => u8::try_from(byte).ok(),
                        _ => None,
                    });
                bytes.collect::<Option<_>>().map(Value::Bytes)
            }
            (Type::Array(item, len), _) if node.items().len() == *len as usize => {
                all(node.items().iter().map(|node| self.value(item, node, inner))).map(Value::List)
            }
            (Type::List(item), _) => {
                let items =
                    if self.is_one_vector(item, node) { std::slice::from_ref(node) } else { node.items() };
                all(items.iter().map(|node| self.value(item, node, inner))).map(Value::List)
            }
            (Type::Map(key, value), Kind::List(_) | Kind::Object(_)) => self.map(key, value, node, inner),
            (Type::Named(index), _) => match &self.schema.definitions[*index].kind {
                DefinitionKind::Record(fields) => self.record(*index, fields, node, inner),
                DefinitionKind::Enum(cases) => self.case(*index, cases, node, inner),
            },
            _ => scalar(ty, node, self.source.tolerant).or_else(|| self.mismatch(ty, node, place)),
        }
    }

    /// Whether `[1, 2, 3]` is a single vector that stands for a list of one.
    fn is_one_vector(&self, item: &Type, node: &Node) -> bool {
        let is_vector = match item {
            Type::Array(_, len) => *len > 1,
            Type::Named(index) => matches!(self.schema.definitions[*index].kind, DefinitionKind::Record(_)),
            _ => false,
        };
        is_vector && matches!(node.items(), [Node { kind: Kind::Number(_), .. }, ..])
    }

    fn map(&mut self, key_type: &Type, value_type: &Type, node: &Node, place: Place) -> Option<Value> {
        let mut pair = |key: &Node, value: &Node| {
            let (read_key, read_value) =
                (self.value(key_type, key, place), self.value(value_type, value, place));
            Some((read_key?, read_value?, key.span))
        };
        let pairs = match node.as_object().filter(|_| *key_type == Type::String || as_pair(node).is_none()) {
            Some(entries) => all(entries.iter().map(|entry| {
                pair(&Node { kind: Kind::String(entry.key.clone()), span: entry.span }, &entry.value)
            })),
            None => match node.items().iter().find(|item| as_pair(item).is_none()) {
                None => all(node.items().iter().filter_map(as_pair).map(|(key, value)| pair(key, value))),
                Some(odd) => {
                    let expected = format!("an object with just `key` and `value` in `{}`", place.field);
                    self.reporter.fail(self.source.error(odd.span, odd.mismatch(&expected)))
                }
            },
        };

        let (mut entries, mut positions) = (Vec::<(Value, Value)>::new(), HashMap::<_, usize>::new());
        for (key, value, span) in pairs? {
            let mut bytes = Vec::new();
            if let Err(why) = self.schema.encode(key_type, &key, &mut bytes) {
                return self
                    .reporter
                    .fail(self.source.error(span, format!("a key of `{}`: {why}", place.field)));
            }
            match positions.entry(bytes) {
                Slot::Occupied(first) => {
                    self.source.repeated(
                        span,
                        format!("`{}` has this key twice", place.field),
                        self.reporter,
                    );
                    entries[*first.get()].1 = value;
                }
                Slot::Vacant(slot) => {
                    slot.insert(entries.len());
                    entries.push((key, value));
                }
            }
        }
        Some(Value::Map(entries))
    }

    fn record(&mut self, index: usize, fields: &[Field], node: &Node, place: Place) -> Option<Value> {
        let given: Vec<Option<&Node>> = match &node.kind {
            Kind::Object(entries) => {
                let name = &self.schema.definitions[index].name;
                let named = self.named(entries, name, fields, &self.members.definitions[index]);
                (0..fields.len()).map(|field| named.get(&field).map(|entry| &entry.value)).collect()
            }
            // Files write a vector as an array, whether its type is one or a record.
            Kind::List(items) if items.len() == fields.len() => items.iter().map(Some).collect(),
            _ => return self.mismatch(&Type::Named(index), node, place),
        };
        let values = fields.iter().zip(given).map(|(field, given)| match given {
            Some(node) => self.value(&field.ty, node, Place { field: &field.name, ..place }),
            None => self.default(field, node.span),
        });
        all(values).map(Value::Record)
    }

    fn default(&mut self, field: &Field, span: Span) -> Option<Value> {
        if self.filled > MAX_FILLED {
            return None;
        }
        let value = without_entities(&self.schema.default_of(field));
        self.filled += weight(&value);
        if self.filled > MAX_FILLED {
            let message =
                format!("with its defaults the value is larger than the limit of {MAX_VALUE_SIZE} bytes");
            return self.reporter.fail(self.source.error(span, message));
        }
        Some(value)
    }

    fn case(&mut self, index: usize, cases: &[Case], node: &Node, place: Place) -> Option<Value> {
        let (name, span, data) = match (node.as_str(), node.as_object()) {
            (Some(name), _) => (name, node.span, None),
            (_, Some([entry])) => (&*entry.key, entry.span, Some(&entry.value)),
            _ => return self.mismatch(&Type::Named(index), node, place),
        };
        let Some(&number) = self.members.definitions[index].get(&member_key(name)) else {
            let message = format!("`{}` has no case {}", self.schema.definitions[index].name, quoted(name));
            let hint = self.reporter.choices(name, cases.iter().map(|case| case.name.as_str()));
            return self.reporter.fail(self.source.error(span, message).with_hint(hint));
        };
        let Case { name, data: carries, .. } = &cases[number];
        let wrong =
            |what, form| self.source.error(span, format!("the case `{name}` carries {what}")).with_help(form);
        let data = match (carries, data) {
            (Some(ty), Some(data)) => Some(Box::new(self.value(ty, data, place)?)),
            (None, None) => None,
            (Some(_), None) => {
                return self.reporter.fail(wrong("data", format!("write {{ \"{name}\": … }}")));
            }
            (None, Some(_)) => return self.reporter.fail(wrong("no data", format!("write \"{name}\""))),
        };
        Some(Value::Enum(number as u32, data))
    }

    fn mismatch<T>(&self, ty: &Type, node: &Node, place: Place) -> Option<T> {
        let expected = match ty {
            Type::Bool => "`true` or `false`".into(),
            Type::Uint(width) => format!("a whole number from 0 to {}", u128::MAX >> unused_bits(*width)),
            Type::Int(width) => {
                let unused = unused_bits(*width);
                format!("a whole number from {} to {}", i128::MIN >> unused, i128::MAX >> unused)
            }
            Type::F32 | Type::F64 => "a number".into(),
            Type::String => "a string in quotes".into(),
            Type::Entity | Type::OwnedEntity => "\"this:entity\", \"module:prefab\" or null".into(),
            Type::Prefab => "a prefab's name or null".into(),
            Type::Array(_, len) => format!("a list of {len}"),
            Type::Bytes | Type::List(_) => "a list".into(),
            Type::Named(index) if matches!(self.schema.definitions[*index].kind, DefinitionKind::Enum(_)) => {
                "the name of a case".into()
            }
            Type::Option(_) | Type::Map(..) | Type::Named(_) => "an object".into(),
        };
        let message = node.mismatch(&format!("{expected} for `{}` ({})", place.field, self.spelling(ty)));
        // Terasology skips a null, whatever the field's type.
        let report = if node.is_null() { Source::untidy } else { Source::error };
        self.reporter.fail(report(self.source, node.span, message))
    }

    /// A type of nested maps can be as long as its module's file.
    fn spelling(&self, ty: &Type) -> String {
        match ty {
            Type::Array(..) => "array".into(),
            Type::List(_) => "list".into(),
            Type::Map(..) => "map".into(),
            _ => ty.spelling(&self.schema.definitions),
        }
    }
}

/// Like `collect`, but reads on after a failure, so that every item's problems are reported.
fn all<T>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    let mut sound = true;
    let values = items.inspect(|item| sound &= item.is_some()).flatten().collect();
    sound.then_some(values)
}

fn is_nothing(node: &Node) -> bool {
    match &node.kind {
        Kind::Number(text) | Kind::String(text) => matches!(text.trim(), "" | "0"),
        _ => node.is_null(),
    }
}

fn as_pair(node: &Node) -> Option<(&Node, &Node)> {
    let entries = node.as_object().filter(|entries| entries.len() == 2)?;
    let find = |name| entries.iter().find(|entry| entry.key.eq_ignore_ascii_case(name));
    Some((&find("key")?.value, &find("value")?.value))
}

/// About the bytes that a value takes when encoded, and at least one for each of its parts.
pub(super) fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Option(inner) | Value::Enum(_, inner) => inner.as_deref().map_or(0, weight),
        Value::List(items) | Value::Record(items) => items.iter().map(weight).sum(),
        Value::Map(entries) => entries.iter().map(|(key, value)| weight(key) + weight(value)).sum(),
        _ => 0,
    }
}

/// The value with no entity in any field. A map loses the entries whose keys name one, as
/// those keys would all become the same.
pub(super) fn without_entities(value: &Value) -> Value {
    let inner = |inner: &Option<Box<Value>>| inner.as_deref().map(without_entities).map(Box::new);
    match value {
        Value::Entity(_) => Value::Entity(0),
        Value::Option(value) => Value::Option(inner(value)),
        Value::Enum(case, data) => Value::Enum(*case, inner(data)),
        Value::List(items) => Value::List(items.iter().map(without_entities).collect()),
        Value::Record(items) => Value::Record(items.iter().map(without_entities).collect()),
        Value::Map(entries) => {
            let plain = entries.iter().filter(|(key, _)| without_entities(key) == *key);
            Value::Map(plain.map(|(key, value)| (key.clone(), without_entities(value))).collect())
        }
        other => other.clone(),
    }
}
