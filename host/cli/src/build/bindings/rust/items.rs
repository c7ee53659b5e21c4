//! The structs and enums of one dependency.

use wardian_abi::SchemaKind;
use wardian_store::{DefinitionKind, Field, Schema, Value};

use super::values::{Site, Speller};
use crate::build::bindings::definitions::{Named, name_all};
use crate::build::bindings::names::Scope;
use crate::build::bindings::text::Text;
use crate::build::bindings::{TooLarge, docs};
use crate::language::Language;

pub fn write(schemas: &[&Schema]) -> Result<String, TooLarge> {
    let mut source = Source(Text::default());
    for (schema, name, named) in name_all(schemas, &mut Scope::new(Language::Rust)) {
        let speller = Speller::new(schema, named);
        source.schema(&speller, &name)?;
        for index in (0..speller.named.len()).filter(|index| speller.named[*index].is_new) {
            source.definition(&speller, index)?;
        }
    }
    Ok(source.0.0)
}

struct Source(Text);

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
        let mut scope = Scope::new(Language::Rust);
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
        docs::rust(doc).try_for_each(|line| self.line(depth, &line))
    }

    fn options(&mut self, depth: usize, options: &[Option<String>]) -> Result<(), TooLarge> {
        let given: Vec<&str> = options.iter().filter_map(Option::as_deref).collect();
        if given.is_empty() { Ok(()) } else { self.line(depth, &format!("#[wardian({})]", given.join(", "))) }
    }

    fn line(&mut self, depth: usize, text: &str) -> Result<(), TooLarge> {
        self.0.line(depth, text)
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
