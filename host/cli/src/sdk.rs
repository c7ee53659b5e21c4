//! The SDKs and templates that this program carries, so that a module needs no checkout and no package.

use std::path::{Path, PathBuf};

use crate::console::Failure;
use crate::files;
use crate::language::Language;

/// Where a module's folder has its copy of the SDK, and what its builds leave.
pub const FOLDER: &str = ".wardian";

/// By their paths in the repository.
const CARRIED: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/carried.rs"));

pub fn file(path: &str) -> &'static str {
    CARRIED.iter().find(|(other, _)| *other == path).map_or("", |(_, text)| text)
}

/// The files under a folder, by their paths from there.
pub fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    CARRIED
        .iter()
        .filter_map(move |(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text)))
}

pub fn files_of(language: Language) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    let starts: &[&str] = match language {
        // The crates take their settings from the workspace's manifest.
        Language::Rust => &["Cargo.toml", "wit/", "guest-sdk/rust/"],
        Language::C => &["guest-sdk/c/"],
        Language::Python => &["wit/wardian.wit", "guest-sdk/python/"],
        Language::Js => &["wit/wardian.wit", "guest-sdk/js/"],
        Language::Data | Language::Prebuilt => &[],
    };
    CARRIED.iter().filter(|(path, _)| starts.iter().any(|start| path.starts_with(start)))
}

/// Brings a module's copy of its SDK up to date, and gives that copy's folder from the module's.
pub fn unpack(language: Language, dir: &Path) -> Result<PathBuf, Failure> {
    files_of(language).try_for_each(|(path, text)| files::update(&dir.join(FOLDER).join(path), text))?;
    Ok(Path::new(FOLDER).join("guest-sdk").join(language.key()))
}
