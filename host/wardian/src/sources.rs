//! Reading modules' files, and getting their code compiled.

use std::path::{Path, PathBuf};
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
    code: Option<Arc<[u8]>>,
    is_on_disk: bool,
}

impl Source {
    pub fn name(&self) -> &str {
        &self.candidate.package.manifest.name
    }

    /// The file or folder that it was read from.
    pub fn path(&self) -> Option<&Path> {
        self.is_on_disk.then(|| self.candidate.package.origin.as_ref())
    }

    /// The module as one file, for a recording. That of a folder lacks its assets.
    pub fn file(&self) -> Vec<u8> {
        self.code.as_deref().map_or_else(|| self.candidate.package.pack(None), Vec::from)
    }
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
    /// Whether stored values may lose fields without the operator being asked.
    pub accepts_losses: bool,
    pub is_cross_platform: bool,
    reader: Reader,
    sandbox: Arc<LazySandbox>,
}

impl Setup {
    pub fn new(loader: Loader, settings: Settings, accepts_losses: bool) -> Self {
        let (reader, is_cross_platform) =
            (Reader::new(&loader.policy, &loader.limits), settings.canonical_nans);
        let sandbox: LazySandbox = LazyLock::new(Box::new(|| Sandbox::new(settings)));
        Self { loader, accepts_losses, is_cross_platform, reader, sandbox: Arc::new(sandbox) }
    }

    pub fn read(&self, Offer { paths, files }: &Offer, problems: &mut Vec<Problem>) -> Vec<Source> {
        let found =
            self.reader.discover(paths, problems).into_iter().map(|package| self.sandboxed(package, true));
        let given = files.iter().filter_map(|(origin, wasm)| self.reader.wasm(origin, wasm, problems));
        found.chain(given.map(|package| self.sandboxed(package, false))).collect()
    }

    fn sandboxed(&self, mut package: Package, is_on_disk: bool) -> Source {
        let (Loader { policy, limits, .. }, sandbox) = (&self.loader, self.sandbox.clone());
        let (assets, limits) =
            (Asset::take_all(&mut package, policy), policy.limits_for(&package.manifest.name, limits));
        let len = package.bare_code().map_or(0, <[u8]>::len);
        let code = package.code.take();
        let candidate = match code.clone() {
            Some(wasm) => Candidate::with_code(package, move || {
                Ok(Arc::new((**sandbox).as_ref()?.compile(&wasm[..len], &limits)?) as Arc<dyn Code>)
            }),
            None => Candidate::data(package),
        };
        Source { candidate, assets, code, is_on_disk }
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
        Some(Source {
            candidate: Candidate::with_code(package, || Ok(code)),
            assets,
            code: None,
            is_on_disk: false,
        })
    }
}

pub(crate) fn candidates(sources: &[Source]) -> Vec<Candidate> {
    sources.iter().map(|source| source.candidate.clone()).collect()
}
