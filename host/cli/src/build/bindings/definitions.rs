//! Gives each record and enum of a dependency its type in the generated source.
//!
//! Every schema carries its own copy of the definitions that it uses. Copies that are alike at every
//! depth become one type, so that a value can pass from an event to a component.

use std::collections::{BTreeSet, HashMap};

use wardian_store::{Case, Definition, DefinitionKind, Schema, Type};

use super::names::Scope;

/// The generated names of one definition.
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
struct Definitions {
    texts: HashMap<String, usize>,
    known: HashMap<(usize, BTreeSet<usize>), Named>,
}

impl Definitions {
    /// One for each of the schema's definitions.
    fn name(&mut self, schema: &Schema, items: &mut Scope) -> Vec<Named> {
        let number = |definition| {
            let next = self.texts.len();
            *self.texts.entry(text(schema, definition)).or_insert(next)
        };
        let numbers: Vec<usize> = schema.definitions.iter().map(number).collect();
        let reach = reach(schema, true);
        let named = schema.definitions.iter().enumerate().map(|(index, definition)| {
            let key = (numbers[index], reach[index].iter().map(|other| numbers[*other]).collect());
            let known = self.known.entry(key).and_modify(|known| known.is_new = false);
            let members = member_names(definition, Scope::new(items.language));
            known
                .or_insert_with(|| Named { name: items.item(&definition.name), members, is_new: true })
                .clone()
        });
        named.collect()
    }
}

/// Each schema with its name, and those of its definitions.
pub fn name_all<'a>(schemas: &[&'a Schema], scope: &mut Scope) -> Vec<(&'a Schema, String, Vec<Named>)> {
    // Components and events have the first pick of names.
    let names: Vec<_> = schemas.iter().map(|schema| scope.item(schema.short_name())).collect();
    let mut definitions = Definitions::default();
    schemas.iter().zip(names).map(|(schema, name)| (*schema, name, definitions.name(schema, scope))).collect()
}

/// The definitions that no earlier schema has, each after those that it holds unless they hold it too.
pub fn in_order(named: &[Named], reach: &[BTreeSet<usize>]) -> Vec<usize> {
    let mut new: Vec<_> = (0..named.len()).filter(|index| named[*index].is_new).collect();
    new.sort_by_key(|index| reach[*index].len() + usize::from(!reach[*index].contains(index)));
    new
}

/// Whether no case of an enum carries data.
pub fn is_plain(cases: &[Case]) -> bool {
    cases.iter().all(|case| case.data.is_none())
}

pub fn holds_others(ty: &Type) -> bool {
    matches!(ty, Type::Option(_) | Type::Array(..) | Type::List(_) | Type::Map(..))
}

fn member_names(definition: &Definition, mut scope: Scope) -> Vec<String> {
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
