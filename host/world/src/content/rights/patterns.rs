//! Sets of patterns that answer in constant time, however many a stranger lists.

use std::collections::{HashMap, HashSet};

use wardian_abi::Attribute;

use crate::content::{Access, Grant};

/// What a grant is asked for, in the form in which patterns are compared.
pub(super) struct Subject<'a> {
    /// In lower case. It may itself be a pattern, which then only an equal or wider one covers.
    name: String,
    /// `module:*`.
    module: Option<String>,
    attributes: &'a [Attribute],
}

impl<'a> Subject<'a> {
    pub fn new(name: &str, attributes: &'a [Attribute]) -> Self {
        let name = name.to_lowercase();
        Self { module: name.split_once(':').map(|(module, _)| format!("{module}:*")), name, attributes }
    }

    pub fn belongs_to(&self, module: &str) -> bool {
        self.name.split_once(':').is_some_and(|(owner, _)| owner == module)
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

/// The patterns of each grant, in lower case.
#[derive(Debug, Default)]
pub(super) struct Patterns {
    by_grant: HashMap<Grant, HashSet<String>>,
    names_attributes: bool,
}

impl Patterns {
    pub fn new<'a>(listed: impl Iterator<Item = (Grant, &'a str)>) -> Self {
        let mut patterns = Self::default();
        for (grant, pattern) in listed {
            patterns.by_grant.entry(grant).or_default().insert(pattern.to_lowercase());
            patterns.names_attributes |= pattern.starts_with('@');
        }
        patterns
    }

    pub fn asked(access: &[Access]) -> Self {
        Self::new(
            access.iter().flat_map(|access| access.places().map(|(pattern, _)| (access.grant, pattern))),
        )
    }

    /// Whether it lists the subject under this grant or a higher one.
    pub fn give(&self, grant: Grant, subject: &Subject) -> bool {
        self.list(subject, |listed| listed.includes(grant))
    }

    /// Whether it lists the subject under this grant or a lower one.
    pub fn take(&self, grant: Grant, subject: &Subject) -> bool {
        self.list(subject, |listed| grant.includes(listed))
    }

    /// Whether it lists, under this grant, anything that the pattern `*` or `module:*` covers.
    pub fn give_part(&self, grant: Grant, pattern: &str) -> bool {
        let listed = pattern.strip_suffix('*').zip(self.by_grant.get(&grant));
        listed.is_some_and(|(start, set)| set.iter().any(|listed| listed.starts_with(start)))
    }

    fn list(&self, subject: &Subject, counts: impl Fn(Grant) -> bool) -> bool {
        let attributes = if self.names_attributes { subject.attributes } else { &[] };
        self.by_grant.iter().filter(|(grant, _)| counts(**grant)).any(|(_, set)| {
            set.contains("*")
                || set.contains(&subject.name)
                || subject.module.as_ref().is_some_and(|module| set.contains(module))
                || attributes.iter().any(|(key, _)| set.contains(&format!("@{}", key.to_lowercase())))
        })
    }
}
