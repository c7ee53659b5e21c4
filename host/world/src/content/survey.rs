//! Noticing that modules' files have changed.
//!
//! It looks at sizes and times, which works alike on every system and on network drives.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;

use super::package::{FOLDERS, MAX_FILES, file_name, is_manifest, is_wasm, list};

const INTERVAL: Duration = Duration::from_millis(100);

/// By its real path, each module's path as the user would name it, and a hash of its files' sizes and times.
pub type Survey = BTreeMap<PathBuf, (PathBuf, u64)>;

/// A file may be gone by the time that its module runs, and must still have the path that it had.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(&Path::new(".").join(parent)).join(name),
        _ => path.into(),
    })
}

fn children(dir: &Path) -> Vec<PathBuf> {
    list(dir).unwrap_or_default()
}

fn is_module(path: &Path) -> bool {
    match path.is_dir() {
        true => children(path).iter().any(|child| is_manifest(child)),
        false => is_wasm(path) && path.exists(),
    }
}

fn fingerprint(module: &Path) -> u64 {
    let root = real_path(module);
    let is_content = |path: &Path| {
        let top = path.strip_prefix(&root).ok().and_then(|inner| inner.iter().next());
        top.is_some_and(|top| FOLDERS.iter().any(|known| top.eq_ignore_ascii_case(known)))
    };
    // Source and build output change with every edit, and only the built `.wasm` is loaded.
    let counts =
        |path: &PathBuf| !matches!(file_name(path), "src" | "target" | "node_modules") || is_content(path);
    let (mut hasher, mut waiting) = (DefaultHasher::new(), vec![root.clone()]);
    for _ in 0..MAX_FILES {
        let Some(path) = waiting.pop() else { break };
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => waiting.extend(children(&path).into_iter().filter(counts)),
            _ => (&path, path.metadata().ok().map(|found| (found.len(), found.modified().ok())))
                .hash(&mut hasher),
        }
    }
    hasher.finish()
}

/// The modules at some paths, as they are now.
pub fn take(paths: &[PathBuf]) -> Survey {
    let at = |path: &PathBuf| match path.is_file() || is_module(path) {
        true => vec![path.clone()],
        false => children(path).into_iter().filter(|child| is_module(child)).collect(),
    };
    paths.iter().flat_map(at).map(|path| (real_path(&path), (path.clone(), fingerprint(&path)))).collect()
}

/// Waits until what `look` sees differs from `known` and has held still, so that a file is seldom read
/// while it is written. It gives up when `look` does.
pub fn next_change<T: Clone + PartialEq>(known: &T, look: impl Fn() -> Option<T>) -> Option<T> {
    let mut last = known.clone();
    loop {
        thread::sleep(INTERVAL);
        let now = look()?;
        if now == last && now != *known {
            return Some(now);
        }
        last = now;
    }
}

/// Puts each survey that differs from the last in a slot, until that is dropped.
pub fn follow(paths: Vec<PathBuf>, mut told: Survey) -> io::Result<Arc<Mutex<Option<Survey>>>> {
    let slot = Arc::new(Mutex::new(None));
    let weak = Arc::downgrade(&slot);
    thread::Builder::new().name("wardian-watch".into()).spawn(move || {
        while let Some(next) = next_change(&told, || weak.upgrade().map(|_| take(&paths))) {
            weak.upgrade().into_iter().for_each(|slot| *slot.lock() = Some(next.clone()));
            told = next;
        }
    })?;
    Ok(slot)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    /// Whether the survey of a folder that holds the module `pets` changes when it gains this file.
    fn notices(file: &str) -> bool {
        let dir = TempDir::new().unwrap();
        let survey_with = |file: &str| {
            let path = dir.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
            take(&[dir.path().into()])
        };
        survey_with("pets/module.toml") != survey_with(file)
    }

    #[test]
    fn a_hidden_file_is_no_module() {
        assert!(notices("cats.wasm"));
        assert!(!notices("._cats.wasm"));
        assert!(!notices(".cats/module.toml"));
    }

    #[test]
    fn a_folder_of_content_may_have_the_name_of_build_output() {
        assert!(notices("pets/prefabs/target/dummy.prefab"));
        assert!(notices("pets/Assets/src/icon.png"));
        assert!(!notices("pets/target/debug/pets.wasm"));
        assert!(!notices("pets/tools/node_modules/index.js"));
    }

    #[test]
    fn a_file_that_is_gone_keeps_its_real_path() {
        let here = Path::new(".").canonicalize().unwrap();
        for gone in ["gone.wasm", "src/gone.wasm", "gone/too.wasm"] {
            assert_eq!(real_path(Path::new(gone)), here.join(gone));
        }
    }
}
