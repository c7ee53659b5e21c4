//! The arguments that say which modules to load.

use std::path::PathBuf;

use wardian::{Builder, Host};

use crate::cache;

#[derive(clap::Args)]
pub struct Modules {
    /// .wasm files, modules' folders, or folders of those
    #[arg(required = true, value_name = "MODS")]
    paths: Vec<PathBuf>,
    /// Only warn of an absent dependency, and leave out the prefabs and scenes that need it
    #[arg(long)]
    ignore_missing: bool,
    /// Give computed NaNs the same bits on every processor; slows floating-point code
    #[arg(long)]
    cross_platform: bool,
    /// Compile every module anew, and keep no compiled code
    #[arg(long)]
    no_cache: bool,
}

impl Modules {
    pub fn builder(&self) -> Builder {
        let cache = cache::compiled_code().filter(|_| !self.no_cache);
        let builder = cache.into_iter().fold(Host::builder(), Builder::cache);
        let builder = builder.ignore_missing(self.ignore_missing).cross_platform(self.cross_platform);
        self.paths.iter().fold(builder, Builder::load)
    }
}
