//! The tree that both JSON and TOML are read into.

use std::hash::Hash;
use std::ops::Range;

use indexmap::IndexMap;

use super::Source;
use crate::content::problem::quoted;
use crate::content::reporter::Reporter;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end.max(range.start) as u32 }
    }
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug)]
pub enum Kind {
    Null,
    Bool(bool),
    /// Its digits, because only the field's type says how they must be rounded.
    Number(Box<str>),
    String(Box<str>),
    List(Box<[Node]>),
    /// In the file's order, repeated keys included.
    Object(Box<[Entry]>),
}

#[derive(Debug)]
pub struct Entry {
    pub key: Box<str>,
    /// Of the key.
    pub span: Span,
    pub value: Node,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    /// A bool, quoted or not.
    pub fn as_bool(&self) -> Option<bool> {
        match &self.kind {
            Kind::Bool(flag) => Some(*flag),
            Kind::String(text) => text.trim().to_ascii_lowercase().parse().ok(),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&[Entry]> {
        match &self.kind {
            Kind::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// A list's items. Any other value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The number of values in the tree.
    pub fn count(&self) -> usize {
        1 + match &self.kind {
            Kind::List(items) => items.iter().map(Self::count).sum(),
            Kind::Object(entries) => entries.iter().map(|entry| entry.value.count()).sum(),
            _ => 0,
        }
    }

    /// The message for a node that is not what its place calls for.
    pub fn mismatch(&self, expected: &str) -> String {
        let found = match &self.kind {
            Kind::Null => "null".into(),
            Kind::Bool(flag) => format!("`{flag}`"),
            Kind::Number(digits) => format!("the number {}", quoted(digits)),
            Kind::String(text) => format!("the string {}", quoted(text)),
            Kind::List(items) => format!("a list of {}", items.len()),
            Kind::Object(_) => "an object".into(),
        };
        format!("expected {expected}, found {found}")
    }
}

impl Source {
    /// The entries by what their keys mean, which `meaning` says, or `None` to skip one.
    /// Of two that mean the same the last is kept, and reported.
    pub fn distinct<'n, K: Hash + Eq>(
        &self,
        entries: &'n [Entry],
        reporter: &Reporter,
        mut meaning: impl FnMut(&'n Entry) -> Option<K>,
    ) -> IndexMap<K, &'n Entry> {
        let mut distinct = IndexMap::new();
        for entry in entries {
            if let Some(first) = meaning(entry).and_then(|key| distinct.insert(key, entry)) {
                let spelling = match first.key == entry.key {
                    true => String::new(),
                    false => format!(" as {}", quoted(&first.key)),
                };
                let (key, line) = (quoted(&entry.key), self.line(first.span));
                self.repeated(
                    entry.span,
                    format!("{key} is given twice, first{spelling} on line {line}"),
                    reporter,
                );
            }
        }
        distinct
    }

    /// Reports a key that an earlier one makes redundant.
    pub fn repeated(&self, span: Span, message: String, reporter: &Reporter) {
        let help = if self.tolerant { "the last one is used" } else { "remove one of them" };
        reporter.add(self.untidy(span, message).with_help(help));
    }
}
