//! Finds, or installs, a Rust toolchain that can compile to wasm.

use std::env;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::error;
use crate::console::{Console, Failure};

pub const TARGETS: [&str; 3] = ["wasm32-unknown-unknown", "wasm32-wasip1", "wasm32-wasip2"];
const CONDA_RUST: &str = "1.96.0";
const RUSTUP_TIMEOUT: Duration = Duration::from_secs(120);
const MICROMAMBA_TIMEOUT: Duration = Duration::from_secs(900);

pub enum Toolchain {
    /// Whatever `cargo` means in the module's folder.
    Installed,
    /// One from conda-forge, by its folder of programs.
    Cached(PathBuf),
}

impl Toolchain {
    /// Programs run in `dir`, since rustup picks its toolchain by the folder.
    pub fn find(dir: &Path, target: &str, console: &Console) -> Result<Self, Failure> {
        if Self::Installed.has_target(dir, target) {
            return Ok(Self::Installed);
        }
        // This one exists only because rustup failed before, and rustup is slow to fail.
        let cache = Cache::locate(target);
        if let Some(toolchain) = cache.as_ref().and_then(|cache| cache.toolchain(dir, target)) {
            return Ok(toolchain);
        }
        let Err(rustup) = add_with_rustup(dir, target, console) else { return Ok(Self::Installed) };
        let cache = cache.ok_or_else(|| "has no cache folder, since `HOME` is not set".to_owned());
        cache.and_then(|cache| cache.install(dir, target, console)).map_err(|micromamba| {
            let message =
                format!("found no Rust for `{target}`: rustup {rustup}, and micromamba {micromamba}");
            let help = format!(
                "install Rust with rustup and run `rustup target add {target}`, \
                 or install your system's package of Rust's standard library for that target"
            );
            error(&dir.join("Cargo.toml"), message).with_help(help).into()
        })
    }

    pub fn cargo(&self) -> Command {
        let Self::Cached(programs) = self else { return Command::new("cargo") };
        let mut cargo = Command::new(programs.join("cargo"));
        cargo.env("RUSTC", programs.join("rustc"));
        cargo
    }

    fn has_target(&self, dir: &Path, target: &str) -> bool {
        let rustc = match self {
            Self::Installed => env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()),
            Self::Cached(programs) => programs.join("rustc").into(),
        };
        let arguments = ["--print", "target-libdir", "--target", target];
        let Ok(printed) = Command::new(rustc).args(arguments).current_dir(dir).output() else { return false };
        // rustc names the folder whether or not it is there.
        let libraries = fs::read_dir(String::from_utf8_lossy(&printed.stdout).trim());
        libraries.is_ok_and(|mut libraries| libraries.next().is_some())
    }
}

fn add_with_rustup(dir: &Path, target: &str, console: &Console) -> Result<(), String> {
    console.note(&format!("Rust's `{target}` target is missing; asking rustup for it"));
    finish(Command::new("rustup").args(["target", "add", target]).current_dir(dir), RUSTUP_TIMEOUT)?;
    match Toolchain::Installed.has_target(dir, target) {
        true => Ok(()),
        false => Err("does not manage the `rustc` in use".into()),
    }
}

/// The folder of the toolchain from conda-forge.
struct Cache(PathBuf);

impl Cache {
    /// Each target has its own, so that adding one never disturbs a build for another.
    fn locate(target: &str) -> Option<Self> {
        Some(Self(crate::cache::folder()?.join(format!("rust-{CONDA_RUST}-{target}"))))
    }

    /// A conda environment cannot be made elsewhere and moved in, so a mark says that it is whole.
    fn mark(&self) -> PathBuf {
        self.0.join("wardian-ready")
    }

    fn toolchain(&self, dir: &Path, target: &str) -> Option<Toolchain> {
        let toolchain = Toolchain::Cached(self.0.join(if cfg!(windows) { "Library/bin" } else { "bin" }));
        (self.mark().exists() && toolchain.has_target(dir, target)).then_some(toolchain)
    }

    fn install(&self, dir: &Path, target: &str, console: &Console) -> Result<Toolchain, String> {
        finish(Command::new("micromamba").arg("--version"), RUSTUP_TIMEOUT)?;
        let unwritable = |why: io::Error| format!("cannot write to `{}`: {why}", self.0.display());
        let _lock = self.lock().map_err(unwritable)?;
        // Another build may have held the lock for the same work.
        if let Some(toolchain) = self.toolchain(dir, target) {
            return Ok(toolchain);
        }
        console.note(&format!("Installing Rust {CONDA_RUST} from conda-forge in {}", self.0.display()));
        if self.0.exists() {
            fs::remove_dir_all(&self.0).map_err(unwritable)?;
        }
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        create.arg("--prefix").arg(&self.0);
        create.args([format!("rust={CONDA_RUST}"), format!("rust-std-{target}={CONDA_RUST}")]);
        finish(&mut create, MICROMAMBA_TIMEOUT)?;
        fs::write(self.mark(), "").map_err(unwritable)?;
        self.toolchain(dir, target).ok_or_else(|| "installed one that does not work".into())
    }

    fn lock(&self) -> io::Result<File> {
        self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::create(self.0.with_file_name("rust.lock"))?;
        file.lock().map(|()| file)
    }
}

/// Runs an installer to its end. The error goes after the program's name in a sentence.
fn finish(command: &mut Command, timeout: Duration) -> Result<(), String> {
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
