//! Compiled code on disk. Whatever goes wrong here costs a compile, and nothing more.
//!
//! An entry is the SHA-256 of its key and its artifact, and then the artifact. That finds damage.
//! Forgery is kept out by trusting only files that nobody but this user can have written.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use super::artifact::MAX_PART;
use super::{Artifact, Key};

const MAX_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 4096;

/// A draft of this age was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

pub(super) struct Cache {
    dir: PathBuf,
    max_bytes: u64,
}

impl Cache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, max_bytes: MAX_BYTES }
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.dir.join(key.iter().map(|byte| format!("{byte:02x}")).collect::<String>() + ".code")
    }

    pub fn read(&self, key: &Key) -> Option<Artifact> {
        let mut options = OpenOptions::new();
        // Opening a pipe would wait for a writer.
        #[cfg(unix)]
        options.custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW);
        let file = options.read(true).open(self.path(key)).ok()?;
        // Asking the open file leaves no moment in which another could take its place.
        let len = file.metadata().ok().filter(is_trusted)?.len();
        let mut bytes = Vec::with_capacity(len as usize);
        (&file).take(len).read_to_end(&mut bytes).ok()?;
        let (sum, mut artifact) = bytes.split_first_chunk()?;
        if *sum != checksum(key, artifact) {
            return None;
        }
        let _ = file.set_modified(SystemTime::now());
        Artifact::read(&mut artifact).ok()
    }

    /// A reader finds the old entry or the new one. A crash can leave a part, which fails its checksum.
    pub fn write(&self, key: &Key, artifact: &Artifact) {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let (path, number) = (self.path(key), DRAFTS.fetch_add(1, Ordering::Relaxed));
        let draft = path.with_extension(format!("{}-{number}.part", std::process::id()));
        let write = || -> io::Result<()> {
            let mut file = self.create(&draft)?;
            let mut bytes = Vec::new();
            artifact.write(&mut bytes)?;
            file.write_all(&checksum(key, &bytes))?;
            file.write_all(&bytes)?;
            drop(file);
            fs::rename(&draft, &path)
        };
        if write().is_err() {
            let _ = fs::remove_file(&draft);
        }
        let _ = self.prune();
    }

    fn create(&self, path: &std::path::Path) -> io::Result<File> {
        let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        let (folder, file) = (folder.mode(0o700), file.mode(0o600));
        folder.recursive(true).create(&self.dir)?;
        file.write(true).create_new(true).open(path)
    }

    /// Keeps what was used last, and touches no file whose name is not of the cache's making.
    fn prune(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.dir)?.flatten() {
            let name = file.file_name().into_string().unwrap_or_default();
            let Some((key, rest)) = name.split_once('.') else { continue };
            let Ok((used, len)) = file.metadata().and_then(|it| Ok((it.modified()?, it.len()))) else {
                continue;
            };
            if key.len() != 64 || !key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                continue;
            } else if rest == "code" {
                entries.push((used, len, file.path()));
            } else if rest.ends_with(".part") && used.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(file.path());
            }
        }
        entries.sort();
        let mut bytes = 0_u64;
        for (newer, (_, len, path)) in entries.iter().rev().enumerate() {
            bytes = bytes.saturating_add(*len);
            if bytes > self.max_bytes || newer >= MAX_ENTRIES {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// With the key in it, an entry is no good under another's name.
fn checksum(key: &Key, artifact: &[u8]) -> Key {
    Sha256::new_with_prefix(key).chain_update(artifact).finalize().into()
}

fn is_trusted(file: &Metadata) -> bool {
    #[cfg(unix)]
    if file.uid() != crate::raw::user() || file.mode() & 0o022 != 0 {
        return false;
    }
    file.is_file() && file.len() <= 2 * MAX_PART as u64
}

#[cfg(test)]
mod tests {
    use super::super::Job;
    use super::*;

    fn artifact() -> Artifact {
        let job = Job { wasm: (*b"\0asm\x0d\0\x01\0").into(), canonical_nans: false, time: Duration::MAX };
        Artifact::make(&job).unwrap()
    }

    fn age(path: PathBuf, hours: u64) {
        let file = OpenOptions::new().append(true).create(true).open(path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
    }

    #[test]
    fn what_was_used_longest_ago_goes_first_and_others_files_stay() {
        let (dir, artifact) = (tempfile::tempdir().unwrap(), artifact());
        let mut cache = Cache::new(dir.path().into());
        for (key, hours) in [([1; 32], 4), ([2; 32], 3)] {
            cache.write(&key, &artifact);
            age(cache.path(&key), hours);
        }
        let [stale, fresh] = ["1-1.part", "1-2.part"].map(|end| cache.path(&[9; 32]).with_extension(end));
        let foreign = dir.path().join("notes.code");
        [(&stale, 2), (&fresh, 0), (&foreign, 9)]
            .into_iter()
            .for_each(|(path, hours)| age(path.clone(), hours));

        cache.max_bytes = 2 * fs::metadata(cache.path(&[1; 32])).unwrap().len();
        assert_eq!(cache.read(&[1; 32]).unwrap().code(), artifact.code());
        cache.write(&[3; 32], &artifact);
        assert_eq!([1, 2, 3].map(|key| cache.read(&[key; 32]).is_some()), [true, false, true]);
        assert_eq!([stale, fresh, foreign].map(|path| path.exists()), [false, true, true]);
    }

    #[test]
    fn an_entry_is_no_good_under_another_name() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path().into());
        cache.write(&[1; 32], &artifact());
        fs::copy(cache.path(&[1; 32]), cache.path(&[2; 32])).unwrap();
        assert_eq!([1, 2].map(|key| cache.read(&[key; 32]).is_some()), [true, false]);
    }

    #[cfg(unix)]
    #[test]
    fn entries_are_private_and_one_that_others_could_write_is_ignored() {
        use std::os::unix::fs::PermissionsExt;

        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(dir.path().join("new"));
        cache.write(&[1; 32], &artifact());
        let path = cache.path(&[1; 32]);
        assert_eq!(
            [&cache.dir, &path].map(|path| fs::metadata(path).unwrap().mode() & 0o777),
            [0o700, 0o600]
        );
        fs::set_permissions(path, fs::Permissions::from_mode(0o620)).unwrap();
        assert!(cache.read(&[1; 32]).is_none());
    }
}
