//! The module that `test` and `dev` are about, and the others that its world needs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use wardian_world::content::{Package, discover};

use crate::build::{self, Search, Sources};
use crate::console::{Console, Failure};

#[derive(clap::Args)]
pub struct Subject {
    #[command(flatten)]
    pub sources: Sources,
    /// Load these modules too, such as the rest of a game; may repeat
    #[arg(long, value_name = "MODS")]
    with: Vec<PathBuf>,
}

impl Subject {
    /// What to build it from. The modules that are loaded with it may be its dependencies too.
    pub fn sources(&self) -> Sources {
        Sources { deps: [&self.with[..], &self.sources.deps].concat(), ..self.sources.clone() }
    }

    /// Gives its name.
    pub fn build(&self, console: &mut Console) -> Result<String, Failure> {
        Ok(build::build(&self.sources(), None, console)?.name)
    }

    /// Its folder, the modules of `--with`, and all that those depend on.
    pub fn paths(&self, console: &mut Console) -> Result<Vec<PathBuf>, Failure> {
        let dir = &self.sources.dir;
        let own = console.reporting(|problems| Package::from_folder(dir, problems))?;
        let mut others = console.reporting(|problems| {
            Some(discover(&self.with, problems))
                .filter(|_| !problems.iter().any(|problem| problem.is_error()))
        })?;
        // A game's folder may hold an earlier build of it.
        others.retain(|other| other.manifest.name != own.manifest.name);
        let mut paths = vec![dir.clone()];
        paths.extend(others.iter().map(|other| PathBuf::from(&other.origin)));

        let search = Search::new(&self.sources, &build::default_output(dir, &own.manifest), &own.manifest)?;
        let mut waiting: Vec<_> = others.iter().chain([&own]).collect();
        let mut names: BTreeSet<_> = waiting.iter().map(|package| &package.manifest.name).collect();
        while let Some(package) = waiting.pop() {
            for dependency in &package.manifest.dependencies {
                // The load says what is missing.
                if let Some(found) = search.find(dependency).filter(|_| names.insert(&dependency.name)) {
                    paths.push(PathBuf::from(&found.origin));
                    waiting.push(found);
                }
            }
        }
        Ok(paths)
    }
}
