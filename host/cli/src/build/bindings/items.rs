//! The structs and enums of one dependency.

use wardian_abi::SchemaKind;
use wardian_store::{DefinitionKind, Field, Schema, Value};

use super::definitions::{Definitions, Named};
use super::names::Scope;
use super::values::{Site, Speller};
use super::{MAX_SOURCE, TooLarge, docs};

/// Each line that it gives has an end before it, and none after.
pub fn write(schemas: &[Schema]) -> Result<String, TooLarge> {
    // The order of a declaration follows its module's code, and the file should not.
    let mut schemas = Vec::from_iter(schemas);
    schemas.sort_by_key(|schema| &schema.name);
    // Components and events have the first pick of names.
    let mut scope = Scope::default();
    let names: Vec<_> = schemas.iter().map(|schema| scope.item(schema.short_name())).collect();

    let (mut source, mut definitions) = (Source::default(), Definitions::default());
    for (schema, name) in schemas.into_iter().zip(names) {
        let speller = Speller::new(schema, definitions.name(schema, &mut scope));
        source.schema(&speller, &name)?;
        for index in (0..speller.named.len()).filter(|index| speller.named[*index].is_new) {
            source.definition(&speller, index)?;
        }
    }
    Ok(source.text)
}

#[derive(Default)]
struct Source {
    text: String,
}

impl Source {
    fn schema(&mut self, speller: &Speller, name: &str) -> Result<(), TooLarge> {
        let schema = speller.schema;
        let derive = match schema.kind {
            SchemaKind::Component => "Component",
            SchemaKind::Event => "Event",
            SchemaKind::Resource => "Resource",
        };
        let options = [Some(format!("of = {:?}", schema.module())), renamed(schema.short_name(), name)];
        self.heading(&schema.doc, derive, &options)?;
        if schema.fields.is_empty() {
            return self.line(1, &format!("pub struct {name};"));
        }
        let mut scope = Scope::default();
        let members: Vec<_> = schema.fields.iter().map(|field| scope.field(&field.name)).collect();
        self.line(1, &format!("pub struct {name} {{"))?;
        self.fields(speller, &schema.fields, &members, Site::Free)?;
        self.line(1, "}")
    }

    fn definition(&mut self, speller: &Speller, index: usize) -> Result<(), TooLarge> {
        let (definition, Named { name, members, .. }) =
            (&speller.schema.definitions[index], &speller.named[index]);
        self.heading(&definition.doc, "Field", &[renamed(&definition.name, name)])?;
        match &definition.kind {
            DefinitionKind::Record(fields) => {
                self.line(1, &format!("pub struct {name} {{"))?;
                self.fields(speller, fields, members, Site::Within(index))?;
            }
            DefinitionKind::Enum(cases) => {
                self.line(1, &format!("pub enum {name} {{"))?;
                for (case, member) in cases.iter().zip(members) {
                    self.comment(2, &case.doc)?;
                    self.options(2, &[renamed(&case.name, member)])?;
                    let data =
                        case.data.as_ref().map(|ty| format!("({})", speller.ty(ty, Site::Optional(index))));
                    self.line(2, &format!("{member}{},", data.unwrap_or_default()))?;
                }
            }
        }
        self.line(1, "}")
    }

    fn fields(
        &mut self,
        speller: &Speller,
        fields: &[Field],
        names: &[String],
        site: Site,
    ) -> Result<(), TooLarge> {
        for (field, name) in fields.iter().zip(names) {
            self.comment(2, &field.doc)?;
            self.options(2, &[renamed(&field.name, name), default(speller, field, site)])?;
            self.line(2, &format!("pub {name}: {},", speller.ty(&field.ty, site)))?;
        }
        Ok(())
    }

    fn heading(&mut self, doc: &str, derive: &str, options: &[Option<String>]) -> Result<(), TooLarge> {
        self.line(0, "")?;
        self.comment(1, doc)?;
        self.line(1, &format!("#[derive({derive}, Clone, Debug, PartialEq)]"))?;
        self.options(1, options)
    }

    fn comment(&mut self, depth: usize, doc: &str) -> Result<(), TooLarge> {
        docs::comment(doc).try_for_each(|line| self.line(depth, &line))
    }

    fn options(&mut self, depth: usize, options: &[Option<String>]) -> Result<(), TooLarge> {
        let given: Vec<&str> = options.iter().filter_map(Option::as_deref).collect();
        if given.is_empty() { Ok(()) } else { self.line(depth, &format!("#[wardian({})]", given.join(", "))) }
    }

    fn line(&mut self, depth: usize, text: &str) -> Result<(), TooLarge> {
        self.text.extend(["\n", &"    ".repeat(depth), text]);
        if self.text.len() > MAX_SOURCE { Err(TooLarge) } else { Ok(()) }
    }
}

fn renamed(declared: &str, rust: &str) -> Option<String> {
    (declared != rust).then(|| format!("name = {declared:?}"))
}

fn default(speller: &Speller, field: &Field, site: Site) -> Option<String> {
    field.declared_default()?;
    match speller.schema.default_of(field) {
        value if value == speller.schema.zero(&field.ty) => None,
        Value::String(text) => Some(format!("default = {text:?}")),
        value => Some(format!("default = {}", speller.value(&field.ty, &value, site))),
    }
}
