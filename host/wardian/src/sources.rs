//! Reading modules' files, and getting their code compiled.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use wardian_sandbox::{Sandbox, Settings};
use wardian_world::content::{Package, Reader};
use wardian_world::{Candidate, Code, Loader};

use crate::native::Native;
use crate::types::Types;
use crate::{Asset, Module, Problem};

/// A module as it was read. A reload links it again without reading or compiling it.
#[derive(Clone)]
pub(crate) struct Source {
    pub candidate: Candidate,
    pub assets: Arc<[Asset]>,
}

/// The modules that the game has named.
#[derive(Clone, Debug, Default)]
pub(crate) struct Offer {
    pub paths: Vec<PathBuf>,
    pub files: Vec<(String, Vec<u8>)>,
}

/// A game with only native modules never starts one.
type LazySandbox = LazyLock<Result<Sandbox, String>, Box<dyn FnOnce() -> Result<Sandbox, String> + Send>>;

/// The settings that hold for every load of one world.
pub(crate) struct Setup {
    pub loader: Loader,
    reader: Reader,
    sandbox: Arc<LazySandbox>,
}

impl Setup {
    pub fn new(loader: Loader, settings: Settings) -> Self {
        let sandbox: LazySandbox = LazyLock::new(Box::new(|| Sandbox::new(settings)));
        Self { reader: Reader::new(&loader.policy, &loader.limits), loader, sandbox: Arc::new(sandbox) }
    }

    pub fn read(&self, Offer { paths, files }: &Offer, problems: &mut Vec<Problem>) -> Vec<Source> {
        let mut packages = self.reader.discover(paths, problems);
        packages.extend(files.iter().filter_map(|(origin, wasm)| self.reader.wasm(origin, wasm, problems)));
        packages.into_iter().map(|package| self.sandboxed(package)).collect()
    }

    fn sandboxed(&self, mut package: Package) -> Source {
        let (Loader { policy, limits, .. }, sandbox) = (&self.loader, self.sandbox.clone());
        let (assets, limits) =
            (Asset::take_all(&mut package, policy), policy.limits_for(&package.manifest.name, limits));
        let len = package.bare_code().map_or(0, <[u8]>::len);
        let candidate = match package.code.take() {
            Some(wasm) => Candidate::with_code(package, move || {
                Ok(Arc::new((**sandbox).as_ref()?.compile(&wasm[..len], &limits)?) as Arc<dyn Code>)
            }),
            None => Candidate::data(package),
        };
        Source { candidate, assets }
    }

    /// `number` tells it from the game's other modules in messages.
    pub fn link_in(
        &self,
        number: usize,
        mut module: Module,
        types: &mut Types,
        problems: &mut Vec<Problem>,
    ) -> Option<Source> {
        let origin = format!("<native module {number}>");
        let mut package = self.reader.files(&origin, module.take_files(), problems)?;
        package.is_trusted = true;
        let name = &package.manifest.name;
        types
            .claim(name, &module)
            .map_err(|why| problems.push(Problem::error(&origin, why).in_module(name)))
            .ok()?;
        let (assets, code) = (Asset::take_all(&mut package, &self.loader.policy), Arc::new(Native(module)));
        Some(Source { candidate: Candidate::with_code(package, || Ok(code)), assets })
    }
}

pub(crate) fn candidates(sources: &[Source]) -> Vec<Candidate> {
    sources.iter().map(|source| source.candidate.clone()).collect()
}
