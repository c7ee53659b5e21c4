//! A module as it was found: its manifest, its files and its code.

mod discovery;
mod folder;
mod path;
mod wasm;

use std::collections::BTreeMap;
use std::path::Path;

pub use discovery::discover;
pub use path::Role;

use super::manifest::MANIFEST_FILES;
use super::problem::{printable, quoted};
use super::reporter::Reporter;
use super::text::Source;
use super::{Manifest, Problem};

/// The most bytes of a module's `.wasm` file, and of all the files of a module's folder.
pub const MAX_MODULE_SIZE: usize = 64 << 20;
const MAX_FILES: usize = 65_536;

type Files = Vec<(String, Vec<u8>)>;

/// A module whose manifest has been read. Nothing in it has run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Package {
    /// Its `.wasm` file or folder, as the user would name it.
    pub origin: String,
    /// What it says about itself.
    pub manifest: Manifest,
    /// The manifest, prefabs, deltas, overrides, redirects, scenes and assets, by relative path with `/`.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The whole `.wasm` file, if that holds any code.
    pub code: Option<Vec<u8>>,
}

impl Package {
    /// Reads a module's folder, without its code.
    pub fn from_folder(dir: impl AsRef<Path>, problems: &mut Vec<Problem>) -> Option<Self> {
        let origin = path::shown(dir.as_ref());
        Self::assemble(&origin, problems, |reporter| folder::read(dir.as_ref(), reporter))
    }

    /// Reads what [`Package::pack`] wrote.
    pub fn from_wasm(
        origin: impl AsRef<str>,
        bytes: impl AsRef<[u8]>,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        let (origin, bytes) = (origin.as_ref(), bytes.as_ref());
        let mut has_code = false;
        let package = Self::assemble(origin, problems, |reporter| {
            let unpacked = wasm::unpack(origin, bytes).map_err(|problem| reporter.add(*problem)).ok()?;
            has_code = unpacked.has_code;
            Some(unpacked.files)
        })?;
        Some(Self { code: has_code.then(|| bytes.to_vec()), ..package })
    }

    /// A module without code, from its files by relative path.
    pub fn from_files(
        origin: impl AsRef<str>,
        files: Vec<(String, Vec<u8>)>,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        Self::assemble(origin.as_ref(), problems, |_| Some(files))
    }

    /// The file to ship: the wasm component, or an empty one, with the module's files in a last
    /// section. The same input gives the same bytes. The result may exceed [`MAX_MODULE_SIZE`].
    pub fn pack(&self, component: Option<&[u8]>) -> Vec<u8> {
        wasm::pack(component, &self.files)
    }

    /// Moves out the bytes of the files in `assets/` that loading does not read, by path within that folder.
    pub fn take_assets(&mut self) -> Vec<(String, Vec<u8>)> {
        let assets = self.files.iter_mut().filter_map(|(path, bytes)| {
            let (top, rest) = path.split_once('/')?;
            let is_asset =
                top.eq_ignore_ascii_case("assets") && matches!(Role::of(path), Role::Asset | Role::Stray);
            is_asset.then(|| (rest.into(), std::mem::take(bytes)))
        });
        assets.collect()
    }

    /// One of its files, as the user would name it.
    pub(super) fn file_name(&self, path: &str) -> String {
        path::inside(&self.origin, path)
    }

    /// For a module that is left out: what its files mean cannot be known, but whether they parse can.
    pub(super) fn check_syntax(&self, reporter: &Reporter) {
        let Manifest { name, terasology, .. } = &self.manifest;
        for (path, bytes) in &self.files {
            if let Role::Prefab { .. } | Role::Delta { .. } | Role::Override { .. } | Role::Scene { .. } =
                Role::of(path)
                && let Err(problem) = Source::decode(&self.file_name(path), bytes, Some(name), *terasology)
                    .and_then(|source| source.parse_json())
            {
                reporter.add(*problem);
            }
        }
    }

    fn assemble(
        origin: &str,
        problems: &mut Vec<Problem>,
        read: impl FnOnce(&Reporter) -> Option<Files>,
    ) -> Option<Self> {
        let (origin, first) = (printable(origin), problems.len());
        let reporter = Reporter::new(problems);
        let package = read(&reporter).and_then(|files| {
            let files = checked(&origin, files, &reporter)?;
            let manifest = manifest(&origin, &files, &reporter)?;
            Some(Self { origin: origin.clone(), manifest, files, code: None })
        });
        let sound = reporter.errors() == 0;
        package.iter().filter(|_| !sound).for_each(|package| package.check_syntax(&reporter));

        let named = package.as_ref().map(|package| package.manifest.name.clone());
        let name = named.filter(|name| !name.is_empty()).or_else(|| path::likely_module(&origin));
        for problem in &mut problems[first..] {
            problem.module.clone_from(&name);
        }
        package.filter(|_| sound)
    }
}

fn checked(origin: &str, files: Files, reporter: &Reporter) -> Option<BTreeMap<String, Vec<u8>>> {
    if files.len() > MAX_FILES {
        return reporter.fail(too_many_files(origin));
    }
    let size: usize = files.iter().map(|(_, bytes)| bytes.len()).sum();
    if size > MAX_MODULE_SIZE {
        return reporter.fail(too_large(origin, "module", size as u64, MAX_MODULE_SIZE));
    }
    let mut checked = BTreeMap::new();
    for (path, bytes) in files {
        if let Err(why) = path::check(&path) {
            reporter.add(Problem::error(origin, format!("the path {} is not allowed: {why}", quoted(&path))));
            continue;
        }
        let (what, limit) = Role::of(&path).limit();
        if bytes.len() > limit {
            return reporter.fail(too_large(&path::inside(origin, &path), what, bytes.len() as u64, limit));
        }
        if checked.contains_key(&path) {
            reporter
                .add(Problem::error(origin, format!("the module holds two files called {}", quoted(&path))));
        }
        checked.insert(path, bytes);
    }
    Some(checked)
}

fn manifest(origin: &str, files: &BTreeMap<String, Vec<u8>>, reporter: &Reporter) -> Option<Manifest> {
    let called = |name: &'static str| files.iter().filter(move |(path, _)| path.eq_ignore_ascii_case(name));
    let mut found = MANIFEST_FILES.into_iter().flat_map(called);
    let Some((path, bytes)) = found.next() else {
        let problem = Problem::error(origin, "expected a `module.toml` in the module, found none");
        return reporter.fail(problem.with_help("add one, with a `name` and a `version` under `[module]`"));
    };
    for (other, _) in found {
        let problem = Problem::warning(
            path::inside(origin, other),
            format!("this file is ignored, since `{path}` is the manifest"),
        );
        reporter.add(problem.with_help("remove one of them"));
    }
    let terasology = !path.eq_ignore_ascii_case(MANIFEST_FILES[0]);
    Some(Manifest::read(&path::inside(origin, path), bytes, terasology, reporter))
}

fn too_large(file: &str, what: &str, size: u64, limit: usize) -> Problem {
    let message =
        format!("the {what} takes {size} bytes, and the limit is {} MiB ({limit} bytes)", limit >> 20);
    Problem::error(file, message)
}

fn too_many_files(origin: &str) -> Problem {
    Problem::error(origin, format!("the module has more files than the limit of {MAX_FILES}"))
}
