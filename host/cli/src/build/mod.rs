//! `wardian build`: from a module's folder to the one file that ships.

mod bindings;
mod cargo;
mod component;
mod dependencies;
mod toolchain;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;
use wardian_world::content::{Package, Problem, printable};

use self::toolchain::{TARGETS, Toolchain};
use crate::console::{Console, Failure};
use crate::table::size;

#[derive(clap::Args)]
pub struct Arguments {
    /// The module's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Where to write the module [default: DIR/NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Look here first for the modules that it depends on; may repeat
    #[arg(long, value_name = "MODS")]
    deps: Vec<PathBuf>,
    /// What to compile a crate for; with WASI, its prints go to its log
    #[arg(long, default_value = TARGETS[0], value_parser = TARGETS)]
    target: String,
    /// Keep line tables, so that a fault names files and lines
    #[arg(long)]
    debug: bool,
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let dir = &arguments.dir;
    if dir.is_file() {
        return Err(error(dir, "expected a module's folder, found a file").into());
    }
    let package = console.reporting(|problems| Package::from_folder(dir, problems))?;
    let (name, version) = (&package.manifest.name, package.manifest.version.to_string());
    let output = arguments.output.clone().unwrap_or_else(|| dir.join(format!("{name}.wasm")));
    if output.is_dir() {
        let help = format!("name the file, as in `-o {}`", output.join(format!("{name}.wasm")).display());
        return Err(error(&output, "expected a file to write, found a folder").with_help(help).into());
    }

    let code = if dir.join("Cargo.toml").exists() {
        dependencies::write_bindings(&package.manifest, arguments, &output, console)?;
        let wasm = cargo::compile(&Toolchain::find(dir, &arguments.target, console)?, arguments)?;
        Some(component::wrap(wasm, dir)?)
    } else if dir.join("src").is_dir() && !package.manifest.terasology {
        let problem = error(dir, "the module has a `src` folder, but no `Cargo.toml` to build it with");
        return Err(problem.with_help("add one, or remove `src` from a module that has no code").into());
    } else {
        None
    };

    let packed = package.pack(code.as_deref());
    let limit = wardian::Limits::default().module_file;
    if packed.len() > limit {
        let (found, limit) = (packed.len(), size(limit));
        let message = format!("the module would take {found} bytes, and the limit is {limit}");
        return Err(error(dir, message).with_help("make its assets or its code smaller").into());
    }
    replace_file(&output, &packed)?;

    let file = printable(&output.to_string_lossy());
    match console.json {
        true => console.print_json(json!({
            "name": name, "version": version, "file": file, "size": packed.len(), "code": code.is_some(),
        })),
        false => console.print(&format!("built {name} {version}: {file}, {}", size(packed.len()))),
    }
    Ok(())
}

fn error(path: &Path, message: impl AsRef<str>) -> Problem {
    Problem::error(path.to_string_lossy(), message)
}

/// A game that reads `path` meanwhile finds the old file or the new, never a part.
fn replace_file(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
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
