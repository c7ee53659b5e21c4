//! A Python module of one dependency's types.

use std::collections::HashMap;

use wardian_store::{Case, DefinitionKind, Field, Schema, Type, Value, member_key};

use super::definitions::{Named, holds_others, is_plain, name_all};
use super::names::Scope;
use super::text::{Text, joined, quoted};
use super::{NOTICE, TooLarge, docs};
use crate::language::Language;

/// A longer array is a list.
const MAX_TUPLE: u32 = 16;

pub fn write(schemas: &[&Schema]) -> Result<String, TooLarge> {
    let (mut text, mut scope, mut cases) = (Text::default(), Scope::new(Language::Python), HashMap::new());
    text.lines(0, [&format!("# {NOTICE}"), "# ruff: noqa", "from __future__ import annotations", ""])?;
    text.lines(
        0,
        ["from dataclasses import dataclass", "from enum import Enum", "from typing import Annotated"],
    )?;
    text.lines(0, ["", "import wardian as w"])?;
    for (schema, name, mut named) in name_all(schemas, &mut scope) {
        // A case that may carry data is a class of its own.
        for (one, definition) in named.iter_mut().zip(&schema.definitions) {
            if let DefinitionKind::Enum(all) = &definition.kind
                && !is_plain(all)
            {
                let class = |case: &Case| scope.item(&format!("{}_{}", one.name, case.name));
                one.members = cases
                    .entry(one.name.clone())
                    .or_insert_with(|| Vec::from_iter(all.iter().map(class)))
                    .clone();
            }
        }
        let speller = Speller { schema, named };
        let mut new = (0..speller.named.len()).filter(|index| speller.named[*index].is_new);
        new.try_for_each(|index| speller.definition(index, &mut text))?;

        let renamed = (name != schema.short_name()).then(|| format!("name={}", quoted(schema.short_name())));
        let options = joined([format!("of={}", quoted(schema.module()))].into_iter().chain(renamed));
        text.lines(0, ["", "", &format!("@w.{}({options})", schema.kind.word()), &format!("class {name}:")])?;
        let mut fields = Scope::new(Language::Python);
        let members: Vec<_> = schema.fields.iter().map(|field| fields.field(&field.name)).collect();
        speller.body(&schema.doc, &schema.fields, &members, &mut text)?;
    }
    Ok(text.0)
}

struct Speller<'a> {
    schema: &'a Schema,
    named: Vec<Named>,
}

fn heading(text: &mut Text, declared: &str, lines: &[&str], name: &str) -> Result<(), TooLarge> {
    text.lines(0, ["", ""])?;
    text.lines(0, (declared != name).then(|| format!("@w.named({})", quoted(declared))))?;
    text.lines(0, lines)
}

impl Speller<'_> {
    fn definition(&self, index: usize, text: &mut Text) -> Result<(), TooLarge> {
        let (definition, Named { name, members, .. }) = (&self.schema.definitions[index], &self.named[index]);
        match &definition.kind {
            DefinitionKind::Record(fields) => {
                heading(
                    text,
                    &definition.name,
                    &["@dataclass(slots=True)", &format!("class {name}:")],
                    name,
                )?;
                self.body(&definition.doc, fields, members, text)
            }
            DefinitionKind::Enum(cases) if is_plain(cases) => {
                heading(text, &definition.name, &[&format!("class {name}(Enum):")], name)?;
                text.lines(1, docs::python(&definition.doc))?;
                cases.iter().zip(members).try_for_each(|(case, member)| {
                    text.line(1, format!("{member} = {}", quoted(&case.name)))?;
                    text.lines(1, docs::python(&case.doc))
                })
            }
            DefinitionKind::Enum(cases) => {
                heading(text, &definition.name, &[&format!("class {name}(w.Variant):")], name)?;
                self.body(&definition.doc, &[], &[], text)?;
                cases.iter().zip(members).try_for_each(|(case, class)| {
                    heading(text, &case.name, &[&format!("class {class}({name}):")], class)?;
                    text.lines(1, docs::python(&case.doc))?;
                    text.line(
                        1,
                        case.data.as_ref().map_or("pass".into(), |ty| format!("value: {}", self.ty(ty))),
                    )
                })
            }
        }
    }

    fn body(&self, doc: &str, fields: &[Field], names: &[String], text: &mut Text) -> Result<(), TooLarge> {
        text.lines(1, docs::python(doc))?;
        match (doc.trim().is_empty(), fields.is_empty()) {
            (true, true) => text.line(1, "pass")?,
            (false, false) => text.line(0, "")?,
            _ => {}
        }
        for (field, name) in fields.iter().zip(names) {
            let value = self.value(&field.ty, &self.schema.default_of(field));
            let is_constant = !holds_others(&field.ty) && !matches!(field.ty, Type::Named(_));
            let renamed = (member_key(name) != member_key(&field.name))
                .then(|| format!("name={}", quoted(&field.name)));
            let default = match (is_constant || value == "None", renamed) {
                (true, None) => value,
                (true, Some(renamed)) => format!("w.field(default={value}, {renamed})"),
                // A class that it names may be defined further down.
                (false, renamed) => format!(
                    "w.field({})",
                    joined([format!("default_factory=lambda: {value}")].into_iter().chain(renamed))
                ),
            };
            text.line(1, format!("{name}: {} = {default}", self.ty(&field.ty)))?;
            text.lines(1, docs::python(&field.doc))?;
        }
        Ok(())
    }

    /// Whether a `dict` tells its values apart just as the host does.
    fn is_key(&self, ty: &Type) -> bool {
        match ty {
            Type::Named(index) => {
                matches!(&self.schema.definitions[*index].kind, DefinitionKind::Enum(all) if is_plain(all))
            }
            _ => !holds_others(ty) && !matches!(ty, Type::F32 | Type::F64),
        }
    }

    fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Bool | Type::Bytes => ty.spelling(&[]),
            Type::Uint(_) | Type::Int(_) | Type::F32 | Type::F64 => format!("w.{}", ty.spelling(&[])),
            Type::String => "str".into(),
            Type::Entity => "w.Entity".into(),
            Type::OwnedEntity => "w.Owned".into(),
            Type::Prefab => "w.Prefab".into(),
            Type::Option(item) if matches!(**item, Type::Option(_)) => {
                format!("w.Some[{}] | None", self.ty(item))
            }
            Type::Option(item) => format!("{} | None", self.ty(item)),
            Type::Array(item, len) if is_tuple(item, *len) => {
                format!("tuple[{}]", joined(vec![self.ty(item); *len as usize]))
            }
            Type::Array(item, len) => format!("Annotated[list[{}], w.Length({len})]", self.ty(item)),
            Type::List(item) => format!("list[{}]", self.ty(item)),
            Type::Map(key, value) => {
                format!(
                    "{}[{}, {}]",
                    if self.is_key(key) { "dict" } else { "w.Pairs" },
                    self.ty(key),
                    self.ty(value)
                )
            }
            Type::Named(index) => self.named[*index].name.clone(),
        }
    }

    fn value(&self, ty: &Type, value: &Value) -> String {
        let float =
            |digits: String, is_finite| if is_finite { digits } else { format!("float(\"{digits}\")") };
        let all = |item: &Type, items: &[Value]| joined(items.iter().map(|value| self.value(item, value)));
        match (value, ty) {
            (Value::Bool(flag), _) => if *flag { "True" } else { "False" }.into(),
            (Value::Uint(number), _) => number.to_string(),
            (Value::Int(number), _) => number.to_string(),
            (Value::F32(x), _) => float(format!("{x:?}"), x.is_finite()),
            (Value::F64(x), _) => float(format!("{x:?}"), x.is_finite()),
            (Value::String(text), _) => quoted(text),
            (Value::Bytes(bytes), _) => format!("b\"{}\"", bytes.escape_ascii()),
            (Value::Entity(_), _) => "w.NONE".into(),
            (Value::Prefab(id), _) => format!("w.Prefab({id})"),
            (Value::Option(Some(inner)), Type::Option(item)) => match **item {
                Type::Option(_) => format!("w.Some({})", self.value(item, inner)),
                _ => self.value(item, inner),
            },
            (Value::List(items), Type::Array(item, len)) if is_tuple(item, *len) => {
                format!("({},)", all(item, items))
            }
            (Value::List(items), Type::Array(item, _) | Type::List(item)) => {
                format!("[{}]", all(item, items))
            }
            (Value::Map(entries), Type::Map(key, item)) => {
                let pairs = entries.iter().map(|(k, v)| (self.value(key, k), self.value(item, v)));
                match self.is_key(key) {
                    true => format!("{{{}}}", joined(pairs.map(|(k, v)| format!("{k}: {v}")))),
                    false => format!("[{}]", joined(pairs.map(|(k, v)| format!("({k}, {v})")))),
                }
            }
            (_, Type::Named(index)) => self.named_value(*index, value),
            _ => "None".into(),
        }
    }

    fn named_value(&self, index: usize, value: &Value) -> String {
        let Named { name, members, .. } = &self.named[index];
        match (value, &self.schema.definitions[index].kind) {
            (Value::Record(values), DefinitionKind::Record(fields)) => {
                let given = members.iter().zip(fields).zip(values);
                let changed = given.filter(|((_, field), value)| **value != self.schema.default_of(field));
                let each = changed
                    .map(|((member, field), value)| format!("{member}={}", self.value(&field.ty, value)));
                format!("{name}({})", joined(each))
            }
            (Value::Enum(case, _), DefinitionKind::Enum(cases)) if is_plain(cases) => {
                format!("{name}.{}", members[*case as usize])
            }
            (Value::Enum(case, data), DefinitionKind::Enum(cases)) => {
                let data = cases[*case as usize].data.as_ref().zip(data.as_deref());
                format!(
                    "{}({})",
                    members[*case as usize],
                    joined(data.map(|(ty, data)| self.value(ty, data)))
                )
            }
            _ => "None".into(),
        }
    }
}

/// A tuple repeats its item's type, so tuples of tuples could make a few bytes into any amount of text.
fn is_tuple(item: &Type, len: u32) -> bool {
    (1..=MAX_TUPLE).contains(&len) && !holds_others(item)
}
