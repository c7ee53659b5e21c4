//! The limits on the sizes of a module's files.

use std::collections::BTreeMap;

use super::{Role, path};
use crate::Limits;
use crate::content::Problem;
use crate::limits::{Unit, raise};

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    module: usize,
    manifest: usize,
    prefab: usize,
}

/// The limit on one kind of file.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// What messages call such a file.
    noun: &'static str,
    key: &'static str,
    pub bytes: usize,
}

impl Sizes {
    pub fn of(limits: &Limits) -> Self {
        Self { module: limits.module_file, manifest: limits.manifest_file, prefab: limits.prefab_file }
    }

    pub fn widened(self, other: Self) -> Self {
        Self {
            module: self.module.max(other.module),
            manifest: self.manifest.max(other.manifest),
            prefab: self.prefab.max(other.prefab),
        }
    }

    /// Of a `.wasm` file.
    pub fn whole(self) -> Size {
        Size { noun: "module file", key: "module_file", bytes: self.module }
    }

    /// Of all the files of a folder together.
    pub fn folder(self) -> Size {
        Size { noun: "module", ..self.whole() }
    }

    pub fn file(self, role: Role) -> Size {
        let prefab = Size { noun: "prefab file", key: "prefab_file", bytes: self.prefab };
        match role {
            Role::Types => Size { noun: "file of types", ..prefab },
            Role::Manifest => Size { noun: "manifest", key: "manifest_file", bytes: self.manifest },
            Role::Stray | Role::Asset => Size { noun: "file", ..self.whole() },
            Role::Scene { .. } => Size { noun: "scene file", ..prefab },
            _ => prefab,
        }
    }

    /// Checks a module's files, and the `.wasm` file that they came in.
    pub fn check(
        self,
        origin: &str,
        files: &BTreeMap<String, Vec<u8>>,
        packed: Option<&[u8]>,
    ) -> Result<(), Box<Problem>> {
        self.whole().check(origin, packed.map_or(0, <[u8]>::len))?;
        self.folder().check(origin, files.values().map(Vec::len).sum())?;
        files.iter().try_for_each(|(path, bytes)| {
            self.file(Role::of(path)).check(&path::inside(origin, path), bytes.len())
        })
    }
}

impl Size {
    pub fn check(self, file: &str, size: usize) -> Result<(), Box<Problem>> {
        if size > self.bytes { Err(self.exceeded(file, size as u64).into()) } else { Ok(()) }
    }

    pub fn exceeded(self, file: &str, size: u64) -> Problem {
        let (noun, limit) = (self.noun, Unit::Bytes.spell(self.bytes as u64));
        Problem::error(file, format!("the {noun} takes {size} bytes, and the limit is {limit}"))
            .with_help(raise(self.key, self.bytes))
    }
}
