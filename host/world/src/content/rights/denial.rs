//! Why a grant was refused, and which line would give it.

use std::fmt;
use std::sync::Arc;

use super::Grant;
use crate::content::policy::section;
use crate::content::problem::printable;

/// A grant that a module does not have. It displays as the refusal, its cause and its remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Denial {
    pub(super) holder: Arc<Holder>,
    pub(super) grant: Grant,
    /// Empty if the grant names nothing.
    pub(super) name: String,
    pub(in crate::content) cause: Cause,
}

/// The module that was refused, and the files that could change that.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Holder {
    pub module: String,
    /// `None` for one of Terasology's, which has no `[access]`.
    pub manifest: Option<String>,
    pub policy: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::content) enum Cause {
    /// The policy denies it.
    Denied,
    /// The manifest does not ask for it, which is all that is missing.
    Unasked,
    /// The owner gives others at most this.
    Closed(Option<Grant>),
    /// The prefab holds this component, which its owner keeps to itself.
    Guarded(Arc<str>),
    /// Only the operator can give it, and has not.
    Unapproved { is_asked: bool },
}

impl Denial {
    pub(in crate::content) fn message(&self) -> String {
        let (module, name) = (&self.holder.module, printable(&self.name));
        let deed = match self.grant {
            Grant::Despawn => "despawn what is not its own".into(),
            Grant::Sectors => "manage sectors".into(),
            Grant::Shutdown => "end the game".into(),
            Grant::Listen => format!("listen to `{name}`"),
            grant => format!("{} `{name}`", grant.key()),
        };
        let cause = match &self.cause {
            Cause::Denied => "the policy denies it".into(),
            Cause::Unasked => "its manifest does not ask to".into(),
            Cause::Closed(most) => {
                format!("its owner makes it `public = \"{}\"`", most.map_or("none", Grant::key))
            }
            Cause::Guarded(component) => {
                format!("it holds `{component}`, whose owner makes it `public = \"none\"`")
            }
            Cause::Unapproved { .. } => "that takes the operator's permission".into(),
        };
        format!("`{module}` may not {deed}, since {cause}")
    }

    pub(in crate::content) fn help(&self) -> String {
        let Holder { module, manifest, policy } = &*self.holder;
        let (line, section) = (self.grant.line(&[printable(&self.name)]), section(module, policy.as_deref()));
        let allow = format!("the operator can add `allow = {{ {line} }}` {section}");
        let ask = match manifest {
            Some(file) => format!("add `{line}` to `[access]` in `{file}`"),
            None => format!("give it a `module.toml` with `{line}` in `[access]`"),
        };
        match self.cause {
            Cause::Denied => {
                format!("the operator can take it out of `deny`, {section} or under `[defaults]`")
            }
            Cause::Unasked => ask,
            Cause::Unapproved { is_asked: false } => format!("{ask}, and then {allow}"),
            Cause::Closed(_) | Cause::Guarded(_) | Cause::Unapproved { is_asked: true } => allow,
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.message(), self.help())
    }
}

impl std::error::Error for Denial {}
