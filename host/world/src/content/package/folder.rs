//! Reading a module's folder, which may come out of a stranger's archive.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::path::{FOLDERS, Role, inside, shown};
use super::sizes::Sizes;
use super::{Files, MAX_FILES, too_many_files};
use crate::content::Problem;
use crate::content::reporter::Reporter;
use crate::content::suggestion::did_you_mean;

/// The manifest and the content folders' files, and nothing of the source or the build.
pub(super) fn read(dir: &Path, sizes: Sizes, reporter: &Reporter) -> Option<Files> {
    let origin = shown(dir);
    let root = dir.canonicalize().map_err(|why| reporter.add(unreadable(&origin, &why))).ok()?;
    let (mut files, mut size, mut entries, mut manifest_failed) = (Files::new(), 0, 0, false);
    let mut waiting = vec![(root.clone(), String::new())];
    while let Some((folder, prefix)) = waiting.pop() {
        let listed = list(&folder).map_err(|why| reporter.add(unreadable(&inside(&origin, &prefix), &why)));
        for child in listed.ok()? {
            let name = child.file_name().unwrap_or_default();
            let path = format!("{prefix}{}", name.to_string_lossy());
            let (file, role) = (inside(&origin, &path), Role::of(&path));
            let is_folder = child.symlink_metadata().is_ok_and(|found| found.is_dir());
            let is_content = FOLDERS.iter().any(|known| known.eq_ignore_ascii_case(&path));
            if prefix.is_empty() && role == Role::Asset && !is_content {
                if let Some(meant) =
                    FOLDERS.iter().find(|known| is_folder && known.eq_ignore_ascii_case(&format!("{path}s")))
                {
                    let problem = Problem::error(file, "this folder is not read").into_warning();
                    reporter.add(problem.with_help(did_you_mean(meant)));
                }
                continue;
            }
            // Folders count too, or a tree of empty ones would have no bound.
            entries += 1;
            if entries > MAX_FILES {
                return reporter.fail(too_many_files(&origin));
            }
            if name.to_str().is_none() {
                reporter.add(Problem::error(file, "the name is not valid Unicode").with_help("rename it"));
            } else if is_folder {
                waiting.push((child, path + "/"));
            } else {
                let limit = sizes.file(role);
                let read =
                    |real: PathBuf| read_file(&real, &file, limit.bytes, |size| limit.exceeded(&file, size));
                match confine(&child, &root, &file).and_then(read) {
                    Ok(bytes) => {
                        size += bytes.len();
                        files.push((path, bytes));
                    }
                    Err(problem) => {
                        manifest_failed |= role == Role::Manifest;
                        reporter.add(*problem);
                    }
                }
            }
            sizes.folder().check(&origin, size).map_err(|problem| reporter.add(*problem)).ok()?;
        }
    }
    (!manifest_failed).then_some(files)
}

/// A folder's entries by name, without the hidden ones that editors and archivers leave.
pub(in crate::content) fn list(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Where `path` really is, if that is within `root`. Otherwise a link could pack any of the user's
/// files into a module, or show its lines in an error.
pub(super) fn confine(path: &Path, root: &Path, file: &str) -> Result<PathBuf, Box<Problem>> {
    let real = path.canonicalize().map_err(|why| unreadable(file, &why))?;
    if !real.starts_with(root) {
        let problem = Problem::error(file, "this link leads out of the module's folder");
        return Err(problem.with_help("put a copy here instead").into());
    }
    Ok(real)
}

pub(crate) fn read_file(
    path: &Path,
    file: &str,
    limit: usize,
    too_large: impl Fn(u64) -> Problem,
) -> Result<Vec<u8>, Box<Problem>> {
    // Asked before opening, since opening a pipe waits for a writer.
    let found = fs::metadata(path).map_err(|why| unreadable(file, &why))?;
    if !found.is_file() {
        let kind = if found.is_dir() { "a link to a folder" } else { "a pipe, socket or device" };
        return Err(Problem::error(file, format!("expected a regular file, found {kind}")).into());
    }
    if found.len() > limit as u64 {
        return Err(too_large(found.len()).into());
    }
    // The file may be growing. One byte too many is enough for the later check of its size to fail.
    let mut bytes = Vec::with_capacity(found.len() as usize);
    let read = File::open(path).and_then(|opened| opened.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|why| unreadable(file, &why))?;
    Ok(bytes)
}

pub(super) fn unreadable(file: &str, why: &io::Error) -> Problem {
    match why.kind() {
        io::ErrorKind::NotFound => Problem::error(file, "there is no such file or folder"),
        _ => Problem::error(file, format!("it cannot be read: {why}")),
    }
}
