//! Finds the modules that one depends on.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use wardian_world::content::{Dependency, Manifest, Package, Problem, discover};

use super::Sources;
use crate::console::Failure;
use crate::files::error;

/// The places to look in, in order. Each is read only once those before it have failed.
pub struct Search([(Vec<PathBuf>, OnceCell<Place>); 3]);

/// The modules at some paths. What is wrong there matters only if it concerns a dependency.
struct Place {
    packages: Vec<Package>,
    problems: Vec<Problem>,
}

impl Search {
    /// `output` is the file that is built from `manifest`.
    pub fn new(sources: &Sources, output: &Path, manifest: &Manifest) -> Result<Self, Failure> {
        if let Some(absent) = sources.deps.iter().find(|path| !path.exists()) {
            return Err(error(absent, "there is no such file or folder").into());
        }
        let beside = built_beside(output, manifest);
        Ok(Self(
            [sources.deps.clone(), beside, vec![above(&sources.dir)]].map(|paths| (paths, OnceCell::new())),
        ))
    }

    fn places(&self) -> impl Iterator<Item = &Place> {
        self.0.iter().map(|(paths, place)| place.get_or_init(|| Place::read(paths)))
    }

    pub fn find<'a>(&'a self, dependency: &'a Dependency) -> Option<&'a Package> {
        self.places().find_map(|place| place.find(dependency))
    }

    /// Why a module of this name that is there cannot be used.
    pub fn near_miss(&self, name: &str) -> Option<String> {
        self.places().find_map(|place| place.near_miss(name))
    }
}

fn built_beside(output: &Path, manifest: &Manifest) -> Vec<PathBuf> {
    let files =
        manifest.dependencies.iter().map(|other| output.with_file_name(format!("{}.wasm", other.name)));
    files.filter(|file| file.exists()).collect()
}

fn above(dir: &Path) -> PathBuf {
    match dir.file_name().and(dir.parent()) {
        Some(parent) if parent != Path::new("") => parent.into(),
        Some(_) => ".".into(),
        None => dir.join(".."),
    }
}

impl Place {
    fn read(paths: &[PathBuf]) -> Self {
        let mut problems = Vec::new();
        Self { packages: discover(paths, &mut problems), problems }
    }

    fn called(&self, name: &str) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(move |package| package.manifest.name == name)
    }

    fn find<'a>(&'a self, dependency: &'a Dependency) -> Option<&'a Package> {
        let fits = |package: &&Package| dependency.version.matches(&package.manifest.version);
        self.called(&dependency.name).filter(fits).max_by_key(|package| &package.manifest.version)
    }

    fn near_miss(&self, name: &str) -> Option<String> {
        if let Some(Package { origin, manifest, .. }) = self.called(name).next() {
            return Some(format!("`{origin}` has version {}", manifest.version));
        }
        let blamed = |problem: &&Problem| problem.is_error() && problem.module.as_deref() == Some(name);
        let problem = self.problems.iter().find(blamed)?;
        Some(format!("{}: {}", problem.file, problem.full_message()))
    }
}
