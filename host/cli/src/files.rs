//! Reading and writing files, with errors that name them.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wardian::Problem;

use crate::console::Failure;

pub fn error(path: &Path, message: impl AsRef<str>) -> Problem {
    Problem::error(path.to_string_lossy(), message)
}

pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    Ok(fs::read(path).map_err(|why| error(path, format!("it cannot be read: {why}")))?)
}

/// A game that reads `path` meanwhile finds the old file or the new, never a part.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let name = path.file_name().unwrap_or_default().display();
    let draft = path.with_file_name(format!(".{name}.{}.part", std::process::id()));
    let write = || -> io::Result<()> {
        // Renaming would replace a device or a pipe, where the user meant to write into it.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&draft, bytes)?;
        fs::rename(&draft, path)
    };
    write().map_err(|why| {
        let _ = fs::remove_file(&draft);
        error(path, format!("it cannot be written: {why}")).into()
    })
}

/// Refuses to write over anything but a file of the kind `noun`, which starts with `magic`.
pub fn create_over(path: &Path, noun: &str, magic: &[u8]) -> Result<fs::File, Failure> {
    let (mut start, failed) = (Vec::new(), |why: io::Error| Failure::from(error(path, why.to_string())));
    if path.is_file() {
        fs::File::open(path)
            .and_then(|file| file.take(magic.len() as u64).read_to_end(&mut start))
            .map_err(failed)?;
    }
    match magic.starts_with(&start) {
        true => fs::File::create(path).map_err(failed),
        false => Err(error(path, format!("the file that is there is no {noun}, and is left alone")).into()),
    }
}

/// A file's text, with the ends of lines that Git may have changed put back.
pub fn text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).replace("\r\n", "\n"))
}

/// Leaves a file alone if it has this text already, since compilers go by its time.
pub fn update(path: &Path, new: &str) -> Result<(), Failure> {
    if text(path).is_some_and(|old| old == new.replace("\r\n", "\n")) {
        Ok(())
    } else {
        replace(path, new.as_bytes())
    }
}

/// The files in a folder and below it, in order, without hidden ones and Python's own.
pub fn below(folder: &Path) -> Vec<PathBuf> {
    let (mut waiting, mut files) = (vec![folder.to_owned()], Vec::new());
    let mut seen = HashSet::new();
    while let Some(folder) = waiting.pop() {
        // Links are followed, and may lead in a circle.
        if !folder.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, is_folder) = (entry.file_name(), entry.path().is_dir());
            if !name.as_encoded_bytes().starts_with(b".") && name != "__pycache__" {
                if is_folder { &mut waiting } else { &mut files }.push(entry.path());
            }
        }
    }
    files.sort();
    files
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
