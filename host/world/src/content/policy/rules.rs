//! What a policy says about one module, or about all.

use std::collections::BTreeMap;
use std::sync::Arc;

use semver::VersionReq;

use super::{Changes, IN_CODE, Stated};
use crate::Limits;
use crate::content::manifest::{PATTERN_FORMS, pattern};
use crate::content::problem::quoted;
use crate::content::{Digest, Grant, LoadError, Problem};

/// A policy's rules for one module, or its defaults for all. Each method stands for a key of the file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Rules {
    pub(in crate::content) version: Option<Stated<VersionReq>>,
    pub(in crate::content) sha256: Option<Stated<Digest>>,
    /// A grant that names nothing has the pattern `*`.
    pub(in crate::content) allow: Vec<Stated<(Grant, String)>>,
    pub(in crate::content) deny: Vec<Stated<(Grant, String)>>,
    /// The disabled files, by their paths in lower case.
    pub(in crate::content) files: BTreeMap<String, Stated<String>>,
    /// The disabled functions, with or without their module.
    pub(in crate::content) functions: Vec<Stated<String>>,
    pub(super) limits: Changes<Limits>,
    /// What the game got wrong, kept until the rules join a policy so that calls can be chained.
    mistakes: Vec<String>,
}

impl Rules {
    /// Picks among several files of the module by a range such as `^1.2`, and refuses any outside it.
    pub fn version(mut self, range: &str) -> Self {
        self.version = self.keep(versions(range));
        self
    }

    /// Refuses every file of the module but the one with this SHA-256, as `wardian info` prints it.
    pub fn sha256(mut self, hex: &str) -> Self {
        self.sha256 = self.keep(hex.parse());
        self
    }

    /// Allows a grant on `module:Name`, `module:*`, `*` or `@attribute`. One that names nothing takes `*`.
    pub fn allow(mut self, grant: Grant, pattern: &str) -> Self {
        let kept = self.keep(granted(grant, pattern));
        self.allow.extend(kept);
        self
    }

    /// Denies a grant, whatever allows it. The pattern is as for [`Rules::allow`].
    pub fn deny(mut self, grant: Grant, pattern: &str) -> Self {
        let kept = self.keep(granted(grant, pattern));
        self.deny.extend(kept);
        self
    }

    /// Leaves out one of the module's files, by a path with a `/`, or one of its systems or handlers.
    pub fn disable(mut self, part: &str) -> Self {
        self.add_disabled(Stated::in_code(part.into()));
        self
    }

    /// Changes limits, as in `limits(|limits| limits.entities = 10_000)`.
    pub fn limits(mut self, change: impl Fn(&mut Limits) + Send + Sync + 'static) -> Self {
        self.limits.0.push(Arc::new(change));
        self
    }

    fn keep<T>(&mut self, read: Result<T, String>) -> Option<Stated<T>> {
        read.map(Stated::in_code).map_err(|why| self.mistakes.push(why)).ok()
    }

    pub(super) fn add_disabled(&mut self, mut part: Stated<String>) {
        part.value = part.value.trim().replace('\\', "/");
        if part.value.contains('/') {
            self.files.insert(part.value.trim_start_matches("./").to_lowercase(), part);
        } else {
            self.functions.push(part);
        }
    }

    /// The rules, if they suit this module, or with `None` the defaults.
    pub(super) fn checked(mut self, module: Option<&str>) -> Result<Self, LoadError> {
        let mut mistakes = std::mem::take(&mut self.mistakes);
        let disables = !self.files.is_empty() || !self.functions.is_empty();
        if let Some(module) = module {
            mistakes.extend(self.functions.iter().filter_map(|part| disabled(module, &part.value).err()));
        } else if self.version.is_some() || self.sha256.is_some() || disables {
            mistakes.push("`version`, `sha256` and `disable` are for one module, not for defaults".into());
        }
        mistakes.extend(self.limits.over(Limits::default()).excesses());
        let problems: Vec<_> = mistakes.iter().map(|why| Problem::error(IN_CODE, why)).collect();
        if problems.is_empty() { Ok(self) } else { Err(problems.into()) }
    }

    pub(super) fn absorb(&mut self, later: Self) {
        self.version = later.version.or(self.version.take());
        self.sha256 = later.sha256.or(self.sha256.take());
        self.allow.extend(later.allow);
        self.deny.extend(later.deny);
        self.files.extend(later.files);
        self.functions.extend(later.functions);
        self.limits.0.extend(later.limits.0);
    }
}

pub(super) fn versions(range: &str) -> Result<VersionReq, String> {
    VersionReq::parse(range)
        .map_err(|_| format!("expected versions such as \"^1.2\" or \"=1.2.3\", found {}", quoted(range)))
}

fn granted(grant: Grant, text: &str) -> Result<(Grant, String), String> {
    let expected = if grant.is_flag() { "\"*\"" } else { PATTERN_FORMS };
    let pattern = pattern(text).filter(|pattern| !grant.is_flag() || pattern == "*");
    let wrong = || format!("expected {expected} for `{}`, found {}", grant.key(), quoted(text));
    Ok((grant, pattern.ok_or_else(wrong)?))
}

/// An entry of `disable`, if it can name a part of `module`.
pub(super) fn disabled(module: &str, part: &str) -> Result<String, String> {
    let (owner, name) = part.trim().split_once(':').unwrap_or((module, part.trim()));
    let is_path = part.contains(['/', '\\']);
    if is_path || (owner.eq_ignore_ascii_case(module) && !name.is_empty() && !name.ends_with(".prefab")) {
        return Ok(part.into());
    }
    let forms = format!("\"{module}:function\" or a path such as \"prefabs/cat.prefab\"");
    Err(format!("expected {forms}, found {}", quoted(part)))
}
