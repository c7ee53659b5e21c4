//! Installs a pinned tool into the cache, once, however many builds ask at the same time.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::console::Console;

pub const TIMEOUT: Duration = Duration::from_secs(900);
/// For a program that only has to answer.
pub const QUICK: Duration = Duration::from_secs(120);

/// One tool's folder in the cache.
pub struct Shelf(pub PathBuf);

impl Shelf {
    pub fn named(name: &str) -> Result<Self, String> {
        Ok(Self(crate::cache::folder().ok_or("has no cache folder, since `HOME` is not set")?.join(name)))
    }

    /// An installation cannot always be made elsewhere and moved in, so a mark says that it is whole.
    fn mark(&self) -> PathBuf {
        self.0.join("wardian-ready")
    }

    pub fn is_filled(&self) -> bool {
        self.mark().exists()
    }

    /// Has `install` put `what` into an empty folder, unless that has been done. The error goes after
    /// the installer's name in a sentence.
    pub fn fill(
        &self,
        what: &str,
        console: &Console,
        install: impl FnOnce(&Path) -> Result<(), String>,
    ) -> Result<(), String> {
        let unwritable = |why: io::Error| format!("cannot write to `{}`: {why}", self.0.display());
        let _lock = self.lock().map_err(unwritable)?;
        // Another build may have held the lock for the same work.
        if self.is_filled() {
            return Ok(());
        }
        console.note(&format!("Installing {what} in {}", self.0.display()));
        if self.0.exists() {
            fs::remove_dir_all(&self.0).map_err(unwritable)?;
        }
        install(&self.0)?;
        fs::write(self.mark(), "").map_err(unwritable)
    }

    fn lock(&self) -> io::Result<File> {
        self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::create(self.0.with_added_extension("lock"))?;
        file.lock().map(|()| file)
    }
}

/// What a program prints, if it runs and succeeds.
pub fn answer(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

/// Whether a program's last word is a release that differs from `pinned` only in its last number.
pub fn is_like(answer: &str, pinned: &str) -> bool {
    let series = |version: &str| version.split('.').take(2).map(String::from).collect::<Vec<_>>();
    answer.split(' ').next_back().is_some_and(|found| series(found) == series(pinned))
}

/// A Python that has pip.
pub fn python() -> Option<&'static str> {
    ["python3", "python"].into_iter().find(|python| answer(python, &["-m", "pip", "--version"]).is_some())
}

/// The folder of a package from PyPI. The error is a whole clause.
pub fn from_pypi(package: &str, version: &str, console: &Console) -> Result<PathBuf, String> {
    let shelf = Shelf::named(&format!("{package}-{version}")).map_err(|why| format!("`wardian` {why}"))?;
    if !shelf.is_filled() {
        let python = python().ok_or("there is no Python with pip to install it with")?;
        let filled = shelf.fill(&format!("{package} {version}"), console, |folder| {
            let mut pip = Command::new(python);
            pip.args([
                "-m",
                "pip",
                "install",
                "--quiet",
                "--disable-pip-version-check",
                "--only-binary=:all:",
            ]);
            pip.env("PIP_ROOT_USER_ACTION", "ignore").env("PIP_USER", "0");
            finish(pip.arg("--target").arg(folder).arg(format!("{package}=={version}")), TIMEOUT)
        });
        filled.map_err(|why| format!("pip {why}"))?;
    }
    Ok(shelf.0)
}

/// Runs an installer to its end. The error goes after the program's name in a sentence.
pub fn finish(command: &mut Command, timeout: Duration) -> Result<(), String> {
    let started = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
    let mut child = started.map_err(|why| match why.kind() {
        io::ErrorKind::NotFound => "is not installed".to_owned(),
        _ => format!("cannot be run ({why})"),
    })?;
    let deadline = Instant::now() + timeout;
    while Instant::now() < deadline {
        match child.try_wait().map_err(|why| format!("failed ({why})"))? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(format!("failed ({status})")),
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    }
    let _ = child.kill().and_then(|()| child.wait());
    Err(format!("did not finish in {} seconds", timeout.as_secs()))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn an_installer_that_hangs_is_stopped() {
        let started = Instant::now();
        let result = finish(Command::new("sleep").arg("600"), Duration::from_millis(10));
        assert_eq!(result, Err("did not finish in 0 seconds".into()));
        assert!(started.elapsed() < Duration::from_secs(300));
    }
}
