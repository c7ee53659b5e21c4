//! Adds a module's own types to the world's, and binds those that it only uses.

use std::sync::Arc;

use wardian_abi::{self as abi, BUILT_IN_MODULE};
use wardian_store::{DefinitionKind, Field, Schema, Store, Type, excerpt};

use crate::content::{Modules, public_level};
use crate::limits::{at_most, raise};
use crate::migration::version;
use crate::types::Types;
use crate::{Bound, Limits};

/// A few bytes of declaration can describe a large default.
pub(crate) const MAX_DEFAULT_BYTES: usize = 16 << 20;

/// Each adds to the cost of finding any entity's owner.
const MAX_OWNERS: usize = 64;

/// A schema of a module's declaration, between the two passes of linking.
pub(crate) enum Mention {
    Own(Bound),
    Foreign(Arc<Schema>),
}

/// The first pass: adds a module's own types to the world's.
pub(crate) fn declare_types(
    module: &str,
    declared: Vec<abi::Schema>,
    limits: &Limits,
    types: &mut Types,
    store: &Store,
) -> Result<Vec<Mention>, String> {
    within("types", "types", declared.len(), limits.types)?;
    let (mut default_bytes, mut owners) = (0, 0);
    let mention = |mut declared: abi::Schema| {
        if let Some((owner, name)) = declared.name.split_once(':') {
            declared.name = format!("{}:{name}", owner.to_ascii_lowercase());
        }
        let schema = Arc::new(Schema::new(module, declared).map_err(|why| why.to_string())?);
        check_shape(&schema, limits).map_err(|why| format!("`{}`: {why}", schema.name))?;
        default_bytes += schema.default_row().len();
        at_most("bytes of defaults", default_bytes, MAX_DEFAULT_BYTES)?;
        owners += usize::from(
            schema.module() == module && schema.kind != abi::SchemaKind::Event && schema.can_own(),
        );
        at_most("components that can own entities", owners, MAX_OWNERS)?;
        match schema.module() == module {
            true => public_level(&schema)
                .and(version(&schema))
                .and_then(|_| types.declare(store, schema))
                .map(Mention::Own),
            false => Ok(Mention::Foreign(schema)),
        }
    };
    declared.into_iter().map(mention).collect()
}

fn within(key: &str, what: &str, found: usize, limit: usize) -> Result<(), String> {
    at_most(what, found, limit).map_err(|why| format!("{why}; {}", raise(key, limit)))
}

/// Holds a type to the limits that the policy may have lowered.
fn check_shape(schema: &Schema, limits: &Limits) -> Result<(), String> {
    let (mut records, mut types) = (vec![&schema.fields], Vec::new());
    for definition in &schema.definitions {
        match &definition.kind {
            DefinitionKind::Record(fields) => records.push(fields),
            DefinitionKind::Enum(cases) => types.extend(cases.iter().filter_map(|case| case.data.as_ref())),
        }
    }
    for fields in records {
        within("fields", "fields in one record", fields.len(), limits.fields)?;
        types.extend(fields.iter().map(|field| &field.ty));
    }
    within(
        "nesting",
        "levels in a field's type",
        types.into_iter().map(depth).max().unwrap_or(0),
        limits.nesting,
    )
}

fn depth(ty: &Type) -> usize {
    match ty {
        Type::Option(item) | Type::Array(item, _) | Type::List(item) => 1 + depth(item),
        Type::Map(key, value) => 1 + depth(key).max(depth(value)),
        _ => 0,
    }
}

/// The second pass: binds a type that the module only uses to its owner's, or else to a stand-in.
pub(crate) fn bind_type(
    mention: Mention,
    module: usize,
    modules: &Modules,
    types: &mut Types,
    store: &Store,
) -> Result<Bound, String> {
    let seen = match mention {
        Mention::Own(bound) => return Ok(bound),
        Mention::Foreign(seen) => seen,
    };
    let (name, owner) = (excerpt(&seen.name), seen.module());
    let listed = modules.packages()[module].manifest.dependencies.iter().any(|d| d.name == owner);
    let loaded = match modules.index_of(owner) {
        _ if owner == BUILT_IN_MODULE => true,
        Some(index) if modules.depends_on(module, index) => !modules.is_broken(index),
        None if listed => false,
        _ => {
            let owner = excerpt(owner);
            return Err(format!("it uses `{name}`, but `{owner}` is not among its `[dependencies]`; add it"));
        }
    };
    if !loaded {
        return Ok(types.absent(store, seen));
    }
    let advice = format!("correct the type in its source, or rebuild it against this version of `{owner}`");
    types.bind(seen).map_err(|why| format!("its code does not match its dependency: {why}; {advice}"))
}

/// A warning for a type of a module's code that looks like a copy of a dependency's, with no owner named.
pub(crate) fn shadowing(
    mention: &Mention,
    module: usize,
    modules: &Modules,
    types: &Types,
) -> Option<String> {
    let Mention::Own(own) = mention else { return None };
    let own = own.owner();
    modules.packages()[module].manifest.dependencies.iter().find_map(|dependency| {
        let theirs = types
            .by_handle(types.handle_named(&format!("{}:{}", dependency.name, own.short_name()))?)?
            .owner();
        let is_theirs = |field: &Field| theirs.fields.iter().any(|other| other.name == field.name);
        (own.kind == theirs.kind && !own.fields.is_empty() && own.fields.iter().all(is_theirs)).then(|| {
            format!(
                "its `{}` is a new type, and not `{}`; if you meant that one, add `#[wardian(of = \"{}\")]`",
                own.short_name(),
                theirs.name,
                dependency.name
            )
        })
    })
}
