//! A module as it was found: its manifest, its files and its code.

mod digest;
mod discovery;
mod folder;
mod path;
mod published;
mod reader;
mod sizes;
mod wasm;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use digest::Digest;
pub use discovery::discover;
pub(super) use folder::list;
pub(crate) use folder::read_file;
pub use path::Role;
pub(super) use path::{FOLDERS, file_name, is_manifest, is_wasm};
pub use reader::Reader;

use super::reporter::Reporter;
use super::text::Source;
use super::{Manifest, Policy, Problem};

pub(super) const MAX_FILES: usize = 65_536;

type Files = Vec<(String, Vec<u8>)>;

/// A module whose manifest has been read. Nothing in it has run. Cheap to clone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Package {
    /// Its `.wasm` file or folder, as the user would name it.
    pub origin: String,
    /// What it says about itself.
    pub manifest: Arc<Manifest>,
    /// The manifest, prefabs, deltas, overrides, redirects, scenes and assets, by relative path with `/`.
    pub files: Arc<BTreeMap<String, Vec<u8>>>,
    /// The whole `.wasm` file, if that holds any code.
    pub code: Option<Arc<[u8]>>,
    /// Of its `.wasm` file, or for a folder of the file that its contents and code would pack into.
    pub sha256: Digest,
    /// Whether it is linked into the game, and so has every grant. Reading a module never sets this.
    pub is_trusted: bool,
}

impl Package {
    /// [`Reader::folder`] with the default limits.
    pub fn from_folder(dir: impl AsRef<Path>, problems: &mut Vec<Problem>) -> Option<Self> {
        Reader::default().folder(dir, problems)
    }

    /// [`Reader::wasm`] with the default limits.
    pub fn from_wasm(
        origin: impl AsRef<str>,
        bytes: impl AsRef<[u8]>,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        Reader::default().wasm(origin, bytes, problems)
    }

    /// [`Reader::files`] with the default limits.
    pub fn from_files(origin: impl AsRef<str>, files: Files, problems: &mut Vec<Problem>) -> Option<Self> {
        Reader::default().files(origin, files, problems)
    }

    /// The file to ship: the wasm component, or an empty one, with the module's files in a last
    /// section. The same input gives the same bytes. The result may be too large to load.
    pub fn pack(&self, component: Option<&[u8]>) -> Vec<u8> {
        wasm::pack(component, &self.files)
    }

    /// Its code without the module's files, so that a change to those needs no new compile.
    pub fn bare_code(&self) -> Option<&[u8]> {
        self.code.as_deref().map(wasm::without_files)
    }

    /// Moves out the bytes of the files in `assets/` that loading does not read, by path within that folder.
    /// Those that the policy disables are dropped.
    pub fn take_assets(&mut self, policy: &Policy) -> Vec<(String, Vec<u8>)> {
        let assets = Arc::make_mut(&mut self.files).iter_mut().filter_map(|(path, bytes)| {
            let (top, rest) = path.split_once('/')?;
            let is_asset =
                top.eq_ignore_ascii_case("assets") && matches!(Role::of(path), Role::Asset | Role::Stray);
            let bytes = is_asset.then(|| std::mem::take(bytes))?;
            (!policy.disables_file(&self.manifest.name, path)).then(|| (rest.into(), bytes))
        });
        assets.collect()
    }

    /// One of its files, as the user would name it.
    pub(super) fn file_name(&self, path: &str) -> String {
        path::inside(&self.origin, path)
    }

    /// For a module that is left out: what its files mean cannot be known, but whether they parse can.
    pub(super) fn check_syntax(&self, reporter: &Reporter) {
        let Manifest { name, terasology, .. } = &*self.manifest;
        for (path, bytes) in self.files.iter() {
            if let Role::Prefab { .. } | Role::Delta { .. } | Role::Override { .. } | Role::Scene { .. } =
                Role::of(path)
                && let Err(problem) = Source::decode(&self.file_name(path), bytes, Some(name), *terasology)
                    .and_then(|source| source.parse_json())
            {
                reporter.add(*problem);
            }
        }
    }
}

fn too_many_files(origin: &str) -> Problem {
    Problem::error(origin, format!("the module has more files than the limit of {MAX_FILES}"))
}
