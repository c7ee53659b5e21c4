//! From the game's Rust types to the world's.

use std::any::TypeId;

use dashmap::DashMap;
use wardian_sdk::internal::{TypeHashing, TypeInfo, TypeMap};
use wardian_world::{Bound, Runtime};

use crate::{Error, ErrorKind, Module, Result};

/// The game needs no declaration: each of its types is bound by name when it is first used.
#[derive(Default)]
pub(crate) struct Types {
    /// The native module that declares a type as its own.
    owners: TypeMap<String>,
    bound: DashMap<TypeId, Bound, TypeHashing>,
}

impl Types {
    /// Notes a native module's own types.
    pub fn claim(&mut self, name: &str, module: &Module) -> Result<(), String> {
        let taken = |(id, ty)| Some((ty, self.owners.get(&id).filter(|owner| *owner != name)?));
        if let Some((ty, owner)) = module.own_types().filter_map(taken).min() {
            return Err(format!(
                "`{owner}` and `{name}` both declare the Rust type `{ty}` as their own; \
                 name its owner with `#[wardian(of = \"…\")]`"
            ));
        }
        self.owners.extend(module.own_types().map(|(id, _)| (id, name.into())));
        Ok(())
    }

    #[inline]
    pub fn bind(&self, runtime: &Runtime, ty: TypeInfo) -> Result<Bound> {
        self.bound.get(&ty.id).map(|bound| bound.clone()).map_or_else(|| self.bind_anew(runtime, ty), Ok)
    }

    #[cold]
    fn bind_anew(&self, runtime: &Runtime, ty: TypeInfo) -> Result<Bound> {
        let mut schema = (ty.schema)();
        if let Some(owner) = self.owners.get(&ty.id) {
            schema.name = format!("{owner}:{}", schema.name);
        }
        let bound = runtime.bind(schema).map_err(|why| Error::of_kind(ErrorKind::WrongType, why))?;
        Ok(self.bound.entry(ty.id).or_insert(bound).clone())
    }
}
