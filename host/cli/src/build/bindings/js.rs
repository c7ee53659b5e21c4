//! A TypeScript module of one dependency's types.

use std::collections::BTreeSet;

use wardian_store::{DefinitionKind, Field, Schema, Type, Value, member_key};

use super::definitions::{Named, holds_others, in_order, is_plain, name_all, reach};
use super::names::Scope;
use super::text::{Text, joined, quoted};
use super::{NOTICE, TooLarge, docs};
use crate::language::Language;

/// The SDK types a longer array as any array.
const MAX_TUPLE: u32 = 16;

pub fn write(schemas: &[&Schema]) -> Result<String, TooLarge> {
    let mut text = Text::default();
    text.lines(0, [&format!("// {NOTICE}"), "/* oxlint-disable */", "import * as w from \"wardian\";"])?;
    for (schema, name, named) in name_all(schemas, &mut Scope::new(Language::Js)) {
        let speller = Speller { schema, named, reach: reach(schema, true) };
        in_order(&speller.named, &speller.reach)
            .into_iter()
            .try_for_each(|index| speller.definition(index, &mut text))?;

        let mut fields = Scope::new(Language::Js);
        let members: Vec<_> = schema.fields.iter().map(|field| fields.field(&field.name)).collect();
        text.line(0, "")?;
        text.lines(0, docs::js(&schema.doc))?;
        text.line(
            0,
            format!("export const {name} = w.{}({}, {{", schema.kind.word(), quoted(schema.short_name())),
        )?;
        speller.fields(&schema.fields, &members, None, &mut text)?;
        text.line(0, format!("}}, {{ of: {} }});", quoted(schema.module())))?;
        text.line(0, format!("export type {name} = w.ValueOf<typeof {name}>;"))?;
    }
    Ok(text.0)
}

struct Speller<'a> {
    schema: &'a Schema,
    named: Vec<Named>,
    reach: Vec<BTreeSet<usize>>,
}

impl Speller<'_> {
    fn definition(&self, index: usize, text: &mut Text) -> Result<(), TooLarge> {
        let (definition, Named { name, members, .. }) = (&self.schema.definitions[index], &self.named[index]);
        // TypeScript cannot infer a type that holds itself.
        let is_recursive = self.reach[index].contains(&index);
        let start = format!(
            "export const {name}{} = w.t.",
            if is_recursive { format!(": w.Kind<{name}, null>") } else { String::new() }
        );
        let declared = quoted(&definition.name);
        text.line(0, "")?;
        text.lines(0, docs::js(&definition.doc))?;
        match &definition.kind {
            DefinitionKind::Record(fields) => {
                text.line(0, format!("{start}record({declared}, {{"))?;
                self.fields(fields, members, Some(index), text)?;
                text.line(0, "});")?;
            }
            DefinitionKind::Enum(cases) => {
                let (maker, open, close) =
                    if is_plain(cases) { ("enum", '[', ']') } else { ("variant", '{', '}') };
                text.line(0, format!("{start}{maker}({declared}, {open}"))?;
                for case in cases {
                    let (tag, data) =
                        (quoted(&case.name), case.data.as_ref().map(|ty| self.kind(ty, Some(index))));
                    text.lines(1, docs::js(&case.doc))?;
                    // Without brackets, the key `__proto__` would mean something else.
                    let entry = format!("[{tag}]: {}", data.as_deref().unwrap_or("null"));
                    text.line(1, format!("{},", if is_plain(cases) { tag } else { entry }))?;
                }
                text.line(0, format!("{close});"))?;
            }
        }
        let ty = if is_recursive { self.spelt_out(index) } else { format!("w.ValueOf<typeof {name}>") };
        text.line(0, format!("export type {name} = {ty};"))
    }

    fn fields(
        &self,
        fields: &[Field],
        names: &[String],
        within: Option<usize>,
        text: &mut Text,
    ) -> Result<(), TooLarge> {
        for (field, name) in fields.iter().zip(names) {
            let value =
                Some(self.schema.default_of(field)).filter(|value| *value != self.schema.zero(&field.ty));
            let default = value.map(|value| format!("default: {}", self.value(&field.ty, &value)));
            let renamed = (member_key(name) != member_key(&field.name))
                .then(|| format!("name: {}", quoted(&field.name)));
            let (kind, options) = (self.kind(&field.ty, within), joined(default.into_iter().chain(renamed)));
            text.lines(1, docs::js(&field.doc))?;
            text.line(
                1,
                if options.is_empty() {
                    format!("{name}: {kind},")
                } else {
                    format!("{name}: w.field({kind}, {{ {options} }}),")
                },
            )?;
        }
        Ok(())
    }

    /// `within` is the definition that it is part of.
    fn kind(&self, ty: &Type, within: Option<usize>) -> String {
        let of = |ty| self.kind(ty, within);
        match ty {
            Type::OwnedEntity => "w.t.owned".into(),
            Type::Option(item) if matches!(**item, Type::Option(_)) => {
                format!("w.t.option(w.t.some({}))", of(item))
            }
            Type::Option(item) => format!("w.t.option({})", of(item)),
            Type::Array(item, len) => format!("w.t.array({}, {len})", of(item)),
            Type::List(item) => format!("w.t.list({})", of(item)),
            Type::Map(key, value) => format!("w.t.map({}, {})", of(key), of(value)),
            Type::Named(index) if within.is_some_and(|outer| self.reach[*index].contains(&outer)) => {
                format!("w.t.lazy(() => {})", self.named[*index].name)
            }
            Type::Named(index) => self.named[*index].name.clone(),
            _ => format!("w.t.{}", ty.spelling(&[])),
        }
    }

    fn spelt_out(&self, index: usize) -> String {
        match &self.schema.definitions[index].kind {
            DefinitionKind::Record(fields) => {
                let each = self.named[index].members.iter().zip(fields);
                format!(
                    "{{ {} }}",
                    joined(each.map(|(name, field)| format!("{name}: {}", self.ty(&field.ty))))
                )
            }
            DefinitionKind::Enum(cases) => {
                let each =
                    cases.iter().map(|case| tagged(&case.name, case.data.as_ref().map(|ty| self.ty(ty))));
                Vec::from_iter(each).join(" | ")
            }
        }
    }

    fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Bool => "boolean".into(),
            Type::Uint(..=4) | Type::Int(..=4) | Type::F32 | Type::F64 => "number".into(),
            Type::Uint(_) | Type::Int(_) | Type::Entity | Type::OwnedEntity | Type::Prefab => "bigint".into(),
            Type::String => "string".into(),
            Type::Bytes => "Uint8Array".into(),
            Type::Option(item) if matches!(**item, Type::Option(_)) => {
                format!("{{ some: {} }} | null", self.ty(item))
            }
            Type::Option(item) => format!("{} | null", self.ty(item)),
            Type::Array(item, len @ ..=MAX_TUPLE) if !holds_others(item) => {
                format!("[{}]", joined(vec![self.ty(item); *len as usize]))
            }
            Type::Array(item, _) | Type::List(item) => format!("({})[]", self.ty(item)),
            Type::Map(key, value) => format!("Map<{}, {}>", self.ty(key), self.ty(value)),
            Type::Named(index) => self.named[*index].name.clone(),
        }
    }

    fn value(&self, ty: &Type, value: &Value) -> String {
        let suffix = if matches!(ty, Type::Uint(8..) | Type::Int(8..)) { "n" } else { "" };
        match (value, ty) {
            (Value::Bool(flag), _) => flag.to_string(),
            (Value::Uint(number), _) => format!("{number}{suffix}"),
            (Value::Int(number), _) => format!("{number}{suffix}"),
            (Value::F32(x), _) => format!("{x:?}").replace("inf", "Infinity"),
            (Value::F64(x), _) => format!("{x:?}").replace("inf", "Infinity"),
            (Value::String(text), _) => quoted(text),
            (Value::Bytes(bytes), _) => format!("new Uint8Array({bytes:?})"),
            (Value::Entity(_), _) => "w.NONE".into(),
            (Value::Prefab(id), _) => format!("{id}n"),
            (Value::Option(Some(inner)), Type::Option(item)) => match **item {
                Type::Option(_) => format!("{{ some: {} }}", self.value(item, inner)),
                _ => self.value(item, inner),
            },
            (Value::List(items), Type::Array(item, _) | Type::List(item)) => {
                format!("[{}]", joined(items.iter().map(|value| self.value(item, value))))
            }
            (Value::Map(entries), Type::Map(key, item)) => {
                let pairs =
                    entries.iter().map(|(k, v)| format!("[{}, {}]", self.value(key, k), self.value(item, v)));
                format!("new Map<{}, {}>([{}])", self.ty(key), self.ty(item), joined(pairs))
            }
            (_, Type::Named(index)) => match (value, &self.schema.definitions[*index].kind) {
                (Value::Record(values), DefinitionKind::Record(fields)) => {
                    let each = self.named[*index].members.iter().zip(fields).zip(values);
                    format!(
                        "{{ {} }}",
                        joined(each.map(|((name, field), value)| format!(
                            "{name}: {}",
                            self.value(&field.ty, value)
                        )))
                    )
                }
                (Value::Enum(case, data), DefinitionKind::Enum(cases)) => {
                    let case = &cases[*case as usize];
                    let data = case.data.as_ref().zip(data.as_deref()).map(|(ty, data)| self.value(ty, data));
                    if is_plain(cases) { quoted(&case.name) } else { tagged(&case.name, data) }
                }
                _ => "null".into(),
            },
            _ => "null".into(),
        }
    }
}

/// A case of a variant, as a type or as a value.
fn tagged(name: &str, data: Option<String>) -> String {
    format!("{{ tag: {}{} }}", quoted(name), data.map(|data| format!(", value: {data}")).unwrap_or_default())
}
