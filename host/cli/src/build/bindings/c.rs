//! A C header of one dependency's types, whose names all start with the dependency's.

use std::collections::{BTreeSet, HashMap, HashSet};

use wardian_store::{DefinitionKind, Field, Schema, Type, member_key};

use super::definitions::{Named, is_plain, name_all, reach};
use super::names::Scope;
use super::text::Text;
use super::{NOTICE, TooLarge, docs};
use crate::language::Language;

/// A container is named after what it holds, but not at any length.
const MAX_NAME: usize = 64;

pub fn write(prefix: &str, schemas: &[&Schema]) -> Result<String, TooLarge> {
    let (text, containers, defined) = Default::default();
    let mut header = Header { prefix, text, scope: Scope::new(Language::C), containers, defined };
    header.text.lines(0, [&format!("// {NOTICE}"), "#pragma once", "", "#include <wardian.h>"])?;
    for (schema, name, named) in name_all(schemas, &mut header.scope) {
        let mut writer =
            Writer { header: &mut header, schema, named, holds: reach(schema, false), wrappers: Vec::new() };
        writer.all(&name)?;
    }
    Ok(header.text.0)
}

struct Header<'a> {
    prefix: &'a str,
    text: Text,
    scope: Scope,
    /// The name of each list, option and the like, by its macro's other arguments.
    containers: HashMap<String, String>,
    defined: HashSet<String>,
}

struct Writer<'a, 'h> {
    header: &'a mut Header<'h>,
    schema: &'a Schema,
    named: Vec<Named>,
    holds: Vec<BTreeSet<usize>>,
    /// Structs that stand for an array behind a pointer. They come last, when their items have a size.
    wrappers: Vec<(String, &'a Type)>,
}

/// One member of a struct or a union.
struct Member<'a> {
    ty: String,
    id: &'a str,
    declared: &'a str,
    doc: &'a str,
    default: Option<&'a [u8]>,
}

fn literal(bytes: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'0'..=b'9' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

impl<'a> Writer<'a, '_> {
    fn full(&self, name: &str) -> String {
        format!("{}_{name}", self.header.prefix)
    }

    fn all(&mut self, name: &str) -> Result<(), TooLarge> {
        let new = Vec::from_iter((0..self.named.len()).filter(|index| self.named[*index].is_new));
        self.header.text.lines(0, (!new.is_empty()).then_some(""))?;
        for index in &new {
            let is_number =
                matches!(&self.schema.definitions[*index].kind, DefinitionKind::Enum(all) if is_plain(all));
            let name = self.full(&self.named[*index].name);
            let what = if is_number { "uint32_t".into() } else { format!("struct {name}") };
            self.header.text.line(0, format!("typedef {what} {name};"))?;
        }
        new.into_iter().try_for_each(|index| self.definition(index))?;

        let (schema, mut scope) = (self.schema, Scope::new(Language::C));
        let ids: Vec<_> = schema.fields.iter().map(|field| scope.field(&field.name)).collect();
        let (members, name) = (self.fields(&schema.fields, &ids)?, self.full(name));
        self.heading(&schema.doc, &format!("typedef struct {name} {{"), &members, 1)?;
        self.header.text.line(0, format!("}} {name};"))?;
        let options =
            format!(".of = \"{}\", .name = {}", schema.module(), literal(schema.short_name().as_bytes()));
        self.describe(&name, &schema.kind.word().to_uppercase(), &options, &members, true)?;

        while let Some((name, array)) = self.wrappers.pop() {
            let Type::Array(item, len) = array else { continue };
            let item = self.ty(item, false)?;
            self.header.text.line(0, format!("struct {name} {{ {item} at[{len}]; }};"))?;
            self.header.text.line(
                0,
                format!("WD_DEFINE_({name}, WD_FORM_ARRAY_, (.length_ = {len}), {{.type_ = \"{item}\"}});"),
            )?;
        }
        Ok(())
    }

    fn definition(&mut self, index: usize) -> Result<(), TooLarge> {
        let (definition, Named { name: short, members: ids, .. }) =
            (&self.schema.definitions[index], self.named[index].clone());
        let (name, options) = (self.full(&short), format!(".name = {}", literal(definition.name.as_bytes())));
        if !self.header.defined.insert(name.clone()) {
            return Ok(());
        }
        let cases = match &definition.kind {
            DefinitionKind::Enum(cases) => cases,
            DefinitionKind::Record(fields) => {
                let members = self.fields(fields, &ids)?;
                self.heading(&definition.doc, &format!("struct {name} {{"), &members, 1)?;
                self.header.text.line(0, "};")?;
                return self.describe(&name, "RECORD", &options, &members, true);
            }
        };
        let mut members = Vec::new();
        for (case, id) in cases.iter().zip(&ids) {
            let ty = match &case.data {
                Some(ty) if self.leads_back(ty, index) => self.container("BOX", &[ty], "")?,
                Some(ty) => self.ty(ty, false)?,
                None => "wd_nothing".into(),
            };
            members.push(Member { ty, id, declared: &case.name, doc: &case.doc, default: None });
        }
        self.heading(&definition.doc, "enum {", &[], 0)?;
        for member in &members {
            let constant = self.header.scope.exactly(format!("{short}_{}", member.id));
            self.header.text.lines(1, docs::c(member.doc).chain([format!("{},", self.full(&constant))]))?;
        }
        self.header.text.line(0, "};")?;
        if !is_plain(cases) {
            self.heading("", &format!("struct {name} {{\n    uint32_t tag;\n    union {{"), &members, 2)?;
            self.header.text.line(0, "    };\n};")?;
        }
        self.describe(&name, "ENUM", &options, &members, !is_plain(cases))
    }

    /// Whether a value would hold the definition `outer` within its own bytes.
    fn leads_back(&self, ty: &Type, outer: usize) -> bool {
        match ty {
            Type::Named(index) => self.holds[*index].contains(&outer),
            Type::Array(item, _) => self.leads_back(item, outer),
            _ => false,
        }
    }

    fn fields<'m>(&mut self, fields: &'a [Field], ids: &'m [String]) -> Result<Vec<Member<'m>>, TooLarge>
    where
        'a: 'm,
    {
        let member = |(field, id): (&'a Field, &'m String)| {
            let (ty, default) = (self.ty(&field.ty, false)?, field.declared_default());
            Ok(Member { ty, id, declared: &field.name, doc: &field.doc, default })
        };
        fields.iter().zip(ids).map(member).collect()
    }

    fn heading(&mut self, doc: &str, start: &str, members: &[Member], depth: usize) -> Result<(), TooLarge> {
        let text = &mut self.header.text;
        text.lines(0, [String::new()].into_iter().chain(docs::c(doc)).chain([start.into()]))?;
        members
            .iter()
            .try_for_each(|it| text.lines(depth, docs::c(it.doc).chain([format!("{} {};", it.ty, it.id)])))
    }

    fn describe(
        &mut self,
        name: &str,
        form: &str,
        options: &str,
        members: &[Member],
        has_offsets: bool,
    ) -> Result<(), TooLarge> {
        let text = &mut self.header.text;
        text.line(0, format!("WD_DEFINE_({name}, WD_FORM_{form}_, ({options}),"))?;
        for Member { ty, id, declared, default, .. } in members {
            let offset = has_offsets.then(|| format!(", .offset_ = offsetof({name}, {id})"));
            let renamed = (member_key(id) != member_key(declared))
                .then(|| format!(", .name = {}", literal(declared.as_bytes())));
            let initial =
                default.map(|bytes| format!(", .initial_ = {{{}, {}}}", literal(bytes), bytes.len()));
            let rest: String = [offset, renamed, initial].into_iter().flatten().collect();
            text.line(1, format!("{{.id_ = \"{id}\", .type_ = \"{ty}\"{rest}}},"))?;
        }
        text.line(0, ");")
    }

    /// Writes what a type needs first. Behind a pointer, a struct need not have its size yet.
    fn ty(&mut self, ty: &'a Type, is_behind_pointer: bool) -> Result<String, TooLarge> {
        Ok(match ty {
            Type::Bool => "bool".into(),
            Type::Uint(16) | Type::Int(16) | Type::String | Type::Bytes | Type::Entity | Type::Prefab => {
                format!("wd_{}", ty.spelling(&[]))
            }
            Type::Uint(width) => format!("uint{}_t", 8 * width),
            Type::Int(width) => format!("int{}_t", 8 * width),
            Type::F32 => "float".into(),
            Type::F64 => "double".into(),
            Type::OwnedEntity => "wd_owned".into(),
            Type::Option(item) => self.container("OPTION", &[item], "")?,
            Type::List(item) => self.container("LIST", &[item], "")?,
            Type::Map(key, value) => self.container("MAP", &[key, value], "")?,
            Type::Array(..) if is_behind_pointer && self.is_unfinished(ty) => {
                let name = self.header.scope.exactly("array".into());
                let name = self.full(&name);
                self.header.text.line(0, format!("typedef struct {name} {name};"))?;
                self.wrappers.push((name.clone(), ty));
                name
            }
            Type::Array(item, len) => self.container("ARRAY", &[item], &format!(", {len}"))?,
            Type::Named(index) => {
                if !is_behind_pointer && self.named[*index].is_new {
                    self.definition(*index)?;
                }
                self.full(&self.named[*index].name)
            }
        })
    }

    /// Whether it is an array of a definition that may be in the middle of being written.
    fn is_unfinished(&self, ty: &Type) -> bool {
        match ty {
            Type::Named(index) => self.named[*index].is_new,
            Type::Array(item, _) => self.is_unfinished(item),
            _ => false,
        }
    }

    fn container(&mut self, form: &str, items: &[&'a Type], rest: &str) -> Result<String, TooLarge> {
        let items = items.iter().map(|item| self.ty(item, form != "ARRAY")).collect::<Result<Vec<_>, _>>()?;
        let (arguments, own) = (format!("{}{rest}", items.join(", ")), self.full(""));
        let key = format!("{form} {arguments}");
        if let Some(known) = self.header.containers.get(&key) {
            return Ok(known.clone());
        }
        let mut wanted = format!(
            "{}_{}",
            form.to_lowercase(),
            arguments.replace(&own, "").replace("wd_", "").replace(", ", "_")
        );
        wanted.truncate(MAX_NAME);
        let name = format!("{own}{}", self.header.scope.exactly(wanted));
        self.header.text.line(0, format!("WD_{form}({name}, {arguments});"))?;
        self.header.containers.insert(key, name.clone());
        Ok(name)
    }
}
