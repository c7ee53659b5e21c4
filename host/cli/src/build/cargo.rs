//! Compiles a module's crate to wasm.

use std::env;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::Value as Json;

use super::Sources;
use super::toolchain::Toolchain;
use crate::console::Failure;
use crate::files::{self, error};

/// A profile of its own has a folder and a lock of its own, so a game's builds and its modules'
/// builds neither wait for nor undo each other.
const PROFILE: &str = "wardian-module";
const SETTINGS: [&str; 5] =
    ["inherits='release'", "opt-level=3", "lto=true", "codegen-units=1", "panic='abort'"];

/// This keeps the functions' names, for the backtrace of a fault.
const PLAIN: [&str; 2] = ["debug=false", "strip='debuginfo'"];
/// With `line-tables-only`, inlined functions would lose their paths.
const DEBUG: [&str; 2] = ["debug='limited'", "strip='none'"];

pub fn compile(toolchain: &Toolchain, sources: &Sources) -> Result<Vec<u8>, Failure> {
    let Sources { dir, target, debug, .. } = sources;
    let (profile, info) = if *debug { (format!("{PROFILE}-debug"), DEBUG) } else { (PROFILE.into(), PLAIN) };
    let fail = |message: String| error(&dir.join("Cargo.toml"), message);
    let mut cargo = toolchain.cargo();
    cargo.args(["rustc", "--lib", "--crate-type", "cdylib", "--target", target, "--profile", &profile]);
    cargo.args(["--message-format", "json-render-diagnostics"]);
    for setting in SETTINGS.iter().chain(&info) {
        cargo.args(["--config", &format!("profile.{profile}.{setting}")]);
    }
    // A JSON list of strings is TOML too. Cargo joins it to the list in the crate's configuration,
    // but would drop both for flags from the environment, which are meant for the host.
    cargo.args(["--config", &format!("target.{target}.rustflags={}", Json::from(compiler_flags()))]);
    // Each turn of a loop checks its fuel and its deadline, so a turn should do more than one vector.
    cargo.args(["--", "-Cllvm-args=-force-vector-interleave=2"]);
    cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    if let Some(target) = absolute_variable("CARGO_TARGET_DIR") {
        cargo.env("CARGO_TARGET_DIR", target);
    }

    let output = cargo.current_dir(dir).stderr(Stdio::inherit()).output();
    let output = output.map_err(|why| fail(format!("cargo cannot be run: {why}")))?;
    if !output.status.success() {
        return Err(fail("the module's code does not compile".into())
            .with_help("cargo says why, above")
            .into());
    }
    let artifact = String::from_utf8_lossy(&output.stdout).lines().rev().find_map(wasm_artifact);
    let artifact =
        artifact.ok_or_else(|| fail("expected cargo to make a `.wasm` file, found none".into()))?;
    files::read(&artifact)
}

fn compiler_flags() -> Vec<String> {
    // Panic messages hold the paths of source files, and would tell players the author's user name.
    let home = env::home_dir();
    // rustup sets this to its default for what cargo starts, and other flags would mean a full rebuild.
    let cargo_home = absolute_variable("CARGO_HOME").or_else(|| Some(home.as_ref()?.join(".cargo")));
    let hidden = [(home, "~"), (cargo_home, "~/.cargo")];
    let remapped = hidden.into_iter().filter_map(|(folder, shown)| {
        let folder = folder.filter(|folder| folder.parent().is_some())?;
        Some(format!("--remap-path-prefix={}={shown}", folder.to_str()?))
    });
    ["-Ctarget-feature=+simd128".to_owned()].into_iter().chain(remapped).collect()
}

/// Cargo runs in the module's folder, where a relative path would mean something else.
fn absolute_variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

fn wasm_artifact(message: &str) -> Option<PathBuf> {
    let message: Json = serde_json::from_str(message).ok()?;
    let mut files = message["filenames"].as_array()?.iter().filter_map(Json::as_str);
    files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
}
