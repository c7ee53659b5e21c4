//! The one place that decides whether a module has a grant.

mod denial;
mod patterns;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use denial::Cause;
pub(crate) use denial::Denial;
use denial::Holder;
use patterns::{Patterns, Subject};
use wardian_abi::SchemaKind;
use wardian_store::Schema;

use super::policy::Stated;
use super::problem::quoted;
use super::suggestion::did_you_mean;
use super::{Access, Grant, Manifest, Package, Policy, Prefab, Problem, Severity, suggest};

/// No type, prefab or function has a longer name, so a guest cannot make a denial costly.
const MAX_NAME_LEN: usize = 1024;

/// What one module may do, by its manifest, the policy and what owners allow. Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Rights(Arc<Terms>);

#[derive(Debug)]
struct Terms {
    holder: Arc<Holder>,
    manifest: Arc<Manifest>,
    is_trusted: bool,
    asked: Patterns,
    allowed: Patterns,
    denied: Patterns,
    /// By full name in lower case.
    disabled: BTreeMap<String, Stated<String>>,
}

/// The most that a type's owner lets other modules do, or why its `public` attribute is wrong.
pub(crate) fn public_level(schema: &Schema) -> Result<Option<Grant>, String> {
    let (levels, choices): (&[_], _) = match schema.kind {
        SchemaKind::Event => {
            (&[Grant::Listen, Grant::Send, Grant::Intercept], "`none`, `listen`, `send` or `intercept`")
        }
        _ => (&[Grant::Read, Grant::Write], "`none`, `read` or `write`"),
    };
    match schema.attribute("public") {
        None => Ok(Some(levels[0])),
        Some("none") => Ok(None),
        Some(text) => {
            levels.iter().find(|level| level.key() == text).map(|level| Some(*level)).ok_or_else(|| {
                format!("expected {choices} for `public` of `{}`, found {}", schema.name, quoted(text))
            })
        }
    }
}

impl Rights {
    pub(super) fn new(Package { manifest, is_trusted, .. }: &Package, policy: &Policy) -> Self {
        let module = &manifest.name;
        let rules = || policy.rules(module).into_iter().chain([&policy.defaults]);
        fn listed(stated: &Stated<(Grant, String)>) -> (Grant, &str) {
            (stated.value.0, &stated.value.1)
        }
        let disabled = rules().flat_map(|rules| &rules.functions).map(|function| {
            let name = function.value.split_once(':').map_or(&*function.value, |(_, name)| name);
            (format!("{module}:{name}").to_lowercase(), function.clone())
        });
        Self(Arc::new(Terms {
            holder: Arc::new(Holder {
                module: module.clone(),
                manifest: (!manifest.terasology).then(|| manifest.file.clone()),
                policy: policy.file.clone(),
            }),
            manifest: manifest.clone(),
            is_trusted: *is_trusted,
            asked: Patterns::asked(&manifest.access),
            allowed: Patterns::new(rules().flat_map(|rules| &rules.allow).map(listed)),
            denied: Patterns::new(rules().flat_map(|rules| &rules.deny).map(listed)),
            disabled: disabled.collect(),
        }))
    }

    /// Decides `read`, `write`, `listen`, `send` or `intercept`. `schema` must be the owner's.
    pub fn on_type(&self, grant: Grant, schema: &Schema) -> Result<(), Denial> {
        let subject = Subject::new(&schema.name, &schema.attributes);
        let most = public_level(schema).unwrap_or(None);
        let cause = match () {
            () if is_open_to_all(grant, &subject) => None,
            () if !most.is_some_and(|most| most.includes(grant)) => Some(Cause::Closed(most)),
            () => self.unasked(grant, &subject),
        };
        self.decide(grant, &schema.name, &subject, cause)
    }

    /// Decides `spawn` or `patch`.
    pub fn on_prefab(&self, grant: Grant, prefab: &Prefab) -> Result<(), Denial> {
        if grant != Grant::Spawn {
            return self.on_name(grant, &prefab.name);
        }
        self.on_spawn(&prefab.name, prefab)
    }

    /// Decides `spawn` on the prefab `name`, which holds what `like` does.
    pub(super) fn on_spawn(&self, name: &str, like: &Prefab) -> Result<(), Denial> {
        let (grant, subject) = (Grant::Spawn, Subject::new(name, &[]));
        let guarded = like.guarded_from(&self.0.holder.module).cloned().map(Cause::Guarded);
        self.decide(grant, name, &subject, guarded.or_else(|| self.unasked(grant, &subject)))
    }

    /// Decides a manifest's request for a grant that only the operator gives, who may allow just a part
    /// of what a pattern covers.
    pub(super) fn on_request(&self, grant: Grant, pattern: &str) -> Result<(), Denial> {
        if self.0.allowed.give_part(grant, pattern) { Ok(()) } else { self.on_name(grant, pattern) }
    }

    /// A decision as it holds for the module's prefabs and scenes. One of Terasology's has no `[access]`,
    /// and asks for whatever those use. Owners and the policy still have their say.
    pub(super) fn in_files(&self, decision: Result<(), Denial>) -> Result<(), Denial> {
        decision.or_else(|denial| match denial.cause {
            Cause::Unasked if self.0.manifest.terasology => Ok(()),
            Cause::Unapproved { .. } if self.0.manifest.terasology => {
                Err(Denial { cause: Cause::Unapproved { is_asked: true }, ..denial })
            }
            _ => Err(denial),
        })
    }

    /// Decides `replace` on a system or `patch` on a prefab, by its full name.
    pub fn on_name(&self, grant: Grant, name: &str) -> Result<(), Denial> {
        let name = &name[..name.floor_char_boundary(MAX_NAME_LEN)];
        let subject = Subject::new(name, &[]);
        let cause = match (self.0.asked.give(grant, &subject), self.0.allowed.give(grant, &subject)) {
            (true, true) => None,
            (false, true) => Some(Cause::Unasked),
            (is_asked, false) => Some(Cause::Unapproved { is_asked }),
        };
        self.decide(grant, name, &subject, cause)
    }

    /// Decides `despawn`, `sectors` or `shutdown`.
    pub fn flag(&self, grant: Grant) -> Result<(), Denial> {
        self.on_name(grant, "")
    }

    /// Whether the policy switches off the system or handler `module:name`.
    pub fn disables(&self, function: &str) -> bool {
        !self.0.disabled.is_empty() && self.0.disabled.contains_key(&function.to_lowercase())
    }

    /// A warning for each function that the policy disables and that is none of `functions`, the full
    /// names of all that the module has.
    pub fn unknown_disabled<'a>(&self, functions: impl IntoIterator<Item = &'a str>) -> Vec<Problem> {
        let known: BTreeMap<_, _> = functions.into_iter().map(|name| (name.to_lowercase(), name)).collect();
        let unknown = self.0.disabled.iter().filter(|(name, _)| !known.contains_key(*name));
        let warn = |(name, entry): (&String, &Stated<String>)| {
            let message =
                format!("nothing is disabled: there is no system or handler {}", quoted(&entry.value));
            let close = suggest(name, known.values().copied());
            entry.problem(Severity::Warning, message).with_hint(close.map(did_you_mean))
        };
        unknown.map(warn).collect()
    }

    /// What this version asks for that `older` did not, and that the policy neither allows nor denies.
    pub fn asks_beyond(&self, older: &Manifest) -> Vec<Access> {
        let Terms { holder, manifest, is_trusted, allowed, denied, .. } = &*self.0;
        let before = Patterns::asked(&older.access);
        let is_new = |grant: Grant, pattern: &str| {
            let subject = Subject::new(pattern, &[]);
            let is_free =
                *is_trusted || subject.belongs_to(&holder.module) || is_open_to_all(grant, &subject);
            !(is_free
                || before.give(grant, &subject)
                || allowed.give(grant, &subject)
                || denied.take(grant, &subject))
        };
        // Changing to such a manifest would otherwise be a way to ask for anything unnoticed.
        let implied = [Grant::Write, Grant::Spawn].map(Access::to_all);
        let asked = if manifest.terasology && !older.terasology { &implied[..] } else { &manifest.access };
        asked.iter().filter_map(|access| access.filtered(|pattern| is_new(access.grant, pattern))).collect()
    }

    fn unasked(&self, grant: Grant, subject: &Subject) -> Option<Cause> {
        (!self.0.asked.give(grant, subject)).then_some(Cause::Unasked)
    }

    /// `cause` is what stands in the way unless the module is the owner or the policy settles it.
    fn decide(
        &self,
        grant: Grant,
        name: &str,
        subject: &Subject,
        cause: Option<Cause>,
    ) -> Result<(), Denial> {
        let Terms { holder, is_trusted, allowed, denied, .. } = &*self.0;
        let cause = match () {
            () if *is_trusted || subject.belongs_to(&holder.module) => None,
            () if denied.take(grant, subject) => Some(Cause::Denied),
            () if !grant.needs_operator() && allowed.give(grant, subject) => None,
            () => cause,
        };
        cause.map_or(Ok(()), |cause| Err(Denial { holder: holder.clone(), grant, name: name.into(), cause }))
    }
}

fn is_open_to_all(grant: Grant, subject: &Subject) -> bool {
    (subject.is("wardian:Name") && Grant::Write.includes(grant))
        || (subject.is("wardian:PersistenceInfo") && grant == Grant::Read)
}
