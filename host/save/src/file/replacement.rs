//! Putting a new file in the place of an old one, so that a crash leaves one of them whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

const SUFFIX: &str = ".partial";

/// A file beside its target. Dropping it removes it.
pub(super) struct Replacement {
    pub path: PathBuf,
    /// Locked where that does not keep SQLite out, which tells it from one that a killed process has left.
    pub file: File,
}

/// `path` with more at the end of its name.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The one name of a file, which need not exist yet. Writing there leaves a link to it a link.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        Err(why) if why.kind() == ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            let (folder, name) = path.parent().zip(path.file_name()).ok_or(why)?;
            // Links that lead in a circle have given another error.
            fs::read_link(&path)
                .map_or_else(|_| Ok(folder.canonicalize()?.join(name)), |to| resolve(&folder.join(to)))
        }
        found => found,
    }
}

fn remove_leftovers(target: &Path) -> Option<()> {
    let prefix = format!("{}.", target.file_name()?.to_str()?);
    let is_ours = |name: &str| {
        let middle = name.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(SUFFIX)?.split_once('-'));
        middle.is_some_and(|(process, count)| process.parse::<u32>().is_ok() && count.parse::<u64>().is_ok())
    };
    for entry in fs::read_dir(target.parent()?).ok()?.flatten() {
        if entry.file_name().to_str().is_some_and(is_ours)
            && File::open(entry.path()).is_ok_and(|it| it.try_lock().is_ok())
        {
            // One that stays only takes room.
            let _ = fs::remove_file(entry.path());
        }
    }
    Some(())
}

impl Replacement {
    pub fn new(target: &Path) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        remove_leftovers(target);
        let path = beside(
            target,
            &format!(".{}-{}{SUFFIX}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)),
        );
        let file = File::options().read(true).write(true).create_new(true).open(&path)?;
        if cfg!(target_os = "linux") {
            // Without locks, two processes that save to one file at once may fail each other.
            let _ = file.try_lock();
        }
        Ok(Self { path, file })
    }

    pub fn complete(self, target: &Path) -> io::Result<()> {
        fs::metadata(target).into_iter().try_for_each(|old| self.file.set_permissions(old.permissions()))?;
        self.file.sync_all()?;
        fs::rename(&self.path, target)?;
        match target.parent().filter(|_| cfg!(unix)) {
            Some(folder) => File::open(folder)?.sync_all(),
            None => Ok(()),
        }
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        // After `complete` there is none.
        let _ = fs::remove_file(&self.path);
    }
}
