//! Paths within a module, and what the file at each is for.

use std::path::Path;

use crate::content::is_valid_module_name;
use crate::content::manifest::MANIFEST_FILES;
use crate::content::problem::is_unprintable;

const MAX_PATH_LEN: usize = 512;

/// The folders of a module that hold its content.
pub(in crate::content) const FOLDERS: [&str; 5] = ["prefabs", "scenes", "assets", "deltas", "overrides"];

/// What a file is, which its path alone decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each case says what its fields are")]
pub enum Role<'a> {
    /// What the module says about itself.
    Manifest,
    /// The types of the game's module that it stands in for.
    Types,
    /// One of its own prefabs.
    Prefab { name: &'a str },
    /// Another name for a prefab.
    Redirect { name: &'a str },
    /// A patch to `module:name`.
    Delta { module: &'a str, name: &'a str },
    /// A replacement for `module:name`.
    Override { module: &'a str, name: &'a str },
    /// One of its scenes.
    Scene { name: &'a str },
    /// Meant as a prefab or scene, it seems, but not named or placed like one.
    Stray,
    /// Anything else, which is for the game.
    Asset,
}

impl<'a> Role<'a> {
    /// The role of the file at this relative path.
    pub fn of(path: &'a str) -> Self {
        let is = str::eq_ignore_ascii_case;
        let mut folders: Vec<_> = path.split('/').collect();
        let file = folders.pop().unwrap_or_default();
        let (name, extension) = file.rsplit_once('.').unwrap_or((file, ""));
        let is_prefab = !name.is_empty() && (is(extension, "prefab") || is(extension, "json"));
        let other = if is(extension, "md") || file.ends_with('~') { Self::Asset } else { Self::Stray };
        let is_scene = !name.is_empty() && (is(extension, "scene") || is(extension, "json"));
        let own = || match () {
            () if is_prefab => Self::Prefab { name },
            () if !name.is_empty() && is(extension, "redirect") => Self::Redirect { name },
            () => other,
        };
        match folders[..] {
            [] if MANIFEST_FILES.iter().any(|manifest| is(manifest, file)) => Self::Manifest,
            [] if file == super::published::FILE => Self::Types,
            [top, ..] if is(top, "prefabs") => own(),
            [top, ..] if is(top, "scenes") && is_scene => Self::Scene { name },
            [top, ..] if is(top, "scenes") => other,
            [top, next, ..] if is(top, "assets") && is(next, "prefabs") => own(),
            [top, module, next, ..] if is_prefab && is(next, "prefabs") && is(top, "deltas") => {
                Self::Delta { module, name }
            }
            [top, module, next, ..] if is_prefab && is(next, "prefabs") && is(top, "overrides") => {
                Self::Override { module, name }
            }
            _ if is(extension, "prefab") => Self::Stray,
            // The game may have a format of its own with this extension.
            [top, ..] if is(top, "assets") => Self::Asset,
            _ if is(extension, "scene") => Self::Stray,
            _ => Self::Asset,
        }
    }
}

/// Refuses a path that could lead out of a folder on any system, since a game may unpack assets.
pub(super) fn check(path: &str) -> Result<(), String> {
    if path.len() > MAX_PATH_LEN {
        Err(format!("it is longer than the limit of {MAX_PATH_LEN} bytes"))
    } else if path.contains(|c| is_unprintable(c) || c == '\\' || c == ':') {
        Err("it holds a control character, `\\` or `:`".into())
    } else if path.split('/').any(|part| part.trim_matches(['.', ' ']).is_empty()) {
        Err("it must be relative, with no `.`, `..` or empty part".into())
    } else {
        Ok(())
    }
}

pub(super) fn inside(origin: &str, path: &str) -> String {
    match origin {
        "" | "." => path.into(),
        _ => format!("{}/{path}", origin.trim_end_matches('/')),
    }
}

/// A path as the user gave it, but for a slash at its end.
pub(super) fn shown(path: &Path) -> String {
    path.components().as_path().display().to_string()
}

/// The module that a file or folder is probably meant to be, when its manifest does not say.
pub(super) fn likely_module(origin: &str) -> Option<String> {
    let stem = Path::new(origin).file_stem()?.to_str()?;
    is_valid_module_name(stem).then(|| stem.to_ascii_lowercase())
}

pub(in crate::content) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(in crate::content) fn is_manifest(path: &Path) -> bool {
    Role::of(file_name(path)) == Role::Manifest
}

pub(in crate::content) fn is_wasm(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
}
