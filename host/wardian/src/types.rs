//! From the game's Rust types to the world's.

use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};

use dashmap::DashMap;
use wardian_sdk::internal::{TypeHashing, TypeInfo, TypeMap};
use wardian_world::{Bound, Runtime};

use crate::{Error, ErrorKind, Module, Result};

/// By a type's hash, the place that it was last found at. A right guess spares taking a lock.
static HINTS: [AtomicUsize; 1024] = [const { AtomicUsize::new(0) }; _];

/// The game needs no declaration: each of its types is bound by name when it is first used.
#[derive(Default)]
pub(crate) struct Types {
    /// The native module that declares a type as its own.
    owners: TypeMap<String>,
    /// Each type's place in `bound`.
    places: DashMap<TypeId, usize, TypeHashing>,
    /// Only ever added to, so a handle can be lent without a lock or a count that threads would share.
    bound: boxcar::Vec<(TypeId, Bound)>,
}

impl Types {
    /// The same with nothing bound, for another lineup.
    pub fn afresh(&self) -> Self {
        Self { owners: self.owners.clone(), ..Self::default() }
    }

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
    pub fn bind(&self, runtime: &Runtime, ty: TypeInfo) -> Result<&Bound> {
        let hint = &HINTS[TypeHashing::default().hash_one(ty.id) as usize % HINTS.len()];
        if let Some((_, bound)) = self.bound.get(hint.load(Ordering::Relaxed)).filter(|(id, _)| *id == ty.id)
        {
            return Ok(bound);
        }
        let known = self.places.get(&ty.id).map(|place| *place);
        let place = known.map_or_else(|| self.bind_anew(runtime, ty), Ok)?;
        hint.store(place, Ordering::Relaxed);
        Ok(&self.bound[place].1)
    }

    #[cold]
    fn bind_anew(&self, runtime: &Runtime, ty: TypeInfo) -> Result<usize> {
        let mut schema = (ty.schema)();
        if let Some(owner) = self.owners.get(&ty.id) {
            schema.name = format!("{owner}:{}", schema.name);
        }
        let bound = runtime.bind(schema).map_err(|why| Error::of_kind(ErrorKind::WrongType, why))?;
        Ok(*self.places.entry(ty.id).or_insert_with(|| self.bound.push((ty.id, bound))))
    }
}
