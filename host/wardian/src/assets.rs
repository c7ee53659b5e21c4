//! The files that modules bring for the game to read.

use std::sync::Arc;

use wardian_world::content::{Package, Policy};

use crate::World;

/// A file from a module's `assets/` folder. The host has not looked inside it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asset {
    /// The module that it came with.
    pub module: String,
    /// Its path within `assets/`, with `/` between the parts. No part is `.` or `..`, but one may
    /// be a name that Windows takes for a device, such as `NUL`.
    pub path: String,
    /// Its contents.
    pub bytes: Arc<[u8]>,
}

impl Asset {
    /// Moves them out of a package, and sorts them by path.
    pub(crate) fn take_all(package: &mut Package, policy: &Policy) -> Arc<[Self]> {
        let mut files = package.take_assets(policy);
        files.sort_by(|a, b| a.0.cmp(&b.0));
        let module = &package.manifest.name;
        files
            .into_iter()
            .map(|(path, bytes)| Self { module: module.clone(), path, bytes: bytes.into() })
            .collect()
    }
}

impl World {
    /// Every asset, in the load order of the modules and then by path.
    pub fn assets(&self) -> Vec<Asset> {
        self.lineup().sources.values().flat_map(|source| source.assets.iter().cloned()).collect()
    }

    /// The bytes of a module's `assets/PATH`. Letter case matters in the path, but not in the module's name.
    pub fn asset(&self, module: &str, path: &str) -> Option<Arc<[u8]>> {
        let lineup = self.lineup();
        let assets = &lineup.sources.get(&module.to_ascii_lowercase())?.assets;
        assets.binary_search_by(|asset| asset.path.as_str().cmp(path)).ok().map(|at| assets[at].bytes.clone())
    }
}
