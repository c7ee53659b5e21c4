//! The arguments that say which modules to load.

use std::path::PathBuf;

use wardian::{Builder, Grant, Host, LoadError, Policy, Rules};

use crate::cache;
use crate::console::{Console, Failure};

#[derive(clap::Args)]
pub struct Modules {
    /// .wasm files, modules' folders, or folders of those
    #[arg(required = true, value_name = "MODS")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(clap::Args)]
pub struct Settings {
    /// Only warn of an absent dependency, and leave out the prefabs and scenes that need it
    #[arg(long)]
    ignore_missing: bool,
    /// The operator's policy: which modules load, what they may do, and their limits
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Give computed NaNs the same bits on every processor; slows floating-point code
    #[arg(long)]
    cross_platform: bool,
    /// Compile every module anew, and keep no compiled code
    #[arg(long)]
    pub no_cache: bool,
    /// Without a policy, whether modules get all that their manifests ask the operator for.
    #[arg(skip)]
    is_generous: bool,
}

impl Modules {
    pub fn builder(&self, console: &mut Console) -> Result<Builder, Failure> {
        self.settings.builder(&self.paths, console)
    }
}

impl Settings {
    /// For a module's author, who is the operator too.
    pub fn for_author(self) -> Self {
        Self { is_generous: true, ..self }
    }

    fn default_policy(&self) -> Result<Policy, LoadError> {
        let grants = Grant::ALL.into_iter().filter(|grant| self.is_generous && grant.needs_operator());
        Policy::default().defaults(grants.fold(Rules::default(), |rules, grant| rules.allow(grant, "*")))
    }

    pub fn builder(&self, paths: &[PathBuf], console: &mut Console) -> Result<Builder, Failure> {
        let policy = self.policy.as_ref().map_or_else(|| self.default_policy(), Policy::from_file);
        let policy = policy.map_err(|error| {
            console.report_all(error.problems());
            Failure::Reported
        })?;
        let cache = cache::compiled_code().filter(|_| !self.no_cache);
        let builder = cache.into_iter().fold(Host::builder(), Builder::cache);
        let builder = builder.ignore_missing(self.ignore_missing).cross_platform(self.cross_platform);
        Ok(paths.iter().fold(builder.policy(policy), Builder::load))
    }
}
