//! `[access]`: what a module asks to do beyond its own types and prefabs.

use std::fmt;

use super::is_owner_name;
use crate::content::problem::is_unprintable;
use crate::content::reporter::Reporter;
use crate::content::text::{Kind, Node, Source, Span, Table};

pub(in crate::content) const PATTERN_FORMS: &str = "\"module:Name\", \"module:*\", \"*\" or \"@attribute\"";

/// Something that a module may be allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Grant {
    /// Read a component.
    Read,
    /// Add, change and remove a component.
    Write,
    /// See an event.
    Listen,
    /// Send an event.
    Send,
    /// Change, complete or cancel an event.
    Intercept,
    /// Spawn, inherit or include a prefab.
    Spawn,
    /// Despawn any entity.
    Despawn,
    /// Patch what it may not write.
    Patch,
    /// Replace a system.
    Replace,
    /// Manage sectors.
    Sectors,
    /// End the game.
    Shutdown,
}

impl Grant {
    #[doc(hidden)]
    pub const ALL: [Self; 11] = [
        Self::Read,
        Self::Write,
        Self::Listen,
        Self::Send,
        Self::Intercept,
        Self::Spawn,
        Self::Despawn,
        Self::Patch,
        Self::Replace,
        Self::Sectors,
        Self::Shutdown,
    ];

    /// Its key in `[access]`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Listen => "listen",
            Self::Send => "send",
            Self::Intercept => "intercept",
            Self::Spawn => "spawn",
            Self::Despawn => "despawn",
            Self::Patch => "patch",
            Self::Replace => "replace",
            Self::Sectors => "sectors",
            Self::Shutdown => "shutdown",
        }
    }

    /// Whether it is only on or off, and names nothing.
    #[doc(hidden)]
    pub fn is_flag(self) -> bool {
        matches!(self, Self::Despawn | Self::Sectors | Self::Shutdown)
    }

    /// Whether a manifest's asking is never enough, and the policy must allow it too.
    pub fn needs_operator(self) -> bool {
        self.is_flag() || matches!(self, Self::Patch | Self::Replace)
    }

    /// Whether a module that has this grant has `other` too.
    #[doc(hidden)]
    pub fn includes(self, other: Self) -> bool {
        use Grant::{Intercept, Listen, Read, Send, Write};
        self == other || matches!((self, other), (Write, Read) | (Intercept, Send | Listen) | (Send, Listen))
    }

    /// The TOML that gives it on these patterns, in a manifest or a policy.
    pub(in crate::content) fn line(self, patterns: &[String]) -> String {
        let quoted: Vec<_> = patterns.iter().map(|pattern| format!("{pattern:?}")).collect();
        let value = if self.is_flag() { "true".into() } else { format!("[{}]", quoted.join(", ")) };
        format!("{} = {value}", self.key())
    }
}

/// One line of `[access]`. It displays as `read health:Health, weather:*`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// What the module asks to do.
    pub grant: Grant,
    /// To what: `module:Name`, `module:*`, `*` or `@attribute`, with the module in lower case.
    /// Empty if the grant is a flag.
    pub patterns: Vec<String>,
    /// Where its file has each pattern, or the flag.
    spans: Vec<Span>,
}

impl Access {
    /// It as TOML, such as `read = ["health:Health"]`, which suits `[access]` and a policy's `allow`.
    pub fn line(&self) -> String {
        self.grant.line(&self.patterns)
    }

    pub(in crate::content) fn to_all(grant: Grant) -> Self {
        Self { grant, patterns: vec!["*".into()], spans: vec![Span::default()] }
    }

    /// Each pattern and its place. A flag has the one pattern `*`.
    pub(in crate::content) fn places(&self) -> impl Iterator<Item = (&str, Span)> {
        self.patterns.iter().map(String::as_str).chain(["*"]).zip(self.spans.iter().copied())
    }

    /// The part of it that `keep` accepts, if there is one.
    pub(in crate::content) fn filtered(&self, keep: impl Fn(&str) -> bool) -> Option<Self> {
        Self::of(self.grant, self.places().filter(|(pattern, _)| keep(pattern)).map(|(p, at)| (p.into(), at)))
    }

    fn of(grant: Grant, places: impl IntoIterator<Item = (String, Span)>) -> Option<Self> {
        let (mut patterns, spans): (Vec<_>, Vec<_>) = places.into_iter().unzip();
        patterns.retain(|_| !grant.is_flag());
        (!spans.is_empty()).then_some(Self { grant, patterns, spans })
    }
}

impl PartialEq for Access {
    fn eq(&self, other: &Self) -> bool {
        self.grant == other.grant && self.patterns == other.patterns
    }
}

impl Eq for Access {}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.grant.key())?;
        if self.patterns.is_empty() { Ok(()) } else { write!(f, " {}", self.patterns.join(", ")) }
    }
}

/// Reads `[access]`, or a policy's `allow` or `deny`, which messages call `title`.
pub(in crate::content) fn read(
    node: &Node,
    title: &str,
    source: &Source,
    reporter: &Reporter,
) -> Vec<Access> {
    let Some(table) = Table::new(node, title, &Grant::ALL.map(Grant::key), source, reporter) else {
        return Vec::new();
    };
    let checked = |node: &Node| match node.as_str().and_then(pattern) {
        Some(pattern) => Some((pattern, node.span)),
        None => reporter.fail(source.error(node.span, node.mismatch(PATTERN_FORMS))),
    };
    let asked = |grant: Grant| {
        let node = table.get(grant.key())?;
        if grant.is_flag() || (grant.needs_operator() && matches!(node.kind, Kind::Bool(_))) {
            return Access::of(grant, table.flag(grant.key()).then(|| ("*".into(), node.span)));
        }
        Access::of(grant, node.items().iter().filter_map(checked))
    };
    Grant::ALL.into_iter().filter_map(asked).collect()
}

pub(in crate::content) fn pattern(text: &str) -> Option<String> {
    let is_name = |name: &str| {
        (1..=255).contains(&name.len())
            && name.trim() == name
            && !name.contains(|c| is_unprintable(c) || ":*,".contains(c))
    };
    let Some((module, name)) = text.split_once(':') else {
        return (text == "*" || text.strip_prefix('@').is_some_and(is_name)).then(|| text.into());
    };
    let module = module.to_ascii_lowercase();
    (is_owner_name(&module) && (name == "*" || is_name(name))).then(|| format!("{module}:{name}"))
}
