//! Adds a module's own types to the world's, and binds those that it only uses.

use std::sync::Arc;

use wardian_abi::{self as abi, BUILT_IN_MODULE};
use wardian_store::{Field, Schema, Store, excerpt};

use crate::content::{Modules, public_level};
use crate::link::at_most;
use crate::migration::version;
use crate::types::Types;
use crate::{Bound, Limits};

/// A few bytes of declaration can describe a large default.
pub(crate) const MAX_DEFAULT_BYTES: usize = 16 << 20;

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
    at_most("types", declared.len(), limits.types)?;
    let mut default_bytes = 0;
    let mention = |mut declared: abi::Schema| {
        if let Some((owner, name)) = declared.name.split_once(':') {
            declared.name = format!("{}:{name}", owner.to_ascii_lowercase());
        }
        let schema = Arc::new(Schema::new(module, declared).map_err(|why| why.to_string())?);
        default_bytes += schema.default_row().len();
        at_most("bytes of defaults", default_bytes, MAX_DEFAULT_BYTES)?;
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

/// The second pass.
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
