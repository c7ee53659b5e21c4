//! From the paths that a user names to modules.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::folder::{confine, list, read_file, unreadable};
use super::path::{FOLDERS, file_name, inside, is_manifest, is_wasm, likely_module, shown};
use super::sizes::Size;
use super::{Digest, MAX_FILES, Package, Reader, wasm};
use crate::content::Problem;

/// [`Reader::discover`] with the default limits.
pub fn discover(paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<Package> {
    Reader::default().discover(paths, problems)
}

impl Reader {
    /// Reads the modules at `paths`: each is a `.wasm` file, a module's folder, or a folder of those.
    ///
    /// The result is sorted by path, and leaves out the modules that have errors. Nothing is built:
    /// a folder with source takes its code from the `NAME.wasm` that `wardian build` put in it.
    pub fn discover(&self, paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<Package> {
        let (mut paths, mut named) = (paths.to_vec(), HashSet::new());
        paths.sort();
        paths.retain(|path| named.insert(identity(path)));
        let mut found: Vec<_> = paths.iter().flat_map(|path| modules_at(path, problems)).collect();
        found.sort();
        let mut seen = HashSet::new();
        found.retain(|path| seen.insert(identity(path)));
        let read = |path: &PathBuf| {
            if path.is_dir() { folder(self, path, problems) } else { file(self, path, problems) }
        };
        found.iter().filter_map(read).collect()
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn modules_at(path: &Path, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.into()];
    }
    let mut children = match list(path) {
        Ok(children) if children.iter().any(|child| is_manifest(child)) => return vec![path.into()],
        Ok(children) => children,
        Err(why) => {
            problems.push(unreadable(&shown(path), &why));
            return Vec::new();
        }
    };
    children.retain(|child| match child.is_dir() {
        true => is_module_folder(child, problems),
        false => is_wasm(child),
    });
    if children.is_empty() {
        let help = "expected a `module.toml` in it, or `.wasm` files, or folders that have a `module.toml`";
        problems.push(Problem::error(shown(path), "this folder holds no module").with_help(help));
    }
    children
}

fn is_module_folder(dir: &Path, problems: &mut Vec<Problem>) -> bool {
    // One that cannot be listed may be a module, and reading it reports why not.
    let Ok(children) = list(dir) else { return true };
    if children.iter().any(|child| is_manifest(child)) {
        return true;
    }
    let is_sign = |child: &PathBuf| {
        let name = file_name(child).to_lowercase();
        FOLDERS.contains(&name.as_str()) || name.starts_with("module.") || child.join("module.toml").exists()
    };
    if children.iter().any(is_sign) {
        let problem = Problem::warning(shown(dir), "this folder is skipped, since it has no `module.toml`");
        problems.push(problem.with_help("a module's manifest lies at the top of its folder"));
    }
    false
}

fn file(reader: &Reader, path: &Path, problems: &mut Vec<Problem>) -> Option<Package> {
    let origin = shown(path);
    if is_manifest(path) && path.is_file() {
        let problem = Problem::error(origin, "expected a module, found only its manifest");
        problems.push(problem.with_help("name the folder that holds it"));
        return None;
    }
    let limit = reader.widest.whole();
    match read_file(path, &origin, limit.bytes, |size| limit.exceeded(&origin, size)) {
        Ok(bytes) => reader.wasm(origin, bytes, problems),
        Err(problem) => {
            problems.push(Problem { module: likely_module(&origin), ..*problem });
            None
        }
    }
}

fn folder(reader: &Reader, dir: &Path, problems: &mut Vec<Problem>) -> Option<Package> {
    let package = reader.folder(dir, problems)?;
    match built_code(dir, &package, reader.sizes(&package.manifest.name).whole()) {
        Ok(code) => {
            problems.extend(code.as_ref().and_then(|_| stale_build(dir, &package)));
            let sha256 = code.as_ref().map_or(package.sha256, |code| Digest::of(&package.pack(Some(code))));
            Some(Package { code: code.map(Into::into), sha256, ..package })
        }
        Err(problem) => {
            problems.push(problem.in_module(&package.manifest.name));
            None
        }
    }
}

fn built_code(dir: &Path, package: &Package, limit: Size) -> Result<Option<Vec<u8>>, Box<Problem>> {
    let Package { origin, manifest, .. } = package;
    // The `src` of one of Terasology's modules is Java.
    let has_source = !manifest.terasology && (dir.join("Cargo.toml").exists() || dir.join("src").is_dir());
    let name = format!("{}.wasm", manifest.name);
    let (path, file) = (dir.join(&name), inside(origin, &name));
    let build = format!("run `wardian build {origin}`");
    if path.symlink_metadata().is_err() {
        let message = format!("`{}` has source code, but `{file}` has not been built", manifest.name);
        return if has_source {
            Err(Problem::error(origin, message).with_help(build).into())
        } else {
            Ok(None)
        };
    }
    let real = confine(&path, &identity(dir), &file)?;
    let bytes = read_file(&real, &file, limit.bytes, |size| limit.exceeded(&file, size))?;
    limit.check(&file, bytes.len())?;
    match wasm::unpack(&file, &bytes).map_err(|problem| problem.with_help(&build))?.has_code {
        false if has_source => {
            let message = format!("`{}` has source code, but this file was built without it", manifest.name);
            Err(Problem::error(file, message).with_help(build).into())
        }
        has_code => Ok(has_code.then_some(bytes)),
    }
}

fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| ["rs", "c", "h", "py", "ts", "js"].iter().any(|known| found == *known))
}

fn stale_build(dir: &Path, Package { origin, manifest, .. }: &Package) -> Option<Problem> {
    let modified = |path: &Path| path.symlink_metadata().and_then(|found| found.modified()).ok();
    let name = format!("{}.wasm", manifest.name);
    let (built, mut waiting) = (modified(&dir.join(&name))?, vec![dir.join("src")]);
    for _ in 0..MAX_FILES {
        let path = waiting.pop()?;
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            waiting.extend(list(&path).unwrap_or_default());
        } else if is_source(&path) && modified(&path) > Some(built) {
            let problem =
                Problem::error(shown(&path), format!("this is newer than `{name}`, so older code will run"));
            return Some(
                problem
                    .with_help(format!("run `wardian build {origin}`"))
                    .in_module(&manifest.name)
                    .into_warning(),
            );
        }
    }
    None
}
