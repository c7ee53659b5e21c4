//! Turns a schema that a module declared into one that the host can trust.

use std::collections::{HashMap, HashSet};

use wardian_abi as abi;

use super::layout::{Layout, Measurer};
use super::{
    Case, Definition, DefinitionKind, Field, MAX_FIELDS, MAX_VALUE_SIZE, NAME_RULE, Schema, Type, excerpt,
    is_valid_name, member_key,
};

const MAX_DEFINITIONS: usize = 256;
const MAX_CASES: usize = 4096;

/// What is wrong with a declared schema, or with binding one to its owner's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{schema}`: {problem}")]
pub struct SchemaError {
    /// The schema's name.
    pub schema: String,
    /// What was expected and found.
    pub problem: String,
}

type Find<'a> = &'a dyn Fn(&str) -> Option<usize>;

impl Schema {
    /// Checks a schema that `module` declared. A name without a module gets that one.
    pub fn new(module: &str, declared: abi::Schema) -> Result<Self, SchemaError> {
        let name = match declared.name.contains(':') {
            true => declared.name.clone(),
            false => format!("{module}:{}", declared.name),
        };
        check(name.clone(), declared).map_err(|problem| SchemaError { schema: excerpt(&name), problem })
    }

    fn check_defaults(&self) -> Result<(), String> {
        let records = self.definitions.iter().flat_map(|definition| match &definition.kind {
            DefinitionKind::Record(fields) => fields.as_slice(),
            DefinitionKind::Enum(_) => &[],
        });
        for field in self.fields.iter().chain(records) {
            if let Some(bytes) = &field.default {
                self.validate(&field.ty, bytes)
                    .map_err(|why| format!("the default of field `{}` is invalid: {why}", field.name))?;
                if self.owns_anything(field, bytes) {
                    return Err(format!(
                        "the default of field `{}` owns an entity; a default can own none, so leave it empty",
                        field.name
                    ));
                }
            }
        }
        Ok(())
    }

    /// Whoever added such a component would take an entity from the world without having named it.
    fn owns_anything(&self, field: &Field, default: &[u8]) -> bool {
        let mut owns = false;
        if let Ok(mut value) = self.decode(&field.ty, default) {
            self.for_each_id(&field.ty, &mut value, &mut |id, owned| owns |= owned && *id != 0);
        }
        owns
    }
}

fn check(name: String, declared: abi::Schema) -> Result<Schema, String> {
    let kind = abi::SchemaKind::from_code(declared.kind).ok_or_else(|| too_new(declared.kind))?;
    check_names("type", name.split_once(':').map(|(_, name)| name).into_iter(), 1)?;
    check_names("definition", declared.definitions.iter().map(|d| d.name.as_str()), MAX_DEFINITIONS)?;
    // Refused, and not ignored, so that a later release can give it a meaning.
    if declared.attributes.iter().any(|(key, _)| key == "was") {
        return Err("`was` renames a field, and a type cannot be renamed; keep its name".into());
    }
    let indices: HashMap<String, usize> =
        declared.definitions.iter().enumerate().map(|(index, d)| (d.name.clone(), index)).collect();
    let find: Find = &|name| indices.get(name).copied();

    let mut schema = Schema {
        name,
        kind,
        fields: fields(declared.fields, find)?,
        definitions: declared
            .definitions
            .into_iter()
            .map(|d| definition(d, find))
            .collect::<Result<_, _>>()?,
        attributes: declared.attributes,
        doc: declared.doc,
        layout: Layout::default(),
        default_row: Vec::new(),
    };
    schema.check_defaults()?;

    let mut measurer = Measurer::new(&schema.definitions)?;
    if measurer.fields(&schema.fields, 0)?.weight > MAX_VALUE_SIZE {
        return Err(format!("its defaults are larger than the limit of {MAX_VALUE_SIZE} bytes"));
    }
    schema.layout = measurer.layout(&schema.fields)?;
    schema.find_keys()?;
    let defaults: Vec<_> = schema.fields.iter().map(|field| schema.default_of(field)).collect();
    schema.default_row = schema.encode_row(&defaults).map_err(|why| why.to_string())?;
    Ok(schema)
}

fn definition(declared: abi::Definition, find: Find) -> Result<Definition, String> {
    let abi::Definition { name, kind, members, doc } = declared;
    let kind = match abi::DefinitionKind::from_code(kind) {
        _ if members.is_empty() => Err("expected at least one member, found none".into()),
        Some(abi::DefinitionKind::Record) => fields(members, find).map(DefinitionKind::Record),
        Some(abi::DefinitionKind::Enum) => cases(members, find).map(DefinitionKind::Enum),
        None => Err(too_new(kind)),
    };
    Ok(Definition { kind: kind.map_err(|why| format!("in `{name}`: {why}"))?, name, doc })
}

fn fields(declared: Vec<abi::Field>, find: Find) -> Result<Vec<Field>, String> {
    check_names("field", declared.iter().map(|field| field.name.as_str()), MAX_FIELDS)?;
    let field = |field: abi::Field| {
        Ok(Field {
            ty: Type::parse(&field.type_, find).map_err(|why| format!("field `{}`: {why}", field.name))?,
            default: Some(field.default).filter(|bytes| !bytes.is_empty()),
            name: field.name,
            attributes: field.attributes,
            doc: field.doc,
        })
    };
    declared.into_iter().map(field).collect()
}

fn cases(declared: Vec<abi::Field>, find: Find) -> Result<Vec<Case>, String> {
    check_names("case", declared.iter().map(|case| case.name.as_str()), MAX_CASES)?;
    let case = |case: abi::Field| {
        let data = (!case.type_.is_empty()).then(|| Type::parse(&case.type_, find)).transpose();
        let data = data.map_err(|why| format!("case `{}`: {why}", case.name))?;
        Ok(Case { name: case.name, data, doc: case.doc })
    };
    declared.into_iter().map(case).collect()
}

fn check_names<'a>(
    what: &str,
    names: impl ExactSizeIterator<Item = &'a str>,
    limit: usize,
) -> Result<(), String> {
    if names.len() > limit {
        return Err(format!("it has {} {what}s, and the limit is {limit}", names.len()));
    }
    let mut seen = HashSet::new();
    for name in names {
        if !is_valid_name(name) {
            return Err(format!("`{}` is no valid {what} name; {NAME_RULE}", excerpt(name)));
        }
        if !seen.insert(member_key(name)) {
            return Err(format!("two {what}s are called `{name}`, letter case and underscores aside"));
        }
    }
    Ok(())
}

fn too_new(kind: u32) -> String {
    format!("this host does not know kind {kind}; the module {}", abi::NEEDS_NEWER)
}
