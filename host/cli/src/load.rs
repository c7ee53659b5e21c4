//! The arguments that say which modules to load.

use std::path::PathBuf;

use wardian::{Builder, Host};

#[derive(clap::Args)]
pub struct Modules {
    /// .wasm files, modules' folders, or folders of those
    #[arg(required = true, value_name = "MODS")]
    paths: Vec<PathBuf>,
    /// Only warn of an absent dependency, and leave out the prefabs and scenes that need it
    #[arg(long)]
    ignore_missing: bool,
}

impl Modules {
    pub fn builder(&self) -> Builder {
        self.paths.iter().fold(Host::builder(), Builder::load).ignore_missing(self.ignore_missing)
    }
}
