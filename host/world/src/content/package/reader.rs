//! From files to a [`Package`], within the limits on their sizes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use wardian_abi::NEEDS_NEWER;

use super::sizes::Sizes;
use super::{Digest, Files, MAX_FILES, Package, folder, path, published, too_many_files, wasm};
use crate::Limits;
use crate::content::manifest::MANIFEST_FILES;
use crate::content::problem::{printable, quoted};
use crate::content::reporter::Reporter;
use crate::content::text::NO_KEY;
use crate::content::{Manifest, Policy, Problem};

/// Reads modules under a policy's limits.
pub struct Reader {
    policy: Policy,
    base: Limits,
    /// The largest that any module has. They hold until a file's manifest says whose it is.
    pub(super) widest: Sizes,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new(&Policy::default(), &Limits::default())
    }
}

impl Reader {
    /// `base` is the game's limits, over which the policy's are laid.
    pub fn new(policy: &Policy, base: &Limits) -> Self {
        let sizes = |module: &str| Sizes::of(&policy.limits_for(module, base));
        let widest = policy.modules.keys().map(|module| sizes(module)).fold(sizes(""), Sizes::widened);
        Self { policy: policy.clone(), base: base.clone(), widest }
    }

    /// Reads a module's folder, without its code.
    pub fn folder(&self, dir: impl AsRef<Path>, problems: &mut Vec<Problem>) -> Option<Package> {
        let origin = path::shown(dir.as_ref());
        self.assemble(&origin, None, problems, |reporter| folder::read(dir.as_ref(), self.widest, reporter))
    }

    /// Reads what [`Package::pack`] wrote.
    pub fn wasm(
        &self,
        origin: impl AsRef<str>,
        bytes: impl AsRef<[u8]>,
        problems: &mut Vec<Problem>,
    ) -> Option<Package> {
        let (origin, bytes) = (origin.as_ref(), bytes.as_ref());
        let mut has_code = false;
        let package = self.assemble(origin, Some(bytes), problems, |reporter| {
            let unpacked =
                self.widest.whole().check(origin, bytes.len()).and_then(|()| wasm::unpack(origin, bytes));
            let unpacked = unpacked.map_err(|problem| reporter.add(*problem)).ok()?;
            has_code = unpacked.has_code;
            Some(unpacked.files)
        })?;
        Some(Package { code: has_code.then(|| bytes.into()), ..package })
    }

    /// A module without code, from its files by relative path.
    pub fn files(
        &self,
        origin: impl AsRef<str>,
        files: Files,
        problems: &mut Vec<Problem>,
    ) -> Option<Package> {
        self.assemble(origin.as_ref(), None, problems, |_| Some(files))
    }

    pub(super) fn sizes(&self, module: &str) -> Sizes {
        Sizes::of(&self.policy.limits_for(module, &self.base))
    }

    fn assemble(
        &self,
        origin: &str,
        packed: Option<&[u8]>,
        problems: &mut Vec<Problem>,
        read: impl FnOnce(&Reporter) -> Option<Files>,
    ) -> Option<Package> {
        let (origin, first) = (printable(origin), problems.len());
        let reporter = Reporter::new(problems);
        let package = read(&reporter).and_then(|files| {
            let files = checked(&origin, files, &reporter)?;
            self.widest.check(&origin, &files, packed).map_err(|problem| reporter.add(*problem)).ok()?;
            let manifest = manifest(&origin, &files, &reporter)?;
            if let Err(problem) = self.sizes(&manifest.name).check(&origin, &files, packed) {
                reporter.add(*problem);
            }
            let sha256 = packed.map_or_else(|| Digest::of(&wasm::pack(None, &files)), Digest::of);
            let (manifest, files) = (Arc::new(manifest), Arc::new(files));
            Some(Package { origin: origin.clone(), manifest, files, code: None, sha256, is_trusted: false })
        });
        let sound = reporter.errors() == 0;
        package.iter().filter(|_| !sound).for_each(|package| package.check_syntax(&reporter));

        let named = package.as_ref().map(|package| package.manifest.name.clone());
        let name = named.filter(|name| !name.is_empty()).or_else(|| path::likely_module(&origin));
        for problem in &mut problems[first..] {
            problem.module.clone_from(&name);
            // `wardian build` packs only what it can read itself.
            if packed.is_some() && problem.message.contains(NO_KEY) {
                problem.help = Some(format!("if `wardian build` made this file, it {NEEDS_NEWER}"));
            }
        }
        package.filter(|_| sound)
    }
}

fn checked(origin: &str, files: Files, reporter: &Reporter) -> Option<BTreeMap<String, Vec<u8>>> {
    if files.len() > MAX_FILES {
        return reporter.fail(too_many_files(origin));
    }
    let mut checked = BTreeMap::new();
    for (path, bytes) in files {
        if let Err(why) = path::check(&path) {
            reporter.add(Problem::error(origin, format!("the path {} is not allowed: {why}", quoted(&path))));
            continue;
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
    let mut manifest = Manifest::read(&path::inside(origin, path), bytes, terasology, reporter);
    match files.get(published::FILE).map(|bytes| published::read(&manifest.name, bytes)) {
        Some(Ok(types)) => manifest.components.extend(types),
        Some(Err(why)) => reporter.add(Problem::error(path::inside(origin, published::FILE), why)),
        None => {}
    }
    Some(manifest)
}
