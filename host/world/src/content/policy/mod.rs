//! What the operator decides: which files load, what they may do, and how much they may use.
//!
//! `docs/policy.md` describes the file.

mod amount;
mod file;
mod resources;
mod rules;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use resources::Resource;
pub use rules::Rules;

use super::package::read_file;
use super::problem::{printable, quoted};
use super::reporter::Reporter;
use super::text::{Source, Span};
use super::{LoadError, MODULE_NAME_RULE, Problem, Severity, is_valid_module_name};
use crate::{Limits, Totals};

const MAX_FILE_SIZE: usize = 16 << 20;
/// What messages call a policy that has no file.
const IN_CODE: &str = "<policy>";

/// Which modules load, what they may do and how much they may use. The default adds nothing to what
/// their manifests and the owners of types allow.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Policy {
    pub(super) file: Option<Arc<str>>,
    pub(super) order: Vec<Stated<String>>,
    pub(super) defaults: Rules,
    pub(super) modules: BTreeMap<String, Stated<Rules>>,
    totals: Changes<Totals>,
    resources: Vec<Arc<Resource>>,
}

/// A value, and the line of the policy that gives it.
#[derive(Clone, Debug)]
pub(super) struct Stated<T> {
    pub value: T,
    place: Option<(Arc<Source>, Span)>,
}

impl<T> Stated<T> {
    fn in_code(value: T) -> Self {
        Self { value, place: None }
    }

    pub fn problem(&self, severity: Severity, message: impl AsRef<str>) -> Problem {
        match &self.place {
            Some((source, span)) => Problem { severity, ..source.error(*span, message) },
            None => Problem::new(severity, IN_CODE, message.as_ref()),
        }
    }
}

type Change<T> = Arc<dyn Fn(&mut T) + Send + Sync>;

/// Kept as changes and not as values, since what they leave alone is the game's to set.
#[derive(Clone, Default)]
struct Changes<T>(Vec<Change<T>>);

impl<T> Changes<T> {
    fn over(&self, mut base: T) -> T {
        self.0.iter().for_each(|change| change(&mut base));
        base
    }
}

impl<T> fmt::Debug for Changes<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} changes", self.0.len())
    }
}

impl Policy {
    /// Reads a policy file, and reports all that is wrong with it.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let name = path.as_ref().display().to_string();
        let bytes = read_file(path.as_ref(), &name, MAX_FILE_SIZE, |size| too_large(&name, size));
        Self::from_text(&name, bytes.map_err(|problem| vec![*problem])?)
    }

    /// Reads the contents of a policy file. `origin` is what messages call it.
    pub fn from_text(origin: &str, text: impl AsRef<[u8]>) -> Result<Self, LoadError> {
        let (text, mut problems) = (text.as_ref(), Vec::new());
        if text.len() > MAX_FILE_SIZE {
            return Err(vec![too_large(origin, text.len() as u64)].into());
        }
        let source = Source::decode(origin, text, None, false).map_err(|problem| vec![*problem])?;
        let root = source.parse_toml().map_err(|problem| vec![*problem])?;
        let mut policy = file::read(root, &Arc::new(source), &Reporter::new(&mut problems));
        policy.file = Some(printable(origin).into());
        problems.sort_by_key(|problem| problem.line);
        if problems.is_empty() { Ok(policy) } else { Err(problems.into()) }
    }

    /// Sets the load order, where dependencies leave it open. Modules that it omits come later.
    pub fn order(self, modules: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let order = modules.into_iter().map(|name| Stated::in_code(name.as_ref().to_ascii_lowercase()));
        Self { order: order.collect(), ..self }
    }

    /// Adds grants, denials and limits for every sandboxed module.
    pub fn defaults(mut self, rules: Rules) -> Result<Self, LoadError> {
        self.defaults.absorb(rules.checked(None)?);
        Ok(self)
    }

    /// Adds rules for one module. It fails if a name, pattern, version or hash is malformed.
    pub fn module(mut self, name: &str, rules: Rules) -> Result<Self, LoadError> {
        let name = module_name(name).map_err(|why| vec![Problem::error(IN_CODE, why)])?;
        let rules = rules.checked(Some(&name))?;
        self.modules.entry(name).or_insert_with(|| Stated::in_code(Rules::default())).value.absorb(rules);
        Ok(self)
    }

    /// Changes the budgets of all sandboxed modules together, as `[world.limits]` does.
    pub fn totals(mut self, change: impl Fn(&mut Totals) + Send + Sync + 'static) -> Self {
        self.totals.0.push(Arc::new(change));
        self
    }

    /// Gives fields of the resource `module:Name` their first values, spelt as in a prefab.
    pub fn resource(mut self, name: &str, fields: serde_json::Value) -> Result<Self, LoadError> {
        self.resources.push(Arc::new(Resource::in_code(name, &fields).map_err(|problem| vec![*problem])?));
        Ok(self)
    }

    /// The limits of a module: `base`, then the policy's defaults, then the module's own.
    #[doc(hidden)]
    pub fn limits_for(&self, module: &str, base: &Limits) -> Limits {
        let own = self.rules(module).map(|rules| &rules.limits);
        let limits = self.defaults.limits.over(base.clone());
        own.into_iter().fold(limits, |limits, own| own.over(limits)).capped()
    }

    /// The limits of all modules together: `base`, then the policy's.
    #[doc(hidden)]
    pub fn totals_for(&self, base: &Totals) -> Totals {
        self.totals.over(base.clone()).capped()
    }

    pub(super) fn rules(&self, module: &str) -> Option<&Rules> {
        Some(&self.modules.get(&module.to_ascii_lowercase())?.value)
    }

    /// Whether a module's file, by its relative path, is to be left out.
    pub(super) fn disables_file(&self, module: &str, path: &str) -> bool {
        self.rules(module).is_some_and(|rules| rules.files.contains_key(&path.to_lowercase()))
    }
}

/// Where a line for this module goes, as the end of a sentence.
pub(super) fn section(module: &str, file: Option<&str>) -> String {
    match file {
        Some(file) => format!("under `[modules.{module}]` in `{file}`"),
        None => format!("under `[modules.{module}]` in the policy"),
    }
}

fn module_name(name: &str) -> Result<String, String> {
    match is_valid_module_name(name) {
        true => Ok(name.to_ascii_lowercase()),
        false => Err(format!("{} is no valid module name; {MODULE_NAME_RULE}", quoted(name))),
    }
}

fn too_large(file: &str, size: u64) -> Problem {
    Problem::error(file, format!("the policy takes {size} bytes, and the limit is {MAX_FILE_SIZE}"))
}
