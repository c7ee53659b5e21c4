//! Finds, or installs, a Rust toolchain that can compile to wasm.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::installer::{QUICK, Shelf, TIMEOUT, finish};
use crate::console::{Console, Failure};
use crate::files::error;

pub const TARGETS: [&str; 3] = ["wasm32-unknown-unknown", "wasm32-wasip1", "wasm32-wasip2"];
const CONDA_RUST: &str = "1.96.0";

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
        let shelf = shelf(target);
        if let Some(toolchain) = shelf.as_ref().ok().and_then(|shelf| on_shelf(shelf, dir, target)) {
            return Ok(toolchain);
        }
        let Err(rustup) = add_with_rustup(dir, target, console) else { return Ok(Self::Installed) };
        shelf.and_then(|shelf| install(&shelf, dir, target, console)).map_err(|micromamba| {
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
    finish(Command::new("rustup").args(["target", "add", target]).current_dir(dir), QUICK)?;
    match Toolchain::Installed.has_target(dir, target) {
        true => Ok(()),
        false => Err("does not manage the `rustc` in use".into()),
    }
}

/// Each target has its own, so that adding one never disturbs a build for another.
fn shelf(target: &str) -> Result<Shelf, String> {
    Shelf::named(&format!("rust-{CONDA_RUST}-{target}"))
}

fn on_shelf(shelf: &Shelf, dir: &Path, target: &str) -> Option<Toolchain> {
    let toolchain = Toolchain::Cached(shelf.0.join(if cfg!(windows) { "Library/bin" } else { "bin" }));
    (shelf.is_filled() && toolchain.has_target(dir, target)).then_some(toolchain)
}

fn install(shelf: &Shelf, dir: &Path, target: &str, console: &Console) -> Result<Toolchain, String> {
    finish(Command::new("micromamba").arg("--version"), QUICK)?;
    shelf.fill(&format!("Rust {CONDA_RUST} from conda-forge"), console, |folder| {
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        create.arg("--prefix").arg(folder);
        finish(
            create.args([format!("rust={CONDA_RUST}"), format!("rust-std-{target}={CONDA_RUST}")]),
            TIMEOUT,
        )
    })?;
    let broken = || format!("installed one that does not work; remove `{}`", shelf.0.display());
    on_shelf(shelf, dir, target).ok_or_else(broken)
}
