//! `[access]`: what a module asks to do beyond its own types and prefabs.

use std::fmt;

use super::is_valid_module_name;
use crate::content::problem::is_unprintable;
use crate::content::reporter::Reporter;
use crate::content::text::{Kind, Node, Source, Table};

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
    const ALL: [Self; 11] = [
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
    pub fn is_flag(self) -> bool {
        matches!(self, Self::Despawn | Self::Sectors | Self::Shutdown)
    }
}

/// One line of `[access]`. It displays as `read health:Health, weather:*`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// What the module asks to do.
    pub grant: Grant,
    /// To what: `module:Name`, `module:*`, `*` or `@attribute`, with the module in lower case.
    /// Empty if the grant is a flag.
    pub patterns: Vec<String>,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.grant.key())?;
        if self.patterns.is_empty() { Ok(()) } else { write!(f, " {}", self.patterns.join(", ")) }
    }
}

pub(super) fn read(node: &Node, source: &Source, reporter: &Reporter) -> Vec<Access> {
    let Some(table) = Table::new(node, "`[access]`", &Grant::ALL.map(Grant::key), source, reporter) else {
        return Vec::new();
    };
    let checked = |node: &Node| {
        node.as_str().and_then(pattern).or_else(|| {
            let message = node.mismatch("\"module:Name\", \"module:*\", \"*\" or \"@attribute\"");
            reporter.fail(source.error(node.span, message))
        })
    };
    let asked = |grant: Grant| {
        if grant.is_flag() {
            return table.flag(grant.key()).then(|| Access { grant, patterns: Vec::new() });
        }
        let node = table.get(grant.key())?;
        let patterns: Vec<_> = match (grant, &node.kind) {
            (Grant::Patch | Grant::Replace, Kind::Bool(all)) => all.then(|| "*".into()).into_iter().collect(),
            _ => node.items().iter().filter_map(checked).collect(),
        };
        (!patterns.is_empty()).then_some(Access { grant, patterns })
    };
    Grant::ALL.into_iter().filter_map(asked).collect()
}

fn pattern(text: &str) -> Option<String> {
    let is_name = |name: &str| {
        (1..=255).contains(&name.len())
            && name.trim() == name
            && !name.contains(|c| is_unprintable(c) || ":*,".contains(c))
    };
    let Some((module, name)) = text.split_once(':') else {
        return (text == "*" || text.strip_prefix('@').is_some_and(is_name)).then(|| text.into());
    };
    let module = module.to_ascii_lowercase();
    let is_module = is_valid_module_name(&module) || module == wardian_abi::BUILT_IN_MODULE;
    (is_module && (name == "*" || is_name(name))).then(|| format!("{module}:{name}"))
}
