//! What modules bring as data: their files, manifests, load order, prefabs and scenes.
//!
//! [`discover`] reads modules, `load_order` sorts them, and `Prefabs::resolve` turns their prefab
//! files into rows. None of them runs a module's code or trusts a byte of its files. Each adds to a
//! list of [`Problem`]s and goes on with whatever is sound. `docs/formats.md` describes the files.
//!
//! The operator's [`Policy`] bears on each step, and `Rights` decides every grant.

mod choice;
pub(crate) mod literal;
mod load_error;
mod manifest;
mod needs;
mod order;
mod package;
mod policy;
mod prefab;
mod problem;
pub(crate) mod reporter;
mod rights;
mod scalar;
mod suggestion;
pub mod survey;
#[cfg(test)]
mod tests;
pub(crate) mod text;

pub use load_error::LoadError;
pub(crate) use manifest::is_owner_name;
pub use manifest::{Access, Dependency, Grant, MODULE_NAME_RULE, Manifest, is_valid_module_name};
pub(crate) use order::{Modules, load_order};
pub(crate) use package::read_file;
pub use package::{Digest, Package, Reader, Role, discover};
pub use policy::{Policy, Rules};
pub use prefab::{Link, Links, Prefab, PrefabComponent, PrefabEntity, Prefabs, Scene, Scenes};
pub(crate) use prefab::{Spellings, undeclared_key};
pub(crate) use prefab::{Undeclared, VACANT, row_to_json, row_to_json_with};
pub use problem::{Excerpt, Problem, Severity, printable};
pub(crate) use problem::{chain, quoted};
pub(crate) use rights::{Denial, Rights, public_level};
pub(crate) use suggestion::did_you_mean;
pub use suggestion::suggest;
