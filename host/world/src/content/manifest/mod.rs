//! What a module says about itself.

mod access;
mod components;
mod terasology;
mod toml;

use std::sync::Arc;

pub use access::{Access, Grant};
pub(super) use access::{PATTERN_FORMS, pattern, read as read_access};
pub(super) use components::MAX_DEFAULT_BYTES;
use semver::{Version, VersionReq};

use super::Problem;
use super::problem::quoted;
use super::reporter::Reporter;
use super::text::{Source, Span};

/// The names that a manifest may have, the preferred one first.
pub(super) const MANIFEST_FILES: [&str; 3] = ["module.toml", "module.txt", "module.json"];

/// The rule of [`is_valid_module_name`], for messages.
pub const MODULE_NAME_RULE: &str = "use up to 64 ASCII letters, digits, hyphens and underscores, \
    with a letter or digit first; `wardian` and `this` are reserved";

/// A checked `module.toml`, `module.txt` or `module.json`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Manifest {
    /// In lower case.
    pub name: String,
    /// Without Terasology's `-SNAPSHOT`.
    pub version: Version,
    /// Empty if there is none. Its control characters are escaped.
    pub description: String,
    /// In the file's order.
    pub dependencies: Vec<Dependency>,
    /// The grants that it asks for, each at most once.
    pub access: Vec<Access>,
    /// The components that it declares without code, by bare name. Each passes `Schema::new`.
    pub components: Vec<wardian_abi::Schema>,
    /// Whether this is one of Terasology's manifests. Such a module may be untidy, depends on
    /// `engine` without saying so, and has no `access`.
    pub terasology: bool,
    /// The file as the user would name it.
    pub file: String,
    /// The prefabs that the components' defaults name, each with the error for its absence.
    pub(super) default_prefabs: Vec<(String, Problem)>,
    /// Kept if it asks for anything, since whether that is granted is known only later.
    pub(super) source: Option<Arc<Source>>,
}

/// Another module that this one needs, or uses if it is there.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// In lower case.
    pub name: String,
    /// The versions that will do.
    pub version: VersionReq,
    /// Whether the module loads without it.
    pub optional: bool,
    /// Where the manifest names it, ready to be reworded.
    pub(super) place: Problem,
}

impl Manifest {
    /// Gives whatever could be read, so that even a faulty manifest tells its module's name.
    pub(super) fn read(file: &str, bytes: &[u8], terasology: bool, reporter: &Reporter) -> Self {
        let mut manifest = Self {
            name: String::new(),
            version: Version::new(1, 0, 0),
            description: String::new(),
            dependencies: Vec::new(),
            access: Vec::new(),
            components: Vec::new(),
            terasology,
            file: super::problem::printable(file),
            default_prefabs: Vec::new(),
            source: None,
        };
        let read = Source::decode(file, bytes, None, terasology).and_then(|source| {
            match terasology {
                true => terasology::read(&mut manifest, &source.parse_json()?, &source, reporter),
                false => toml::read(&mut manifest, &source.parse_toml()?, &source, reporter),
            };
            manifest.source = (!manifest.access.is_empty()).then(|| Arc::new(source));
            Ok(())
        });
        if let Err(problem) = read {
            reporter.add(*problem);
        }
        manifest
    }

    fn add_dependency(&mut self, dependency: Dependency, reporter: &Reporter) {
        if dependency.name == self.name {
            let message = format!("`{}` depends on itself", self.name);
            reporter.add(
                dependency
                    .place
                    .reworded(super::Severity::Error, message)
                    .with_help("remove this dependency"),
            );
        }
        self.dependencies.push(dependency);
    }
}

/// Whether a module may have this name, in any letter case.
pub fn is_valid_module_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
        && ![wardian_abi::BUILT_IN_MODULE, "this"].iter().any(|word| word.eq_ignore_ascii_case(name))
}

/// Whether a type can belong to `name`, which is a module or the host.
pub(crate) fn is_owner_name(name: &str) -> bool {
    name == wardian_abi::BUILT_IN_MODULE || is_valid_module_name(name)
}

fn module_name((name, span): (&str, Span), source: &Source, reporter: &Reporter) -> Option<String> {
    if is_valid_module_name(name.trim()) {
        return Some(name.trim().to_ascii_lowercase());
    }
    let problem = source.error(span, format!("{} is no valid module name", quoted(name)));
    reporter.fail(problem.with_help(MODULE_NAME_RULE))
}

fn version((text, span): (&str, Span), source: &Source, reporter: &Reporter) -> Option<Version> {
    let parsed = Version::parse(text.trim()).ok().filter(|_| text.len() <= 128);
    parsed.or_else(|| {
        let message =
            format!("expected a version of three numbers such as \"1.0.0\", found {}", quoted(text));
        reporter.fail(source.error(span, message))
    })
}
