//! Gives each record and enum of a dependency its Rust type.
//!
//! Every schema carries its own copy of the definitions that it uses. Copies that are alike at every
//! depth become one type, so that a value can pass from an event to a component.

use std::collections::{BTreeSet, HashMap};

use wardian_store::{Definition, DefinitionKind, Schema, Type};

use super::names::Scope;

/// The Rust names of one definition.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    /// Its fields or cases.
    pub members: Vec<String>,
    /// Whether no earlier schema has it.
    pub is_new: bool,
}

/// The definitions seen so far, each as a number for its text and those of all that it leads to.
#[derive(Default)]
pub struct Definitions {
    texts: HashMap<String, usize>,
    known: HashMap<(usize, BTreeSet<usize>), Named>,
}

impl Definitions {
    /// One for each of the schema's definitions.
    pub fn name(&mut self, schema: &Schema, items: &mut Scope) -> Vec<Named> {
        let number = |definition| {
            let next = self.texts.len();
            *self.texts.entry(text(schema, definition)).or_insert(next)
        };
        let numbers: Vec<usize> = schema.definitions.iter().map(number).collect();
        let reach = reach(schema, true);
        let named = schema.definitions.iter().enumerate().map(|(index, definition)| {
            let key = (numbers[index], reach[index].iter().map(|other| numbers[*other]).collect());
            let known = self.known.entry(key).and_modify(|known| known.is_new = false);
            let members = member_names(definition);
            known
                .or_insert_with(|| Named { name: items.item(&definition.name), members, is_new: true })
                .clone()
        });
        named.collect()
    }
}

fn member_names(definition: &Definition) -> Vec<String> {
    let mut scope = Scope::default();
    match &definition.kind {
        DefinitionKind::Record(fields) => fields.iter().map(|field| scope.field(&field.name)).collect(),
        DefinitionKind::Enum(cases) => cases.iter().map(|case| scope.case(&case.name)).collect(),
    }
}

/// All that tells a definition from another, apart from the definitions that it names.
fn text(schema: &Schema, definition: &Definition) -> String {
    let spell = |ty: &Type| ty.spelling(&schema.definitions);
    let members: Vec<String> = match &definition.kind {
        DefinitionKind::Record(fields) => fields
            .iter()
            .map(|f| format!("{}: {} = {:?}", f.name, spell(&f.ty), f.declared_default()))
            .collect(),
        DefinitionKind::Enum(cases) => {
            cases.iter().map(|case| format!("{}({:?})", case.name, case.data.as_ref().map(spell))).collect()
        }
    };
    format!("{} {members:?}", definition.name)
}

/// For each definition, those that it holds at any depth. Without `through_heap`, only those that
/// would lie within its own bytes.
pub fn reach(schema: &Schema, through_heap: bool) -> Vec<BTreeSet<usize>> {
    let direct = schema.definitions.iter().map(|definition| {
        let mut types: Vec<&Type> = match &definition.kind {
            DefinitionKind::Record(fields) => fields.iter().map(|field| &field.ty).collect(),
            DefinitionKind::Enum(cases) => cases.iter().flat_map(|case| &case.data).collect(),
        };
        let mut named = BTreeSet::new();
        while let Some(ty) = types.pop() {
            match ty {
                Type::Named(index) => named.extend([*index]),
                Type::Option(item) | Type::Array(item, _) => types.push(item),
                Type::List(item) if through_heap => types.push(item),
                Type::Map(key, value) if through_heap => types.extend([&**key, value]),
                _ => {}
            }
        }
        named
    });
    let direct: Vec<_> = direct.collect();
    let closure = |start: &BTreeSet<usize>| {
        let (mut seen, mut waiting) = (start.clone(), Vec::from_iter(start));
        while let Some(next) = waiting.pop() {
            waiting.extend(direct[*next].iter().filter(|other| seen.insert(**other)));
        }
        seen
    };
    direct.iter().map(closure).collect()
}
