//! An object whose keys are fixed by its format.

use indexmap::IndexMap;

use super::{Entry, Node, Source, Span};
use crate::content::problem::quoted;
use crate::content::reporter::Reporter;

/// In the message about a key that is not known.
pub(crate) const NO_KEY: &str = "has no key";

/// Each getter reports a value of the wrong kind, and then treats it as absent.
pub struct Table<'a, 'p> {
    source: &'a Source,
    reporter: &'a Reporter<'p>,
    /// What messages call it.
    title: String,
    span: Span,
    entries: IndexMap<&'static str, &'a Entry>,
}

impl<'a, 'p> Table<'a, 'p> {
    /// Matches keys without regard to letter case. Any other key is an error, except in a tolerant file.
    pub fn new(
        node: &'a Node,
        title: &str,
        keys: &[&'static str],
        source: &'a Source,
        reporter: &'a Reporter<'p>,
    ) -> Option<Self> {
        Self::with_hint(node, title, keys, source, reporter, |_| None)
    }

    /// `hint` may know better than the closest key what an unknown one was meant as.
    pub fn with_hint(
        node: &'a Node,
        title: &str,
        keys: &[&'static str],
        source: &'a Source,
        reporter: &'a Reporter<'p>,
        hint: impl Fn(&Entry) -> Option<String>,
    ) -> Option<Self> {
        let entries = source.distinct(source.entries(node, title, reporter)?, reporter, |entry| {
            let known = keys.iter().copied().find(|key| key.eq_ignore_ascii_case(&entry.key));
            if known.is_none() && !source.tolerant {
                let problem = source.error(entry.span, format!("{title} {NO_KEY} {}", quoted(&entry.key)));
                reporter.add(
                    problem.with_hint(
                        hint(entry).or_else(|| reporter.choices(&entry.key, keys.iter().copied())),
                    ),
                );
            }
            known
        });
        Some(Self { source, reporter, title: title.into(), span: node.span, entries })
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.entries.get(key).map(|entry| &entry.value).filter(|node| !node.is_null())
    }

    /// Reports the key's absence, with a line that would do.
    pub fn require(&self, key: &str, example: &str) {
        if self.get(key).is_none() {
            let problem = self.source.error(self.span, format!("{} lacks `{key}`", self.title));
            self.reporter.add(problem.with_help(format!("add `{example}`")));
        }
    }

    pub fn string(&self, key: &str) -> Option<(&'a str, Span)> {
        self.typed(key, "a string in quotes", |node| Some((node.as_str()?, node.span)))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.typed(key, "`true` or `false`", Node::as_bool).unwrap_or(false)
    }

    /// The entries of a table whose keys are the author's own.
    pub fn entries(&self, key: &str) -> &'a [Entry] {
        self.typed(key, "a table", Node::as_object).unwrap_or_default()
    }

    fn typed<T>(&self, key: &str, expected: &str, read: impl Fn(&'a Node) -> Option<T>) -> Option<T> {
        let node = self.get(key)?;
        read(node).or_else(|| {
            self.reporter
                .fail(self.source.error(node.span, node.mismatch(&format!("{expected} for `{key}`"))))
        })
    }
}

impl Source {
    fn entries<'n>(&self, node: &'n Node, title: &str, reporter: &Reporter) -> Option<&'n [Entry]> {
        let mismatch = || self.error(node.span, node.mismatch(&format!("keys and values for {title}")));
        node.as_object().or_else(|| reporter.fail(mismatch()))
    }
}
