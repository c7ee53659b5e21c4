//! Finds the modules that a crate depends on, and keeps its `src/deps.rs` in step with their types.

use std::cell::LazyCell;
use std::fs;
use std::path::{Path, PathBuf};

use wardian_sandbox::{Sandbox, Settings};
use wardian_store::Schema;
use wardian_world::content::{Dependency, Manifest, Package, Problem, discover};
use wardian_world::{Code, Limits};

use super::bindings::{self, Bindings};
use super::{Arguments, error, replace_file};
use crate::console::{Console, Failure};

/// The modules at some paths. What is wrong there matters only if it concerns a dependency.
struct Place {
    packages: Vec<Package>,
    problems: Vec<Problem>,
}

pub fn write_bindings(
    manifest: &Manifest,
    arguments: &Arguments,
    output: &Path,
    console: &mut Console,
) -> Result<(), Failure> {
    if let Some(absent) = arguments.deps.iter().find(|path| !path.exists()) {
        return Err(error(absent, "there is no such file or folder").into());
    }
    if manifest.dependencies.is_empty() {
        return Ok(());
    }
    let file = arguments.dir.join("src").join("deps.rs");
    // Git may have changed the ends of its lines.
    let before = fs::read(&file).map(|bytes| String::from_utf8_lossy(&bytes).replace("\r\n", "\n")).ok();
    if before.as_ref().is_some_and(|text| !bindings::is_generated(text)) {
        let problem = error(&file, "this is where the dependencies' types go, but the file is someone's own");
        return Err(problem.with_help("rename it").into());
    }

    let searched = [arguments.deps.clone(), built_beside(output, manifest), vec![above(&arguments.dir)]];
    let places = searched.map(|paths| LazyCell::new(move || Place::read(&paths)));
    let mut bindings = Bindings::default();
    for dependency in &manifest.dependencies {
        let name = &dependency.name;
        if let Some(package) = places.iter().find_map(|place| place.find(dependency)) {
            let too_large = |why| Problem::error(&package.origin, format!("`{name}` {why}"));
            bindings.add(name, &own_schemas(package)?).map_err(too_large)?;
            continue;
        }
        let effect = match bindings.keep(name, before.as_deref().unwrap_or_default()) {
            true => "its types stay as they are",
            false => "its types are left out",
        };
        let message = format!("found no `{name}` {}, so {effect} in `src/deps.rs`", dependency.version);
        let help = places.iter().find_map(|place| place.near_miss(name));
        let help = help.unwrap_or_else(|| "say where it is with `--deps`".into());
        console.report(&Problem::warning(&manifest.file, message).with_help(help).in_module(&manifest.name));
    }
    let after = bindings.into_text();
    if before.as_ref() == Some(&after) { Ok(()) } else { replace_file(&file, after.as_bytes()) }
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

    /// Why a module of this name that is here cannot be used.
    fn near_miss(&self, name: &str) -> Option<String> {
        if let Some(Package { origin, manifest, .. }) = self.called(name).next() {
            return Some(format!("`{origin}` has version {}", manifest.version));
        }
        let blamed = |problem: &&Problem| problem.is_error() && problem.module.as_deref() == Some(name);
        let problem = self.problems.iter().find(blamed)?;
        Some(format!("{}: {}", problem.file, problem.full_message()))
    }
}

/// The types that a module declares, without those of others that it uses.
fn own_schemas(package: &Package) -> Result<Vec<Schema>, Failure> {
    let name = &package.manifest.name;
    let fail = |why: String| Problem::error(&package.origin, why).in_module(name);
    let mut declared = package.code.as_deref().map_or(Ok(Vec::new()), describe).map_err(fail)?;
    declared.extend(package.manifest.components.iter().cloned());
    declared.retain(|schema| !schema.name.contains(':'));
    let checked = declared.into_iter().map(|schema| Schema::new(name, schema));
    Ok(checked.collect::<Result<_, _>>().map_err(|why| fail(why.to_string()))?)
}

fn describe(wasm: &[u8]) -> Result<Vec<wardian_abi::Schema>, String> {
    let declaration = Sandbox::new(Settings::default())?.compile(wasm, &Limits::default())?.describe();
    Ok(declaration.map_err(|trap| format!("its code failed to describe itself: {trap}"))?.schemas)
}
