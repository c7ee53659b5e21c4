//! The files that modules bring for the game to read.

use std::collections::HashMap;

use indexmap::IndexMap;
use wardian_world::content::{Package, Policy};

use crate::{ModuleReport, World};

/// A file from a module's `assets/` folder. The host has not looked inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asset<'a> {
    /// The module that it came with.
    pub module: &'a str,
    /// Its path within `assets/`, with `/` between the parts. No part is `.` or `..`.
    pub path: &'a str,
    /// Its contents.
    pub bytes: &'a [u8],
}

/// One module's assets, sorted by path.
type Files = Vec<(String, Vec<u8>)>;

/// The assets of the packages that were found, by origin.
pub(crate) struct Found(HashMap<String, Files>);

/// The assets of the modules that were loaded, by name and in load order.
pub(crate) struct Assets(IndexMap<String, Files>);

impl Assets {
    /// Comes before the load, which may copy the packages and then drops them.
    pub fn take(packages: &mut [Package], policy: &Policy) -> Found {
        Found(
            packages
                .iter_mut()
                .map(|package| (package.origin.clone(), package.take_assets(policy)))
                .collect(),
        )
    }
}

impl Found {
    pub fn of_loaded(mut self, modules: &[ModuleReport]) -> Assets {
        let of_module = |module: &ModuleReport| {
            let mut files = self.0.remove(&module.origin).unwrap_or_default();
            files.sort_by(|a, b| a.0.cmp(&b.0));
            (module.name.clone(), files)
        };
        Assets(modules.iter().map(of_module).collect())
    }
}

impl World {
    /// Every asset, in the load order of the modules and then by path.
    pub fn assets(&self) -> impl Iterator<Item = Asset<'_>> {
        let modules = self.asset_store().0.iter();
        modules.flat_map(|(module, files)| files.iter().map(|(path, bytes)| Asset { module, path, bytes }))
    }

    /// The bytes of a module's `assets/PATH`. Letter case matters in the path, but not in the module's name.
    pub fn asset(&self, module: &str, path: &str) -> Option<&[u8]> {
        let files = self.asset_store().0.get(&module.to_ascii_lowercase())?;
        files.binary_search_by(|(other, _)| other.as_str().cmp(path)).ok().map(|at| &files[at].1[..])
    }
}
